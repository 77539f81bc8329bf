#!/bin/sh
# SPDX-License-Identifier: MIT
# Each allocation of a script fails once. It ends with out_of_memory, a sound heap and no leak.
# shellcheck disable=SC2317 # The functions are called through check.
. ../lib/tap.sh

program='
struct Order { id: int, note: str, limit: float? }
enum Rule { Any, Both([Rule]), Named(str) }
fn append(inout names: [str], name: str) { names.push(name + "!"); }
var book: map<str, [Order]> = map();
var total = 0.0d;
let queue: chan<fn() -> str> = chan(2);
let add = |id: int| {
	lock book, total {
		let key = f"k{id % 9}";
		if !book.has(key) { book[key] = []; }
		book[key].push(Order { id: id, note: to_str(id), limit: 1.5 });
		total += 0.25d;
	}
};
publish("add", add);
for id in 0..12 { add(id); }
let before = book;
book["k0"][0].note += "?";
var names = before.keys();
append(&names, "b a".split(" ").join("-").upper());
names.sort();
let rule = Rule::Both(names.map(|name| Rule::Named(name)));
queue.send(|| f"{rule}".slice(0, 4));
print(queue.recv()!(), total, before == book);'

# A failure may do no harm, so the end is a long series of runs that succeed.
survives_each_failure() {
	nth=0 failures=0 successes=0
	while [ $successes -lt 20 ]; do
		nth=$((nth + 1))
		said=$(KLOSURE_DEBUG=verify,leaks,fail-alloc=$nth "$KLOSURE" eval "$@" "$program" 2>&1)
		case $?:$said in
		"0:Rule 3.00 false") successes=$((successes + 1)) ;;
		1:*out_of_memory*) failures=$((failures + 1)) successes=0 ;;
		*) echo "allocation $nth: $said" && return 1 ;;
		esac
	done
	[ $failures -gt 100 ]
}

check "as machine code" survives_each_failure
check "on the interpreter" survives_each_failure --interp
finish
