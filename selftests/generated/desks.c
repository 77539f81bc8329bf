// SPDX-License-Identifier: MIT
#include "generated/desks.h"

#include "generated/loops.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
const char desk_prelude[] =
	"struct Desk { book: sorted_map<int, deque<int>>, names: sorted_map<str, Pair>,\n"
	"queue: deque<[int]>, by: map<int, [int]>, seen: cache<int, str>, log: [int], text: str,\n"
	"n: int, at: Pair, best: int? }\n"
	"fn new_desk(size: int) -> Desk { var d = Desk { book: sorted_map(), names: sorted_map(),\n"
	"queue: deque(), by: map(), seen: cache(1 << 20), log: [1, 2], text: f\"{size}\", n: 0,\n"
	"at: Pair { a: 0, b: 0.5 }, best: null };\n"
	"for i in 0..size { d.book.entry(i * 7 % 101, deque()).push(i); d.queue.push([i]);\n"
	"d.by[i] = [i]; d.names[f\"name {i}\"] = d.at; }\nd }\n"
	"fn desk_text(d: Desk) -> str { var keys = d.by.keys(); keys.sort();\n"
	"let by = keys.map(|k| d.by[k]); let seen = numbers(12).map(|k| d.seen.get(k));\n"
	"f\"{d.book} {d.names} {d.queue} {keys} {by} {seen} {d.log} {d.text} {d.n} {d.at} {d.best}\" }\n"
	"fn desks_agree(a: Desk, b: Desk) { if desk_text(a) != desk_text(b) {\n"
	"print(desk_text(a)); print(desk_text(b)); exit(3); } }\n"
	"fn raise_by(inout n: int, by: int) { n +%= by; }\n"
	"fn move_pair(inout p: Pair, by: int) { p.a +%= by; raise_by(&p.a, 1); }\n"
	"fn append(inout xs: [int], x: int) { xs.push(x); assert(x % 11 != 3); }\n"
	"fn depth_of(book: sorted_map<int, deque<int>>) -> int { var n = 0;\n"
	"for _, level in book { n += level.len(); } n }\n";

const char *const *const desk_rules[128] = {
	['K'] = RULE(
		"fn d#(inout d: Desk, inout kept: Desk, k: int, fuel: int) {\n"
		"var own = [k];\nlet inner = @W(|inout d: Desk, inout kept: Desk, k: int| {\n@b\n@b\n});\n"
		"@S\n@S\n@S\n@S\n}\n"
		"fn e#() {\nlet size = @z;\nvar cell = new_desk(size);\nvar plain = new_desk(size);\n"
		"var kept = new_desk(1);\nvar kept_plain = new_desk(1);\n"
		"@T\nlet step = @W(d#);\n"
		"for k in 0..@n {\nlet before = plain;\n"
		"try { lock cell { @C\nassert(k % 4 != 2); } } catch e { print(e.code); }\n"
		"try { @P\nassert(k % 4 != 2); } catch e { plain = before; }\n"
		"if @e { desks_agree(cell, plain); desks_agree(kept, kept_plain); }\n}\n"
		"desks_agree(cell, plain);\ndesks_agree(kept, kept_plain);\n"
		"print(digest(desk_text(cell).bytes().map(|x| x as int)));\n}\ne#();\n"),
	['z'] = RULE("0", "3", "17", "70"),
	['n'] = RULE("3", "8", "12"),
	['e'] = RULE("false", "k % 3 == 0"),
	['W'] = RULE("", "opaque"),
	['T'] = RULE("", "let look = || cell.n;", "transferred(|| cell.n);", "transferred(|| cell.n);"),
	/* These do the same. */
	['C'] = RULE("d#(&cell, &kept, k, 2);", "step(&cell, &kept, k, 2);",
		"lock cell { step(&cell, &kept, k, 2); }"),
	['P'] = RULE("d#(&plain, &kept_plain, k, 2);", "step(&plain, &kept_plain, k, 2);"),

	['S'] = RULE("@b", "@b", "@b\n@b", "@b\n@b\n@b", "if @c { @S }", "try { @S @S } catch e {}",
		"for k in k..k + @r {\n@b\n@b\n}", "inner(&d, &kept, k + 1);",
		"if fuel > 0 { d#(&d, &kept, k + 5, fuel - 1); }",
		"if fuel > 1 { d#(&kept, &d, k + 3, fuel - 2); }",
		"try { lock own { own.push(k); @S assert(@c); } } catch e {}\nd.n +%= own.len();",
		"lock own { own[0] += 1; @S }"),
	['r'] = RULE("2", "5", "20"),
	['b'] = RULE("d.book.entry(@i, deque()).push(@v);", "d.book.entry(@i, deque()).push_front(@v);",
		"if let best = d.book.@E() { d.book[best].pop_front();\n"
		"if d.book[best].len() == 0 { d.book.remove(best); } }",
		"if let level = d.book.remove(@i) { kept.book[k] = level; }",
		"if let near = d.book.@N(@i) { raise_by(&d.book[near][0], @v); }",
		"for price, level in d.book.range(@i, 60) { d.book.remove(price); d.n +%= level.len(); break; }",
		"d.names[f\"name {@i}\"] = d.at;", "d.names.remove(f\"name {@i}\");",
		"move_pair(&d.names.entry(f\"name {@i}\", d.at), @v);",
		"d.queue.push([@v]);", "d.queue.push_front(d.log);",
		"if let row = d.queue.@p() { @O = row; }", "if d.queue.len() > 0 { append(&d.queue[0], @v); }",
		"append(&d.by.entry(@i, []), @v);", "d.by.remove(@i);",
		"d.seen[k % 12] = d.text;", "d.seen.remove(@i % 12);",
		"append(&d.log, @v);", "d.log.pop();", "d.log[0] +%= @v;", "d.log.insert(0, @v);",
		"if d.log.len() > 30 { d.log.clear(); }", "if d.text.len() < 40 { d.text += \"ab\"; }",
		"raise_by(&d.n, @v);", "move_pair(&d.at, @v);", "d.best = d.book.@E();",
		"if d.best != null { raise_by(&d.best!, 1); }",
		"exchange(&d.log, &kept.log);", "exchange(&d.book, &kept.book);",
		"exchange(&d.n, &d.at.a);",
		"kept = d;", "kept.@f", "kept.@f", "kept.queue.push(d.log);", "append(&kept.log, @v);",
		"if @c { d = kept; }", "assert(@c || @c);"),
	['f'] = RULE("book = d.book;", "names = d.names;", "queue = d.queue;", "by = d.by;",
		"seen = d.seen;", "log = d.log;", "text = d.text;", "at = d.at;"),
	['O'] = RULE("kept.log", "d.log", "d.by[k]"),
	['E'] = RULE("first_key", "last_key"),
	['N'] = RULE("floor_key", "ceiling_key"),
	['p'] = RULE("pop", "pop_front"),
	['i'] = RULE("k", "k * 7 % 101", "(d.n & 63)", "(k + 50)"),
	['v'] = RULE("k", "1", "(d.n & 255)", "d.log.len()", "depth_of(d.book)", "(digest(d.log) & 255)"),
	['c'] = RULE("k % 2 == 0", "k % 5 != 1", "d.book.has(k)", "d.queue.len() > 3", "@v < @v"),
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
/* clang-format on */
