#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

joins="-DTASKS=2 -DBLOCKERS=1 -DEMPTY_JOINS -DBUFFERED=6"

check "blocks, joins and a death" holds cell.pml -DTASKS=2 -DBLOCKERS=3
if [ "${KLOSURE_TEST_FULL:-}" = 1 ]; then
	# shellcheck disable=SC2086 # It is a list of options.
	check "a join that is never seen" holds cell.pml $joins
	check "three tasks and a death" holds cell.pml -DREPEATERS=0
	check "three tasks and two deaths" holds cell.pml -DLAST_SEARCH -DDEATHS=2
	check "blocks, joins and two deaths" holds cell.pml -DLAST_SEARCH -DTASKS=2 -DBLOCKERS=3 \
		-DDEATHS=2
fi

# shellcheck disable=SC2086 # It is a list of options.
check "needs three searches" refuted "$wrong" cell.pml $joins -DSEARCHES=2
check "needs the probe bit" refuted "$wrong" cell.pml -DTASKS=2 -DBROKEN_NO_PROBE
check "needs the withdrawal last" refuted "$wrong" cell.pml -DBROKEN_EARLY_WITHDRAWAL
check "needs a fixed set of the dead" refuted "$wrong" cell.pml -DLAST_SEARCH -DDEATHS=2 \
	-DBROKEN_LATE_DEATH_COUNTS
check "needs a join to clear the probe" refuted "$wrong" cell.pml -DLAST_SEARCH -DBLOCKERS=1 \
	-DBROKEN_JOIN_KEEPS_PROBE
check "needs the undo" refuted "$wrong" cell.pml -DTASKS=2 -DBLOCKERS=1 -DBROKEN_NO_UNDO
check "needs the log before the store" refuted "$wrong" cell.pml -DTASKS=2 -DBLOCKERS=1 \
	-DBROKEN_STORE_BEFORE_LOG
check "needs recovery" refuted "$stuck" cell.pml -DTASKS=2 -DBROKEN_NO_RECOVERY
finish
