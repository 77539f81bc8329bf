// SPDX-License-Identifier: MIT
/*
 * Programs that pass closures around in types of their own. Values are put together and taken apart
 * as their sorts say, with the phrases of closure_grammar.c in between. Programs have no item in
 * common, so that what an analysis finds for one does not depend on the others in its file.
 */
#include <string.h>

#include "generated/closure_grammar.h"
#include "generated/generate.h"

#define DEPTH_MAX 7
#define LOOPS_MAX 2
#define FUNCTIONS_MAX 5
#define TEMPERS 4

enum binding {
	LET,
	PLAIN_VAR,
	CELL_VAR,
};

struct name {
	u32 number;
	const struct sort *sort;
	enum binding binding;
	u32 function_depth;
	u32 hidden;
};

/* It calls those before it, and itself with less of the fuel that is its first parameter. */
struct item {
	struct members parameters;
	const struct sort *result;
	const struct sort *lent; /* its last parameter, which is inout; or NULL */
};

struct author {
	struct writer w;
	u64 seed;
	struct sorts sorts;
	VEC(struct name) scope;
	struct item items[FUNCTIONS_MAX];
	u32 item_count;
	u32 recursions_left;
	u32 percents[TEMPERS]; /* by the bit of a phrase's flag */
	bool ticks;
	u32 names;
	int holes_left;
	u32 depth, loops, function_depth;
	const struct sort *result;
};

/* One use of a phrase. */
struct usage {
	const struct sort *subject, *other, *outer_result;
	u32 names[4];
	u32 scope, outer_scope;
};

#define sort_at(a, id) (&(a)->sorts.all[id])

static void expression(struct author *a, const struct sort *sort);
static void statements(struct author *a, u32 count);
static void change_newest(struct author *a);
static void fill(struct author *a, const char *text, const struct sort *subject, u32 variable);

static bool is_spent(const struct author *a)
{
	return a->holes_left < 0 || a->depth > DEPTH_MAX;
}

static bool has_temper(const struct author *a, enum phrase_flag flag)
{
	return a->percents[__builtin_ctz(flag)];
}

static const struct sort *any_sort(struct author *a, u32 forms)
{
	for (;;) {
		const struct sort *sort = sort_at(a, below(a, a->sorts.count));

		if ((sort->form & forms) && (sort->form != SORT_SCALAR || chance(a, 30)))
			return sort;
	}
}

static void declare(struct author *a, u32 number, const struct sort *sort, enum binding binding)
{
	vec_push(a->w.arena, &a->scope,
		 (struct name){ number, sort, binding, a->function_depth, 0 });
}

static u32 declare_let(struct author *a, const struct sort *sort)
{
	declare(a, a->names, sort, LET);
	return a->names++;
}

struct wish {
	const struct sort *sort, *giving;
	u32 bindings, forms;
};

static bool suits(const struct author *a, const struct name *name, struct wish wish)
{
	return !name->hidden &&
	       (name->binding != PLAIN_VAR || name->function_depth == a->function_depth) &&
	       (!wish.sort || name->sort == wish.sort) &&
	       (!wish.giving || (name->sort->gives & BIT(wish.giving->id))) &&
	       (!wish.bindings || (wish.bindings & BIT(name->binding))) &&
	       (!wish.forms || (wish.forms & name->sort->form));
}

/* More likely a new one. It is good until the next declaration. */
static const struct name *find(struct author *a, struct wish wish)
{
	const struct name *chosen = NULL;

	vec_for_each(name, &a->scope)
		if (suits(a, name, wish) && (!chosen || chance(a, 45)))
			chosen = name;
	return chosen;
}

static void arguments(struct author *a, const struct members *members, bool as_fields)
{
	for (u32 i = 0; i < members->count; i++) {
		if (as_fields)
			emit(a, "f%u: ", i);
		expression(a, members->sorts[i]);
		emit(a, ", ");
	}
}

static void parameters(struct author *a, const struct members *members)
{
	for (u32 i = 0; i < members->count; i++)
		emit(a, "v%u: %s, ", declare_let(a, members->sorts[i]), members->sorts[i]->name);
}

static void make_closure(struct author *a, const struct sort *sort)
{
	u32 scope = a->scope.count;

	emit(a, "(|");
	parameters(a, sort->variants);
	fill(a,
	     is_spent(a) || chance(a, 55) ? "| -> $:e $[e{ $e }$])" : "| -> $:e $[e{\n$B$e\n}$])",
	     sort, 0);
	a->scope.count = scope;
}

static void make(struct author *a, const struct sort *sort)
{
	u32 variant;

	switch (sort->form) {
	case SORT_SCALAR:
		if (sort->id == INT_SORT && !is_spent(a) && chance(a, 70))
			fill(a, chance(a, 85) ? "($i $<+%|-%|*%|^> $i)" : "($U + $<1|2|6>)", sort,
			     0);
		else if (sort->id == STR_SORT && chance(a, 40))
			fill(a, "\"$<|0|a|12345678|123456780|123456789>\"", sort, 0);
		else
			fill(a, sort->make, sort, 0);
		break;
	case SORT_STRUCT:
		emit(a, "(%s { ", sort->name);
		arguments(a, sort->variants, true);
		emit(a, "})");
		break;
	case SORT_ENUM:
		variant = below(a, sort->variant_count - (sort->variant_count > 1 && is_spent(a)));
		emit(a, "%s::V%u%s", sort->name, variant, sort->variants[variant].count ? "(" : "");
		arguments(a, &sort->variants[variant], false);
		emit(a, "%s", sort->variants[variant].count ? ")" : "");
		break;
	case SORT_NULLABLE:
		fill(a,
		     chance(a, 70) ? "({ let $1: $:s = $e; $1 })" : "({ let $1: $:s = null; $1 })",
		     sort, 0);
		break;
	case SORT_ARRAY:
		fill(a, is_spent(a) || chance(a, 30) ? "[$e; $<1|2>]" : "[$e, $e]", sort, 0);
		break;
	case SORT_MAP:
		fill(a, "({ var $1: $:s = map(); $1[$<0|1>] = $e; $1 })", sort, 0);
		break;
	default:
		make_closure(a, sort);
	}
}

static void take_apart(struct author *a, struct name whole, const struct sort *goal);

/* Goes on from the names that are in scope from @first on, and ends their scope. */
static void go_on(struct author *a, u32 first, const struct sort *goal)
{
	u32 end = a->scope.count, chosen = end;

	for (u32 i = first; i < end; i++) {
		if (goal->id == INT_SORT && chance(a, 85)) {
			take_apart(a, a->scope.items[i], goal);
			emit(a, " *%% 31 +%% ");
		} else if ((a->scope.items[i].sort->gives & BIT(goal->id)) && chance(a, 70)) {
			chosen = i;
		}
	}
	if (goal->id == INT_SORT)
		emit(a, "%u", below(a, 10));
	else if (chosen < end)
		take_apart(a, a->scope.items[chosen], goal);
	else
		fill(a, chance(a, 50) ? "$s" : "$*s", goal, 0);
	a->scope.count = first;
}

static void match_variants(struct author *a, struct name whole, const struct sort *goal)
{
	u32 first = a->scope.count, start = below(a, whole.sort->variant_count);

	emit(a, "(match v%u {\n", whole.number);
	for (u32 arm = 0; arm < whole.sort->variant_count; arm++) {
		u32 variant = (start + arm) % whole.sort->variant_count;
		const struct members *members = &whole.sort->variants[variant];

		emit(a, "%s::V%u", whole.sort->name, variant);
		for (u32 i = 0; i < members->count; i++)
			emit(a, "%sv%u%s", i ? "" : "(", declare_let(a, members->sorts[i]),
			     i + 1 < members->count ? ", " : ")");
		emit(a, " => ");
		go_on(a, first, goal);
		emit(a, ",\n");
	}
	emit(a, "})");
}

static void take_inner(struct author *a, struct name whole, const struct sort *goal)
{
	bool may_lack = whole.sort->form & (SORT_NULLABLE | SORT_MAP);
	u32 inner = a->names++;

	emit(a, "(%s let v%u = v%u", may_lack ? "if" : "{", inner, whole.number);
	if (whole.sort->form == SORT_FUNCTION) {
		emit(a, "(");
		arguments(a, whole.sort->variants, false);
		emit(a, ")");
	} else if (whole.sort->form == SORT_ARRAY) {
		fill(a, chance(a, 50) ? "[0]" : "[$0.len() - 1]", whole.sort, whole.number);
	} else if (whole.sort->form == SORT_MAP) {
		emit(a, ".get(%u)", below(a, 2));
	}
	emit(a, may_lack ? " { " : "; ");
	declare(a, inner, whole.sort->inner, LET);
	go_on(a, a->scope.count - 1, goal);
	fill(a, may_lack ? " } else { $s })" : " })", goal, 0);
}

static void take_apart(struct author *a, struct name whole, const struct sort *goal)
{
	const struct members *fields = whole.sort->variants;
	u32 first = a->scope.count;

	a->holes_left--;
	a->depth++;
	if (whole.sort == goal && (goal->form == SORT_SCALAR || is_spent(a) || chance(a, 35))) {
		emit(a, "v%u", whole.number);
	} else if (whole.sort->form == SORT_SCALAR && goal->id == INT_SORT) {
		fill(a, whole.sort->digest, goal, whole.number);
	} else if (whole.sort->form == SORT_SCALAR || a->depth > DEPTH_MAX + 3 ||
		   a->holes_left < -20) {
		expression(a, goal);
	} else if (whole.sort->form == SORT_ENUM) {
		match_variants(a, whole, goal);
	} else if (whole.sort->form == SORT_STRUCT) {
		emit(a, "({ ");
		for (u32 i = 0; i < fields->count; i++)
			emit(a, "let v%u = v%u.f%u; ", declare_let(a, fields->sorts[i]),
			     whole.number, i);
		go_on(a, first, goal);
		emit(a, " })");
	} else {
		take_inner(a, whole, goal);
	}
	a->depth--;
}

static void call(struct author *a, u32 index)
{
	const struct item *item = &a->items[index];
	const struct name *own =
		item->lent ? find(a, (struct wish){ item->lent, .bindings = BIT(PLAIN_VAR) }) :
			     NULL;
	u32 lent = own ? own->number : a->names++;
	bool makes_own = item->lent && !own;

	if (makes_own)
		fill(a, "({ var $0 = $s; ", item->lent, lent);
	emit(a, "p%lu_%u(", a->seed, index);
	fill(a, index == a->item_count ? "fuel - 1, " : "$<1|2|zero + 1|zero + 2>, ",
	     sort_at(a, INT_SORT), 0);
	arguments(a, &item->parameters, false);
	if (item->lent)
		emit(a, "&v%u", lent);
	emit(a, makes_own ? ") })" : ")");
}

static bool call_for(struct author *a, const struct sort *goal)
{
	u32 count = a->item_count + !!a->recursions_left, index = count ? below(a, count) : 0;
	const struct sort *result = a->items[index].result;
	u32 name;

	if (!count || (!(result->gives & BIT(goal->id)) && goal->id != INT_SORT))
		return false;
	a->recursions_left -= index == a->item_count;
	if (result == goal && chance(a, 70)) {
		call(a, index);
		return true;
	}
	name = a->names++;
	emit(a, "({ let v%u = ", name);
	call(a, index);
	declare(a, name, result, LET);
	fill(a, "; $^s })", goal, 0);
	a->scope.count--;
	return true;
}

static const struct sort *sort_named(struct author *a, const struct usage *u, char letter)
{
	static const char scalars[] = { [INT_SORT] = 'i', [BOOL_SORT] = 'b', [STR_SORT] = 't', 0 };

	if (letter == 's' || letter == 'e')
		return letter == 's' ? u->subject : u->subject->inner;
	return letter == 'x' ? u->other : sort_at(a, strchr(scalars, letter) - scalars);
}

static const struct name *find_cell(struct author *a, char hole)
{
	return find(a, (struct wish){ hole == 'N' ? sort_at(a, INT_SORT) : NULL,
				      .bindings = BIT(CELL_VAR) });
}

/* The holes that change what is in scope, and write nothing. */
static const char *fill_scope_hole(struct author *a, struct usage *u, const char *hole)
{
	static const char bindings[] = { [LET] = '+', [PLAIN_VAR] = '~', [CELL_VAR] = '=', 0 };

	switch (*hole) {
	case '[':
		u->outer_result = a->result;
		u->outer_scope = a->scope.count;
		a->result = sort_named(a, u, hole[1]);
		a->function_depth++;
		return hole + 2;
	case ']':
		a->result = u->outer_result;
		a->scope.count = u->outer_scope;
		a->function_depth--;
		return hole + 1;
	case '-':
		a->scope.count = u->scope;
		return hole + 1;
	default:
		declare(a, u->names[hole[1] - '0'], sort_named(a, u, hole[2]),
			strchr(bindings, *hole) - bindings);
		return hole + 3;
	}
}

/* Returns what follows the hole. */
static const char *fill_hole(struct author *a, struct usage *u, const char *hole)
{
	u32 scope = a->scope.count;

	switch (*hole) {
	case '0' ... '3':
		emit(a, "v%u", u->names[*hole - '0']);
		break;
	case 'a' ... 'z':
		expression(a, sort_named(a, u, *hole));
		break;
	case ':':
		emit(a, "%s", sort_named(a, u, *++hole)->name);
		break;
	case '*':
		make(a, sort_named(a, u, *++hole));
		break;
	case '^':
		take_apart(a, vec_last(&a->scope), sort_named(a, u, *++hole));
		break;
	case '<':
		return writer_one_of(&a->w, hole + 1);
	case 'A':
		change_newest(a);
		break;
	case 'C':
		fill(a, "(|$1: $:s| -> $:s $[s$+1s{\nvar $2 = $1;$~2s\n$A\n$2\n}$])",
		     sort_named(a, u, *++hole), 0);
		break;
	case 'B':
		statements(a, 1 + below(a, 2));
		/* Only the value of the block may use what they declare. */
		a->scope.count = hole[1] == '$' ? a->scope.count : scope;
		break;
	case 'N':
	case 'V':
		emit(a, "v%u", find_cell(a, *hole)->number);
		break;
	case 'R':
		expression(a, a->result);
		break;
	case 'T':
		emit(a, "%s", a->ticks && chance(a, 80) ? " tick(0);" : "");
		break;
	case 'U':
		emit(a, "zero");
		break;
	default:
		return fill_scope_hole(a, u, hole);
	}
	return hole + 1;
}

/* What it declares stays in scope. */
static void fill(struct author *a, const char *text, const struct sort *subject, u32 variable)
{
	struct usage u = { subject, any_sort(a, SORT_ANY), .scope = a->scope.count,
			   .names = { variable, a->names, a->names + 1, a->names + 2 } };

	a->names += strstr(text, "$1") ? 3 : 0;
	while (*text) {
		if (*text == '$')
			text = fill_hole(a, &u, text + 1);
		else
			vec_push(a->w.arena, &a->w.text, *text++);
	}
}

static bool fits(struct author *a, const struct phrase *phrase)
{
	for (u32 i = 0; i < TEMPERS; i++)
		if ((phrase->flags & BIT(i)) && !chance(a, a->percents[i]))
			return false;
	return !((phrase->flags & LOOPS) && a->loops >= LOOPS_MAX) &&
	       (!strstr(phrase->text, "$R") || a->result) &&
	       (!strstr(phrase->text, "$V") || find_cell(a, 'V')) &&
	       (!strstr(phrase->text, "$N") || find_cell(a, 'N'));
}

static const struct phrase *choose(struct author *a, const struct phrase *phrases, u32 forms)
{
	const struct phrase *chosen = NULL;

	while (!chosen || !fits(a, chosen)) {
		u32 total = 0;

		for (const struct phrase *phrase = phrases; phrase->weight; phrase++) {
			total += phrase->subject & forms ? phrase->weight : 0;
			if ((phrase->subject & forms) && below(a, total) < phrase->weight)
				chosen = phrase;
		}
	}
	return chosen;
}

static void use_phrase(struct author *a, const struct phrase *phrase, const struct sort *subject,
		       u32 variable)
{
	u32 scope = a->scope.count;

	a->loops += !!(phrase->flags & LOOPS);
	fill(a, phrase->text, subject, variable);
	a->loops -= !!(phrase->flags & LOOPS);
	if (!(phrase->flags & BINDS))
		a->scope.count = scope;
}

static void expression(struct author *a, const struct sort *sort)
{
	const struct name *same = find(a, (struct wish){ .sort = sort });
	const struct name *whole =
		find(a, (struct wish){ .giving = sort->id == INT_SORT ? NULL : sort,
				       .forms = SORT_COMPOUND });

	a->holes_left--;
	a->depth++;
	if (same && chance(a, is_spent(a) ? 85 : sort->form == SORT_SCALAR ? 40 : 15))
		emit(a, "v%u", same->number);
	else if (is_spent(a) || (sort->form == SORT_SCALAR && chance(a, 30)))
		make(a, sort);
	else if (whole && chance(a, sort->form == SORT_SCALAR ? 75 : 25))
		take_apart(a, *whole, sort);
	else if (chance(a, 60) || !call_for(a, sort))
		use_phrase(a, choose(a, closure_expressions, sort->form), sort, 0);
	a->depth--;
}

/*
 * What goes into a cell is made from older constants and cells alone, so it cannot lead back to that
 * cell: no program makes a cycle, or calls itself through one.
 */
static void hide_from(struct author *a, u32 cell, int step)
{
	for (u32 i = 0; i < a->scope.count; i++) {
		struct name *name = &a->scope.items[i];

		if (name->sort->has_code && (i >= cell || name->binding == PLAIN_VAR))
			name->hidden += step;
	}
}

static bool assign(struct author *a, const struct phrase *phrase)
{
	const struct name *found =
		find(a, (struct wish){ .bindings = BIT(PLAIN_VAR) | BIT(CELL_VAR),
				       .forms = phrase->subject });
	u32 index;
	int hides;
	bool locks;

	if (!found ||
	    (found->binding == CELL_VAR && (phrase->flags & NEEDS_LOCK) && !has_temper(a, LOCKS)))
		return false;
	index = found - a->scope.items;
	hides = found->binding == CELL_VAR && found->sort->has_code;
	locks = found->binding == CELL_VAR && (phrase->flags & NEEDS_LOCK);
	hide_from(a, index, hides);
	if (locks)
		emit(a, "lock v%u ", found->number);
	use_phrase(a, phrase, found->sort, found->number);
	hide_from(a, index, -hides);
	return true;
}

static void change_newest(struct author *a)
{
	const struct name name = vec_last(&a->scope);
	const struct phrase *phrase;

	do
		phrase = choose(a, closure_statements, name.sort->form);
	while (!(phrase->flags & ASSIGNS) || (is_spent(a) && (phrase->flags & NEEDS_LOCK)));
	a->holes_left--;
	use_phrase(a, phrase, name.sort, name.number);
}

static void statements(struct author *a, u32 count)
{
	a->depth++;
	while (count && !is_spent(a)) {
		const struct phrase *phrase = choose(a, closure_statements, SORT_ANY);

		if (!(phrase->flags & ASSIGNS))
			use_phrase(a, phrase, any_sort(a, phrase->subject), 0);
		else if (!assign(a, phrase))
			continue;
		emit(a, "\n");
		count--;
	}
	a->depth--;
}

/* No guess covers a closure that calls its capture, among others. */
static void declare_tick(struct author *a)
{
	if (a->ticks)
		emit(a, "let tock = [|n: int| n + 1, |n: int| n][zero];\n"
			"let tick = [|n: int| tock(n), tock][zero];\n");
}

static void write_item(struct author *a)
{
	struct item *item = &a->items[a->item_count];

	item->result = any_sort(a, SORT_COMPOUND);
	if (item->result->form != SORT_ENUM)
		item->result = any_sort(a, SORT_COMPOUND);
	for (u32 count = below(a, 3); count; count--)
		item->parameters.sorts[item->parameters.count++] = any_sort(a, SORT_ANY);
	emit(a, "fn p%lu_%u(fuel: int, ", a->seed, a->item_count);
	parameters(a, &item->parameters);
	if (chance(a, 20)) {
		item->lent = any_sort(a, SORT_ANY);
		emit(a, "inout v%u: %s", a->names, item->lent->name);
		declare(a, a->names++, item->lent, PLAIN_VAR);
	}
	emit(a, ") -> %s {\nlet zero = fuel >> 8;\nlet v%u = fuel;\n", item->result->name,
	     declare_let(a, sort_at(a, INT_SORT)));
	declare_tick(a);
	a->result = item->result;
	if (chance(a, 60)) {
		a->holes_left = 2;
		fill(a, "if fuel <= 0 { return $*s; }\n", item->result, 0);
		a->recursions_left = 2;
	}
	a->holes_left = 5 + below(a, 30);
	statements(a, below(a, 3));
	a->holes_left = max(a->holes_left, 10);
	fill(a, chance(a, 50) ? "$s\n}\n" : "if $b { $*s } else { $*s }\n}\n", item->result, 0);
	a->scope.count = a->recursions_left = 0;
	a->item_count++;
}

static void show(struct author *a, struct name name)
{
	bool catches = has_temper(a, FAILS);

	a->holes_left = 6;
	emit(a, "%sprint(", catches ? "try { " : "");
	take_apart(a, name, sort_at(a, INT_SORT));
	emit(a, ");%s\n", catches ? " } catch e { print(e.code); }" : "");
}

/* Its result is read and dies, so nothing needs it whole. */
static void call_in_loop(struct author *a, u32 index)
{
	u32 scope = a->scope.count, result = a->names++;

	a->holes_left = 8;
	fill(a, "for $0 in $U..3 {$T\n", sort_at(a, INT_SORT),
	     declare_let(a, sort_at(a, INT_SORT)));
	emit(a, "%slet v%u = ", has_temper(a, FAILS) ? "try {\n" : "", result);
	call(a, index);
	emit(a, ";\nprint(");
	a->holes_left = 10;
	take_apart(a, (struct name){ .number = result, .sort = a->items[index].result },
		   sort_at(a, INT_SORT));
	emit(a, ");\n%s}\n", has_temper(a, FAILS) ? "} catch e { print(e.code); }\n" : "");
	a->scope.count = scope;
}

static void write_statements(struct author *a)
{
	a->result = NULL;
	declare_tick(a);
	fill(a, "let $1 = $U + $<1|2|3>;$+1i\nvar $2 = $1 * 5;$=2i\n", sort_at(a, INT_SORT), 0);
	for (u32 i = 0; i < a->item_count; i++)
		call_in_loop(a, i);
	a->holes_left = 20;
	fill(a, "let $1 = $x;$+1x\nlet $2 = $*s;$+2s\n", sort_at(a, a->sorts.count - 1), 0);
	for (u32 count = 3 + below(a, 5); count; count--) {
		a->holes_left = 5 + below(a, 30);
		statements(a, 1);
		if (chance(a, 40))
			show(a, vec_last(&a->scope));
	}
	for (u32 i = 0; i < a->scope.count; i++)
		if (chance(a, 70))
			show(a, a->scope.items[i]);
}

/* The top level is compiled by rules of its own, so some of those that cannot fail stand there. */
static void write_program(struct author *a)
{
	for (u32 i = 0; i < TEMPERS; i++)
		a->percents[i] = chance(a, 50) ? 0 : 30 + below(a, 70);
	a->ticks = chance(a, 50);
	invent_sorts(&a->w, &a->sorts, a->seed);
	for (u32 count = below(a, FUNCTIONS_MAX); count; count--)
		write_item(a);
	emit(a, "print(\"seed\", %lu);\n", a->seed);
	if (!has_temper(a, FAILS) && chance(a, 20)) {
		emit(a, "{\nlet zero = args().len();\n");
		write_statements(a);
		emit(a, "}\n");
		return;
	}
	emit(a, "fn p%lu(zero: int) {\n", a->seed);
	write_statements(a);
	emit(a,
	     "}\nfor round in 0..2 { try { p%lu(args().len()); } "
	     "catch e { print(\"ended by\", e.code, e.message); } }\n",
	     a->seed);
}

const char *generate_closure_programs(struct arena *arena, u64 first, u64 count)
{
	struct author a = { .w.arena = arena };

	for (u64 seed = first; seed < first + count; seed++) {
		a = (struct author){ .w = a.w, .seed = seed };
		writer_seed(&a.w, seed);
		write_program(&a);
	}
	return writer_finish(&a.w);
}
