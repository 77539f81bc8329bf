#!/bin/sh
# SPDX-License-Identifier: MIT
# Every kind of value survives a save, and each file that a release has written still restores.
#
# format-1.saved is the specimen in a run of heap layout 2. It is never written again.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

TESTS=$PWD

make_specimen() {
	"$KLOSURE" run --name "$1" --heap 64M "$TESTS/specimen/make.klo" &&
		"$TESTS/specimen_prog" make "$1"
}

# is_specimen RUN [OPTION]: uses the run up.
is_specimen() {
	gives "$1: ok" verify "$1" &&
		{ "$KLOSURE" run --name "$@" "$TESTS/specimen/check.klo" &&
			"$TESTS/specimen_prog" check "$1"; } | diff "$TESTS/specimen/expected" -
}

restores() {
	gives "" restore "$1" first && is_specimen first &&
		gives "" restore "$1" second && is_specimen second --interp
}

round_trip() {
	make_specimen made && gives "" save made file && is_specimen made && restores file
}

saved_again() {
	gives "" restore "$TESTS/format-1.saved" old && gives "" save old file && restores file
}

is_cbor() {
	make_specimen made && gives "" save made file && same "klosure saved run 1 67108864 42" "$(
		/usr/bin/python3 -c 'import cbor2, sys
file = open("file", "rb")
run = cbor2.load(file)
assert not file.read()
print(*run[:3], *(value for name, _, value in run[3] if name == "scalar"))'
	)"
}

deep_value() {
	list='enum List { End, Link(int, List) }'
	gives "" eval --name deep "$list var l = List::End;
		for i in 0..300000 { l = List::Link(i, l); } publish(\"l\", l);" &&
		gives "" save deep file && gives "" restore file again &&
		gives 300000 eval --name again "$list var l: List = lookup(\"l\"); var n = 0;
			while let List::Link(_, rest) = l { n += 1; l = rest; } print(n);"
}

# Each has many nodes, and the second run has another seed.
containers() {
	shapes='struct K { a: int, b: str } struct All { m: map<K, int>, s: sorted_map<decimal, str>, d: deque<u8?> }
		fn all() -> All {
			var all = All { m: map(), s: sorted_map(), d: deque() };
			for i in 0..500 {
				all.m[K { a: i, b: "k" }] = i;
				all.s[-i as decimal] = to_str(i);
				all.d.push_front(if i % 7 == 0 { null } else { (i % 256) as u8 });
			}
			all
		}
		shared var c: cache<str, int> = cache(2000);'
	gives "" eval --name full "$shapes publish(\"all\", all());
		c[\"z\"] = 1; c.put(\"past\", 2, 0); c.put(\"a\", 3, 36000000);" &&
		gives "" save full file && gives "" restore file again &&
		gives 'true {"z": 1, "a": 3} true' eval --name again "$shapes
			let saved: All = lookup(\"all\"); let before = to_str(c);
			for i in 0..100 { c[to_str(i)] = i; }
			print(saved == all(), before, c.len() < 20);"
}

empty_run() {
	gives "" eval --name empty "" && gives "" save empty file &&
		gives "" restore file again && gives "again: ok" verify again
}

scene "every kind of value is restored, and saving leaves it as it was" round_trip
scene "format 1, from heap layout 2" restores "$TESTS/format-1.saved"
scene "a restored run can be saved again" saved_again
scene "another CBOR reader takes the file" is_cbor
scene "a value of any depth" deep_value
scene "every container, with a cache's order, size and expiry" containers
scene "a run with no names" empty_run
finish
