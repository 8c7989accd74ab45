# shellcheck shell=bash
# Makes the SDK: a minimal Debian 13 root, and the layers of scripts/sdk-layers/ that are asked for.

layer_packages() {
	local file=$PQIOT_TOP/scripts/sdk-layers/$1.txt
	[ -e "$file" ] || die "the SDK has no layer $1" "See scripts/sdk-layers/."
	list_words "$file" | LC_ALL=C sort
}

# The file, inside the SDK, that says that the layer is installed as it is now listed.
layer_mark() {
	local packages
	packages=$(layer_packages "$1") || exit
	echo "/var/lib/pqiot-sdk/$1-$(digest <<<"$packages")"
}

# missing_layers ROOT LAYER...
missing_layers() {
	local root=$1 layer mark
	shift
	for layer; do
		mark=$(layer_mark "$layer") || exit
		[ -e "$root$mark" ] || echo "$layer"
	done
}

make_base_layer() {
	stage "Making the SDK's base (once)"
	debian_root "$1" --architectures=amd64,arm64 --include="$(layer_packages base | paste -sd,)"
	# No package is to start its service.
	printf '#!/bin/sh\nexit 101\n' >"$1/usr/sbin/policy-rc.d"
	chmod +x "$1/usr/sbin/policy-rc.d"
	mkdir "$1/var/lib/pqiot-sdk"
}

# as_root_in ROOT COMMAND...: fakeroot lets packages set owners, while every file stays the caller's.
as_root_in() {
	local root=$1
	shift
	bwrap --unshare-user --uid 0 --gid 0 --unshare-pid --unshare-ipc --die-with-parent \
		--bind "$root" / --dev /dev --proc /proc --tmpfs /run --tmpfs /tmp --chdir / \
		--ro-bind-try /etc/resolv.conf /etc/resolv.conf --ro-bind-try /etc/hosts /etc/hosts \
		--setenv PATH /usr/sbin:/usr/bin --setenv LC_ALL C.UTF-8 --unsetenv TMPDIR \
		--unsetenv PYTHONPATH --unsetenv PYTHONHOME --unsetenv LD_LIBRARY_PATH \
		--setenv DEBIAN_FRONTEND noninteractive --setenv FAKEROOTDONTTRYCHOWN 1 \
		fakeroot "$@"
}

apt_install_in() {
	local root=$1 apt=(apt-get --yes -o APT::Sandbox::User=root -o Dpkg::Use-Pty=0)
	shift
	# dpkg first finishes whatever an interrupted installation left.
	as_root_in "$root" dpkg --configure --pending --force-depends &&
		as_root_in "$root" "${apt[@]}" update --error-on=any &&
		as_root_in "$root" "${apt[@]}" install --fix-broken --no-install-recommends "$@" &&
		as_root_in "$root" "${apt[@]}" clean
}

# install_layers ROOT LAYER...: only adds files, so commands may be running in the SDK meanwhile.
install_layers() {
	local root=$1 missing layer packages=()
	shift
	missing=$(missing_layers "$root" "$@") || exit
	[ -n "$missing" ] || return 0
	(
		flock 9
		mapfile -t missing < <(missing_layers "$root" "$@")
		[ ${#missing[@]} -gt 0 ] || exit 0
		stage "Adding to the SDK (once): ${missing[*]}"
		for layer in "${missing[@]}"; do
			mapfile -t -O ${#packages[@]} packages < <(layer_packages "$layer")
		done
		logged "$PQIOT_CACHE/logs/sdk-${missing[0]}.log" apt_install_in "$root" "${packages[@]}"
		for layer in "${missing[@]}"; do touch "$root$(layer_mark "$layer")"; done
	) 9>"$root.lock"
}
