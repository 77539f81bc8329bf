#!/bin/sh
# SPDX-License-Identifier: MIT
# Every operator and conversion of every number type, on boundary values, against C's answers.
set -e
scripts=$(mktemp -d)
trap 'rm -rf "$scripts"' EXIT
./arithmetic_prog "$scripts"
../lib/script_prog "$scripts"
