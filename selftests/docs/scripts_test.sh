#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs each script in the manual, under a name made of its page and its line there.
scripts=$(mktemp -d)
trap 'rm -rf "$scripts"' EXIT
source=$(cat ../source-dir)

awk -v folder="$scripts" '
	FNR == 1 { page = FILENAME; sub(/.*\//, "", page); sub(/\.md$/, "", page) }
	/^```$/ { file = "" }
	file { print >file }
	/^```klo$/ { file = folder "/" page "_" FNR ".klo" }
' "$source"/README.md "$source"/docs/*.md
../lib/script_prog "$scripts"/*.klo
