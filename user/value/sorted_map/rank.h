/* SPDX-License-Identifier: MIT */
/* A node's entries by rank, and moving them between nodes. Private to user/value/sorted_map. */
#ifndef KLO_VALUE_SORTED_MAP_RANK_H
#define KLO_VALUE_SORTED_MAP_RANK_H

#include "value/sorted_map/sorted_map.h"

/* Each entry has the rank of its index. */
#define ORDER_IDENTITY 0xfedcba9876543210

/* A node of this many entries or fewer is evened out before a removal passes through it. */
static inline bool rank_is_sparse(const struct node *node)
{
	return node->state.used <= (node->is_branch ? 5 : 3);
}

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

/* The bits of the ranks below @rank, which is one that a node has. */
static inline u64 ranks_below(u32 rank)
{
	return BIT(rank * RANK_BITS) - 1;
}

static __always_inline void rank_set_key(struct klo_task *task, const struct place *place,
					 struct node *node, u64 *entry, u64 tag, u64 key)
{
	change_word(task, place, node, entry + ENTRY_TAG, tag);
	if (node->stride == COUNTED_KEY_STRIDE)
		node_store(task, place, node, entry, ENTRY_KEY, key);
}

/* Gives the first unused entry @rank and this key, and returns it. The node takes a share of @key. */
static __always_inline u64 *rank_add(struct klo_task *task, const struct place *place,
				     struct node *node, u32 rank, u64 tag, u64 key)
{
	const u32 used = node->state.used;
	const u64 order = node->order, index = order_index(order, used);
	const u64 moved = ranks_below(used) & ~ranks_below(rank);
	u64 *entry = node_at(node, index);

	rank_set_key(task, place, node, entry, tag, key);
	change_word(task, place, node, &node->order,
		    (order & ~(moved | (SORTED_SIZE - 1UL) << used * RANK_BITS)) |
			    (order & moved) << RANK_BITS | index << rank * RANK_BITS);
	node_add_used(task, place, node, 1);
	return entry;
}

/* Releases the key at @rank, and makes its entry the last unused one. Its value is gone already. */
static __always_inline void rank_drop(struct klo_task *task, const struct place *place,
				      struct node *node, u32 rank)
{
	const u64 order = node->order, index = order_index(order, rank);

	rank_set_key(task, place, node, node_at(node, index), 0, 0);
	change_word(task, place, node, &node->order,
		    (order & ranks_below(rank)) | (order >> RANK_BITS & ~ranks_below(rank)) |
			    index << (SORTED_SIZE - 1) * RANK_BITS);
	node_add_used(task, place, node, -1);
}

/* Each splits a full, unique node after its first @kept entries. */
int sorted_split_root(struct klo_task *task, const struct place *root, u32 kept);
int sorted_split_child(struct klo_task *task, const struct place *branch, u32 rank, u32 kept);

/*
 * Merges the child at @rank with a neighbour, or shares their entries evenly, if memory allows.
 * The last two children of the root may take its place.
 */
void sorted_even_out(struct klo_task *task, const struct place *branch, u32 rank, bool is_root);

/* peek.c; see struct container_ops. */
int sorted_peek(const struct read *read, const struct node *map, const struct sought *key,
		u64 *value);
int sorted_peek_nearest(const struct read *read, const struct node *map, const struct sought *bound,
			bool upward, u64 *key);

#endif
