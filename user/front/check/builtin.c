// SPDX-License-Identifier: MIT
/* Checks calls of the built-in functions. */
#include <string.h>

#include "front/check/check.h"

#define ANY_COUNT UINT8_MAX

/* In place of a kind. That of an array stands for [str]. */
#define BYTES UINT8_MAX

struct builtin_call {
	struct checker *checker;
	struct syntax *syntax;
	struct syntax **arguments;
	const struct intrinsic *intrinsic;
	struct front_type *hint;
	struct builder builder;
};

struct intrinsic {
	const char *name;
	struct node *(*check)(const struct builtin_call *call);
	u8 arguments;
	u8 operation; /* a built-in, or an operator of the tree */
	/* For check_simple(), the kinds of its first argument and its result. */
	u8 argument;
	u8 result;
};

static struct node *build_call(const struct builtin_call *call, enum builtin builtin,
			       struct front_type *type, struct node *const *operands)
{
	if (builtin_info[builtin].flags & BUILTIN_OPTIONAL)
		type = types_wrap(call->checker->types, TYPE_NULLABLE, type);
	if (builtin_info[builtin].flags & BUILTIN_NO_RETURN)
		type = special(call->checker, ROLE_NEVER);
	return with_sub(build_list(call->builder, TREE_BUILTIN, type, operands,
				   builtin_info[builtin].operands),
			builtin);
}

static struct front_type *type_of_kind(struct types *types, u8 kind)
{
	switch (kind) {
	case KLO_KIND_INT64:
		return types->integer;
	case KLO_KIND_FLOAT64:
		return types->floating;
	case KLO_KIND_DECIMAL:
		return types->decimal;
	case KLO_KIND_STRING:
		return types->string;
	case KLO_KIND_BOOL:
		return types->boolean;
	case KLO_KIND_CHAR:
		return types->character;
	case BYTES:
		return types_wrap(types, TYPE_ARRAY, types->byte);
	case KLO_KIND_SUBSCRIPTION:
		return types_endpoint(types, kind, types->departure);
	case KLO_KIND_ARRAY:
		return types_wrap(types, TYPE_ARRAY, types->string);
	default:
		return types->unit;
	}
}

static struct node *check_simple(const struct builtin_call *call)
{
	const struct intrinsic *intrinsic = call->intrinsic;
	struct types *types = call->checker->types;
	struct node *arguments[2] = { NULL };

	if (intrinsic->operation == BUILTIN_READ_LINE)
		note_change(call->checker, CHANGE_READ_LINE);
	for (u32 i = 0; i < intrinsic->arguments; i++)
		arguments[i] = check_typed(call->checker, call->arguments[i],
					   type_of_kind(types, intrinsic->argument));
	return build_call(call, intrinsic->operation, type_of_kind(types, intrinsic->result),
			  arguments);
}

static struct node *check_parse_int(const struct builtin_call *call)
{
	struct checker *checker = call->checker;
	const bool has_radix = call->syntax->list.count == 2;
	struct node *operands[2];

	if (!has_radix && !has_arguments(checker, call->syntax, 1))
		return error_node(checker, call->syntax);
	operands[0] = check_typed(checker, call->arguments[0], checker->types->string);
	if (has_radix)
		operands[1] = check_typed(checker, call->arguments[1], checker->types->integer);
	return build_call(call, has_radix ? BUILTIN_PARSE_RADIX : BUILTIN_PARSE_INT,
			  checker->types->integer, operands);
}

static struct node *check_line(const struct builtin_call *call)
{
	struct checker *checker = call->checker;
	node_list parts = { 0 };
	struct node *line;

	vec_for_each(argument, &call->syntax->list) {
		if (parts.count)
			nodes_append(
				call->builder, &parts,
				build_string(call->builder, intern_string(checker->compiler, " ")));
		nodes_append(call->builder, &parts, check_printable(checker, *argument));
	}
	if (!parts.count)
		line = build_string(call->builder, intern_string(checker->compiler, ""));
	else if (parts.count == 1 && parts.items[0]->type == checker->types->string)
		line = parts.items[0];
	else
		line = build_list(call->builder, TREE_FORMAT, checker->types->string, parts.items,
				  parts.count);
	return build_call(call, call->intrinsic->operation, checker->types->unit, &line);
}

static struct node *check_write(const struct builtin_call *call)
{
	struct node *value = check_printable(call->checker, call->arguments[0]);
	struct types *types = call->checker->types;

	if (value->type != types->string && !is_bytes(value->type))
		value = build(call->builder, TREE_FORMAT, types->string, value);
	return build_call(call, BUILTIN_WRITE, types->unit, &value);
}

static struct node *check_write_file(const struct builtin_call *call)
{
	struct checker *checker = call->checker;
	struct front_type *bytes = type_of_kind(checker->types, BYTES);
	struct node *operands[2];

	operands[0] = check_typed(checker, call->arguments[0], checker->types->string);
	operands[1] = check_syntax(checker, call->arguments[1], bytes);
	if (operands[1]->type != checker->types->string)
		operands[1] = convert_node(checker, call->arguments[1], operands[1], bytes);
	return build_call(call, BUILTIN_WRITE_FILE, checker->types->unit, operands);
}

static struct node *check_to_str(const struct builtin_call *call)
{
	struct node *value = check_printable(call->checker, call->arguments[0]);

	return build_call(call, BUILTIN_TO_STR, call->checker->types->string, &value);
}

static struct node *reject_argument(const struct builtin_call *call, u32 index,
				    const struct front_type *type, const char *wanted,
				    const char *help)
{
	struct checker *checker = call->checker;

	if (!is_error(type)) {
		report_at(checker->compiler, call->arguments[index]->span,
			  "`%s` needs %s, found `%s`", call->intrinsic->name, wanted,
			  spell(checker, type));
		if (type->form == TYPE_NULLABLE)
			help_unwrap(checker, call->arguments[index], type);
		else
			report_help(checker->compiler, "%s", help);
	}
	return error_node(checker, call->syntax);
}

/* abs, min and max. */
static struct node *check_numeric(const struct builtin_call *call)
{
	u32 count = call->intrinsic->arguments;
	struct node *operands[2];
	struct front_type *type = check_alike(call->checker, call->arguments, count,
					      without_nulls(call->hint), operands);

	if (!is_number(type))
		return reject_argument(call, count > 1 && operands[0]->op == TREE_SOME, type,
				       "a number", "it takes integers, floats or decimals");
	return with_sub(build_list(call->builder, count == 1 ? TREE_UNARY : TREE_BINARY, type,
				   operands, count),
			call->intrinsic->operation);
}

/* What does the work of a float's built-in for a decimal; @builtin itself if nothing does. */
static enum builtin decimal_form(enum builtin builtin)
{
	switch (builtin) {
	case BUILTIN_FLOOR:
		return BUILTIN_DECIMAL_FLOOR;
	case BUILTIN_CEIL:
		return BUILTIN_DECIMAL_CEIL;
	case BUILTIN_ROUND:
		return BUILTIN_DECIMAL_ROUND;
	default:
		return builtin;
	}
}

static struct node *check_float_function(const struct builtin_call *call)
{
	struct front_type *hint = without_nulls(call->hint), *type;
	enum builtin builtin = call->intrinsic->operation;
	bool rounds = decimal_form(builtin) != builtin;
	struct types *types = call->checker->types;
	struct node *operands[2];

	if (!hint || !(kind_is_float(hint->kind) || (rounds && hint == types->decimal)))
		hint = types->floating;
	for (u32 i = 0; i < call->intrinsic->arguments; i++)
		if (!call->arguments[i]->flexibility)
			hint = NULL;
	type = check_alike(call->checker, call->arguments, call->intrinsic->arguments, hint,
			   operands);
	if (rounds && type == types->decimal)
		builtin = decimal_form(builtin);
	else if (!kind_is_float(type->kind))
		return reject_argument(call, 0, type, "a float", "convert it with `as float`");
	return build_call(call, builtin, type, operands);
}

static struct node *check_fail(const struct builtin_call *call)
{
	struct checker *checker = call->checker;
	struct node *reason = check_syntax(checker, call->arguments[0], checker->types->string);

	if (reason->type == checker->types->caught)
		return build_call(call, BUILTIN_FAIL_AGAIN, NULL, &reason);
	reason = convert_node(checker, call->arguments[0], reason, checker->types->string);
	return build_call(call, BUILTIN_FAIL, NULL, &reason);
}

/* `assert(a == b)` keeps both values, to show them. */
static struct node *assert_equal(const struct builtin_call *call, const struct node *comparison,
				 struct node *message)
{
	struct builder builder = call->builder;
	struct node *left = comparison->operands[0], *operands[3], *test;
	node_list before = { 0 };

	operands[0] = build_stable(builder, &before, left);
	operands[1] = comparison->op == TREE_IS_NULL ?
			      build_leaf(builder, TREE_NULL, left->type) :
			      build_stable(builder, &before, comparison->operands[1]);
	operands[2] = message;
	test = build_list(builder, comparison->op, comparison->type, operands, comparison->count);
	return build_sequence(builder, &before,
			      build(builder, TREE_IF, call->checker->types->unit,
				    with_sub(test, comparison->sub), build_unit(builder),
				    with_sub(build_list(builder, TREE_BUILTIN,
							call->checker->types->unit, operands, 3),
					     BUILTIN_FAIL_UNEQUAL)));
}

static struct node *check_assert(const struct builtin_call *call)
{
	struct checker *checker = call->checker;
	struct compiler *compiler = checker->compiler;
	struct node *condition, *message;
	const char *text;

	if (call->syntax->list.count != 2 && !has_arguments(checker, call->syntax, 1))
		return error_node(checker, call->syntax);
	condition = check_typed(checker, call->arguments[0], checker->types->boolean);
	if (call->syntax->list.count == 2) {
		message = check_typed(checker, call->arguments[1], checker->types->string);
	} else {
		text = source_quote(compiler, call->arguments[0]->span, NULL);
		text = arena_printf(&compiler->arena, "assertion failed%s%s", text ? ": " : "",
				    text ?: "");
		message = build_string(call->builder, intern_string(compiler, text));
		if (condition->op == TREE_IS_NULL ||
		    (condition->op == TREE_BINARY && condition->sub == TREE_EQUAL))
			return assert_equal(call, condition, message);
	}
	return build_assertion(call->builder, condition, true, message);
}

/* The task or subscription that is @type, or is in its arrays and tuples. Else NULL. */
static const struct front_type *find_task_bound(const struct front_type *type)
{
	const struct front_type *found = NULL;

	if (type->form == TYPE_TASK || type->kind == KLO_KIND_SUBSCRIPTION)
		return type;
	if (type->form == TYPE_ARRAY || is_tuple(type))
		for (u32 i = 0; i < member_count(type) && !found; i++)
			found = find_task_bound(members_of(type)[i].type);
	return found;
}

/* Any other value that holds one is found when it is transferred. */
static void forbid_captured_tasks(const struct builtin_call *call, const struct routine *closure)
{
	struct compiler *compiler = call->checker->compiler;

	vec_for_each(capture, &closure->captures) {
		const struct variable *variable = (*capture)->variable;
		const struct front_type *type = find_task_bound(variable->type);
		const bool is_task = has_form(type, TYPE_TASK);

		if (!type)
			continue;
		report_at(compiler, call->arguments[0]->function->span,
			  "this closure captures `%s`, but a %s cannot cross to another task",
			  variable->name->text, is_task ? "task" : "subscription");
		report_help(compiler,
			    is_task ? "await it here and capture the result, or use a channel" :
				      "capture the broadcast, and subscribe in the closure");
		report_note(compiler, variable->span, "`%s` is a `%s`", variable->name->text,
			    spell(call->checker, variable->type));
		return;
	}
}

static struct node *check_start(const struct builtin_call *call)
{
	struct checker *checker = call->checker;
	struct front_type *task = without_nulls(call->hint), *type;
	struct syntax *argument = call->arguments[0];
	struct node *job;

	type = has_form(task, TYPE_TASK) ? inner_type(task) : special(checker, ROLE_HOLE);
	job = check_settled(checker, argument, types_wrap(checker->types, TYPE_FUNCTION, type));
	type = job->type;
	if (type->form != TYPE_FUNCTION || member_count(type) != 1 || type->is_async)
		return reject_argument(
			call, 0, type, "a plain function with no parameters",
			type->is_async ? "an `async` function starts its own task: just call it" :
					 "put the work in a closure: `|| work(arguments)`");
	if (argument->kind == SYNTAX_CLOSURE) {
		forbid_captured_tasks(call, job->routine);
		scope_watch_task(checker, argument, job->routine);
	}
	return build_call(call, call->intrinsic->operation,
			  types_wrap(checker->types, TYPE_TASK, result_type(type)), &job);
}

static struct node *check_publish(const struct builtin_call *call)
{
	bool gives_winner = call->intrinsic->operation == BUILTIN_PUBLISH_ONCE;
	struct checker *checker = call->checker;
	struct node *operands[2];
	node_list before = { 0 };

	operands[1] =
		build_stable(call->builder, &before,
			     check_typed(checker, call->arguments[0], checker->types->string));
	operands[0] = check_settled(checker, call->arguments[1], gives_winner ? call->hint : NULL);
	return build_sequence(call->builder, &before,
			      build_call(call, call->intrinsic->operation,
					 gives_winner ? operands[0]->type : checker->types->unit,
					 operands));
}

/* Those whose result takes its type from the context, which must have their kind if they have one. */
static struct node *check_contextual(const struct builtin_call *call)
{
	const struct intrinsic *intrinsic = call->intrinsic;
	const struct container_info *container = form_container(container_by_name(intrinsic->name));
	struct front_type *type = intrinsic->result ? without_nulls(call->hint) : call->hint;
	struct node *node = check_simple(call);
	struct checker *checker = call->checker;

	if (is_complete(type) && (!intrinsic->result || type->kind == intrinsic->result)) {
		node->type = type;
		return node;
	}
	if (!is_error(type)) {
		report_at(checker->compiler, call->syntax->span, "cannot infer the type of `%s`",
			  quote(checker, call->syntax));
		report_help(checker->compiler,
			    "state it where the value goes, as in `let x: %s = %s;`",
			    container				    ? container->example :
			    intrinsic->result == KLO_KIND_CHANNEL   ? "chan<int>" :
			    intrinsic->result == KLO_KIND_BROADCAST ? "broadcast<int>" :
								      "fn(int) -> int",
			    quote(checker, call->syntax));
	}
	return error_node(checker, call->syntax);
}

static const struct intrinsic intrinsics[] = {
	{ "print", check_line, ANY_COUNT, BUILTIN_PRINT, 0, 0 },
	{ "eprint", check_line, ANY_COUNT, BUILTIN_EPRINT, 0, 0 },
	{ "to_str", check_to_str, 1, 0, 0, 0 },
	{ "abs", check_numeric, 1, TREE_ABS, 0, 0 },
	{ "min", check_numeric, 2, TREE_MIN, 0, 0 },
	{ "max", check_numeric, 2, TREE_MAX, 0, 0 },
	{ "sqrt", check_float_function, 1, BUILTIN_SQRT, 0, 0 },
	{ "floor", check_float_function, 1, BUILTIN_FLOOR, 0, 0 },
	{ "ceil", check_float_function, 1, BUILTIN_CEIL, 0, 0 },
	{ "round", check_float_function, 1, BUILTIN_ROUND, 0, 0 },
	{ "pow", check_float_function, 2, BUILTIN_POW, 0, 0 },
	{ "exp", check_float_function, 1, BUILTIN_EXP, 0, 0 },
	{ "log", check_float_function, 1, BUILTIN_LOG, 0, 0 },
	{ "sin", check_float_function, 1, BUILTIN_SIN, 0, 0 },
	{ "cos", check_float_function, 1, BUILTIN_COS, 0, 0 },
	{ "fail", check_fail, 1, 0, 0, 0 },
	{ "assert", check_assert, ANY_COUNT, 0, 0, 0 },
	{ "spawn", check_start, 1, BUILTIN_SPAWN, 0, 0 },
	{ "submit", check_start, 1, BUILTIN_SUBMIT, 0, 0 },
	{ "publish", check_publish, 2, BUILTIN_PUBLISH, 0, 0 },
	{ "publish_once", check_publish, 2, BUILTIN_PUBLISH_ONCE, 0, 0 },
	{ "names", check_simple, 0, BUILTIN_NAMES, 0, KLO_KIND_ARRAY },
	{ "lookup", check_contextual, 1, BUILTIN_LOOKUP, KLO_KIND_STRING, 0 },
#define CONTAINER(id, name, example, traits)                                             \
	{ #name,                                                                         \
	  check_contextual,                                                              \
	  !!((traits)&CONTAINER_EVICTS),                                                 \
	  (traits)&CONTAINER_EVICTS ? BUILTIN_CONTAINER_BOUNDED : BUILTIN_CONTAINER_NEW, \
	  KLO_KIND_INT64,                                                                \
	  KLO_KIND_##id },
#include "heap/container_list.h"
#undef CONTAINER
	{ "chan", check_contextual, 1, BUILTIN_CHAN_NEW, KLO_KIND_INT64, KLO_KIND_CHANNEL },
	{ "broadcast", check_contextual, 1, BUILTIN_BROADCAST_NEW, KLO_KIND_INT64,
	  KLO_KIND_BROADCAST },
	{ "lossy_broadcast", check_contextual, 2, BUILTIN_BROADCAST_NEW_LOSSY, KLO_KIND_INT64,
	  KLO_KIND_BROADCAST },
	{ "departures", check_simple, 0, BUILTIN_DEPARTURES, 0, KLO_KIND_SUBSCRIPTION },
	{ "unpublish", check_simple, 1, BUILTIN_UNPUBLISH, KLO_KIND_STRING, KLO_KIND_NULL },
	{ "parse_int", check_parse_int, ANY_COUNT, 0, 0, 0 },
	{ "parse_float", check_simple, 1, BUILTIN_PARSE_FLOAT, KLO_KIND_STRING, KLO_KIND_FLOAT64 },
	{ "parse_decimal", check_simple, 1, BUILTIN_PARSE_DECIMAL, KLO_KIND_STRING,
	  KLO_KIND_DECIMAL },
	{ "from_utf8", check_simple, 1, BUILTIN_FROM_UTF8, BYTES, KLO_KIND_STRING },
	{ "random", check_simple, 1, BUILTIN_RANDOM, KLO_KIND_INT64, KLO_KIND_INT64 },
	{ "random_float", check_simple, 0, BUILTIN_RANDOM_FLOAT, 0, KLO_KIND_FLOAT64 },
	{ "args", check_simple, 0, BUILTIN_ARGS, 0, KLO_KIND_ARRAY },
	{ "read_line", check_simple, 0, BUILTIN_READ_LINE, 0, KLO_KIND_STRING },
	{ "read_bytes", check_simple, 1, BUILTIN_READ_BYTES, KLO_KIND_INT64, BYTES },
	{ "write", check_write, 1, 0, 0, 0 },
	{ "read_file", check_simple, 1, BUILTIN_READ_FILE, KLO_KIND_STRING, BYTES },
	{ "write_file", check_write_file, 2, 0, 0, 0 },
	{ "env", check_simple, 1, BUILTIN_ENV, KLO_KIND_STRING, KLO_KIND_STRING },
	{ "exit", check_simple, 1, BUILTIN_EXIT, KLO_KIND_INT64, KLO_KIND_NULL },
	{ "now_ns", check_simple, 0, BUILTIN_NOW_NS, 0, KLO_KIND_INT64 },
	{ "wall_ns", check_simple, 0, BUILTIN_WALL_NS, 0, KLO_KIND_INT64 },
	{ "sleep_ms", check_simple, 1, BUILTIN_SLEEP_MS, KLO_KIND_INT64, KLO_KIND_NULL },
	{ "attempts", check_simple, 0, BUILTIN_ATTEMPTS, 0, KLO_KIND_INT64 },
	{ "pid", check_simple, 0, BUILTIN_PID, 0, KLO_KIND_INT64 },
	{ "pin_cpu", check_simple, 1, BUILTIN_PIN_CPU, KLO_KIND_INT64, KLO_KIND_NULL },
	{ "real_time", check_simple, 0, BUILTIN_REAL_TIME, 0, KLO_KIND_NULL },
	{ "gc", check_simple, 0, BUILTIN_GC, 0, KLO_KIND_NULL },
};

/* Only the prelude sees these. */
static const struct intrinsic private_intrinsics[] = {
	/* An empty array that can take so many elements. */
	{ "with_room", check_contextual, 1, BUILTIN_ARRAY_WITH_ROOM, KLO_KIND_INT64,
	  KLO_KIND_ARRAY },
	{ "is_letter", check_simple, 1, BUILTIN_CHAR_IS_LETTER, KLO_KIND_CHAR, KLO_KIND_BOOL },
	{ "is_white_space", check_simple, 1, BUILTIN_CHAR_IS_SPACE, KLO_KIND_CHAR, KLO_KIND_BOOL },
	{ "out_of_range", check_simple, 1, BUILTIN_FAIL_RANGE, KLO_KIND_STRING, KLO_KIND_NULL },
};

void define_builtins(struct checker *checker)
{
	for (size_t i = 0; i < ARRAY_SIZE(intrinsics); i++)
		intern_string(checker->compiler, intrinsics[i].name)->builtin = &intrinsics[i];
}

const struct intrinsic *find_builtin(const struct checker *checker, const struct name *name)
{
	if (name->binding || scope_item(checker, name))
		return NULL;
	for (size_t i = 0; in_prelude(checker) && i < ARRAY_SIZE(private_intrinsics); i++)
		if (!strcmp(private_intrinsics[i].name, name->text))
			return &private_intrinsics[i];
	return name->builtin;
}

struct node *call_builtin(struct checker *checker, struct syntax *call,
			  const struct intrinsic *intrinsic, struct front_type *hint)
{
	if (intrinsic->arguments != ANY_COUNT &&
	    !has_arguments(checker, call, intrinsic->arguments))
		return error_node(checker, call);
	return intrinsic->check(&(struct builtin_call){
		.checker = checker,
		.syntax = call,
		.arguments = call->list.items,
		.intrinsic = intrinsic,
		.hint = hint,
		.builder = at(checker, call),
	});
}
