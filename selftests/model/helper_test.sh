#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "two tasks that call twice" holds helper.pml
check "needs to end only if it was not called" refuted "$wrong" helper.pml -DBROKEN_BLIND_EXIT
finish
