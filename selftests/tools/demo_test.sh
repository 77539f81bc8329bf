#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh

demo_survives_its_kill() {
	output=$(timeout 300 "$SOURCE_DIR/scripts/demo") &&
		contains "$output" "kill -9" &&
		contains "$output" "took effect once each" &&
		contains "$output" "the book balances"
}

# Another distribution, as far as the demo can tell: every program but apt, and a build of its own.
leave_debian() {
	[ -d "$SCRATCH/bin" ] || cp -rs /usr/bin "$SCRATCH/bin"
	rm -f "$SCRATCH/bin/apt-get"
	unset KLOSURE MAKEFLAGS MAKELEVEL
	export PATH="$SCRATCH/bin" BUILD="$SCRATCH/build"
}

names_what_is_missing() {
	leave_debian
	mkdir "$SCRATCH/modules"
	cp "$(pkg-config --path liburing)" "$SCRATCH/modules"
	! output=$(PKG_CONFIG_LIBDIR=$SCRATCH/modules BID_LIBS=-labsent "$SOURCE_DIR/scripts/demo" 2>&1) &&
		contains "$output" capstone && contains "$output" jansson &&
		contains "$output" "decimal floating-point" && ! contains "$output" liburing
}

# The objects are the same as this build's, so copies of them leave only the linking to do.
builds_without_static_libraries() {
	leave_debian
	mkdir -p "$BUILD/obj" && cp -r "$BUILD_DIR/obj/user" "$BUILD/obj" &&
		demo_survives_its_kill && contains "$(ldd "$BUILD/bin/klosure")" libc.so
}

check "the demo's book balances after a kill" demo_survives_its_kill
check "without apt, the demo names the libraries that are missing" names_what_is_missing
check "without apt, it builds with those that are there" builds_without_static_libraries
finish
