#!/bin/sh
# SPDX-License-Identifier: MIT
# read_line() on input that is not UTF-8.
# shellcheck disable=SC2317 # The functions are called through scene.
. ../lib/tap.sh
. ../lib/process.sh

# reads FORMAT EXPECTED: each line of printf's output, or its error up to the advice.
reads() {
	# shellcheck disable=SC2059 # The format is the input.
	printf "$1" >input
	gives "$2" eval '
		while true {
			try {
				if let line = read_line() { print(line); } else { break; }
			} catch e { print(e.code, e.message.split(";")[0]); }
		}' <input
}

latin_1() {
	reads 'caf\303\251\ncaf\351\r\nnext\n\303' "café
io line 2 of standard input is not UTF-8: its byte 4 is 0xE9
next
io line 4 of standard input is not UTF-8: its byte 1 is 0xC3"
}

# U+010A and U+0A0A hold bytes that are no line's end.
utf_16() {
	first="io line 1 of standard input is UTF-16, not UTF-8"
	both="$first
io line 2 of standard input is UTF-16, not UTF-8"
	reads '\377\376a\000\n\001\n\n\n\000b\000\n\000' "$both" &&
		reads '\376\377\000a\001\n\n\n\000\n\000b\000\n' "$both" &&
		reads 'a\000\r\000\n\000b\000' "$both" && reads '\000a\000\n\000b\000\n' "$both" &&
		reads '\377\376a\000' "$first"
}

a_nul_is_text() {
	printf 'ab\000c\na\000\n' >input
	gives "4 2" eval 'print(read_line()!.len(), read_line()!.len());' <input
}

scene "a line of Latin-1 is an error, and the next is read" latin_1
scene "each line of UTF-16 is one error" utf_16
scene "a NUL is still text" a_nul_is_text
finish
