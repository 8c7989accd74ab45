#!/usr/bin/env bash
# Assembles the card, for every Raspberry Pi and both bases.
# usage: make-card.sh IMAGES_DIR MODELS_FILE FIRMWARE_FILE...
# The folder holds rootfs.squashfs, Image.gz, the device trees, u-boot.bin and rpi-firmware/,
# and an initrd if the kernel needs one.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=board/common/reproducible.sh
. "$here/../common/reproducible.sh"
images=$(realpath "$1")
models=$(realpath "$2")
mapfile -t trees < <(awk '!/^#/ { print $3 }' "$models")
shift 2
work=$(mktemp -d "$images/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

fill_in() { sed "s/@FIRST_TREE@/${trees[0]}/; s/@TREES@/${trees[*]}/" "$here/$1"; }

mkdir card kernel empty
cp "${@/#/"$images/rpi-firmware/"}" "${trees[@]/#/"$images/"}" "$images/u-boot.bin" "$here/pqiot.toml" card/
fill_in config.txt >card/config.txt
awk '!/^#/ { print "[board-type=" $1 "]\ndevice_tree=" $3 } END { print "[all]" }' "$models" >>card/config.txt
fill_in boot.cmd >script
mkimage -A arm64 -T script -C none -n pqiot -d script card/boot.scr >/dev/null
mkenvimage -s 0x4000 -o card/uboot.env "$here/uboot.env.txt"
echo BOOT_ORDER=A | mkenvimage -s 0x4000 -o boot-state.bin -

# U-Boot cannot read squashfs, so each slot's kernel has a partition of its own.
cp "${trees[@]/#/"$images/"}" "$images/Image.gz" "$here/slot.env" kernel/
[ ! -e "$images/initrd" ] || cp "$images/initrd" kernel/
"$here/../common/make-file-systems.sh"

ln -s "$images/rootfs.squashfs" .
genimage --loglevel 0 --config "$here/genimage.cfg" --rootpath empty --tmppath tmp --inputpath . --outputpath .
if [ -n "${PQIOT_DEMO_IMAGE:-}" ]; then
	mv sdcard.img "$images"
	exit
fi

"$here/../common/make-bundle.sh" sdcard.raucb
"$here/../common/publish-image.sh" sdcard.img "$images" sdcard.raucb
python3 "$here/imager_manifest.py" "$images/sdcard.img" "$models"
