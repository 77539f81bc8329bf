#!/bin/sh
# SPDX-License-Identifier: MIT
# gdb and perf name script functions, and gdb unwinds through them.
# shellcheck source=selftests/lib/tap.sh
. ../lib/tap.sh

cat >"$SCRATCH/descend.klo" <<'END'
fn descend(n: int) -> int {
    if n == 0 { return parse_int("7")! / n; }
    descend(n - 1) * 3 + descend(n / 2)
}
print(descend(args().len() + 40));
END

# The script's frames, and then those of the C code that called it.
unwinds_from() {
	gdb -q -nx -batch -ex 'set breakpoint pending on' -ex "break $1" -ex run -ex backtrace \
		--args "$KLOSURE" run "$SCRATCH/descend.klo" >"$SCRATCH/trace" 2>&1
	cat "$SCRATCH/trace"
	[ "$(grep -c '^#.* in descend ()' "$SCRATCH/trace")" -gt 3 ] &&
		sed -n '/ in <main> ()/,$p' "$SCRATCH/trace" | grep -q '^#.* closure_call' &&
		! grep -q '^#.* in ?? ()' "$SCRATCH/trace"
}

# Runs the script as process $pid, after the shell command $1 in that same process.
run_with_map() {
	sh -c 'echo $$ >"$1"; eval "$2"; exec "$3" run "$4"' sh "$SCRATCH/pid" "$1" "$KLOSURE" \
		"$SCRATCH/descend.klo"
	map=/tmp/perf-$(cat "$SCRATCH/pid").map
}

# shellcheck disable=SC2016
CLEAR='rm -f /tmp/perf-$$.map'

no_map_unless_asked() {
	run_with_map "$CLEAR"
	[ ! -e "$map" ]
}

map_names_functions() {
	run_with_map "$CLEAR; export KLOSURE_DEBUG=perf"
	mv "$map" "$SCRATCH/map" && grep -Eq '^[0-9a-f]+ [0-9a-f]+ descend$' "$SCRATCH/map"
}

map_follows_no_link() {
	: >"$SCRATCH/other"
	run_with_map "$CLEAR; ln -s \"\$SCRATCH/other\" /tmp/perf-\$\$.map; export KLOSURE_DEBUG=perf"
	rm "$map" && [ ! -s "$SCRATCH/other" ]
}

export SCRATCH
check "gdb unwinds from a C function that a script called" unwinds_from builtin_parse_int
check "gdb unwinds from a failed check" unwinds_from task_fail_divide
check "no perf map is written unless asked" no_map_unless_asked
check "the perf map names script functions" map_names_functions
check "the perf map is not written through a link" map_follows_no_link
finish
