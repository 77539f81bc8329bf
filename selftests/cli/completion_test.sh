#!/bin/sh
# SPDX-License-Identifier: MIT
# The Tab key in real shells, with the completions sourced or installed.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh
. ../lib/terminal.sh

# completes TYPED RESULT
completes() {
	terminal send-keys C-u "klosure $1" Tab && expect "^> klosure $2\$"
}

# offers SHELL SET_UP
offers() {
	mkdir bin functions && ln -s "$KLOSURE" bin/klosure && : >program.klo &&
		"$KLOSURE" completion zsh >functions/_klosure && gives "" eval --name first "" &&
		open_terminal "HOME='$HERE' PATH='$HERE/bin':\$PATH $1" &&
		terminal send-keys "$2; PS1='> '" Enter && expect '^>$' || return
	completes ve verify && completes "run --w" "run --workers=\?" &&
		completes "run --backend f" "run --backend futex" && completes "stat f" "stat first" &&
		completes "eval --name fi" "eval --name first" &&
		completes "run --interp pro" "run --interp program.klo" &&
		completes "completion z" "completion zsh"
}

scene "bash" offers "bash --norc" 'source <(klosure completion bash)'
scene "zsh, sourced" offers "zsh -f" 'source <(klosure completion zsh)'
# shellcheck disable=SC2016 # For zsh.
scene "zsh, installed" offers "zsh -f" 'fpath=($PWD/functions $fpath); autoload -U compinit; compinit -u'
finish
