#!/bin/sh
# SPDX-License-Identifier: MIT
# <klosure.hpp>: what it does, and what it refuses to compile.
. ../lib/tap.sh

compile() {
	g++ -Wall -Wextra -Wshadow -Wconversion -pedantic -pthread \
		-I"$SOURCE_DIR/user/include" -I"$SOURCE_DIR/uapi" "$@"
}

# works FLAG...
works() {
	compile -Werror "$@" programs/wrapper.cc -o "$SCRATCH/wrapper" \
		-L"$BUILD_DIR/lib" -Wl,-rpath,"$BUILD_DIR/lib" -lklosure && "$SCRATCH/wrapper"
}

refuses() {
	same "$(grep -n 'refused \*/' programs/refused.cc | cut -d: -f1)" \
		"$(compile -std=c++17 -fsyntax-only programs/refused.cc 2>&1 |
			sed -n 's/^programs.refused.cc:\([0-9]*\):[0-9]*: *\(error\|required from here\|note: in exp\).*/\1/p' |
			sort -nu)"
}

# Only a library built for ASan tells it of the stack on which a native throws.
check "every class works, under ASan" works -std=c++17 -fsanitize=address --param asan-stack=0
[ -z "${KLOSURE_TEST_FULL:-}" ] || check "and optimised, as C++20" works -std=c++20 -O2
check "wrong types do not compile" refuses
finish
