#!/usr/bin/env bash
# Makes, in the current folder, the file systems that every image has: boot.vfat from the folder
# card/, kernel.ext4 from kernel/, and the empty identity.ext4 and data.ext4.
# The same files give the same bytes, whoever runs it and whenever.
set -euo pipefail
# shellcheck source=board/common/reproducible.sh
. "$(dirname "$0")/reproducible.sh"
backdate card kernel

mkfs.vfat --invariant -i 70716974 -F 32 -n PQIOT -C boot.vfat $((256 << 10)) >/dev/null
(cd card && find . -mindepth 1 -printf '%y %P\n' | LC_ALL=C sort -k 2) | while read -r type name; do
	if [ "$type" = d ]; then
		mmd -i boot.vfat "::$name"
	else
		mcopy -m -i boot.vfat "card/$name" "::$name"
	fi
done

# ext4 FILE LABEL NUMBER SIZE OPTION...
ext4() {
	local id=70716974-0000-4000-8000-00000000000$3
	mke2fs -q -t ext4 -b 4096 -L "$2" -U "$id" -E "lazy_itable_init=0,hash_seed=$id" "${@:5}" "$1" "$4" >/dev/null
}

ext4 kernel.ext4 kernel 5 64M -O ^has_journal
# mke2fs -d would copy the builder's user and umask.
for file in kernel/*; do
	printf 'write %s %s\nset_inode_field %s mode 0100644\n' "$file" "${file#*/}" "${file#*/}"
done | LC_ALL=C sort -s -k 1,1r | debugfs -w -f - kernel.ext4 >/dev/null 2>&1

# The file has no holes: bmaptool skips those, and would leave an earlier flash's journal in them.
# There is no orphan file: e2fsck 1.47.2 can fail to remake one, and leave its inode free for the next file.
writable_ext4() {
	ext4 sparse "$1" "$2" "$3" -T default -O ^orphan_file -J size="$4"
	cp --sparse=never sparse "$1.ext4"
	rm sparse
}
writable_ext4 identity 7 32M 4
writable_ext4 data 8 64M 16
