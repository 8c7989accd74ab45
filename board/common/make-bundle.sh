#!/usr/bin/env bash
# Makes the update bundle from rootfs.squashfs and kernel.ext4 in the current folder.
# usage: make-bundle.sh FILE
# RAUC must sign it, so it gets a key that is thrown away. No device accepts it until `pqiot site sign`.
set -euo pipefail
work=$(mktemp -d bundle.XXXXXX)
trap 'rm -rf "$work"' EXIT

from_root() { unsquashfs -cat rootfs.squashfs "$1" | sed -n "s/^$2=//p"; }

data_level=$(from_root usr/lib/os-release PQIOT_DATA_LEVEL)
mkdir "$work/content"
cp -L rootfs.squashfs "$work/content/rootfs.img"
cp kernel.ext4 "$work/content/kernel.img"
cat >"$work/content/manifest.raucm" <<END
[update]
compatible=$(from_root etc/rauc/system.conf compatible)
version=$(from_root usr/lib/os-release VERSION_ID)+$(from_root usr/lib/os-release PQIOT_BUILD)

[meta.pqiot]
data-level=${data_level:-0}

[bundle]
format=verity

[image.rootfs]
filename=rootfs.img

[image.kernel]
filename=kernel.img
END

quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2 && false; }; }
quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=unsigned \
	-keyout "$work/key" -out "$work/crt"
rm -f "$1"
quietly rauc bundle --cert "$work/crt" --key "$work/key" --mksquashfs-args='-comp zstd -Xcompression-level 1' \
	"$work/content" "$1"
