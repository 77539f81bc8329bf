#!/bin/sh
# SPDX-License-Identifier: MIT
# As agree_test.sh, on programs that pass closures around in records and containers.
count=${KLOSURE_TEST_FULL:+20000}
count=${count:-1200}
[ -z "${KLOSURE_TEST_SLOW:-}" ] || count=$((count / 16))
exec ./agree_prog --closures check 0 "$count"
