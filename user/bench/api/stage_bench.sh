#!/bin/bash
# SPDX-License-Identifier: MIT
# The stage of stage_bench.c on Redis streams: one client on a Unix socket calls one script for each
# message. Its input is filled beforehand, nobody empties its output, and nothing goes to a disk.
set -euo pipefail

MESSAGES=50000
STAGE="local entry = redis.call('XRANGE', 'input', '-', '+', 'COUNT', 1)[1]
redis.call('XDEL', 'input', entry[1])
redis.call('INCRBY', 'total', entry[2][2])
redis.call('XADD', 'output', '*', 'n', entry[2][2])"

folder=$(mktemp -d)
redis-server --port 0 --unixsocket "$folder/socket" --dir "$folder" --save '' >/dev/null &
redis=$!
trap 'kill "$redis"; wait; rm -rf "$folder"' EXIT

ask() {
	redis-cli -s "$folder/socket" "$@"
}

repeat() {
	redis-benchmark -s "$folder/socket" -c 1 -n $MESSAGES "$@" >/dev/null
}

until [ "$(ask ping 2>&1)" = PONG ]; do kill -0 "$redis" && sleep 0.02; done
repeat -P 100 XADD input '*' n 1
stage=$(ask script load "$STAGE")
start=${EPOCHREALTIME/./}
repeat EVALSHA "$stage" 0
end=${EPOCHREALTIME/./}
[ "$(ask get total)" = $MESSAGES ]
printf 'receive, change a cell, send\tRedis\t%d\tns\n' $(((end - start) * 1000 / MESSAGES))
