#!/usr/bin/env bash
# Assembles the card, for both bases.
# usage: post-image.sh IMAGES_DIR
# The folder holds rootfs.squashfs, Image.gz, the device tree, u-boot.bin and rpi-firmware/,
# and an initrd if the kernel needs one.
set -euo pipefail
board=$(dirname "$(realpath "$0")")
images=$(realpath "$1")
work=$(mktemp -d "$images/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir card kernel empty
cp "$images"/rpi-firmware/{bootcode.bin,start.elf,fixup.dat} "$images/u-boot.bin" \
	"$images/bcm2837-rpi-3-b-plus.dtb" "$board"/card/* card/
mkimage -A arm64 -T script -C none -n pqiot -d "$board/boot.cmd" card/boot.scr >/dev/null
mkenvimage -s 0x4000 -o card/uboot.env "$board/uboot.env.txt"
echo 'BOOT_ORDER=A B' | mkenvimage -s 0x4000 -o boot-state.bin -

# U-Boot cannot read squashfs, so each slot's kernel has a partition of its own.
cp "$images"/{Image.gz,bcm2837-rpi-3-b-plus.dtb} "$board/slot.env" kernel/
[ ! -e "$images/initrd" ] || cp "$images/initrd" kernel/
"$board/../common/make-ext4.sh"

ln -s "$images/rootfs.squashfs" .
genimage --loglevel 0 --config "$board/genimage.cfg" --rootpath empty --tmppath tmp --inputpath . --outputpath .

"$board/../common/publish-image.sh" sdcard.img "$images"
