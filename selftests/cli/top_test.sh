#!/bin/sh
# SPDX-License-Identifier: MIT
# The live view, in a real terminal: a tmux server of the test's own.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

terminal() {
	LC_ALL=C.UTF-8 tmux -f /dev/null -S "$HERE/tmux" "$@"
}

on_screen() {
	terminal capture-pane -p | grep -q -- "$1"
}

expect() {
	eventually on_screen "$1" || { terminal capture-pane -p && return 1; }
}

resize() {
	terminal resize-window -x "$1" -y "$2"
}

watch_a_run() {
	trap 'terminal kill-server; end_scene' EXIT
	gives "" eval --name r 'publish("日本語\u{1b}[2J", 1);' &&
		terminal new-session -d -x 100 -y 40 "'$KLOSURE' top r; echo status \$?; exec cat" &&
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

if command -v tmux >/dev/null; then
	scene "top follows a run in a window that is resized" watch_a_run
else
	skip "top follows a run in a window that is resized" "no tmux"
fi
scene "top needs a terminal" needs_a_terminal
finish
