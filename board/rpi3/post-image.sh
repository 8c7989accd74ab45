#!/bin/sh
# usage: post-image.sh IMAGES_DIR
here=$(dirname "$0")
exec "$here/../rpi/make-card.sh" "$1" "$here/models.txt" bootcode.bin start.elf fixup.dat
