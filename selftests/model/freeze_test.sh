#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "blocks that receive and send, and a saver that may die" holds freeze.pml
check "needs a second look at the end" refuted "$wrong" freeze.pml -DBROKEN_NO_SECOND_LOOK
check "needs a share left to the collector" refuted "$wrong" freeze.pml -DBROKEN_NO_SHARE_LEFT
if [ "${KLOSURE_TEST_FULL:-}" = 1 ]; then
	check "needs what open blocks hold" refuted "$wrong" freeze.pml -DBROKEN_NO_LETTERS
	check "needs to know that a block is ending" refuted "$wrong" freeze.pml -DBROKEN_NO_ENDING
fi
check "needs others to thaw for the dead" refuted "$stuck" freeze.pml -DBROKEN_NO_TAKE_OVER
finish
