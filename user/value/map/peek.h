/* SPDX-License-Identifier: MIT */
/* Searching a map with no lock, by the rules of sync/read.h. Machine code mirrors this. */
#ifndef KLO_VALUE_MAP_PEEK_H
#define KLO_VALUE_MAP_PEEK_H

#include "value/map/map.h"

/* map_link(). Gives the child, which the read then follows, or NULL if that is stale. */
static __always_inline const struct node *map_peek_link(const struct read *read,
							const struct node *branch, u64 hash)
{
	u64 index = hash >> (peek_load(&branch->shift) & 63) & peek_load(&branch->mask);
	u64 child;

	if (!read_holds(read))
		return NULL;
	index &= index - !peek_load(&branch->words[index]);
	while (unlikely(!(child = peek_load(&branch->words[index]))) && index)
		index &= index - 1;
	return read_follow(read, (const void *)child) ? (const struct node *)child : NULL;
}

/* map_table(), from a root that the read has followed. It has no node if the read is stale. */
static __always_inline struct table map_peek_table(const struct read *read, const struct node *node,
						   u64 hash)
{
	bool goes_on;
	u64 mask;

	if (!peek_load((const u8 *)&node->is_branch)) {
		mask = peek_load(&node->mask);
		return (struct table){ read_holds(read) ? (struct node *)node : NULL, mask };
	}
	do {
		goes_on = peek_load((const u8 *)&node->may_link_branches);
		node = map_peek_link(read, node, hash);
	} while (likely(node) && goes_on && peek_load((const u8 *)&node->is_branch));
	/* A branch that has been freed may have passed for a table, which is larger. */
	if (unlikely(goes_on) && !read_holds(read))
		node = NULL;
	return (struct table){ (struct node *)node, MAP_TABLE_SIZE - 1 };
}

/*
 * Where a search for a key that is likely to be there begins: past its home if another key has that.
 * One in four is not at home, which no CPU can predict, and this takes no branch.
 */
static __always_inline u64 map_peek_first(struct table table, u64 tag, u64 hash,
					  unsigned int stride)
{
	const u64 home = map_home(hash, table.mask);
	const u64 found = peek_load(&table.node->words[home * stride + ENTRY_TAG]);

	return (home + ((found != tag) & (found != 0))) & table.mask;
}

/* As container_ops.peek, for a scalar key or a short text: those whose tag says all. */
static __always_inline int map_peek_tag(const struct read *read, const struct node *map, u64 tag,
					unsigned int stride, u64 *value)
{
	const u64 hash = map_hash(read->task, tag);
	const struct table table = map_peek_table(read, map, hash);
	const u64 *entry;
	u64 found;

	if (unlikely(!table.node))
		return READ_STALE;
	if (stride == SCALAR_KEY_STRIDE && unlikely(!tag)) {
		entry = table.node->words + (table.mask + 1) * stride;
		*value = peek_load(&entry[ENTRY_VALUE]);
		return peek_load(&entry[ENTRY_TAG]) ? 0 : READ_MISSING;
	}
	for (u64 index = map_peek_first(table, tag, hash, stride);;
	     index = (index + 1) & table.mask) {
		entry = table.node->words + index * stride;
		found = peek_load(&entry[ENTRY_TAG]);
		if (likely(found == tag))
			break;
		if (!found)
			return READ_MISSING;
		if (!read_holds(read))
			return READ_STALE;
	}
	*value = peek_load(&entry[ENTRY_VALUE]);
	return 0;
}

static __always_inline int map_peek_scalar(const struct read *read, const struct node *map, u64 key,
					   u64 *value)
{
	return map_peek_tag(read, map, key ^ SPARSE_KEY_BIAS, SCALAR_KEY_STRIDE, value);
}

#endif
