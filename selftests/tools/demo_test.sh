#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh

demo_survives_its_kill() {
	output=$(timeout 300 "$SOURCE_DIR/scripts/demo") &&
		contains "$output" "kill -9" &&
		contains "$output" "The worker died" &&
		contains "$output" "the book balances"
}

check "the demo's book balances after a kill" demo_survives_its_kill
finish
