// SPDX-License-Identifier: MIT
/* Checks the bodies of functions, of their generic instances and of closures. */
#include "front/check/check.h"

/* A longer one would be copied into the name of each of its closures. */
#define LONGEST_OUTER_NAME 64

struct routine *new_routine(struct checker *checker, struct name *name, u32 position)
{
	struct routine *routine = arena_new(&checker->compiler->arena, struct routine);

	routine->name = name;
	routine->position = position;
	vec_push(&checker->compiler->arena, &checker->program->routines, routine);
	return routine;
}

static struct front_type *parameter_type(struct checker *checker, struct syntax *parameter,
					 struct front_type *hint, u32 index)
{
	struct front_type *offered = NULL;

	if (parameter->type)
		return resolve_type(checker, parameter->type);
	if (has_form(hint, TYPE_FUNCTION) && index + 1 < member_count(hint))
		offered = members_of(hint)[index].type;
	if (is_complete(offered))
		return offered;
	if (!is_error(hint)) {
		report_at(checker->compiler, parameter->span, "cannot infer the type of `%s`",
			  parameter->right ? quote(checker, parameter) : parameter->name->text);
		report_help(checker->compiler, "state it, as in `|%s: %s|`",
			    quote(checker, parameter), parameter->right ? "(int, str)" : "int");
	}
	return special(checker, ROLE_ERROR);
}

static void declare_parameters(struct checker *checker, struct syntax_function *function,
			       struct front_type *hint)
{
	struct compiler *compiler = checker->compiler;
	struct routine *routine = checker->frame->routine;

	if (function->parameters.count > LIMIT_PARAMETERS)
		report_limit(compiler, function->span, "parameters", LIMIT_PARAMETERS);
	for (u32 i = 0; i < function->parameters.count; i++) {
		struct syntax *parameter = function->parameters.items[i];
		struct variable *twin = scope_variable(parameter->name);
		bool is_inout = parameter->token == TOKEN_INOUT;

		if (twin && twin->owner == routine) {
			report_at(compiler, syntax_name_span(parameter),
				  "two parameters are named `%s`", parameter->name->text);
			report_help(compiler, "rename one of them");
		}
		if (is_inout && function->is_async) {
			report_at(compiler, parameter->span,
				  "an `async` function cannot have an `inout` parameter");
			report_help(compiler,
				    "its task outlives the call: return the new value instead");
			is_inout = false;
		}
		vec_push(&compiler->arena, &routine->parameters,
			 scope_declare(checker, parameter->name, syntax_name_span(parameter),
				       parameter_type(checker, parameter, hint, i),
				       is_inout ? TOKEN_INOUT : TOKEN_OPEN_PAREN));
	}
}

/* Takes apart the parameters that are written as tuples. @routine has them, and the frame uses them. */
static node_list bind_parameters(struct checker *checker, const struct syntax_function *function,
				 const struct routine *routine)
{
	node_list bindings = { 0 };

	for (u32 i = 0; i < function->parameters.count; i++) {
		struct syntax *binder = function->parameters.items[i]->right;

		if (binder)
			scope_bind(checker, binder,
				   scope_use(checker, binder, routine->parameters.items[i]),
				   TOKEN_FOR, &bindings);
	}
	return bindings;
}

/* A function with no result may end in a call whose value it drops, but not in a bare value. */
static struct node *drop_result(struct checker *checker, struct syntax *body, struct node *node)
{
	struct syntax *value = value_syntax(body);

	if (!can_convert(node->type, checker->types->unit) && !syntax_has(value, SYNTAX_IS_CALL)) {
		report_at(checker->compiler, value->span,
			  "mismatched types: expected `()`, found `%s`",
			  spell(checker, node->type));
		report_help(checker->compiler,
			    "declare the result with `-> %s`, or drop the value with a `;`",
			    spell(checker, node->type));
	}
	return discard_value(checker, body, node);
}

static void infer_result(struct checker *checker, struct syntax *body, struct front_type *hint)
{
	struct routine *routine = checker->frame->routine;
	bool drops = hint == checker->types->unit;
	struct join results = { .hint = drops ? special(checker, ROLE_DROPPED) : hint };

	checker->frame->results = &results;
	routine->body = check_syntax(checker, body, results.hint);
	checker->frame->results = NULL;
	if (drops)
		routine->body = drop_result(checker, body, routine->body);
	join_add(checker, &results, body, &routine->body);
	routine->result = join_finish(checker, &results);
	if (routine->result->role == ROLE_NEVER && is_complete(hint))
		routine->body = convert_node(checker, body, routine->body, hint);
	if (!is_complete(routine->result) || routine->result->role == ROLE_NEVER)
		routine->result = (routine->body = settle_type(checker, body, routine->body))->type;
}

static void check_body(struct checker *checker, struct syntax_function *function,
		       struct front_type *hint)
{
	struct routine *routine = checker->frame->routine;
	struct syntax *body = function->body;

	if (!function->result && !function->name) {
		infer_result(checker, body,
			     has_form(hint, TYPE_FUNCTION) ? result_type(hint) : NULL);
		return;
	}
	routine->result =
		function->result ? resolve_type(checker, function->result) : checker->types->unit;
	if (routine->result == checker->types->unit)
		routine->body = drop_result(checker, body, check_dropped(checker, body));
	else
		routine->body = check_typed(checker, body, routine->result);
}

static void check_result(struct checker *checker, struct syntax_function *function,
			 const struct routine *declarer, struct front_type *hint)
{
	node_list bindings = bind_parameters(checker, function, declarer);
	struct routine *routine = checker->frame->routine;

	check_body(checker, function, hint);
	routine->body = build_sequence(at(checker, function->body), &bindings, routine->body);
}

/* The body of an async function is a closure that it spawns. Gives that one's result. */
static struct front_type *
check_async_body(struct checker *checker, struct syntax_function *function, struct front_type *hint)
{
	struct frame *outer = checker->frame;
	struct routine *routine = outer->routine;
	struct routine *task = new_routine(checker, routine->name, routine->position);
	struct builder builder = { checker->program, routine, routine->position };
	struct frame frame = { .routine = task };

	task->parent = routine;
	checker->frame = &frame;
	check_result(checker, function, routine, hint);
	checker->frame = outer;
	task->type = routine_signature(checker->program, task, task->result);
	routine->flags |= TREE_ASYNC;
	routine->result = types_wrap(checker->types, TYPE_TASK, task->result);
	routine->body = with_sub(
		build(builder, TREE_BUILTIN, routine->result, build_closure(builder, task)),
		BUILTIN_SPAWN);
	return task->result;
}

static void check_routine(struct checker *checker, struct routine *routine,
			  struct syntax_function *function, struct front_type *hint)
{
	struct frame *outer = checker->frame, frame = { .routine = routine };
	u32 mark = checker->scope.count;
	struct front_type *result;

	checker->frame = &frame;
	declare_parameters(checker, function, hint);
	if (function->is_async) {
		result = check_async_body(checker, function, hint);
	} else {
		check_result(checker, function, routine, hint);
		result = routine->result;
	}
	routine->type = routine->type ?: routine_signature(checker->program, routine, result);
	scope_leave(checker, mark);
	checker->frame = outer;
}

/* For traces, debuggers and profilers: `check`, or `closure@12`, and in a function `book::check`. */
static struct name *closure_name(struct checker *checker, const struct syntax_function *function)
{
	struct arena *arena = &checker->compiler->syntax;
	const struct routine *outer = checker->frame->routine;
	const char *name = function->holder ? function->holder->text :
					      arena_printf(arena, "closure@%u", function->line);

	while (outer->parent)
		outer = outer->parent;
	if (outer != checker->program->main && outer->name->length <= LONGEST_OUTER_NAME)
		name = arena_printf(arena, "%s::%s", outer->name->text, name);
	return intern_string(checker->compiler, name);
}

struct node *check_closure(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct syntax_function *function = syntax->function;
	struct routine *routine =
		new_routine(checker, closure_name(checker, function), syntax->position);
	u32 count = function->parameters.count;

	hint = without_nulls(hint);
	if (has_form(hint, TYPE_FUNCTION) && member_count(hint) != count + 1) {
		report_at(checker->compiler, function->span,
			  "this closure takes %u parameter%s, but `%s` is expected", count,
			  plural(count), spell(checker, hint));
		report_help(checker->compiler, "give it %u; one that it ignores can be `_`",
			    member_count(hint) - 1);
		hint = special(checker, ROLE_ERROR);
	}
	routine->parent = checker->frame->routine;
	check_routine(checker, routine, function, hint);
	return is_error(hint) ? error_node(checker, syntax) :
				build_closure(at(checker, syntax), routine);
}

struct item *new_item(struct checker *checker, struct syntax *syntax)
{
	struct item *item = arena_new(&checker->compiler->arena, struct item);
	bool is_function = syntax->kind == SYNTAX_FUNCTION;

	item->name = is_function ? syntax->function->name : syntax->name;
	item->span = is_function ? syntax->function->span : syntax_name_span(syntax);
	item->syntax = syntax;
	item->environment = checker->environment;
	return item;
}

static void define_extern(struct checker *checker, struct item *item)
{
	item->symbol = arena_new(&checker->compiler->arena, struct symbol);
	item->symbol->name = item->name;
	item->symbol->type = item->type;
}

void define_function(struct checker *checker, struct item *item)
{
	struct syntax_function *function = item->syntax->function;
	struct environment outer = checker->environment;

	checker->environment = item->environment;
	bind_type_variables(checker, item);
	item->type = resolve_signature(checker, function);
	checker->environment = outer;
	if (!function->body)
		define_extern(checker, item);
	else if (!function->type_parameters.count)
		item->routine = request_instance(checker, item, item->type, NULL, item->span);
	else
		item->environment.file->unchecked_functions++;
}

static bool takes_function(const struct front_type *signature)
{
	for (u32 i = 0; i + 1 < member_count(signature); i++)
		if (members_of(signature)[i].type->form == TYPE_FUNCTION)
			return true;
	return false;
}

struct routine *request_instance(struct checker *checker, struct item *item,
				 struct front_type *signature, struct type_binding *types,
				 struct span use)
{
	struct instance instance = {
		.item = item,
		.routine = new_routine(checker, item->name, item->span.start),
		.types = types,
		.use = use,
		.depth = (checker->instance ? checker->instance->depth : 0) + 1,
	};

	if (types && ++checker->generic_instances > LIMIT_INSTANCES)
		report_limit(checker->compiler, use, "instances of generic functions",
			     LIMIT_INSTANCES);
	if (instance.depth > LIMIT_INSTANCE_DEPTH) {
		checker->compiler->context = NULL;
		report_at(checker->compiler, use,
			  "too many generic instances that each need the next: the limit is %u",
			  LIMIT_INSTANCE_DEPTH);
		report_help(checker->compiler,
			    "a generic function must not call itself with ever larger types");
		compiler_stop(checker->compiler);
	}
	if (item->syntax->function->type_parameters.count && !item->has_instance)
		item->environment.file->unchecked_functions--;
	item->has_instance = true;
	instance.routine->type = signature;
	instance.routine->flags = item->is_prelude ? TREE_HIDDEN : 0;
	/* Unless it is given some of the program's code to call, it is like any other built-in. */
	instance.routine->is_constant = item->is_prelude && !takes_function(signature);
	vec_push(&checker->compiler->arena, &checker->instances, instance);
	return instance.routine;
}

static const char *describe_instance(struct checker *checker, const struct instance *instance)
{
	struct arena *arena = &checker->compiler->arena;
	const char *arguments = "";

	for (const struct type_binding *bound = instance->types;
	     bound != instance->item->environment.types; bound = bound->outer)
		arguments = arena_printf(arena, "`%s` = `%s`%s%s", bound->name->text,
					 spell(checker, bound->type), *arguments ? ", " : "",
					 arguments);
	return arena_printf(arena, "`%s` is used here with %s", instance->item->name->text,
			    arguments);
}

/* Brings back the items that were in scope at a nested function's declaration, and itself. */
static void restore_items(struct checker *checker, struct item *innermost)
{
	VEC(struct item *) items = { 0 };

	for (struct item *item = innermost; item; item = item->environment.items)
		vec_push(&checker->compiler->arena, &items, item);
	checker->program->node_count += items.count;
	while (items.count)
		scope_bind_item(checker, vec_pop(&items));
}

void check_instances(struct checker *checker)
{
	struct compiler *compiler = checker->compiler;

	while (checker->checked_instances < checker->instances.count) {
		struct instance instance = checker->instances.items[checker->checked_instances++];
		u64 nodes_before = checker->program->node_count;

		checker->instance = &instance;
		checker->environment.types = instance.types;
		checker->environment.file = instance.item->environment.file;
		if (instance.item->is_nested)
			restore_items(checker, instance.item);
		compiler->context = instance.types ? describe_instance(checker, &instance) : NULL;
		compiler->context_span = instance.use;
		compiler->blames_context = instance.item->is_prelude;
		check_routine(checker, instance.routine, instance.item->syntax->function, NULL);
		scope_leave(checker, 0);
		compiler->context = NULL;
		checker->expansion +=
			instance.types ? checker->program->node_count - nodes_before : 0;
		if (checker->expansion > LIMIT_EXPANSION)
			report_limit(compiler, instance.use,
				     "operations in instances of generic functions",
				     LIMIT_EXPANSION);
	}
	checker->instance = NULL;
}

struct node *check_nested_function(struct checker *checker, struct syntax *syntax)
{
	struct syntax_function *function = syntax->function;
	struct builder builder = at(checker, syntax);
	struct variable *variable;
	struct routine *routine;
	struct item *item;

	if (!function->body || function->type_parameters.count) {
		item = new_item(checker, syntax);
		item->is_nested = true;
		define_function(checker, item);
		scope_bind_item(checker, item);
		return NULL;
	}
	routine = new_routine(checker, function->name, function->span.start);
	routine->parent = checker->frame->routine;
	routine->type = resolve_signature(checker, function);
	variable = scope_declare(checker, function->name, function->span, routine->type, TOKEN_FN);
	variable->self_of = routine;
	check_routine(checker, routine, function, NULL);
	return build_let(builder, variable, build_closure(builder, routine));
}
