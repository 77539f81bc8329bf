#!/bin/sh
# SPDX-License-Identifier: MIT
# What a user gets from `make install` and from the packages, used outside the checkout.
. ../lib/tap.sh

cp ../lang/main_job/count.klo "$SCRATCH"
cd "$SCRATCH" || exit
unset MAKEFLAGS MAKELEVEL LD_LIBRARY_PATH
prefix="$SCRATCH/any prefix"
export PKG_CONFIG_PATH="$prefix/lib/pkgconfig"

# It has a function of its own with the name of one inside the library.
cat >user.c <<'END'
#include <klosure.h>

int heap_alloc(void) { return 41; }

int main(void)
{
	struct klo_value cell;
	struct klo_task *task;
	int64_t sum = 0;

	if (klo_open(NULL, &task) ||
	    klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(1), &cell) ||
	    klo_cell_add(task, cell, heap_alloc(), &sum))
		return 1;
	klo_detach(task);
	return printf("%d\n", (int)sum) < 0;
}
END

# builds COMPILER_AND_FLAGS [PKG_CONFIG_OPTION]
builds() {
	eval "$1 -Wall -Wextra -Werror user.c -o user $(pkg-config ${2:+"$2"} --cflags --libs klosure)" &&
		same 42 "$(./user)"
}

runs_main_job() {
	same 3000000 "$("$1" run --workers 2 count.klo)"
}

static_program_has_no_compiler() {
	builds "gcc -static" --static && ! nm user | grep -E 'klo__(ir|jit|interp)_| cs_open'
}

# gdb looks for two names of its own choosing.
exports_only_klo() {
	{
		nm -D --defined-only "$prefix/lib/libklosure.so" | grep -v ' A '
		nm -g --defined-only "$prefix/lib/libklosure.a"
	} >symbols && grep -q ' klo_open' symbols && ! grep ' [A-Z] ' symbols | grep -v ' klo_\| __jit_debug_'
}

every_function_has_a_page() {
	nm -D --defined-only "$prefix/lib/libklosure.so" | grep -o 'klo_[a-z][a-z_]*' >functions || return
	while read -r name; do
		grep -q "$name(" "$prefix/share/man/man3/$name.3" || return
	done <functions
}

uninstalls() {
	make -s -C "$SOURCE_DIR" uninstall PREFIX="$prefix" && same "" "$(find "$prefix" ! -type d)"
}

# Unpacked under a root of their own: a test does not install on the machine.
packages_work() {
	"$SOURCE_DIR/scripts/package" packages && same 4 "$(find packages -name '*.deb' | wc -l)" || return
	for package in packages/*.deb; do
		dpkg-deb -x "$package" root || return
	done
	libraries=$SCRATCH/root/usr/lib/$(gcc -print-multiarch)
	export PKG_CONFIG_PATH="$libraries/pkgconfig" PKG_CONFIG_SYSROOT_DIR="$SCRATCH/root" \
		LD_LIBRARY_PATH="$libraries"
	printf '%s\n' 'cmake_minimum_required(VERSION 3.16)' 'project(user C)' 'find_package(klosure REQUIRED)' \
		'add_executable(user user.c)' 'target_link_libraries(user klosure::klosure)' >CMakeLists.txt
	cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$SCRATCH/root/usr" && cmake --build cmake &&
		same 42 "$(cmake/user)" && ls root/usr/include/klosure.hpp packages/libklosure1_* || return
	runs_main_job root/usr/bin/klosure && builds gcc && ls root/usr/src/klosure-*/dkms.conf
}

clone_installs() {
	git clone -q "file://$SOURCE_DIR" clone &&
		make -s -C clone -j"$(nproc)" install PREFIX="$SCRATCH/cloned" && rm -rf clone || return
	export PKG_CONFIG_PATH="$SCRATCH/cloned/lib/pkgconfig"
	runs_main_job cloned/bin/klosure && builds gcc
}

check "make install" make -s -C "$SOURCE_DIR" install PREFIX="$prefix"
check "the installed command runs the main job" runs_main_job "$prefix/bin/klosure"
check "a C11 program builds with pkg-config alone" builds "gcc -std=c11"
check "a C++17 program does too" builds "g++ -std=c++17"
check "a static program links none of the compiler" static_program_has_no_compiler
check "the libraries define only klo_ names" exports_only_klo
check "every exported function has a man page" every_function_has_a_page
check "make uninstall leaves no file" uninstalls
check "the Debian packages work" packages_work
[ -z "${KLOSURE_TEST_FULL:-}" ] || check "a fresh clone installs" clone_installs
finish
