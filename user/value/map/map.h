/* SPDX-License-Identifier: MIT */
/*
 * Hash maps, by extendible hashing.
 *
 * A table is a leaf with linear probing. A small map is one table, which doubles up to
 * MAP_TABLE_SIZE entries. Then it splits in two by the top bit of each key's hash, under a branch.
 *
 * A branch takes its index from the next 1 to 8 bits of the hash. A table that has split less often
 * than its neighbours serves an aligned run of indices: the first of them has the link, and the rest
 * are 0, so that each node has one share. A table that must split but serves only one index first
 * doubles its branch, or gets a branch of its own if that has MAP_BRANCH_SIZE links. Two sparse
 * halves merge again, and removing a key shifts its successors back, so nothing piles up. Growth
 * is bounded because a step moves one table's entries or one branch's links, never more.
 *
 * An entry's tag is a scalar key ^ SPARSE_KEY_BIAS, the bytes and length of a short string, or a
 * hash of any other key. Its place follows from hash_word() of that tag, under the run's seed. So
 * the order of a map differs from run to run.
 */
#ifndef KLO_VALUE_MAP_MAP_H
#define KLO_VALUE_MAP_MAP_H

#include "value/container.h"

#define MAP_TABLE_SIZE 256
#define MAP_BRANCH_SIZE 256

/* Branches use the top half of a hash, and a table the bits just below. */
#define MAP_LOWEST_BRANCH_BIT 32
#define MAP_HOME_SHIFT 24

/* The tag of a string of under 8 bytes has this, and says all: no other string need be read. */
#define MAP_TAG_IS_TEXT BIT(63)

/* Each gives an empty map, or NULL. The second is for a part of another container, of @type. */
struct node *map_new(struct klo_task *task, const struct klo_type *type);
struct node *map_new_of(struct klo_task *task, const struct klo_type *type, u8 value_kind);

/* See struct container_ops. */
u64 *map_find(const struct klo_task *task, const struct node *map, u64 key);
u64 *map_find_counted(const struct klo_task *task, const struct node *map, u64 key);
u64 *map_find_text(const struct klo_task *task, const struct node *map, const char *bytes,
		   size_t length);
int map_peek(const struct read *read, const struct node *map, const struct sought *key, u64 *value);
/*
 * Stores a scalar under a scalar key or a string that is in the map of a transferred cell, outside a block; or with
 * @adds, adds it as an int. That is a sole store, which needs no log. Returns 1 if it was made, 0
 * if only a block will do, or as cell_lock() does.
 */
int map_store_shared(struct klo_task *task, struct klo_cell *cell, u8 key_kind, u64 key, u64 value,
		     bool adds);
int map_insert(struct klo_task *task, const struct place *place, u64 key, u64 value);
int map_remove(struct klo_task *task, const struct place *place, u64 key, u64 *value);

static inline u64 map_hash(const struct klo_task *task, u64 tag)
{
	return hash_word(&task->seed, tag);
}

/* The link that serves @index. Clearing an index's lowest bits reaches the start of its run. */
static inline u64 *map_link_at(const struct node *branch, u64 index)
{
	while (unlikely(!branch->words[index]))
		index &= index - 1;
	return (u64 *)branch->words + index;
}

static inline u64 *map_link(const struct node *branch, u64 hash)
{
	return map_link_at(branch, hash >> branch->shift & branch->mask);
}

/*
 * The same for a map of one branch. Whether a table has split yet is a toss of a coin, so the first
 * step takes no jump. A larger map waits for memory, and there the fewest instructions are quickest:
 * the CPU then has more searches under way at once.
 */
static inline u64 *map_only_link(const struct node *branch, u64 hash)
{
	const u64 index = hash >> branch->shift & branch->mask;

	return map_link_at(branch, index & (index - !branch->words[index]));
}

static inline u64 map_home(u64 hash, u64 mask)
{
	return hash >> MAP_HOME_SHIFT & mask;
}

/*
 * A table with its mask. Every table under a branch has the same size, and the branch usually says
 * that it is a table. So a search reads no table's header, which would be one more cache miss.
 */
struct table {
	struct node *node;
	u64 mask;
};

static __always_inline struct table map_table(const struct node *node, u64 hash)
{
	if (!node->is_branch)
		return (struct table){ (struct node *)node, node->mask };
	if (!node->may_link_branches)
		return (struct table){ (struct node *)*map_only_link(node, hash),
				       MAP_TABLE_SIZE - 1 };
	do
		node = (const struct node *)*map_link_at(node, (u8)(hash >> node->shift));
	while (node->may_link_branches);
	if (node->is_branch)
		node = (const struct node *)*map_link(node, hash);
	return (struct table){ (struct node *)node, MAP_TABLE_SIZE - 1 };
}

/* The entry of a scalar key, or else the unused one that it would take. Some entry always is. */
static __always_inline u64 *map_probe_scalar(struct table table, u64 tag, u64 hash)
{
	u64 *words = table.node->words;

	if (unlikely(!tag))
		return words + (table.mask + 1) * SCALAR_KEY_STRIDE;
	for (u64 index = map_home(hash, table.mask);; index = (index + 1) & table.mask) {
		u64 *entry = words + index * SCALAR_KEY_STRIDE;

		if (likely(entry[ENTRY_TAG] == tag) || !entry[ENTRY_TAG])
			return entry;
	}
}

/* The same for a string that is in no heap object, and its tag. */
u64 *map_probe_text(struct table table, u64 tag, u64 hash, const char *bytes, size_t length);

static inline u64 short_text_tag(u64 word, size_t length)
{
	return word | length << 56 | MAP_TAG_IS_TEXT;
}

/* A state is below 2^63, so adding the length gives a tag that is neither 0 nor a short text's. */
static inline u64 long_text_tag(const struct klo_task *task, const char *bytes, size_t length)
{
	return hash_add_bytes(&task->seed, 0, bytes, length) + length;
}

static inline u64 map_text_tag(const struct klo_task *task, const char *bytes, size_t length)
{
	if (length < sizeof(u64))
		return short_text_tag(short_text_word(bytes, length), length);
	return long_text_tag(task, bytes, length);
}

static inline u64 *map_slot(u64 *entry)
{
	return entry[ENTRY_TAG] ? entry + ENTRY_VALUE : NULL;
}

static __always_inline u64 *map_find_scalar(const struct klo_task *task, const struct node *map,
					    u64 key)
{
	const u64 tag = key ^ SPARSE_KEY_BIAS, hash = map_hash(task, tag);

	return map_slot(map_probe_scalar(map_table(map, hash), tag, hash));
}

#endif
