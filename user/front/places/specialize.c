// SPDX-License-Identifier: MIT
/*
 * Lets `lock book { add(&book, order) }` change the book in place.
 *
 * A lock must be able to undo what a callee does, and a callee does not log its stores. So it gets a
 * copy, which costs as much as the arrays and maps that it changes. To avoid that, the call goes to
 * a clone of the callee: a closure over the cell, with the cell's place where the parameter was.
 *
 * Reading a container that the open block has changed copies it too, so `valid(book, order)` goes
 * to such a clone as well. judge.c says which callees suit.
 */
#include "front/limits.h"
#include "front/places/places.h"

#define MOST_CLONED (1 << 20) /* nodes; past this, a call works on copies */

struct cloner {
	struct builder builder; /* for the clone */
};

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

/* A chain of steps, as it is written at @position. */
static struct node *repeat_chain(struct cloner *cloner, const struct node *chain, u32 position)
{
	struct node *operands[2], *node;

	for (u32 i = 0; i < chain->count; i++)
		operands[i] = repeat_chain(cloner, chain->operands[i], position);
	node = build_list(cloner->builder, chain->op, chain->type, operands, chain->count);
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
	clone->change = routine->change;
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
	return tree_op_has(node->op, TREE_IS_CALL);
}

void prepare_specializing(struct program *program)
{
	if (!program->has_cells)
		return;
	vec_for_each(each, &program->routines) {
		struct routine *routine = *each;
		struct cloner cloner;

		routine->is_leaf = !makes_calls(routine->body);
		if (!may_be_cloned(routine))
			continue;
		cloner = start_clone(program, routine);
		vec_for_each(parameter, &routine->parameters)
			clone_parameter(&cloner, *parameter);
		routine->unresolved = cloner.builder.routine;
		routine->unresolved->body = clone_node(&cloner, routine->body);
	}
}

/* The clone's version of a PLACE on a cell. Each index becomes a parameter, and joins @operands. */
static struct node *adopt_place(struct cloner *cloner, const struct node *place,
				node_list *operands)
{
	struct builder builder = cloner->builder;
	struct node *chain = place->operands[0];

	for (u32 i = 1; i < place->count; i++) {
		const struct node *step = place->operands[i];
		struct variable *key;

		if (step->op == TREE_STEP_FIELD) {
			chain = with_index(build(builder, TREE_FIELD, step->type, chain),
					   step->index);
			continue;
		}
		key = build_temporary(builder, step->operands[0]->type);
		vec_push(&builder.program->compiler->arena, &builder.routine->parameters, key);
		nodes_append(builder, operands, step->operands[0]);
		chain = build(builder, step->op == TREE_STEP_ELEMENT ? TREE_ELEMENT : TREE_ENTRY,
			      step->type, chain, build_use(builder, key));
	}
	return chain;
}

static u32 count_indices(const struct node *place)
{
	u32 count = 0;

	for (u32 i = 1; i < place->count; i++)
		count += place->operands[i]->op != TREE_STEP_FIELD;
	return count;
}

/* Raises what a bad index in @place does, with no copy of a container. */
static struct node *probe_place(struct builder builder, const struct node *place)
{
	struct front_type *type = place->type;
	node_list steps = { 0 };
	struct node *probe;

	for (u32 i = 0; i < place->count; i++)
		nodes_append(builder, &steps, place->operands[i]);
	while (type->form == TYPE_STRUCT && holds_containers(type)) {
		u32 field = container_field(type);

		type = members_of(type)[field].type;
		nodes_append(builder, &steps,
			     with_index(build_leaf(builder, TREE_STEP_FIELD, type), field));
	}
	probe = build_list(builder, TREE_PLACE, type, steps.items, steps.count);
	if (!holds_containers(type) && type->kind != KLO_KIND_STRING)
		return build(builder, TREE_READ, type, probe);
	return with_sub(build(builder, TREE_QUERY, builder.program->types.integer, probe),
			BUILTIN_LENGTH);
}

static void add_probe(struct resolver *resolver, node_list *before, const struct node *argument)
{
	struct builder builder = builder_for(resolver, argument);

	if (is_on_cell(argument) && count_indices(argument))
		nodes_append(builder, before, probe_place(builder, argument));
}

static bool can_specialize(const struct resolver *resolver, const struct node *call)
{
	return call->op == TREE_CALL && call->routine->unresolved &&
	       resolver->clone_depth < DEEPEST_CALLS &&
	       resolver->program->cloned_nodes <= MOST_CLONED;
}

static bool is_worth_cloning(const struct node *call)
{
	u32 parameters = call->count;
	bool saves_a_copy = false;

	for (u32 i = 0; i < call->count; i++) {
		const struct node *argument = call->operands[i];

		if (!is_on_cell(argument))
			continue;
		parameters += count_indices(argument);
		saves_a_copy |=
			holds_containers(argument->type) || argument->type->kind == KLO_KIND_STRING;
	}
	return saves_a_copy && parameters <= LIMIT_PARAMETERS;
}

/* Calls a clone, in which each argument that is a PLACE on a cell stands for its parameter. */
static struct node *call_clone(struct resolver *resolver, struct node *call, const node_list *lent)
{
	const struct routine *callee = call->routine->unresolved;
	struct builder builder = builder_for(resolver, call);
	struct program *program = resolver->program;
	struct cloner cloner = start_clone(program, callee);
	node_list operands = { 0 };
	u64 nodes_before = program->node_count;
	struct resolver inner = *resolver;

	inner.routine = cloner.builder.routine;
	inner.lent = *lent;
	inner.clone_depth++;
	vec_for_each(cell, lent)
		routine_capture(program, inner.routine, (*cell)->variable);
	nodes_append(builder, &operands, NULL);
	for (u32 i = 0; i < call->count; i++) {
		struct node *argument = call->operands[i], *chain;

		if (!is_on_cell(argument)) {
			clone_parameter(&cloner, callee->parameters.items[i]);
			nodes_append(builder, &operands, argument);
			continue;
		}
		routine_capture(program, inner.routine, argument->operands[0]->variable);
		chain = adopt_place(&cloner, argument, &operands);
		*replacement(&cloner, callee->parameters.items[i]) = chain;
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

struct node *specialize_call(struct resolver *resolver, struct node *call, const node_list *cells)
{
	node_list before = { 0 };

	if (!can_specialize(resolver, call) || !is_worth_cloning(call))
		return NULL;
	for (u32 i = 0; i < call->count; i++)
		add_probe(resolver, &before, call->operands[i]);
	return build_sequence(builder_for(resolver, call), &before,
			      call_clone(resolver, call, cells));
}

static bool reads_cell_in_place(const struct node *call, u32 index)
{
	return is_cell(chain_root(call->operands[index])) && passes_in_place(call, index, 0);
}

struct node *specialize_reader(struct resolver *resolver, struct node *call)
{
	struct builder builder = builder_for(resolver, call);
	node_list before = { 0 };
	bool saves_a_copy = false;
	u32 parameters = call->count;

	if (!resolver->locks || !can_specialize(resolver, call))
		return NULL;
	for (u32 i = 0; i < call->count; i++) {
		if (!reads_cell_in_place(call, i))
			continue;
		saves_a_copy = true;
		parameters += count_indices(flatten_place(resolver, call->operands[i]));
	}
	if (!saves_a_copy || parameters > LIMIT_PARAMETERS)
		return NULL;
	for (u32 i = 0; i < call->count; i++) {
		struct node **argument = &call->operands[i];

		*argument =
			reads_cell_in_place(call, i) ?
				flatten_place(resolver, *argument) :
				build_stable(builder, &before, resolve_node(resolver, *argument));
		add_probe(resolver, &before, *argument);
	}
	return build_sequence(builder, &before, call_clone(resolver, call, &(node_list){ 0 }));
}
