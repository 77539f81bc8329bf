#!/bin/sh
# SPDX-License-Identifier: MIT
# The project of docs/cpp.md, built by CMake on an installed tree that has since been moved.
. ../lib/tap.sh

cp programs/gateway.c programs/price.py "$SCRATCH"
cd "$SCRATCH" || exit
unset MAKEFLAGS MAKELEVEL LD_LIBRARY_PATH
prefix="$SCRATCH/moved prefix"

# A file's first line is a comment with its name.
awk '/^```$/ { file = "" } opens && /^(#|\/\/) [A-Za-z]*\.[a-z]*$/ { file = $2 } file { print >file }
	{ opens = /^```[a-z]/ }' "$SOURCE_DIR/docs/cpp.md"
cat >>CMakeLists.txt <<'END'
enable_language(C)
add_executable(gateway gateway.c orders.h)
target_link_libraries(gateway klosure::klosure)
target_include_directories(gateway PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
END

builds() {
	make -s -C "$SOURCE_DIR" install PREFIX="$SCRATCH/prefix" && mv prefix "$prefix" &&
		cmake -S . -B build -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_FLAGS='-Wall -Wextra -Werror' &&
		cmake --build build
}

prints_what_it_says() {
	same "$(sed -n 's/.*\/\/ expect: //p' "$1.cpp")" "$("build/$1")"
}

crosses_four_languages() {
	/usr/bin/python3 -m venv --without-pip --system-site-packages env &&
		KLOSURE_BUILD=$BUILD_DIR PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 env/bin/python -B -m pip \
			install -q --no-compile --no-cache-dir --no-build-isolation "$SOURCE_DIR/user/python" &&
		build/gateway && build/route && env/bin/python -B price.py &&
		same 'Order { id: 7, symbol: [65, 67, 77, 69, 0, 0, 0, 0], qty: 100, price: 99.5 }' \
			"$("$prefix/bin/klosure" eval --name desk \
				'import "orders.klo"; shared let priced: chan<Order> = chan(1); print(priced.recv()!);')"
}

refuses_a_later_version() {
	mkdir later && printf 'cmake_minimum_required(VERSION 3.16)\nproject(later NONE)
		find_package(klosure 99 REQUIRED)\n' >later/CMakeLists.txt &&
		contains "$(cmake -S later -B later/build -DCMAKE_PREFIX_PATH="$prefix" 2>&1)" 'version "99"'
}

check "CMake finds the library, and builds the manual's project" builds
check "the manual's program prints what it says" prints_what_it_says site
check "one struct goes from C to C++, to Python and to a script" crosses_four_languages
check "a request for a later version is refused" refuses_a_later_version
finish
