#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "a sender, a receiver, and a saver that may die" holds freeze.pml
check "needs the oldest message pinned" refuted "$wrong" freeze.pml -DBROKEN_NO_PIN
check "needs a second look at the end" refuted "$wrong" freeze.pml -DBROKEN_NO_SECOND_LOOK
check "needs others to thaw for the dead" refuted "$stuck" freeze.pml -DBROKEN_NO_TAKE_OVER
finish
