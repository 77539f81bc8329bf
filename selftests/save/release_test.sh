#!/bin/sh
# SPDX-License-Identifier: MIT
# A saved closure never runs differently in silence. The files in release-1 are never written again.
# shellcheck disable=SC2317,SC2016 # scene calls the functions; the backquotes are the messages'.
. ../lib/tap.sh
. ../lib/process.sh

OLD=$PWD/release-1
CALL='let f: fn() -> int = lookup("f"); print(f());'

# is_refused CLOSURE FUNCTION REASON
is_refused() {
	for text in "the closure \`$1\` cannot be restored: \`$2\`, at " "$3"; do
		refuses 1 "$text" restore "$OLD/$1.saved" run || return
	done
	gives "" ls
}

unchanged() {
	gives "" restore "$OLD/unchanged.saved" run && gives -1 eval --name run "$CALL"
}

error_fields() {
	gives "" restore "$OLD/error_fields.saved" run && gives 6 eval --name run "$CALL" &&
		gives failed eval --name run 'struct error { code: str, message: str }
			let e: error = lookup("e"); print(e.code);'
}

saved_now() {
	"$KLOSURE" run --name made --heap 8M "$OLD/make.klo" by_call && gives "" save made file &&
		gives "" restore file run && gives 2 eval --name run "$CALL"
}

scene "a name that an importer used to capture, some calls away" \
	is_refused by_call larger "a file that its own does not import"
scene "a null that used to be lost" is_refused null_unit null_unit 'used to become `()`'
scene "a constant that has changed" is_refused by_constant by_constant 'used to become `()`'
scene "input that used to be accepted" is_refused reader reader "that is not UTF-8"
scene "an error that is shown whole" is_refused whole_error whole_error "no file and line"
scene "an error whose fields are read, and one that was saved" error_fields
scene "another closure of the same module is restored" unchanged
scene "what this release saved is restored" saved_now
finish
