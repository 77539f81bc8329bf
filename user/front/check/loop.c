// SPDX-License-Identifier: MIT
/* Checks loops, and the jumps out of them. */
#include <string.h>

#include "front/check/check.h"
#include "value/tree/position.h"

static struct node *check_body(struct checker *checker, struct syntax *body, node_list *bindings)
{
	struct node *node = discard_value(checker, body, check_dropped(checker, body));

	return build_sequence(at(checker, body), bindings, node);
}

/* One round of a loop: @body if @condition holds, and otherwise the end. */
static struct node *build_round(struct builder builder, struct condition *condition,
				struct node *body)
{
	struct front_type *unit = builder.program->types.unit;

	return build_sequence(builder, &condition->before,
			      build(builder, TREE_IF, unit, condition->test, body,
				    build_leaf(builder, TREE_BREAK, unit)));
}

/* The tree's loops have no value, so each `break` leaves its own in a nullable temporary. */
static struct node *give_value(struct checker *checker, struct syntax *syntax, struct loop *loop,
			       struct node *node)
{
	struct front_type *type = join_finish(checker, loop->values), *nullable;
	struct builder builder = at(checker, syntax);
	node_list statements = { 0 };
	struct node *result;

	if (type->is_vague || type->role == ROLE_NEVER)
		type = settle_type(checker, loop->values->values.items->syntax,
				   build_constant(builder, type, 0))
			       ->type;
	nullable = types_wrap(checker->types, TYPE_NULLABLE, type);
	result = build_hoisted(builder, &statements, build_leaf(builder, TREE_NULL, nullable));
	vec_for_each(store, &loop->stores) {
		struct node *some = (*store)->operands[1];

		(*store)->operands[0] = build_place(builder, result->variable);
		some->operands[0] = convert_node(checker, syntax, some->operands[0], type);
		some->type = nullable;
	}
	nodes_append(builder, &statements, node);
	return build_sequence(builder, &statements,
			      with_flags(build(builder, TREE_UNWRAP, type, result), TREE_PROVEN));
}

struct node *check_while(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	bool is_endless =
		!syntax->left || (syntax->left->kind == SYNTAX_BOOL && syntax->left->integer);
	struct builder builder = at(checker, syntax);
	struct join values = { .hint = hint };
	struct condition condition = { 0 };
	u32 mark = checker->scope.count;
	struct node *body;
	struct loop loop;

	scope_enter_loop(checker, &loop, syntax->name);
	loop.values = syntax->left ? NULL : &values;
	if (!is_endless)
		condition = check_condition(checker, syntax->left);
	body = check_body(checker, syntax->right, &condition.bindings);
	scope_leave(checker, mark);
	scope_leave_loop(checker, &loop);
	if (!is_endless)
		body = build_round(builder, &condition, body);
	body = build(builder, TREE_LOOP,
		     is_endless && !loop.has_break ? special(checker, ROLE_NEVER) :
						     checker->types->unit,
		     body);
	if (loop.stores.count && loop.bare_break) {
		report_at(checker->compiler, loop.bare_break->span, "this `break` needs a value");
		report_help(checker->compiler, "another `break` of the same `loop` has one");
	}
	return loop.stores.count ? give_value(checker, syntax, &loop, body) : body;
}

/* The body of a `for` whose names take @values in each iteration. */
static struct node *check_iteration(struct checker *checker, struct syntax *syntax,
				    struct node *const *values, u32 count, bool is_nested)
{
	u32 mark = checker->scope.count;
	node_list bindings = { 0 };
	struct node *body;
	struct loop loop;

	if (count && syntax->list.count != count) {
		report_at(checker->compiler, syntax->list.items[0]->span,
			  "this loop takes %u name%s", count, plural(count));
		report_help(
			checker->compiler,
			count == 2 ?
				"write `for key, value in map`, or walk its `.keys()`" :
				"only a map and an array give two; a tuple is taken apart by `(a, b)`");
		count = 0;
	}
	scope_enter_loop(checker, &loop, syntax->name);
	loop.is_nested = is_nested;
	for (u32 i = 0; i < syntax->list.count; i++)
		scope_bind(checker, syntax->list.items[i],
			   count ? values[i] : error_node(checker, syntax), TOKEN_FOR, &bindings);
	body = check_body(checker, syntax->right, &bindings);
	scope_leave(checker, mark);
	scope_leave_loop(checker, &loop);
	return body;
}

static struct node *build_range(struct builder builder, struct variable *counter, struct node *from,
				struct node *to, struct node *body)
{
	struct node *range =
		build(builder, TREE_RANGE, builder.program->types.unit, from, to, body);

	range->variable = counter;
	return range;
}

static bool is_method(const struct syntax *syntax, const char *name)
{
	return syntax->kind == SYNTAX_METHOD && !strcmp(syntax->name->text, name);
}

/* The range under any `.rev()` and `.step(n)`, or NULL. */
static struct syntax *range_within(struct syntax *syntax)
{
	while (is_method(syntax, "rev") || is_method(syntax, "step"))
		syntax = syntax->left;
	return syntax->kind == SYNTAX_RANGE ? syntax : NULL;
}

/* The numbers first + k * stride, for k from 0 to last. Each is a u64 that wraps, so none overflows. */
struct progression {
	struct node *first, *stride, *last;
};

static struct node *build_wrapped(struct builder builder, struct front_type *type,
				  struct node *value)
{
	return value->type == type ? value :
				     with_flags(build(builder, TREE_CAST, type, value), TREE_WRAPS);
}

static struct node *build_arithmetic(struct builder builder, struct node *x, enum tree_binary op,
				     struct node *y)
{
	return with_sub(build(builder, TREE_BINARY, x->type, x, y), op);
}

static struct node *build_term(struct builder builder, const struct progression *numbers,
			       struct node *k)
{
	return build_arithmetic(builder, numbers->first, TREE_WRAP_ADD,
				build_arithmetic(builder, k, TREE_WRAP_MULTIPLY, numbers->stride));
}

static struct node *check_step(struct checker *checker, struct syntax *call)
{
	struct builder builder = at(checker, call);
	struct node *step = check_settled(checker, call->list.items[0], NULL);

	if (!kind_is_integer(step->type->kind))
		step = convert_node(checker, call->list.items[0], step, checker->types->integer);
	if (step->type != checker->types->integer)
		step = build(builder, TREE_CAST, checker->types->integer, step);
	return call_prelude(checker, builder, "checked_step", &step);
}

/* Applies each `.rev()` and `.step(n)` of @syntax, from the innermost. */
static void reshape(struct checker *checker, struct syntax *syntax, struct progression *numbers,
		    node_list *before)
{
	struct builder builder = at(checker, syntax);
	struct node *step;

	if (syntax->kind == SYNTAX_RANGE)
		return;
	reshape(checker, syntax->left, numbers, before);
	if (!has_arguments(checker, syntax, is_method(syntax, "step")))
		return;
	if (syntax->list.count) {
		step = build_hoisted(builder, before, check_step(checker, syntax));
		numbers->last =
			build_hoisted(builder, before,
				      build_arithmetic(builder, numbers->last, TREE_DIVIDE, step));
	} else {
		step = build_constant(builder, checker->types->word, UINT64_MAX);
		numbers->first =
			build_hoisted(builder, before, build_term(builder, numbers, numbers->last));
	}
	numbers->stride =
		build_hoisted(builder, before,
			      build_arithmetic(builder, numbers->stride, TREE_WRAP_MULTIPLY, step));
}

static struct node *check_reshaped_loop(struct checker *checker, struct syntax *syntax,
					struct node **bounds, bool is_inclusive)
{
	struct front_type *word = checker->types->word, *type = bounds[0]->type;
	struct builder builder = at(checker, syntax);
	struct variable *counter = build_temporary(builder, word);
	struct progression numbers = { .stride = build_constant(builder, word, 1) };
	struct node *value, *loop;
	node_list before = { 0 };

	for (u32 i = 0; i < 2; i++)
		bounds[i] = build_stable(builder, &before, bounds[i]);
	numbers.first = build_hoisted(builder, &before, build_wrapped(builder, word, bounds[0]));
	value = build_arithmetic(builder, build_wrapped(builder, word, bounds[1]),
				 TREE_WRAP_SUBTRACT, numbers.first);
	numbers.last =
		build_hoisted(builder, &before,
			      build_arithmetic(builder, value, TREE_WRAP_SUBTRACT,
					       build_constant(builder, word, !is_inclusive)));
	reshape(checker, syntax->left, &numbers, &before);
	value = build_wrapped(builder, type,
			      build_term(builder, &numbers, build_use(builder, counter)));
	loop = build_range(builder, counter, build_constant(builder, word, 0), numbers.last,
			   check_iteration(checker, syntax, &value, 1, false));
	loop = build(builder, TREE_IF, loop->type,
		     build_compare(builder, is_inclusive ? TREE_LESS_EQUAL : TREE_LESS, bounds[0],
				   bounds[1]),
		     with_flags(loop, TREE_INCLUSIVE), build_unit(builder));
	return build_sequence(builder, &before, loop);
}

static struct node *check_range_loop(struct checker *checker, struct syntax *syntax,
				     struct syntax *range)
{
	struct syntax *ends[] = { range->left, range->right };
	struct builder builder = at(checker, syntax);
	struct node *bounds[2], *count, *body;
	struct front_type *type = check_alike(checker, ends, 2, NULL, bounds);

	if (!kind_is_integer(type->kind) && !is_error(type)) {
		report_at(checker->compiler, range->span, "a range counts integers, found `%s`",
			  spell(checker, type));
		if (type->form == TYPE_NULLABLE)
			help_unwrap(checker, ends[bounds[0]->op == TREE_SOME], type);
		else
			report_help(checker->compiler,
				    "convert its ends with `as int`, or use `while`");
		type = special(checker, ROLE_ERROR);
	}
	if (range != syntax->left && !is_error(type))
		return check_reshaped_loop(checker, syntax, bounds,
					   range->token == TOKEN_RANGE_EQUAL);
	count = build_use(builder, build_temporary(builder, type));
	body = check_iteration(checker, syntax, &count, 1, false);
	return with_flags(build_range(builder, count->variable, bounds[0], bounds[1], body),
			  range->token == TOKEN_RANGE_EQUAL ? TREE_INCLUSIVE : 0);
}

/* Of an array that nothing can change, at an @index that is within it. */
static struct node *build_element(struct builder builder, struct node *array, struct node *index)
{
	return with_flags(build(builder, TREE_ELEMENT, inner_type(array->type), array, index),
			  TREE_PROVEN);
}

static struct node *build_length(struct builder builder, struct node *array)
{
	if (array->type->form == TYPE_FIXED)
		return build_fixed_length(builder, array);
	return with_sub(build(builder, TREE_BUILTIN, builder.program->types.integer, array),
			BUILTIN_LENGTH);
}

static struct node *build_count_up(struct builder builder, struct node *counter, struct node *array,
				   struct node *body)
{
	return build_range(builder, counter->variable, build_constant(builder, counter->type, 0),
			   build_length(builder, array), body);
}

/* A loop with two names gives the first the index of the element. */
static struct node *check_array_loop(struct checker *checker, struct syntax *syntax,
				     struct node *array, bool backward)
{
	struct builder builder = at(checker, syntax);
	struct node *counter =
		build_use(builder, build_temporary(builder, checker->types->integer));
	struct node *values[2] = { counter };
	const bool has_index = syntax->list.count > 1;

	if (backward)
		values[0] = build_arithmetic(
			builder,
			build_arithmetic(builder, build_length(builder, array), TREE_WRAP_SUBTRACT,
					 build_constant(builder, counter->type, 1)),
			TREE_WRAP_SUBTRACT, counter);
	values[1] = build_element(builder, array, values[0]);
	return build_count_up(
		builder, counter, array,
		check_iteration(checker, syntax, values + !has_index, 1 + has_index, false));
}

/* Walks the values of a container's leaf, and its keys if it has them. */
static struct node *check_leaf_loop(struct checker *checker, struct syntax *syntax,
				    struct node *const *arrays, u32 count)
{
	struct builder builder = at(checker, syntax);
	struct node *counter =
		build_use(builder, build_temporary(builder, checker->types->integer));
	struct node *elements[2] = { build_element(builder, arrays[0], counter) };

	if (count > 1)
		elements[1] = build_element(builder, arrays[1], counter);
	return build_count_up(builder, counter, arrays[0],
			      check_iteration(checker, syntax, elements, count, true));
}

/* Decodes as it goes, so it takes no memory and can be left early for nothing. */
static struct node *check_string_loop(struct checker *checker, struct syntax *syntax,
				      struct node *string, node_list *before)
{
	struct front_type *integer = checker->types->integer, *unit = checker->types->unit;
	struct builder builder = at(checker, syntax);
	struct node *offset = build_hoisted(builder, before, build_constant(builder, integer, 0));
	struct condition condition = { .test = build_compare(builder, TREE_LESS, offset,
							     build_length(builder, string)) };
	struct node *character, *next, *body;
	node_list round = { 0 };

	character = build(builder, TREE_BUILTIN, checker->types->character, string, offset);
	character = build_hoisted(builder, &round, with_sub(character, BUILTIN_STR_CHAR_AT));
	next = with_sub(build(builder, TREE_BUILTIN, integer, string, offset),
			BUILTIN_STR_CHAR_END);
	nodes_append(
		builder, &round,
		build(builder, TREE_ASSIGN, unit, build_place(builder, offset->variable), next));
	body = check_iteration(checker, syntax, &character, 1, false);
	return build(builder, TREE_LOOP, unit,
		     build_round(builder, &condition, build_sequence(builder, &round, body)));
}

static struct node *check_channel_loop(struct checker *checker, struct syntax *syntax,
				       struct node *channel)
{
	struct front_type *type = inner_type(channel->type);
	struct builder builder = at(checker, syntax);
	struct condition condition = { 0 };
	struct node *received, *message;

	received = build(builder, TREE_BUILTIN, types_wrap(checker->types, TYPE_NULLABLE, type),
			 channel);
	received->sub = channel->type->kind == KLO_KIND_CHANNEL ? BUILTIN_CHAN_RECV :
								  BUILTIN_SUBSCRIPTION_RECV;
	received = build_hoisted(builder, &condition.before, received);
	condition.test =
		build_not(builder, build(builder, TREE_IS_NULL, checker->types->boolean, received));
	message = with_flags(build(builder, TREE_UNWRAP, type, received), TREE_PROVEN);
	return build(builder, TREE_LOOP, checker->types->unit,
		     build_round(builder, &condition,
				 check_iteration(checker, syntax, &message, 1, false)));
}

/* What a `for` walks, and for a container which part of it and which way. */
struct walk {
	struct node *source;
	struct node *from, *to; /* positions */
	bool backward;
};

static void check_key_range(struct checker *checker, struct syntax *range, struct walk *walk,
			    node_list *before)
{
	struct front_type *integer = checker->types->integer;
	struct builder builder = at(checker, range);
	struct node *ends[2];

	if (!has_arguments(checker, range, 2))
		return;
	for (u32 i = 0; i < 2; i++) {
		ends[i] =
			check_typed(checker, range->list.items[i], inner_type(walk->source->type));
		ends[i] = build(builder, TREE_BUILTIN, integer, walk->source, ends[i]);
		ends[i] = build_hoisted(builder, before,
					with_sub(ends[i], BUILTIN_CONTAINER_POSITION));
	}
	walk->from = ends[0];
	walk->to = build_hoisted(
		builder, before,
		with_sub(build(builder, TREE_BINARY, integer, ends[0], ends[1]), TREE_MAX));
}

/* `.range(from, to)` and then `.rev()` are part of the loop, if the container has them. */
static struct walk check_walk(struct checker *checker, struct syntax *syntax, node_list *before)
{
	struct syntax *rev = is_method(syntax, "rev") ? syntax : NULL;
	struct syntax *inner = rev ? rev->left : syntax;
	struct syntax *range = is_method(inner, "range") ? inner : NULL;
	struct node *source = check_settled(checker, range ? range->left : inner, NULL);
	struct builder builder = at(checker, syntax);
	struct walk walk = {
		.from = build_constant(builder, checker->types->integer, 0),
		.to = build_constant(builder, checker->types->integer, POSITION_END),
	};

	if (range && !form_has(source->type->form, CONTAINER_ORDERED)) {
		source = check_method_on(checker, range, source, NULL);
		range = NULL;
	}
	if (rev && (is_array(source->type) || form_has(source->type->form, CONTAINER_ORDERED) ||
		    form_has(source->type->form, CONTAINER_SEQUENCE)))
		walk.backward = has_arguments(checker, rev, 0);
	else if (rev)
		source = check_method_on(checker, rev, source, NULL);
	walk.source = build_stable(builder, before, source);
	if (range)
		check_key_range(checker, range, &walk, before);
	return walk;
}

/*
 * The outer loop copies one leaf's keys and values to arrays, and the inner one walks those. So the
 * start takes constant time, and each round is that of a loop over an array.
 */
static struct node *check_container_loop(struct checker *checker, struct syntax *syntax,
					 const struct walk *walk, node_list *before)
{
	struct front_type *type = walk->source->type, *integer = checker->types->integer;
	struct node *start = walk->backward ? walk->to : walk->from;
	struct node *stop = walk->backward ? walk->from : walk->to;
	struct builder builder = at(checker, syntax);
	struct condition condition = { 0 };
	struct node *edge, *arrays[2], *place;
	const u32 count = form_has(type->form, CONTAINER_KEYED) ? 2 : 1;
	node_list round = { 0 };

	start = build_hoisted(builder, before, start);
	condition.test = build_compare(builder, TREE_NOT_EQUAL, start, stop);
	edge = build(builder, TREE_BUILTIN, integer, walk->source, start, stop);
	edge = build_hoisted(builder, &round, with_sub(edge, BUILTIN_CONTAINER_EDGE));
	for (u32 i = 0; i < count; i++) {
		arrays[i] = build(builder, TREE_BUILTIN,
				  types_wrap(checker->types, TYPE_ARRAY, members_of(type)[i].type),
				  walk->source, start, edge);
		arrays[i]->sub = i + 1 < count ? BUILTIN_CONTAINER_KEYS_BETWEEN :
						 BUILTIN_CONTAINER_VALUES_BETWEEN;
		arrays[i] = build_hoisted(builder, &round, arrays[i]);
	}
	place = build_place(builder, start->variable);
	nodes_append(builder, &round,
		     build(builder, TREE_ASSIGN, checker->types->unit, place, edge));
	return build(builder, TREE_LOOP, checker->types->unit,
		     build_round(builder, &condition,
				 build_sequence(builder, &round,
						check_leaf_loop(checker, syntax, arrays, count))));
}

static struct node *reject_sequence(struct checker *checker, struct syntax *syntax,
				    const struct front_type *type)
{
	if (!is_error(type)) {
		report_at(checker->compiler, syntax->left->span, "cannot loop over `%s`",
			  spell(checker, type));
		if (type->form == TYPE_NULLABLE)
			help_unwrap(checker, syntax->left, type);
		else if (type->kind == KLO_KIND_BROADCAST)
			report_help(checker->compiler, "loop over its `.subscribe()`");
		else
			report_help(
				checker->compiler,
				"`for` takes a range such as `0..n`, an array, a map, a deque or a channel");
	}
	return check_iteration(checker, syntax, NULL, 0, false);
}

struct node *check_for(struct checker *checker, struct syntax *syntax)
{
	struct builder builder = at(checker, syntax);
	struct node *source, *loop;
	node_list before = { 0 };
	struct front_type *type;
	struct walk walk;

	if (range_within(syntax->left))
		return check_range_loop(checker, syntax, range_within(syntax->left));
	walk = check_walk(checker, syntax->left, &before);
	source = walk.source;
	type = source->type;
	if (is_array(type)) {
		loop = check_array_loop(checker, syntax, source, walk.backward);
	} else if (form_has(type->form, CONTAINER_STABLE)) {
		loop = check_container_loop(checker, syntax, &walk, &before);
	} else if (type == checker->types->string) {
		loop = check_string_loop(checker, syntax, source, &before);
	} else if (type->kind == KLO_KIND_CHANNEL || type->kind == KLO_KIND_SUBSCRIPTION) {
		loop = check_channel_loop(checker, syntax, source);
	} else {
		loop = reject_sequence(checker, syntax, type);
	}
	return build_sequence(builder, &before, loop);
}

/* The ASSIGN of a `break`'s value, whose place and types give_value() fills in. */
static struct node *check_break_value(struct checker *checker, struct syntax *syntax,
				      struct loop *loop)
{
	struct builder builder = at(checker, syntax);
	struct node *some, *store;

	if (!loop->values) {
		report_at(checker->compiler, syntax->span,
			  "only a `loop` can be left with a value");
		report_help(checker->compiler,
			    "a `while` or a `for` may end by itself: assign the value to a `var`");
		return check_syntax(checker, syntax->left, special(checker, ROLE_ERROR));
	}
	some = build(builder, TREE_SOME, checker->types->unit,
		     check_syntax(checker, syntax->left, join_hint(loop->values)));
	join_add(checker, loop->values, syntax->left, &some->operands[0]);
	store = with_flags(build(builder, TREE_ASSIGN, checker->types->unit, some, some),
			   TREE_WRITES);
	nodes_append(builder, &loop->stores, store);
	return store;
}

struct node *check_jump(struct checker *checker, struct syntax *syntax)
{
	bool is_break = syntax->token == TOKEN_BREAK;
	struct loop *loop = checker->frame->loop;
	node_list before = { 0 };
	u32 skipped = 0;

	for (; loop && syntax->name && loop->label != syntax->name; loop = loop->outer)
		skipped += 1 + loop->is_nested + loop->open_selects;
	if (loop) {
		skipped += (is_break && loop->is_nested) + loop->open_selects;
		loop->has_break |= is_break;
		if (syntax->left)
			nodes_append(at(checker, syntax), &before,
				     check_break_value(checker, syntax, loop));
		else if (is_break)
			loop->bare_break = syntax;
	} else {
		report_at(checker->compiler, syntax->span, "`%s` outside %s",
			  token_text(syntax->token),
			  syntax->name ? "a loop with that label" : "a loop");
		report_help(checker->compiler, checker->frame->routine->parent ?
						       "it cannot leave a closure: use `return`" :
						       "put it in a `while` or a `for`");
	}
	return build_sequence(
		at(checker, syntax), &before,
		with_index(build_leaf(at(checker, syntax), is_break ? TREE_BREAK : TREE_CONTINUE,
				      special(checker, ROLE_NEVER)),
			   skipped));
}
