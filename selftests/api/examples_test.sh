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

poison() {
	same "order 13 was set aside after 3 deaths
the others add up to 5037" "$("$examples/poison")"
}

uring_loop() {
	how="a watch"
	[ -w /dev/klosure ] && [ "${KLOSURE_BACKEND:-}" != futex ] && how="a ring command"
	same "20 bytes, messages that add up to 210, and the timer; the channel by $how" \
		"$("$examples/uring_loop")"
}

check "a market feed, whose rule is replaced live" market_feed
check "4 MB frames pass three processes with no copy" frames
check "an order that kills every handler is set aside" poison
check "an io_uring loop waits on a socket, a timer and a channel" uring_loop
finish
