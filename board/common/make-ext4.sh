#!/usr/bin/env bash
# Makes, in the current folder, the file systems that every image has: kernel.ext4 from the folder
# kernel/, and the empty identity.ext4 and data.ext4.
set -euo pipefail

mke2fs -q -t ext4 -b 4096 -O ^has_journal -L kernel -d kernel kernel.ext4 64M >/dev/null

# Without holes: bmaptool skips those, and would leave an earlier flash's journal in them.
writable_ext4() {
	mke2fs -q -t ext4 -T default -b 4096 -J size="$3" -L "$1" -E lazy_itable_init=0 sparse "$2" >/dev/null
	cp --sparse=never sparse "$1.ext4"
	rm sparse
}
writable_ext4 identity 32M 4
writable_ext4 data 64M 16
