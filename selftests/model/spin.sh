# SPDX-License-Identifier: MIT
# shellcheck shell=sh
#
# Runs Spin models, for tests that have sourced lib/tap.sh. MODEL is a .pml file in this folder, and
# the arguments after it are -D options for it.

# Prints the verifier's report, and fails if the search could not be made.
search() {
	model=$1
	shift
	cp ./*.pml "$SCRATCH" && cd "$SCRATCH" &&
		spin "$@" -a "$model" &&
		cc "$optimise" -w -DSAFETY -DCOLLAPSE -DMEMLIM=4096 -o pan pan.c &&
		./pan -n -w24 -m100000
}

# holds MODEL...: the search is complete and finds nothing.
holds() {
	report=$(optimise=-O1 search "$@") || return
	echo "$report"
	! contains "$report" "Search not completed" >/dev/null &&
		! contains "$report" "depth too small" >/dev/null &&
		contains "$report" "errors: 0"
}

# refuted FAULT MODEL...: the search finds FAULT, in the verifier's words.
refuted() {
	fault=$1
	shift
	report=$(optimise=-O0 search "$@") || return
	contains "$report" "pan:1: $fault"
}
