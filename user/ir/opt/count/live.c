// SPDX-License-Identifier: MIT
/* Uses and liveness of references. The work is in proportion to the live ranges found. */
#include "ir/opt/count/shares.h"

static bool takes_share(const struct ir_function *fn, const struct ir_ins *user, u32 index)
{
	const struct ir_body *any;

	switch (user->op) {
	case IR_UNIQUE:
	case IR_CHANGED:
	case IR_RETURN:
		return true;
	case IR_APPEND:
	case IR_SLOT_INIT:
	case IR_SLOT_STORE:
		return index == 1;
	case IR_CALL_BODY:
		return index < IR_OWNABLE_PARAMS && (ir_callee(user)->owned & BIT(index));
	case IR_CALL_CLOSURE:
		if (!index)
			return user->flags & IR_OWNED;
		any = ir_any_callee(fn->module, user);
		return any && index < IR_OWNABLE_PARAMS && (any->closure_owned & BIT(index));
	default:
		return ir_is(user, IR_ALLOCATES);
	}
}

struct operands operands_of(const struct ir_ins *user)
{
	struct operands operands = { .user = user };

	if (user->op == IR_JUMP) {
		const struct ir_block *next = user->block->succs.items[0];

		operands.phi = next->first;
		operands.index = next->first->op == IR_PHI ? ir_pred_index(next, user->block) : 0;
	}
	return operands;
}

bool next_operand(const struct shares *s, struct operands *operands)
{
	const struct ir_ins *user = operands->user, *phi = operands->phi;

	if (phi && phi->op == IR_PHI) {
		operands->value = phi->args[operands->index];
		operands->is_taken = s->is_owned[phi->id];
		operands->phi = phi->next;
		return true;
	}
	if (user->op == IR_PHI || operands->index >= user->argc)
		return false;
	operands->value = user->args[operands->index];
	operands->is_taken =
		operands->value->type == IR_REF && takes_share(s->fn, user, operands->index);
	operands->index++;
	return true;
}

static void spread(struct shares *s, struct ir_ins *value, ir_blocks *work)
{
	while (work->count) {
		const struct ir_block *block = vec_pop(work);
		ir_values *live = &s->live_in[block->id];

		if (block == value->block || (live->count && vec_last(live) == value))
			continue;
		vec_push(s->fn->arena, live, value);
		vec_for_each(pred, &block->preds)
			vec_push(s->fn->arena, work, *pred);
	}
}

void find_liveness(struct shares *s,
		   struct ir_ins *(*subject)(const struct shares *, struct ir_ins *))
{
	struct ir_function *fn = s->fn;
	ir_blocks *used_in = arena_array(fn->arena, ir_blocks, fn->value_count);
	ir_values far = {};

	s->live_in = arena_array(fn->arena, ir_values, fn->block_count);
	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			for_each_operand(operand, s, ins) {
				struct ir_ins *value = subject(s, operand.value);

				if (!value || value->block == block)
					continue;
				if (!used_in[value->id].count)
					vec_push(fn->arena, &far, value);
				vec_push(fn->arena, &used_in[value->id], block);
			}
		}
	}
	vec_for_each(value, &far)
		spread(s, *value, &used_in[(*value)->id]);
}

void make_live(struct shares *s, struct ir_ins *value)
{
	if (is_live(s, value))
		return;
	vec_push(s->fn->arena, &s->live.members, value);
	s->live.place[value->id] = s->live.members.count;
}

void make_dead(struct shares *s, const struct ir_ins *value)
{
	u32 place = s->live.place[value->id];
	struct ir_ins *last;

	if (!place)
		return;
	last = vec_pop(&s->live.members);
	s->live.members.items[place - 1] = last;
	s->live.place[last->id] = place;
	s->live.place[value->id] = 0;
}

void start_at_end(struct shares *s, const struct ir_block *block)
{
	while (s->live.members.count)
		make_dead(s, vec_last(&s->live.members));
	vec_for_each(succ, &block->succs)
		vec_for_each(value, &s->live_in[(*succ)->id])
			make_live(s, *value);
}
