// SPDX-License-Identifier: MIT
#include "generated/grammar.h"

#define T(id) (&types[T_##id])

/* clang-format off */
const struct type types[TYPE_COUNT] = {
	[T_INT] = { "int", SIGNED | INT, 40, .literals = { "0", "1", "2", "3", "(-1)", "7", "8", "10",
		"(-5)", "100", "4096", "2147483647", "4294967296", "(-2147483649)", "INT_MAX", "INT_MIN" } },
	[T_I8] = { "i8", SIGNED, 2, .literals = { "(0 as i8)", "(3 as i8)", "(-1 as i8)",
		"(127 as i8)", "(-128 as i8)" } },
	[T_U8] = { "u8", UNSIGNED, 2, .literals = { "(0 as u8)", "(2 as u8)", "(7 as u8)",
		"(128 as u8)", "(255 as u8)" } },
	[T_I16] = { "i16", SIGNED, 1, .literals = { "(1 as i16)", "(-9 as i16)", "(32767 as i16)",
		"(-32768 as i16)" } },
	[T_U16] = { "u16", UNSIGNED, 1, .literals = { "(1 as u16)", "(256 as u16)", "(65535 as u16)" } },
	[T_I32] = { "i32", SIGNED, 2, .literals = { "(0 as i32)", "(5 as i32)", "(-1 as i32)",
		"(2147483647 as i32)", "(-2147483648 as i32)" } },
	[T_U32] = { "u32", UNSIGNED, 2, .literals = { "(1 as u32)", "(16 as u32)",
		"(2147483648 as u32)", "(4294967295 as u32)" } },
	[T_U64] = { "u64", UNSIGNED, 3, .literals = { "(0 as u64)", "(1 as u64)", "(10 as u64)",
		"U64_HALF", "U64_MAX" } },
	[T_FLOAT] = { "float", REAL, 10, .literals = { "0.0", "1.0", "0.5", "2.0", "(-1.5)", "0.1",
		"3.0", "(-0.0)", "1e300", "(0.0 / 0.0)" } },
	[T_F32] = { "f32", REAL, 2, .literals = { "(0.1 as f32)", "(2.0 as f32)", "(-7.5 as f32)" } },
	[T_DECIMAL] = { "decimal", DECIMAL, 1, .literals = { "0d", "0.1d", "19.99d", "(-2.5d)" } },
	[T_BOOL] = { "bool", BOOL, 5, .literals = { "true", "false" } },
	[T_CHAR] = { "char", CHAR, 1, .literals = { "'a'", "'z'", "'é'" } },
	[T_STR] = { "str", STR, 8, .literals = { "\"\"", "\"a\"", "\"b\"", "\"12\"", "\"x y\"" } },
	[T_PAIR] = { "Pair", PAIR, 6, .fields = { { "a", T(INT) }, { "b", T(FLOAT) } } },
	[T_RECORD] = { "Record", RECORD, 6, .fields = { { "n", T(INT) }, { "small", T(U8) },
		{ "text", T(STR) }, { "list", T(INTS) }, { "pair", T(PAIR) }, { "maybe", T(MAYBE_INT) } } },
	[T_TUPLE] = { "(int, str)", TUPLE, 3, .fields = { { "0", T(INT) }, { "1", T(STR) } } },
	[T_BOXED] = { "Boxed<(int, str)>", BOXED, 2, .fields = { { "held", T(TUPLE) },
		{ "count", T(INT) } } },
	[T_SIZES] = { "[i16; 3]", FIXED, 1, T(I16), .length = 3 },
	[T_LEGS] = { "[Pair; 9]", FIXED, 1, T(PAIR), .length = 9 },
	[T_QUOTE] = { "Quote", QUOTE, 3, .fields = { { "side", T(U8) }, { "sizes", T(SIZES) },
		{ "ratio", T(F32) }, { "open", T(BOOL) }, { "best", T(PAIR) }, { "legs", T(LEGS) } } },
	[T_TAGGED] = { "(str, [i16; 3], Quote)", TAGGED, 2, .fields = { { "0", T(STR) },
		{ "1", T(SIZES) }, { "2", T(QUOTE) } } },
	[T_CHAIN] = { "Chain", CHAIN, 4, .literals = { "Chain::End" } },
	[T_MAYBE_INT] = { "int?", NULLABLE, 6, T(INT) },
	[T_MAYBE_FLOAT] = { "float?", NULLABLE, 2, T(FLOAT) },
	[T_MAYBE_U8] = { "u8?", NULLABLE, 1, T(U8) },
	[T_MAYBE_BOOL] = { "bool?", NULLABLE, 1, T(BOOL) },
	[T_MAYBE_STR] = { "str?", NULLABLE, 2, T(STR) },
	[T_MAYBE_PAIR] = { "Pair?", NULLABLE, 2, T(PAIR) },
	[T_MAYBE_QUOTE] = { "Quote?", NULLABLE, 1, T(QUOTE) },
	[T_MAYBE_INTS] = { "[int]?", NULLABLE, 1, T(INTS) },
	[T_MAYBE_MAYBE_INT] = { "(int?)?", NULLABLE, 1, T(MAYBE_INT) },
	[T_INTS] = { "[int]", ARRAY | SORTABLE, 10, T(INT) },
	[T_I8S] = { "[i8]", ARRAY | SORTABLE, 1, T(I8) },
	[T_BYTES] = { "[u8]", ARRAY | SORTABLE | BYTES, 1, T(U8) },
	[T_TUPLES] = { "[(int, str)]", ARRAY | SORTABLE, 1, T(TUPLE) },
	[T_FLOATS] = { "[float]", ARRAY, 2, T(FLOAT) },
	[T_STRS] = { "[str]", ARRAY | SORTABLE, 3, T(STR) },
	[T_PAIRS] = { "[Pair]", ARRAY, 3, T(PAIR) },
	[T_RECORDS] = { "[Record]", ARRAY, 2, T(RECORD) },
	[T_QUOTES] = { "[Quote]", ARRAY, 2, T(QUOTE) },
	[T_ROWS] = { "[[int]]", ARRAY, 4, T(INTS) },
	[T_MAYBE_INT_LIST] = { "[int?]", ARRAY, 2, T(MAYBE_INT) },
	[T_COUNTS] = { "map<int, int>", MAP, 3, T(INT), T(INT) },
	[T_LISTS] = { "map<str, [int]>", MAP, 2, T(INTS), T(STR) },
	[T_QUOTES_BY_KEY] = { "map<(int, str), Quote>", MAP, 1, T(QUOTE), T(TUPLE) },
	[T_SORTED_PAIRS] = { "sorted_map<[i16; 3], Pair>", MAP | SORTED, 1, T(PAIR), T(SIZES) },
	[T_SORTED_RECORDS] = { "sorted_map<int, Record>", MAP | SORTED, 2, T(RECORD), T(INT) },
	[T_BYTE_QUEUE] = { "deque<u8>", DEQUE, 1, T(U8) },
	[T_QUOTE_QUEUE] = { "deque<Quote>", DEQUE, 1, T(QUOTE) },
	[T_ROW_QUEUE] = { "deque<[int]>", DEQUE, 1, T(INTS) },
	[T_INT_FUNCTION] = { "fn(int) -> int", FUNCTION, 12, T(INT) },
	[T_FLOAT_FUNCTION] = { "fn(int) -> float", FUNCTION, 2, T(FLOAT) },
	[T_INTS_FUNCTION] = { "fn(int) -> [int]", FUNCTION, 3, T(INTS) },
	[T_INT_FUNCTIONS] = { "[fn(int) -> int]", FUNCTIONS, 2, T(INT_FUNCTION) },
};

const char prelude[] =
	"const INT_MAX: int = 9223372036854775807;\n"
	"const INT_MIN: int = -9223372036854775807 - 1;\n"
	"const U64_HALF: u64 = 9223372036854775808;\n"
	"const U64_MAX: u64 = 18446744073709551615;\n"
	"struct Pair { a: int, b: float }\n"
	"struct Record { n: int, small: u8, text: str, list: [int], pair: Pair, maybe: int? }\n"
	"enum Chain { End, Link(int, Chain), Tag(str, Pair) }\n"
	"align(32) struct Quote { side: u8 = 1, sizes: [i16; 3] = [1, 2, 3], ratio: f32 = 0.5,\n"
	"open: bool, best: Pair, legs: [Pair; 9] }\n"
	"struct Boxed<T> { held: T, count: int }\n"
	"enum Either<A, B> { Left(A), Right(B) }\n"
	"type Choice<T> = Either<T, int>;\n"
	"fn clip(s: str) -> str { if s.len() > 40 { to_str(s.len()) } else { s } }\n"
	"fn few<T>(xs: [T]) -> [T] { if xs.len() > 4 { xs.slice(0, 4) } else { xs } }\n"
	"fn exchange<T>(inout a: T, inout b: T) { let old = a; a = b; b = old; }\n"
	"fn opaque<T>(x: T) -> T { [x; args().len() + 1][args().len()] }\n"
	"fn transferred<T>(x: T) -> T { let c: chan<T> = chan(1); "
	"try { c.send(x); c.recv()! } catch e { x } }\n"
	"fn show_map<M>(m: M) { var keys = m.keys(); keys.sort(); "
	"print(keys, keys.map(|k| m[k])); }\n";

const struct form expressions[] = {
	{ 30, INTEGER, 0, 0, "($s $<+%|+%|-%|*%|&|^> $s)" },
	{ 4, INTEGER, 0, 0, "($s | $s)" },
	{ 20, INTEGER, 0, RISKY, "($s $<+|+|-|*|/|%> $s)" },
	{ 12, INT, 0, 0, "(($s & 1023) $<+|-|*> ($s % 1000))" },
	{ 8, INTEGER, 0, 0, "($s $</|%> $<1|2|3|4|7|10|64|100>)" },
	{ 6, INTEGER, 0, 0, "($s << $<0|1|3|7>)" },
	{ 6, INTEGER, 0, 0, "($s >> ($i & 7))" },
	{ 2, INTEGER, 0, RISKY, "($s << $i)" },
	/* A test that proves the check after it needless, or nearly does. */
	{ 8, INTEGER, 0, RISKY, "({ let $1 = $s; if $1 $<<|<=|==|!=> $s { $1 $<+|-|*> $#s } "
				"else { $1 $<+|-> 1 } })" },
	{ 4, DATA, 0, 0, "({ let $1 = $a; let $2 = $i; "
			 "if $<0|0|-1> <= $2 && $2 $<<|<|<=> $1.len() { $1[$2] } else { $s } })" },
	{ 3, INTEGER | BOOL, 0, 0, "(!$s)" },
	{ 4, SIGNED, 0, RISKY, "$<-|abs>($s)" },
	{ 5, NUMBER, 0, 0, "$<min|max>($s, $s)" },
	{ 6, NUMBER, NUMBER, RISKY, "({ let $1 = $x; $1 as $:s })" },
	{ 5, NUMBER, INTEGER, 0, "(($x & 127) as $:s)" },
	{ 5, REAL, INTEGER | REAL, 0, "({ let $1 = $x; $1 as $:s })" },
	{ 2, INT, BOOL | CHAR, 0, "($x as int)" },
	{ 5, INTEGER, INTEGER, 0, "($x as% $:s)" },
	{ 3, INT, INTEGER, 0, "$x.$<count_ones|leading_zeros|trailing_zeros>()" },
	{ 2, INT, BYTES, RISKY, "($x.$<u16_le|i16_be|i32_le|i64_be>($<0|1>) as int)" },
	{ 2, INT, 0, RISKY, "($t.byte($<0|1>) as int)" },
	{ 2, INT, 0, 0, "($t.find($t) ?? -1)" },
	{ 2, INT, ARRAY, 0, "($x.index_of($y) ?? -1)" },
	{ 1, INT, ARRAY, CALLS, "few($x).partition_point(|$1| -> bool $[b$+1y{ $b }$])" },
	{ 2, NUMBER, 0, RISKY, "$a.sum()" },
	{ 6, INT, ARRAY | FIXED | DEQUE | MAP | STR, 0, "$x.len()" },
	{ 2, INT, MAP, CALLS, "({ var $1 = 0; for $2, $3 in $x { $1 = $1 +% to_str($3).len(); } $1 })" },
	{ 30, REAL, 0, 0, "($s $<+|-|*|/> $s)" },
	{ 8, REAL, 0, 0, "$<-|abs|sqrt|floor|ceil|round>($s)" },
	{ 10, DECIMAL, 0, 0, "($s $<+|-> $s)" },

	{ 30, BOOL, ORDERED, 0, "($x $<==|!=|<|<=> $x)" },
	{ 6, BOOL, ORDERED, 0, "($x > $x)" },
	{ 6, BOOL, ORDERED, 0, "($x >= $x)" },
	{ 6, BOOL, DATA, 0, "($x $<==|!=> $x)" },
	{ 6, BOOL, NULLABLE, 0, "($x $<==|!=> null)" },
	{ 8, BOOL, 0, 0, "($b && $b)" },
	{ 8, BOOL, 0, 0, "($b || $b)" },
	{ 2, BOOL, ARRAY, 0, "$x.contains($y)" },
	{ 3, BOOL, MAP, 0, "$x.has($z)" },
	{ 2, BOOL, SORTED, 0, "($x.$<floor|ceiling>_key($z) == $x.$<first|last>_key())" },
	{ 2, BOOL, ARRAY, CALLS, "few($x).$<any|all>(|$1| -> bool $[b$+1y{ $b }$])" },
	{ 2, BOOL, CHAR, 0, "$x.$<is_digit|is_alpha|is_space>()" },
	{ 2, BOOL, TUPLE, 0, "($x $<==|<|<=> $x)" },
	{ 1, BOOL, 0, 0, "$t.ends_with($t)" },

	{ 12, STR, 0, CALLS, "clip($t + $t)" },
	{ 8, STR, PRINTABLE, CALLS, "clip(to_str($x))" },
	{ 6, STR, NUMBER, 0, "({ let $1 = $x; let $2 = $i; f\"{$1}:{$2}\" })" },
	{ 3, STR, 0, 0, "$t.$<upper|trim>()" },
	{ 2, STR, 0, CALLS, "clip($t.replace($t, $t).repeat($<0|1|2>))" },
	{ 2, STR, INTEGER, 0, "({ let $1 = $x; f\"{$1:$<x|4X|o>}\" })" },
	{ 1, STR, BYTES, CALLS, "clip(from_utf8($x) ?? $t)" },
	{ 4, BYTES, 0, 0, "$t.bytes()" },
	{ 4, BYTES, 0, LEAF, "b\"\\x00\\xfe\\x80 long enough\"" },

	{ 20, PAIR, 0, LEAF, "(Pair { a: $i, b: $f })" },
	{ 20, RECORD, 0, LEAF, "(Record { text: $t, n: $i, small: 9, list: [$i, 5, 6], pair: $p, "
			       "maybe: $<null|0|4> })" },
	{ 10, PAIR, 0, 0, "(Pair { a: $i, ..$p })" },
	{ 10, RECORD, 0, 0, "(Record { pair: $p, ..$s })" },
	{ 20, TUPLE, 0, LEAF, "($i, $t)" },
	{ 20, BOXED, 0, LEAF, "(Boxed { held: ($i, $t), count: $i })" },
	{ 20, FIXED, 0, LEAF, "({ let $1: $:s = [$e; $N]; $1 })" },
	{ 20, FIXED, 0, 0, "({ var $1 = $s; $1[$J] = $e; $1 })" },
	{ 5, FIXED, 0, CALLS, "($s.map(|$1| -> $:e $[e$+1e{ $e }$]) as $:s)" },
	{ 20, QUOTE, 0, LEAF, "(Quote { open: $b, best: $p, legs: [$p; 9] })" },
	{ 10, QUOTE, 0, 0, "(Quote { best: $p, ..$s })" },
	{ 20, TAGGED, QUOTE, LEAF, "({ let $1 = $x; ($t, $1.sizes, $1) })" },
	{ 15, CHAIN, 0, GROWS, "Chain::Link($i, $h)" },
	{ 8, CHAIN, 0, LEAF, "Chain::Tag($t, $p)" },
	{ 15, NULLABLE, 0, LEAF, "({ let $1: $:s = $e; $1 })" },
	{ 8, NULLABLE, 0, LEAF, "({ let $1: $:s = null; $1 })" },
	{ 20, ARRAY | FUNCTIONS, 0, LEAF, "[$e, $e, $e]" },
	{ 8, ARRAY | FUNCTIONS, 0, LEAF, "[$e; $<3|4|5>]" },
	{ 3, ARRAY, 0, RISKY, "({ let $1: $:s = []; $1 })" },
	{ 3, ARRAY, 0, RISKY, "$s.slice($J, $J)" },
	{ 3, ARRAY, 0, CALLS, "few($s + $s)" },
	{ 8, ARRAY, ARRAY, CALLS, "few($x).map(|$1| -> $:e $[e$+1y{ $e }$])" },
	{ 3, ARRAY, 0, CALLS | RISKY, "few($s).filter(|$1| -> bool $[b$+1e{ $b }$])" },
	{ 20, MAP, 0, LEAF, "({ var $1: $:s = $C(); $1[$#k] = $e; $1[$#k] = $e; $1 })" },
	{ 20, DEQUE, 0, LEAF, "({ var $1: $:s = $C(); $1.push($e); $1.push_front($e); $1.push($e); $1 })" },
	{ 20, FUNCTION, 0, LEAF, "(|$1: int| -> $:e $[e$+1i{ $e }$])" },
	{ 40, FUNCTION, 0, 0, "(|$1: int| -> $:e $[e$+1i{\n$B$e\n}$])" },
	{ 25, FUNCTION, 0, CALLS, "({ let $2 = $s; let $3 = $s; |$1: int| -> $:e $[e$+1i{ "
				  "if $b { $2($i) } else { $3($1) } }$] })" },
	{ 10, FUNCTION, DATA, CALLS, "({\nvar $2 = $x;$=2x\n|$1: int| -> $:e $[e$+1i{\n$B$e\n}$]\n})" },

	{ 8, ANY, 0, 0, "(if $b { $s } else { $s })" },
	{ 2, ANY, 0, 0, "(match $i & 7 { 0 => $s, 1 => $s, $<2|3|6> => $#s, _ => $s })" },
	{ 2, ANY, 0, 0, "(match $i { -5..=1 => $s, 2 | 8 => $s, $1 if $+1i$b => $s$-, _ => $s })" },
	{ 3, DATA, 0, 0, "(match $h { Chain::End => $s, Chain::Link($1, $2) => $+1i$+2h$s$-, "
			 "Chain::Tag($1, $2) => $+1t$+2p$s })" },
	{ 2, DATA, DATA, 0, "({ let ($1, $2) = ($s, $x); $+1s$+2x$s })" },
	{ 2, DATA, TUPLE, 0, "(match $x { (0, _) => $s, ($1, \"a\") => $+1i$s$-, _ => $s })" },
	{ 2, DATA, 0, 0, "({ let $1: Choice<$:s> = if $b { Either::Left($s) } else { Either::Right($i) }; "
			 "match $1 { Either::Left($2) => $2, Either::Right($3) => $+3i$s } })" },
	{ 2, DATA, 0, 0, "({ let $1: $:s = $s; let $2: $:s = $s; let $3 = $b;\n"
			 "loop { if $3 { break $2; } break $1; } })" },
	{ 2, DATA, 0, 0, "($a.$<first|last>() ?? $s)" },
	{ 6, DATA, 0, 0, "($o ?? $s)" },
	{ 3, DATA, 0, RISKY, "($o!)" },
	{ 3, DATA, NULLABLE, 0, "(if let $1 = $x { $+1y$s$- } else { $s })" },
	{ 3, ANY, 0, 0, "$a[$J]" },
	{ 3, DATA, 0, 0, "($m.get($K) ?? $s)" },
	{ 16, DATA, 0, CALLS, "$c($i)" },
	{ 3, DATA, ARRAY, CALLS, "few($x).fold($s, |$1, $2| -> $:s $[s$+1s$+2y{ $s }$])" },
	{ 3, DATA, 0, CALLS, "({\n$B$s\n})" },
	{ 3, DATA, 0, CALLS, "(try { $s } catch $1 { $s })" },
	{ 2, DATA, 0, CALLS, "(lock $V {\n$B$s\n})" },
	/* Nobody else is there to wait for, so each select has one arm that may be ready. */
	{ 1, DATA, 0, CALLS, "({ let $1: chan<$:s> = chan(1); if $b { $1.send($s); }\n"
			     "select { let $2 = $1.recv() => $2 ?? $s, after(0) => $s } })" },
	{ 1, DATA, 0, CALLS, "({ let $1: chan<$:s> = chan($<1|1|0>);\n"
			     "select { after(0) => $s, $1.send($s) => $1.try_recv() ?? $s } })" },
	{ 1, DATA, 0, CALLS, "({ let $1 = $b; select { lock $V until $1 => {\n$B$s$-\n} after(0) => $s } })" },
	{ 2, ANY, 0, CALLS, "opaque($s)" },
	{ 1, ANY, 0, CALLS, "$s.opaque()" },
	{ 2, ANY, 0, CALLS | GROWS, "transferred($s)" },
	{ 0 },
};

const struct form statements[] = {
	{ 20, ANY, 0, DECLARES, "let $1: $:s = $s;$+1s" },
	{ 40, ANY, 0, DECLARES, "var $1: $:s = $s;$=1s" },
	{ 10, FUNCTION, 0, DECLARES, "let $1 = $s;$+1s" },
	{ 8, DATA, 0, DECLARES, "var $1 = try { $s } catch $2 { $#s };$=1s" },
	{ 3, DATA, 0, NESTS, "fn $1($2: int) -> $:s $[s$+2i{\nif $2 <= 0 { return $s; }\n$B"
			     "let $3 = $1($2 - 1);$+3s\n$B$s\n}$]\n$1($<1|2|3>);" },
	{ 2, PRINTABLE, 0, NESTS | GROWS, "fn $1($2: int, $3: $:s) -> $:s $[s$+2i$+3s{\n$B"
					  "if $2 <= 0 { $3 } else { $1($2 - 1, $s) }\n}$]\n"
					  "print($1($<1|2|3>, $s));" },

	{ 30, ANY, 0, CHANGES, "$P = $s;" },
	{ 12, INTEGER, 0, CHANGES, "$P $<^=|&=|^=> $s;" },
	{ 12, INTEGER, 0, CHANGES, "$P $<+=|-=> $s & 15;" },
	{ 12, INTEGER, 0, CHANGES | RISKY, "$P $<+=|-=|*=|/=|%=> $s;" },
	{ 8, REAL, 0, CHANGES, "$P $<+=|-=|*=|/=> $s;" },
	{ 6, STR, 0, CHANGES | GROWS | CALLS, "$P += clip($t);" },
	{ 14, ARRAY | FUNCTIONS, 0, CHANGES | GROWS, "$P.push($e);" },
	{ 4, ARRAY, 0, CHANGES | RISKY, "$P.pop();" },
	{ 10, ARRAY, 0, CHANGES | NESTS | CALLS, "for $1 in $<0|0|1|-1>..$P.len() {\nif $1 > 3 { break; }\n"
						 "$($+1i let $2 = $P[$1];$+2e\n$B$P[$1] = $e;\n$)}" },
	{ 3, ARRAY, 0, CHANGES, "$P.reverse();" },
	{ 3, STR, CHAR, CHANGES | GROWS, "$P += $x;" },
	{ 3, ARRAY | FUNCTIONS, 0, CHANGES | GROWS, "$P.insert($J, $e);" },
	{ 2, ARRAY, 0, CHANGES | RISKY, "$P.remove($J);" },
	{ 3, ARRAY | FUNCTIONS, 0, CHANGES, "$P.swap($J, $J);" },
	{ 3, ARRAY | FUNCTIONS, 0, CHANGES | GROWS | CALLS, "$P += few($s);" },
	{ 1, ARRAY, 0, CHANGES | RISKY, "$P.clear();" },
	{ 1, ARRAY, 0, CHANGES, "$P.reserve($i & 63);" },
	{ 3, NULLABLE, 0, CHANGES | RISKY, "$P! = $e;" },
	{ 1, ARRAY, 0, CHANGES | CALLS | LENDS, "$P.sort_by_key(|$1| to_str($1));" },
	{ 3, SORTABLE, 0, CHANGES, "$P.sort();" },
	{ 1, SORTABLE, 0, CHANGES | CALLS | LENDS, "$P.sort_by(|$1, $2| $1 > $2);" },
	{ 8, MAP, 0, CHANGES, "$P[$#k] = $e;" },
	{ 4, MAP, 0, CHANGES | GROWS, "$P[$k] = $e;" },
	{ 3, MAP, 0, CHANGES, "$P.remove($k);" },
	{ 3, MAP, 0, CHANGES | LENDS, "{ var $1 = $e; $P.entry($#k, $e).exchange(&$1); }" },
	{ 8, DEQUE, 0, CHANGES | GROWS, "$P.$<push|push_front>($e);" },
	{ 3, DEQUE, 0, CHANGES | RISKY, "$P.$<pop|pop_front>();" },
	{ 1, MAP | DEQUE, 0, CHANGES | RISKY, "$P.clear();" },
	{ 4, DATA, 0, CHANGES | LENDS, "{ var $1 = $s; exchange(&$P, &$1); }" },
	{ 2, DATA, 0, CHANGES | LENDS, "{ var $1 = $s; $P.exchange(&$1); }" },

	{ 14, PRINTABLE, 0, GROWS, "print($s);" },
	{ 6, FUNCTION, 0, 0, "$s($i);" },
	{ 10, ANY, 0, NESTS, "if $b {\n$B$-}" },
	{ 8, ANY, 0, NESTS, "if $b {\n$B$-} else {\n$B}" },
	{ 3, NULLABLE, 0, NESTS, "if let $1 = $s {\n$+1e$B$-} else {\n$B}" },
	{ 10, ANY, 0, NESTS, "for $1 in 0..$<2|3|3|=2> {\n$($+1i$B$)}" },
	{ 4, ANY, 0, NESTS, "for $1 in ($i % 2)..($i & 3) {\n$($+1i$B$)}" },
	{ 3, ANY, 0, NESTS, "for $1 in (($i % 2)..$<|=>($i & 3)).$<rev()|step(2)|rev().step(3)> {\n$($+1i$B$)}" },
	{ 3, ARRAY, 0, NESTS, "for $1, $2 in few($s)$<|.rev()> {\n$($+1i$+2e$B$)}" },
	{ 5, ARRAY | FUNCTIONS, 0, NESTS, "for $1 in few($s) {\n$($+1e$B$)}" },
	{ 3, ARRAY, 0, NESTS, "var $2 = 0;\nfor $1 in $s {\n$2 += 1;\nif $2 > 3 { break; }\n$($+1e$B$)}" },
	{ 4, ANY, 0, NESTS, "var $1 = 0;\nwhile $1 < 3 {\n$1 += 1;\n$($B$)}" },
	{ 3, ANY, 0, NESTS, "'$1: for $2 in 0..3 {\nfor $3 in 0..$2 {\n$($+2i$+3i$B"
			    "if $b { $<break|continue> '$1; }\n$)}\n}" },
	{ 10, ANY, 0, IN_LOOP, "if $b { $<break|continue>; }" },
	{ 2, ANY, 0, RISKY, "if $b { return $r; }" },
	{ 3, ANY, 0, RISKY, "if $b { fail($t); }" },
	{ 8, ANY, 0, NESTS, "try {\n$B$-} catch $1 {\nlet $2 = $1.code;$+2t\n$B}" },
	{ 4, ANY, 0, NESTS | GROWS, "try {\n$B} catch $1 { print($1.code, $1.message); }" },
	{ 8, ANY, 0, NESTS, "lock $V {\n$B}" },
	{ 10, ANY, 0, NESTS, "try {\nlock $V {\n$B$Bassert($b);\n$B}\n} catch $1 {}" },
	{ 3, ANY, 0, NESTS, "lock $V until opaque(true) {\n$B}" },
	{ 3, ANY, 0, NESTS, "let $1 = $b;\ntry {\nselect {\nlock $V until $1 => {\n$Bassert($b);$-\n}\n"
			    "after(0) => {\n$B}\n}\n} catch {}" },
	{ 3, PRINTABLE, 0, NESTS | GROWS, "let $1: chan<$:s> = chan(4);\n$1.send($s);\nfor $3 in 0..2 {\n"
		"try {\nlock {\nif let $2 = $1.try_recv() {\n$($+2s$B$1.send($s);$)$-\n}\n"
		"assert($b || attempts() > 0);\n}\n} catch {}\n}\nprint($1.len(), $1.try_recv());" },
	{ 2, PRINTABLE, 0, OUTERMOST, "let $1 = || -> $:s $[s{\n$B$s\n}$];\n"
		"select { let $2 = await spawn($1) => {\n$+2s$Bprint($2);\n} }" },
	{ 4, DATA, 0, OUTERMOST | DECLARES, "shared var $1: $:s = $s;$&1s\nunpublish(\"$1\");" },
	{ 1, SORTED, 0, NESTS, "var $3 = 0;\nfor $1, $2 in $s$<|.rev()> {\n$3 += 1;\nif $3 > 3 { break; }\n"
			       "$($+1k$+2e$B$)}" },
	{ 1, DEQUE, 0, NESTS, "var $2 = 0;\nfor $1 in $s$<|.rev()> {\n$2 += 1;\nif $2 > 3 { break; }\n$($+1e$B$)}" },
	{ 2, FIXED, 0, NESTS, "for $1, $2 in $s$<|.rev()> {\nif $1 % 4 != 0 { continue; }\n$($+1i$+2e$B$)}" },
	{ 8, ANY, 0, OUTERMOST, "transferred(|| { lock $V {} });" },
	{ 1, PRINTABLE, 0, OUTERMOST, "let $1 = || -> $:s $[s{\n$B$s\n}$];\nprint(await spawn($1));" },
	{ 40, ANY, 0, OUTERMOST | HOT, "var $2 = 0;\nlet $3 = |$1: int| -> int $[i$+1i{\n$B$i\n}$];\n"
				       "let $1 = opaque($3);\n"
				       "for lap in 0..3000 { $2 = $2 *% 3 +% $1(lap); }\nprint($2);" },
	{ 0 },
};
/* clang-format on */
