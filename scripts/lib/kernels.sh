# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# The kernels that guests boot. Each is a folder in the cache, with the image as `vmlinuz` and the
# tree to build modules against as `build`. Packages are unpacked there and never installed.

KERNELS=$CACHE/kernels
DEBUG_CONFIG=$ROOT/scripts/lib/debug-kernel.config

# apt_for ARCH COMMAND ARGUMENT...: apt on package lists of its own, which needs no root.
apt_for() {
	local arch=$1 command=$2 state=$KERNELS/apt-$1

	shift 2
	mkdir -p "$state/lists/partial" "$state/cache"
	"$command" -qq -o APT::Architecture="$arch" -o APT::Architectures::="$arch" \
		-o Dir::State::lists="$state/lists" -o Dir::State::status=/dev/null \
		-o Dir::Cache="$state/cache" -o APT::Sandbox::User="$(id -un)" "$@"
}

# dependency ARCH PACKAGE PATTERN: exact versions leave the archive, so names are looked up.
dependency() {
	apt_for "$1" apt-cache show --no-all-versions "$2" | sed -n 's/^Depends://p' |
		tr ',|' '\n' | awk -v pattern="$3" '$1 ~ pattern && !found++ { print $1 }' | grep .
}

# unpack ARCH PACKAGE...: into ./root.
unpack() {
	local arch=$1 deb

	shift
	apt_for "$arch" apt-get download "$@"
	for deb in *.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C root --exclude='*.ko' --exclude='*.ko.xz'
		rm "$deb"
	done
}

# fetch_debian_kernel ARCH FLAVOUR FOLDER: into the current folder, which is to become FOLDER.
fetch_debian_kernel() {
	local arch=$1 flavour=$2 folder=$3 host image headers common kbuild

	host=$(dpkg --print-architecture)
	apt_for "$arch" apt-get update
	[ "$host" = "$arch" ] || apt_for "$host" apt-get update
	image=$(dependency "$arch" "linux-image-$flavour" ^linux-image)
	headers=$(dependency "$arch" "linux-headers-$flavour" ^linux-headers)
	common=$(dependency "$arch" "$headers" '-common$')
	kbuild=$(dependency "$arch" "$headers" ^linux-kbuild)
	mkdir root
	unpack "$arch" "$image" "$headers" "$common" busybox-static
	unpack "$host" "$kbuild"
	sed -i "s|/usr/src/|$folder/root/usr/src/|" "root/usr/src/$headers/Makefile"
	ln -s root/boot/vmlinuz-* vmlinuz
	ln -s "root/usr/src/$headers" build
	ln -s "$(find root -path '*/bin/busybox')" busybox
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
	6.1) fetch_debian_kernel amd64 cloud-amd64 "$folder" ;;
	6.12) fetch_debian_kernel amd64 6.12-cloud-amd64 "$folder" ;;
	arm64) fetch_debian_kernel arm64 6.12-cloud-arm64 "$folder" ;;
	arm64-16k) fetch_debian_kernel arm64 6.12-arm64-16k "$folder" ;;
	debug) build_debug_kernel ;;
	*) die "no kernel is called '$1': choose 6.1, 6.12, arm64, arm64-16k or debug" ;;
	esac
	rm -rf "$folder"
	mv "$folder.partial" "$folder"
)
