// SPDX-License-Identifier: MIT
/* The invariants that every pass may assume and must keep. */
#include "ir/ir.h"

struct verifier {
	struct ir_function *fn;
	u32 *position; /* by id, within its block */
};

static bool contains(const ir_blocks *blocks, u32 count, const struct ir_block *block)
{
	for (u32 i = 0; i < count; i++)
		if (blocks->items[i] == block)
			return true;
	return false;
}

static const char *check_edges(const struct ir_block *block)
{
	enum ir_op end = block->last->op;
	u32 wanted = end == IR_JUMP ? 1 : end == IR_RETURN || end == IR_RAISE ? 0 : 2;

	if (end == IR_SWITCH ? block->succs.count < 2 : block->succs.count != wanted)
		return "has the wrong number of successors";
	for (u32 i = 0; i < block->succs.count; i++) {
		const struct ir_block *succ = block->succs.items[i];

		if (!contains(&succ->preds, succ->preds.count, block))
			return "is no predecessor of its successor";
		if (contains(&block->succs, i, succ))
			return "has two edges to one block";
		if (succ->order <= block->order && !ir_dominates(succ, block))
			return "enters a loop from the side";
	}
	vec_for_each(pred, &block->preds)
		if (!contains(&(*pred)->succs, (*pred)->succs.count, block))
			return "is no successor of its predecessor";
	return NULL;
}

static bool is_available(const struct verifier *v, const struct ir_ins *value,
			 const struct ir_ins *user)
{
	const struct ir_block *block = value->block;

	if (value->op == IR_CONST || value->op == IR_TASK || value->op == IR_FRAME)
		return true;
	if (!block || value->replacement || block->order >= v->fn->blocks.count ||
	    v->fn->blocks.items[block->order] != block)
		return false;
	if (block == user->block)
		return v->position[value->id] < v->position[user->id];
	return ir_dominates(block, user->block);
}

/* References and integers share registers, and expansion mixes them. */
static bool same_class(enum ir_type a, enum ir_type b)
{
	return a == b || (!ir_is_float(a) && !ir_is_float(b));
}

static const char *check_types(const struct ir_function *fn, const struct ir_ins *ins)
{
	if (ir_is(ins, IR_UNIFORM))
		for (u32 i = 0; i < ins->argc; i++)
			if (!same_class(ins->type, ins->args[i]->type))
				return "has an operand of another type";
	if (ir_is(ins, IR_TESTS) && !same_class(ins->args[0]->type, ins->args[1]->type))
		return "compares values of two types";
	if (ins->op != IR_RETURN)
		return NULL;
	if (ins->argc != fn->results.count)
		return "returns the wrong number of values";
	for (u32 i = 0; i < ins->argc; i++)
		if (!same_class(fn->results.items[i], ins->args[i]->type))
			return "returns a value of another type";
	return NULL;
}

static const char *check_place(const struct ir_ins *ins)
{
	const struct ir_ins *prev = ins->prev;

	if (ir_is(ins, IR_ENDS) != !ins->next)
		return "ends its block, or fails to";
	if ((ins->op == IR_PHI || ins->op == IR_PARAM) && prev && prev->op != ins->op)
		return "does not open its block";
	if (ins->op == IR_PHI && ins->argc != ins->block->preds.count)
		return "lacks an operand for each predecessor";
	if (ins->op == IR_RESULT &&
	    (!prev || ins->args[0] != (prev->op == IR_RESULT ? prev->args[0] : prev)))
		return "does not follow its call";
	return NULL;
}

static const char *check_ins(const struct verifier *v, const struct ir_ins *ins)
{
	const char *problem = check_place(ins);

	if (problem)
		return problem;
	if (ir_ops[ins->op].operands >= 0 && ins->argc != (u32)ir_ops[ins->op].operands)
		return "has the wrong number of operands";
	for (u32 i = 0; i < ins->argc; i++) {
		/* A phi reads each operand at the end of its predecessor. */
		const struct ir_ins *user =
			ins->op == IR_PHI ? ins->block->preds.items[i]->last : ins;

		if (!is_available(v, ins->args[i], user))
			return "uses a value that does not dominate it";
		if (ins->args[i]->type == IR_VOID && ins->op != IR_RESULT)
			return "uses an instruction that has no value";
	}
	for (u32 i = 0; ins->roots && i < ins->roots->count; i++)
		if (!is_available(v, ins->roots->values[i], ins))
			return "owns a value that does not dominate it";
	return check_types(v->fn, ins);
}

const char *ir_verify(struct ir_function *fn)
{
	struct verifier v = { fn, arena_array(fn->arena, u32, fn->value_count) };
	const char *problem;
	u32 position = 0;

	ir_analyze(fn);
	ir_for_each_block(block, fn) {
		problem = block->last ? check_edges(block) : "is empty";
		if (problem)
			return arena_printf(fn->arena, "%s: b%u %s", fn->name, block->id, problem);
		ir_for_each_ins(ins, block)
			v.position[ins->id] = position++;
	}
	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			problem = ins->block == block ? check_ins(&v, ins) : "names another block";
			if (problem)
				return arena_printf(fn->arena, "%s: %s v%u in b%u %s", fn->name,
						    ir_ops[ins->op].name, ins->id, block->id,
						    problem);
		}
	}
	return NULL;
}
