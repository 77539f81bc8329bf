#!/bin/sh
# SPDX-License-Identifier: MIT
# Generated programs that fail in the midst of their closures. The first seed may be given.
. ../lib/tap.sh

first=${1:-0}
count=${KLOSURE_TEST_FULL:+240}
count=${count:-12}
step=5
[ -z "${KLOSURE_TEST_SLOW:-}" ] || count=$((count / 6)) step=25
program=$SCRATCH/program.klo

switch_for() {
	[ $(($1 % 2)) = 0 ] || echo ,specialise
}

# The program's last line catches what ends it. Without that, its trace is printed.
traces_agree() {
	compared=0
	for seed in $(seq "$first" $((first + 14 * count))); do
		./agree_prog --closures print "$seed" | sed "\$s/.*/p$seed(args().len());/" >"$program"
		grep -q 'assert(\|fail(' "$program" || continue
		actual=$(KLOSURE_DEBUG=leaks$(switch_for "$seed") "$KLOSURE" run "$program" 2>&1) && continue
		same "$("$KLOSURE" run --interp "$program" 2>&1)" "$actual" || return
		compared=$((compared + 1))
	done
	[ $compared -gt 0 ]
}

survives_failed_allocations() {
	failures=0
	for seed in $(seq "$first" $((first + count - 1))); do
		./agree_prog --closures print "$seed" >"$program"
		for nth in $(seq $((1 + seed % 5)) "$step" 120); do
			said=$(KLOSURE_DEBUG=verify,leaks,fail-alloc=$nth$(switch_for "$seed") \
				"$KLOSURE" run "$program" 2>&1)
			case $?:$said in
			[01]:*out_of_memory*) failures=$((failures + 1)) ;;
			0:*) ;;
			*) echo "seed $seed, allocation $nth: $said" && return 1 ;;
			esac
		done
	done
	[ $failures -gt "$count" ]
}

check "both engines give the same trace" traces_agree
check "a failed allocation leaves the heap sound and empty" survives_failed_allocations
finish
