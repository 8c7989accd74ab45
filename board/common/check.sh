#!/bin/sh
# The post-build check, for both bases. Buildroot runs it as a fakeroot script, because it
# adds the users only then.
# usage: BOARD/check.sh ROOT, where that is a link to this file
board=$(dirname "$0")
exec python3 "$board/../common/check_root.py" "$1" \
	--needs "$board/../common/needs.txt" --kernel "$board/../common/linux.fragment" \
	--needs "$board/needs.txt" --kernel "$board/linux.fragment"
