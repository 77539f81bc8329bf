#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "a lookup through the mirror" holds mirror.pml
check "needs it locked" refuted "$wrong" mirror.pml -DBROKEN_STAYS_UNLOCKED
check "needs its version" refuted "$wrong" mirror.pml -DBROKEN_KEEPS_VERSION
check "needs the detour to end last" refuted "$wrong" mirror.pml -DBROKEN_DETOUR_ENDS_FIRST
if [ "${KLOSURE_TEST_FULL:-}" = 1 ]; then
	check "a reader that comes two openings late" holds mirror.pml -DROUNDS=4
	check "needs the detour to begin first" \
		refuted "$wrong" mirror.pml -DROUNDS=4 -DBROKEN_DETOUR_BEGINS_LAST
fi
finish
