// SPDX-License-Identifier: MIT
/*
 * `if test { count += step; }`, on a cell that needs no lock, loads and stores the count either way.
 * What is left in the arm is what it would be for a local, and select.c then removes the branch.
 */
#include "ir/opt/opt.h"

/* The store of an arm that does nothing else than step a cell's count, or NULL. */
static struct ir_ins *only_step(const struct ir_block *arm)
{
	struct ir_ins *load = arm->first, *step, *store;

	/* This runs before inlining, so that a body's own captures can be read anywhere in it. */
	if (load->op == IR_CAPTURE)
		load = load->next;
	if (arm->preds.count != 1 || arm->cold || arm->last->op != IR_JUMP ||
	    load->op != IR_SLOT_LOAD || !(load->flags & IR_IN_CELL) || load->type != IR_INT)
		return NULL;
	step = load->next;
	store = step->next;
	if ((step->op != IR_SADD_CHECKED && step->op != IR_SSUB_CHECKED) || step->args[0] != load ||
	    step->args[1] == load || store->op != IR_SLOT_STORE || store->next != arm->last)
		return NULL;
	return store->args[0] == load->args[0] && store->args[1] == step ? store : NULL;
}

static void open_step(struct ir_function *fn, struct ir_block *block)
{
	struct ir_block *arm = block->succs.items[0], *other = block->succs.items[1], *join;
	struct ir_ins *store = only_step(arm), *step, *phi;

	if (!store || other->preds.count != 1 || other->first->op != IR_JUMP)
		return;
	join = arm->succs.items[0];
	if (other->succs.items[0] != join || join->preds.count != 2 || join->loop == join)
		return;
	step = store->args[1];
	while (arm->first != step) {
		struct ir_ins *read = arm->first;

		ir_remove(read);
		ir_insert(block, block->last, read);
	}
	phi = ir_insert(join, join->first, ir_ins_new(fn, IR_PHI, IR_INT, 2, NULL));
	phi->args[ir_pred_index(join, arm)] = step;
	phi->args[ir_pred_index(join, other)] = step->args[0];
	store->args[1] = phi;
	ir_remove(store);
	ir_insert(join, ir_block_body(join), store);
}

void ir_open_tallies(struct ir_function *fn)
{
	ir_for_each_block(block, fn)
		if (block->last->op == IR_BRANCH)
			open_step(fn, block);
}
