#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "two watchers and a writer that may die" holds until.pml
check "needs a nap while the cell is held" refuted "$stuck" until.pml -DBROKEN_NO_NAP
check "needs the bit cleared before the signal" refuted "$stuck" until.pml -DBROKEN_SIGNAL_FIRST
check "needs the tick after a death" refuted "$stuck" until.pml -DBROKEN_NO_TICK
finish
