# shellcheck shell=bash disable=SC2034
# What scripts/quick must know of this board.
image=broker.img
architecture=amd64
machine=x86_64

take_boot_files() {
	local root=$1 images=$2 modules
	cp "$root"/boot/vmlinuz-* "$images/bzImage"
	mkdir -p "$images/efi-part/EFI/BOOT"
	read -ra modules < <(setting BR2_TARGET_GRUB2_BUILTIN_MODULES_EFI)
	grub-mkimage --directory "$root/usr/lib/grub/x86_64-efi" --format x86_64-efi --prefix /EFI/BOOT \
		--output "$images/efi-part/EFI/BOOT/bootx64.efi" "${modules[@]}"
}

finish_root() {
	rm -rf "$1"/{usr/lib/grub,usr/share/grub,etc/grub.d}
}
