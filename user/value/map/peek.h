/* SPDX-License-Identifier: MIT */
/* Searching a map with no lock, by the rules of sync/read.h. Machine code mirrors this. */
#ifndef KLO_VALUE_MAP_PEEK_H
#define KLO_VALUE_MAP_PEEK_H

#include "value/map/map.h"
#include "value/tree/key.h"

#define peek_flag(flag) peek_load((const u8 *)&(flag))

#define peek_mask(node) peek_load(&(node)->mask)

/* map_link(). Gives the child, which is yet to be followed, or NULL if the read is stale. */
static __always_inline const struct node *
map_peek_link(const struct read *read, const struct node *branch, u64 hash, u64 mask, bool is_alone)
{
	u64 index = hash >> (peek_load(&branch->shift) & 63) & mask;
	u64 child;

	if (!read_holds(read))
		return NULL;
	if (is_alone)
		index &= index - !peek_load(&branch->words[index]);
	while (unlikely(!(child = peek_load(&branch->words[index]))) && index)
		index &= index - 1;
	return (const struct node *)child;
}

/*
 * map_table(), from a root that the read has followed. It fails if the read is stale. Following the
 * table also checks the header that has said that it is one.
 */
static __always_inline bool map_peek_table(const struct read *read, const struct node *node,
					   u64 hash, struct table *table)
{
	table->mask = MAP_TABLE_SIZE - 1;
	if (peek_flag(node->may_link_branches)) {
		do {
			node = map_peek_link(read, node, hash, MAP_BRANCH_SIZE - 1, false);
			if (!read_follow(read, node))
				return false;
		} while (unlikely(peek_flag(node->may_link_branches)));
		if (likely(peek_flag(node->is_branch)))
			node = map_peek_link(read, node, hash, peek_mask(node), false);
	} else if (peek_flag(node->is_branch)) {
		node = map_peek_link(read, node, hash, peek_mask(node), true);
	} else {
		table->mask = peek_mask(node);
	}
	table->node = (struct node *)node;
	return read_follow(read, node);
}

/*
 * For a writer that is about to lock @cell, which holds a map. If that is large, this fetches the
 * entry of @hash now, so that nobody waits while it comes from memory.
 */
static __always_inline void map_warm(struct klo_task *task, struct klo_cell *cell, u64 hash)
{
	const struct node *map;
	struct table table;
	struct read read;
	const u64 *entry;
	u32 stride;

	if (!read_begin(task, cell_or_mirror(cell), &read))
		return;
	map = (const struct node *)load_relaxed(&read.cell->value);
	if (read_follow(&read, map) && peek_flag(map->may_link_branches)) {
		stride = kind_is_counted(peek_load(&map->key_kind)) ? COUNTED_KEY_STRIDE :
								      SCALAR_KEY_STRIDE;
		if (map_peek_table(&read, map, hash, &table)) {
			entry = table.node->words + map_home(hash, table.mask) * stride;
			prefetch_to_write(entry);
			prefetch_to_write(cell);
			/* A lock waits for earlier loads, but not for a prefetch. */
			(void)peek_load(&object_header(table.node)->count);
			(void)peek_load(&entry[ENTRY_TAG]);
		}
	}
	read_end(task);
}

/* As container_ops.peek, for a scalar key or a short text: those whose tag says all. */
static __always_inline int map_peek_tag(const struct read *read, const struct node *map, u64 tag,
					unsigned int stride, u64 *value)
{
	const u64 hash = map_hash(read->task, tag);
	struct table table;
	const u64 *entry;
	u64 found;

	if (!map_peek_table(read, map, hash, &table))
		return READ_STALE;
	if (stride == SCALAR_KEY_STRIDE && unlikely(!tag)) {
		entry = table.node->words + (table.mask + 1) * stride;
		*value = peek_load(&entry[ENTRY_VALUE]);
		return peek_load(&entry[ENTRY_TAG]) ? 0 : READ_MISSING;
	}
	for (u64 index = map_home(hash, table.mask);; index = (index + 1) & table.mask) {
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

/* For a key whose @tag is only a digest of it. */
static __always_inline int map_peek_digest(const struct read *read, const struct node *map,
					   const struct sought *key, u64 tag, u64 *value)
{
	const u64 hash = map_hash(read->task, tag);
	struct table table;

	if (!map_peek_table(read, map, hash, &table))
		return READ_STALE;
	for (u64 index = map_home(hash, table.mask);; index = (index + 1) & table.mask) {
		const u64 *entry = table.node->words + index * COUNTED_KEY_STRIDE;
		const u64 found = peek_load(&entry[ENTRY_TAG]);
		int outcome;

		if (likely(found == tag)) {
			*value = peek_load(&entry[ENTRY_VALUE]);
			outcome = key_peek_match(read, peek_load(&entry[ENTRY_KEY]), key);
			if (likely(outcome != READ_MISSING))
				return outcome;
		}
		if (!found)
			return READ_MISSING;
		if (!read_follow(read, table.node))
			return READ_STALE;
	}
}

static __always_inline int map_peek_text(const struct read *read, const struct node *map,
					 const struct sought *key, u64 *value)
{
	const u64 tag = map_text_tag(read->task, key->text, key->length);

	if (key->length < sizeof(u64))
		return map_peek_tag(read, map, tag, COUNTED_KEY_STRIDE, value);
	return map_peek_digest(read, map, key, tag, value);
}

#endif
