# shellcheck shell=bash disable=SC2034
# What scripts/quick must know of this board.
image=sdcard.img
architecture=arm64
machine=aarch64

take_boot_files() {
	local root=$1 images=$2
	mv "$root/usr/lib/raspi-firmware" "$images/rpi-firmware"
	mv "$root/usr/lib/u-boot/rpi_arm64/u-boot.bin" "$images/"
	cp "$root"/usr/lib/linux-image-*/broadcom/bcm2837-rpi-{3-*,zero-2-w}.dtb "$images/"
	gzip -9 --no-name <"$(echo "$root"/boot/vmlinuz-*)" >"$images/Image.gz"
}

finish_root() (
	cd "$1" || exit
	for suffix in db db.p7s; do
		ln -s "regulatory.$suffix-debian" "usr/lib/firmware/regulatory.$suffix"
	done
	find usr/lib/firmware/{brcm,cypress} ! -type d ! -name '*fmac43455-sdio*' ! -name '*fmac43430-sdio*' -delete
	find usr/libexec/valgrind -type f ! -name '*massif*' ! -name 'vgpreload_core*' ! -name default.supp -delete
	rm -rf usr/lib/u-boot usr/lib/aarch64-linux-gnu/{valgrind,wireshark}
)
