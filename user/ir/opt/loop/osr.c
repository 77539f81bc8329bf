// SPDX-License-Identifier: MIT
/*
 * A loop keeps its point of on-stack replacement (see lower/osr.c) only if it still calls a closure
 * that is unknown now, and would be known once the values from before the loop were.
 */
#include "base/debug.h"
#include "ir/opt/opt.h"

static bool is_inside(const struct ir_ins *value, const struct ir_block *header)
{
	return value->block && ir_in_loop(value->block, header);
}

/* An element counts only in an inner loop, which may then be unrolled. */
static bool is_fixed(const struct ir_ins *value, const struct ir_block *header, u32 untouched)
{
	for (; is_inside(value, header); value = value->args[0]) {
		if (value->op == IR_ELEMENT && is_inside(value->args[1], header) &&
		    (value->args[1]->op != IR_PHI || value->args[1]->block->loop == header))
			return false;
		if (value->op == IR_SLOT_LOAD ? !(untouched & BIT(ir_slot_class(value))) :
						value->op != IR_FIELD && value->op != IR_CAPTURE &&
							value->op != IR_ELEMENT)
			return false;
	}
	return value->op != IR_CONST;
}

static bool calls_fixed_closure(const struct ir_function *fn, const struct ir_block *header)
{
	u32 untouched = ir_untouched_classes(fn, header);

	for (const struct ir_block *block = header; block && ir_in_loop(block, header);
	     block = ir_next_block(fn, block))
		ir_for_each_ins(ins, block)
			if (ins->op == IR_CALL_CLOSURE && !block->cold &&
			    is_fixed(ins->args[0], header, untouched))
				return true;
	return false;
}

static struct ir_ins *is_due(struct ir_function *fn, struct ir_ins *ins)
{
	struct ir_builder b = ir_before(fn, ins);

	if (debug_enabled("specialise"))
		return ir_int(&b, 1);
	return ir_compare(&b, IR_EQ, ir_binary_imm(&b, IR_AND, ins->args[0], OSR_INTERVAL - 1),
			  ir_int(&b, OSR_FIRST_ROUND));
}

static bool settle_points(struct ir_function *fn, bool is_last)
{
	bool changed = false;

	ir_for_each_block(block, fn) {
		ir_for_each_ins_safe(ins, block) {
			bool stays;

			if (ins->op != IR_OSR_IS_DUE)
				continue;
			stays = fn->request_osr && block->loop && !block->cold &&
				calls_fixed_closure(fn, block->loop);
			if (stays && !is_last)
				continue;
			ir_replace(ins, stays ? is_due(fn, ins) : ir_const(fn, IR_INT, 0));
			changed = true;
		}
	}
	if (changed)
		ir_simplify(fn);
	return changed;
}

bool ir_prune_osr_points(struct ir_function *fn)
{
	return settle_points(fn, false);
}

bool ir_insert_osr_tests(struct ir_function *fn)
{
	return settle_points(fn, true);
}
