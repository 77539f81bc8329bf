#!/bin/sh
# SPDX-License-Identifier: MIT
# A file goes from this build to the command under test and back. In the arm64 stage, that command
# is for another CPU.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

TESTS=$PWD NATIVE=$BUILD_DIR/bin/klosure

there_and_back() {
	"$NATIVE" run --name here --heap 64M "$TESTS/specimen/make.klo" &&
		"$TESTS/specimen_prog" make here && "$NATIVE" save here out &&
		gives "" restore out there && gives "" save there back &&
		gives "$(sed '$d' "$TESTS/specimen/expected")" run --name there "$TESTS/specimen/check.klo" &&
		"$NATIVE" restore back again && {
		"$NATIVE" run --name again "$TESTS/specimen/check.klo" && "$TESTS/specimen_prog" check again
	} | diff "$TESTS/specimen/expected" -
}

scene "the specimen is the same on both" there_and_back
finish
