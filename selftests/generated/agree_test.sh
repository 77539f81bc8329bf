#!/bin/sh
# SPDX-License-Identifier: MIT
# The interpreter and the machine code agree on generated programs. A failure is printed reduced:
# keep it in lang/reduced.
count=${KLOSURE_TEST_FULL:+100000}
count=${count:-2000}
[ -z "${KLOSURE_TEST_SLOW:-}" ] || count=$((count / 10))
exec ./agree_prog check 0 "$count"
