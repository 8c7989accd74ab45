#!/usr/bin/env bash
# What an overlay cannot express, for both bases.
# usage: post-build.sh ROOT [BASE]
set -euo pipefail
root=$1
base=${2:-buildroot}
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

if [ "$base" = buildroot ]; then
	kernel=$(sed -n 's/^BR2_LINUX_KERNEL_VERSION="\(.*\)"/\1/p' "$BR2_CONFIG")
	install -D -m 644 "$BUILD_DIR/linux-$kernel/.config" "$root/boot/config"
fi

mkdir -p "$root"/{card,data,identity,srv,var/tmp}
# These files hold passwords, if only made-up ones.
rm -f "$root"/etc/mosquitto/*.example
ln -sfn ../proc/self/mounts "$root/etc/mtab"
sed -i "s/@BOARD@/$(cat "$root/usr/lib/pqiot/board")/" "$root/etc/rauc/system.conf"
: >"$root/etc/machine-id"
ln -sfn ../run/systemd/resolve/resolv.conf "$root/etc/resolv.conf"
ln -sfn ../run/pqiot/localtime "$root/etc/localtime"

mask() {
	for unit; do ln -sfn /dev/null "$root/etc/systemd/system/$unit"; done
}
# Nobody has a password, so there is nothing to log in with.
mask getty.target systemd-{logind,user-sessions}.service systemd-ask-password-{console,wall}.path
# These would write to the root, or keep state in a /var that does not last.
mask systemd-{firstboot,sysusers,hwdb-update,update-done,journal-catalog-update}.service \
	systemd-{machine-id-commit,remount-fs,journal-flush,random-seed}.service ldconfig.service \
	systemd-networkd-persistent-storage.service systemd-rfkill.socket
# These serve what the device does not have, and lengthen its boot.
mask dev-{hugepages,mqueue}.mount sys-kernel-{config,debug,tracing}.mount sys-fs-fuse-connections.mount \
	modprobe@.service kmod-static-nodes.service proc-sys-fs-binfmt_misc.automount \
	systemd-{network-generator,udev-load-credentials,tmpfiles-setup-dev-early}.service

# The build's name comes from its content. The benchmark runs once for each.
rm -f "$root/usr/lib/os-release" "$root/etc/os-release"
version=$(project_version)
build=$(cd "$root" && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c1-12)
cat >"$root/usr/lib/os-release" <<END
NAME=pqiot
ID=pqiot
VERSION_ID=$version
PRETTY_NAME="pqiot $version ($base base)"
PQIOT_BASE=$base
PQIOT_BUILD=$build
PQIOT_DATA_LEVEL=1
END
ln -s ../usr/lib/os-release "$root/etc/os-release"
