#!/bin/bash
# SPDX-License-Identifier: MIT
# Copies a log line by line, beside mawk, and as bytes, beside dd. Each figure is the least of five
# whole processes.
set -euo pipefail

LOG=$WORK/streams.log
trap 'rm -f "$LOG" "$LOG.copy"' EXIT
awk 'BEGIN { for (i = 0; i < 3000000; i++) print i, "GET /page/" i * 7919 % 10 ^ (i % 8) ".html 200" }' >"$LOG"

to_file() {
	"$@" <"$LOG" >"$LOG.copy"
}

to_pipe() {
	"$@" <"$LOG" | cat >"$LOG.copy"
}

# timed ROW WHO COMMAND...
timed() {
	local best=$((1 << 62)) start

	for _ in 1 2 3 4 5; do
		rm -f "$LOG.copy"
		start=${EPOCHREALTIME/./}
		"${@:3}"
		best=$((start = ${EPOCHREALTIME/./} - start, start < best ? start : best))
		cmp "$LOG" "$LOG.copy" >&2
	done
	printf '%s\t%s\t%d\tms\n' "$1" "$2" $((best / 1000))
}

for sink in file pipe; do
	timed "copy 3 million lines to a $sink" klosure "to_$sink" \
		"$KLOSURE" eval 'while let line = read_line() { print(line); }'
	timed "copy 3 million lines to a $sink" mawk "to_$sink" mawk '{ print }'
done
timed "read_bytes and write, 90 MB by 64 KB" klosure to_file \
	"$KLOSURE" eval 'loop { let b = read_bytes(65536); if b == [] { break; } write(b); }'
timed "read_bytes and write, 90 MB by 64 KB" dd to_file dd bs=64K status=none
timed "read_bytes and write, 90 MB by 32 bytes" klosure to_file \
	"$KLOSURE" eval 'loop { let b = read_bytes(32); if b == [] { break; } write(b); }'
timed "read_file and write_file, 90 MB" klosure \
	"$KLOSURE" eval 'write_file(args()[1], read_file(args()[0]));' "$LOG" "$LOG.copy"
timed "read_file and write_file, 90 MB" dd to_file dd bs=128M status=none
