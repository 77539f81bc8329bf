# SPDX-License-Identifier: MIT
# shellcheck shell=sh disable=SC2034 # The variables are for the tests that source this.
#
# For *_test.sh, which run in their part's folder of the built collection: `. ../lib/tap.sh`.
# POSIX shell only, since guests have BusyBox alone.
#
#   $KLOSURE      the command under test
#   $BUILD_DIR    the build that holds it
#   $SOURCE_DIR   the checkout; absent in a guest
#   $SCRATCH      an empty folder, removed at the end; named runs go there too

# kselftest's runner preloads stdbuf's library, behind which ASan refuses to start.
unset LD_PRELOAD

BUILD_DIR=$(cd ../.. && pwd)
SOURCE_DIR=$(cat ../source-dir)
KLOSURE=${KLOSURE:-$BUILD_DIR/bin/klosure}
SCRATCH=$(mktemp -d)
export KLOSURE KLOSURE_DIR="$SCRATCH/runs"
mkdir -m 700 "$KLOSURE_DIR"
trap 'rm -rf "$SCRATCH"' EXIT

tap_count=0
tap_failures=0
echo "TAP version 13"

# check NAME COMMAND...: passes if COMMAND succeeds. It runs in a subshell, and what it prints is
# shown only if it fails.
check() {
	tap_name=$1
	shift
	tap_count=$((tap_count + 1))
	if ("$@") >"$SCRATCH/.output" 2>&1; then
		echo "ok $tap_count $tap_name"
	else
		sed 's/^/# /' "$SCRATCH/.output"
		echo "not ok $tap_count $tap_name"
		tap_failures=$((tap_failures + 1))
	fi
}

# skip NAME REASON: scripts/test fails unless selftests/expected-skips lists it.
skip() {
	tap_count=$((tap_count + 1))
	echo "ok $tap_count $1 # SKIP $2"
}

# same EXPECTED ACTUAL
same() {
	[ "$1" = "$2" ] && return
	printf 'expected: %s\n     got: %s\n' "$1" "$2"
	return 1
}

# contains TEXT PART
contains() {
	case $1 in *"$2"*) return ;; esac
	printf 'expected to find: %s\n              in: %s\n' "$2" "$1"
	return 1
}

# The last command of a test.
finish() {
	echo "1..$tap_count"
	[ "$tap_failures" = 0 ]
}
