// SPDX-License-Identifier: MIT
/*
 * Finds where the values of locals stop being needed. A share that is kept for longer makes the
 * next change to the value a copy. Machine code works this out on its own form; this is for the
 * interpreter, which also runs the largest functions, so it is one walk with no sets of variables.
 *
 * The walk goes backwards through the order of evaluation. A mention is the last if the walk has
 * not met its variable yet, and no loop can come back to it.
 */
#include "front/program.h"

/* The time for which a local holds one value: until it dies, or until an assignment to it. */
struct tenure {
	bool is_needed; /* by what the walk has passed */
	u32 loops;	/* around its end */
	struct tenure *outer_assignment;
};

struct block {
	struct tree_node *node;
	u32 statement; /* that the walk is in */
};

struct local {
	struct tenure life;
	struct tenure *tenure;
	struct block *block; /* NULL once it is in that block's list, or if it belongs in none */
	u32 tries;	     /* around its declaration */
};

struct walk {
	struct arena *arena;
	const struct type_spec *types;
	struct tree_variable *variables;
	struct local *locals;
	VEC(struct tenure *) needed; /* in the order in which they became so */
	struct tenure *assignment;   /* the innermost one whose value the walk is in */
	u32 loops;
	u32 tries;
};

static void walk_node(struct walk *walk, struct tree_node *node);

static struct tree_node *operand_of(struct tree_node *node, u32 n)
{
	return (struct tree_node *)tree_operand(node, n);
}

static bool has_share(const struct walk *walk, u32 index)
{
	const struct tree_variable *variable = &walk->variables[index];

	if (variable->flags & (TREE_CELL | TREE_INOUT))
		return variable->flags & TREE_CELL;
	return kind_is_counted(walk->types[variable->type].kind);
}

static void declare(struct walk *walk, u32 index, struct block *block)
{
	struct local *local = &walk->locals[index];

	*local = (struct local){ { .loops = walk->loops }, &local->life, block, walk->tries };
}

static void need(struct walk *walk, struct tenure *tenure)
{
	if (!tenure->is_needed)
		vec_push(walk->arena, &walk->needed, tenure);
	tenure->is_needed = true;
}

/* Returns whether nothing needs the value after this mention. */
static bool mention(struct walk *walk, u32 index)
{
	struct tree_variable *variable = &walk->variables[index];
	struct local *local = &walk->locals[index];
	bool is_last;

	if (!has_share(walk, index))
		return false;
	if (local->block) {
		variable->last_statement = local->block->statement;
		variable->next_to_end = local->block->node->index;
		local->block->node->index = index + 1;
		local->block = NULL;
	}
	is_last = !local->tenure->is_needed && local->tenure->loops == walk->loops;
	need(walk, local->tenure);
	return is_last && !(variable->flags & TREE_CELL);
}

/* For a node whose variables are used where they stand, and not evaluated. */
static void mention_all(struct walk *walk, const struct tree_node *node)
{
	if (node->op == TREE_LOCAL)
		mention(walk, node->index);
	for (u32 i = 0; i < node->count; i++)
		mention_all(walk, tree_operand(node, i));
}

static void walk_operand(struct walk *walk, struct tree_node *node, u32 n)
{
	walk_node(walk, operand_of(node, n));
	node->flags |= operand_of(node, n)->flags & TREE_MOVES;
}

static void walk_operands(struct walk *walk, struct tree_node *node, u32 end)
{
	for (u32 i = 0; i < end; i++)
		if (operand_of(node, i)->op == TREE_PLACE)
			mention_all(walk, operand_of(node, i));
	for (u32 i = end; i--;)
		if (operand_of(node, i)->op != TREE_PLACE)
			walk_operand(walk, node, i);
}

static void walk_block(struct walk *walk, struct tree_node *node)
{
	struct block block = { .node = node };

	node->index = 0;
	for (u32 i = 0; i < node->count; i++)
		if (operand_of(node, i)->op == TREE_LET)
			declare(walk, operand_of(node, i)->index, &block);
	for (block.statement = node->count; block.statement--;)
		walk_operand(walk, node, block.statement);
}

static void set_needed(struct walk *walk, u32 first, bool is_needed)
{
	for (u32 i = first; i < walk->needed.count; i++)
		walk->needed.items[i]->is_needed = is_needed;
}

static bool is_arm(const struct tree_node *node, u32 n)
{
	return node->op == TREE_SWITCH ? n > 0 : n % 2 || n == node->count - 1;
}

/* Only one arm runs, so none sees what another needs. */
static void walk_branches(struct walk *walk, struct tree_node *node)
{
	u32 first = walk->needed.count;

	for (u32 i = node->count; i--;) {
		u32 first_of_arm = walk->needed.count;

		if (is_arm(node, i))
			walk_operand(walk, node, i);
		set_needed(walk, first_of_arm, false);
	}
	set_needed(walk, first, true);
	for (u32 i = node->count; i--;)
		if (!is_arm(node, i))
			walk_operand(walk, node, i);
}

/* In `x = f(x)` the old value is not needed again, unless a handler could see x if f fails. */
static void walk_assignment(struct walk *walk, struct tree_node *node)
{
	const struct tree_node *place = tree_operand(node, 0), *root = tree_operand(place, 0);
	struct local *local = root->op == TREE_LOCAL ? &walk->locals[root->index] : NULL;
	struct tenure *later;

	mention_all(walk, place);
	if (!local || place->count > 1 || !has_share(walk, root->index) ||
	    local->tries != walk->tries) {
		walk_operand(walk, node, 1);
		return;
	}
	later = local->tenure;
	local->tenure = arena_new(walk->arena, struct tenure);
	*local->tenure = (struct tenure){ false, walk->loops, walk->assignment };
	walk->assignment = local->tenure;
	walk_operand(walk, node, 1);
	walk->assignment = local->tenure->outer_assignment;
	local->tenure = later;
}

/* It may skip the assignments that it stands in. */
static void walk_jump(struct walk *walk)
{
	for (struct tenure *tenure = walk->assignment; tenure; tenure = tenure->outer_assignment)
		need(walk, tenure);
}

static void walk_loop(struct walk *walk, struct tree_node *node)
{
	walk->loops++;
	walk_operand(walk, node, node->count - 1);
	walk->loops--;
	walk_operands(walk, node, node->count - 1);
}

static void walk_try(struct walk *walk, struct tree_node *node)
{
	declare(walk, node->index, NULL);
	walk_operand(walk, node, 1);
	walk->tries++;
	walk_operand(walk, node, 0);
	walk->tries--;
}

static void walk_node(struct walk *walk, struct tree_node *node)
{
	switch (node->op) {
	case TREE_LOCAL:
		node->flags |= mention(walk, node->index) ? TREE_MOVES : 0;
		break;
	case TREE_CLOSURE:
		mention_all(walk, node);
		break;
	case TREE_LET:
		mention(walk, node->index);
		walk_operand(walk, node, 0);
		break;
	case TREE_BLOCK:
		walk_block(walk, node);
		break;
	case TREE_IF:
	case TREE_SWITCH:
		walk_branches(walk, node);
		break;
	case TREE_ASSIGN:
		walk_assignment(walk, node);
		break;
	case TREE_BREAK:
	case TREE_CONTINUE:
		walk_jump(walk);
		break;
	case TREE_LOOP:
	case TREE_RANGE:
		walk_loop(walk, node);
		break;
	case TREE_TRY:
		walk_try(walk, node);
		break;
	default:
		walk_operands(walk, node, node->count);
	}
}

void mark_last_uses(struct compiler *compiler, struct tree_node *nodes,
		    const struct type_spec *types, struct tree_variable *variables,
		    const struct tree_function *function)
{
	struct walk walk = {
		.arena = &compiler->arena,
		.types = types,
		.variables = variables + function->first_local,
		.locals = arena_array(&compiler->arena, struct local, function->local_count),
	};

	for (u32 i = 0; i < function->parameter_count; i++)
		declare(&walk, i, NULL);
	walk_node(&walk, nodes + function->body);
}
