#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "two readers and three messages" holds broadcast.pml
check "needs the number in the stamp" refuted "$wrong" broadcast.pml -DBROKEN_NO_NUMBER
check "needs a sender with no reader to drop" refuted "$wrong" broadcast.pml -DBROKEN_NO_SENDER_DROP
check "a subscriber that takes no lock gets the whole history" holds history.pml
check "needs its seat before the count" refuted "$wrong" history.pml -DBROKEN_COUNT_FIRST
check "needs its seat to hold everything meanwhile" refuted "$wrong" history.pml -DBROKEN_NO_HOLD
finish
