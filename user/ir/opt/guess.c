// SPDX-License-Identifier: MIT
/*
 * A module usually has few closures of any one signature. Where it does, a call tests for those that
 * are worth inlining. The general call stays, since a closure may come from anywhere.
 */
#include "ir/opt/opt.h"

#define MOST_CANDIDATES 3

static u32 count_candidates(const struct module *module, u32 first)
{
	u32 count = 0;

	for (u32 next = first; next && count <= MOST_CANDIDATES; count++)
		next = ir_body_of(module, next - 1)->next_alike;
	return count;
}

/* Emits a copy of @call with its results, and leaves for @join. */
static struct ir_ins *call_and_join(struct ir_builder *b, const struct ir_ins *call,
				    struct ir_join *join)
{
	struct ir_value value;
	struct ir_ins *copy = ir_copy_call(b, call, &value);

	ir_join_from(b, join, value);
	return copy;
}

static bool guess(struct ir_function *fn, struct ir_ins *call)
{
	const struct module *module = fn->module;
	const struct function *likely[MOST_CANDIDATES];
	struct ir_builder b = { fn, call->block, NULL, call->site };
	u32 candidates = count_candidates(module, call->imm), count = 0;
	struct ir_join join = {};
	struct ir_block *rest;
	struct ir_ins *code;

	for (u32 next = call->imm; next && candidates <= MOST_CANDIDATES;
	     next = ir_body_of(module, next - 1)->next_alike)
		if (ir_worth_inlining(fn, call, &module->functions[next - 1]))
			likely[count++] = &module->functions[next - 1];
	if (!count)
		return false;

	rest = ir_split_block(fn, call);
	code = ir_emit(&b, IR_CODE, IR_INT, call->args[0]);
	for (u32 i = 0; i < count; i++) {
		struct ir_block *other = ir_side_block(&b, i + 1 == candidates);

		ir_require(&b, IR_EQ, code, ir_int(&b, likely[i]->code), other);
		ir_call_directly(call_and_join(&b, call, &join), likely[i],
				 ir_takes_closure(likely[i]));
		b.block = other;
	}
	call_and_join(&b, call, &join);

	for (u32 i = 0; i < join.phis.count; i++)
		ir_replace(call->next, join.phis.parts[i]);
	ir_remove(call);
	b.block = join.block;
	ir_jump(&b, rest);
	return true;
}

bool ir_guess_callees(struct ir_function *fn)
{
	u32 count = fn->blocks.count;
	bool changed = false;

	for (u32 i = 0; i < count; i++) {
		struct ir_ins *ins = fn->blocks.items[i]->cold ? NULL : fn->blocks.items[i]->last;

		while (ins) {
			struct ir_ins *prev = ins->prev;

			/* Nothing may come between a call and the variables that are lent to it. */
			if (ins->op == IR_CALL_CLOSURE && !(ins->flags & IR_HAS_INOUT))
				changed |= guess(fn, ins);
			ins = prev;
		}
	}
	if (changed)
		ir_simplify(fn);
	return changed;
}
