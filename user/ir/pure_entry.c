// SPDX-License-Identifier: MIT
/*
 * A function that only reads and computes needs nothing that a call from C usually sets up: no
 * stack of its own, no roots and no unwinding. Where it would fail it just gives up, and since it
 * has changed nothing, the caller can run it again in the usual way to raise the error.
 */
#include "ir/adaptor.h"

#define RESULT_PARAM 2

static bool is_harmless(const struct ir_ins *ins)
{
	if (ins->op == IR_STORE)
		return ins->args[1]->op == IR_PARAM && ins->args[1]->imm == RESULT_PARAM;
	return ins->op != IR_TRY_LOCK && !ir_is(ins, IR_EFFECT);
}

bool ir_is_pure(const struct ir_function *fn)
{
	ir_for_each_block(block, fn)
		ir_for_each_ins(ins, block)
			if (!is_harmless(ins))
				return false;
	return true;
}

/* Makes @ins wrap, and goes to @give_up after it if it did. */
static void test_overflow(struct ir_builder *b, struct ir_ins *ins, struct ir_block *give_up)
{
	struct ir_ins *x = ins->args[0], *y = ins->args[1], *zero = ir_int(b, 0), *result, *other;

	switch (ins->op) {
	case IR_SADD_CHECKED:
	case IR_SSUB_CHECKED:
		result = ir_binary(b, ins->op == IR_SADD_CHECKED ? IR_ADD : IR_SUB, x, y);
		other = ir_binary(b, IR_XOR, y, ins->op == IR_SADD_CHECKED ? result : x);
		ir_require(b, IR_GE, ir_binary(b, IR_AND, ir_binary(b, IR_XOR, x, result), other),
			   zero, give_up);
		break;
	case IR_UADD_CHECKED:
		result = ir_binary(b, IR_ADD, x, y);
		ir_require(b, IR_UGE, result, x, give_up);
		break;
	case IR_USUB_CHECKED:
		result = ir_binary(b, IR_SUB, x, y);
		ir_require(b, IR_UGE, x, y, give_up);
		break;
	case IR_SMUL_CHECKED:
		result = ir_binary(b, IR_MUL, x, y);
		ir_require(b, IR_EQ, ir_binary(b, IR_SMUL_HIGH, x, y),
			   ir_binary_imm(b, IR_SAR, result, 63), give_up);
		break;
	default:
		result = ir_binary(b, IR_MUL, x, y);
		ir_require(b, IR_EQ, ir_binary(b, IR_UMUL_HIGH, x, y), zero, give_up);
	}
	ir_replace(ins, result);
}

/* @ins can fail, or returns. */
static void rewrite(struct ir_function *fn, struct ir_ins *ins, struct ir_block *give_up)
{
	struct ir_builder b = { fn, ins->block, NULL, 0 };
	struct ir_block *rest;

	ir_resolve_args(ins);
	if (ins->op == IR_RETURN) {
		ir_add_arg(fn, ins, ir_int(&b, 0));
		return;
	}
	if (ins->op == IR_RAISE) {
		ir_remove(ins);
		ir_jump(&b, give_up);
		return;
	}
	rest = ir_split_block(fn, ins);
	if (ins->op == IR_CHECK) {
		ir_require(&b, ins->cond, ins->args[0], ins->args[1], give_up);
		ir_remove(ins);
	} else {
		test_overflow(&b, ins, give_up);
	}
	ir_jump(&b, rest);
}

void ir_make_pure_entry(struct ir_function *fn)
{
	struct ir_builder give_up = { .fn = fn };
	ir_values exits = {};

	ir_for_each_block(block, fn)
		ir_for_each_ins(ins, block)
			if (ins->op == IR_RETURN || ir_is(ins, IR_FAILS))
				vec_push(fn->arena, &exits, ins);
	give_up.block = ir_block_new(fn);
	give_up.block->cold = true;
	ir_emit(&give_up, IR_RETURN, IR_VOID, ir_int(&give_up, 1));
	vec_for_each(ins, &exits)
		rewrite(fn, *ins, give_up.block);
	ir_resolve(fn);
	vec_push(fn->arena, &fn->results, IR_INT);
	fn->is_entry = true;
}
