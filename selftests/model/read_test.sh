#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "a scalar" holds read.pml -DSCALAR
check "a read on trust" holds read.pml
check "taking a share" holds read.pml -DTAKES
if [ "${KLOSURE_TEST_FULL:-}" = 1 ]; then
	check "taking a share twice" holds read.pml -DTAKES -DREADS=2
fi

check "needs one load for a scalar" refuted "$wrong" read.pml -DSCALAR -DBROKEN_TWO_LOADS
check "needs the lock byte" refuted "$wrong" read.pml -DBROKEN_IGNORES_LOCK
check "needs the version" refuted "$wrong" read.pml -DBROKEN_NO_VERSION
check "needs the last check" refuted "$wrong" read.pml -DBROKEN_NO_LAST_CHECK
check "needs the address shown" refuted "$wrong" read.pml -DBROKEN_NO_PEEKING
check "needs claims paid" refuted "$wrong" read.pml -DTAKES -DBROKEN_NO_PAYMENT
check "needs old claims left" refuted "$wrong" read.pml -DTAKES -DBROKEN_PAYS_OLD_CLAIMS
check "needs the second look" refuted "$wrong" read.pml -DTAKES -DBROKEN_NO_SECOND_LOOK
check "needs the lock in each look" refuted "$wrong" read.pml -DTAKES -DBROKEN_LOOKS_AT_VERSION_ONLY
finish
