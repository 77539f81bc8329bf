// SPDX-License-Identifier: MIT
/* Checks calls and their arguments. */
#include <stdio.h>

#include "front/check/check.h"

struct node *abandon_call(struct checker *checker, struct syntax *call)
{
	vec_for_each(argument, &call->list)
		check_syntax(checker,
			     (*argument)->kind == SYNTAX_INOUT ? (*argument)->left : *argument,
			     special(checker, ROLE_ERROR));
	return error_node(checker, call);
}

static struct span callee_span(const struct syntax *call)
{
	return call->kind == SYNTAX_METHOD ? syntax_name_span(call) : call->left->span;
}

bool has_arguments(struct checker *checker, struct syntax *call, u32 count)
{
	struct span span = callee_span(call);
	u32 given = call->list.count;

	if (given == count)
		return true;
	abandon_call(checker, call);
	report_at(checker->compiler, span, "`%s` takes %u argument%s, but %u %s given",
		  source_quote(checker->compiler, span, "..."), count, plural(count), given,
		  given == 1 ? "is" : "are");
	if (given > count)
		report_help(checker->compiler, "remove the extra argument%s",
			    plural(given - count));
	else
		report_help(checker->compiler, "add the missing argument%s", plural(count - given));
	return false;
}

struct node *check_argument(struct checker *checker, struct syntax *syntax,
			    const struct front_member *parameter, struct front_type *hint)
{
	if (!parameter->is_inout)
		return check_syntax(checker, syntax, hint);
	if (syntax->kind == SYNTAX_INOUT)
		return scope_place(checker, syntax->left, check_syntax(checker, syntax->left, NULL),
				   "lend");
	report_at(checker->compiler, syntax->span,
		  "this parameter is `inout`, so its argument needs `&`");
	report_help(checker->compiler, "write `&%s`", quote(checker, syntax));
	return error_node(checker, syntax);
}

struct node *convert_argument(struct checker *checker, struct syntax *syntax, struct node *node,
			      struct front_type *type)
{
	if (node->op != TREE_PLACE)
		return convert_node(checker, syntax, node, type);
	if (node->type != type) {
		report_at(checker->compiler, syntax->span,
			  "mismatched types: expected `%s`, found `%s`", spell(checker, type),
			  spell(checker, node->type));
		report_help(checker->compiler,
			    "an `inout` argument has exactly its parameter's type");
	}
	return node;
}

/* The first of @nodes is a method's receiver, or NULL. */
static void check_arguments(struct checker *checker, struct syntax *call,
			    const struct front_type *signature, struct node **nodes)
{
	const struct front_member *parameter = members_of(signature);

	if (*nodes) {
		*nodes = convert_argument(checker, call->left, *nodes, parameter++->type);
		nodes++;
	}
	vec_for_each(argument, &call->list) {
		struct node *node = check_argument(checker, *argument, parameter, parameter->type);

		*nodes++ = convert_argument(checker, *argument, node, parameter++->type);
	}
}

/* The receiver of an `inout` parameter needs no `&`. */
static struct node *pass_receiver(struct checker *checker, struct syntax *call,
				  const struct front_type *signature, struct node *receiver)
{
	if (receiver && members_of(signature)->is_inout)
		return scope_place(checker, call->left, receiver, "change");
	return receiver;
}

struct front_type *call_result(struct checker *checker, struct front_type *signature)
{
	struct front_type *result = result_type(signature);

	return signature->is_async ? types_wrap(checker->types, TYPE_TASK, result) : result;
}

struct node *call_value(struct checker *checker, struct syntax *call, struct node *callee,
			struct node *receiver)
{
	struct front_type *type = callee->type;
	struct node **operands = new_nodes(checker, call->list.count + 2);

	if (type->form != TYPE_FUNCTION) {
		if (is_error(type))
			return abandon_call(checker, call);
		report_at(checker->compiler, callee_span(call),
			  "a value of type `%s` cannot be called", spell(checker, type));
		if (type->form == TYPE_NULLABLE)
			help_unwrap(checker, call->left, type);
		else
			report_help(
				checker->compiler,
				"only a function can; if a variable hides one, rename the variable");
		return abandon_call(checker, call);
	}
	if (!has_arguments(checker, call, member_count(type) - 1 - !!receiver)) {
		report_help(checker->compiler, "its type is `%s`", spell(checker, type));
		return error_node(checker, call);
	}
	operands[0] = callee;
	operands[1] = pass_receiver(checker, call, type, receiver);
	check_arguments(checker, call, type, operands + 1);
	return build_list(at(checker, call), TREE_CALL_CLOSURE, call_result(checker, type),
			  operands, member_count(type));
}

struct node *call_item(struct checker *checker, struct syntax *call, struct item *item,
		       struct node *receiver, struct front_type *hint)
{
	u32 count = call->list.count + !!receiver;
	struct node **arguments = new_nodes(checker, count + 1), *node;
	struct routine *routine = item->routine;

	if (is_error(item->type))
		return abandon_call(checker, call);
	if (!has_arguments(checker, call, member_count(item->type) - 1 - !!receiver)) {
		if (!item->is_prelude)
			report_note(checker->compiler, item->span, "`%s` is declared here",
				    item->name->text);
		return error_node(checker, call);
	}
	arguments[0] = pass_receiver(checker, call, item->type, receiver);
	if (routine || item->symbol)
		check_arguments(checker, call, item->type, arguments);
	else
		routine = infer_instance(checker, call, item, arguments, hint);
	if (routine) {
		node = build_list(at(checker, call), TREE_CALL, call_result(checker, routine->type),
				  arguments, count);
		node->routine = routine;
	} else if (item->symbol) {
		node = build_list(at(checker, call), TREE_CALL_EXTERN, result_type(item->type),
				  arguments, count);
		node->symbol = item->symbol;
	} else {
		node = error_node(checker, call);
	}
	return node;
}

struct node *check_call(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct syntax *callee = syntax->left;

	if (callee->kind == SYNTAX_PATH)
		return check_variant(checker, callee, syntax, hint);
	if (callee->kind == SYNTAX_UNWRAP && callee->left->kind == SYNTAX_NAME &&
	    find_builtin(checker, callee->left->name)) {
		report_at(checker->compiler, callee->span, "there are no macros");
		report_help(checker->compiler, "leave the `!` out");
		return abandon_call(checker, syntax);
	}
	if (callee->kind == SYNTAX_NAME) {
		const struct intrinsic *builtin = find_builtin(checker, callee->name);
		struct item *item = scope_item(checker, callee->name);

		if (in_prelude(checker) && !callee->name->binding)
			item = prelude_item(checker, callee->name);
		if (builtin && callee->name->item)
			note_change(checker, CHANGE_IMPORTERS_NAME);
		if (builtin)
			return call_builtin(checker, syntax, builtin, hint);
		if (item && item->syntax->kind == SYNTAX_FUNCTION)
			return call_item(checker, syntax, item, NULL, hint);
	}
	return call_value(checker, syntax, check_settled(checker, callee, NULL), NULL);
}

static struct syntax *derive_syntax(struct checker *checker, const struct syntax *origin,
				    enum syntax_kind kind)
{
	struct syntax *syntax = arena_new(&checker->compiler->arena, struct syntax);

	syntax->kind = kind;
	syntax->span = origin->span;
	syntax->position = origin->span.start;
	return syntax;
}

struct node *check_as_closure(struct checker *checker, struct syntax *name, struct front_type *hint)
{
	struct compiler *compiler = checker->compiler;
	struct syntax *closure = derive_syntax(checker, name, SYNTAX_CLOSURE);
	struct syntax *call = derive_syntax(checker, name, SYNTAX_CALL);

	hint = without_nulls(hint);
	if (!has_form(hint, TYPE_FUNCTION)) {
		if (!is_error(hint)) {
			report_at(compiler, name->span,
				  "cannot infer which function type `%s` has here",
				  quote(checker, name));
			report_help(compiler,
				    "call it, or state the type, as in `let f: fn(int) -> int`");
		}
		return error_node(checker, name);
	}
	closure->function = arena_new(&compiler->arena, struct syntax_function);
	closure->function->span = name->span;
	closure->function->holder = name->name;
	closure->function->body = call;
	call->left = name;
	for (u32 i = 0; i + 1 < member_count(hint); i++) {
		struct syntax *parameter = derive_syntax(checker, name, SYNTAX_NAME);

		/* No program can write this name, so it hides nothing. */
		parameter->name = intern_string(
			compiler, arena_printf(&compiler->arena, "argument %u", i + 1));
		vec_push(&compiler->arena, &closure->function->parameters, parameter);
		vec_push(&compiler->arena, &call->list, parameter);
	}
	return check_closure(checker, closure, hint);
}
