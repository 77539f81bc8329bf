// SPDX-License-Identifier: MIT
/* Joins each phi with those of its operands that are never live together with it. */
#include "jit/machine.h"

/* A join that would move more ranges than this is left out, which keeps time linear. */
#define MAX_RANGES_MOVED 512

/* The order in which edges get their chance. */
enum edge_rank {
	EDGE_HOT,
	EDGE_INTO_LOOP,
	EDGE_COLD,
	EDGE_RANKS,
};

static bool overlap(const range_list *large, u32 from, const range_list *small)
{
	for (u32 i = from, j = 0; i < large->count && j < small->count;) {
		if (large->items[i].to <= small->items[j].from)
			i++;
		else if (small->items[j].to <= large->items[i].from)
			j++;
		else
			return true;
	}
	return false;
}

/* With no spare capacity, a web's first push copies the ranges that it shares with its value. */
static void merge_ranges(struct arena *arena, range_list *large, const range_list *small)
{
	u32 i = large->count, j = small->count;

	vec_for_each(range, small)
		vec_push(arena, large, *range);
	for (u32 next = large->count; j;) {
		bool from_large = i && large->items[i - 1].from > small->items[j - 1].from;

		large->items[--next] = from_large ? large->items[--i] : small->items[--j];
	}
}

static void join(struct machine *m, struct web *large, struct web *small)
{
	u32 first;

	if (large == small)
		return;
	if (large->ranges.count < small->ranges.count)
		swap(large, small);
	first = ranges_search(large->ranges.items, large->ranges.count,
			      small->ranges.items[0].from);
	if (large->ranges.count - first > MAX_RANGES_MOVED + small->ranges.count ||
	    overlap(&large->ranges, first, &small->ranges))
		return;
	merge_ranges(m->arena, &large->ranges, &small->ranges);
	small->merged_into = large;
	if (large->hint == NO_REG)
		large->hint = small->hint;
}

static enum edge_rank rank_edge(const struct node *from, const struct node *to)
{
	if (from->cold)
		return EDGE_COLD;
	return to->loop == to && from < to ? EDGE_INTO_LOOP : EDGE_HOT;
}

static void join_along(struct machine *m, enum edge_rank rank)
{
	for_each_node(node, m) {
		const struct node *succ = node->ir->succs.count ? node_succ(m, node, 0) : NULL;
		const struct step *jump;

		if (!succ || !succ->phis.count || rank_edge(node, succ) != rank)
			continue;
		jump = node_last(node);
		for (u32 i = 0; i < jump->arg_count; i++)
			if (jump->operands[i].need)
				join(m, web_of(succ->phis.items[i]),
				     web_of(jump->operands[i].value));
	}
}

void machine_join_webs(struct machine *m)
{
	vec_for_each(entry, &m->defined) {
		struct value *value = *entry;

		value->own_web.ranges =
			(range_list){ value->ranges, value->range_count, value->range_count };
	}
	for (u32 rank = 0; rank < EDGE_RANKS; rank++)
		join_along(m, rank);
}
