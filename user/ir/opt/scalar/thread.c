// SPDX-License-Identifier: MIT
/*
 * Jump threading. A nullable or an enum that an inlined call has just made is often tested at once:
 * each path then gets its own copy of the test, which folds, and the value need not exist.
 */
#include "ir/opt/opt.h"

#define THREAD_ROUNDS 3
#define LARGEST_BLOCK 8

/* The phi that alone decides where @block goes, or NULL. */
static const struct ir_ins *deciding_phi(const struct ir_block *block)
{
	const struct ir_ins *end = block->last, *value;

	if (end->op != IR_SWITCH && (end->op != IR_BRANCH || end->args[1]->op != IR_CONST))
		return NULL;
	value = end->args[0];
	if (value->op == IR_VARIANT || value->op == IR_CODE)
		value = value->args[0];
	return value->op == IR_PHI && value->block == block && !ir_is_float(value->type) ? value :
											   NULL;
}

/* An address must not reach a phi, where what it points into would be lost. */
static bool may_copy(const struct ir_block *block)
{
	u32 size = 0;

	for (const struct ir_ins *ins = ir_block_body(block); ins; ins = ins->next)
		if (++size > LARGEST_BLOCK || ir_is(ins, IR_CALLS) || ins->op == IR_UNIQUE ||
		    ir_address_parent(ins))
			return false;
	return block->loop != block;
}

static bool decides(const struct ir_block *block, const struct ir_ins *value)
{
	const struct ir_ins *test = block->last;

	if (value->op == IR_CONST || value->op == IR_NEW || value->op == IR_NEW_CLOSURE)
		return true;
	/* A comparison's result merges into the copy's branch, and a null test of an object folds. */
	return test->op == IR_BRANCH && test->args[0]->op == IR_PHI &&
	       ir_is_const(test->args[1], 0) &&
	       (value->op == IR_COMPARE ||
		(value->type == IR_REF && value->op != IR_PHI && !(value->flags & IR_NULLABLE)));
}

/* The `!` near the start of @block that fails on one of its two paths, as after a pop; or NULL. */
static struct ir_ins *find_null_check(const struct ir_block *block)
{
	struct ir_ins *ins = ir_block_body(block);
	const struct ir_ins *phi;

	while (ins->op == IR_CHANGED || ins->op == IR_SLOT_CHANGED)
		ins = ins->next;
	if (ins->op != IR_CHECK || ins->imm != IR_FAIL_NULL || ins->cond != IR_NE ||
	    block->loop == block)
		return NULL;
	phi = ins->args[0];
	if (phi->op != IR_PHI || phi->block != block || phi->argc != 2)
		return NULL;
	return ir_same(ins->args[1], phi->args[0]) || ir_same(ins->args[1], phi->args[1]) ? ins :
											    NULL;
}

/* The path that brings the null ends in a copy of @check, which is last but for a jump. */
static void raise_apart(struct ir_duplicator *d, const struct ir_ins *check)
{
	struct ir_block *block = check->block;
	struct ir_ins *raise;

	ir_duplicate(d, block->preds.items[!ir_same(check->args[1], check->args[0]->args[0])],
		     &block, 1);
	raise = ir_copy_of(d, check);
	ir_remove_edge(raise->block, block->succs.items[0]);
	ir_remove(raise->next);
	raise->op = IR_RAISE;
	raise->argc = raise->cond = 0;
	raise->block->cold = true;
}

static bool thread_null_checks(struct ir_function *fn)
{
	struct ir_duplicator *d = ir_duplicator_new(fn);
	ir_values checks = {};

	ir_for_each_block(block, fn)
		if (find_null_check(block))
			vec_push(fn->arena, &checks, find_null_check(block));
	vec_for_each(check, &checks) {
		struct ir_builder b = { fn, (*check)->block, NULL, (*check)->site };

		ir_jump(&b, ir_split_block(fn, (*check)->next));
	}
	vec_for_each(check, &checks)
		raise_apart(d, *check);
	return ir_duplicator_finish(d);
}

static bool thread_once(struct ir_function *fn)
{
	bool raised = thread_null_checks(fn);
	struct ir_duplicator *d = ir_duplicator_new(fn);
	u32 count = fn->blocks.count;

	for (u32 i = 0; i < count; i++) {
		struct ir_block *block = fn->blocks.items[i];
		const struct ir_ins *phi = deciding_phi(block);

		if (!phi || !may_copy(block) || block->succs.count * block->preds.count > 64)
			continue;
		for (u32 n = block->preds.count; n-- && block->preds.count > 1;)
			if (decides(block, phi->args[n]))
				ir_duplicate(d, block->preds.items[n], &block, 1);
	}
	return ir_duplicator_finish(d) || raised;
}

/* A path that has been sent past one test may have decided the next as well. */
bool ir_thread_jumps(struct ir_function *fn)
{
	u32 rounds = 0;

	while (rounds < THREAD_ROUNDS && thread_once(fn))
		rounds++;
	return rounds;
}
