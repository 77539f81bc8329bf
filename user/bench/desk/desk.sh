# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Running the order desk, for the demo, the benchmark and the tests. The caller sets KLOSURE, the
# command, and PROGRAMS, the folder with the desk's C programs. SIDE chooses `ours` or `by_hand`.

DESK=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
SIDE=ours
RESTING=1000000
LARGEST=990
STAGES=(gateway risk book feed)
declare -A stage_pid=()
mapfile -t CPUS < <(taskset -pc $$ | sed 's/.*: //' | tr , '\n' | awk -F- '{ for (n = $1; n <= $NF; n++) print n }')

desk_script() {
	"$KLOSURE" run --name desk --heap 160M "$DESK/$1.klo" "${@:2}"
}

# install_rule LARGEST
install_rule() {
	if [ $SIDE = ours ]; then
		desk_script rule "$1"
	else
		"$PROGRAMS/by_hand" rule "$DESK/by_hand/rule.lua" "$1"
	fi
}

open_desk() {
	KLOSURE_DIR=$(mktemp -d -p /dev/shm klosure-desk.XXXXXX)
	export KLOSURE_DIR
	sent=0
	if [ $SIDE = ours ]; then
		desk_script rule $LARGEST 2>/dev/null && desk_script risk --publish &&
			desk_script book --publish
	else
		"$PROGRAMS/by_hand" open && install_rule $LARGEST
	fi
}

# kill_stage NAME: gives its exit status, which is 137 unless it had ended already.
kill_stage() {
	local pid=${stage_pid[$1]}

	unset "stage_pid[$1]"
	kill -KILL "$pid" || true
	wait "$pid"
} 2>/dev/null

stop_stages() {
	local stage

	for stage in "${!stage_pid[@]}"; do
		kill_stage "$stage" || true
	done
}

close_desk() {
	stop_stages
	[[ ${KLOSURE_DIR:-} != /dev/shm/klosure-desk.* ]] || rm -rf "$KLOSURE_DIR"
}

# start_stage NAME: the first two stages share one CPU, and the last two another.
start_stage() {
	local command=("$PROGRAMS/by_hand" "$1" "${session[@]}") cpu=${CPUS[0]}

	case $SIDE/$1 in
	ours/risk | ours/book) command=("$KLOSURE" run --name desk --prefault "$DESK/$1.klo") ;;
	ours/*) command=("$PROGRAMS/$1" "${session[@]}") ;;
	esac
	[[ $1 != book && $1 != feed ]] || cpu=${CPUS[-1]}
	taskset -c "$cpu" "${command[@]}" >"$KLOSURE_DIR/.$1" &
	stage_pid[$1]=$!
}

# start_session ORDERS RATE [--paired]
start_session() {
	local stage

	sent=$((sent + $1))
	session=("$sent" "${@:2}")
	rm -f "$KLOSURE_DIR/.tape" "$KLOSURE_DIR/.feed"
	for stage in risk book feed gateway; do
		[[ -n ${3:-} && ($stage == risk || $stage == book) ]] || start_stage $stage
	done
}

session_is_open() {
	[ ! -s "$KLOSURE_DIR/.feed" ] && kill -0 "${stage_pid[feed]}" 2>/dev/null
}

# Waits for the last report, and fails if the feed did. Times are in nanoseconds.
# shellcheck disable=SC2034 # These are the results.
end_session() {
	wait "${stage_pid[feed]}" || true
	unset "stage_pid[feed]"
	stop_stages
	read -r digest each p50 p99 p999 gap <"$KLOSURE_DIR/.feed"
}

fill_book() {
	start_session $RESTING 0 && end_session
}

# restart_stage NAME: with kill -9. It fails if the stage had failed by itself.
restart_stage() {
	local status=0

	kill_stage "$1" || status=$?
	((status == 137 || status == 0)) && start_stage "$1"
}

# kill_throughout SECONDS: restarts a random stage that often until the session ends, and counts.
kill_throughout() {
	kills=0
	while sleep "$1" && session_is_open; do
		restart_stage "${STAGES[RANDOM % 4]}" || return
		kills=$((kills + 1))
	done
}
