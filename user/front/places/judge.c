// SPDX-License-Identifier: MIT
/*
 * Tells which functions specialize.c may clone.
 *
 * Reading a container that the open block has changed copies it. So a function with `inout`
 * parameters suits only if no loop of it reads a whole one out of them, or passes one to another
 * that would. A reader has none, and can reach no cell, so a locked cell can stand for any parameter
 * that it does not read whole.
 */
#include "front/places/places.h"

/* Past these, a call works on copies. */
#define DEEPEST_STRUCTS 3
#define LARGEST_CALLEE 2000 /* nodes */

static bool judge(struct routine *routine, u32 depth);
static bool judge_reader(struct routine *routine, u32 depth);

static bool nests_containers(const struct front_type *type, u32 depth)
{
	for (u32 i = 0; type->form == TYPE_STRUCT && depth && i < member_count(type); i++)
		if (nests_containers(members_of(type)[i].type, depth - 1))
			return true;
	return type->form == TYPE_ARRAY || form_container(type->form);
}

bool holds_containers(const struct front_type *type)
{
	return nests_containers(type, DEEPEST_STRUCTS);
}

u32 container_field(const struct front_type *type)
{
	u32 field = 0;

	while (!nests_containers(members_of(type)[field].type, DEEPEST_STRUCTS - 1))
		field++;
	return field;
}

static bool is_whole_container(const struct node *node)
{
	const struct node *root = node;

	while (root->op == TREE_FIELD)
		root = root->operands[0];
	return root->op == TREE_LOCAL && (root->variable->flags & TREE_INOUT) &&
	       holds_containers(node->type);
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

static bool takes_inout(const struct routine *routine)
{
	vec_for_each(parameter, &routine->parameters)
		if ((*parameter)->flags & TREE_INOUT)
			return true;
	return false;
}

static bool can_clone(const struct node *node, u32 *size)
{
	return ++*size <= LARGEST_CALLEE && node->op != TREE_LOCK &&
	       (node->op != TREE_CLOSURE || !node->routine->captures.count);
}

static bool calls_reader(const struct node *node, u32 depth)
{
	return node->op == TREE_CALL && judge_reader(node->routine, depth + 1);
}

static bool calls_other_than_reader(const struct node *node, u32 depth)
{
	return tree_op_has(node->op, TREE_IS_CALL) && !calls_reader(node, depth);
}

static bool changes_nothing(const struct node *node, u32 depth)
{
	for (u32 i = 0; i < node->count; i++)
		if (!changes_nothing(node->operands[i], depth))
			return false;
	return node->op != TREE_PLACE && !calls_other_than_reader(node, depth);
}

/* Whether it is a part of a variable, found by indices that cannot change. */
static bool is_steady_chain(const struct node *node)
{
	for (; is_step(node); node = node->operands[0])
		if (node->op != TREE_FIELD && !is_stable(node->operands[1]))
			return false;
	return node->op == TREE_LOCAL;
}

bool passes_in_place(const struct node *call, u32 index, u32 depth)
{
	const struct node *argument = call->operands[index];

	if (!calls_reader(call, depth) || call->routine->parameters.items[index]->is_read_whole ||
	    !holds_containers(argument->type) || !is_steady_chain(argument))
		return false;
	/* The argument must keep the value that it has now. */
	for (u32 i = index + 1; i < call->count; i++)
		if (!changes_nothing(call->operands[i], depth))
			return false;
	return true;
}

static void note_whole_read(struct node *node)
{
	if (!holds_containers(without_nulls(node->type)))
		return;
	while (selects(node))
		node = node->operands[0];
	if (node->op == TREE_LOCAL)
		node->variable->is_read_whole = true;
}

/* A `for` tends to walk a whole container, which is faster in a copy than through its cell. */
static bool suits_reading(struct node *node, u32 depth, u32 *size)
{
	if (!can_clone(node, size) || node->op == TREE_RANGE ||
	    calls_other_than_reader(node, depth))
		return false;
	for (u32 i = 0; i < node->count; i++) {
		if (!suits_reading(node->operands[i], depth, size))
			return false;
		if (!uses_in_place(node, i) && !passes_in_place(node, i, depth))
			note_whole_read(node->operands[i]);
	}
	return true;
}

/* Whether a clone might copy a container to give @node its operand @index. */
static bool may_copy(const struct node *node, u32 index, u32 depth)
{
	const struct node *operand = node->operands[index];

	if (operand->op != TREE_PLACE)
		return !uses_in_place(node, index) && is_whole_container(operand) &&
		       !passes_in_place(node, index, depth);
	return tree_op_has(node->op, TREE_IS_CALL) && is_whole_container(operand->operands[0]) &&
	       (node->op != TREE_CALL || !judge(node->routine, depth + 1) ||
		node->routine->may_copy);
}

/* Clones of a function that calls itself would multiply. One function of each cycle says so. */
static bool closes_cycle(const struct node *node, u32 depth)
{
	return node->op == TREE_CALL && takes_inout(node->routine) &&
	       !judge(node->routine, depth + 1) && node->routine->is_being_judged;
}

static bool suits_changing(struct routine *routine, const struct node *node, bool in_loop,
			   u32 depth, u32 *size)
{
	/* A cell is read after its index is evaluated, and a parameter before. */
	if (!can_clone(node, size) || (selects(node) && (node->flags & TREE_WRITES)) ||
	    closes_cycle(node, depth))
		return false;
	in_loop |= node->op == TREE_LOOP || node->op == TREE_RANGE;
	for (u32 i = 0; i < node->count; i++) {
		if (!suits_changing(routine, node->operands[i], in_loop, depth, size))
			return false;
		if (!may_copy(node, i, depth))
			continue;
		if (in_loop)
			return false;
		routine->may_copy = true;
	}
	return true;
}

/* One that is being judged does not suit. */
static bool judge(struct routine *routine, u32 depth)
{
	u32 size = 0;

	if (routine->is_judged || depth > DEEPEST_CALLS)
		return routine->suits_cloning;
	routine->is_judged = true;
	if (routine->parent || (routine->flags & TREE_HIDDEN))
		return false;
	routine->is_being_judged = true;
	if (takes_inout(routine)) {
		routine->suits_cloning =
			suits_changing(routine, routine->body, false, depth, &size);
	} else {
		routine->suits_cloning = suits_reading(routine->body, depth, &size);
		note_whole_read(routine->body);
	}
	routine->is_being_judged = false;
	return routine->suits_cloning;
}

static bool judge_reader(struct routine *routine, u32 depth)
{
	return !takes_inout(routine) && judge(routine, depth);
}

bool may_be_cloned(struct routine *routine)
{
	bool takes_container = false;

	vec_for_each(parameter, &routine->parameters)
		takes_container |= holds_containers((*parameter)->type);
	return judge(routine, 0) && (takes_container || takes_inout(routine));
}
