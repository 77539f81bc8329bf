// SPDX-License-Identifier: MIT
#include "value/sorted_map/rank.h"

#include <string.h>

/* Two nodes merge only if that leaves room, so that the next insertion does not part them again. */
#define MERGED_ENTRIES_MAX 12

/* The bits of the ranks below @rank. */
static u64 ranks_below(u32 rank)
{
	return rank < SORTED_SIZE ? BIT(rank * RANK_BITS) - 1 : UINT64_MAX;
}

/* Takes the index at the rank @from out, and puts it back in at the rank @to. */
static u64 order_move(u64 order, u32 from, u32 to)
{
	const u64 between = ranks_below(max(from, to) + 1) & ~ranks_below(min(from, to));
	const u64 shifted = from > to ? order << RANK_BITS : order >> RANK_BITS;
	const u64 target = (BIT(RANK_BITS) - 1) << to * RANK_BITS;

	return (order & ~between) | (shifted & between & ~target) |
	       (u64)order_index(order, from) << to * RANK_BITS;
}

static void set_key(struct klo_task *task, const struct place *place, struct node *node, u64 *entry,
		    u64 tag, u64 key)
{
	change_word(task, place, node, entry + ENTRY_TAG, tag);
	if (node->stride == COUNTED_KEY_STRIDE)
		node_store(task, place, node, entry, ENTRY_KEY, key);
}

u64 *rank_add(struct klo_task *task, const struct place *place, struct node *node, u32 rank,
	      u64 tag, u64 key)
{
	u64 *entry = rank_entry(node, node->state.used);

	set_key(task, place, node, entry, tag, key);
	change_word(task, place, node, &node->order,
		    order_move(node->order, node->state.used, rank));
	node_add_used(task, place, node, 1);
	return entry;
}

void rank_drop(struct klo_task *task, const struct place *place, struct node *node, u32 rank)
{
	if (node->stride == COUNTED_KEY_STRIDE)
		change_pointer(task, place, node, rank_entry(node, rank) + ENTRY_KEY, 0);
	change_word(task, place, node, &node->order,
		    order_move(node->order, rank, node->state.used - 1));
	node_add_used(task, place, node, -1);
}

static struct node shape_like(const struct node *node, bool is_branch)
{
	return ranked_shape(node->key_kind, node->value_kind, is_branch);
}

/* The first @kept entries of the old nodes go to the first fresh one, and the rest to the second. */
static void deal(const struct rebuild *rebuild, u32 kept)
{
	for (u32 i = 0; i < ARRAY_SIZE(rebuild->old) && rebuild->old[i]; i++) {
		const struct node *old = rebuild->old[i];

		for (u32 rank = 0; rank < old->state.used; rank++) {
			struct node *to = rebuild->fresh[rebuild->fresh[0]->state.used == kept];
			u64 *entry = node_at(to, to->state.used++);

			for (u32 word = 0; word < old->stride; word++)
				entry[word] = rank_entry(old, rank)[word];
		}
	}
}

/* What a branch's entry for the fresh @node has as its ENTRY_KEY. */
static u64 lowest_key(const struct node *node)
{
	return node->stride == COUNTED_KEY_STRIDE ? node->words[ENTRY_KEY] : 0;
}

int sorted_split_root(struct klo_task *task, const struct place *root, u32 kept)
{
	struct node *old = place_object(root), *top;
	const struct node shape = shape_like(old, old->is_branch), parent = shape_like(old, true);
	struct rebuild rebuild = { .old = { old } };
	const int err = rebuild_prepare(task, root, &rebuild, 2, &shape, &parent);
	u64 *second;

	if (unlikely(err))
		return err;
	deal(&rebuild, kept);
	top = rebuild.parent;
	top->state.used = 2;
	top->words[ENTRY_VALUE] = (u64)rebuild.fresh[0];
	second = memcpy(node_at(top, 1), rebuild.fresh[1]->words, top->stride * sizeof(u64));
	second[ENTRY_VALUE] = (u64)rebuild.fresh[1];
	object_retain((void *)lowest_key(rebuild.fresh[1]));
	rebuild_replace(task, root, &rebuild);
	return 0;
}

int sorted_split_child(struct klo_task *task, const struct place *branch, u32 rank, u32 kept)
{
	struct node *node = place_object(branch), *right;
	u64 *link = rank_entry(node, rank), *entry;
	struct rebuild rebuild = { .old = { (struct node *)*link } };
	const struct node shape = shape_like(node, rebuild.old[0]->is_branch);
	const int err = rebuild_prepare(task, branch, &rebuild, 2, &shape, NULL);

	if (unlikely(err))
		return err;
	deal(&rebuild, kept);
	right = rebuild.fresh[1];
	rebuild_vacate(task, branch, &rebuild);
	entry = rank_add(task, branch, node, rank + 1, right->words[ENTRY_TAG], lowest_key(right));
	change_pointer(task, branch, node, entry + ENTRY_VALUE, (u64)right);
	change_pointer(task, branch, node, link, (u64)rebuild.fresh[0]);
	rebuild_end(task, branch, &rebuild);
	return 0;
}

/* Puts the one or two fresh nodes in place of the children at @rank and the next. */
static void relink(struct klo_task *task, const struct place *branch, const struct rebuild *rebuild,
		   u32 rank)
{
	struct node *node = place_object(branch), *right = rebuild->fresh[1];
	u64 *second = rank_entry(node, rank + 1);

	rebuild_vacate(task, branch, rebuild);
	change_pointer(task, branch, node, rank_entry(node, rank), (u64)rebuild->fresh[0]);
	change_pointer(task, branch, node, second + ENTRY_VALUE, (u64)right);
	if (right)
		set_key(task, branch, node, second, right->words[ENTRY_TAG], lowest_key(right));
	else
		rank_drop(task, branch, node, rank + 1);
	rebuild_end(task, branch, rebuild);
}

void sorted_even_out(struct klo_task *task, const struct place *branch, u32 rank, bool is_root)
{
	struct rebuild rebuild = { .is_optional = true };
	struct node *node = place_object(branch), shape;
	u32 total = 0;
	bool merges;

	if (node->state.used < 2)
		return;
	rank = min(rank, node->state.used - 2U);
	for (u32 i = 0; i < ARRAY_SIZE(rebuild.old); i++) {
		const struct place child = link_place(branch, node, rank_entry(node, rank + i));

		rebuild.old[i] = node_try_unique(task, &child);
		if (!rebuild.old[i])
			return;
		total += rebuild.old[i]->state.used;
	}
	merges = total <= MERGED_ENTRIES_MAX;
	shape = shape_like(node, rebuild.old[0]->is_branch);
	if (rebuild_prepare(task, branch, &rebuild, merges ? 1 : 2, &shape, NULL))
		return;
	deal(&rebuild, merges ? total : total / 2);
	if (merges && is_root && node->state.used == 2)
		rebuild_replace(task, branch, &rebuild);
	else
		relink(task, branch, &rebuild, rank);
}
