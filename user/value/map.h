/* SPDX-License-Identifier: MIT */
/*
 * Hash maps. A map is one object: a table with linear probing, whose entries never move. An update
 * writes at most five words, and a map that is too full is replaced by a new object.
 *
 * An entry is { tag, value } for an integer, bool or char key, and { tag, value, key } for a
 * string. The tag is MAP_EMPTY, MAP_REMOVED, the key ^ MAP_KEY_BIAS, a short string's bytes or a
 * longer one's hash. The two integers whose tags would be taken have an entry each after the table. Pointers in an unused
 * entry are 0, so the collector reads each word by itself while the map changes.
 *
 * The order of the entries depends only on the operations that were made on the map.
 */
#ifndef KLO_VALUE_MAP_H
#define KLO_VALUE_MAP_H

#include "heap/ops.h"
#include "value/place.h"

#define MAP_EMPTY 0
#define MAP_REMOVED 1
#define MAP_FIRST_TAG 2
#define MAP_KEY_BIAS BIT(63)

enum map_entry_word {
	MAP_TAG,
	MAP_VALUE,
	MAP_KEY,
};

#define MAP_INT_STRIDE 2
#define MAP_STRING_STRIDE 3

/* One word, so that an update logs it once. */
union map_budget {
	struct {
		u32 room;   /* empty entries that may still be filled */
		s32 credit; /* probes to spare, before the multiplier is given up as a bad one */
	};
	u64 word;
};

struct map {
	u64 length;
	union map_budget budget;
	u64 multiplier; /* a tag's first entry is tag * multiplier >> shift */
	u32 mask;	/* the table's size less 1 */
	u8 shift;
	u8 stride; /* words in an entry */
	u8 key_kind;
	u8 value_kind;
	u64 words[];
};

extern const struct object_ops map_ops;

/* Each gives the slot of @key's value, or NULL. None fails or collects. */
u64 *map_find_int(const struct map *map, u64 key);
u64 *map_find_string(const struct map *map, const struct string *key);
u64 *map_find_text(const struct map *map, const char *bytes, size_t length);

static inline u64 map_home(const struct map *map, u64 tag)
{
	return tag * map->multiplier >> map->shift;
}

/* map_find_int(), with no call for a key that is in its first place. */
static inline u64 *map_find_int_inline(const struct map *map, u64 key)
{
	const u64 tag = key ^ MAP_KEY_BIAS;
	u64 *entry = (u64 *)map->words + map_home(map, tag) * MAP_INT_STRIDE;

	if (likely(entry[MAP_TAG] == tag && tag >= MAP_FIRST_TAG))
		return entry + MAP_VALUE;
	return map_find_int(map, key);
}

static inline u64 *map_find(const struct map *map, u64 key)
{
	if (map->stride == MAP_INT_STRIDE)
		return map_find_int(map, key);
	return map_find_string(map, (const struct string *)key);
}

/* Raises `not_found`, naming the key. */
int map_fail_missing(struct klo_task *task, const struct map *map, u64 key) __cold;

struct map *map_new(struct klo_task *task, const struct klo_type *type);

/* m[key] = value, for the map at @place. */
int map_insert(struct klo_task *task, const struct place *place, u64 key, u64 value);

/* Returns 0 with the caller owning *@value, 1 if there was no such key, or a negative errno. */
int map_remove(struct klo_task *task, const struct place *place, u64 key, u64 *value);

/* Gives the next entry, borrowed, or false at the end. *@cursor starts at 0. */
bool map_next(const struct map *map, u64 *cursor, u64 *key, u64 *value);

#endif
