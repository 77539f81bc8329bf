// SPDX-License-Identifier: MIT
#include "generated/loops.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
const char loop_prelude[] =
	"struct Table { width: int, name: str, cells: [int], rows: [[int]] }\n"
	"fn numbers(n: int) -> [int] { var xs: [int] = []; "
	"for i in 0..n { xs.push((i * 7 + 3) % 12); } xs }\n"
	"fn digest(xs: [int]) -> int { xs.fold(xs.len(), |sum, x| sum *% 31 +% x) }\n";

const char *const *const loop_rules[128] = {
	['K'] = RULE(
		"fn k#(inout xs: [int], inout rows: [[int]], inout t: Table, inout total: int,\n"
		"given: [int], n: int, m: int, low: int, high: int) {\n"
		"var ys = @Y;\nvar grid = @G;\nvar kept = given;\nvar out: [int] = [];\n"
		"var bytes = [1 as u8; given.len()];\nvar floats = [0.5; given.len()];\n"
		"var pairs = [Pair { a: 1, b: 2.0 }; 12];\nvar sum = 0;\nvar j = @S;\n"
		"@N\n@N\n"
		"print(sum, j, digest(ys), digest(kept), digest(out), grid.map(digest), pairs,\n"
		"digest(bytes.map(|x| x as int)), floats.fold(0.0, |a, x| a + x));\n}\n"
		"fn l#(given: [int], n: int, m: int, low: int, high: int) {\n"
		"var xs = @Y;\nvar rows = @G;\nvar total = 0;\n"
		"var t = Table { width: 3, name: \"t\", cells: @Y, rows: @G };\nlet old = t;\n"
		"try { k#(&xs, &rows, &t, &total, given, n, m, low, high); } "
		"catch e { print(e.code, e.message); }\n"
		"print(total, digest(xs), digest(given), rows.map(digest), t.width, digest(t.cells),\n"
		"t.rows.map(digest), digest(old.cells), old.rows.map(digest));\n}\n"
		"@C\n@C\n@C\n"),
	['C'] = RULE("opaque(l#)(numbers(@L), @n, @m, @F);",
		"opaque(l#)(numbers(12), 12, @m, @F);",
		"opaque(l#)(numbers(40), @n, @m, 0, 12);",
		"opaque(l#)(numbers(160), 12, @m, 1, 11);"),
	['L'] = RULE("0", "1", "11", "12", "13", "40", "160", "160", "160", "160", "160", "9000"),
	['n'] = RULE("0", "1", "2", "7", "11", "12", "12", "13", "40", "41", "(-1)"),
	['m'] = RULE("0", "1", "1", "2", "2", "3", "11", "12", "(-1)", "2147483648", "INT_MAX",
		"INT_MIN", "4611686018427387904"),
	['F'] = RULE("0, 12", "1, 11", "(-3), 9", "5, 5", "INT_MAX - 9, INT_MAX",
		"INT_MIN, INT_MIN + 9", "2147483640, 2147483660"),
	['Y'] = RULE("given", "numbers(given.len())", "numbers(12)", "[2; given.len() + 1]"),
	['G'] = RULE("[given; 12]", "[numbers(12); 13]", "numbers(12).map(|x| numbers(12 + x))",
		"numbers(14).map(|x| numbers(13 - x / 11 * 4))"),

	['N'] = RULE("{ let r = @r; @O }", "{ let r = @r; @O }", "for r in @S..3 {\n@O\n}",
		"{ let r = @r; try { @O } catch e { print(e.code, e.message); } }"),
	['r'] = RULE("1", "2", "m", "n - 1", "n / 2"),
	['O'] = RULE("for i in @S..@E {\n@B}", "for i in @S..@E {\n@B}", "for i in @S..=@E {\n@B}",
		"for i in low..high {\n@B}", "for i in low..=high {\n@B}",
		"for i in given {\n@B}",
		"var i = @S; while i @< @E {\n@Bi += @s;\n}\nsum +%= i;",
		"var i = low; while i @< high {\n@Bi += @s;\n}\nsum +%= i;",
		"var i = @S; while @E @> i {\ni += @s;\n@B}",
		"var i = @E; while i @> @S {\n@Bi -= @s;\n}\nsum +%= i;",
		"var i = high; while i @> low {\n@Bi -= @s;\n}",
		"var i = @E; while i @> @S && @c {\n@Bi -= 1;\n}\nsum +%= i;",
		"var i = @S; while @c && i < @E {\n@Bi += 1;\n}\nsum +%= i;",
		"var i = @S; j = @E; while i < j {\n@Bi += 1; j -= 1;\n}",
		"var i = @S; j = @E; while i @< j {\nlet k = (i + j) / 2;\nsum +%= given[k] + ys[k + @S];\n"
		"if @c { i = k + 1; } else { j = k - 1; }\n}",
		"var i = @S; while 2 * i + 1 @< ys.len() && i >= 0 {\nvar k = 2 * i + 1;\n"
		"if k + 1 @< ys.len() && @c { k += 1; }\nys[i] = ys[k];\ni = k;\n}",
		"var i = @E; while i > 0 {\n@Bi = (i - 1) / 2;\n}",
		"var i = low; var fuel = 30; while i @< high {\n"
		"fuel -= 1; if fuel < 0 { break; }\n@Bi = i +% @z;\n}\nsum +%= i;",
		"var i = @S; var fuel = 30; while i @< @E {\n"
		"fuel -= 1; if fuel < 0 { break; }\n@Bi += m;\n}"),
	['M'] = RULE("255", "1073741823", "2147483647", "4294967295", "1152921504606846975"),
	['D'] = RULE("2", "3", "7", "8", "10", "1000003", "4294967295", "8589934593"),
	['A'] = RULE("min", "max"),
	['o'] = RULE("+%", "^"),
	['<'] = RULE("<", "<", "<="),
	['>'] = RULE(">", ">="),
	['s'] = RULE("1", "1", "1", "2", "3", "5"),
	['z'] = RULE("1", "2", "7", "m", "(-1)"),
	['S'] = RULE("0", "0", "0", "1", "1", "2", "(-1)", "(n - 12)"),
	['E'] = RULE("n", "n", "n - 1", "11", "12", "given.len()", "given.len() - 1", "xs.len() - 1",
		"min(ys.len(), 9000)", "min(ys.len(), 9000) - 2", "bytes.len()"),

	['B'] = RULE("@b\n", "@b\n", "@b\n@b\n", "@b\n@b\n", "@b\n@b\n@b\n"),
	['b'] = RULE("@p = @v;", "@p = @v;", "@p = @v;", "@p += @v;", "@p = @p +% @v;",
		"sum +%= @v;", "sum = sum *% 3 +% @p;", "if @c { @b }", "if @c { @b } else { @b }",
		"ys[i] = ys[i - 1] +% @v;", "xs[i - 1] = xs[i] ^ @v;",
		"grid[r][i] = grid[r][i - 1] +% grid[r - 1][i];",
		"rows[r][i + 1] = rows[r][i] +% @v;", "sum = @A(@A(@v, sum), @v);",
		"ys[i] = @A(@A(ys[i - 1], @v), @v);", "sum = (@v @o sum) @o @v;", "@u", "@u"),
	['u'] = RULE("if @c { break; }", "if @c { return; }", "kept = ys;", "if @c { ys = kept; }",
		"if i == 5 { kept = ys; } ys[i] = @v + 20;", "xs[i] += 20; if i == 5 { kept = xs; }",
		"if @c { kept = grid[r]; }", "if @c { grid[1] = grid[2]; }", "if @c { kept = t.cells; }",
		"out.push(@v);", "if xs.len() < 20 { xs.push(@v); }", "if @c { ys.pop(); }",
		"if @c { xs.pop(); }", "if @c { rows[r].pop(); }", "sum +%= out.pop() ?? 5;",
		"sum +%= ys.pop()!;", "t.width = @v & 3;", "total += t.width;",
		"bytes[@i] = (@v & 255) as u8;", "bytes[i] = bytes[i - 1] +% 200;",
		"floats[i] = floats[i - 1] * 0.5 + i as float;", "pairs[@i].b += pairs[r].b;",
		"pairs[i].a += 1; if @c { @b } pairs[@x].a +%= pairs[i].a;",
		"grid[r][i] += 1; if @c { @b } kept = grid[r]; grid[r][0] += grid[r][i];",
		"exchange(&sum, &ys[@i]);", "if @i @< @i { sum +%= @i - @i; }",
		"if i >= @S && @i @< given.len() { sum +%= given[@i]; }",
		"sum +%= (@v & @M) / @D + @v % @D;", "sum +%= @v * @D;", "sum += i * 4611686018427387904;"),
	['p'] = RULE("xs[@i]", "xs[@i]", "ys[@i]", "ys[@i]", "ys[@i]", "rows[@x][@i]", "grid[@x][@i]",
		"grid[@x][@i]", "t.cells[@i]", "t.rows[@x][@i]", "pairs[@x].a", "total"),
	['x'] = RULE("r", "r", "r", "r + 1", "r - 1", "1", "0", "i", "i % 3"),
	['i'] = RULE("i", "i", "i", "i", "i", "i", "i + 1", "i - 1", "i + 2", "j", "r", "0", "3",
		"n - 1 - i", "i + m", "i - m", "i * m", "r * n + i", "i * n + r", "2 * i + 1",
		"i * t.width + 1", "i - low", "i +% m", "i / 2", "i & 7", "i % n", "(i + j) / 2",
		"min(i, n - 1)", "given[i]"),
	['v'] = RULE("@p", "@p", "given[@i]", "i", "r", "m", "1", "t.width", "ys.len()",
		"rows[r].len()", "(bytes[@i] as int)", "(i + m)", "(sum & 15)"),
	['c'] = RULE("@v < @v", "@v != 5", "i % 3 == 0", "i > r", "i + 1 < n", "i < ys.len()",
		"r < grid.len()", "n > 12", "sum & 4 == 0"),
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
/* clang-format on */
