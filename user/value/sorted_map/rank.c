// SPDX-License-Identifier: MIT
#include "value/sorted_map/rank.h"

#include <string.h>

/* Two nodes merge only if that leaves room, so that the next insertion does not part them again. */
#define MERGED_ENTRIES_MAX 12

static struct node shape_like(const struct node *node, bool is_branch)
{
	return ranked_shape(node->key_kind, node->value_kind, is_branch);
}

/* The first @kept entries of the old nodes go to the first fresh one, and the rest to the second. */
static void deal(const struct rebuild *rebuild, u32 kept)
{
	const u32 stride = rebuild->old[0]->stride;
	u64 *to = rebuild->fresh[0]->words;
	u32 dealt = 0;

	for (u32 i = 0; i < ARRAY_SIZE(rebuild->old) && rebuild->old[i]; i++) {
		const struct node *old = rebuild->old[i];
		u64 order = old->order;

		for (u32 left = old->state.used; left--; order >>= RANK_BITS, to += stride) {
			const u64 *from = old->words + order_index(order, 0) * stride;

			to = dealt++ == kept ? rebuild->fresh[1]->words : to;
			to[ENTRY_VALUE] = from[ENTRY_VALUE];
			to[ENTRY_TAG] = from[ENTRY_TAG];
			to[stride - 1] = from[stride - 1];
		}
	}
	rebuild->fresh[0]->state.used = kept;
	if (rebuild->fresh[1])
		rebuild->fresh[1]->state.used = dealt - kept;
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
	assert(rebuild.fresh[1]);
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
		rank_set_key(task, branch, node, second, right->words[ENTRY_TAG],
			     lowest_key(right));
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
