// SPDX-License-Identifier: MIT
/*
 * Where values are stored, and in which slots. The allocator stores a value wherever it is evicted.
 * But a value never changes, so one store that dominates all those will do, if it runs less often.
 */
#include <stdlib.h>

#include "jit/machine.h"

/* How far up the dominator tree a search goes before it settles for the definition. */
#define MAX_CLIMB 64

struct step **insert_move(struct machine *m, struct step **link, struct value *value, u8 to,
			  u8 from)
{
	struct step *move = arena_alloc(m->arena, sizeof(*move) + 2 * sizeof(struct operand));

	move->op = STEP_MOVE;
	move->arg_count = move->result_count = 1;
	move->operands[0] = (struct operand){ .value = value, .where = from };
	move->operands[1] = (struct operand){ .value = value, .where = to };
	move->next = *link;
	*link = move;
	return &move->next;
}

static struct node *common_dominator(struct machine *m, const struct value *value, struct node *a,
				     const struct node *b)
{
	for (u32 climbed = 0; a > value->node && climbed < MAX_CLIMB; climbed++) {
		if (ir_dominates(a->ir, b->ir) && ir_dominates(value->node->ir, a->ir))
			return a;
		a = node_of(m, a->ir->idom);
	}
	return value->node;
}

struct step **insert_spill(struct machine *m, struct node *node, struct step **link,
			   struct value *value, u8 from)
{
	/* Between equal costs, one store is smaller than several. */
	value->spill_cost += node->frequency * (value->spill_dominator ? 1.01f : 1);
	value->spill_dominator = common_dominator(m, value, value->spill_dominator ?: node, node);
	return insert_move(m, link, value, IN_SLOT, from);
}

/* The cheapest block above the value's stores that has it in a register when it begins. */
static struct node *best_spill_node(struct machine *m, const struct value *value)
{
	struct node *best = NULL, *node = value->spill_dominator;

	for (u32 climbed = 0; node != value->node && climbed < MAX_CLIMB; climbed++) {
		if ((!best || node->frequency < best->frequency) &&
		    assigned_reg(node->in, value) != NO_REG)
			best = node;
		node = node_of(m, node->ir->idom);
	}
	return best && best->frequency <= value->node->frequency ? best : value->node;
}

static void spill_early(struct machine *m, struct value *value)
{
	struct node *node = value->spill_dominator;
	struct step *step = value->definition;

	if (node != value->node || !step) {
		insert_move(m, &node->first, value, IN_SLOT, assigned_reg(node->in, value));
		return;
	}
	for (u32 i = 0; i < step->result_count; i++)
		if (step_results(step)[i].value == value)
			insert_move(m, &step->next, value, IN_SLOT, step_results(step)[i].where);
}

static bool is_spill(const struct step *step)
{
	return step->op == STEP_MOVE && step->operands[1].where == IN_SLOT;
}

static void remove_late_spills(struct node *node)
{
	for (struct step **link = &node->first; *link;) {
		const struct step *step = *link;

		if (is_spill(step) && step->operands[1].value->spills_early)
			*link = step->next;
		else
			link = &(*link)->next;
	}
}

static void hoist_spills(struct machine *m)
{
	bool any = false;

	vec_for_each(entry, &m->defined) {
		struct value *value = *entry;

		if (!value->spill_dominator)
			continue;
		value->spill_dominator = best_spill_node(m, value);
		value->spills_early = value->spill_dominator->frequency < value->spill_cost;
		any |= value->spills_early;
	}
	if (!any)
		return;
	for_each_node(node, m)
		remove_late_spills(node);
	vec_for_each(value, &m->defined)
		if ((*value)->spills_early)
			spill_early(m, *value);
}

struct slots {
	struct machine *m;
	VEC(struct web *) webs;
	value_list objects;
};

/* Returns whether @operand is in the frame. */
static bool note_operand(struct slots *slots, const struct operand *operand)
{
	bool is_object = operand->where == INLINE && operand->value->ir->op == IR_FRAME;
	struct web *web;

	if (operand->where != IN_SLOT && !is_object)
		return false;
	web = web_of(operand->value);
	if (web->has_slot)
		return true;
	web->has_slot = true;
	if (is_object)
		vec_push(slots->m->arena, &slots->objects, operand->value);
	else
		vec_push(slots->m->arena, &slots->webs, web);
	return true;
}

/* Also marks the blocks that need the frame for themselves. */
static void find_slot_users(struct slots *slots)
{
	for_each_node(node, slots->m) {
		for_each_step(step, node) {
			u32 count = step->arg_count + step->root_count + step->result_count;

			node->framed_out |= step_is_call(step) && !node->cold;
			for (u32 i = 0; step->op != IR_JUMP && i < count; i++)
				node->framed_out |= note_operand(slots, &step->operands[i]);
		}
		vec_for_each(move, &node->moves) {
			node->framed_out |= note_operand(slots, &move->to);
			node->framed_out |= note_operand(slots, &move->from);
		}
	}
}

static u32 web_start(const struct web *web)
{
	return web->ranges.items[0].from;
}

static u32 web_end(const struct web *web)
{
	return vec_last(&web->ranges).to;
}

static int by_start(const void *a, const void *b)
{
	return (s64)web_start(*(struct web *const *)a) - web_start(*(struct web *const *)b);
}

static int by_end(const void *a, const void *b)
{
	return (s64)web_end(*(struct web *const *)a) - web_end(*(struct web *const *)b);
}

/* Each web takes over the slot of the first to have ended, if one has. */
static void assign_slots(struct slots *slots)
{
	struct machine *m = slots->m;
	u32 count = slots->webs.count, reused = 0;
	struct web **ended;

	if (!count)
		return;
	ended = arena_copy(m->arena, slots->webs.items, count * sizeof(*ended));
	qsort(slots->webs.items, count, sizeof(*ended), by_start);
	qsort(ended, count, sizeof(*ended), by_end);
	vec_for_each(web, &slots->webs) {
		if (web_end(ended[reused]) <= web_start(*web)) {
			(*web)->slot = ended[reused++]->slot;
		} else {
			(*web)->slot = m->frame_bytes;
			m->frame_bytes += 8;
		}
	}
}

static s32 spill_offset(const struct step *spill)
{
	return web_of(spill->operands[1].value)->slot;
}

/* In the order of their slots, neighbouring stores can pair up. */
static void sort_spills(struct node *node)
{
	struct step **run = &node->first;

	for (struct step **link = run; *link;) {
		struct step *step = *link, **place = run;

		if (!is_spill(step)) {
			run = link = &step->next;
			continue;
		}
		while (place != link && spill_offset(*place) < spill_offset(step))
			place = &(*place)->next;
		if (place == link) {
			link = &step->next;
			continue;
		}
		*link = step->next;
		step->next = *place;
		*place = step;
	}
}

void machine_place_spills(struct machine *m)
{
	struct slots slots = { .m = m };

	hoist_spills(m);
	find_slot_users(&slots);
	m->frame_bytes = 8 * count_regs(m->target->link);
	assign_slots(&slots);
	for_each_node(node, m)
		sort_spills(node);
	vec_for_each(object, &slots.objects) {
		(*object)->own_web.slot = m->frame_bytes;
		m->frame_bytes += ALIGN_UP((*object)->ir->imm, 8);
	}
}
