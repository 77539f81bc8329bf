// SPDX-License-Identifier: MIT
/* Inlining: a callee's body is unpacked in place of its call. */
#include "ir/opt/opt.h"

/* The heaviest callee that is inlined... */
#define LIMIT_COLD 6
#define LIMIT_PLAIN 40
#define LIMIT_IN_LOOP 120
#define LIMIT_GIVEN_CLOSURE 400 /* ...when that may make a closure or a cell needless */
#define LIMIT_RECURSIVE 48	/* ...into itself, halved for each further level */

#define MOST_NESTED 3
#define CALL_WEIGHT 4

static u32 weight_of(const struct ir_ins *ins)
{
	if (ir_is(ins, IR_CALLS | IR_ALLOCATES))
		return CALL_WEIGHT + ins->argc / 2;
	return !ir_is(ins, IR_FREE);
}

static bool calls_capture(const struct ir_ins *ins)
{
	if (ins->op != IR_CALL_CLOSURE)
		return false;
	do
		ins = ins->args[0];
	while (ins->op == IR_FIELD);
	return ins->op == IR_CAPTURE;
}

static bool wants_constants(const struct ir_ins *ins)
{
	if (ir_is(ins, IR_DIVIDES))
		return ins->args[1]->op != IR_CONST && ins->args[1]->op != IR_PARAM;
	return ins->op == IR_CALL_CLOSURE && ins->args[0]->op != IR_CAPTURE;
}

void ir_weigh(const struct ir_function *fn, struct ir_body *body)
{
	u32 cold = 0;

	ir_for_each_block(block, fn) {
		body->has_loop |= block->loop != NULL;
		ir_for_each_ins(ins, block) {
			*(block->cold ? &cold : &body->weight) += weight_of(ins);
			body->calls_captures |= calls_capture(ins);
			body->wants_constants |= wants_constants(ins);
			body->calls_itself |= ins->op == IR_CALL_BODY && ins->imm == body->function;
		}
	}
	body->weight += cold / 8;
}

static bool is_given_closure(const struct ir_ins *call)
{
	for (u32 i = 0; i < call->argc; i++)
		if (call->args[i]->op == IR_NEW_CLOSURE)
			return true;
	return false;
}

static u32 times_active(const struct ir_function *fn, u32 site, const struct function *callee)
{
	u32 times = 0;

	for (; site; site = fn->sites.items[site].caller)
		times += fn->sites.items[site].function == callee;
	return times;
}

bool ir_worth_inlining(const struct ir_function *fn, const struct ir_ins *call,
		       const struct function *callee)
{
	const struct ir_body *body = ir_body_of(callee->module, callee->index);
	u32 active = times_active(fn, call->site, callee);

	/* An adaptor's call has no site. */
	if (!call->site)
		return !fn->is_entry && body->weight <= LIMIT_GIVEN_CLOSURE;
	if (call->block->cold)
		return !active && body->weight <= LIMIT_COLD;
	/* This is no recursion, though one function may serve several closures of a chain. */
	if (call->flags & IR_RESOLVED)
		return body->weight <= LIMIT_GIVEN_CLOSURE;
	/* Nor is it to use one helper, such as map(), within the closure that is given to it. */
	if (is_given_closure(call) && !body->calls_itself && active <= MOST_NESTED)
		return body->weight <= LIMIT_GIVEN_CLOSURE;
	if (active)
		return !body->has_loop && active <= 2 &&
		       body->weight <= (u32)LIMIT_RECURSIVE >> (active - 1);
	if (is_given_closure(call))
		return body->weight <= LIMIT_GIVEN_CLOSURE;
	return body->weight <= (call->block->loop_depth ? LIMIT_IN_LOOP : LIMIT_PLAIN);
}

static void inline_call(struct ir_function *fn, struct ir_ins *call)
{
	struct ir_builder b = { fn, call->block, NULL, call->site };
	struct ir_block *rest = ir_split_block(fn, call), *entry;
	u32 first = fn->blocks.count, end;
	struct ir_join join = {};

	/* What was lent to the call is an ordinary variable again, for ir_promote() to find. */
	for (struct ir_ins *lent = b.block->last; lent && lent->op == IR_SLOT_INIT;
	     lent = lent->prev)
		lent->flags &= ~IR_LENDS;
	entry = ir_unpack_into(fn, call->of.function->module, call->imm, call->site);
	end = fn->blocks.count;
	ir_jump(&b, entry);
	while (entry->first->op == IR_PARAM)
		ir_replace(entry->first, call->args[entry->first->imm]);

	for (u32 i = first; i < end; i++) {
		struct ir_ins *last = fn->blocks.items[i]->last;
		struct ir_value value = { .count = last->argc };

		b.block = last->block;
		b.block->cold |= rest->cold;
		if (last->op != IR_RETURN)
			continue;
		for (u32 part = 0; part < value.count; part++)
			value.parts[part] = last->args[part];
		ir_remove(last);
		ir_join_from(&b, &join, value);
	}

	while (call->next->op == IR_RESULT) {
		struct ir_ins *result = call->next;

		ir_replace(result, join.block ? join.phis.parts[result->imm] :
						ir_const(fn, result->type, 0));
	}
	ir_remove(call);
	if (join.block) {
		b.block = join.block;
		b.block->cold = rest->cold;
		ir_jump(&b, rest);
	}
}

static bool should_inline(const struct ir_function *fn, const struct ir_ins *ins, s64 budget)
{
	if (ins->op != IR_CALL_BODY || (ins->flags & (IR_CATCHES | IR_STAYS)))
		return false;
	return (ir_callee(ins)->weight <= budget || ir_callee(ins)->weight <= CALL_WEIGHT) &&
	       ir_worth_inlining(fn, ins, ins->of.function);
}

/* The deepest loops have the first claim on the budget. */
bool ir_inline(struct ir_function *fn)
{
	u32 count = fn->blocks.count, deepest = 0;
	bool changed = false;

	ir_for_each_block(block, fn)
		deepest = max(deepest, block->loop_depth);
	for (u32 depth = deepest + 1; depth--;) {
		for (u32 i = 0; i < count; i++) {
			struct ir_block *block = fn->blocks.items[i];
			struct ir_ins *ins = block->loop_depth == depth ? block->last : NULL;

			/* Backwards, so that each split moves only what lies between two calls. */
			while (ins) {
				struct ir_ins *prev = ins->prev;

				if (should_inline(fn, ins, fn->growth_budget)) {
					fn->growth_budget -= ir_callee(ins)->weight;
					inline_call(fn, ins);
					changed = true;
				}
				ins = prev;
			}
		}
	}
	if (changed)
		ir_simplify(fn);
	return changed;
}
