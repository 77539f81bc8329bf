#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs each example of the language reference, as a script named after its line there.
scripts=$(mktemp -d)
trap 'rm -rf "$scripts"' EXIT

awk -v folder="$scripts" '
	/^```$/ { file = "" }
	file { print >file }
	/^```klo$/ { file = folder "/line_" NR ".klo" }
' "$(cat ../source-dir)/docs/language.md"
../lib/script_prog "$scripts"/*.klo
