// SPDX-License-Identifier: MIT
/*
 * In min(min(carried, a), b), each round of a loop waits for both choices of the round before. As
 * min(carried, min(a, b)) it waits for one. The same goes for other associative operations.
 */
#include "jit/machine.h"

/* How far back a value is followed to a phi. */
#define MAX_DEPTH 3

enum operation {
	OTHER,
	LEAST = IR_OPS,
	MOST,
};

/* With its two operands first. Of equal integers, either will do. */
static u32 operation_of(const struct ir_ins *ins)
{
	bool takes_first;

	if (ins->type != IR_INT)
		return OTHER;
	if (ins->op == IR_ADD || ir_is(ins, IR_BITWISE))
		return ins->op;
	if (ins->op != IR_SELECT || !ir_cond_is_signed(ins->cond))
		return OTHER;
	takes_first = ins->args[2] == ins->args[0];
	if (ins->args[2] != ins->args[!takes_first] || ins->args[3] != ins->args[takes_first])
		return OTHER;
	return (ins->cond == IR_LT || ins->cond == IR_LE) == takes_first ? LEAST : MOST;
}

static void set_operands(struct ir_ins *ins, struct ir_ins *a, struct ir_ins *b)
{
	if (ins->op == IR_SELECT) {
		ins->cond = operation_of(ins) == LEAST ? IR_LT : IR_GT;
		ins->args[2] = a;
		ins->args[3] = b;
	}
	ins->args[0] = a;
	ins->args[1] = b;
}

/* A counter is a phi too, but runs ahead of the rest. */
static bool is_counter(const struct ir_ins *phi)
{
	for (u32 i = 0; i < phi->argc; i++)
		if (phi->args[i]->op == IR_ADD && phi->args[i]->args[0] == phi &&
		    phi->args[i]->args[1]->op == IR_CONST)
			return true;
	return false;
}

static bool is_carried(const struct ir_ins *value, const struct ir_block *loop, u32 depth)
{
	if (!value->block || value->block->loop != loop || value->op == IR_LOAD)
		return false;
	if (value->op == IR_PHI)
		return value->block == loop && !is_counter(value);
	for (u32 i = 0; depth && i < value->argc; i++)
		if (is_carried(value->args[i], loop, depth - 1))
			return true;
	return false;
}

static void reassociate(const u32 *uses, struct ir_ins *outer, u32 side)
{
	struct ir_ins *inner = outer->args[side], *other = outer->args[!side];
	const struct ir_block *loop = outer->block->loop;
	bool first;

	if (inner->block != outer->block || operation_of(inner) != operation_of(outer) ||
	    uses[inner->id] != outer->argc / 2 || !other->block ||
	    is_carried(other, loop, MAX_DEPTH))
		return;
	first = is_carried(inner->args[0], loop, MAX_DEPTH);
	if (first == is_carried(inner->args[1], loop, MAX_DEPTH) || !inner->args[first]->block)
		return;
	ir_remove(inner);
	ir_insert(outer->block, outer, inner);
	set_operands(outer, inner->args[!first], inner);
	set_operands(inner, inner->args[first], other);
}

void machine_reassociate(struct machine *m)
{
	for_each_node(node, m)
		ir_for_each_ins(ins, node->ir)
			for (u32 side = 0; side < 2 && node->loop && operation_of(ins); side++)
				reassociate(m->use_counts, ins, side);
}
