# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # The variables are for the scripts that source this.
# What the scripts share: where things are, messages, and Debian packages.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/klosure

LIBRARY_PACKAGES=(liburing-dev libcapstone-dev libintelrdfpmath-dev libutf8proc-dev libjansson-dev
	libncurses-dev libxxhash-dev)
BUILD_PACKAGES=(gcc make binutils pkgconf libc6-dev "${LIBRARY_PACKAGES[@]}")
# The peers whose headers the measuring programs include.
BENCH_HEADER_PACKAGES=(libmimalloc-dev liblmdb-dev libluajit-5.1-dev libiceoryx-binding-c-dev
	libboost-dev libck-dev libcuckoo-dev)

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_get() {
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

has_apt() {
	command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

debian_codename() {
	sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# pinned_packages: reads the Depends of -dev packages, and prints their shared libraries' packages,
# whose names change from one release to the next.
pinned_packages() {
	tr ',' '\n' | awk '$2 == "(=" { print $1 }'
}

# debian_mirror LABEL: where this machine's apt gets the archive Debian or Debian-Security, if it does.
debian_mirror() {
	local uri

	# shellcheck disable=SC2016 # Expanded by apt.
	uri=$(apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p)
	if [[ $uri == mirror+file:* ]]; then
		awk '/^[a-z]/ { print $1; exit }' "${uri#*:}"
	else
		echo "$uri"
	fi
}

# debian_sources CODENAME: a sources.list for that release, on this machine's mirrors.
debian_sources() {
	local mirror

	[ -n "$(debian_mirror Debian)" ] || apt_get update >&2
	mirror=$(debian_mirror Debian)
	[ -n "$mirror" ] || die "apt has no mirror of Debian among its sources"
	echo "deb $mirror $1 main"
	mirror=$(debian_mirror Debian-Security)
	[[ -z $mirror || $1 == sid ]] || echo "deb $mirror $1-security main"
}

# need_packages NAME...: installs those that are missing, and says which.
need_packages() {
	local package missing=()

	has_apt || die "this needs Debian, for the packages: $*"
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
			missing+=("$package")
	done
	[ ${#missing[@]} = 0 ] && return
	[ "$(id -u)" = 0 ] || command -v sudo >/dev/null ||
		die "there is no sudo, so have root run: apt-get install ${missing[*]}"
	say "installing ${missing[*]}"
	apt_get update >&2
	apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# build ARGUMENT...: make, quietly and on every CPU.
build() {
	make -C "$ROOT" --no-print-directory -j"$(nproc)" "$@" >/dev/null
}

# Prints the comment that opens the calling script, and exits.
usage() {
	sed -n '3,/^[^#]/s/^# \?//p' "$ROOT/scripts/${0##*/}"
	exit
}
