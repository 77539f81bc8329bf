// SPDX-License-Identifier: MIT
/* Checks blocks, loops, the jumps out of them, `lock` and `try`. */
#include <string.h>

#include "front/check/check.h"
#include "value/tree/position.h"

static struct node *check_initialiser(struct checker *checker, struct syntax *syntax,
				      struct front_type **type)
{
	struct node *value;

	*type = syntax->type ? resolve_type(checker, syntax->type) : NULL;
	value = *type ? check_typed(checker, syntax->left, *type) :
			check_settled(checker, syntax->left, NULL);
	*type = *type ?: value->type;
	return value;
}

static struct node *check_let(struct checker *checker, struct syntax *syntax)
{
	struct front_type *type;
	struct node *value = check_initialiser(checker, syntax, &type);

	return build_let(
		at(checker, syntax),
		scope_declare(checker, syntax->name, syntax_name_span(syntax), type, syntax->token),
		value);
}

/*
 * The variable is bound to `find(name) ?? publish_once(name, initialiser)`. For a `var`, what is
 * found or published is its cell, which any member of the run may use as if it had captured it.
 */
static struct node *check_shared(struct checker *checker, struct syntax *syntax)
{
	struct builder builder = at(checker, syntax);
	struct types *types = checker->types;
	bool is_var = syntax->token == TOKEN_VAR;
	struct node *name, *value, *found;
	struct front_type *type, *named;
	struct variable *variable;
	node_list before = { 0 };

	name = syntax->right ? build_stable(builder, &before,
					    check_typed(checker, syntax->right, types->string)) :
			       build_string(builder, syntax->name);
	value = check_initialiser(checker, syntax, &type);
	named = is_var ? types_wrap(types, TYPE_CELL, type) : type;
	found = build(builder, TREE_BUILTIN, types_wrap(types, TYPE_NULLABLE, named), name);
	found = build_hoisted(builder, &before, with_sub(found, BUILTIN_FIND_NAME));
	value = with_sub(build(builder, TREE_BUILTIN, named, value, name),
			 is_var ? BUILTIN_PUBLISH_CELL : BUILTIN_PUBLISH_ONCE);
	value = build(builder, TREE_IF, named, build(builder, TREE_IS_NULL, types->boolean, found),
		      value, with_flags(build(builder, TREE_UNWRAP, named, found), TREE_PROVEN));
	variable =
		scope_declare(checker, syntax->name, syntax_name_span(syntax), type, syntax->token);
	if (is_var) {
		variable->flags |= TREE_CELL | TREE_NAMED;
		variable->is_captured = checker->program->has_cells = true;
	}
	return build_let(builder, variable, build_sequence(builder, &before, value));
}

/* NULL if there is nothing to run. */
static struct node *check_statement(struct checker *checker, struct syntax *syntax)
{
	struct item *constant;

	switch (syntax->kind) {
	case SYNTAX_LET:
		return check_let(checker, syntax);
	case SYNTAX_SHARED:
		return check_shared(checker, syntax);
	case SYNTAX_FUNCTION:
		return check_nested_function(checker, syntax);
	case SYNTAX_CONST:
		constant = new_item(checker, syntax);
		evaluate_constant(checker, constant);
		scope_bind_item(checker, constant);
		return NULL;
	default:
		return check_dropped(checker, syntax);
	}
}

struct node *check_block(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct node **nodes = new_nodes(checker, syntax->list.count + 1);
	struct front_type *type = checker->types->unit;
	u32 mark = checker->scope.count, count = 0;

	vec_for_each(statement, &syntax->list) {
		struct node *node = check_statement(checker, *statement);

		if (!node)
			continue;
		nodes[count++] = node;
		if (node->type->role == ROLE_NEVER)
			type = node->type;
	}
	if (syntax->right) {
		nodes[count] = check_syntax(checker, syntax->right, hint);
		type = nodes[count++]->type;
	} else if (count && nodes[count - 1]->type->kind != KLO_KIND_NULL) {
		nodes[count++] = build_unit(at(checker, syntax));
	}
	scope_leave(checker, mark);
	return build_list(at(checker, syntax), TREE_BLOCK, type, nodes, count);
}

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

struct node *check_while(struct checker *checker, struct syntax *syntax)
{
	bool is_endless =
		!syntax->left || (syntax->left->kind == SYNTAX_BOOL && syntax->left->integer);
	struct builder builder = at(checker, syntax);
	struct condition condition = { 0 };
	u32 mark = checker->scope.count;
	struct node *body;
	struct loop loop;

	scope_enter_loop(checker, &loop, syntax->name);
	if (!is_endless)
		condition = check_condition(checker, syntax->left);
	body = check_body(checker, syntax->right, &condition.bindings);
	scope_leave(checker, mark);
	scope_leave_loop(checker, &loop);
	if (!is_endless)
		body = build_round(builder, &condition, body);
	return build(builder, TREE_LOOP,
		     is_endless && !loop.has_break ? special(checker, ROLE_NEVER) :
						     checker->types->unit,
		     body);
}

static struct variable *declare_loop_variable(struct checker *checker, struct syntax *name,
					      struct front_type *type)
{
	return scope_declare(checker, name->name, name->span, type, TOKEN_FOR);
}

/* The body of a `for` whose names take @values in each iteration. */
static struct node *check_iteration(struct checker *checker, struct syntax *syntax,
				    struct node *const *values, u32 count, bool is_nested)
{
	struct builder builder = at(checker, syntax);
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
				"only a map gives two; for an index, write `for i in 0..xs.len()`");
		count = 0;
	}
	scope_enter_loop(checker, &loop, syntax->name);
	loop.is_nested = is_nested;
	for (u32 i = 0; i < syntax->list.count; i++) {
		struct node *value = count ? values[i] : error_node(checker, syntax);
		struct variable *variable =
			declare_loop_variable(checker, syntax->list.items[i], value->type);

		nodes_append(builder, &bindings, build_let(builder, variable, value));
	}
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

static struct node *check_range_loop(struct checker *checker, struct syntax *syntax)
{
	struct syntax *range = syntax->left, *ends[] = { range->left, range->right };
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
	count = build_use(builder, build_temporary(builder, type));
	body = check_iteration(checker, syntax, &count, 1, false);
	return with_flags(build_range(builder, count->variable, bounds[0], bounds[1], body),
			  range->token == TOKEN_RANGE_EQUAL ? TREE_INCLUSIVE : 0);
}

/* Walks one array, or two of one length, that nothing can change. */
static struct node *check_array_loop(struct checker *checker, struct syntax *syntax,
				     struct node *const *arrays, u32 count, bool is_nested)
{
	struct front_type *integer = checker->types->integer;
	struct builder builder = at(checker, syntax);
	struct variable *index = build_temporary(builder, integer);
	struct node *elements[2];

	for (u32 i = 0; i < count; i++)
		elements[i] = with_flags(build(builder, TREE_ELEMENT, inner_type(arrays[i]->type),
					       arrays[i], build_use(builder, index)),
					 TREE_PROVEN);
	return build_range(
		builder, index, build_constant(builder, integer, 0),
		with_sub(build(builder, TREE_BUILTIN, integer, arrays[0]), BUILTIN_LENGTH),
		check_iteration(checker, syntax, elements, count, is_nested));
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
	received = build_hoisted(builder, &condition.before, with_sub(received, BUILTIN_CHAN_RECV));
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

static bool is_method(const struct syntax *syntax, const char *name)
{
	return syntax->kind == SYNTAX_METHOD && !strcmp(syntax->name->text, name);
}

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
	if (rev && (form_has(source->type->form, CONTAINER_ORDERED) ||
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
	u32 count = member_count(type);
	node_list round = { 0 };

	start = build_hoisted(builder, before, start);
	start->variable->flags = TREE_MUTABLE;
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
	place = with_flags(build(builder, TREE_PLACE, integer, start), TREE_WRITES);
	nodes_append(builder, &round,
		     build(builder, TREE_ASSIGN, checker->types->unit, place, edge));
	return build(builder, TREE_LOOP, checker->types->unit,
		     build_round(builder, &condition,
				 build_sequence(
					 builder, &round,
					 check_array_loop(checker, syntax, arrays, count, true))));
}

static struct node *reject_sequence(struct checker *checker, struct syntax *syntax,
				    const struct front_type *type)
{
	if (!is_error(type)) {
		report_at(checker->compiler, syntax->left->span, "cannot loop over `%s`",
			  spell(checker, type));
		if (type->form == TYPE_NULLABLE)
			help_unwrap(checker, syntax->left, type);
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

	if (syntax->left->kind == SYNTAX_RANGE)
		return check_range_loop(checker, syntax);
	walk = check_walk(checker, syntax->left, &before);
	source = walk.source;
	type = source->type;
	if (type->form == TYPE_ARRAY) {
		loop = check_array_loop(checker, syntax, &source, 1, false);
	} else if (form_has(type->form, CONTAINER_STABLE)) {
		loop = check_container_loop(checker, syntax, &walk, &before);
	} else if (type == checker->types->string) {
		source = build(builder, TREE_BUILTIN,
			       types_wrap(checker->types, TYPE_ARRAY, checker->types->character),
			       source);
		source = build_hoisted(builder, &before, with_sub(source, BUILTIN_STR_CHARS));
		loop = check_array_loop(checker, syntax, &source, 1, false);
	} else if (type->form == TYPE_CHANNEL) {
		loop = check_channel_loop(checker, syntax, source);
	} else {
		loop = reject_sequence(checker, syntax, type);
	}
	return build_sequence(builder, &before, loop);
}

struct node *check_jump(struct checker *checker, struct syntax *syntax)
{
	bool is_break = syntax->token == TOKEN_BREAK;
	struct loop *loop = checker->frame->loop;
	u32 skipped = 0;

	for (; loop && syntax->name && loop->label != syntax->name; loop = loop->outer)
		skipped += 1 + loop->is_nested;
	if (loop) {
		skipped += is_break && loop->is_nested;
		loop->has_break |= is_break;
	} else {
		report_at(checker->compiler, syntax->span, "`%s` outside %s",
			  token_text(syntax->token),
			  syntax->name ? "a loop with that label" : "a loop");
		report_help(checker->compiler, checker->frame->routine->parent ?
						       "it cannot leave a closure: use `return`" :
						       "put it in a `while` or a `for`");
	}
	return with_index(build_leaf(at(checker, syntax), is_break ? TREE_BREAK : TREE_CONTINUE,
				     special(checker, ROLE_NEVER)),
			  skipped);
}

static struct node *check_returned(struct checker *checker, struct syntax *syntax,
				   struct front_type *result)
{
	struct node *value;

	if (!syntax->left) {
		if (!can_convert(checker->types->unit, result)) {
			report_at(checker->compiler, syntax->span,
				  "this `return` needs a value of type `%s`",
				  spell(checker, result));
			report_help(checker->compiler, "write `return value;`");
		}
		return convert_node(checker, syntax, build_unit(at(checker, syntax)), result);
	}
	value = check_syntax(checker, syntax->left, result);
	if (result != checker->types->unit || can_convert(value->type, result))
		return convert_node(checker, syntax->left, value, result);
	report_at(checker->compiler, syntax->left->span,
		  "mismatched types: expected `()`, found `%s`", spell(checker, value->type));
	report_help(checker->compiler, checker->frame->is_program ?
					       "set the program's status with `exit(n)`" :
					       "declare the function's result with `->`");
	return value;
}

struct node *check_return(struct checker *checker, struct syntax *syntax)
{
	struct front_type *never = special(checker, ROLE_NEVER);
	struct join *results = checker->frame->results;
	struct builder builder = at(checker, syntax);
	struct node *node;

	if (!results) {
		node = check_returned(checker, syntax, checker->frame->routine->result);
		return build(builder, TREE_RETURN, never, node);
	}
	node = syntax->left ? check_syntax(checker, syntax->left, join_hint(results)) :
			      build_unit(builder);
	node = build(builder, TREE_RETURN, never, node);
	join_add(checker, results, syntax->left ?: syntax, &node->operands[0]);
	return node;
}

/* NULL unless @name is a `var`. */
static struct node *check_locked(struct checker *checker, struct syntax *name)
{
	struct variable *variable = scope_variable(name->name);
	struct node *use;

	if (variable && (variable->flags & (TREE_MUTABLE | TREE_INOUT)) == TREE_MUTABLE) {
		use = scope_use(checker, name, variable);
		variable->flags |= TREE_CELL;
		checker->program->has_cells = true;
		scope_note_lock(checker, variable);
		return use;
	}
	if (!variable && !scope_item(checker, name->name)) {
		scope_report_unknown(checker, name);
		return NULL;
	}
	report_at(checker->compiler, name->span, "cannot lock `%s`: it is not a `var`",
		  name->name->text);
	report_help(checker->compiler,
		    variable && variable->flags ?
			    "lock the variable in the caller, around the call" :
			    "what never changes needs no lock; otherwise declare it with `var`");
	return NULL;
}

static bool is_named_earlier(const syntax_list *names, u32 index)
{
	for (u32 i = 0; i < index; i++)
		if (names->items[i]->name == names->items[index]->name)
			return true;
	return false;
}

struct node *check_lock(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct node **operands = new_nodes(checker, syntax->list.count + 1);
	u32 count = 0;

	if (syntax->list.count > LIMIT_LOCKED)
		report_limit(checker->compiler, syntax->list.items[LIMIT_LOCKED]->span,
			     "variables in one `lock`", LIMIT_LOCKED);
	for (u32 i = 0; i < syntax->list.count; i++) {
		if (is_named_earlier(&syntax->list, i))
			continue;
		operands[count] = check_locked(checker, syntax->list.items[i]);
		count += !!operands[count];
	}
	operands[count] = check_syntax(checker, syntax->right, hint);
	return build_list(at(checker, syntax), TREE_LOCK, operands[count]->type, operands,
			  count + 1);
}

static struct node *check_handler(struct checker *checker, struct syntax *syntax,
				  struct front_type *hint, struct variable **error)
{
	u32 mark = checker->scope.count;
	struct node *handler;

	*error = syntax->name ? scope_declare(checker, syntax->name, syntax->right->span,
					      checker->types->caught, TOKEN_CATCH) :
				build_temporary(at(checker, syntax), checker->types->caught);
	handler = check_syntax(checker, syntax->right, hint);
	scope_leave(checker, mark);
	return handler;
}

struct node *check_try(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	bool handler_first = syntax->right->flexibility < syntax->left->flexibility;
	struct node *body = NULL, *handler = NULL, *node;
	struct join join = { .hint = hint };
	struct variable *error = NULL;

	for (int turn = 0; turn < 2; turn++) {
		if (turn == handler_first) {
			body = check_syntax(checker, syntax->left, join_hint(&join));
			join_add(checker, &join, syntax->left, &body);
		} else {
			handler = check_handler(checker, syntax, join_hint(&join), &error);
			join_add(checker, &join, syntax->right, &handler);
		}
	}
	hint = join_finish(checker, &join);
	node = build(at(checker, syntax), TREE_TRY, hint, body, handler);
	node->variable = error;
	return node;
}
