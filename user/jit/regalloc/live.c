// SPDX-License-Identifier: MIT
/* Numbers the steps, and finds where each value is live and how many are live at once. */
#include "jit/machine.h"

/*
 * Exact ranges cost a visit of each block between a value's definition and its last use. Once long
 * values have used up this many visits, the rest count as live all the way, which keeps time linear.
 */
#define SHORT_SPAN 32
#define VISITS_PER_BLOCK 32
#define FREE_VISITS 100000

/* The last use of a value in one block. */
struct block_use {
	struct block_use *earlier;
	struct node *node;
	u32 to;
};

u32 ranges_search(const struct range *ranges, u32 count, u32 position)
{
	u32 low = 0;

	while (low < count) {
		u32 middle = (low + count) / 2;

		if (ranges[middle].to <= position)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

bool value_covers(const struct value *value, u32 position)
{
	u32 i = ranges_search(value->ranges, value->range_count, position);

	return i < value->range_count && value->ranges[i].from <= position;
}

static void note_use(struct machine *m, struct node *node, struct value *value, u32 to)
{
	struct block_use *use = value->last_use;

	if (!value->node)
		return;
	if (!use || use->node != node) {
		use = arena_new(m->arena, struct block_use);
		use->earlier = value->last_use;
		use->node = node;
		value->last_use = use;
	}
	use->to = to;
}

static void note_want(struct machine *m, struct value *value, u32 position)
{
	if (!value->wants)
		value->wants = arena_array(m->arena, u32, value->use_count);
	value->wants[value->want_count++] = position;
}

static void note_step(struct machine *m, struct node *node, const struct step *step)
{
	for (u32 i = 0; i < step->arg_count + step->root_count; i++) {
		const struct operand *operand = &step->operands[i];
		bool is_root = i >= step->arg_count;

		if (!operand->need)
			continue;
		/* The unwinder reads a catching call's depth as it does a root. */
		is_root |= step_is_call(step) && i >= call_arg_count(step);
		note_use(m, node, operand->value, step->position + 1 + is_root);
		if (!is_root && !node->cold)
			note_want(m, operand->value, step->position);
	}
	for (u32 i = 0; i < step->result_count; i++)
		vec_push(m->arena, &m->defined, step_results(step)[i].value);
	if (step_is_call(step) && !node->cold)
		vec_push(m->arena, &m->hot_calls, step);
}

static void number_steps(struct machine *m)
{
	u32 position = 0;

	for_each_node(node, m) {
		node->from = position;
		vec_for_each(phi, &node->phis)
			vec_push(m->arena, &m->defined, *phi);
		for_each_step(step, node) {
			step->position = position += 2;
			note_step(m, node, step);
		}
		node->to = position += 2;
	}
}

static u32 defined_at(const struct value *value)
{
	return value->definition ? value->definition->position + 1 : value->node->from;
}

/* @found runs from last to first. */
static void add_range(struct machine *m, range_list *found, u32 from, u32 to)
{
	while (found->count && vec_last(found).from <= to)
		to = max(to, vec_pop(found).to);
	vec_push(m->arena, found, (struct range){ from, to });
}

/* Loops are contiguous, so a value that is live into a header is live in all that follows up to its end. */
static void find_exact_ranges(struct machine *m, struct value *value, range_list *found)
{
	const struct block_use *use = value->last_use;

	for (struct node *node = use->node;; node--) {
		u32 to = 0;

		if (use && use->node == node) {
			to = use->to;
			use = use->earlier;
		}
		if (node->live_out_mark == value)
			to = node->to;
		if (node == value->node)
			return add_range(m, found, defined_at(value), to);
		if (!to)
			continue;
		add_range(m, found, node->from,
			  node->loop == node ? loop_end_position(m, node) : to);
		vec_for_each(pred, &node->ir->preds)
			node_of(m, *pred)->live_out_mark = value;
	}
}

static u32 hull_end(const struct machine *m, const struct value *value)
{
	const struct ir_block *loop = value->last_use->node->ir->loop;
	u32 to = value->last_use->to;

	for (; loop && !node_in_loop(value->node, node_of(m, loop)); loop = loop->outer_loop)
		to = loop_end_position(m, node_of(m, loop));
	return to;
}

static void find_ranges(struct machine *m)
{
	s64 visits_left = FREE_VISITS + (s64)VISITS_PER_BLOCK * m->node_count;
	range_list found = {};

	vec_for_each(entry, &m->defined) {
		struct value *value = *entry;
		s64 span = value->last_use ? value->last_use->node - value->node : 0;

		if (span > SHORT_SPAN)
			visits_left -= span;
		if (!value->last_use)
			add_range(m, &found, defined_at(value), defined_at(value) + 1);
		else if (span > SHORT_SPAN && visits_left < 0)
			add_range(m, &found, defined_at(value), hull_end(m, value));
		else
			find_exact_ranges(m, value, &found);

		value->ranges = arena_array(m->arena, struct range, found.count);
		while (found.count)
			value->ranges[value->range_count++] = vec_pop(&found);
	}
}

static void measure_pressure(struct machine *m)
{
	s32(*changes)[2] =
		arena_alloc(m->arena, (m->nodes[m->node_count - 1].to + 1) * sizeof(*changes));
	u32 live[2] = {};

	vec_for_each(entry, &m->defined) {
		const struct value *value = *entry;

		for (u32 i = 0; i < value->range_count; i++) {
			changes[value->ranges[i].from][value->is_float]++;
			changes[value->ranges[i].to][value->is_float]--;
		}
	}
	for_each_node(node, m) {
		for (u32 is_float = 0; is_float < 2; is_float++) {
			node->entry_pressure[is_float] =
				live[is_float] + changes[node->from][is_float];
			for (u32 position = node->from; position < node->to; position++) {
				live[is_float] += changes[position][is_float];
				node->pressure[is_float] =
					max(node->pressure[is_float], live[is_float]);
			}
		}
	}
}

void machine_find_ranges(struct machine *m)
{
	number_steps(m);
	find_ranges(m);
	if (m->has_loops)
		measure_pressure(m);
}
