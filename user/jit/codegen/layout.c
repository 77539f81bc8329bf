// SPDX-License-Identifier: MIT
/* Which blocks run with a frame, and the order of the blocks in the code. */
#include <string.h>

#include "jit/machine.h"

static bool loop_needs_frame(const struct machine *m, const struct node *header)
{
	for (const struct node *node = header; node < m->nodes + header->loop_end; node++)
		if (node->framed_out)
			return true;
	return false;
}

/*
 * A frame opens in the first block that needs it, though never inside a loop, and closes at the
 * return. A path that joins one with a frame opens its own first.
 */
static void spread_frames(struct machine *m)
{
	for_each_node(node, m) {
		vec_for_each(pred, &node->ir->preds)
			node->framed_in |= node_of(m, *pred)->framed_out;
		if (node->loop == node && !node->framed_in)
			node->framed_in = loop_needs_frame(m, node);
		node->framed_out |= node->framed_in;
		vec_for_each(pred, &node->ir->preds)
			node_of(m, *pred)->framed_out |= node->framed_in;
	}
}

static bool is_empty(const struct node *node)
{
	return node->first->op == IR_JUMP && !node->moves.count && node->ir->preds.count &&
	       node->framed_in == node->framed_out && node->loop != node;
}

/* A landing mark belongs in front of its block, so a jump table's own targets all stay. */
static bool is_table_target(const struct machine *m, const struct node *node)
{
	return m->target->guards_branches && node->ir->preds.count == 1 &&
	       node->ir->preds.items[0]->last->op == IR_SWITCH;
}

static void find_destinations(struct machine *m)
{
	for_each_node(node, m)
		node->destination = node;
	for_each_node_reverse(node, m)
		if (is_empty(node) && !is_table_target(m, node))
			node->destination = node_succ(m, node, 0)->destination;
}

static struct node *destination(const struct machine *m, const struct node *node, u32 index)
{
	return node_succ(m, node, index)->destination;
}

/* Whether @node goes on to @next or else leaves the loop, in every round. */
static bool is_loop_test(const struct machine *m, const struct node *header,
			 const struct node *latch, const struct node *node, const struct node *next)
{
	const struct node *other;

	if (node->loop != header || node->ir->succs.count != 2 ||
	    !ir_dominates(node->ir, latch->ir))
		return false;
	if (destination(m, node, 0) != next && destination(m, node, 1) != next)
		return false;
	other = node_succ(m, node, destination(m, node, 0) == next);
	return !other->cold && node_is_past_loop(other, header);
}

/* A loop that ends in a plain jump back is turned, so that its last test comes last instead. */
static void rotate_loop(struct machine *m, const struct node *header, struct node **placed,
			u32 count)
{
	const struct node *latch = placed[count - 1];
	struct node **top;
	u32 split = count - 1;

	if (latch->ir->succs.count != 1 || destination(m, latch, 0) != header)
		return;
	while (split && !is_loop_test(m, header, latch, placed[split - 1], placed[split]))
		split--;
	if (!split)
		return;
	top = arena_copy(m->arena, placed, split * sizeof(*top));
	memmove(placed, placed + split, (count - split) * sizeof(*top));
	memcpy(placed + count - split, top, split * sizeof(*top));
}

/* Puts last the blocks that hot code meets only on its way out, and returns how many others there are. */
static u32 separate_leaving(struct machine *m, struct node **placed, u32 count)
{
	const struct node *header = placed[0];
	VEC(struct node *) leaving = {};
	u32 kept = 0;

	for (u32 i = 0; i < count; i++) {
		if (node_is_past_loop(placed[i], header))
			vec_push(m->arena, &leaving, placed[i]);
		else
			placed[kept++] = placed[i];
	}
	for (u32 i = 0; i < leaving.count; i++)
		placed[kept + i] = leaving.items[i];
	return kept;
}

/* Inner loops first. Each stays one run of the layout, which begins at its header until it is turned. */
static void shape_loops(struct machine *m)
{
	for (u32 i = m->layout.count; i--;) {
		struct node **placed = &m->layout.items[i];
		const struct node *header = placed[0];
		bool innermost = true;
		u32 count = 0;

		if (header->loop != header)
			continue;
		for (; i + count < m->layout.count && node_in_loop(placed[count], header); count++)
			innermost &= placed[count]->loop == header;
		count = separate_leaving(m, placed, count);
		rotate_loop(m, header, placed, count);
		if (innermost && header->repeats)
			placed[0]->loop_bottom = placed[count - 1];
	}
}

static void place_nodes(struct machine *m, bool cold)
{
	for_each_node(node, m)
		if (node->cold == cold && node->destination == node)
			vec_push(m->arena, &m->layout, node);
}

void machine_lay_out(struct machine *m)
{
	spread_frames(m);
	find_destinations(m);
	place_nodes(m, false);
	shape_loops(m);
	place_nodes(m, true);
}
