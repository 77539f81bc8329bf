# SPDX-License-Identifier: MIT
# shellcheck shell=sh
#
# Runs Spin models, for tests that have sourced lib/tap.sh. MODEL is a .pml file in this folder, and
# the arguments after it are -D options for it.

# shellcheck disable=SC2034 # For the tests: what the verifier calls each kind of fault.
wrong="assertion violated" stuck="invalid end state"

# search CC_OPTION MODEL...: prints the verifier's report, or fails if there is none.
search() {
	optimise=$1
	model=$2
	shift 2
	cp ./*.pml "$SCRATCH" && cd "$SCRATCH" &&
		spin "$@" -a "$model" &&
		cc "$optimise" -w -DSAFETY -DCOLLAPSE -DMEMLIM=4096 -o pan pan.c &&
		./pan -n -w24 -m100000
}

# holds MODEL...: the search is complete and finds nothing.
holds() {
	report=$(search -O1 "$@") || return
	echo "$report"
	! contains "$report" "Search not completed" >/dev/null &&
		! contains "$report" "depth too small" >/dev/null &&
		contains "$report" "errors: 0"
}

# refuted FAULT MODEL...: the search finds FAULT, in the verifier's words.
refuted() {
	fault=$1
	shift
	report=$(search -O0 "$@") || return
	contains "$report" "pan:1: $fault"
}
