#!/bin/sh
# SPDX-License-Identifier: MIT
# `klosure header`, and the layout of random structs against gcc's on both targets.
. ../lib/tap.sh

data=$PWD
cd "$SCRATCH" || exit

# compile COMPILER ARGUMENT...
compile() {
	"$@" -Wall -Wextra -pedantic -Wno-overlength-strings -Werror -I"$data/programs" \
		-I"$SOURCE_DIR/user/include" -I"$SOURCE_DIR/uapi"
}

# The header asserts each size, alignment and offset that Klosure has chosen.
agrees() {
	awk -v seed="$1" -v count=60 -f "$data/structs.awk" && "$KLOSURE" header random.klo >random.h &&
		same 60 "$(grep -c '^struct S' random.h)" || return
	for target in x86_64 aarch64; do
		compile $target-linux-gnu-gcc -std=c11 -fsyntax-only random.h || return
	done
	compile gcc -std=c11 random.c -o random -L"$BUILD_DIR/lib" -Wl,-rpath,"$BUILD_DIR/lib" -lklosure &&
		./random && ./random interpret
}

packing_is_noticed() {
	contains "$(compile gcc -fpack-struct -fsyntax-only random.h 2>&1)" "static assertion failed"
}

# Unused structs count. A tuple has no name in C, and a char is not for C to write.
chooses_structs() {
	echo 'struct this { new: u8 } struct Paired { both: (int, int) } struct Named { name: str }
		struct Letter { c: char } struct Of<T> { t: T } fn f(x: Of<int>) {}' >2-kinds.klo
	"$KLOSURE" header 2-kinds.klo >kinds.h && same "struct this_ {" "$(grep '^struct' kinds.h)" &&
		grep 'define KLO_2_KINDS_TYPES' kinds.h && compile g++ -std=c++17 -fsyntax-only -x c++ kinds.h
}

# refuses STATUS TEXT SOURCE
refuses() {
	echo "$3" >bad.klo
	output=$("$KLOSURE" header bad.klo 2>&1)
	same "$1" $? && contains "$output" "$2"
}

for seed in $(seq "$([ -n "${KLOSURE_TEST_FULL:-}" ] && echo 50 || echo 1)"); do
	check "gcc and both engines agree on the structs of seed $seed" agrees "$seed"
done
check "a compiler that packs structs is stopped" packing_is_noticed
check "the header has just the plain structs, under names that C++ allows" chooses_structs
check "a program's errors are shown" refuses 2 "bad.klo:1:15" 'struct S { n: what }'
check "so is the lack of any plain struct" refuses 1 "no plain struct" 'print(1);'
check "and a struct that is too large" refuses 2 "1 GB" 'struct S { n: [int; 1000000000] }'
finish
