#!/usr/bin/env bash
# Moves a disk image into a folder, with its .xz, its block map and their checksums.
# usage: publish-image.sh IMAGE FOLDER [OTHER_FORM...]
set -euo pipefail
cd "$(dirname "$1")"
image=$(basename "$1") folder=$2
shift 2

bmaptool --quiet create --output "$image.bmap" "$image"
xz --threads=0 "-${PQIOT_XZ_LEVEL:-6}" --keep "$image"
sha256sum "$image" "$image.xz" "$image.bmap" "$@" >"$image.sha256"
mv "$image" "$image".{xz,bmap,sha256} "$@" "$folder"
