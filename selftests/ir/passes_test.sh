#!/bin/sh
# SPDX-License-Identifier: MIT
# Each optional pass does its job on passes/NAME.klo, and nothing else does that job for it.
#
# The file has a line "// VIEW: COUNT REGEX". So many lines of that view must match, and with the
# pass turned off, another number. See subject.awk for how the IR is shown.
#
#   optimised    the hot IR of the function "subject", before expansion
#   loop, entry  the part of that which is in a loop, or in the first block
#   machine      its IR as instruction selection gets it
#   compiled     the names of the functions that a run of the program compiles
#   aarch64      the machine code, on that CPU; on another, the pass must change nothing
. ../lib/tap.sh

# view NAME SWITCHES FILE
view() {
	export KLOSURE_DEBUG="verify-ir,$2"
	case $1 in
	machine) { KLOSURE_DEBUG=$KLOSURE_DEBUG,dump-ir "$KLOSURE" dump --ir "$3" >/dev/null; } 2>&1 ;;
	compiled) KLOSURE_DEBUG=$KLOSURE_DEBUG,dump-asm "$KLOSURE" run "$3" 2>&1 ;;
	aarch64) "$KLOSURE" dump --asm "$3" ;;
	*) "$KLOSURE" dump --ir "$3" ;;
	esac >"$SCRATCH/raw" || return
	case $1 in
	compiled) grep '^[^ ].*:$' "$SCRATCH/raw" ;;
	aarch64) cat "$SCRATCH/raw" ;;
	*) awk -v part="$1" -f subject.awk "$SCRATCH/raw" ;;
	esac
}

# matches SWITCHES: how many lines match. It fails if there are no lines at all.
matches() {
	view "$name" "$1" "$file" >"$SCRATCH/view" && [ -s "$SCRATCH/view" ] || return
	printf 'with "%s":\n%s\n' "$1" "$(cat "$SCRATCH/view")" >&2
	grep -cE "$regex" "$SCRATCH/view" || true
}

fires() {
	file=passes/$1.klo
	sed -n 's|^// \([a-z0-9]*\): \([0-9]\)|\1 \2|p' "$file" >"$SCRATCH/claim" &&
		read -r name count regex <"$SCRATCH/claim" || return
	if [ "$name" = aarch64 ] && ! view aarch64 "" "$file" | grep -q ' x0,'; then
		same "$(view aarch64 "" "$file")" "$(view aarch64 "no-$1" "$file")"
		return
	fi
	on=$(matches "") && off=$(matches "no-$1") || return
	same "$count" "$on" && [ "$off" != "$count" ]
}

# The first of the two steps that make a conditional count branch-free runs as the module is lowered.
no_opt_covers_lowering() {
	same "$(view optimised no-opt,no-tally passes/tally.klo)" \
		"$(view optimised no-opt passes/tally.klo)"
}

passes=$(./optional_passes_prog) || exit
for pass in $passes; do
	check "$pass fires" fires "$pass"
done
check "no-opt also turns off what lowering optimises" no_opt_covers_lowering
finish
