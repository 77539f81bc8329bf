#!/bin/sh
# SPDX-License-Identifier: MIT
# The checkers can fail: the TAP tally, the script runner, the layout rules and the reducer.
. ../lib/tap.sh

# tallies TOTALS OUTER_RESULT LINE...: for one program that printed those lines.
tallies() {
	totals=$1 outer=$2
	shift 2
	echo '^host part:a_test listed ' >"$SCRATCH/skips"
	rm -f "$SCRATCH/totals"
	{
		printf '1..1\n# selftests: part: a_test\n'
		printf '# %s\n' "$@"
		[ -z "$outer" ] || echo "$outer 1 selftests: part: a_test"
	} | awk -v stage=host -v skips="$SCRATCH/skips" -v totals="$SCRATCH/totals" \
		-f "$SOURCE_DIR/scripts/lib/tally.awk"
	same "$totals" "$(cat "$SCRATCH/totals")"
}

check "tally counts passes" tallies "2 0 0" ok 1..2 "ok 1 a" "ok 2 b"
check "tally sees a failure behind status 0" tallies "1 1 0" ok 1..2 "ok 1 a" "not ok 2 b"
check "tally sees a bad status behind passes" tallies "1 1 0" "not ok" 1..1 "ok 1 a"
check "tally sees a short run" tallies "1 1 0" ok 1..2 "ok 1 a"
check "tally sees a missing plan" tallies "1 1 0" ok "ok 1 a"
check "tally sees an empty test" tallies "0 1 0" ok 1..0
check "tally sees a program that never ended" tallies "1 1 0" "" 1..1 "ok 1 a"
check "tally takes only listed skips" tallies "0 1 1" ok 1..2 "ok 1 listed # SKIP" "ok 2 b # SKIP"

# judged ok|"not ok" LINE...
judged() {
	verdict=$1
	shift
	printf '%s\n' "$@" >"$SCRATCH/case.klo"
	same "$verdict 1" "$(../lib/script_prog "$SCRATCH/case.klo" | grep -o '^[a-z ]*ok 1')"
}

check "runner passes the right output" judged ok 'print(1); // expect: 1'
check "runner sees wrong output" judged "not ok" 'print(2); // expect: 1'
check "runner sees more output" judged "not ok" 'print(1); print(1); // expect: 1'
check "runner sees a script that expects nothing" judged "not ok" 'let x = 1;'
check "runner sees a wrong status" judged "not ok" 'exit(3); // status: 4'
check "runner sees an error on another line" judged "not ok" 'fail("x");' 'print(); // raises: failed'
check "runner sees an unlisted compile error" judged "not ok" 'a; // error: a' 'b;'
check "runner sees a leak" judged "not ok" 'var f = || 0; f = || f(); print(1); // expect: 1'

# includes FILE HEADER STATUS [COMMENT]
includes() {
	cd "$SCRATCH" && mkdir -p "$(dirname "$1")" || return
	printf '// SPDX-License-Identifier: MIT\n/* %s */\n#include "%s"\n' "${4:-}" "$2" >"$1"
	awk -v order="base heap heap/type heap/gc=heap/page run" -v lines_max=9 \
		-f "$SOURCE_DIR/scripts/lib/layout.awk" "$1"
	same "$3" $?
}

check "a folder may include an earlier one" includes user/heap/a.c base/b.h 0
check "a folder may not include a later one" includes user/heap/a.c run/b.h 1
check "the command may include no folder" includes user/cli/a.c base/b.h 1
check "a folder that is not in the order may include none" includes user/new/a.c base/b.h 1
check "a relative path is no way round" includes user/heap/a.c heap/../run/b.h 1
check "a room may include an earlier one" includes user/heap/gc/a.c heap/type/b.h 0
check "a room may not include a later one" includes user/heap/type/a.c heap/gc/b.h 1
check "rooms of one rank may include each other" includes user/heap/gc/a.c heap/page/b.h 0
check "a room may not include one that is not in the order" includes user/heap/gc/a.c heap/new/b.h 1
check "a room may not include a later folder" includes user/heap/gc/a.c run/b.h 1
check "a room may include the top of its folder" includes user/heap/type/a.c heap/b.h 0
check "the top of a folder may include its rooms" includes user/heap/a.c heap/gc/b.h 0

mkdir -p "$SCRATCH/user/heap/type"
printf '/*\n * Pages.\n * Private to user/heap.\n */\n' >"$SCRATCH/user/heap/own.h"
echo '/* Seals. Private to user/heap/type. */' >"$SCRATCH/user/heap/type/own.h"
printf '/* Marks. Private to\n * user/heap. */\n' >"$SCRATCH/user/heap/wrapped.h"

check "a folder's rooms may include its private header" includes user/heap/gc/a.c heap/own.h 0
check "a later folder may not" includes user/run/a.c heap/own.h 1
check "the mark may span two lines" includes user/run/a.c heap/wrapped.h 1
check "a room may include its private header" includes user/heap/type/a.c heap/type/own.h 0
check "a later room may not" includes user/heap/gc/a.c heap/type/own.h 1
check "nor may a header that others can include" includes user/heap/open.h heap/own.h 1
check "a private one may" includes user/heap/gc/a.h heap/own.h 0 "Private to user/heap."
check "a header may not be private to another folder" includes user/run/a.h base/b.h 1 "Private to user/heap."
check "a test may include any header" includes selftests/run/a.c heap/own.h 0

# The stand-in is the real command, except that its machine code gets one sum wrong.
reduces() {
	cat >"$SCRATCH/faulty" <<-END
		#!/bin/sh
		[ "\$2" != --interp ] || exec "$KLOSURE" "\$@"
		sed 's/+% 41/+% 40/' "\$2" >"$SCRATCH/changed.klo"
		exec "$KLOSURE" run "$SCRATCH/changed.klo"
	END
	chmod +x "$SCRATCH/faulty"
	printf '%s\n' 'let unused = [1, 2];' 'for i in 0..3 {' 'print("noise");' \
		'print(max((unused[0] +% 41), 7));' '}' >"$SCRATCH/large.klo"
	same 'print((0 +% 41));' \
		"$(KLOSURE=$SCRATCH/faulty ../generated/agree_prog reduce "$SCRATCH/large.klo" | tr -d '\n')"
}

check "the reducer keeps only the fault" reduces
finish
