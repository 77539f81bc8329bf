#!/bin/sh
# SPDX-License-Identifier: MIT
# The library's own C under the C11 memory model: see orderings/ and build.mk.
. ../lib/tap.sh

orderings=$SOURCE_DIR/build/orderings
schedules=20000
[ "${KLOSURE_TEST_FULL:-}" != 1 ] || schedules=2000000

# A failure's history is thousands of steps long.
holds() {
	"$orderings" "$1" "$schedules" >"$SCRATCH/report" && return
	head -n 300 "$SCRATCH/report"
	return 1
}

# fails_without SCENARIO FUNCTION: with the orderings in FUNCTION weakened.
fails_without() {
	"$orderings" "$1" 2000000 "$2" | grep -E '^(DATA RACE|USER ASSERT FAILED|LIVELOCK)'
}

check "builds" env -u MAKEFLAGS -u BUILD -u SANITIZE make -s -C "$SOURCE_DIR" build/orderings
for scenario in cell recovery read mirror claim channel counts poll; do
	check "$scenario" holds "$scenario"
done

while read -r scenario function; do
	check "$scenario needs $function" fails_without "$scenario" "$function"
done <<END
cell klo__cell_try
cell klo__cell_open
recovery klo__cell_withdraw
recovery task_announces
read cell_advance
read read_holds
read read_finds_unlocked
mirror klo__cell_open
claim shared_is_unique
channel ring_publish
channel slot_word
channel event_has_sleepers
counts drop_share
poll task_park_here
poll is_running
poll backend_barrier
END
finish
