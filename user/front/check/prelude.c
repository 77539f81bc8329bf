// SPDX-License-Identifier: MIT
/*
 * The methods of arrays that call back, which are Klosure so that the optimiser sees through them,
 * and an f-string's padding.
 */
#include <string.h>

#include "front/check/check.h"

/* sort_by() merges runs that insertion has sorted, and leaves the array as it was on an error. */
static const char prelude[] =
	"fn map<T, U>(xs: [T], f: fn(T) -> U) -> [U] {\n"
	"  var out: [U] = with_room(xs.len());\n"
	"  for x in xs { out.push(f(x)); }\n"
	"  out\n"
	"}\n"
	"fn filter<T>(xs: [T], keep: fn(T) -> bool) -> [T] {\n"
	"  var out: [T] = [];\n"
	"  for x in xs { if keep(x) { out.push(x); } }\n"
	"  out\n"
	"}\n"
	"fn fold<T, A>(xs: [T], start: A, f: fn(A, T) -> A) -> A {\n"
	"  var total = start;\n"
	"  for x in xs { total = f(total, x); }\n"
	"  total\n"
	"}\n"
	"fn sort_by<T>(inout xs: [T], less: fn(T, T) -> bool) {\n"
	"  let n = xs.len();\n"
	"  var from = xs;\n"
	"  for i in 1..n {\n"
	"    let x = from[i];\n"
	"    var j = i;\n"
	"    while j & 7 != 0 && less(x, from[j -% 1]) {\n"
	"      from[j] = from[j -% 1];\n"
	"      j -%= 1;\n"
	"    }\n"
	"    from[j] = x;\n"
	"  }\n"
	"  var to = from;\n"
	"  var width = 8;\n"
	"  while width < n {\n"
	"    var at = 0;\n"
	"    while at < n {\n"
	"      let middle = min(at + width, n);\n"
	"      let end = min(middle + width, n);\n"
	"      var a = at;\n"
	"      var b = middle;\n"
	"      for k in at..end {\n"
	"        if b < end && (a == middle || less(from[b], from[a])) {\n"
	"          to[k] = from[b];\n"
	"          b +%= 1;\n"
	"        } else {\n"
	"          to[k] = from[a];\n"
	"          a +%= 1;\n"
	"        }\n"
	"      }\n"
	"      at = end;\n"
	"    }\n"
	"    let merged = to;\n"
	"    to = from;\n"
	"    from = merged;\n"
	"    width *= 2;\n"
	"  }\n"
	"  xs = from;\n"
	"}\n"
	"fn pad(text: str, width: int, fill: char, alignment: char) -> str {\n"
	"  let room = width - text.chars().len();\n"
	"  if room <= 0 { return text; }\n"
	"  let sign = (alignment == '=' && text.starts_with('-')) as int;\n"
	"  let left = match alignment { '<' => 0, '^' => room / 2, _ => room };\n"
	"  var out = text.slice(0, sign);\n"
	"  for _ in 0..left { out += to_str(fill); }\n"
	"  out += text.slice(sign, text.len());\n"
	"  for _ in left..room { out += to_str(fill); }\n"
	"  out\n"
	"}\n";

static void load_prelude(struct checker *checker)
{
	struct compiler *compiler = checker->compiler;
	const struct instance *outer = checker->instance;
	struct syntax_file file = parse_file(
		compiler, source_add(compiler, TREE_PRELUDE_PATH, prelude, strlen(prelude)));

	vec_for_each(syntax, &file.items) {
		struct instance inside = { .item = new_item(checker, *syntax) };

		inside.item->environment = (struct environment){ .file = file.source };
		inside.item->is_prelude = true;
		checker->instance = &inside;
		define_function(checker, inside.item);
		checker->instance = outer;
		vec_push(&compiler->arena, &checker->prelude, inside.item);
	}
}

struct item *prelude_item(struct checker *checker, const struct name *name)
{
	struct item **item;

	if (!checker->prelude.count)
		load_prelude(checker);
	for (item = checker->prelude.items; (*item)->name != name; item++)
		;
	return *item;
}
