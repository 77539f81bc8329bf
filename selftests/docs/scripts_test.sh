#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs each script in the manual, under a name made of its page and its line there. One that
# opens with the name of a file is part of a project, and is left to the test that builds that.
scripts=$(mktemp -d)
trap 'rm -rf "$scripts"' EXIT
source=$(cat ../source-dir)

awk -v folder="$scripts" '
	FNR == 1 { page = FILENAME; sub(/.*\//, "", page); sub(/\.md$/, "", page) }
	/^```$/ { file = "" }
	opens && !/^\/\/ [a-z_]*\.klo$/ { file = folder "/" page "_" (FNR - 1) ".klo" }
	file { print >file }
	{ opens = /^```klo$/ }
' "$source"/README.md "$source"/docs/*.md
../lib/script_prog "$scripts"/*.klo
