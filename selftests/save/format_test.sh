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

empty_run() {
	gives "" eval --name empty "" && gives "" save empty file &&
		gives "" restore file again && gives "again: ok" verify again
}

scene "every kind of value is restored, and saving leaves it as it was" round_trip
scene "format 1, from heap layout 2" restores "$TESTS/format-1.saved"
scene "a restored run can be saved again" saved_again
scene "another CBOR reader takes the file" is_cbor
scene "a value of any depth" deep_value
scene "a run with no names" empty_run
finish
