#!/bin/sh
# SPDX-License-Identifier: MIT
# What stat says of stalls, contended cells and members' memory, also to a scraper.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

# holds EXPRESSION: of the run's JSON as s, and its metrics as m[name], a list of samples.
holds() {
	"$KLOSURE" stat --json r >stat.json && "$KLOSURE" stat --prometheus r >stat.prom &&
		/usr/bin/python3 -c '
import collections, json, sys
from prometheus_client.parser import text_string_to_metric_families as parse
s = json.load(open("stat.json"))
m = collections.defaultdict(list)
series = set()
for family in parse(open("stat.prom", encoding="utf-8").read()):
    for sample in family.samples:
        m[sample.name.removeprefix("klosure_")].append(sample)
        key = (sample.name, tuple(sample.labels.items()))
        assert key not in series, key
        series.add(key)
sys.exit(not eval("(" + sys.argv[1] + ")"))' "$1"
}

a_stall_has_a_length_and_a_cause() {
	start main eval --name r 'let big = [1; 4000000]; print(big.len()); sleep_ms(1000000);'
	line main.out 1 && klo stat r && contains "$out" "; longest stall " &&
		contains "$out" "backing memory" &&
		holds '{"backing memory", "compiling"} <= {x["cause"] for x in s["stalls"] if x["count"]}
			and max(t["stall_max_ns"] for t in s["tasks"]) == max(x["max_ns"] for x in s["stalls"])
			and round(max(x.value for x in m["stall_max_seconds"]) * 1e9) ==
				max(x["max_ns"] for x in s["stalls"])'
}

# The figures outlive the task that waited, and the next user of its slot.
a_contended_cell_shows_its_waits_and_holds() {
	start holder eval --name r 'shared var n as "a\"\\\n\u{1b}" = 0; lock n { print("in"); loop {} }'
	holder=$pid
	line holder.out 1 || return
	start waiter eval --name r 'shared var n as "a\"\\\n\u{1b}" = 0; n += 1; print(n);'
	eventually holds 'any(x["waiters"] for x in s["locks"])' && sleep 0.1 && kill -9 "$holder" &&
		same 1 "$(line waiter.out 1)" && gives "" eval --name r "" && klo stat r &&
		contains "$out" "CONTENDED CELL" &&
		holds '[(c["name"], c["waits"], c["wait_max_ns"] >= c["hold_max_ns"] >= 1e8)
				for c in s["contended"] if c["name"]] == [("a\"\\\n\x1b", 1, True)]
			and "a\"\\\\u{a}\\u{1b}" in [x.labels["name"] for x in m["cell_waits_total"]]'
}

a_member_answers_for_what_no_name_reaches() {
	start big eval --name r 'var rows: [[int]] = []; for i in 0..1000 { rows.push([i; 1000]); }
		print(pid()); sleep_ms(1000000); print(rows.len());'
	start small eval --name r 'let rows = [0; 1000000]; publish("rows", rows);
		print(pid()); sleep_ms(1000000); print(rows.len());'
	held="{x['pid']: x['held'] for x in s['members']}"
	eventually holds "8e6 < ${held}[$(line big.out 1)] < 10e6 and
		${held}[$(line small.out 1)] < 1e6 and max(x.value for x in m['member_held_bytes']) > 8e6"
}

a_line_that_copies_is_named() {
	script=$(printf 'a"\033.klo')
	printf 'var xs = [0; 10000];\nfor i in 0..7 { let old = xs; xs[i] = 1; assert(old != xs); }' >"$script"
	gives "" run --name r "$script" && klo stat r && contains "$out" 'a"\u{1b}.klo:2' &&
		holds '[(c["file"], c["line"], c["count"]) for c in s["copies"]] == [("a\"\x1b.klo", 2, 7)]
			and [x.value for x in m["copies_total"]] == [7]'
}

types_of_one_name_are_one_series() {
	gives "" eval --name r 'struct P { a: str } publish("a", P { a: f"{pid()}" });' &&
		gives "" eval --name r 'struct P { b: str } publish("b", P { b: f"{pid()}" });' &&
		holds 'sum(t["objects"] for t in s["heap"]["types"]) ==
			sum(x.value for x in m["type_objects"]) and
			[t["type"] for t in s["heap"]["types"]].count("P") == 2' &&
		refuses 2 "only one of" stat --json --prometheus r
}

scene "a stall has a length and a cause" a_stall_has_a_length_and_a_cause
scene "a contended cell shows its waits and holds" a_contended_cell_shows_its_waits_and_holds
scene "a member answers for what no name reaches" a_member_answers_for_what_no_name_reaches
scene "a line that copies is named" a_line_that_copies_is_named
scene "types of one name are one series" types_of_one_name_are_one_series
finish
