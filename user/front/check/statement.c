// SPDX-License-Identifier: MIT
/* Checks blocks, declarations, `return`, `lock` and `try`. */
#include "front/check/check.h"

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

static void check_let(struct checker *checker, struct syntax *syntax, node_list *statements)
{
	struct builder builder = at(checker, syntax);
	struct front_type *type;
	struct node *value = check_initialiser(checker, syntax, &type);

	if (syntax->right)
		scope_bind(checker, syntax->right, value, syntax->token, statements);
	else
		nodes_append(builder, statements,
			     scope_let(checker, syntax, syntax_name_span(syntax), type,
				       syntax->token, value));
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
	variable->is_used = true; /* by the run */
	if (is_var) {
		variable->flags |= TREE_CELL | TREE_NAMED;
		variable->is_captured = true;
	}
	return build_let(builder, variable, build_sequence(builder, &before, value));
}

/* Gives what is still to be added to @statements, or NULL. */
static struct node *check_statement(struct checker *checker, struct syntax *syntax,
				    node_list *statements)
{
	struct item *constant;

	switch (syntax->kind) {
	case SYNTAX_LET:
		check_let(checker, syntax, statements);
		return NULL;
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
	struct front_type *type = checker->types->unit;
	struct builder builder = at(checker, syntax);
	u32 mark = checker->scope.count;
	node_list nodes = { new_nodes(checker, syntax->list.count + 1), 0, syntax->list.count + 1 };

	vec_for_each(statement, &syntax->list) {
		struct node *node = check_statement(checker, *statement, &nodes);

		if (!node)
			continue;
		nodes_append(builder, &nodes, node);
		if (node->type->role != ROLE_NEVER || type == node->type)
			continue;
		type = node->type;
		if (statement != &vec_last(&syntax->list))
			warn_of_unreachable(checker, statement[1]);
		else if (syntax->right)
			warn_of_unreachable(checker, syntax->right);
	}
	if (syntax->right) {
		nodes_append(builder, &nodes, check_syntax(checker, syntax->right, hint));
		type = vec_last(&nodes)->type;
	} else if (nodes.count && vec_last(&nodes)->type->kind != KLO_KIND_NULL) {
		nodes_append(builder, &nodes, build_unit(builder));
	}
	scope_leave(checker, mark);
	return build_list(builder, TREE_BLOCK, type, nodes.items, nodes.count);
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

node_list check_locked_names(struct checker *checker, struct syntax *lock)
{
	node_list cells = { 0 };

	if (lock->list.count > LIMIT_LOCKED)
		report_limit(checker->compiler, lock->list.items[LIMIT_LOCKED]->span,
			     "variables in one `lock`", LIMIT_LOCKED);
	for (u32 i = 0; i < lock->list.count; i++) {
		struct node *cell = is_named_earlier(&lock->list, i) ?
					    NULL :
					    check_locked(checker, lock->list.items[i]);

		if (cell)
			nodes_append(at(checker, lock), &cells, cell);
	}
	return cells;
}

struct node *check_lock(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	node_list operands = check_locked_names(checker, syntax);
	struct builder builder = at(checker, syntax);
	struct node *body = check_syntax(checker, syntax->right, hint);

	nodes_append(builder, &operands, body);
	return build_list(builder, TREE_LOCK, body->type, operands.items, operands.count);
}

static struct node *check_handler(struct checker *checker, struct syntax *syntax,
				  struct front_type *hint, struct variable **error)
{
	const struct syntax *name = syntax->list.count ? syntax->list.items[0] : NULL;
	u32 mark = checker->scope.count;
	struct node *handler;

	*error = name ? scope_declare(checker, name->name, name->span, checker->types->caught,
				      TOKEN_CATCH) :
			build_temporary(at(checker, syntax), checker->types->caught);
	handler = check_syntax(checker, syntax->right, hint);
	scope_leave(checker, mark);
	return handler;
}

struct node *check_try(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	bool handler_first =
		flexibility_of(checker, syntax->right) < flexibility_of(checker, syntax->left);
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
