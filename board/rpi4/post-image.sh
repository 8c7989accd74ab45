#!/bin/sh
# usage: post-image.sh IMAGES_DIR
set -eu
device_tree=bcm2711-rpi-4-b.dtb

# Linux's tree numbers neither the card nor the I2C buses, so each would be numbered as it is found.
# The card would be U-Boot's mmc 1, after Wi-Fi's controller, while the environment and the boot
# script are read from mmc 0. The header's bus would race with those of HDMI and the camera.
name() {
	node=$(fdtget "$1/$device_tree" /__symbols__ "$3")
	fdtput --type s "$1/$device_tree" /aliases "$2" "$node"
}
name "$1" mmc0 emmc2
name "$1" i2c1 i2c1

# The first stage is in the board's EEPROM, so there is no bootcode.bin.
here=$(dirname "$0")
exec "$here/../rpi/make-card.sh" "$1" "$here/models.txt" start4.elf fixup4.dat
