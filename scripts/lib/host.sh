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

HOST_KEYRING=${PQIOT_DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}

# Prints the path of a keyring with Debian 13's keys. Ubuntu's is older than those, but it can verify
# Debian 12, whose own keyring has them.
debian_13_keyring() {
	if grep -qaF '(13/trixie)' "$HOST_KEYRING"; then
		echo "$HOST_KEYRING"
	else
		cached "$PQIOT_CACHE/debian-12-keyring" extract_debian_12_keyring
		echo "$PQIOT_CACHE/debian-12-keyring/usr/share/keyrings/debian-archive-keyring.gpg"
	fi
}

extract_debian_12_keyring() {
	logged "$PQIOT_CACHE/logs/keyring.log" mmdebstrap --variant=extract --mode=chrootless \
		--keyring="$HOST_KEYRING" --include=debian-archive-keyring bookworm "$1"
}

# debian_root DIR MMDEBSTRAP_OPTION...: a configured Debian 13 root, owned by the caller.
debian_root() {
	local dir=$1 mode=root keyring
	shift
	need mmdebstrap:mmdebstrap "$HOST_KEYRING:debian-archive-keyring"
	keyring=$(debian_13_keyring) || exit
	if [ "$(id -u)" -ne 0 ]; then
		mode=unshare
		need newuidmap:uidmap
		grep -qE "^($(id -un)|$(id -u)):" /etc/subuid ||
			die "$(id -un) has no subordinate user ids, which mmdebstrap needs" \
				"Add them with: sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 $(id -un)"
	fi
	logged "$PQIOT_CACHE/logs/$(basename "$dir" .partial).log" \
		unpack_debian "$dir" --mode=$mode --keyring="$keyring" "$@"
}

unpack_debian() {
	local dir=$1
	shift
	mmdebstrap --variant=apt --format=tar \
		--aptopt='Acquire::Retries "3"' \
		--dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--dpkgopt='path-exclude=/usr/share/doc/*' \
		"$@" trixie - |
		tar -x -C "$dir" --no-same-owner --exclude='./dev/*'
}
