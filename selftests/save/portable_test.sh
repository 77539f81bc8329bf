#!/bin/sh
# SPDX-License-Identifier: MIT
# A file goes from this build to the command under test and back. In the arm64 stage, that command
# is for another CPU.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh
. ./specimen.sh

NATIVE=$BUILD_DIR/bin/klosure

natively() (
	KLOSURE=$NATIVE
	"$@"
)

# The last lines of each part are those of the C program, which cannot join the other CPU's run.
there_and_back() {
	natively make_specimen here && "$NATIVE" save here out &&
		gives "" restore out there && gives "" save there back &&
		gives "$(head -n -1 "$TESTS/specimen/expected")" run --name there "$TESTS/specimen/check.klo" &&
		gives "$(head -n -2 "$TESTS/specimen/expected-2")" run --name there "$TESTS/specimen/check-2.klo" &&
		"$NATIVE" restore back again && natively is_specimen 2 again
}

scene "the specimen is the same on both" there_and_back
finish
