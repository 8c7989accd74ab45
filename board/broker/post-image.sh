#!/usr/bin/env bash
# Assembles the broker's disk, for both bases.
# usage: post-image.sh IMAGES_DIR
# The folder holds rootfs.squashfs, bzImage and efi-part/, and an initrd if the kernel needs one.
set -euo pipefail
board=$(dirname "$(realpath "$0")")
# shellcheck source=board/common/reproducible.sh
. "$board/../common/reproducible.sh"
images=$(realpath "$1")
work=$(mktemp -d "$images/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir -p card/EFI/BOOT kernel empty
cp "$images/efi-part/EFI/BOOT/bootx64.efi" "$board/grub.cfg" card/EFI/BOOT/
cp "$board"/card/* card/

grub-editenv state set BOOT_ORDER=A
# GRUB writes only to a file, and Linux writes to the partition. So the files are put at 1 and 2 MiB.
head -c $(((1 << 20) - 4096)) /dev/zero >gap
backdate state gap
mkfs.vfat --invariant -F 12 -a -s 8 -f 1 -r 16 -R 2044 -C boot-state.bin 4096 >/dev/null
mcopy -m -i boot-state.bin state ::first
mcopy -m -i boot-state.bin gap ::gap
mcopy -m -i boot-state.bin state ::second
for mib in 1 2; do cmp -n 1024 -i $((mib << 20)):0 boot-state.bin state; done

# GRUB cannot read zstd in a squashfs, so each slot's kernel has a partition of its own.
cp "$images/bzImage" "$board/slot.cfg" kernel/
[ ! -e "$images/initrd" ] || cp "$images/initrd" kernel/
"$board/../common/make-file-systems.sh"

ln -s "$images/rootfs.squashfs" .
genimage --loglevel 0 --config "$board/genimage.cfg" --rootpath empty --tmppath tmp --inputpath . --outputpath .
if [ -n "${PQIOT_DEMO_IMAGE:-}" ]; then
	mv broker.img "$images"
	exit
fi

qemu-img convert -f raw -O qcow2 broker.img broker.qcow2
# Azure takes only a fixed VHD of whole MiB. Without force_size, it would be rounded to cylinders.
qemu-img convert -f raw -O vpc -o subformat=fixed,force_size=on broker.img broker.vhd
"$board/../common/make-bundle.sh" broker.raucb
"$board/../common/publish-image.sh" broker.img "$images" broker.qcow2 broker.vhd broker.raucb
