// SPDX-License-Identifier: MIT
/* The allocator's view of the registers: what they hold, what is worth holding, and where. */
#include "jit/regalloc/allocate.h"

/* Outside loops, a constant keeps its register only for a use this near. */
#define CONSTANT_REACH 64
#define MAX_HINTED_ARGS 8U

static bool is_joined(struct value *value)
{
	return web_of(value)->ranges.count > value->range_count;
}

void hold(struct allocator *a, struct value *value, u8 reg, bool dirty)
{
	struct web *web = web_of(value);

	a->holder[reg] = value;
	a->held |= BIT(reg);
	a->dirty |= dirty ? BIT(reg) : 0;
	a->m->used |= BIT(reg);
	value->reg = reg;
	if (web->reg_fixed_until > a->position || (a->node->cold && web->reg != NO_REG))
		return;
	web->reg = reg;
	if (is_joined(value) &&
	    (!(a->claimed & BIT(reg)) || a->claimant[reg]->reg_fixed_until <= a->position)) {
		a->claimant[reg] = web;
		a->claimed |= BIT(reg);
	}
}

void release(struct allocator *a, u8 reg)
{
	a->holder[reg]->reg = NO_REG;
	a->held &= ~BIT(reg);
	a->dirty &= ~BIT(reg);
}

static u32 first_want_after(const struct value *value, u32 position)
{
	u32 low = 0, high = value->want_count;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (value->wants[middle] <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

u32 distance_to_want(const struct allocator *a, const struct value *value)
{
	const struct node *loop = a->node->loop;
	u32 next = first_want_after(value, a->position);
	u32 ahead = next < value->want_count ? min(value->wants[next] - a->position, FAR) : FAR;
	u32 rest_of_loop;

	if (!loop)
		return ahead;
	rest_of_loop = loop_end_position(a->m, loop) - a->position;
	if (ahead < rest_of_loop)
		return ahead;
	if (next && value->wants[next - 1] > loop->from && (!value->node || value->node < loop))
		return rest_of_loop + value->wants[first_want_after(value, loop->from)] -
		       loop->from;
	return FAR + ahead;
}

bool is_wanted_soon(const struct allocator *a, const struct value *value)
{
	const struct step *call = next_call(a);
	u32 distance = distance_to_want(a, value);

	if (distance >= FAR)
		return false;
	if (a->node->loop && !a->node->loop->calls_often)
		return true;
	return !call || a->position + distance <= call->position ||
	       (call->op == IR_CALL_C && !value->is_float);
}

bool is_live(const struct allocator *a, const struct value *value, u32 position)
{
	if (value->node)
		return value_covers(value, position);
	return value->own_web.reg_fixed_until > position ||
	       distance_to_want(a, value) < (a->node->loop ? FAR : CONSTANT_REACH);
}

/* Those of @choices that another web will want back while @value still lives. */
static regset contested_regs(struct allocator *a, struct value *value, regset choices)
{
	const struct web *own = web_of(value);
	u32 end = value->node ? value->ranges[value->range_count - 1].to : UINT32_MAX;
	regset contested = 0;

	for_each_reg(reg, choices & a->claimed) {
		const struct web *web = a->claimant[reg];
		const range_list *ranges = &web->ranges;
		u32 next = ranges_search(ranges->items, ranges->count, a->position + 1);

		if (web->reg != reg ||
		    (next == ranges->count && web->reg_fixed_until <= a->position))
			a->claimed &= ~BIT(reg);
		else if (web != own && (next == ranges->count || ranges->items[next].from < end))
			contested |= BIT(reg);
	}
	return contested;
}

static regset narrow(regset choices, regset better)
{
	return choices & better ?: choices;
}

static bool outlives_c_call(const struct allocator *a, const struct value *value)
{
	const struct step *call = next_call(a);

	return call && call->op == IR_CALL_C && value->node &&
	       value_covers(value, call->position + 2);
}

u8 next_call_reg(const struct allocator *a, const struct value *value)
{
	const struct step *call = next_call(a);
	struct arg_cursor cursor = {};

	for (u32 i = 0; call && i < min(call_arg_count(call), MAX_HINTED_ARGS); i++) {
		u8 reg = next_arg(call_convention(a->m, call), &cursor,
				  operand_is_float(&call->operands[i]));

		if (call->operands[i].value == value)
			return reg;
	}
	return NO_REG;
}

/* What lies beyond the next call does not matter to a value that will be evicted by it. */
static u8 hinted_reg(const struct allocator *a, struct value *value)
{
	const struct step *call = next_call(a);
	u8 reg = next_call_reg(a, value);

	if (reg != NO_REG || (call && value->node && value_covers(value, call->position)))
		return reg;
	return web_of(value)->hint;
}

u8 choose_reg(struct allocator *a, struct value *value, regset choices, regset liked)
{
	const struct web *web = web_of(value);
	regset preserved = a->m->target->c_preserved;

	if (web->reg_fixed_until > a->position && (choices & reg_bit(web->reg)))
		return web->reg;
	if (outlives_c_call(a, value))
		choices = narrow(choices, preserved);
	if (is_joined(value))
		choices = narrow(choices, reg_bit(web->reg));
	choices = narrow(choices, ~contested_regs(a, value, choices));
	choices = narrow(choices, reg_bit(hinted_reg(a, value)));
	choices = narrow(choices, liked);
	choices = narrow(choices, reg_bit(web->reg));
	choices = narrow(choices, ~a->m->clobbered);
	return first_reg(narrow(choices, ~preserved));
}

const struct assignment *save_assignment(struct allocator *a)
{
	struct assignment *saved = arena_alloc(
		a->m->arena, sizeof(*saved) + count_regs(a->held) * sizeof(struct value *));
	u32 i = 0;

	saved->held = a->held;
	saved->dirty = a->dirty;
	for_each_reg(reg, a->held)
		saved->values[i++] = a->holder[reg];
	return saved;
}
