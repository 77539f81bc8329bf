// SPDX-License-Identifier: MIT
/*
 * Searching a sorted map with no lock, by the rules of sync/read.h. All of its nodes have one size,
 * so whatever a header says, the entry of a rank lies within the node.
 */
#include "value/sorted_map/rank.h"

struct descent {
	const struct read *read;
	const struct sought *key; /* NULL to go down one edge */
	u64 tag;
	u64 bias;
	u32 stride;
	bool upward; /* with no key, that edge is the first */

	/* The node that it has come to. */
	const struct node *node;
	u64 order;
	u32 used;
	u32 count;     /* of the keys that are no higher than the one sought; see count_up_to() */
	bool is_equal; /* the last of those is that key */
	u64 neighbour; /* the nearest subtree that it has passed on the side of @upward, or 0 */
};

static __always_inline u64 peek_word(const struct descent *descent, u32 rank, enum entry_word word)
{
	return peek_load(&descent->node->words[order_index(descent->order, rank % SORTED_SIZE) *
						       descent->stride +
					       word]);
}

/* Among the keys from rank @descent->count up to @high, whose tags are those of the one sought. */
static bool settle_ties(struct descent *descent, u32 high)
{
	while (descent->count < high) {
		const u32 middle = (descent->count + high) / 2;
		int order;

		if (!key_peek_order(descent->read, peek_word(descent, middle, ENTRY_KEY),
				    descent->key, &order) ||
		    !read_follow(descent->read, descent->node))
			return false;
		descent->is_equal |= !order;
		if (order <= 0)
			descent->count = middle + 1;
		else
			high = middle;
	}
	return true;
}

static __always_inline bool count_keys(struct descent *descent, u32 first)
{
	u32 below = first, up_to = first;

	descent->is_equal = false;
	if (!descent->key) {
		descent->count = descent->upward ? first : descent->used;
		return true;
	}
	for (u32 rank = first; rank < descent->used; rank++) {
		const u64 tag = peek_word(descent, rank, ENTRY_TAG);

		below += tag < descent->tag;
		up_to += tag <= descent->tag;
	}
	if (descent->stride == COUNTED_KEY_STRIDE) {
		descent->count = below;
		return settle_ties(descent, up_to);
	}
	descent->count = up_to;
	descent->is_equal = below != up_to;
	return true;
}

/* Goes down to a leaf from the node that the read has followed. Returns false if that is stale. */
static __always_inline bool descend(struct descent *descent)
{
	for (;;) {
		const struct node *node = descent->node;
		const bool is_branch = peek_load((const u8 *)&node->is_branch);
		u32 beside;

		descent->order = peek_load(&node->order);
		descent->used = min((u32)peek_load(&node->state.used), SORTED_SIZE);
		if (!count_keys(descent, is_branch))
			return false;
		if (!is_branch)
			return true;
		beside = descent->upward ? descent->count : descent->count - 2;
		if (beside < descent->used)
			descent->neighbour = peek_word(descent, beside, ENTRY_VALUE);
		descent->node =
			(const struct node *)peek_word(descent, descent->count - 1, ENTRY_VALUE);
		if (!read_follow(descent->read, descent->node))
			return false;
	}
}

static __always_inline struct descent descent_for(const struct read *read, const struct node *map,
						  const struct sought *key)
{
	const struct node shape = { .layout = NODE_RANKED, .key_kind = peek_load(&map->key_kind) };
	struct descent descent = { .read = read, .key = key, .node = map };

	descent.stride = kind_is_counted(shape.key_kind) ? COUNTED_KEY_STRIDE : SCALAR_KEY_STRIDE;
	descent.bias = node_key_bias(&shape);
	if (key)
		descent.tag = kind_is_counted(key->type->kind) ? key_prefix(key->type, key->key) :
								 key->key ^ descent.bias;
	return descent;
}

int sorted_peek(const struct read *read, const struct node *map, const struct sought *key,
		u64 *value)
{
	struct descent descent = descent_for(read, map, key);

	if (!read_holds(read) || !descend(&descent))
		return READ_STALE;
	*value = peek_word(&descent, descent.count - 1, ENTRY_VALUE);
	return descent.is_equal ? 0 : READ_MISSING;
}

int sorted_peek_nearest(const struct read *read, const struct node *map, const struct sought *bound,
			bool upward, u64 *key)
{
	struct descent descent = descent_for(read, map, bound);
	u32 rank;

	descent.upward = upward;
	for (;;) {
		if (!read_follow(read, descent.node) || !descend(&descent))
			return READ_STALE;
		rank = descent.count - (!upward || descent.is_equal);
		if (likely(rank < descent.used))
			break;
		/* A leaf is left empty only when memory is short. */
		if (!descent.used && descent.node != map)
			return READ_TOO_FAR;
		if (!descent.neighbour)
			return READ_MISSING;
		descent.node = (const struct node *)descent.neighbour;
		descent.key = NULL;
	}
	*key = descent.stride == COUNTED_KEY_STRIDE ?
		       peek_word(&descent, rank, ENTRY_KEY) :
		       peek_word(&descent, rank, ENTRY_TAG) ^ descent.bias;
	return 0;
}
