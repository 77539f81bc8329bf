/* SPDX-License-Identifier: MIT */
/* A node's entries by rank, and moving them between nodes. Private to user/value/sorted_map. */
#ifndef KLO_VALUE_SORTED_MAP_RANK_H
#define KLO_VALUE_SORTED_MAP_RANK_H

#include "value/sorted_map/sorted_map.h"

/* Each entry has the rank of its index. */
#define ORDER_IDENTITY 0xfedcba9876543210

/* A node of this many entries or fewer is evened out before a removal passes through it. */
#define SORTED_SPARSE 5

/* The most words that adding or removing one entry writes, with the container's length. */
#define ENTRY_STORES (COUNTED_KEY_STRIDE + 3)

static_assert(BIT(RANK_BITS) == SORTED_SIZE && SORTED_SIZE * RANK_BITS == 64, "one word of ranks");

static inline u64 *rank_entry(const struct node *node, u32 rank)
{
	return node_at(node, order_index(node->order, rank));
}

static inline struct node ranked_shape(u8 key_kind, u8 value_kind, bool is_branch)
{
	struct node shape = leaf_shape(key_kind, value_kind, SORTED_SIZE);

	shape.state.counted |= is_branch << ENTRY_VALUE;
	shape.order = ORDER_IDENTITY;
	shape.layout = NODE_RANKED;
	shape.is_branch = is_branch;
	return shape;
}

/* Gives the first unused entry @rank and this key, and returns it. The node takes a share of @key. */
u64 *rank_add(struct klo_task *task, const struct place *place, struct node *node, u32 rank,
	      u64 tag, u64 key);

/* Releases the key at @rank, and makes its entry the first unused one. Its value is gone already. */
void rank_drop(struct klo_task *task, const struct place *place, struct node *node, u32 rank);

/* Each splits a full, unique node after its first @kept entries. */
int sorted_split_root(struct klo_task *task, const struct place *root, u32 kept);
int sorted_split_child(struct klo_task *task, const struct place *branch, u32 rank, u32 kept);

/*
 * Merges the child at @rank with a neighbour, or shares their entries evenly, if memory allows.
 * The last two children of the root may take its place.
 */
void sorted_even_out(struct klo_task *task, const struct place *branch, u32 rank, bool is_root);

#endif
