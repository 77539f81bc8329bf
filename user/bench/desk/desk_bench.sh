#!/bin/bash
# SPDX-License-Identifier: MIT
# The order desk beside the one that is built by hand, on the same orders. Each figure is the median
# of three sessions. The rule is replaced twice a second by one that decides alike, so that both desks
# must end each session with the same digest of their reports.
set -euo pipefail
# shellcheck source=user/bench/desk/desk.sh
. "$(dirname "$0")/desk.sh"

PROGRAMS=${KLOSURE%/bin/*}/bench/desk
FAST_ORDERS=10000000
RATE=200000
PACED_ORDERS=$((3 * RATE))
trap close_desk EXIT
make -s -C "$DESK/../../.." desk build/bench/desk/by_hand >/dev/null

replace_rule_throughout() {
	while sleep 0.5 && session_is_open; do install_rule $LARGEST; done
}

# note ROW UNIT VALUE
note() {
	printf '%s\t%s\t%s\t%s\n' "$1" "$who" "$3" "$2" >>"$WORK/desk.figures"
}

# trade DISTURBANCE ORDERS RATE [--paired]
trade() {
	start_session "${@:2}"
	$1
	end_session
	echo "$digest" >>"$WORK/desk.$SIDE"
}

# measure PLACEMENT [--paired]
measure() {
	for _ in 1 2 3; do
		trade replace_rule_throughout $FAST_ORDERS 0 "${@:2}"
		note "$1: each order, at full speed" ns "$each"
		trade replace_rule_throughout $PACED_ORDERS $RATE "${@:2}"
		note "$1: p50 at 200,000 a second" ns "$p50"
		note "$1: p99" ns "$p99"
		note "$1: p99.9" ns "$p999"
	done
}

rm -f "$WORK"/desk.*
for SIDE in ours by_hand; do
	who=$([ $SIDE = ours ] && echo klosure || echo "by hand")
	open_desk
	fill_book
	measure "four processes"
	measure "two processes" --paired
	for _ in 1 2 3; do
		if [ $SIDE = ours ]; then
			trade "kill_throughout 0.1" $PACED_ORDERS $RATE
			note "a kill -9 and a restart every 0.1 s: longest gap" µs $((gap / 1000))
		else
			trade true $PACED_ORDERS 0
		fi
	done
	[ $SIDE != ours ] || desk_script audit >/dev/null
	close_desk
done
cmp "$WORK/desk.ours" "$WORK/desk.by_hand" >&2
awk -F'\t' -v OFS='\t' '{
	key = $1 FS $2; seen = ++count[key]; sum[key] += $3
	if (seen == 1 || $3 < least[key]) least[key] = $3
	if (seen == 1 || $3 > most[key]) most[key] = $3
	if (seen == 3) print key, sum[key] - least[key] - most[key], $4
}' "$WORK/desk.figures"
