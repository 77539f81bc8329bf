#!/bin/sh
# SPDX-License-Identifier: MIT
# Every kind of value survives a save, and each file that a release has written still restores.
#
# format-N.saved is the specimen as it was when format N was new. None is ever written again.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh
. ./specimen.sh

# restores FILE FORMAT
restores() {
	gives "" restore "$1" first && is_specimen "$2" first &&
		gives "" restore "$1" second && is_specimen "$2" second --interp
}

round_trip() {
	make_specimen made && gives "" save made file && is_specimen 2 made && restores file 2
}

# saved_again FORMAT
saved_again() {
	gives "" restore "$TESTS/format-$1.saved" old && gives "" save old file && restores file "$1"
}

is_cbor() {
	make_specimen made && gives "" save made file && same "klosure saved run 2 67108864 42" "$(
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

# These are read in another order than the file's. Some keys are shared, and so are among its objects.
large_maps() {
	maps='struct Maps { words: map<str, [int]>, numbers: map<i16, map<u16, u8>>, also: [str] }
		fn maps() -> Maps {
			var maps = Maps { words: map(), numbers: map(), also: [] };
			for i in 0..10000 {
				let word = to_str(i * i);
				maps.words[word] = [i];
				if i % 100 == 0 { maps.also.push(word); }
				maps.numbers[(i - 5000) as i16] = map();
			}
			for i in 0..10000 { maps.numbers[-7][i as u16] = i as% u8; }
			maps
		}'
	gives "" eval --name large "$maps publish(\"maps\", maps());" && gives "" save large file &&
		gives "" restore file again && gives "again: ok" verify again &&
		gives true eval --name again "$maps let saved: Maps = lookup(\"maps\"); print(saved == maps());"
}

converted_buffers() {
	echo 'struct Word { bits: i32, note: str? }' >boxed.klo &&
		gives "" restore --types boxed.klo "$TESTS/format-2.saved" boxed && gives "boxed: ok" verify boxed &&
		echo 'struct Word { bits: i32, more: i32 = 3 }' >wider.klo &&
		gives "" restore --types wider.klo "$TESTS/format-2.saved" wider &&
		contains "$("$TESTS/specimen_prog" check-2 wider)" "line -2 0"
}

empty_run() {
	gives "" eval --name empty "" && gives "" save empty file &&
		gives "" restore file again && gives "again: ok" verify again
}

scene "every kind of value is restored, and saving leaves it as it was" round_trip
for format in 1 2; do
	scene "format $format is restored" restores "$TESTS/format-$format.saved" $format
	scene "and can be saved again" saved_again $format
done
scene "a buffer keeps its alignment while it is converted to another buffer" converted_buffers
scene "another CBOR reader takes the file" is_cbor
scene "a value of any depth" deep_value
scene "every container, with a cache's order, size and expiry" containers
scene "large maps" large_maps
scene "a run with no names" empty_run
finish
