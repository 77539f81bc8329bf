#!/bin/bash
# SPDX-License-Identifier: MIT
# Saves and restores the same keys with Klosure and with Redis, on one disk. Both sync the file. A
# restore is timed from the start of its process until the data can be used.
set -euo pipefail

KEYS=10000000
folder=$(mktemp -d "$WORK/saved.XXXXXX")
KLOSURE_DIR=$(mktemp -d -p /dev/shm klosure-bench.XXXXXX)
export KLOSURE_DIR
redis=
trap '[ -z "$redis" ] || kill -KILL "$redis"; rm -rf "$folder" "$KLOSURE_DIR"' EXIT

# timed ROW WHO COMMAND...
timed() {
	local start=${EPOCHREALTIME/./}

	"${@:3}" >/dev/null
	printf '%s %s keys\t%s\t%d\tms\n' "$1" "10 million" "$2" $(((${EPOCHREALTIME/./} - start) / 1000))
}

ask_redis() {
	redis-cli -s "$KLOSURE_DIR/redis" "$@"
}

start_redis() {
	redis-server --port 0 --unixsocket "$KLOSURE_DIR/redis" --dir "$folder" --save '' \
		--enable-debug-command yes >/dev/null &
	redis=$!
	until [ "$(ask_redis ping 2>&1)" = PONG ]; do kill -0 "$redis" && sleep 0.02; done
}

stop_redis() {
	[ "$(ask_redis dbsize)" = $KEYS ]
	ask_redis shutdown nosave
	wait "$redis"
	redis=
}

"$KLOSURE" run --name first "$(dirname "$0")/populate.klo" $KEYS 2>/dev/null
timed save klosure "$KLOSURE" save first "$folder/klosure"
"$KLOSURE" rm first
timed restore klosure "$KLOSURE" restore "$folder/klosure" second
"$KLOSURE" eval --name second "shared var data: map<str, str> = map(); assert(data.len() == $KEYS);"
"$KLOSURE" rm second

start_redis
ask_redis debug populate $KEYS >/dev/null
timed save Redis ask_redis save
stop_redis
timed restore Redis start_redis
stop_redis
