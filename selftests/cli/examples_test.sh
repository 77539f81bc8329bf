#!/bin/sh
# SPDX-License-Identifier: MIT
# The examples that are scripts: their own tests, and each as a program.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

EXAMPLES=$SOURCE_DIR/user/examples
LOG=$EXAMPLES/log_analyser/access.log

own_tests() {
	klo test "$@" "$EXAMPLES"
	same "0 $(cat "$EXAMPLES"/*.klo "$EXAMPLES"/*/*.klo | grep -c '^test ')" \
		"$status $(echo "$out" | grep -c '^ok')" || { echo "$out" && return 1; }
}

no_warnings() {
	for file in "$EXAMPLES"/*.klo "$EXAMPLES"/log_analyser/*.klo; do
		gives "" check "$file" && same "" "$err" || return
	done
}

matching_engine() {
	klo run --workers 2 "$EXAMPLES/matching_engine.klo"
	same "0 0 units are unaccounted for" "$status $(echo "$out" | tail -n 1)"
}

feed_parser() {
	"$KLOSURE" run "$EXAMPLES/feed_parser.klo" sample >feed &&
		gives "ACME           50       625.00
ZED            10         9.90
7 frames, 0 orders open" run "$EXAMPLES/feed_parser.klo" <feed && head -c 100 feed >short &&
		refuses 1 "ends within the frame at byte 95" run "$EXAMPLES/feed_parser.klo" <short &&
		contains "$out" "5 frames, 1 orders open"
}

supervisor() {
	cat >a.klo <<-END
		$(sed '/^let stop/,$d' "$EXAMPLES/supervisor.klo")
		print(supervise(|n| { print(pid()); hanging(n) }, Policy { attempts: 2 }, chan(1)));
	END
	start supervisor run --workers 1 a.klo &&
		kill -KILL "$(line supervisor.out 1)" && kill -KILL "$(line supervisor.out 2)" && reap "$pid" 0 &&
		same 'Outcome::GaveUp(["its process died", "its process died"])' "$(line supervisor.out 3)"
}

log_analyser() {
	printf '\357\273\277%s' "$(sed 's/$/\r/' "$LOG" | head -c -2)" >windows.log &&
		gives "8 requests from 3 clients, 2 failed, 5120 bytes
       4 /
       2 /café
       2 /orders" run "$EXAMPLES/log_analyser/main.klo" "$LOG" windows.log &&
		refuses 1 'cannot read "missing": No such' run "$EXAMPLES/log_analyser/main.klo" missing "$LOG" &&
		contains "$out" "4 requests"
}

scene "their tests pass" own_tests
scene "also on the interpreter" own_tests --interp
scene "they have no warnings" no_warnings
scene "the matching engine" matching_engine
scene "the feed parser, also on a feed that is cut short" feed_parser
scene "the supervisor, whose workers are killed" supervisor
scene "the log analyser, also on a file from Windows" log_analyser
finish
