# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The kernels that guests boot. Each is a folder in the cache, with the image as `vmlinuz` and the
# tree to build modules against as `build`. Packages are unpacked there and never installed.

KERNELS=$CACHE/kernels
DEBUG_CONFIG=$ROOT/scripts/lib/debug-kernel.config

# An ARCHIVE is a release of Debian and an architecture, as in bookworm/arm64. It need not be this
# machine's.

# apt_for ARCHIVE COMMAND ARGUMENT...: apt on sources and lists of its own, which needs no root.
apt_for() {
	local arch=${1#*/} command=$2 state=$CACHE/apt/$1

	shift 2
	"$command" -qq -o APT::Architecture="$arch" -o APT::Architectures::="$arch" \
		-o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts=- \
		-o APT::Default-Release= -o Dir::State::lists="$state/lists" \
		-o Dir::State::status=/dev/null -o Dir::Cache="$state/cache" \
		-o APT::Sandbox::User="$(id -un)" "$@"
}

# update_lists ARCHIVE
update_lists() (
	local state=$CACHE/apt/$1

	mkdir -p "$state/lists/partial" "$state/cache"
	exec 9>"$state/lock"
	flock 9
	debian_sources "${1%/*}" >"$state/sources.new"
	mv "$state/sources.new" "$state/sources.list"
	apt_for "$1" apt-get update
)

# depends ARCHIVE PACKAGE...
depends() {
	apt_for "$1" apt-cache show --no-all-versions "${@:2}" | sed -n 's/^Depends://p'
}

# dependency ARCHIVE PACKAGE PATTERN: exact versions leave the archive, so names are looked up.
dependency() {
	depends "$1" "$2" | tr ',|' '\n' |
		awk -v pattern="$3" '$1 ~ pattern && !found++ { print $1 }' | grep . ||
		die "$1 has no $2 that depends on a package like $3"
}

# unpack ARCHIVE PACKAGE...: into ./root.
unpack() {
	local deb

	apt_for "$1" apt-get download "${@:2}"
	for deb in *.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C root --exclude='*.ko' --exclude='*.ko.xz'
		rm "$deb"
	done
}

# fetch_debian_kernel SERIES ARCH FLAVOUR FOLDER: into the current folder, which is to become FOLDER.
#
# Debian 12 has 6.1 as its default, and 6.12 by name. Debian 13 has only 6.12, so it borrows 6.1.
fetch_debian_kernel() {
	local series=$1 flavour=$3 folder=$4 release=bookworm guest host image headers common kbuild

	case $series/$(debian_codename) in
	6.12/bookworm) flavour=6.12-$flavour ;;
	6.12/*) release=trixie ;;
	esac
	guest=$release/$2 host=$release/$(dpkg --print-architecture)
	update_lists "$guest"
	[ "$host" = "$guest" ] || update_lists "$host"
	image=$(dependency "$guest" "linux-image-$flavour" "^linux-image-${series}[.]")
	headers=$(dependency "$guest" "linux-headers-$flavour" "^linux-headers-${series}[.]")
	common=$(dependency "$guest" "$headers" '-common$')
	kbuild=$(dependency "$guest" "$headers" ^linux-kbuild)
	mkdir root
	unpack "$guest" "$image" "$headers" "$common" busybox-static
	unpack "$host" "$kbuild"
	sed -i "s|/usr/src/|$folder/root/usr/src/|" "root/usr/src/$headers/Makefile"
	ln -s root/boot/vmlinuz-* vmlinuz
	ln -s "root/usr/src/$headers" build
	ln -s "$(find root -path '*/bin/busybox')" busybox
}

# closure ARCHIVE PACKAGE...: those, and all that they depend on.
closure() {
	apt_for "$1" apt-get install --simulate --no-install-recommends "${@:2}" |
		awk '$1 == "Inst" { print $2 }'
}

# relocate ROOT: makes the programs in ./root load the libraries there, once that has become ROOT.
relocate() {
	local libraries=$1/usr/lib/x86_64-linux-gnu program

	while IFS= read -r -d '' program; do
		patchelf --print-interpreter "$program" &>/dev/null || continue
		patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" --force-rpath \
			--set-rpath "$libraries" "$program"
	done < <(find root/usr/{bin,libexec,lib/linux-kbuild*} -type f -executable -print0)
}

# newest_kernel ARCHIVE FLAVOUR: the packages of the newest image that has headers, and of those.
#
# In unstable, meta-packages and signed images can lag by days behind the versions that are left.
newest_kernel() {
	local names version image

	names=$(apt_for "$1" apt-cache pkgnames linux-)
	while read -r version; do
		for image in linux-binary{-unsigned,}-"$version" linux-image-"$version"{-unsigned,}; do
			grep -qxF "$image" <<<"$names" && echo "$image linux-headers-$version" && return
		done
	done < <(sed -n "s/^linux-headers-\([0-9].*-$2\)\$/\1/p" <<<"$names" | sort -rV)
	die "$1 has no $2 kernel with headers"
}

# fetch_unstable_kernel FLAVOUR FOLDER: likewise. Its headers need that suite's compiler, and that
# its C library, so they are unpacked too, with the programs in `bin`.
fetch_unstable_kernel() {
	local archive=sid/amd64 folder=$2 kernel image headers packages

	need_packages debian-archive-keyring patchelf
	update_lists $archive
	kernel=$(newest_kernel $archive "$1")
	read -r image headers <<<"$kernel"
	mapfile -t packages < <(closure $archive "$headers" busybox-static | grep -v 'san[0-9]*$')
	mkdir root
	unpack $archive "$image" "${packages[@]}"
	relocate "$folder/root"
	sed -i "s|/usr/src/|$folder/root/usr/src/|" "root/usr/src/$headers/Makefile"
	mkdir bin
	ln -sr -t bin root/usr/bin/{x86_64-linux-gnu-*,pahole}
	ln -s "$(find root -type f -name 'vmlinuz*' -print -quit)" vmlinuz
	ln -s "root/usr/src/$headers" build
	ln -s root/usr/bin/busybox busybox
}

# options_missing TREE: prints those of the debug kernel that TREE lacks, and fails if there is none.
options_missing() {
	grep ^CONFIG "$DEBUG_CONFIG" | grep -vxFf "$1/.config"
}

build_debug_kernel() {
	local missing

	need_packages bc bison flex libelf-dev busybox-static
	"$ROOT/scripts/linux-files" >/dev/null
	mkdir build
	tar -xf "$CACHE/linux-source-6.12.tar.xz" -C build --strip-components=1
	make -s -C build KCONFIG_ALLCONFIG="$DEBUG_CONFIG" allnoconfig
	missing=$(options_missing build) && die "the debug kernel's configuration lost: $missing"
	make -s -C build -j"${KLOSURE_KERNEL_JOBS:-$(nproc)}" bzImage modules
	ln -s build/arch/x86/boot/bzImage vmlinuz
	cp /bin/busybox busybox
}

# need_kernel NAME: makes $KERNELS/NAME, once, or again if it lacks an option.
need_kernel() (
	local folder=$KERNELS/$1

	mkdir -p "$KERNELS"
	exec 9>"$folder.lock"
	flock 9
	if [ -d "$folder" ]; then
		[ "$1" = debug ] && options_missing "$folder/build" >/dev/null || return 0
	fi
	say "preparing the $1 kernel in $folder"
	rm -rf "$folder.partial"
	mkdir "$folder.partial"
	cd "$folder.partial" || return
	case $1 in
	6.1) fetch_debian_kernel 6.1 amd64 cloud-amd64 "$folder" ;;
	6.12) fetch_debian_kernel 6.12 amd64 cloud-amd64 "$folder" ;;
	arm64) fetch_debian_kernel 6.12 arm64 cloud-arm64 "$folder" ;;
	arm64-16k) fetch_debian_kernel 6.12 arm64 arm64-16k "$folder" ;;
	unstable) fetch_unstable_kernel cloud-amd64 "$folder" ;;
	rt) fetch_unstable_kernel rt-amd64 "$folder" ;;
	debug) build_debug_kernel ;;
	*) die "no kernel is called '$1': choose 6.1, 6.12, unstable, rt, arm64, arm64-16k or debug" ;;
	esac
	rm -rf "$folder"
	mv "$folder.partial" "$folder"
)
