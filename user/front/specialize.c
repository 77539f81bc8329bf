// SPDX-License-Identifier: MIT
/*
 * Lets `lock book { add(&book, order) }` change the book in place.
 *
 * A lock must be able to undo what a callee does, and a callee does not log its stores. So it gets a
 * copy, which costs as much as the arrays and maps that it changes. To avoid that, the call goes to
 * a clone of the callee: a closure over the cell, with the cell's place where the parameter was.
 *
 * Reading a container that the open block has changed copies it too. So a callee is cloned only if
 * it never reads a whole one out of an `inout` parameter, nor passes one to another that would.
 */
#include "front/places.h"

/* Past these, a call works on copies. */
#define DEEPEST_CALLS 8
#define DEEPEST_STRUCTS 3
#define LARGEST_CALLEE 2000 /* nodes */
#define MOST_CLONED (1 << 20)

struct cloner {
	struct builder builder; /* for the clone */
};

static bool judge(struct routine *routine, u32 depth);

static bool holds_containers(const struct front_type *type, u32 depth)
{
	for (u32 i = 0; type->form == TYPE_STRUCT && depth && i < member_count(type); i++)
		if (holds_containers(members_of(type)[i].type, depth - 1))
			return true;
	return type->form == TYPE_ARRAY || type->form == TYPE_MAP;
}

static bool is_whole_container(const struct node *node)
{
	const struct node *root = node;

	while (root->op == TREE_FIELD)
		root = root->operands[0];
	return root->op == TREE_LOCAL && (root->variable->flags & TREE_INOUT) &&
	       holds_containers(node->type, DEEPEST_STRUCTS);
}

static bool selects(const struct node *node)
{
	return is_step(node) || (node->op == TREE_BUILTIN && reads_in_place(node->sub));
}

/* Whether @node uses its operand @index where it lies. */
static bool uses_in_place(const struct node *node, u32 index)
{
	return !index && (selects(node) || node->op == TREE_PLACE);
}

static bool suits_cloning(const struct node *node, u32 depth, u32 *size)
{
	if (++*size > LARGEST_CALLEE || node->op == TREE_LOCK ||
	    (node->op == TREE_CLOSURE && node->routine->captures.count))
		return false;
	/* A cell is read after its index is evaluated, and a parameter before. */
	if (selects(node) && (node->flags & TREE_WRITES))
		return false;
	for (u32 i = 0; i < node->count; i++) {
		const struct node *operand = node->operands[i];

		if (!suits_cloning(operand, depth, size) ||
		    (!uses_in_place(node, i) && is_whole_container(operand)))
			return false;
		if (operand->op == TREE_PLACE && node->op < TREE_PLACE &&
		    is_whole_container(operand->operands[0]) &&
		    !(node->op == TREE_CALL && judge(node->routine, depth + 1)))
			return false;
	}
	return true;
}

/* One that is being judged does not suit, so neither does one that passes a container to itself. */
static bool judge(struct routine *routine, u32 depth)
{
	u32 size = 0;

	if (routine->is_judged || depth > DEEPEST_CALLS)
		return routine->suits_cloning;
	routine->is_judged = true;
	routine->suits_cloning = !routine->parent && !(routine->flags & TREE_HIDDEN) &&
				 suits_cloning(routine->body, depth, &size);
	return routine->suits_cloning;
}

/* What stands for @variable in the clone. */
static struct node **replacement(struct cloner *cloner, const struct variable *variable)
{
	return (struct node **)pair_slot(cloner->builder.program->compiler, variable,
					 cloner->builder.routine);
}

static struct variable *clone_variable(struct cloner *cloner, const struct variable *variable)
{
	struct variable *clone =
		arena_copy(&cloner->builder.program->compiler->arena, variable, sizeof(*variable));
	struct node *use;

	clone->owner = cloner->builder.routine;
	use = build_use(cloner->builder, clone);
	*replacement(cloner, variable) = use;
	return clone;
}

/* A chain of fields, as it is written at @position. */
static struct node *repeat_chain(struct cloner *cloner, const struct node *chain, u32 position)
{
	struct node *inner =
		chain->count ? repeat_chain(cloner, chain->operands[0], position) : NULL;
	struct node *node =
		build_list(cloner->builder, chain->op, chain->type, &inner, chain->count);

	node->position = position;
	node->bits = chain->bits;
	return node;
}

static struct node *clone_node(struct cloner *cloner, const struct node *node)
{
	struct node *clone;

	if (node->op == TREE_LOCAL)
		return repeat_chain(cloner, *replacement(cloner, node->variable), node->position);
	clone = build_list(cloner->builder, node->op, node->type, node->operands, node->count);
	*clone = *node;
	if (node->op == TREE_LET || node->op == TREE_RANGE || node->op == TREE_TRY)
		clone->variable = clone_variable(cloner, node->variable);
	for (u32 i = 0; i < node->count; i++)
		clone->operands[i] = clone_node(cloner, node->operands[i]);
	return clone;
}

/* With no parameters and no body yet. */
static struct cloner start_clone(struct program *program, const struct routine *routine)
{
	struct routine *clone = arena_new(&program->compiler->arena, struct routine);

	clone->name = routine->name;
	clone->result = routine->result;
	clone->position = routine->position;
	return (struct cloner){ .builder = { program, clone, routine->position } };
}

static void clone_parameter(struct cloner *cloner, const struct variable *parameter)
{
	vec_push(&cloner->builder.program->compiler->arena, &cloner->builder.routine->parameters,
		 clone_variable(cloner, parameter));
}

static bool makes_calls(const struct node *node)
{
	for (u32 i = 0; i < node->count; i++)
		if (makes_calls(node->operands[i]))
			return true;
	return node->op >= TREE_CALL && node->op <= TREE_CALL_EXTERN;
}

static bool takes_inout(const struct routine *routine)
{
	vec_for_each(parameter, &routine->parameters)
		if ((*parameter)->flags & TREE_INOUT)
			return true;
	return false;
}

void prepare_specializing(struct program *program)
{
	if (!program->has_cells)
		return;
	vec_for_each(each, &program->routines) {
		struct routine *routine = *each;
		struct cloner cloner;

		routine->is_leaf = !makes_calls(routine->body);
		if (!takes_inout(routine) || !judge(routine, 0))
			continue;
		cloner = start_clone(program, routine);
		vec_for_each(parameter, &routine->parameters)
			clone_parameter(&cloner, *parameter);
		routine->unresolved = cloner.builder.routine;
		routine->unresolved->body = clone_node(&cloner, routine->body);
	}
}

/* The chain that a PLACE on a cell reads, or NULL if it is none or has a step with an index. */
static struct node *field_chain(struct builder builder, const struct node *place)
{
	struct node *chain;

	if (place->op != TREE_PLACE || !is_cell(place->operands[0]))
		return NULL;
	chain = place->operands[0];
	for (u32 i = 1; i < place->count; i++) {
		const struct node *step = place->operands[i];

		if (step->op != TREE_STEP_FIELD)
			return NULL;
		chain = with_index(build(builder, TREE_FIELD, step->type, chain), step->index);
	}
	return chain;
}

static bool is_worth_cloning(struct builder builder, const struct node *call)
{
	bool saves_a_copy = false;

	if (call->op != TREE_CALL || !call->routine->unresolved ||
	    builder.program->cloned_nodes > MOST_CLONED)
		return false;
	for (u32 i = 0; i < call->count; i++) {
		const struct node *argument = call->operands[i];

		if (argument->op != TREE_PLACE || !is_cell(argument->operands[0]))
			continue;
		if (!field_chain(builder, argument))
			return false;
		saves_a_copy |= holds_containers(argument->type, DEEPEST_STRUCTS) ||
				argument->type->kind == KLO_KIND_STRING;
	}
	return saves_a_copy;
}

struct node *specialize_call(struct resolver *resolver, struct node *call, const node_list *cells)
{
	struct builder builder = builder_for(resolver, call);
	struct program *program = resolver->program;
	u64 nodes_before = program->node_count;
	struct resolver inner = *resolver;
	const struct routine *callee;
	node_list operands = { 0 };
	struct cloner cloner;

	if (++inner.clone_depth > DEEPEST_CALLS || !is_worth_cloning(builder, call))
		return NULL;
	callee = call->routine->unresolved;
	cloner = start_clone(program, callee);
	inner.routine = cloner.builder.routine;
	inner.lent = *cells;
	vec_for_each(cell, cells)
		routine_capture(program, inner.routine, (*cell)->variable);
	nodes_append(builder, &operands, NULL);
	for (u32 i = 0; i < call->count; i++) {
		struct node *chain = field_chain(builder, call->operands[i]);

		if (chain) {
			*replacement(&cloner, callee->parameters.items[i]) = chain;
		} else {
			clone_parameter(&cloner, callee->parameters.items[i]);
			nodes_append(builder, &operands, call->operands[i]);
		}
	}
	inner.routine->type = routine_signature(program, inner.routine, callee->result);
	inner.routine->body = clone_node(&cloner, callee->body);
	program->cloned_nodes += program->node_count - nodes_before;
	inner.routine->body = resolve_node(&inner, inner.routine->body);
	operands.items[0] = build_closure(builder, inner.routine);
	return with_flags(
		build_list(builder, TREE_CALL_CLOSURE, call->type, operands.items, operands.count),
		call->flags);
}
