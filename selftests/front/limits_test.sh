#!/bin/sh
# SPDX-License-Identifier: MIT
# Large programs compile and run, and past a limit the refusal names it.
# shellcheck source=selftests/lib/tap.sh
. ../lib/tap.sh

program=$SCRATCH/program.klo

# repeat COUNT TEXT: TEXT so many times, with @ for the count so far and # for the next.
repeat() {
	awk -v count="$1" -v text="$2" 'BEGIN {
		pieces = split(text, piece, /[@#]/)
		for (i = 0; i < count; i++) {
			at = 0
			for (p = 1; p <= pieces; p++) {
				at += length(piece[p]) + 1
				printf "%s%s", piece[p], p == pieces ? "" : i + (substr(text, at, 1) == "#")
			}
		}
	}'
}

# write PART...: each part is a text, or a count and the text to repeat.
write() {
	while [ $# -gt 0 ]; do
		case $1 in
		*[!0-9]*) printf '%s' "$1" ;;
		*) repeat "$1" "$2" && shift ;;
		esac
		shift
	done >"$program"
}

compile() {
	"$KLOSURE" check "$program" 2>&1
}

# prints OUTPUT PART...
prints() {
	expected=$1
	shift
	write "$@"
	compile && same "$expected" "$("$KLOSURE" run --interp "$program")" &&
		same "$expected" "$("$KLOSURE" run "$program")"
}

# A refusal must fit in 512 MiB and ten seconds of CPU. ASan reserves far more addresses than that.
# shellcheck disable=SC3045 # dash and BusyBox have it.
compile_under_caps() (
	[ -n "${KLOSURE_TEST_SLOW:-}" ] || { ulimit -v 524288 && ulimit -t 10; } || exit
	compile
)

# refuses MESSAGE PART...
refuses() {
	expected=$1
	shift
	write "$@"
	message=$(compile_under_caps)
	same 2 $? && contains "$message" "$expected" && [ ${#message} -lt 2000 ]
}

check "100,000 statements" prints 100000 'fn f() -> int { var n = 0;' 100000 'n += 1;\n' 'n } print(f());'
check "calls from a huge main" prints '6765 100000' \
	'fn fib(n: int) -> int { if n < 2 { n } else { fib(n - 1) + fib(n - 2) } }' \
	'fn add(inout n: int) { n += 1; } var n = 0; let step = 1;' \
	'{ fn nested(inout n: int) { n += step; }' 50000 'add(&n); nested(&n);\n' '} print(fib(20), n);'
check "20,000 variables" prints 20000 'let v0 = args().len();' 20000 'let v# = v@ + 1;\n' 'print(v20000);'
check "a sum of 10,000 terms" prints 10000 'let x = args().len() + 1; print(0' 10000 ' + x' ');'
check "10,000 strings joined" prints 10000 'let s = "a"; print((""' 10000 ' + s' ').len());'
check "10,000 conditions" prints true 'let n = args().len(); print(true' 10000 ' && n < #' ');'
check "10,000 else-ifs" prints 9999 'let n = 9999 + args().len();' 10000 'if n == @ { print(@); } else ' '{}'
check "500 else-if-lets" prints 1 'let s = "a";' 499 'if let v = parse_int(s) { print(v); } else ' '{ print(1); }'
check "10,000 variants" prints 9999 'enum E {' 10000 'V@,' '} print(match E::V9999 {' 10000 'E::V@ => @,' '});'
check "100,000 elements" prints 99999 'print([' 100000 '@,' '][99999]);'
check "10,000 functions" prints 1 10000 'fn f@() -> int { f#() }\n' 'fn f10000() -> int { 1 } print(f9990());'
check "10,000 constants" prints 10000 10000 'const C@: int = C# + 1;\n' 'const C10000: int = 0; print(C0);'
check "5,000 structs" prints null 5000 'struct S@ { next: S#? }\n' 'struct S5000 {} print(S0 { next: null }.next);'
check "255 parameters" prints 254 'fn f(' 255 'p@: int,' ') -> int { p254 } print(f(' 255 '@,' '));'
check "4,096 captures" prints 4096 'let n = args().len() + 1;' 4096 'let v@ = n;' 'let f = || 0' 4096 ' + v@' '; print(await spawn(f));'
check "4,096 fields" prints 4095 'struct S {' 4096 'f@: int,' '} print(S {' 4096 'f@: @,' '}.f4095);'
check "250 parentheses" prints 1 'print(' 250 '(' '1 ' 250 ')' ');'
check "250 blocks" prints 1 250 'if true {' 'print(1);' 250 '}'
check "200 loops" prints 1 200 'for x in [1] {' 'print(x);' 200 '}'

nesting='levels of nesting: the limit is 256'
check "too many parentheses" refuses "$nesting" 100000 '('
check "too many blocks" refuses "$nesting" 100000 '{'
check "too many signs" refuses "$nesting" 100000 '-' 'x'
check "too many closures" refuses "$nesting" 100000 '|| ' 'x'
check "too many calls" refuses "$nesting" 'f' 100000 '()'
check "too many casts" refuses "$nesting" 'x' 100000 ' as int'
check "too many fallbacks" refuses "$nesting" 'x' 100000 ' ?? x'
check "too many assignments" refuses "$nesting" 'x' 100000 ' = x'
check "too many heads" refuses "$nesting" 100000 'if '
check "too many f-strings" refuses "$nesting" 100000 'f"{'
check "too deep a type" refuses "$nesting" 'let x: int' 100000 '?'
check "too deep a pattern" refuses "$nesting" 'match x {' 100000 'T::A('
check "too many else-if-lets" refuses 'nested too deeply' 10000 'if let v = parse_int("") {} else ' '{}'
check "too large a type" refuses 'limit is 1024' 'let v0 = 1;' 10000 'let v# = [v@];'
check "a type that doubles" refuses 'limit is 1024' 'fn f<T>(x: T) { f(|y: T| x); } f(1);'
check "too many parameters" refuses 'limit is 255' 'fn f(' 256 'p@: int,' ') {}'
check "too many captures" refuses 'limit is 4096' 4097 'let v@ = 1;' 'let f = || 0' 4097 ' + v@' ';'
check "too many fields" refuses 'limit is 4096' 'struct S {' 4097 'f@: int,' '}'
check "too many variants" refuses 'limit is 65535' 'enum E {' 65536 'V@,' '}'
check "too many locks" refuses 'limit is 64' 65 'var v@ = 0;' 'lock ' 65 'v@,' '{}'
check "too many instances" refuses 'limit is 65536' 'fn f<T>(x: T) { f([x]); f(|| x); } f(1);'
check "a string that doubles" refuses 'bytes in constants' 'const S0: str = "a";' 64 'const S#: str = S@ + S@;'
check "too hard a match" refuses 'limit is 4000000' 'enum E { V(' 40 'bool,' ') } fn f(e: E) { match e { E::V(' 40 'true | false,' ') => {} } }'
check "too fine a precision" refuses 'limit is 1000' 'print(f"{1.0:.1001}");'

many_errors() {
	write 1000 'x@;\n'
	same 20 "$(compile | grep -c ': error: ')"
}
check "errors stop at 20" many_errors

too_much_source() {
	truncate -s 65M "$program"
	contains "$(compile_under_caps)" 'limited to 64 MiB' &&
		contains "$("$KLOSURE" check /dev/zero 2>&1)" 'limited to 64 MiB'
}
check "too much source" too_much_source
finish
