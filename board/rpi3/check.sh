#!/bin/sh
# The post-build check, for both bases. Buildroot runs it as a fakeroot script, because it
# adds the users only then.
# usage: check.sh ROOT
board=$(dirname "$0")
exec python3 "$board/../common/check_root.py" "$1" --needs "$board/needs.txt" --kernel "$board/linux.fragment"
