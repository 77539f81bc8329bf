# SPDX-License-Identifier: MIT
# shellcheck shell=sh
#
# A real terminal for a scene: a tmux server of its own. Source it after process.sh.

terminal() {
	LC_ALL=C.UTF-8 tmux -f /dev/null -S "$HERE/tmux" "$@"
}

on_screen() {
	terminal capture-pane -p | grep -q -- "$1"
}

expect() {
	eventually on_screen "$1" || { terminal capture-pane -p && return 1; }
}

# open_terminal COMMAND
open_terminal() {
	trap 'terminal kill-server; end_scene' EXIT
	terminal new-session -d -x 100 -y 40 "$1"
}
