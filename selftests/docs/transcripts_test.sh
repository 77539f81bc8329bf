#!/bin/sh
# SPDX-License-Identifier: MIT
# Types each command of the manual's transcripts, and expects what the page shows.
# shellcheck source=selftests/lib/tap.sh
. ../lib/tap.sh
mkdir "$SCRATCH/bin"
ln -s "$KLOSURE" "$SCRATCH/bin/klosure"

replay() {
	cd "$SCRATCH" || return
	# shellcheck disable=SC2016 # The backquotes are Markdown's.
	shown=$(sed -n '/^```console$/,/^```$/{/^```/!p}' "$1")
	same "$shown" "$(printf '%s\n' "$shown" | while IFS= read -r line; do
		case $line in '$ '*)
			printf '%s\n' "$line"
			PATH=$SCRATCH/bin:$PATH sh -c "${line#??}" 2>&1 </dev/null
			;;
		esac
	done)"
}

for page in "$SOURCE_DIR"/README.md "$SOURCE_DIR"/docs/*.md; do
	if grep -q '^```console$' "$page"; then
		check "$(basename "$page")" replay "$page"
	fi
done
finish
