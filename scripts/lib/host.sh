# shellcheck shell=bash
# Programs that must be on this computer itself, outside the SDK.

# install_packages PACKAGE...: installs them where that is possible without guessing,
# and otherwise stops with the command that does.
install_packages() {
	local sudo=()
	[ "$(id -u)" -eq 0 ] || sudo=(sudo)
	command -v apt-get >/dev/null ||
		die "this computer lacks: $*" \
			"Install them with its package manager. On Debian or Ubuntu: sudo apt-get install $*"
	if [ ${#sudo[@]} -gt 0 ] && ! sudo -n true 2>/dev/null; then
		die "this computer lacks: $*" "Install them with: sudo apt-get install $*"
	fi
	stage "Installing on this computer: $*"
	logged "$PQIOT_CACHE/logs/apt-update.log" "${sudo[@]}" apt-get update
	logged "$PQIOT_CACHE/logs/apt-install.log" "${sudo[@]}" \
		env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"
}

# need WHAT:PACKAGE...: WHAT is a program, or a pattern for an absolute path.
need() {
	local pair what missing=()
	for pair; do
		what=${pair%:*}
		case $what in
		/*) compgen -G "$what" >/dev/null ;;
		*) command -v "$what" >/dev/null ;;
		esac || missing+=("${pair##*:}")
	done
	[ ${#missing[@]} -eq 0 ] || install_packages "${missing[@]}"
}

# debian_root DIR MMDEBSTRAP_OPTION...: a configured Debian 13 root, owned by the caller.
debian_root() {
	local dir=$1 mode=root
	shift
	need mmdebstrap:mmdebstrap \
		'/usr/share/keyrings/debian-archive-trixie-*:debian-archive-keyring'
	if [ "$(id -u)" -ne 0 ]; then
		mode=unshare
		need newuidmap:uidmap
		grep -qE "^($(id -un)|$(id -u)):" /etc/subuid ||
			die "$(id -un) has no subordinate user ids, which mmdebstrap needs" \
				"Add them with: sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 $(id -un)"
	fi
	logged "$PQIOT_CACHE/logs/$(basename "$dir" .partial).log" \
		unpack_debian "$dir" --mode=$mode "$@"
}

unpack_debian() {
	local dir=$1
	shift
	mmdebstrap --variant=apt --format=tar \
		--keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
		--aptopt='Acquire::Retries "3"' \
		--dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--dpkgopt='path-exclude=/usr/share/doc/*' \
		"$@" trixie - |
		tar -x -C "$dir" --no-same-owner --exclude='./dev/*'
}
