#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "two members, and two kills of whoever records them" holds departures.pml
check "needs the position noted before the swap" refuted "$wrong" departures.pml -DBROKEN_NOTE_AFTER
check "needs to see whose the noted word is" refuted "$wrong" departures.pml -DBROKEN_NO_CHECK
finish
