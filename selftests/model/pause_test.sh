#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "two attempts and a death" holds pause.pml
check "two other tasks" holds pause.pml -DTASKS=3 -DATTEMPTS=1 -DDEATHS=0
if [ "${KLOSURE_TEST_FULL:-}" = 1 ]; then
	check "two other tasks, two attempts and a death" holds pause.pml -DTASKS=3
fi

check "needs the barrier" refuted "$wrong" pause.pml -DBROKEN_NO_BARRIER
check "needs fences throughout a collection" refuted "$wrong" pause.pml \
	-DBROKEN_UNFENCED_WHILE_COLLECTING
check "needs the marks voided first" refuted "$wrong" pause.pml -DTASKS=3 -DATTEMPTS=1 -DDEATHS=0 \
	-DBROKEN_VOID_LAST
check "needs the status read after a signal" refuted "$wrong" pause.pml -DBROKEN_NO_STATUS_CHECK
check "needs waiters to watch the collector" refuted "$stuck" pause.pml -DBROKEN_NO_WATCH
finish
