#!/bin/sh
# SPDX-License-Identifier: MIT
# Files as people save them run like clean ones, and any other gets its cause and place.
# shellcheck source=selftests/lib/tap.sh
. ../lib/tap.sh

cd "$SCRATCH" || exit

# gives TEXT BYTES: running the printf escapes BYTES shows TEXT.
gives() {
	# shellcheck disable=SC2059 # The escapes are the point.
	printf "$2" >p.klo
	contains "$("$KLOSURE" run p.klo 2>&1; echo "status $?")" "$1"
}

check "an empty file" gives 'status 0' ''
check "only a byte order mark" gives 'status 0' '\357\273\277'
check "only a #! line" gives 'status 0' '#!/usr/bin/env klosure'
check "a byte order mark before a #! line" gives 42 '\357\273\277#!/bin/klosure\r\nprint(42)'
check "CRLF in a string is a newline" gives 3 'print("a\r\nb".len());\r\n'
check "columns skip a byte order mark" gives 'p.klo:1:7: error' '\357\273\277print(x);'
check "columns count characters" gives 'p.klo:1:12: error' 'print("\303\251", x);'
check "so do those of a trace" gives 'p.klo:2:14' '\r\nprint("\303\251", 1 / 0);\r\n'
check "a caret lines up after a tab" gives '|           ^' '\tprint(x);'
check "Latin-1" gives 'p.klo:2:8: error: the file is not UTF-8: byte 0xe9' '\nprint("\351");'
check "UTF-16" gives 'p.klo:1:1: error: the file is UTF-16' '\377\376p\0r\0'
check "UTF-16 with no mark" gives 'p.klo:1:2: error: stray character U+0000' 'p\0r\0'
check "a no-break space" gives 'p.klo:1:4: error: stray character U+00A0' 'let\302\240x = 1;'
check "old Macintosh line ends" gives 'p.klo:1:5: error: this line ends in a lone carriage' '// a\rprint(1);\r'

hides_escapes() {
	printf 'x; // \033[2J\n' >p.klo
	"$KLOSURE" check p.klo 2>message
	grep -q '\[2J' message && ! grep -q "$(printf '\033')" message
}
check "control characters stay text" hides_escapes
check "a folder" contains "$("$KLOSURE" check . 2>&1)" 'Is a directory'
check "a pipe" same 42 "$(echo 'print(42)' | "$KLOSURE" run /dev/stdin)"
finish
