// SPDX-License-Identifier: MIT
#include "generated/closure_grammar.h"

#define LARGEST_MEMBER 7

/* clang-format off */
static const struct sort scalars[] = {
	[INT_SORT] = { "int", "$<0|1|2|3|7|(-5)|100>", "$0" },
	[BOOL_SORT] = { "bool", "($i & $<1|2|3> == 0)", "($0 as int)" },
	[STR_SORT] = { "str", "to_str($i & $<1|255|1099511627775>)",
		"($0.len() + 64 * (($0 == \"$<|0|1|a|12345678|123456789>\") as int))" },
	{ "float", "(($i & 1023) as float / 4.0)", "(($0 * 4.0) as int)" },
	{ "f32", "(($i & 255) as f32)", "($0 as int)" },
	{ "u8", "(($i & 255) as u8)", "($0 as int)" },
	{ "i16", "(($i % 32768) as i16)", "($0 as int)" },
	{ "()", "()", "1" },
};

const struct phrase closure_expressions[] = {
	{ 40, SORT_ANY, 0, "$*s" },
	{ 14, SORT_ANY, 0, "(if $b { $s } else { $s })" },
	{ 8, SORT_COMPOUND, 0, "(if $b { $*s } else { $*s })" },
	{ 3, SORT_COMPOUND, 0, "(match $i & 3 { 0 => $*s, 1 => $*s, _ => $s })" },
	{ 14, SORT_ANY, 0, "({ let $1 = $x;$+1x $^s })" },
	{ 6, SORT_ANY, 0, "({\n$B$s\n})" },
	{ 8, SORT_FUNCTION, 0, "({ var $1 = $x;$=1x $*s })" },
	{ 6, SORT_FUNCTION, 0, "({ var $1 = $i;$=1i $*s })" },
	{ 6, SORT_FUNCTION, 0, "({ let $1 = $s;$+1s $*s })" },
	{ 3, SORT_FUNCTION, 0, "({ let $1 = [$s; $U + 1][$U]; let $2 = $s;$+1s$+2s $*s })" },
	{ 5, SORT_COMPOUND, 0, "[$s; $U + 1][$U]" },
	{ 2, SORT_ANY, 0, "[$s, $s][$i & 1]" },
	{ 2, SORT_ANY, 0, "({ let $1: ($:s)? = if $b { $s } else { null }; $1 ?? $s })" },
	{ 2, SORT_ANY, LOOPS, "[$x, $x].fold($s, |$1, $2| -> $:s $[s$+1s$+2x{ $^s }$])" },
	{ 2, SORT_ARRAY, LOOPS, "[$x, $x].map(|$1| -> $:e $[e$+1x{ $^e }$])" },
	/* A state machine or a trampoline; a loop that carries a record, or wraps a closure. */
	{ 6, SORT_COMPOUND, LOOPS, "({\nvar $1 = $s;\nfor $2 in 0..$<2|3|4> + $U {$T\n"
				   "let $3 = $1;$+2i$+3s\n$1 = $^s;\n}\n$1\n})" },
	{ 5, SORT_COMPOUND, LOOPS, "({\nvar $1 = $s;\nfor $2 in 0..$<1|2|3> {$T\n"
				   "let $3 = $1;$+2i$+3s\n$1 = $*s;\n}\n$1\n})" },
	{ 4, SORT_ANY, LOOPS, "({\nvar $1 = $*x;\nfor $2 in $U..3 {$T\nlet $3 = $1;$+2i$+3x\n"
			      "if $^b { $1 = $*x; }\n}$-\nlet $3 = $1;$+3x\n$^s\n})" },
	{ 4, SORT_ANY, LOOPS, "({\nvar $1 = $s;\nfor $2 in [$*x, $*x, $x] {$T\n"
			      "let $3 = $1;$+3s$+2x\n$1 = $^s;\n}\n$1\n})" },
	/* Reducers, to which a value can be handed over. */
	{ 3, SORT_COMPOUND, 0, "({ var $1 = $s;$~1s\n$A\n$1 })" },
	{ 3, SORT_COMPOUND, LOOPS, "({\nvar $1 = $s;\nlet $2 = [$Cs, $Cs];\n"
				   "for $3 in $U..3 {$T $1 = $2[$3 & 1]($1); }\n$1\n})" },
	{ 8, SORT_ANY, CATCHES, "(try { $s } catch $1 { $s })" },
	{ 4, SORT_ANY, FAILS, "({ let $1 = $s; assert($i & 3 != 1); $1 })" },
	{ 6, SORT_ANY, LOCKS, "(lock $V {\n$B$s\n})" },
	{ 5, SORT_COMPOUND, SHARES, "({ let $1 = $s; let $2: chan<$:s> = chan(1); "
				    "try { $2.send($1); $2.recv()! } catch $3 { $1 } })" },
	{ 1, SORT_COMPOUND, SHARES, "({ let $1 = $s; try { publish(\"$1\", $1); "
				    "let $2: $:s = lookup(\"$1\"); unpublish(\"$1\"); $2 } "
				    "catch $3 { $1 } })" },
	{ 1, SORT_ANY, SHARES, "({ let $1 = || -> $:s $[s{ $s }$]; "
			       "try { await $<spawn|spawn|spawn|submit>($1) } catch $2 { $1() } })" },
	{ 0 },
};

const struct phrase closure_statements[] = {
	{ 22, SORT_COMPOUND, BINDS, "let $1: $:s = $s;$+1s" },
	{ 14, SORT_ANY, BINDS, "var $1: $:s = $s;$=1s" },
	{ 8, SORT_ANY, BINDS, "var $1 = $i;$=1i" },
	{ 8, SORT_COMPOUND, BINDS, "var $1: $:s = $s;$~1s" },
	{ 22, SORT_ANY, ASSIGNS, "{ let $1 = $s; $0 = $1; }" },
	{ 8, SORT_COMPOUND, ASSIGNS | NEEDS_LOCK, "{ let $1 = [$Cs, $Cs][$U]; $0 = $1($0); }" },
	{ 12, SORT_STRUCT, ASSIGNS, "{ let $1 = $e; $0.f0 = $1; }" },
	{ 12, SORT_STRUCT, ASSIGNS, "{ var $1 = $0.f0;$~1e\n$A\n$0.f0 = $1; }" },
	{ 12, SORT_STRUCT, ASSIGNS | NEEDS_LOCK, "{ let $1 = [$Ce, $Ce][$U]; $0.f0 = $1($0.f0); }" },
	{ 12, SORT_ARRAY, ASSIGNS, "{ let $1 = $e; if $0.len() < 4 { $0.push($1); } }" },
	{ 8, SORT_ARRAY, ASSIGNS, "{ let $1 = $e; $0[0] = $1; }" },
	{ 4, SORT_ARRAY, ASSIGNS, "if $0.len() > 1 { $0.$<pop|reverse>(); }" },
	{ 12, SORT_MAP, ASSIGNS, "{ let $1 = $e; $0[$<0|1>] = $1; }" },
	{ 4, SORT_MAP, ASSIGNS, "$0.remove($<0|1>);" },
	{ 14, SORT_ANY, 0, "{ let $1 = $i & 15; $N += $1; }" },
	{ 6, SORT_ANY, 0, "if $b { $N $<+=|-=> $<1|3>; }" },
	{ 6, SORT_ANY, 0, "$N = ($N *% 3 +% $N) & 65535;" },
	{ 12, SORT_ANY, 0, "print($i);" },
	{ 8, SORT_ANY, 0, "if $b {\n$B}" },
	{ 3, SORT_ANY, 0, "if $i & 3 == 0 { return $R; }" },
	{ 6, SORT_ANY, LOOPS, "for $1 in 0..$<2|3> {$T\n$+1i$B}" },
	{ 5, SORT_FUNCTION, LOOPS, "for $1 in [$*s, $*s, $s] {$T\n$+1sprint($^i);\n"
				   "if $i & 7 == 1 { $<break|continue>; }\n}" },
	{ 3, SORT_ANY, LOOPS, "for $1 in $<254u8..=255|0u64..3|-128i8..-125|0..=zero + 2> {$T\n"
			      "let $2 = $1 as int;$+2i\n$Bprint($i);\n}" },
	{ 4, SORT_ANY, LOOPS, "var $1 = 0;\nwhile $1 < 3 {$T\n$1 += 1;\nlet $2 = $1;$+2i\n$B"
			      "if $i & 3 == 1 { $<break|continue>; }\n$B}" },
	{ 3, SORT_ANY, LOOPS, "'$1: for $2 in $U..2 {$T\nfor $3 in $U..3 {$T\n$+2i$+3i$B"
			      "if $i & 3 == 1 { $<break|continue> '$1; }\n}\n}" },
	{ 6, SORT_ANY, LOOPS, "var $1: $:s = $s;\nfor $2 in $U..3 {$T\n$+2i$B$~1s$A\n}$-\n"
			      "let $3 = $1;$+3s\nprint($^i);" },
	{ 5, SORT_ANY, FAILS, "if $i & 3 == 2 { fail($t); }" },
	{ 8, SORT_ANY, CATCHES, "try {\n$B} catch $1 { print($1.code); }" },
	{ 8, SORT_ANY, LOCKS, "lock $V {\n$B}" },
	{ 14, SORT_ANY, LOCKS, "try {\nlock $V {\n$Bprint($i);\nassert($i & 3 == 0);\n}\n} catch $1 {}" },
	{ 0 },
};
/* clang-format on */

struct invention {
	struct writer *w;
	struct sorts *sorts;
	u64 seed;
};

static struct sort *add_sort(struct sorts *sorts, struct sort sort)
{
	sort.id = sorts->count++;
	sort.gives = BIT(sort.id);
	sort.size = 1;
	sorts->all[sort.id] = sort;
	return &sorts->all[sort.id];
}

/* One of the sorts below @limit, and more likely a late one. */
static const struct sort *earlier(struct invention *in, u32 limit)
{
	for (;;) {
		u32 back = writer_below(in->w, writer_chance(in->w, 50) ? min(limit, 4U) : limit);
		const struct sort *sort =
			&in->sorts->all[writer_chance(in->w, 20) ? INT_SORT : limit - 1 - back];

		if (sort->size <= LARGEST_MEMBER)
			return sort;
	}
}

static const struct sort *hold(struct sort *whole, const struct sort *part)
{
	whole->gives |= part->gives;
	whole->has_code |= part->has_code;
	return part;
}

static const char *list_names(struct arena *arena, const struct members *members, bool as_fields)
{
	const char *text = "";

	for (u32 i = 0; i < members->count; i++)
		text = arena_printf(arena, "%s%s%s%s", text, i ? ", " : "",
				    as_fields ? arena_printf(arena, "f%u: ", i) : "",
				    members->sorts[i]->name);
	return text;
}

static const struct sort *add_function(struct invention *in, const struct sort *result, u32 limit)
{
	struct sort *sort = add_sort(
		in->sorts,
		(struct sort){ .form = SORT_FUNCTION, .has_code = true, .variant_count = 1 });
	struct members *parameters = sort->variants;

	for (u32 count = writer_below(in->w, 3); count; count--)
		parameters->sorts[parameters->count++] = earlier(in, limit);
	sort->inner = hold(sort, result);
	sort->size += result->size;
	sort->name = arena_printf(in->w->arena, "fn(%s) -> %s",
				  list_names(in->w->arena, parameters, false), result->name);
	return sort;
}

static void add_container(struct invention *in, enum sort_form form)
{
	const struct sort *inner = earlier(in, in->sorts->count);
	struct sort *sort = add_sort(in->sorts, (struct sort){ .form = form });

	sort->inner = hold(sort, inner);
	sort->size += inner->size;
	sort->name = arena_printf(in->w->arena,
				  form == SORT_NULLABLE ? "(%s)?" :
				  form == SORT_ARRAY	? "[%s]" :
							  "map<int, %s>",
				  inner->name);
}

static void add_members(struct invention *in, struct sort *record, u32 count)
{
	struct members *members = &record->variants[record->variant_count++];

	while (members->count < count) {
		members->sorts[members->count] = hold(record, earlier(in, record->id));
		record->size +=
			record->variant_count == 1 ? members->sorts[members->count]->size : 0;
		members->count++;
	}
}

static struct sort *add_record(struct invention *in, enum sort_form form)
{
	struct sort *sort = add_sort(in->sorts, (struct sort){ .form = form });

	sort->name = arena_printf(in->w->arena, "T%lu_%u", in->seed, sort->id);
	return sort;
}

static void add_struct(struct invention *in)
{
	struct sort *sort = add_record(in, SORT_STRUCT);

	add_members(in, sort, 1 + writer_below(in->w, writer_chance(in->w, 15) ? MEMBERS_MAX : 4));
	sort->inner = sort->variants->sorts[0];
	writer_emit(in->w, "struct %s { %s }\n", sort->name,
		    list_names(in->w->arena, sort->variants, true));
}

/* Half of them are lists, or streams and states, whose last variant has a closure for the next. */
static void add_enum(struct invention *in)
{
	struct sort *sort = add_record(in, SORT_ENUM);
	u32 count = 1 + writer_below(in->w, writer_chance(in->w, 20) ? VARIANTS_MAX : 3);
	bool is_small = writer_chance(in->w, 40);

	while (count--)
		add_members(in, sort, is_small ? 1 : writer_below(in->w, 3));
	if (sort->variant_count < VARIANTS_MAX && writer_chance(in->w, 50)) {
		struct members *last = &sort->variants[sort->variant_count];

		add_members(in, sort, writer_below(in->w, 2));
		last->sorts[last->count++] = hold(
			sort, writer_chance(in->w, 25) ? sort : add_function(in, sort, sort->id));
	}
	writer_emit(in->w, "enum %s {", sort->name);
	for (u32 i = 0; i < sort->variant_count; i++)
		writer_emit(in->w, sort->variants[i].count ? " V%u(%s)," : " V%u%s,", i,
			    list_names(in->w->arena, &sort->variants[i], false));
	writer_emit(in->w, " }\n");
}

void invent_sorts(struct writer *w, struct sorts *sorts, u64 seed)
{
	static const enum sort_form containers[] = { SORT_NULLABLE, SORT_NULLABLE, SORT_NULLABLE,
						     SORT_ARRAY,    SORT_ARRAY,	   SORT_MAP };
	struct invention in = { w, sorts, seed };

	for (u32 i = 0; i < ARRAY_SIZE(scalars); i++)
		if (i <= STR_SORT || writer_chance(w, 30))
			add_sort(sorts, scalars[i])->form = SORT_SCALAR;
	/* Structs for the variants of a later enum to hold. */
	for (u32 left = writer_chance(w, 30) ? 2 : 0; left; left--)
		add_struct(&in);
	for (u32 left = 2 + writer_below(w, 6); left--;) {
		u32 choice = writer_below(w, 10);

		if (!left || choice < 3)
			add_function(&in, earlier(&in, sorts->count), sorts->count);
		else if (choice < 5)
			add_struct(&in);
		else if (choice < 8)
			add_enum(&in);
		else
			add_container(&in, containers[writer_below(w, ARRAY_SIZE(containers))]);
	}
}
