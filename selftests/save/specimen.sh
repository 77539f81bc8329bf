# SPDX-License-Identifier: MIT
# shellcheck shell=sh
#
# The specimen is a run with every kind of value. Each format of saved runs has added a part to it.
# Source this after process.sh.

TESTS=$PWD

# make_specimen RUN
make_specimen() {
	"$KLOSURE" run --name "$1" --heap 64M "$TESTS/specimen/make.klo" &&
		"$KLOSURE" run --name "$1" "$TESTS/specimen/make-2.klo" && "$TESTS/specimen_prog" make "$1"
}

# has_part SUFFIX RUN [OPTION]
has_part() {
	{ "$KLOSURE" run --name "$2" ${3:+"$3"} "$TESTS/specimen/check$1.klo" &&
		"$TESTS/specimen_prog" "check$1" "$2"; } | diff "$TESTS/specimen/expected$1" -
}

# is_specimen FORMAT RUN [OPTION]: uses the run up.
is_specimen() {
	gives "$2: ok" verify "$2" && has_part "" "$2" "${3:-}" &&
		{ [ "$1" = 1 ] || has_part -2 "$2" "${3:-}"; }
}
