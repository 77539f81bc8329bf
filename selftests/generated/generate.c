// SPDX-License-Identifier: MIT
/* Fills the forms of grammar.c at random, keeping track of what is in scope. */
#include "generated/generate.h"

#include <string.h>

#include "generated/desks.h"
#include "generated/grammar.h"
#include "generated/loops.h"
#include "generated/writer.h"

#define PARAMETERS_MAX 10
#define STEPS_MAX 3
#define NESTING_MAX 4
#define HOLES_PER_FUNCTION 160

enum access {
	CONSTANT,
	/* A `var` that no closure will capture, so it needs no lock. */
	PLAIN,
	SHARED,
	INOUT,
};

struct variable {
	u32 name;
	const struct type *type;
	enum access access;
	u32 function_depth;
	u32 mentions;
};

struct function {
	u32 name;
	const struct type *result;
	const struct type *parameters[PARAMETERS_MAX];
	u32 parameter_count;
	bool first_is_inout;
};

struct place {
	u32 root;
	u32 step_count;
	struct step {
		const struct type *from;
		const char *field;
	} steps[STEPS_MAX];
	const struct type *type;
};

/* What a function body does not inherit from around it. */
struct context {
	const struct type *result;
	u32 function_depth;
	u32 loops;
};

struct generator {
	struct writer w;
	VEC(struct variable) scope;
	VEC(struct function) functions;
	struct context context;
	u64 seed;
	u32 names;
	u32 calls;
	u32 nesting;
	u32 expression_depth;
	int holes_left;
	/*
	 * Set while a closure is made to be stored. It then sees no other closure, or a loop could
	 * build a chain whose call takes exponential time.
	 */
	bool hide_code;
	/* Each program has its own temper. */
	u32 risky_percent;
	u32 shared_percent;
	bool hot;
};

/* One use of a form. */
struct filling {
	const struct type *subject;
	const struct type *other;
	struct place place;
	struct context outer;
	u32 outer_scope;
	u32 scope;
	u32 first_name;
};

static void expression(struct generator *g, const struct type *type);
static void block(struct generator *g, u32 count);

static void emit_at(struct generator *g, u32 position, const char *text)
{
	size_t length = strlen(text), moved = g->w.text.count - position;

	emit(g, "%s", text);
	memmove(g->w.text.items + position + length, g->w.text.items + position, moved);
	for (size_t i = 0; i < length; i++)
		g->w.text.items[position + i] = text[i];
}

static const struct type *random_type(struct generator *g, u32 classes)
{
	const struct type *chosen = NULL;
	u32 total = 0;

	/* Often one that is in scope, so that statements have to do with each other. */
	if (g->scope.count && chance(g, 50)) {
		chosen = g->scope.items[below(g, g->scope.count)].type;
		if (chosen->classes & classes)
			return chosen;
	}
	for (const struct type *type = types; type < types + TYPE_COUNT; type++) {
		if (!(type->classes & classes))
			continue;
		total += type->weight;
		if (below(g, total) < type->weight)
			chosen = type;
	}
	return chosen;
}

static const struct type *type_around(const struct type *inner, u32 classes)
{
	for (const struct type *type = types; type < types + TYPE_COUNT; type++)
		if (type->classes & classes && type->inner == inner)
			return type;
	return NULL;
}

static const struct type *type_named(struct generator *g, const struct filling *f, char letter)
{
	static const char fixed_letters[] = "ibtfph";
	static const enum type_id fixed[] = { T_INT, T_BOOL, T_STR, T_FLOAT, T_PAIR, T_CHAIN };

	switch (letter) {
	case 's':
		return f->subject;
	case 'e':
		return f->subject->inner;
	case 'k':
		return f->subject->key;
	case 'r':
		return g->context.result;
	case 'x':
		return f->other;
	case 'y':
		return f->other->inner;
	case 'z':
		return f->other->key;
	case 'a':
		return type_around(f->subject, ARRAY | FUNCTIONS);
	case 'o':
		return type_around(f->subject, NULLABLE);
	case 'm':
		return type_around(f->subject, MAP);
	case 'c':
		return type_around(f->subject, FUNCTION);
	default:
		return &types[fixed[strchr(fixed_letters, letter) - fixed_letters]];
	}
}

static void declare(struct generator *g, u32 name, const struct type *type, enum access access)
{
	vec_push(g->w.arena, &g->scope,
		 (struct variable){ name, type, access, g->context.function_depth, 0 });
}

/* A closure kept in a captured variable could reach itself. */
static void declare_var(struct generator *g, u32 name, const struct type *type)
{
	declare(g, name, type,
		type->classes & DATA && chance(g, g->shared_percent) ? SHARED : PLAIN);
}

static bool is_visible(const struct generator *g, const struct variable *variable)
{
	if (g->hide_code && variable->type->classes & CODE)
		return false;
	return variable->access == CONSTANT || variable->access == SHARED ||
	       variable->function_depth == g->context.function_depth;
}

static bool step_down(struct generator *g, struct place *place)
{
	const struct type *from = place->type;
	const struct field *field = &from->fields[below(g, FIELDS_MAX)];

	if (place->step_count == STEPS_MAX)
		return false;
	if (from->classes & PAIR)
		field = &from->fields[below(g, 2)];
	if (field->name)
		place->type = field->type;
	else if (from->classes & (ARRAY | FIXED | DEQUE | FUNCTIONS) ||
		 (from->key && chance(g, g->risky_percent)))
		place->type = from->inner;
	else
		return false;
	place->steps[place->step_count++] = (struct step){ from, field->name };
	return true;
}

/* A place of the type @exact, or without one a place that can change, of one of @classes. */
static bool find_place(struct generator *g, const struct type *exact, u32 classes,
		       struct place *place)
{
	for (u32 tries = 0; tries < min(3 * g->scope.count, 16U); tries++) {
		u32 root = below(g, g->scope.count);
		const struct variable *variable = &g->scope.items[root];

		if (!is_visible(g, variable) || (!exact && variable->access == CONSTANT))
			continue;
		*place = (struct place){ .root = root, .type = variable->type };
		do {
			if (exact ? place->type == exact :
				    place->type->classes & classes && chance(g, 60))
				return true;
		} while (step_down(g, place));
	}
	return false;
}

static struct variable *find_shared(struct generator *g)
{
	struct variable *chosen = NULL;
	u32 found = 0;

	vec_for_each(variable, &g->scope)
		if (variable->access == SHARED && !below(g, ++found))
			chosen = variable;
	return chosen;
}

static void mention(struct generator *g, struct variable *variable)
{
	variable->mentions++;
	emit(g, "v%u", variable->name);
}

static void index_expression(struct generator *g)
{
	if (chance(g, 60)) {
		emit(g, "%u", below(g, 3));
		return;
	}
	emit(g, "(");
	expression(g, &types[T_INT]);
	emit(g, " %s)", chance(g, g->risky_percent / 2) ? "% 5" : "& 1");
}

static void literal(struct generator *g, const struct type *type)
{
	u32 count = 0;

	while (count < LITERALS_MAX && type->literals[count])
		count++;
	if (count) {
		/* The first ones are the tame ones. */
		emit(g, "%s", type->literals[below(g, chance(g, 50) ? count : min(count, 4U))]);
	} else {
		g->expression_depth += 100;
		expression(g, type);
		g->expression_depth -= 100;
	}
}

static void emit_place(struct generator *g, const struct place *place)
{
	mention(g, &g->scope.items[place->root]);
	for (const struct step *step = place->steps; step < place->steps + place->step_count;
	     step++) {
		if (step->field) {
			emit(g, ".%s", step->field);
			continue;
		}
		emit(g, "[");
		if (step->from->key)
			literal(g, step->from->key);
		else
			index_expression(g);
		emit(g, "]");
	}
}

/* The holes that change the scope or the context, and write nothing. */
static const char *fill_scope_hole(struct generator *g, struct filling *f, const char *hole)
{
	switch (*hole) {
	case '+':
		declare(g, f->first_name + hole[1] - '1', type_named(g, f, hole[2]), CONSTANT);
		return hole + 3;
	case '=':
		declare_var(g, f->first_name + hole[1] - '1', type_named(g, f, hole[2]));
		return hole + 3;
	case '&':
		declare(g, f->first_name + hole[1] - '1', type_named(g, f, hole[2]), SHARED);
		return hole + 3;
	case '[':
		f->outer = g->context;
		f->outer_scope = g->scope.count;
		g->context = (struct context){ type_named(g, f, hole[1]),
					       f->outer.function_depth + 1, 0 };
		return hole + 2;
	case ']':
		g->context = f->outer;
		g->scope.count = f->outer_scope;
		break;
	case '-':
		g->scope.count = f->scope;
		break;
	default:
		g->context.loops += *hole == '(' ? 1 : -1;
	}
	return hole + 1;
}

/* Returns what follows the hole. */
static const char *fill_hole(struct generator *g, struct filling *f, const char *hole)
{
	switch (*hole) {
	case '1' ... '3':
		emit(g, "v%u", f->first_name + *hole - '1');
		break;
	case ':':
		emit(g, "%s", type_named(g, f, *++hole)->name);
		break;
	case '#':
		literal(g, type_named(g, f, *++hole));
		break;
	case '<':
		return writer_one_of(&g->w, hole + 1);
	case 'P':
		emit_place(g, &f->place);
		break;
	case 'V':
		mention(g, find_shared(g));
		break;
	case 'B':
		block(g, 1 + below(g, 3));
		break;
	case 'J':
		index_expression(g);
		break;
	case 'N':
		emit(g, "%u", f->subject->length);
		break;
	case 'C':
		emit(g, "%.*s", (int)strcspn(f->subject->name, "<"), f->subject->name);
		break;
	case 'K':
		expression(g, type_named(g, f, 'm')->key);
		break;
	case 'a' ... 'z':
		expression(g, type_named(g, f, *hole));
		break;
	default:
		return fill_scope_hole(g, f, hole);
	}
	return hole + 1;
}

static void fill(struct generator *g, const struct form *form, struct filling *f)
{
	f->scope = g->scope.count;
	f->first_name = g->names;
	g->names += 3;
	g->calls += !!(form->flags & CALLS);
	for (const char *c = form->text; *c;) {
		if (*c == '$')
			c = fill_hole(g, f, c + 1);
		else
			vec_push(g->w.arena, &g->w.text, *c++);
	}
	if (!(form->flags & DECLARES))
		g->scope.count = f->scope;
}

static const struct form *random_form(struct generator *g, const struct form *forms, u32 classes)
{
	const struct form *chosen = NULL;
	u32 total = 0;

	for (const struct form *form = forms; form->weight; form++) {
		if (!(form->subject & classes))
			continue;
		total += form->weight;
		if (below(g, total) < form->weight)
			chosen = form;
	}
	return chosen;
}

/* Whether @form suits this program and this spot, and has all that its holes need. */
static bool prepare(struct generator *g, const struct form *form, struct filling *f)
{
	if ((form->flags & RISKY && !chance(g, g->risky_percent)) ||
	    form->flags & (g->hot ? GROWS : HOT) || (form->flags & IN_LOOP && !g->context.loops))
		return false;
	f->other = random_type(g, form->other ?: ANY);
	for (const char *c = strchr(form->text, '$'); c; c = strchr(c + 1, '$')) {
		if ((c[1] == 'V' && !find_shared(g)) ||
		    (c[1] >= 'a' && c[1] <= 'z' && !type_named(g, f, c[1])))
			return false;
	}
	return true;
}

/* A captured variable is lent, or changed by code that reads it and calls, only under `lock`. */
static void lock_around(struct generator *g, u32 start, const struct place *place,
			const char *opening, const char *closing)
{
	emit_at(g, start,
		arena_printf(g->w.arena, "%slock v%u { ", opening,
			     g->scope.items[place->root].name));
	emit(g, " }%s", closing);
}

static bool call(struct generator *g, const struct function *function)
{
	u32 start = g->w.text.count;
	struct place place = { 0 };

	if (function->first_is_inout && (!find_place(g, function->parameters[0], 0, &place) ||
					 g->scope.items[place.root].access == CONSTANT))
		return false;
	g->calls++;
	emit(g, "p%lu_%u(", g->seed, function->name);
	for (u32 i = 0; i < function->parameter_count; i++) {
		emit(g, "%s", i ? ", " : function->first_is_inout ? "&" : "");
		if (!i && function->first_is_inout)
			emit_place(g, &place);
		else
			expression(g, function->parameters[i]);
	}
	emit(g, ")");
	if (function->first_is_inout && g->scope.items[place.root].access == SHARED)
		lock_around(g, start, &place, "(", ")");
	return true;
}

static bool call_for(struct generator *g, const struct type *result)
{
	vec_for_each(function, &g->functions)
		if (function->result == result && chance(g, 30))
			return call(g, function);
	return false;
}

static void expression(struct generator *g, const struct type *type)
{
	bool leaf = --g->holes_left < 0 || g->expression_depth >= 4 ||
		    chance(g, 15 + 22 * g->expression_depth);
	struct filling f = { .subject = type };
	const struct form *form;

	g->expression_depth++;
	if (leaf && g->expression_depth < 100 && chance(g, 85) &&
	    find_place(g, type, 0, &f.place)) {
		emit_place(g, &f.place);
	} else if (leaf && type->literals[0]) {
		literal(g, type);
	} else if (leaf || !call_for(g, type)) {
		do
			form = random_form(g, expressions, type->classes);
		while ((leaf && !(form->flags & LEAF)) || !prepare(g, form, &f));
		fill(g, form, &f);
	}
	g->expression_depth--;
}

static bool prepare_statement(struct generator *g, const struct form *form, struct filling *f)
{
	if ((form->flags & NESTS &&
	     (g->nesting >= (g->hot ? NESTING_MAX - 2U : NESTING_MAX) || g->holes_left < 0)) ||
	    (form->flags & OUTERMOST && (g->nesting > 1 || g->context.result)))
		return false;
	if (form->flags & CHANGES && !find_place(g, NULL, form->subject, &f->place))
		return false;
	f->subject = form->flags & CHANGES ? f->place.type : random_type(g, form->subject);
	return prepare(g, form, f);
}

static void statement(struct generator *g)
{
	u32 start = g->w.text.count, calls = g->calls, mentions;
	bool hide_code = g->hide_code;
	const struct variable *root;
	struct filling f = { 0 };
	const struct form *form;

	do
		form = random_form(g, statements, ~0U);
	while (!prepare_statement(g, form, &f));
	if (!(form->flags & CHANGES)) {
		fill(g, form, &f);
		return;
	}
	mentions = g->scope.items[f.place.root].mentions;
	g->hide_code |= !!(f.subject->classes & CODE);
	fill(g, form, &f);
	g->hide_code = hide_code;
	root = &g->scope.items[f.place.root];
	if (root->access == SHARED &&
	    (form->flags & LENDS || (root->mentions > mentions + 1 && g->calls != calls)))
		lock_around(g, start, &f.place, "", ";");
}

static void show(struct generator *g, const struct variable *variable)
{
	u32 classes = variable->type->classes;

	emit(g, "%s(v%u%s);\n", classes & MAP ? "show_map" : "print", variable->name,
	     classes & FUNCTION	 ? "(1)" :
	     classes & FUNCTIONS ? ".map(|f| f(2))" :
				   "");
}

/* Printing a variable makes it escape, so only some are shown. The caller ends their scope. */
static void block(struct generator *g, u32 count)
{
	bool outermost = !g->nesting && !g->context.result;
	u32 first = outermost ? 0 : g->scope.count, depth = g->expression_depth;

	g->nesting++;
	g->expression_depth = depth ? 1 : 0;
	while (count--) {
		statement(g);
		emit(g, "\n");
	}
	for (u32 i = first; i < g->scope.count; i++)
		if (outermost ? chance(g, 90) : !g->hot && chance(g, 50))
			show(g, &g->scope.items[i]);
	g->expression_depth = depth;
	g->nesting--;
}

/* A value that the optimiser cannot fold, or it would work most programs out as it compiles. */
static void unknown_variable(struct generator *g, const struct type *type)
{
	u32 name = g->names++;

	emit(g, "var v%u = opaque(", name);
	literal(g, type);
	emit(g, ");\n");
	declare_var(g, name, type);
}

/* More live numbers than either target has registers. */
static void crowd(struct generator *g)
{
	u32 count = 12 + below(g, 30), first = g->scope.count;

	for (u32 i = 0; i < count; i++) {
		unknown_variable(g, random_type(g, INTEGER | REAL));
		vec_last(&g->scope).access = PLAIN;
	}
	emit(g, "for lap in 0..3 {\n");
	for (u32 i = first; i < first + count; i++) {
		emit(g, "v%u = ", g->scope.items[i].name);
		expression(g, g->scope.items[i].type);
		emit(g, ";\n");
	}
	emit(g, "}\n");
	g->holes_left = HOLES_PER_FUNCTION / 2;
}

/* It calls only those before it. */
static void top_level_function(struct generator *g)
{
	struct function function = { .name = g->functions.count };

	function.result = random_type(g, ANY);
	function.parameter_count = 1 + below(g, chance(g, 15) ? PARAMETERS_MAX : 3);
	function.first_is_inout = chance(g, 30);
	emit(g, "fn p%lu_%u(", g->seed, function.name);
	for (u32 i = 0; i < function.parameter_count; i++) {
		bool inout = !i && function.first_is_inout;

		function.parameters[i] = random_type(g, inout ? DATA : ANY);
		emit(g, "%sv%u: %s",
		     i	   ? ", " :
		     inout ? "inout " :
			     "",
		     g->names, function.parameters[i]->name);
		declare(g, g->names++, function.parameters[i], inout ? INOUT : CONSTANT);
	}
	emit(g, ") -> %s {\n", function.result->name);
	g->context.result = function.result;
	g->holes_left = HOLES_PER_FUNCTION / 4;
	block(g, below(g, 4));
	expression(g, function.result);
	emit(g, "\n}\n");
	g->scope.count = 0;
	vec_push(g->w.arena, &g->functions, function);
}

static void call_each_function(struct generator *g)
{
	vec_for_each(function, &g->functions) {
		u32 name = g->names++;

		if (function->first_is_inout)
			unknown_variable(g, function->parameters[0]);
		emit(g, "let v%u = try { ", name);
		if (!call(g, function))
			literal(g, function->result);
		emit(g, " } catch e { ");
		literal(g, function->result);
		emit(g, " };\n");
		declare(g, name, function->result, CONSTANT);
	}
	g->holes_left = HOLES_PER_FUNCTION;
}

static void phrase(struct generator *g, const char *const *const *rules, char rule)
{
	const char *const *phrases = rules[(u8)rule];
	u32 count = 0;

	while (phrases[count])
		count++;
	for (const char *c = phrases[below(g, count)]; *c; c++) {
		if (*c == '@')
			phrase(g, rules, *++c);
		else if (*c == '#')
			emit(g, "%lu", g->seed);
		else
			vec_push(g->w.arena, &g->w.text, *c);
	}
}

static void program(struct generator *g)
{
	static const u32 risky_percents[] = { 0, 5, 15, 50 };

	g->risky_percent = risky_percents[below(g, ARRAY_SIZE(risky_percents))];
	g->shared_percent = 30 * below(g, 4);
	g->hot = chance(g, 4);
	for (u32 count = below(g, 4); count; count--)
		top_level_function(g);
	g->context.result = NULL;
	g->holes_left = HOLES_PER_FUNCTION;
	emit(g, "fn p%lu() {\n", g->seed);
	for (u32 i = 0; i < 4; i++)
		unknown_variable(g, i < 2 ? &types[T_INT] : random_type(g, DATA));
	call_each_function(g);
	if (chance(g, 12))
		crowd(g);
	block(g, 6 + below(g, 10));
	emit(g, "}\nprint(\"seed\", %lu);\n", g->seed);
	emit(g, "try { p%lu(); } catch e { print(\"ended by\", e.code, e.message); }\n", g->seed);
	if (chance(g, 50))
		phrase(g, loop_rules, 'K');
	if (chance(g, 12))
		phrase(g, desk_rules, 'K');
}

const char *generate_programs(struct arena *arena, u64 first, u64 count)
{
	struct generator g = { .w.arena = arena };

	emit(&g, "%s%s%s", prelude, loop_prelude, desk_prelude);
	for (u64 seed = first; seed < first + count; seed++) {
		g = (struct generator){ .w = g.w, .seed = seed };
		writer_seed(&g.w, seed);
		program(&g);
	}
	return writer_finish(&g.w);
}
