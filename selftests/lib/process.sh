# SPDX-License-Identifier: MIT
# shellcheck shell=sh
#
# For tests that run the command in the background. Source it after tap.sh. Each check has a folder
# of its own, $HERE, for its files and runs, and whatever it started is killed when it ends.

# scene NAME FUNCTION [ARGUMENT...]: a check.
scene() {
	scene_name=$1
	shift
	check "$scene_name" in_scene "$@"
}

in_scene() {
	HERE=$(mktemp -d "$SCRATCH/scene.XXXXXX")
	export KLOSURE_DIR="$HERE/runs"
	started=
	trap end_scene EXIT
	cd "$HERE" && "$@"
}

# Only those that have not been waited for, so that no number has gone to another process.
end_scene() {
	for child in $started; do
		kill -KILL "$child" 2>/dev/null
	done
	wait
}

# start NAME ARGUMENT...: the command, writing to NAME.out and NAME.err. Sets $pid.
start() {
	start_name=$1
	shift
	: >"$start_name.out"
	"$KLOSURE" "$@" >"$start_name.out" 2>"$start_name.err" &
	pid=$!
	started="$started $pid"
}

# reap PID STATUS: waits for what start() began.
reap() {
	eventually is_gone "$1" || return
	wait "$1"
	reaped=$?
	started=$(echo "$started " | sed "s/ $1 / /")
	same "$2" "$reaped"
}

# eventually COMMAND...: until it succeeds, for at most a minute.
eventually() {
	tries=0
	until "$@" >/dev/null 2>&1; do
		tries=$((tries + 1))
		[ "$tries" -lt 3000 ] || { echo "never true: $*" && return 1; }
		sleep 0.02
	done
}

is_gone() {
	! grep -q '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status" 2>/dev/null
}

has_lines() {
	[ "$(wc -l <"$1")" -ge "$2" ]
}

# line FILE N: waits for that line and prints it.
line() {
	eventually has_lines "$1" "$2" >&2 && sed -n "$2p" "$1"
}

# klo ARGUMENT...: runs the command, and sets $out, $err and $status.
klo() {
	out=$("$KLOSURE" "$@" 2>"$HERE/.err")
	status=$?
	err=$(cat "$HERE/.err")
}

# gives OUTPUT ARGUMENT...: the command succeeds and prints this.
gives() {
	expected=$1
	shift
	klo "$@"
	same "0 $expected" "$status $out" || { echo "$err" && return 1; }
}

# refuses STATUS TEXT ARGUMENT...: the command fails so, and says this on standard error.
refuses() {
	expected_status=$1 expected=$2
	shift 2
	klo "$@"
	contains "$err" "$expected" && same "$expected_status" "$status"
}
