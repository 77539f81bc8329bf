// SPDX-License-Identifier: MIT
/*
 * Parameters are borrowed, but one that its function goes on to change, to change a field of or to
 * rebuild is owned: a caller that has no more use for the value then hands it over, and it is changed
 * in place and not copied. Either choice is correct, so the search stops after a few rounds; but all the
 * closures that one call can reach must agree.
 */
#include "ir/lower/lower.h"
#include "ir/pass.h"

#define ROUNDS 16

/* By id: a bit for each parameter that the value may be, or be a field of. */
static u64 *trace_parameters(struct ir_function *fn)
{
	u64 *may_be = arena_array(fn->arena, u64, fn->value_count);

	ir_for_each_ins(ins, fn->blocks.items[0])
		if (ins->op == IR_PARAM && ins->type == IR_REF && ins->imm < IR_OWNABLE_PARAMS)
			may_be[ins->id] = BIT(ins->imm);
	for (bool grew = true; grew;) {
		grew = false;
		ir_for_each_block(block, fn) {
			ir_for_each_ins(ins, block) {
				u64 before = may_be[ins->id];

				if (ins->type != IR_REF ||
				    (ins->op != IR_PHI && ins->op != IR_FIELD))
					continue;
				for (u32 i = 0; i < ins->argc; i++)
					may_be[ins->id] |= may_be[ins->args[i]->id];
				grew |= may_be[ins->id] != before;
			}
		}
	}
	return may_be;
}

static void note_call(struct lowered_module *module, u32 body, const struct ir_ins *call,
		      const u64 *may_be)
{
	u32 callee = lowered_callee(call);

	for (u32 i = 0; callee && i < min(call->argc, (u32)IR_OWNABLE_PARAMS); i++)
		for (u64 params = may_be[call->args[i]->id]; params; params &= params - 1)
			vec_push(module->lasting, &module->passings,
				 (struct passing){ body, callee - 1, __builtin_ctzll(params), i,
						   call->op == IR_CALL_CLOSURE });
}

/* The parameters that an operand of @user is a member of, by a read of a record of @type. */
static u64 wholes_of(const struct ir_ins *user, const struct klo_type *type, const u64 *may_be)
{
	u64 params = 0;

	for (u32 i = 0; i < user->argc; i++)
		if (user->args[i]->op == IR_FIELD && user->args[i]->of.type == type)
			params |= may_be[user->args[i]->id];
	return params;
}

/* Those that @record is a new version of: it holds a member of theirs, or what a call made of one. */
static u64 rebuilt_by(const struct ir_ins *record, const u64 *may_be)
{
	u64 params = wholes_of(record, record->of.type, may_be);

	for (u32 i = 0; i < record->argc; i++) {
		const struct ir_ins *member = record->args[i];

		if (member->op == IR_RESULT && member->type == IR_REF &&
		    member->args[0]->op == IR_CALL_BODY)
			params |= wholes_of(member->args[0], record->of.type, may_be);
	}
	return params;
}

void note_parameter_uses(struct lowered_module *module, struct ir_function *fn, u32 body)
{
	const u64 *may_be = trace_parameters(fn);
	u64 *owned = &module->bodies.items[body].owned;

	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			if (ins->op == IR_UNIQUE)
				*owned |= may_be[ins->args[0]->id];
			else if (ins->op == IR_SLOT_INIT && ins->args[0]->op == IR_FRAME)
				*owned |= may_be[ins->args[1]->id];
			else if (ins->op == IR_NEW && pass_step_is_on("rebuild"))
				*owned |= rebuilt_by(ins, may_be);
			else
				note_call(module, body, ins, may_be);
		}
	}
}

/* A body with no captures lacks the first operand of a closure's call. */
static u64 owned_operands(const struct lowered_module *module, u32 function)
{
	u64 owned = module->bodies.items[function].owned;

	return tree_function(module->tree, function)->capture_count ? owned & ~BIT(0) : owned << 1;
}

static void let_closures_agree(struct lowered_module *module)
{
	struct ir_body *bodies = module->bodies.items;

	for (u32 i = 0; i < module->tree->functions.count; i++) {
		struct callees callees = flow_callees_with(module->flow, i);
		u64 any = 0;

		if (callees.first != i + 1 || !callees.is_complete)
			continue;
		for_each_callee(callee, bodies, callees.first)
			any |= owned_operands(module, callee);
		for_each_callee(callee, bodies, callees.first)
			bodies[callee].closure_owned = any;
	}
}

void infer_owned_parameters(struct lowered_module *module)
{
	struct ir_body *bodies = module->bodies.items;
	bool changed = true;

	let_closures_agree(module);
	for (u32 round = 0; changed && round < ROUNDS; round++) {
		changed = false;
		vec_for_each(passing, &module->passings) {
			const struct ir_body *to = &bodies[passing->to];
			u64 *owned = &bodies[passing->from].owned;

			if (!((passing->is_closure ? to->closure_owned : to->owned) &
			      BIT(passing->to_param)))
				continue;
			changed |= !(*owned & BIT(passing->from_param));
			*owned |= BIT(passing->from_param);
		}
		let_closures_agree(module);
	}
}
