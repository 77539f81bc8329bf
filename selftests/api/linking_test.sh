#!/bin/sh
# SPDX-License-Identifier: MIT
# Programs that are built apart, in the ways that users build them, share a native closure.
. ../lib/tap.sh

# build NAME COMPILER [FLAG...]
build() {
	name=$1
	compiler=$2
	shift 2
	"$compiler" -O2 -Wall -Wextra -Wshadow -Wconversion -pedantic -Werror -pthread \
		-I"$SOURCE_DIR/user/include" -I"$SOURCE_DIR/uapi" -o "$SCRATCH/$name" \
		-L"$BUILD_DIR/lib" -Wl,-rpath,"$BUILD_DIR/lib" "$@"
}

source=$SOURCE_DIR/selftests/api/programs/native.c

static_has_no_compiler() {
	build static cc -std=c11 -static "$source" -lklosure -luring -lbidgcc000 -lutf8proc -lm &&
		"$SCRATCH/static" publish || return
	nm "$BUILD_DIR/lib/libklosure.a" | grep -q ' T klo__tree_locate' &&
		! nm "$SCRATCH/static" | grep -E ' klo__(tree|front|interp|ir|jit)_| cs_open'
}

# calls EXPECTED NAME COMPILER [FLAG...]
calls() {
	expected=$1
	shift
	build "$@" "$source" -x none -lklosure && same "$expected" "$("$SCRATCH/$1" call)"
}

missing_is_named() {
	contains "$("$SCRATCH/pie" call-unregistered)" "'scale' (fn(int) -> int) is not registered"
}

# exceptions [interpreter]
exceptions() {
	[ -e "$SCRATCH/throws" ] ||
		build throws c++ -std=c++17 "$SOURCE_DIR/selftests/api/programs/throws.cc" -lklosure || return
	output=$("$SCRATCH/throws" "$@") && same "1 'raise_one' threw an exception: too far
1 'raise_one' threw an exception
'raise_one' threw an exception: too far" "$output"
}

needs_no_cxx_library() {
	! ldd "$SCRATCH/pie" | grep 'c++'
}

# The page's first block of C is a whole program.
manual() {
	# shellcheck disable=SC2016 # The backquotes are Markdown's.
	sed -n '/^```c$/,/^```$/{/^```$/q;/^```/!p}' "$SOURCE_DIR/docs/c-api.md" >"$SCRATCH/hits.c"
	build hits cc -std=c11 "$SCRATCH/hits.c" -lklosure &&
		same "/a: 1 of 1 /b: 1 of 2 /a: 2 of 3" \
			"$("$SCRATCH/hits" /a) $("$SCRATCH/hits" /b) $("$SCRATCH/hits" /a)"
}

if nm "$BUILD_DIR/lib/libklosure.a" | grep -q ' __asan_'; then
	skip "linking" "a sanitized library is not what users link"
	finish
	exit
fi
check "the manual's program" manual
check "a static C11 program links without the compiler" static_has_no_compiler
check "a position-independent program calls its closure" calls 41 pie cc -std=c11 -fPIE -pie
check "so does C++17" calls 42 cxx c++ -std=c++17 -x c++
check "and a host with ASan" calls 43 asan cc -fsanitize=address
check "and one with TSan" calls 44 tsan cc -fsanitize=thread
check "a program that lacks the function is told its name" missing_is_named
check "a C++ exception fails the call, and its block is undone" exceptions
check "also on the interpreter" exceptions interpreter
check "a C program needs no C++ library" needs_no_cxx_library
finish
