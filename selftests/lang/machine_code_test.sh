#!/bin/sh
# SPDX-License-Identifier: MIT
# What the main job compiles to.
. ../lib/tap.sh

# Each byte compare-and-swap must be followed by the store that unlocks, with no call between.
# In a loop's cold round, the way for a failed swap may stand first.
lock_is_inline() {
	"$KLOSURE" dump --asm main_job/count.klo >"$SCRATCH/listing" || return
	cat "$SCRATCH/listing"
	awk '
		/lock cmpxchg byte|casalb|ldaxrb/ { held = 1; next }
		/; cell_lock_slow$/ { held = 0 }
		held && /[ \t](call|bl|blr)[ \t]/ { exit 1 }
		held && /mov byte ptr .*, 0$|stlrb/ { held = 0; pairs++ }
		END { exit held || pairs < 2 }' "$SCRATCH/listing"
}

dump_runs_nothing() {
	echo 'print("ran" + to_str(6 * 7));' >"$SCRATCH/quiet.klo"
	for form in --ir --asm; do
		"$KLOSURE" dump $form "$SCRATCH/quiet.klo" >"$SCRATCH/listing" || return
		[ -s "$SCRATCH/listing" ] && ! grep -x ran42 "$SCRATCH/listing" || return
	done
}

hot_loop_adds_no_frame() {
	script=optimiser/hot_loop_fails.klo
	same "$("$KLOSURE" run --interp $script 2>&1)" \
		"$(KLOSURE_DEBUG=specialise "$KLOSURE" run $script 2>&1)"
}

check "the lock is inline, with no call on the uncontended path" lock_is_inline
check "dump does not run the program" dump_runs_nothing
check "a hot loop's copy adds no frame to a trace" hot_loop_adds_no_frame
finish
