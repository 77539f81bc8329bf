#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "a close at any time, and a death" holds channel.pml -DSENDERS=1 -DEARLY_CLOSE=1
if [ "${KLOSURE_TEST_FULL:-}" = 1 ]; then
	check "two senders and a death" holds channel.pml
	check "two receivers and a death" holds channel.pml -DSENDERS=1 -DRECEIVERS=2
	check "two slots and a death" holds channel.pml -DCAPACITY=2
	check "two senders and a close at any time" holds channel.pml -DEARLY_CLOSE=1 -DDEATHS=0
fi

check "needs the value before the word" refuted "$wrong" channel.pml -DSENDERS=1 -DDEATHS=0 \
	-DBROKEN_EARLY_PUBLICATION
check "needs a look for a close after the claim" refuted "$wrong" channel.pml -DSENDERS=1 \
	-DDEATHS=0 -DEARLY_CLOSE=1 -DBROKEN_NO_CLOSE_CHECK
check "needs to tell slow from dead" refuted "" channel.pml -DDEATHS=0 -DBROKEN_SLOW_IS_DEAD
check "needs a dead claim skipped" refuted "$stuck" channel.pml -DBROKEN_NO_SKIP
check "needs short sleeps behind a claim" refuted "$stuck" channel.pml -DSENDERS=1 -DDEATHS=0 \
	-DBROKEN_NO_NAP
check "needs the fresh bit" refuted "$stuck" channel.pml -DDEATHS=0 -DBROKEN_NO_FRESH_BIT
check "needs the tick" refuted "$stuck" channel.pml -DSENDERS=1 -DBROKEN_NO_TICK
finish
