// SPDX-License-Identifier: MIT
/* Checks `select` and `lock ... until`, and makes of them the loop that run/waiting/select.c shows. */
#include <string.h>

#include "front/check/check.h"

struct select_arm {
	struct syntax *syntax; /* an ARM */
	struct node *operand;  /* the channel or the task */
	struct node *message;  /* to send, or the name's value */
	struct node *test;
	node_list before; /* what the test needs */
	node_list bindings;
	node_list locked;
	struct node *body;
};

struct select {
	struct checker *checker;
	struct node *selector; /* or the look of a lone `until` */
	node_list before;
	struct join join;
	struct node *result; /* a nullable temporary, if there is a value */
	u32 count;
	bool is_until; /* its one arm is a block */
};

#define build_builtin(builder, builtin, type, ...) \
	with_sub(build(builder, TREE_BUILTIN, type, __VA_ARGS__), builtin)

static bool is_block(const struct syntax *head)
{
	return head->kind == SYNTAX_LOCK && head->left;
}

static bool is_named(const struct syntax *syntax, enum syntax_kind kind, const char *name)
{
	return syntax->kind == kind && !strcmp(syntax->name->text, name);
}

/* NULL after an error. */
static struct node *check_operand(struct select *select, struct syntax *syntax, bool (*suits)(u8),
				  const char *wanted)
{
	struct checker *checker = select->checker;
	struct node *operand = check_settled(checker, syntax, NULL);
	const struct front_type *type = operand->type;

	if (suits(type->kind))
		return build_stable(at(checker, syntax), &select->before, operand);
	if (is_error(type))
		return NULL;
	report_at(checker->compiler, syntax->span, "this arm needs %s, found `%s`", wanted,
		  spell(checker, type));
	if (type->form == TYPE_NULLABLE)
		help_unwrap(checker, syntax, type);
	else
		report_help(checker->compiler, "do what does not wait in an arm's body");
	return NULL;
}

static bool can_receive(u8 kind)
{
	return kind == KLO_KIND_CHANNEL || kind == KLO_KIND_SUBSCRIPTION;
}

static bool can_send(u8 kind)
{
	return kind == KLO_KIND_CHANNEL || kind == KLO_KIND_BROADCAST;
}

static bool can_await(u8 kind)
{
	return kind == KLO_KIND_TASK;
}

static void add_arm(struct select *select, struct builder builder, enum builtin builtin,
		    struct node *operand)
{
	struct front_type *unit = select->checker->types->unit;

	nodes_append(builder, &select->before,
		     operand ? build_builtin(builder, builtin, unit, operand, select->selector) :
			       build_builtin(builder, builtin, unit, select->selector));
}

static void check_receive(struct select *select, struct select_arm *arm, struct syntax *call)
{
	struct builder builder = at(select->checker, call);
	struct types *types = select->checker->types;
	struct front_type *type;

	arm->operand =
		check_operand(select, call->left, can_receive, "a channel or a subscription");
	if (!has_arguments(select->checker, call, 0) || !arm->operand)
		return;
	add_arm(select, builder, BUILTIN_SELECT_ADD_RECV, arm->operand);
	type = types_wrap(types, TYPE_NULLABLE, inner_type(arm->operand->type));
	arm->message = build_hoisted(
		builder, &arm->before,
		build_builtin(builder, BUILTIN_SELECT_RECV, type, arm->operand, select->selector));
	arm->test =
		build_builtin(builder, BUILTIN_SELECT_RECEIVED, types->boolean, select->selector);
}

static void check_send(struct select *select, struct select_arm *arm, struct syntax *call)
{
	struct checker *checker = select->checker;
	struct builder builder = at(checker, call);
	struct node *message;

	arm->operand = check_operand(select, call->left, can_send, "a channel or a broadcast");
	if (!arm->operand) {
		abandon_call(checker, call);
		return;
	}
	if (!has_arguments(checker, call, 1))
		return;
	message = build_stable(
		builder, &select->before,
		check_typed(checker, call->list.items[0], inner_type(arm->operand->type)));
	add_arm(select, builder, BUILTIN_SELECT_ADD_SEND, arm->operand);
	arm->message = build_unit(builder);
	arm->test = build_builtin(builder, BUILTIN_SELECT_SEND, checker->types->boolean,
				  arm->operand, message);
}

static void check_await(struct select *select, struct select_arm *arm, struct syntax *await)
{
	struct builder builder = at(select->checker, await);

	arm->operand = check_operand(select, await->left, can_await, "a task");
	if (!arm->operand)
		return;
	add_arm(select, builder, BUILTIN_SELECT_ADD_AWAIT, arm->operand);
	arm->message = build_hoisted(builder, &arm->before,
				     build_builtin(builder, BUILTIN_AWAIT,
						   inner_type(arm->operand->type), arm->operand));
}

static void check_after(struct select *select, struct select_arm *arm, struct syntax *call)
{
	struct checker *checker = select->checker;
	struct builder builder = at(checker, call);

	if (!has_arguments(checker, call, 1))
		return;
	add_arm(select, builder, BUILTIN_SELECT_ADD_AFTER,
		check_typed(checker, call->list.items[0], checker->types->integer));
	arm->message = build_unit(builder);
}

/* What an arm waits for is evaluated once, and in order. A `lock` arm's test is not part of that. */
static void check_head(struct select *select, struct select_arm *arm)
{
	struct syntax *head = arm->syntax->left;
	struct compiler *compiler = select->checker->compiler;

	if (is_block(head)) {
		add_arm(select, at(select->checker, head), BUILTIN_SELECT_ADD_LOCK, NULL);
	} else if (is_named(head, SYNTAX_METHOD, "recv")) {
		check_receive(select, arm, head);
	} else if (is_named(head, SYNTAX_METHOD, "send")) {
		check_send(select, arm, head);
	} else if (head->kind == SYNTAX_AWAIT) {
		check_await(select, arm, head);
	} else if (head->kind == SYNTAX_CALL && is_named(head->left, SYNTAX_NAME, "after")) {
		check_after(select, arm, head);
	} else {
		report_at(compiler, head->span, "a `select` cannot wait for this");
		report_help(compiler,
			    head->kind == SYNTAX_NAME ?
				    "an arm that happens if no other is ready is `after(0)`" :
				    "an arm is `let m = c.recv()`, `c.send(v)`, `let r = await t`, "
				    "`lock x until test` or `after(ms)`");
	}
}

static void check_heads(struct select *select, struct builder builder, struct select_arm *arms)
{
	struct types *types = select->checker->types;

	select->selector = build_hoisted(
		builder, &select->before,
		build_builtin(builder, BUILTIN_SELECT_NEW, types->handle,
			      build_constant(builder, types->integer, select->count)));
	for (u32 i = 0; i < select->count; i++)
		check_head(select, &arms[i]);
}

static bool is_older_variable(const struct node *root, u32 started_at)
{
	return root->op == TREE_LOCAL && root->variable->name &&
	       root->variable->declared_at <= started_at;
}

/* What a function that the test calls does is found when it runs. */
static bool find_effect(struct node *node, u32 started_at)
{
	if (node->op == TREE_PLACE && is_older_variable(chain_root(node->operands[0]), started_at))
		return true;
	if (node->op == TREE_BUILTIN && builtin_is(node->sub, BUILTIN_WAITS))
		return true;
	for (u32 i = 0; i < node->count; i++)
		if (find_effect(node->operands[i], started_at))
			return true;
	return false;
}

static void check_until(struct select *select, struct select_arm *arm, struct syntax *lock)
{
	struct checker *checker = select->checker;
	const u32 started_at = checker->clock++;
	struct node *test;

	arm->locked = check_locked_names(checker, lock);
	test = check_typed(checker, lock->left, checker->types->boolean);
	if (find_effect(test, started_at)) {
		report_at(checker->compiler, lock->left->span,
			  "the test of an `until` may only read");
		report_help(checker->compiler, "it runs any number of times: do this in the block");
	}
	arm->test = build_builtin(at(checker, lock->left),
				  select->is_until ? BUILTIN_UNTIL_TESTED : BUILTIN_SELECT_TESTED,
				  checker->types->boolean, test, select->selector);
}

static void check_body(struct select *select, struct select_arm *arm)
{
	struct checker *checker = select->checker;
	struct syntax *syntax = arm->syntax;
	const u32 mark = checker->scope.count;

	if (is_block(syntax->left))
		check_until(select, arm, syntax->left);
	if (syntax->guard)
		scope_bind(checker, syntax->guard, arm->message ?: error_node(checker, syntax),
			   TOKEN_LET, &arm->bindings);
	arm->body = check_syntax(checker, syntax->right, join_hint(&select->join));
	join_add(checker, &select->join, syntax->right, &arm->body);
	scope_leave(checker, mark);
}

/* The body, which keeps its value and leaves the loop. */
static struct node *build_happening(const struct select *select, struct builder builder,
				    struct select_arm *arm)
{
	struct front_type *unit = select->checker->types->unit;
	struct node *body = arm->body;

	if (select->result)
		body = with_flags(build(builder, TREE_ASSIGN, unit,
					build_place(builder, select->result->variable),
					build(builder, TREE_SOME, select->result->type, body)),
				  TREE_WRITES);
	nodes_append(builder, &arm->bindings, body);
	return build_sequence(builder, &arm->bindings, build_leaf(builder, TREE_BREAK, unit));
}

static struct node *build_if(struct builder builder, struct node *test, struct node *then)
{
	return build(builder, TREE_IF, builder.program->types.unit, test, then,
		     build_unit(builder));
}

/* An outer block first tries for each cell, since the arm's own would wait for them. */
static struct node *build_block(const struct select *select, struct builder builder,
				struct select_arm *arm, struct node *body)
{
	struct types *types = select->checker->types;
	node_list joins = { 0 };

	for (u32 i = 0; i < arm->locked.count; i++) {
		struct node *cell = build_use(builder, arm->locked.items[i]->variable);

		cell->type = types_wrap(types, TYPE_CELL, cell->type);
		nodes_append(builder, &joins,
			     build_builtin(builder, BUILTIN_SELECT_JOIN, types->boolean, cell,
					   select->selector));
	}
	nodes_append(builder, &arm->locked, body);
	body = build_list(builder, TREE_LOCK, types->unit, arm->locked.items, arm->locked.count);
	if (!joins.count)
		return body;
	return build(builder, TREE_LOCK, types->unit,
		     build_if(builder, build_logic(builder, TREE_AND, &joins), body));
}

static struct node *build_try(const struct select *select, struct select_arm *arm)
{
	struct builder builder = at(select->checker, arm->syntax->left);
	struct node *node = build_happening(select, builder, arm);

	if (arm->test)
		node = build_if(builder, arm->test, node);
	if (arm->syntax->left->kind == SYNTAX_LOCK)
		node = build_block(select, builder, arm, node);
	return build_sequence(builder, &arm->before, node);
}

static struct node *build_loop(const struct select *select, struct builder builder,
			       struct select_arm *arms)
{
	struct types *types = select->checker->types;
	node_list parts = { 0 };
	struct node *last;

	nodes_append(builder, &parts,
		     build_builtin(builder, BUILTIN_SELECT_NEXT, types->integer, select->selector));
	for (u32 i = 0; i + 1 < select->count; i++)
		nodes_append(builder, &parts,
			     build(builder, TREE_CASE, types->unit,
				   build_constant(builder, types->integer, i),
				   build_try(select, &arms[i])));
	last = build_try(select, &arms[select->count - 1]);
	nodes_append(builder, &parts, last);
	return build(builder, TREE_LOOP, types->unit,
		     build_list(builder, select->count > 1 ? TREE_SWITCH : TREE_BLOCK, types->unit,
				parts.items, parts.count));
}

static struct node *build_until(const struct select *select, struct builder builder,
				struct select_arm *arm)
{
	struct types *types = select->checker->types;
	struct node *look =
		with_sub(build_leaf(builder, TREE_BUILTIN, types->integer), BUILTIN_UNTIL_LOOK);
	struct node *block;

	nodes_append(builder, &arm->locked,
		     build(builder, TREE_BLOCK, types->handle,
			   build_if(builder, arm->test, build_happening(select, builder, arm)),
			   build_builtin(builder, BUILTIN_UNTIL_MISSED, types->handle,
					 select->selector)));
	block = build_list(builder, TREE_LOCK, types->handle, arm->locked.items, arm->locked.count);
	return build(builder, TREE_LOOP, types->unit,
		     build(builder, TREE_BLOCK, types->unit,
			   build_let(builder, select->selector->variable, look),
			   build_builtin(builder, BUILTIN_SELECT_NEXT, types->integer, block),
			   build_unit(builder)));
}

static struct node *build_select(struct select *select, struct syntax *syntax,
				 struct select_arm *arms, struct front_type *type)
{
	struct checker *checker = select->checker;
	struct builder builder = at(checker, syntax);
	struct node *loop;

	if (type != checker->types->unit && type->role != ROLE_NEVER)
		select->result =
			build_hoisted(builder, &select->before,
				      build_leaf(builder, TREE_NULL,
						 types_wrap(checker->types, TYPE_NULLABLE, type)));
	loop = (select->is_until ? build_until : build_loop)(select, builder, arms);
	if (!select->result) {
		loop->type = type;
		return build_sequence(builder, &select->before, loop);
	}
	nodes_append(builder, &select->before, loop);
	return build_sequence(
		builder, &select->before,
		with_flags(build(builder, TREE_UNWRAP, type, select->result), TREE_PROVEN));
}

struct node *check_select(struct checker *checker, struct syntax *syntax, struct front_type *hint)
{
	struct select select = { checker, .join.hint = hint, .count = syntax->list.count };
	struct select_arm *arms =
		arena_array(&checker->compiler->arena, struct select_arm, select.count);
	struct loop *loop = checker->frame->loop;
	struct builder builder = at(checker, syntax);
	struct front_type *type;

	for (u32 i = 0; i < select.count; i++)
		arms[i].syntax = syntax->list.items[i];
	select.is_until = select.count == 1 && is_block(arms->syntax->left);
	if (select.is_until)
		select.selector =
			build_use(builder, build_temporary(builder, checker->types->integer));
	else
		check_heads(&select, builder, arms);
	if (loop)
		loop->open_selects++;
	for (enum flexibility turn = 0; turn < FLEXIBILITIES; turn++)
		for (u32 i = 0; i < select.count; i++)
			if (flexibility_of(checker, arms[i].syntax->right) == turn)
				check_body(&select, &arms[i]);
	if (loop)
		loop->open_selects--;
	type = join_finish(checker, &select.join);
	if (type->is_vague)
		type = settle_type(checker, syntax, build_constant(builder, type, 0))->type;
	if (checker->compiler->errors.count)
		return build_constant(builder, type, 0);
	return build_select(&select, syntax, arms, type);
}
