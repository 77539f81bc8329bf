// SPDX-License-Identifier: MIT
/* Gives each operand of each step its place. */
#include "jit/regalloc/allocate.h"

static void make_clean(struct allocator *a, u8 reg)
{
	if (a->dirty & BIT(reg))
		a->link = insert_spill(a->m, a->node, a->link, a->holder[reg], reg);
	a->dirty &= ~BIT(reg);
}

static void evict(struct allocator *a, u8 reg)
{
	make_clean(a, reg);
	release(a, reg);
}

/* The value wanted last, counting double one that needs no store and again one that needs no load. */
static u8 choose_victim(const struct allocator *a, regset choices)
{
	u64 best_score = 0;
	u8 best = first_reg(choices);

	for_each_reg(reg, choices) {
		const struct value *value = a->holder[reg];
		u64 score = distance_to_want(a, value);

		score <<= !(a->dirty & BIT(reg)) + !value->node;
		if (score >= best_score) {
			best_score = score;
			best = reg;
		}
	}
	return best;
}

static u8 take_reg(struct allocator *a, struct value *value, regset liked, regset disliked)
{
	regset allowed = class_regs(a, value->is_float) & ~a->locked;
	regset choices;

	if (!(allowed & ~a->held))
		evict(a, choose_victim(a, allowed));
	choices = allowed & ~a->held;
	if (!(choices & liked))
		liked = ~disliked;
	return choose_reg(a, value, choices, liked);
}

static u8 place_of(const struct value *value)
{
	if (value->reg != NO_REG)
		return value->reg;
	return value->node ? IN_SLOT : INLINE;
}

static void load(struct allocator *a, struct value *value)
{
	u8 reg = take_reg(a, value, 0, 0);

	a->link = insert_move(a->m, a->link, value, reg, place_of(value));
	hold(a, value, reg, false);
	a->locked |= BIT(reg);
}

/* Moves the value in @reg to a free one of @refuges, or else to its slot. */
static void vacate(struct allocator *a, u8 reg, regset refuges)
{
	struct value *value = a->holder[reg];
	bool dirty = a->dirty & BIT(reg);
	u8 to;

	refuges &= free_regs(a, value->is_float);
	if (!refuges)
		return evict(a, reg);
	to = choose_reg(a, value, refuges, 0);
	a->link = insert_move(a->m, a->link, value, to, reg);
	release(a, reg);
	hold(a, value, to, dirty);
}

static void record_places(struct operand *operands, u32 count)
{
	for (u32 i = 0; i < count; i++)
		if (operands[i].need)
			operands[i].where = place_of(operands[i].value);
}

static void release_dead(struct allocator *a, const struct operand *operands, u32 count,
			 u32 position)
{
	for (u32 i = 0; i < count; i++) {
		const struct value *value = operands[i].value;

		if (value && value->reg != NO_REG && !is_live(a, value, position))
			release(a, value->reg);
	}
}

/* A step reads its first operand before it destroys anything. */
static bool may_be_clobbered(const struct allocator *a, const struct step *step,
			     const struct value *value)
{
	for (u32 i = 1; i < step->arg_count; i++)
		if (step->operands[i].value == value)
			return false;
	return step->operands[0].value == value && !is_live(a, value, a->position + 1);
}

static void load_operands(struct allocator *a, struct step *step)
{
	for_each_reg(reg, step->clobbers & a->held)
		if (!may_be_clobbered(a, step, a->holder[reg]))
			vacate(a, reg, ~step->clobbers);
	a->locked = step->clobbers;
	for (u32 i = 0; i < step->arg_count; i++)
		if (step->operands[i].need)
			a->locked |= reg_bit(step->operands[i].value->reg);

	for (u32 i = 0; i < step->arg_count; i++) {
		struct value *value = step->operands[i].value;

		if (step->operands[i].need == NEED_REGISTER && value->reg == NO_REG)
			load(a, value);
	}
	for (u32 i = 0; i < step->arg_count; i++) {
		struct value *value = step->operands[i].value;

		if (step->operands[i].need == NEED_EITHER && value->reg == NO_REG &&
		    count_regs(free_regs(a, value->is_float) & ~a->locked) > 1 &&
		    distance_to_want(a, value) < 32 && is_wanted_soon(a, value) &&
		    is_live(a, value, a->position + 2))
			load(a, value);
	}
}

/* If the value in an argument's register is only waiting to be evicted by the call, it goes now. */
static void clear_the_way(struct allocator *a, const struct value *argument)
{
	const struct step *call = next_call(a);
	u8 reg = next_call_reg(a, argument);

	if (reg == NO_REG || call->op == IR_CALL_C || call->position >= a->node->to ||
	    !(a->held & ~a->locked & BIT(reg)))
		return;
	if (a->position + distance_to_want(a, a->holder[reg]) > call->position)
		evict(a, reg);
}

static void define(struct allocator *a, struct operand *result, regset liked, regset disliked)
{
	result->where = take_reg(a, result->value, liked, disliked);
	hold(a, result->value, result->where, true);
	a->locked |= BIT(result->where);
}

static void allocate_plain(struct allocator *a, struct step *step)
{
	regset liked = step->clobbers, disliked = 0;

	load_operands(a, step);
	record_places(step->operands, step->arg_count);
	release_dead(a, step->operands, step->arg_count, a->position + 1);
	a->locked = 0;
	for (u32 i = 0; step->tied && i < step->arg_count; i++)
		*(step->tied & BIT(i) ? &liked : &disliked) |= reg_bit(step->operands[i].where);
	if (step->result_count) {
		clear_the_way(a, step_results(step)->value);
		define(a, step_results(step), liked, disliked);
	}
	record_places(step_roots(step), step->root_count);
}

static void define_call_results(struct allocator *a, struct step *call)
{
	for (u32 i = 0; i < call->result_count; i++) {
		struct operand *result = &step_results(call)[i];

		define(a, result, BIT(call_result_reg(a->m, call, result->value)), 0);
	}
}

static regset destroyed_by(const struct allocator *a, const struct step *call)
{
	return call->op == IR_CALL_C ? ~a->m->target->c_preserved : ~(regset)0;
}

/* The registers of the values that the unwinder or the collector may read during @call. */
static regset inspected_regs(const struct step *call)
{
	regset regs = 0;

	for (u32 i = call_arg_count(call); i < call->arg_count + call->root_count; i++)
		if (call->operands[i].need)
			regs |= reg_bit(call->operands[i].value->reg);
	return regs;
}

static void record_inspected(struct step *call)
{
	for (u32 i = call_arg_count(call); i < call->arg_count + call->root_count; i++) {
		struct operand *operand = &call->operands[i];

		if (operand->need)
			operand->where = call->clobbers & reg_bit(operand->value->reg) ?
						 operand->value->reg :
						 IN_SLOT;
	}
}

static void allocate_hot_call(struct allocator *a, struct step *call)
{
	regset destroyed = destroyed_by(a, call);

	record_places(call->operands, call_arg_count(call));
	for_each_reg(reg, inspected_regs(call))
		make_clean(a, reg);
	/* The arguments keep their registers until all these moves are made. */
	for_each_reg(reg, a->held & destroyed) {
		struct value *value = a->holder[reg];

		if (value->node && value_covers(value, a->position + 2))
			vacate(a, reg, is_wanted_soon(a, value) ? ~destroyed : 0);
	}
	for_each_reg(reg, a->held & destroyed)
		release(a, reg);
	release_dead(a, call->operands, call->arg_count + call->root_count, a->position + 2);
	record_inspected(call);
	define_call_results(a, call);
}

/* The call itself saves and restores what it would destroy, so nothing outside its block changes. */
static void allocate_cold_call(struct allocator *a, struct step *call)
{
	regset destroyed = destroyed_by(a, call);

	record_places(call->operands, call_arg_count(call));
	release_dead(a, call->operands, call->arg_count, a->position + 1);
	for_each_reg(reg, a->held & ~a->dirty & destroyed)
		release(a, reg);
	define_call_results(a, call);
	call->clobbers = a->dirty & ~a->locked & (destroyed | inspected_regs(call));
	record_inspected(call);
}

static void allocate_step(struct allocator *a, struct step *step)
{
	a->locked = 0;
	if (step->op == IR_JUMP)
		return;
	if (step->op == IR_RETURN)
		return record_places(step->operands, step->arg_count);
	if (!step_is_call(step))
		allocate_plain(a, step);
	else if (a->node->cold)
		allocate_cold_call(a, step);
	else
		allocate_hot_call(a, step);
	if (step->next)
		release_dead(a, step->operands,
			     step->arg_count + step->root_count + step->result_count,
			     a->position + 2);
}

void machine_allocate(struct machine *m)
{
	struct allocator a = { .m = m };

	for_each_node(node, m) {
		a.node = node;
		a.position = node->from;
		a.link = &node->first;
		enter_node(&a);
		for_each_step(step, node) {
			a.position = step->position;
			a.next_call += step == next_call(&a);
			allocate_step(&a, step);
			a.link = &step->next;
		}
		node->out = save_assignment(&a);
	}
}
