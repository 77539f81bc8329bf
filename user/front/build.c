// SPDX-License-Identifier: MIT
/* Makes the nodes of a checked program, and the captures and signatures of its routines. */
#include "front/program.h"
#include "value/builtin.h"

void report_too_deep(struct compiler *compiler, u32 position)
{
	report_at(compiler, (struct span){ position, position },
		  "this is nested too deeply: the limit is %d operations", TREE_MAX_DEPTH);
	report_help(
		compiler,
		"move a part of it into a variable or a function; each `else if let` counts as two");
	compiler_stop(compiler);
}

struct node *build_list(struct builder builder, enum tree_op op, struct front_type *type,
			struct node *const *operands, u32 count)
{
	struct compiler *compiler = builder.program->compiler;
	struct node *node =
		arena_alloc(&compiler->arena, sizeof(*node) + count * sizeof(struct node *));

	node->op = op;
	node->type = type;
	node->position = builder.position;
	node->count = count;
	for (u32 i = 0; i < count; i++) {
		node->operands[i] = operands[i];
		node->flags |= operands[i]->flags & TREE_WRITES;
		node->depth = max(node->depth, operands[i]->depth + 1);
	}
	if (node->depth > TREE_MAX_DEPTH)
		report_too_deep(compiler, node->position);
	builder.program->node_count++;
	return node;
}

struct node *build_leaf(struct builder builder, enum tree_op op, struct front_type *type)
{
	return build_list(builder, op, type, NULL, 0);
}

struct node *build_constant(struct builder builder, struct front_type *type, u64 bits)
{
	struct node *node = build_leaf(builder, TREE_CONST, type);

	node->bits = bits;
	return node;
}

struct node *build_unit(struct builder builder)
{
	return build_constant(builder, builder.program->types.unit, 0);
}

struct node *build_string(struct builder builder, struct name *text)
{
	struct node *node = build_leaf(builder, TREE_STRING, builder.program->types.string);

	node->text = text;
	return node;
}

struct node *build_use(struct builder builder, struct variable *variable)
{
	struct node *node = build_leaf(builder, TREE_LOCAL, variable->type);

	node->variable = variable;
	return node;
}

struct node *build_let(struct builder builder, struct variable *variable, struct node *value)
{
	struct node *node = build(builder, TREE_LET, builder.program->types.unit, value);

	node->variable = variable;
	return node;
}

struct node *build_field(struct builder builder, struct node *record, u32 index)
{
	return with_index(build(builder, TREE_FIELD, members_of(record->type)[index].type, record),
			  index);
}

struct node *build_place(struct builder builder, struct variable *variable)
{
	variable->flags = TREE_MUTABLE;
	return with_flags(build(builder, TREE_PLACE, variable->type, build_use(builder, variable)),
			  TREE_WRITES);
}

struct node *build_not(struct builder builder, struct node *condition)
{
	return with_sub(build(builder, TREE_UNARY, condition->type, condition), TREE_NOT);
}

struct node *build_compare(struct builder builder, enum tree_binary op, struct node *left,
			   struct node *right)
{
	return with_sub(build(builder, TREE_BINARY, builder.program->types.boolean, left, right),
			op);
}

struct node *build_logic(struct builder builder, enum tree_op op, const node_list *conditions)
{
	if (conditions->count == 1)
		return conditions->items[0];
	return build_list(builder, op, builder.program->types.boolean, conditions->items,
			  conditions->count);
}

struct node *build_assertion(struct builder builder, struct node *condition, bool wanted,
			     struct node *message)
{
	struct node *pass = build_unit(builder);
	struct node *fail =
		with_sub(build(builder, TREE_BUILTIN, pass->type, message), BUILTIN_FAIL);

	return build(builder, TREE_IF, pass->type, condition, wanted ? pass : fail,
		     wanted ? fail : pass);
}

void nodes_append(struct builder builder, node_list *list, struct node *node)
{
	vec_push(&builder.program->compiler->arena, list, node);
}

struct node *build_sequence(struct builder builder, node_list *statements, struct node *last)
{
	if (!statements->count)
		return last;
	nodes_append(builder, statements, last);
	return build_list(builder, TREE_BLOCK, last->type, statements->items, statements->count);
}

struct variable *build_temporary(struct builder builder, struct front_type *type)
{
	struct variable *variable = arena_new(&builder.program->compiler->arena, struct variable);

	variable->type = type;
	variable->owner = builder.routine;
	return variable;
}

struct node *build_hoisted(struct builder builder, node_list *statements, struct node *value)
{
	struct variable *variable = build_temporary(builder, value->type);

	nodes_append(builder, statements, build_let(builder, variable, value));
	return build_use(builder, variable);
}

struct node *build_stable(struct builder builder, node_list *statements, struct node *value)
{
	return is_stable(value) ? value : build_hoisted(builder, statements, value);
}

struct node *build_closure(struct builder builder, struct routine *routine)
{
	struct node *node = build_leaf(builder, TREE_CLOSURE, routine->type);

	node->routine = routine;
	return node;
}

struct front_type *routine_signature(struct program *program, const struct routine *routine,
				     struct front_type *result)
{
	u32 count = routine->parameters.count;
	struct front_member *members =
		arena_array(&program->compiler->arena, struct front_member, count + 1);

	for (u32 i = 0; i < count; i++) {
		members[i].type = routine->parameters.items[i]->type;
		members[i].is_inout = routine->parameters.items[i]->flags & TREE_INOUT;
	}
	members[count].type = result;
	return types_compose(&program->types, TYPE_FUNCTION, routine->flags & TREE_ASYNC, members,
			     count + 1);
}

bool routine_capture(struct program *program, struct routine *routine, struct variable *variable)
{
	struct compiler *compiler = program->compiler;
	void **slot = pair_slot(compiler, routine, variable);
	struct capture *capture;

	if (*slot)
		return false;
	capture = arena_new(&compiler->arena, struct capture);
	capture->variable = variable;
	capture->index = routine->captures.count;
	vec_push(&compiler->arena, &routine->captures, capture);
	program->node_count++;
	*slot = capture;
	return true;
}
