#!/bin/sh
# SPDX-License-Identifier: MIT
# The live view, in a real terminal.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh
. ../lib/terminal.sh

resize() {
	terminal resize-window -x "$1" -y "$2"
}

watch_a_run() {
	gives "" eval --name r 'publish("日本語\u{1b}[2J", 1);' &&
		open_terminal "'$KLOSURE' top r; echo status \$?; exec cat" &&
		expect "r: 0 members" && expect '"日本語\\u{1b}\[2J": int' || return

	start holder eval --name r 'var n = 0; let f = || n; lock n { print(f()); sleep_ms(1000000); }'
	line holder.out 1 && kill -STOP "$pid" && expect "held by task . (pid $pid, stopped)" || return

	# Lines are cut, and do not wrap.
	resize 12 5 && expect '^run       r:$' && expect '^backend   ..$' &&
		terminal send-keys Right && expect '^  r: 1 membe$' &&
		terminal send-keys Left Down && eventually sh -c "! tmux -S tmux capture-pane -p | grep ^run" &&
		terminal send-keys Home && resize 2 2 && expect '^ru$' &&
		resize 80 24 && expect "q quits" && gives "" rm r && expect "there is no run named 'r'" &&
		terminal send-keys q && expect "^status 0$"
}

needs_a_terminal() {
	gives "" eval --name r "" && refuses 2 "top needs a terminal" top r
}

scene "top follows a run in a window that is resized" watch_a_run
scene "top needs a terminal" needs_a_terminal
finish
