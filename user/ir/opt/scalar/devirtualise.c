// SPDX-License-Identifier: MIT
/*
 * Devirtualisation. A call of a closure usually reaches only a few functions, which the flow
 * analysis has listed. It tests for those that are worth inlining, and calls them directly. The
 * general call stays for the rest, for closures from elsewhere, and for specialised ones.
 */
#include "ir/opt/opt.h"

#define MOST_CALLEES 8
#define FEW_CALLEES 3
#define LIMIT_AMONG_MANY 40 /* of weight */

struct targets {
	const struct function *likely[MOST_CALLEES];
	u32 count;
	bool is_all;	  /* of the list */
	bool is_complete; /* a closure that is none of the others is the last */
};

static u32 count_callees(const struct module *module, u32 first)
{
	u32 count = 0;

	for_each_callee(callee, ir_body_of(module, 0), first)
		if (++count > MOST_CALLEES)
			break;
	return count;
}

static struct targets choose(const struct ir_function *fn, const struct ir_ins *call)
{
	const struct module *module = fn->module;
	u32 callees = count_callees(module, (u32)call->imm);
	struct targets targets = {};

	if (callees > MOST_CALLEES)
		return targets;
	for_each_callee(callee, ir_body_of(module, 0), (u32)call->imm) {
		const struct ir_body *body = ir_body_of(module, callee);

		/* Such a closure may have another code, and gains more from having it. */
		if (body->calls_captures && (callees > 1 || body->has_loop))
			continue;
		if ((callees <= FEW_CALLEES || body->weight <= LIMIT_AMONG_MANY) &&
		    ir_worth_inlining(fn, call, &module->functions[callee]))
			targets.likely[targets.count++] = &module->functions[callee];
	}
	targets.is_all = targets.count == callees;
	targets.is_complete = targets.is_all && (call->imm & IR_NO_OTHER_CALLEE);
	return targets;
}

static struct ir_ins *call_and_join(struct ir_builder *b, const struct ir_ins *call,
				    struct ir_join *join)
{
	struct ir_value value;
	struct ir_ins *copy = ir_copy_call(b, call, &value);

	ir_join_from(b, join, value);
	return copy;
}

static void test_for(struct ir_function *fn, struct ir_ins *call, const struct targets *targets)
{
	struct ir_builder b = { fn, call->block, NULL, call->site };
	struct ir_block *rest = ir_split_block(fn, call);
	struct ir_ins *code = ir_emit(&b, IR_CODE, IR_INT, call->args[0]);
	struct ir_join join = {};

	for (u32 i = 0; i < targets->count; i++) {
		const struct function *likely = targets->likely[i];
		bool is_last = i + 1 == targets->count;
		struct ir_block *other = NULL;

		if (!is_last || !targets->is_complete) {
			other = ir_side_block(&b, is_last && targets->is_all);
			ir_require(&b, IR_EQ, code, ir_int(&b, likely->code), other);
		}
		ir_call_directly(call_and_join(&b, call, &join), likely, ir_takes_closure(likely));
		b.block = other;
	}
	if (b.block)
		call_and_join(&b, call, &join)->imm |= IR_WAS_DEVIRTUALISED;

	for (u32 i = 0; i < join.phis.count; i++)
		ir_replace(call->next, join.phis.parts[i]);
	ir_remove(call);
	b.block = join.block;
	ir_jump(&b, rest);
}

static bool devirtualise_call(struct ir_function *fn, struct ir_ins *call, bool only_sure)
{
	struct targets targets;

	/* Nothing may come between a call and the variables that are lent to it. */
	if (call->op != IR_CALL_CLOSURE || (call->flags & IR_HAS_INOUT) ||
	    (call->imm & IR_WAS_DEVIRTUALISED))
		return false;
	targets = choose(fn, call);
	if (!targets.count || (only_sure && (targets.count > 1 || !targets.is_complete)))
		return false;
	test_for(fn, call, &targets);
	return true;
}

static bool devirtualise(struct ir_function *fn, bool only_sure)
{
	u32 count = fn->blocks.count;
	bool changed = false;

	for (u32 i = 0; i < count; i++) {
		struct ir_ins *ins = fn->blocks.items[i]->cold ? NULL : fn->blocks.items[i]->last;

		while (ins) {
			struct ir_ins *prev = ins->prev;

			changed |= devirtualise_call(fn, ins, only_sure);
			ins = prev;
		}
	}
	if (changed)
		ir_simplify(fn);
	return changed;
}

bool ir_devirtualise(struct ir_function *fn)
{
	return devirtualise(fn, true);
}

bool ir_devirtualise_speculatively(struct ir_function *fn)
{
	return devirtualise(fn, false);
}
