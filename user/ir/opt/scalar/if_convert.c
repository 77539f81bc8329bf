// SPDX-License-Identifier: MIT
/* If-conversion: where both arms of a branch are a few harmless operations, both run. */
#include "ir/opt/opt.h"

#define MOST_OPERATIONS 2
#define MOST_SELECTS 2

static bool is_checked_step(const struct ir_ins *ins)
{
	return ins->op == IR_SADD_CHECKED || ins->op == IR_SSUB_CHECKED;
}

/* Where an edge of @block leads once past an arm that can be run anyway, or else its own end. */
static struct ir_block *past_arm(struct ir_block *arm)
{
	u32 size = 0;

	if (arm->preds.count != 1 || arm->last->op != IR_JUMP || arm->cold)
		return arm;
	for (const struct ir_ins *ins = arm->first; ins != arm->last; ins = ins->next) {
		bool harmless = ir_is(ins, IR_PURE) && !ir_is(ins, IR_PINNED | IR_FAILS) &&
				ins->type == IR_INT;

		/* A lone checked step is made harmless by stepping 0. */
		if (!harmless &&
		    !(is_checked_step(ins) && ins == arm->first && ins->next == arm->last))
			return arm;
		if (++size > MOST_OPERATIONS)
			return arm;
	}
	return arm->succs.items[0];
}

static struct ir_ins *choose(struct ir_builder *b, struct ir_ins *then, struct ir_ins *otherwise)
{
	const struct ir_ins *test = b->before;

	if (ir_is_const(then, 1) && ir_is_const(otherwise, 0))
		return ir_compare(b, test->cond, test->args[0], test->args[1]);
	if (ir_is_const(then, 0) && ir_is_const(otherwise, 1) && !ir_is_float(test->args[0]->type))
		return ir_compare(b, ir_cond_negated(test->cond), test->args[0], test->args[1]);
	return ir_select(b, test->cond, test->args[0], test->args[1], then, otherwise);
}

static void hoist(struct ir_builder *b, struct ir_block *arm, bool is_then)
{
	while (arm->first != arm->last) {
		struct ir_ins *ins = arm->first;

		if (is_checked_step(ins))
			ins->args[1] = is_then ? choose(b, ins->args[1], ir_int(b, 0)) :
						 choose(b, ir_int(b, 0), ins->args[1]);
		ir_remove(ins);
		ir_insert(b->block, b->before, ins);
	}
}

/* A reference can be chosen only once it is known to need no counting. */
static bool selects_are_few(const struct ir_block *join, const u32 *index)
{
	u32 selects = 0;

	ir_for_each_phi(phi, join) {
		if (ir_same(phi->args[index[0]], phi->args[index[1]]))
			continue;
		if ((phi->type != IR_INT && !(phi->flags & IR_BORROWS)) || ++selects > MOST_SELECTS)
			return false;
	}
	return true;
}

static bool convert(struct ir_function *fn, struct ir_block *block)
{
	struct ir_block *arms[2] = { block->succs.items[0], block->succs.items[1] };
	struct ir_block *join = past_arm(arms[0]) == arms[1] ? arms[1] : past_arm(arms[1]);
	struct ir_builder b = ir_before(fn, block->last);
	struct ir_ins *steps[2] = {};
	u32 index[2];

	for (u32 i = 0; i < 2; i++) {
		if (arms[i] != join && past_arm(arms[i]) != join)
			return false;
		index[i] = ir_pred_index(join, arms[i] == join ? block : arms[i]);
	}
	if (join->loop == join || !selects_are_few(join, index))
		return false;

	for (u32 i = 0; i < 2; i++) {
		if (arms[i] == join)
			continue;
		steps[i] = is_checked_step(arms[i]->first) ? arms[i]->first : NULL;
		hoist(&b, arms[i], !i);
	}
	ir_for_each_phi(phi, join) {
		struct ir_ins *then = phi->args[index[0]], *otherwise = phi->args[index[1]];

		if (steps[1] && otherwise == steps[1] && otherwise->args[0] == then)
			then = otherwise;
		else if (!ir_same(then, otherwise) &&
			 !(steps[0] && then == steps[0] && then->args[0] == otherwise))
			then = choose(&b, then, otherwise);
		if (then->op == IR_SELECT && phi->type == IR_REF) {
			then->type = IR_REF;
			then->flags |= phi->flags & IR_NULLABLE;
		}
		phi->args[index[0]] = then;
	}
	ir_keep_only_edge(block, 0);
	return true;
}

bool ir_convert_ifs(struct ir_function *fn)
{
	bool changed = false;

	ir_for_each_block(block, fn)
		if (block->last->op == IR_BRANCH && !block->cold)
			changed |= convert(fn, block);
	if (changed)
		ir_simplify(fn);
	return changed;
}

/* The block whose branch does nothing but choose the input of @join's borrowed phi, or NULL. */
static struct ir_block *fork_of_references(const struct ir_block *join)
{
	const struct ir_ins *phi = join->first;

	if (phi->op != IR_PHI || !(phi->flags & IR_BORROWS) || phi->argc != 2 || join->cold)
		return NULL;
	vec_for_each(arm, &join->preds)
		if ((*arm)->first != (*arm)->last || (*arm)->preds.count != 1 ||
		    (*arm)->idom != join->idom)
			return NULL;
	return join->idom->last->op == IR_BRANCH ? join->idom : NULL;
}

bool ir_choose_references(struct ir_function *fn)
{
	bool changed = false;

	ir_for_each_block(block, fn) {
		struct ir_block *fork = fork_of_references(block);

		changed |= fork && convert(fn, fork);
	}
	if (changed) {
		ir_analyze(fn);
		ir_fold_phis(fn);
		ir_resolve(fn);
	}
	return changed;
}
