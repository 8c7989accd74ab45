# shellcheck shell=bash
# Shared by the scripts in scripts/: where things are, and how to talk to the user.

PQIOT_TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
PQIOT_CACHE=${PQIOT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pqiot}
export PQIOT_TOP PQIOT_CACHE

# The Cargo workspaces whose output is installed.
# shellcheck disable=SC2034
CARGO_WORKSPACES=(. modules modules/sike)

stage() {
	printf '\n==> [%s] %s\n' "$(date +%T)" "$*" >&2
}

die() {
	printf 'error: %s\n' "$1" >&2
	shift
	[ $# -eq 0 ] || printf '  %s\n' "$@" >&2
	exit 1
}

# The words of a list file, one a line, without its comments.
list_words() {
	sed 's/#.*//' "$@" | tr -s ' \t' '\n' | sed '/^$/d'
}

# A short name for whatever comes in on standard input.
digest() {
	sha256sum | cut -c1-12
}

# enter_sdk LAYER,... ARGUMENT...: restarts the calling script inside an SDK with those layers.
enter_sdk() {
	local layers=$1
	shift
	# The SDK's compilers come without git, so it is asked out here.
	PQIOT_COMMIT=$("$PQIOT_TOP/scripts/commit")
	export PQIOT_COMMIT
	[ -n "${PQIOT_SDK:-}" ] || exec "$PQIOT_TOP/scripts/sdk" --with "$layers" "$(realpath "$0")" "$@"
	"$PQIOT_TOP/scripts/sdk" --with "$layers" true
}

# cached DIR FUNCTION: unless DIR exists, has FUNCTION fill a scratch folder that then
# becomes DIR. An interrupted build thus leaves nothing that looks finished.
cached() {
	local dir=$1 build=$2
	[ ! -d "$dir" ] || return 0
	mkdir -p "$(dirname "$dir")"
	(
		flock 9
		[ ! -d "$dir" ] || exit 0
		rm -rf "$dir.partial"
		mkdir "$dir.partial"
		"$build" "$dir.partial"
		mv "$dir.partial" "$dir"
	) 9>"$dir.lock"
}

# logged FILE COMMAND...: runs a noisy command quietly, and shows the end of its output if it fails.
logged() {
	local log=$1
	shift
	mkdir -p "$(dirname "$log")"
	"$@" >"$log" 2>&1 && return
	tail -n 30 "$log" >&2
	die "$1 failed" "Its whole output is in $log"
}

# pip_install DIR PACKAGE...: from PyPI into a plain folder, which can be moved as a venv cannot.
pip_install() {
	local dir=$1
	shift
	python3 -m venv "$dir.venv"
	logged "$PQIOT_CACHE/logs/pip.log" "$dir.venv/bin/pip" install --target "$dir" "$@"
	rm -r "$dir.venv"
}

project_version() {
	sed -n 's/^version = "\(.*\)"/\1/p' "$PQIOT_TOP/Cargo.toml"
}

# conda_install PREFIX ARGUMENT...: from conda-forge, for what Debian lacks.
conda_install() {
	local prefix=$1
	shift
	command -v micromamba >/dev/null ||
		die "micromamba is needed to install ${prefix##*/} from conda-forge" \
			"Install it as https://mamba.readthedocs.io/ describes, for example with: conda install -c conda-forge micromamba"
	stage "Installing ${prefix##*/} (once)"
	rm -rf "$prefix"
	logged "$PQIOT_CACHE/logs/${prefix##*/}.log" micromamba create --yes --root-prefix "$PQIOT_CACHE/mamba" \
		--prefix "$prefix" --override-channels --channel conda-forge "$@"
}
