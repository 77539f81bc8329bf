#!/bin/sh
# SPDX-License-Identifier: MIT
. ../lib/tap.sh

examples=$BUILD_DIR/examples

market_feed() {
	same "strict rule: position 100
generous rule: position 1000, and the strategies bought 1000" "$("$examples/market_feed")"
}

frames() {
	same "100 of 100 frames right, 0 copied" "$("$examples/frames")"
}

uring_loop() {
	how="a watch"
	[ -w /dev/klosure ] && [ "${KLOSURE_BACKEND:-}" != futex ] && how="a ring command"
	same "20 bytes, messages that add up to 210, and the timer; the channel by $how" \
		"$("$examples/uring_loop")"
}

python_calls() {
	LD_LIBRARY_PATH=$BUILD_DIR/lib python3 "$SOURCE_DIR/user/examples/call_closure.py" "$@" 2>&1
}

python() {
	"$KLOSURE" eval --name demo 'var n = 0; publish("add", |k: int| { n += k; [n, k] })' &&
		same "[5, 5]" "$(python_calls demo add 5)" &&
		same "[3, -2]" "$(python_calls demo add -2)" &&
		contains "$(python_calls demo add)" "takes 1 argument"
}

fetch() {
	python3 -c 'import http.client, sys
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=20)
connection.request("GET", sys.argv[2])
print(connection.getresponse().read().decode(), end="")' "$port" "$1"
}

# Waits until the server has started so many workers.
started() {
	tries=0
	until [ "$(grep -c '^worker' "$SCRATCH/server.log")" -ge "$1" ]; do
		tries=$((tries + 1))
		[ "$tries" -lt 2000 ] || return
		sleep 0.01
	done
}

# Every request that wrk saw answered was counted, and each kill loses at most one answer a
# connection.
counts_hold() {
	answered=$(awk '/requests in/ { print $1 }' "$SCRATCH/wrk.log")
	# shellcheck disable=SC2046 # The page is pairs of words.
	set -- $(fetch /stats)
	echo "$* answered $answered kills $kills"
	[ "$2" = $(($4 + $6 + $8)) ] && [ "$8" = $((${10} + ${12})) ] && [ "$4" -gt 0 ] &&
		[ "$2" -gt "$answered" ] && [ "$2" -le $((answered + 1 + (kills + 1) * 8)) ]
}

http_server() {
	contains "$("$examples/http_server" 70000 2>&1)" "the port must be" || return
	: >"$SCRATCH/server.log"
	"$examples/http_server" 0 200 >"$SCRATCH/server.log" &
	server=$!
	trap 'kill "$server"' EXIT
	started 4 || return
	port=$(sed -n 's|^listening on http://127.0.0.1:\([0-9]*\)/$|\1|p' "$SCRATCH/server.log")
	same /HELLO "$(fetch /hello)" || return

	wrk --threads 1 --connections 8 --duration 2s "http://127.0.0.1:$port/page" >"$SCRATCH/wrk.log" &
	load=$!
	kills=0
	while [ "$kills" -lt 40 ]; do
		kills=$((kills + 1))
		kill -9 "$(sed -n 's/^worker //p' "$SCRATCH/server.log" | sed -n "${kills}p")"
		started $((4 + kills)) || return
		sleep 0.03
	done
	wait "$load" && counts_hold
}

check "a market feed, whose rule is replaced live" market_feed
check "an HTTP server keeps its counts while its workers are killed" http_server
check "4 MB frames pass three processes with no copy" frames
check "an io_uring loop waits on a socket, a timer and a channel" uring_loop
if nm "$BUILD_DIR/lib/libklosure.a" | grep -q __asan_; then
	skip "Python calls a published closure" "a sanitized library is not what users link"
else
	check "Python calls a published closure" python
fi
finish
