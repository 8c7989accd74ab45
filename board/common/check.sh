#!/usr/bin/env bash
# The post-build check, for both bases. Buildroot runs it as a fakeroot script, because it
# adds the users only then.
# usage: check.sh ROOT FOLDER..., with the folders of board/ that apply beside common/
set -euo pipefail
boards=$(dirname "$0")/..
options=()
[ -n "${PQIOT_DEMO_IMAGE:-}" ] || options+=(--needs "$boards/common/release-needs.txt")
for folder in common "${@:2}"; do
	options+=(--kernel "$boards/$folder/linux.fragment")
	[ ! -e "$boards/$folder/needs.txt" ] || options+=(--needs "$boards/$folder/needs.txt")
done
exec python3 "$boards/common/check_root.py" "$1" "${options[@]}"
