# shellcheck shell=bash
# The quick base: third-party software from Debian 13's packages, and nothing of ours.
#
# The packages are only unpacked. No maintainer script runs, so this needs neither root nor an
# emulator, and the result is as bare as Buildroot's. What those scripts would have done, and
# matters here, is done below.

# quick_base LISTS DIR: fills DIR/root and DIR/images, the two things that Buildroot makes, and
# lists the packages in DIR/packages.tsv.
# LISTS/board.sh has been read, and gives what differs between boards.
# shellcheck disable=SC2154
quick_base() {
	local lists=$1 root=$2/root images=$2/images common=$PQIOT_TOP/board/common/quick
	logged "$PQIOT_CACHE/logs/quick-base.log" \
		mmdebstrap --variant=extract --mode=chrootless --architectures="$architecture" \
		--components=main,non-free-firmware --aptopt='Acquire::Retries "3"' \
		--skip=essential/unlink,cleanup/apt/cache --include="$(list_words {"$common","$lists"}/packages.txt | paste -sd,)" trixie "$root"

	list_packages "$root"/var/cache/apt/archives/*.deb >"$2/packages.tsv"
	mkdir "$images"
	take_boot_files "$root" "$images"
	mv "$root"/boot/config-* "$root/boot/config"
	rm "$root"/boot/{vmlinuz,System.map}-*
	depmod --basedir "$root" "$(ls "$root/usr/lib/modules")"
	make_initrd "$lists" "$root" "$images"
	keep_modules "$lists" "$root"
	configure_packages "$root"
	keep_programs "$root" {"$common","$lists"}/programs.txt
	drop_the_unused "$root"
	finish_root "$root"
}

list_packages() {
	local file
	for file; do
		# shellcheck disable=SC2016 # dpkg-deb's own variables
		dpkg-deb --show --showformat '${Package}\t${Version}\t${Architecture}\t' "$file"
		sha256sum <"$file" | cut -d' ' -f1
	done | LC_ALL=C sort
}

# module_files ROOT LIST...: the files of those modules, each after all that it depends on.
module_files() {
	local root=$1
	shift
	list_words "$@" |
		xargs modprobe --config /dev/null --dirname "$root" --set-version "$(ls "$root/usr/lib/modules")" \
			--show-depends --all |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | xargs realpath
}

make_initrd() {
	local lists=$1 root=$2 tree=$2.initrd files file order=10
	mkdir -p "$tree"/{bin,dev,lib,modules,proc,root,sys}
	ln -s lib "$tree/lib64"
	cp "$PQIOT_TOP/board/common/quick/init" "$tree/"
	cp "$root/usr/bin/busybox" "$tree/bin/"
	cp "$root"/usr/lib/*-linux-gnu/{ld-linux-*.so.?,libc.so.6,libresolv.so.2} "$tree/lib/"
	files=$(module_files "$root" "$lists/initrd-modules.txt")
	while read -r file; do
		xz -dc "$file" >"$tree/modules/$order-$(basename "$file" .xz)"
		order=$((order + 1))
	done <<<"$files"
	chmod -R u=rwX,go=rX "$tree"
	backdate "$tree"
	(cd "$tree" && find . | LC_ALL=C sort | cpio --quiet -o -H newc -R 0:0 --reproducible) |
		gzip -9 --no-name >"$3/initrd"
	rm -r "$tree"
}

keep_modules() {
	local lists=$1 root=$2 kept
	kept=$(module_files "$root" "$lists/modules.txt" "$lists/initrd-modules.txt")
	find "$(realpath "$root/usr/lib/modules")" -name '*.ko.xz' | grep -vxF "$kept" | xargs -d '\n' rm
	find "$root/usr/lib/modules" -type d -empty -delete
	depmod --basedir "$root" "$(ls "$root/usr/lib/modules")"
}

configure_packages() {
	local root=$1
	ln -s ../lib/systemd/systemd "$root/usr/sbin/init"
	ln -s ../libexec/gesftpserver "$root/usr/lib/sftp-server"
	cat "$root"/usr/share/ca-certificates/mozilla/* >"$root/etc/ssl/certs/ca-certificates.crt"
	echo 'root:x:0:0:root:/root:/bin/sh' >"$root/etc/passwd"
	echo 'root:*:::::::' >"$root/etc/shadow"
	echo 'root:x:0:' >"$root/etc/group"
}

# keep_programs ROOT LIST...
keep_programs() {
	local root=$1 name
	shift
	find "$root"/usr/{bin,sbin} -mindepth 1 ! -name init -printf '%f\n' |
		grep -vxFf <(list_words "$@") |
		while read -r name; do rm -f "$root/usr/bin/$name" "$root/usr/sbin/$name"; done
	for name in halt poweroff reboot shutdown; do
		ln -s ../bin/systemctl "$root/usr/sbin/$name"
	done
	# The SDK has the same BusyBox package, for this computer's processor.
	busybox --list | while read -r name; do
		[ -e "$root/usr/bin/$name" ] || [ -e "$root/usr/sbin/$name" ] || ln -s busybox "$root/usr/bin/$name"
	done
}

drop_the_unused() (
	cd "$1" || exit
	find usr/share/doc ! -type d ! -name copyright ! -type l -delete
	rm -f usr/lib/udev/rules.d/*-{alsa,camera,cdrom_id,drm,evdev,fido-id,infiniband,input,input-id,joystick,mouse,mtd,sensor,sound-card,storage-tape,touchpad,v4l}.rules
	rm -rf var/* etc/{apt,dpkg,init.d,rc?.d,cron.*,kernel,initramfs*,network} \
		usr/lib/{debug,klibc*,linux-image-*,udev/hwdb.d} \
		usr/lib/*-linux-gnu/{gconv,security} \
		usr/lib/systemd/system-generators/systemd-{ssh,sysv,rc-local,tpm2,hibernate-resume,getty,gpt-auto,system-update}-generator \
		usr/libexec/{coreutils,dpkg} \
		usr/share/{bash-completion,ca-certificates,debconf,dpkg,icons,info,initramfs-tools} \
		usr/share/{lintian,locale,man,perl5,zsh}
)
