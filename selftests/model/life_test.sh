#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh
. ./spin.sh

check "three threads of one id, and their deaths" holds life.pml

check "needs a look before the claim" refuted "$wrong" life.pml -DBROKEN_NO_FIRST_LOOK
check "needs a look after the claim" refuted "$wrong" life.pml -DBROKEN_NO_SECOND_LOOK
check "needs a leaver to show itself" refuted "$wrong" life.pml -DBROKEN_SILENT_LEAVING
finish
