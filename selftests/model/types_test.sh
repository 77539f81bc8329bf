#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "two tasks and four collections" holds types.pml
check "needs a found type to be touched" refuted "$wrong" types.pml -DBROKEN_NO_TOUCH
check "needs the survey before the pause" refuted "$wrong" types.pml -DBROKEN_LATE_SURVEY
finish
