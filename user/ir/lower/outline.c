// SPDX-License-Identifier: MIT
/* Part of a function as a body of its own, with the variables that it uses as its parameters. */
#include "ir/lower/outline.h"

/* Each local that is found counts as unbound until the search is over, and so is found once. */
static void find_outer_locals(struct lowering *l, const struct tree_node *node, outer_locals *found)
{
	if (node->op == TREE_LOCAL && l->locals[node->index].is_bound) {
		vec_push(l->module->arena, found,
			 (struct outer_local){ node, l->locals[node->index], false });
		l->locals[node->index].is_bound = false;
	}
	for (u32 i = 0; i < node->count; i++)
		find_outer_locals(l, tree_operand(node, i), found);
}

void outline_restore(struct lowering *l, const outer_locals *used)
{
	vec_for_each(local, used)
		l->locals[local->node->index] = local->outside;
}

outer_locals outline_find_locals(struct lowering *l, const struct tree_node *node)
{
	outer_locals used = {};

	find_outer_locals(l, node, &used);
	outline_restore(l, &used);
	return used;
}

struct lowering outline_lowering(const struct lowering *outer, struct outline *outline)
{
	return (struct lowering){ .module = outer->module,
				  .index = outer->index,
				  .locals = outer->locals,
				  .outline = outline,
				  .is_logging_form = outer->is_logging_form,
				  .lock_depth = outer->lock_depth,
				  .is_osr_body = outer->is_osr_body };
}

void outline_take_value(struct lowering *l, u32 index, struct ir_value like)
{
	for (u32 i = 0; i < like.count; i++) {
		like.parts[i] = ir_param(&l->b, like.parts[i]->type);
		like.parts[i]->flags = like.parts[i]->type == IR_REF ? IR_NULLABLE : 0;
	}
	l->locals[index] = (struct variable){ .value = like, .is_bound = true };
}

struct spot outline_take_spot(struct lowering *l, struct spot like)
{
	like.base = ir_param(&l->b, IR_INT);
	return like;
}

void outline_leave(struct lowering *l, u32 outcome)
{
	struct outline *outline = l->outline;
	bool is_new = outcome != OUTCOME_VALUE;

	vec_for_each(jump, &outline->jumps)
		is_new &= *jump != outcome;
	if (is_new)
		vec_push(l->module->arena, &outline->jumps, outcome);
	vec_for_each(loan, &outline->loans)
		spot_init(l, &loan->outside, spot_load(l, &loan->own));
	spot_init(l, &outline->outcome, ir_single(ir_int(&l->b, outcome)));
	ir_emit_args(&l->b, IR_RETURN, IR_VOID, 0, NULL);
}

void outline_follow_jumps(struct lowering *l, const struct outline *outline, struct ir_ins *outcome,
			  const struct spot *returned)
{
	vec_for_each(jump, &outline->jumps) {
		struct ir_block *next = ir_side_block(&l->b, false);

		ir_require(&l->b, IR_EQ, outcome, ir_int(&l->b, *jump), next);
		if (*jump == OUTCOME_RETURN)
			lower_return(l, spot_load(l, returned));
		else
			lower_jump(l, (*jump - OUTCOME_JUMP) / 2, (*jump - OUTCOME_JUMP) % 2);
		l->b.block = next;
	}
}
