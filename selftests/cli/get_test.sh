#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

# shows JSON SOURCE: the source declares x. Another parser must take the text too.
shows() {
	gives "" eval --name run "$2" && gives "$1" get run x && gives "" rm run &&
		printf '%s' "$1" | python3 -c 'import json, sys; json.load(sys.stdin, parse_constant=sys.exit)'
}

scalars() {
	shows 18446744073709551615 'shared var x = u64::MAX;' &&
		shows '[-0.0, 1.5e16, "NaN", "-inf"]' 'shared let x = [-0.0, 1.5e16, 0.0 / 0.0, -1.0 / 0.0];' &&
		shows '[19.990, -0.01]' 'shared let x = [19.990d, -0.01d];' &&
		shows null 'shared var x: int? = null;' && shows '"\""' "shared var x = '\"';" &&
		shows '"a\"\\\n\u0000\u001b\u009b\u202eé"' 'shared let x = "a\"\\\n\0\x1b\u{9b}\u{202e}é";'
}

records() {
	shows '{"side": "Sell", "all": ["Dot", {"Box": [1, null]}], "done": null, "none": {}, "f": "<fn() -> int>"}' \
		'enum Side { Buy, Sell } enum Shape { Dot, Box(int, str?) } struct None {}
		struct All { side: Side, all: [Shape], done: (), none: None, f: fn() -> int }
		shared var x = All { side: Side::Sell, all: [Shape::Dot, Shape::Box(1, null)], done: (),
			none: None {}, f: || 1 };'
}

tuples() {
	shows '[1, ["a", [true, null]]]' 'shared var x: (int, (str, [bool?])) = (1, ("a", [true, null]));' &&
		shows '{"(1, \"a\")": {"a": 2, "b": [3, 4]}}' 'struct Pair<A, B> { a: A, b: B }
			shared var x: map<(int, str), Pair<int, (int, int)>> = map();
			x[(1, "a")] = Pair { a: 2, b: (3, 4) };'
}

containers() {
	shows '{"-1": {"a\"": []}, "2": {}}' 'shared var x: sorted_map<int, map<str, [u8]>> = sorted_map();
		x[2] = map(); x[-1] = map(); x[-1]["a\""] = [];' &&
		shows '{"P { x: 1 }": [true]}' 'struct P { x: int } var d: deque<bool> = deque(); d.push(true);
			shared var x: map<P, deque<bool>> = map(); x[P { x: 1 }] = d;'
}

deep_and_long() {
	gives "" eval --name run 'enum L { End, Link(L) } var l = L::End;
		for _ in 0..200000 { l = L::Link(l); } publish("x", l);' &&
		same $((200000 * 12 + 6)) "$("$KLOSURE" get run x | wc -c)"
}

missing() {
	refuses 1 "no run named" get run x && gives "" eval --name run "" &&
		refuses 1 'nothing is published as "x"' get run x && refuses 2 "needs a NAME" get run
}

scene "numbers and text" scalars
scene "structs and enums" records
scene "tuples and generic structs" tuples
scene "containers" containers
scene "a value of any depth" deep_and_long
scene "a missing run or name" missing
finish
