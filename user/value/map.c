// SPDX-License-Identifier: MIT
/*
 * Multiplying by the golden ratio spreads runs of integers with no collision at all, but some sets
 * of keys defeat any one multiplier. So each insertion earns credit and spends it on probes, and a
 * map that runs out is rebuilt with another multiplier, which also seeds the hash of strings.
 */
#include "heap/alloc.h"
#include "heap/error.h"
#include "value/builtin.h"
#include "value/change.h"
#include "value/format.h"
#include "value/map.h"
#include "value/string.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15
#define HASH_FACTOR 0x243f6a8885a308d3 /* the fraction of pi */

/* A string of under 8 bytes is its own tag, so that finding it reads no other string. */
#define TAG_IS_TEXT BIT(63)

#define SIZE_MIN 8
#define SIZE_MAX_ENTRIES BIT(31)
/* Twice what an insertion into the fullest table takes on average. */
#define CREDIT_EARNED 6
/* A map is shrunk when it falls to this fraction of its table. */
#define SPARSE_RATIO 16
/* The most words that an update writes: key, value, tag, length and budget. */
#define UPDATE_STORES 5

static inline u64 fold(u64 a, u64 b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return (u64)product ^ (u64)(product >> 64);
}

/* @tail holds the bytes after the last whole word. */
static __always_inline u64 hash_bytes(const char *bytes, size_t length, u64 tail, u64 seed)
{
	u64 hash = seed + length * HASH_FACTOR;

	if (length < sizeof(u64))
		return tail | length << 56 | TAG_IS_TEXT;
	for (; length >= 16; bytes += 16, length -= 16)
		hash = fold(word_at(bytes) ^ hash, word_at(bytes + 8) ^ seed ^ HASH_FACTOR) + seed;
	if (length >= 8)
		hash = fold(word_at(bytes) ^ hash, HASH_FACTOR);
	return fold(tail ^ hash, HASH_FACTOR) >> 1 | MAP_FIRST_TAG;
}

static __always_inline u64 hash_string(const struct string *string, u64 seed)
{
	size_t length = string->length;

	/* Apart, so that a short string's bytes are loaded without waiting for its length. */
	if (length < sizeof(u64))
		return hash_bytes(string->bytes, length,
				  word_at(string->bytes) & (BIT(length * 8) - 1), seed);
	return hash_bytes(string->bytes, length, string_tail(string, length), seed);
}

static inline u64 table_size(const struct map *map)
{
	return (u64)map->mask + 1;
}

/* With the entries of the keys that have no tag. */
static inline u64 entry_count(const struct map *map)
{
	return table_size(map) + (map->stride == MAP_INT_STRIDE ? MAP_FIRST_TAG : 0);
}

static inline u64 *entry_at(const struct map *map, u64 index, unsigned int stride)
{
	return (u64 *)map->words + index * stride;
}

static u64 entry_key(const struct map *map, const u64 *entry, u64 index)
{
	if (map->stride == MAP_STRING_STRIDE)
		return entry[MAP_KEY];
	return (index > map->mask ? index - table_size(map) : entry[MAP_TAG]) ^ MAP_KEY_BIAS;
}

static __always_inline u64 tag_of(const struct map *map, u64 key, unsigned int stride)
{
	if (stride == MAP_INT_STRIDE)
		return key ^ MAP_KEY_BIAS;
	return hash_string((const struct string *)key, map->multiplier);
}

static __always_inline bool entry_has(const u64 *entry, u64 key, u64 tag, unsigned int stride)
{
	return entry[MAP_TAG] == tag &&
	       (stride == MAP_INT_STRIDE || (tag & TAG_IS_TEXT) || entry[MAP_KEY] == key ||
		likely(string_equal((struct string *)entry[MAP_KEY], (struct string *)key)));
}

/* Some entry is always empty, so the search ends. */
static __always_inline u64 *find_entry(const struct map *map, u64 key, u64 tag, unsigned int stride)
{
	u64 *entry;

	if (stride == MAP_INT_STRIDE && unlikely(tag < MAP_FIRST_TAG)) {
		entry = entry_at(map, table_size(map) + tag, stride);
		return entry[MAP_TAG] ? entry : NULL;
	}
	for (u64 index = map_home(map, tag);; index = (index + 1) & map->mask) {
		entry = entry_at(map, index, stride);
		if (entry_has(entry, key, tag, stride))
			return entry;
		if (entry[MAP_TAG] == MAP_EMPTY)
			return NULL;
	}
}

static __always_inline u64 *find_value(const struct map *map, u64 key, unsigned int stride)
{
	u64 *entry = find_entry(map, key, tag_of(map, key, stride), stride);

	return entry ? entry + MAP_VALUE : NULL;
}

u64 *map_find_int(const struct map *map, u64 key)
{
	return find_value(map, key, MAP_INT_STRIDE);
}

u64 *map_find_string(const struct map *map, const struct string *key)
{
	return find_value(map, (u64)key, MAP_STRING_STRIDE);
}

u64 *map_find_text(const struct map *map, const char *bytes, size_t length)
{
	u64 tail = 0, tag;

	for (size_t at = length; at % 8; at--)
		tail = tail << 8 | (u8)bytes[at - 1];
	tag = hash_bytes(bytes, length, tail, map->multiplier);
	for (u64 index = map_home(map, tag);; index = (index + 1) & map->mask) {
		u64 *entry = entry_at(map, index, MAP_STRING_STRIDE);
		const struct string *key = (const struct string *)entry[MAP_KEY];

		if (entry[MAP_TAG] == tag && key->length == length &&
		    !memcmp(key->bytes, bytes, length))
			return entry + MAP_VALUE;
		if (entry[MAP_TAG] == MAP_EMPTY)
			return NULL;
	}
}

bool map_next(const struct map *map, u64 *cursor, u64 *key, u64 *value)
{
	for (u64 index = *cursor; index < entry_count(map); index++) {
		const u64 *entry = entry_at(map, index, map->stride);

		if (entry[MAP_TAG] < MAP_FIRST_TAG)
			continue;
		*cursor = index + 1;
		*key = entry_key(map, entry, index);
		*value = entry[MAP_VALUE];
		return true;
	}
	return false;
}

int map_fail_missing(struct klo_task *task, const struct map *map, u64 key)
{
	struct text text;
	int err;

	text_init(&text);
	text_add_quoted(&text, map->key_kind, key);
	err = task_fail(task, ERROR_NOT_FOUND, "the map has no key %.*s",
			(int)min(text.length, (size_t)INT32_MAX), text.bytes);
	text_free(&text);
	return err;
}

static u32 full_room(u64 size)
{
	return size / 8 * 5;
}

static s32 full_credit(const struct map *map)
{
	return (s32)(map->mask / 4) + 256;
}

/* The credit with which an insertion starts. */
static inline s32 credit_earned(const struct map *map)
{
	return min(map->budget.credit + CREDIT_EARNED, full_credit(map));
}

/* Before it takes another key. */
static inline bool needs_rebuild(const struct map *map)
{
	return !map->budget.room || map->budget.credit < 0;
}

static size_t map_bytes(const struct map *map)
{
	return sizeof(*map) + entry_count(map) * map->stride * sizeof(u64);
}

static struct map *map_alloc(struct klo_task *task, const struct klo_type *type, u64 size,
			     u64 multiplier)
{
	const struct type_member *members = type->variants[0].members;
	struct map *map, shape = {
		.budget.room = full_room(size),
		.multiplier = multiplier,
		.mask = size - 1,
		.shift = 64 - __builtin_ctzll(size),
		.stride = members[0].kind == KLO_KIND_STRING ? MAP_STRING_STRIDE : MAP_INT_STRIDE,
		.key_kind = members[0].kind,
		.value_kind = members[1].kind,
	};

	if (unlikely(size > SIZE_MAX_ENTRIES)) {
		task_fail(task, ERROR_OUT_OF_MEMORY, "a map cannot grow beyond %u keys",
			  full_room(SIZE_MAX_ENTRIES));
		return NULL;
	}
	shape.budget.credit = full_credit(&shape);
	map = object_new(task, type, 0, map_bytes(&shape));
	if (likely(map)) {
		*map = shape;
		memset(map->words, 0, map_bytes(map) - sizeof(*map));
	}
	return map;
}

struct map *map_new(struct klo_task *task, const struct klo_type *type)
{
	return map_alloc(task, type, SIZE_MIN, GOLDEN_RATIO);
}

/* Where a new key goes. Takes what that costs from @budget. */
static __always_inline u64 *find_vacancy(const struct map *map, u64 tag, unsigned int stride,
					 union map_budget *budget)
{
	for (u64 index = map_home(map, tag);; index = (index + 1) & map->mask) {
		u64 *entry = entry_at(map, index, stride);

		if (entry[MAP_TAG] < MAP_FIRST_TAG) {
			budget->room -= entry[MAP_TAG] == MAP_EMPTY;
			return entry;
		}
		budget->credit--;
	}
}

/*
 * Fills an empty table, with no counting. Under one multiplier, both tables are passed through in
 * order. Gives up if that takes more than @credit probes.
 */
static __always_inline bool copy_entries(struct map *to, const struct map *from,
					 unsigned int stride, s64 credit)
{
	bool hash_again = stride == MAP_STRING_STRIDE && to->multiplier != from->multiplier;
	union map_budget budget = to->budget;

	for (u64 index = 0; index <= from->mask; index++) {
		const u64 *entry = entry_at(from, index, stride);
		u64 tag = entry[MAP_TAG], *vacancy;

		if (tag < MAP_FIRST_TAG)
			continue;
		if (hash_again)
			tag = tag_of(to, entry[MAP_KEY], stride);
		budget.credit = 0;
		vacancy = find_vacancy(to, tag, stride, &budget);
		credit += budget.credit;
		if (unlikely(credit < 0))
			return false;
		memcpy(vacancy, entry, stride * sizeof(u64));
		vacancy[MAP_TAG] = tag;
	}
	if (stride == MAP_INT_STRIDE)
		memcpy(entry_at(to, table_size(to), stride),
		       entry_at(from, table_size(from), stride),
		       sizeof(u64) * MAP_FIRST_TAG * stride);
	to->budget.room = budget.room;
	to->length = from->length;
	return true;
}

static u64 next_multiplier(u64 multiplier, u64 length)
{
	return fold(multiplier + length, HASH_FACTOR) | 1;
}

/*
 * A multiplier may fail in a table of another size: the keys that are left after removing many in
 * the map's own order all start in one corner. The credit doubles, so that the tries end.
 */
static void rehash(struct map *to, const struct map *from)
{
	for (s64 credit = (s64)from->length + full_credit(to);; credit *= 2) {
		if (from->stride == MAP_INT_STRIDE ?
			    copy_entries(to, from, MAP_INT_STRIDE, credit) :
			    copy_entries(to, from, MAP_STRING_STRIDE, credit))
			return;
		to->multiplier = next_multiplier(to->multiplier, from->length);
		memset(to->words, 0, map_bytes(to) - sizeof(*to));
	}
}

/* The block may be stale, so its own fields are not trusted. */
static void map_trace(struct visitor *visitor, const struct klo_type *type, void *object,
		      size_t bytes)
{
	const struct type_member *members = type->variants[0].members;
	bool has_strings = members[0].kind == KLO_KIND_STRING;
	bool has_objects = kind_is_counted(members[1].kind);
	unsigned int stride = has_strings ? MAP_STRING_STRIDE : MAP_INT_STRIDE;
	const struct map *map = object;
	u64 count;

	if ((!has_strings && !has_objects) || bytes < sizeof(*map))
		return;
	count = min(table_size(map) + (has_strings ? 0 : MAP_FIRST_TAG),
		    (bytes - sizeof(*map)) / sizeof(u64) / stride);
	for (u64 index = 0; index < count; index++) {
		u64 *entry = entry_at(map, index, stride);

		if (has_strings)
			visit_slot(visitor, entry + MAP_KEY);
		if (has_objects)
			visit_slot(visitor, entry + MAP_VALUE);
	}
}

static void retain_entries(const struct map *map)
{
	u64 key, value;

	if (!kind_is_counted(map->key_kind) && !kind_is_counted(map->value_kind))
		return;
	for (u64 cursor = 0; map_next(map, &cursor, &key, &value);) {
		value_retain(map->key_kind, key);
		value_retain(map->value_kind, value);
	}
}

/* Of the table alone: a copy of a whole large block would need a larger block each time. */
static void *map_copy(struct klo_task *task, void *object)
{
	struct map *copy = object_new(task, object_type(task, object), 0, map_bytes(object));

	if (likely(copy))
		retain_entries(memcpy(copy, object, map_bytes(object)));
	return copy;
}

const struct object_ops map_ops = { .trace = map_trace, .copy = map_copy };

/* Replaces the map at @place by a unique one that is at most half as full as it may be. */
static noinline struct map *map_rebuild(struct klo_task *task, const struct place *place)
{
	const struct map *old = place_object(place);
	u64 size = SIZE_MIN, multiplier = old->multiplier;
	struct map *fresh;

	while (full_room(size) / 2 + MAP_FIRST_TAG < old->length || full_room(size) <= old->length)
		size *= 2;
	if (old->budget.credit < 0)
		multiplier = next_multiplier(multiplier, old->length);
	fresh = map_alloc(task, object_type(task, old), size, multiplier);
	if (unlikely(!fresh))
		return NULL;
	rehash(fresh, old);
	if (change_may_move(place)) {
		change_object_moved(task, place, fresh);
	} else {
		retain_entries(fresh);
		change_object(task, place, fresh);
	}
	return fresh;
}

/* A narrow value fills its whole word here, as in a record. */
static inline void set_value(struct klo_task *task, const struct place *place, struct map *map,
			     u64 *entry, u64 value)
{
	if (kind_is_counted(map->value_kind)) {
		object_retain((void *)value);
		change_pointer(task, place, map, entry + MAP_VALUE, value);
	} else {
		change_word(task, place, map, entry + MAP_VALUE, value);
	}
}

static __always_inline u64 *add_key(struct klo_task *task, const struct place *place,
				    struct map *map, u64 key, u64 tag, unsigned int stride)
{
	union map_budget budget = map->budget;
	u64 *entry;

	if (stride == MAP_INT_STRIDE && unlikely(tag < MAP_FIRST_TAG)) {
		entry = entry_at(map, table_size(map) + tag, stride);
		tag = MAP_FIRST_TAG;
	} else {
		budget.credit = credit_earned(map);
		entry = find_vacancy(map, tag, stride, &budget);
		change_word(task, place, map, &map->budget.word, budget.word);
	}
	if (stride == MAP_STRING_STRIDE) {
		object_retain((void *)key);
		change_pointer(task, place, map, entry + MAP_KEY, key);
	}
	change_word(task, place, map, entry + MAP_TAG, tag);
	change_word(task, place, map, &map->length, map->length + 1);
	return entry;
}

static __always_inline int insert(struct klo_task *task, const struct place *place, u64 key,
				  u64 value, unsigned int stride)
{
	struct map *map = change_target(task, place);
	u64 tag, *entry;

	if (unlikely(!map))
		return -ENOMEM;
	tag = tag_of(map, key, stride);
	entry = find_entry(map, key, tag, stride);
	if (!entry) {
		int err = change_admit(task, place, map->key_kind, key);

		if (unlikely(err))
			return err;
		if (unlikely(needs_rebuild(map))) {
			map = map_rebuild(task, place);
			if (!map)
				return -ENOMEM;
			tag = tag_of(map, key, stride);
		}
		entry = add_key(task, place, map, key, tag, stride);
	}
	set_value(task, place, map, entry, value);
	return 0;
}

static noinline int insert_int(struct klo_task *task, const struct place *place, u64 key, u64 value)
{
	return insert(task, place, key, value, MAP_INT_STRIDE);
}

static noinline int insert_string(struct klo_task *task, const struct place *place, u64 key,
				  u64 value)
{
	return insert(task, place, key, value, MAP_STRING_STRIDE);
}

int map_insert(struct klo_task *task, const struct place *place, u64 key, u64 value)
{
	const struct map *map = place_object(place);

	if (unlikely(place_is_held(place))) {
		/* A copy and then a rebuild may each replace the map. */
		int err = change_admit(task, place, map->value_kind, value) ?:
				  change_reserve(task, place, UPDATE_STORES + 1);

		if (unlikely(err))
			return err;
	}
	if (map->stride == MAP_INT_STRIDE)
		return insert_int(task, place, key, value);
	return insert_string(task, place, key, value);
}

/* No search goes on past an empty entry, so the one before it can be empty too. */
static void remove_key(struct klo_task *task, const struct place *place, struct map *map,
		       u64 *entry)
{
	const u64 *next = entry + map->stride, *end = entry_at(map, table_size(map), map->stride);
	union map_budget budget = map->budget;
	u64 tag = MAP_REMOVED;

	if (entry >= end) {
		tag = MAP_EMPTY;
	} else if ((next == end ? map->words : next)[MAP_TAG] == MAP_EMPTY) {
		tag = MAP_EMPTY;
		budget.room++;
		change_word(task, place, map, &map->budget.word, budget.word);
	}
	change_word(task, place, map, entry + MAP_TAG, tag);
	change_word(task, place, map, &map->length, map->length - 1);
	if (map->stride == MAP_STRING_STRIDE)
		change_pointer(task, place, map, entry + MAP_KEY, 0);
}

int map_remove(struct klo_task *task, const struct place *place, u64 key, u64 *value)
{
	struct map *map = place_object(place);
	u64 *slot = map_find(map, key);
	int err;

	if (!slot)
		return 1;
	err = change_reserve(task, place, UPDATE_STORES);
	if (unlikely(err))
		return err;
	/* Removing is how a full heap is relieved, so it goes on if the map cannot be shrunk. */
	if (unlikely(map->length == table_size(map) / SPARSE_RATIO && map->length > SIZE_MIN) &&
	    !map_rebuild(task, place))
		task_error_clear(task);
	if (unlikely(map != place_object(place) || !change_in_place(place))) {
		map = change_target(task, place);
		if (!map)
			return -ENOMEM;
		slot = map_find(map, key);
	}
	err = change_take(task, place, map, slot, map->value_kind, value);
	if (likely(!err))
		remove_key(task, place, map, slot - MAP_VALUE);
	return err;
}

DEFINE_BUILTIN(builtin_map_new)
{
	return result_object(map_new(task, type));
}

DEFINE_BUILTIN(builtin_map_has)
{
	return result_value(!!map_find((const struct map *)a, b));
}

DEFINE_BUILTIN(builtin_map_get)
{
	const struct map *map = (const struct map *)a;
	const u64 *slot = map_find(map, b);

	if (!slot)
		return result_status(BUILTIN_NULL);
	value_retain(map->value_kind, *slot);
	return result_value(*slot);
}

/*
 * insert(), with one search and no call, for a map that takes plain stores and has no counted values.
 * Returns false, having done nothing, at anything unusual.
 */
static __always_inline bool insert_plainly(struct map *map, u64 key, u64 value, unsigned int stride)
{
	const u64 tag = tag_of(map, key, stride), home = map_home(map, tag);
	u64 index = home, *entry = entry_at(map, index, stride);

	for (; entry[MAP_TAG] >= MAP_FIRST_TAG; entry = entry_at(map, index, stride)) {
		if (entry_has(entry, key, tag, stride)) {
			entry[MAP_VALUE] = value;
			return true;
		}
		index = (index + 1) & map->mask;
	}
	if (unlikely(entry[MAP_TAG] != MAP_EMPTY || tag < MAP_FIRST_TAG || needs_rebuild(map)))
		return false;
	map->budget.credit = credit_earned(map) - (s32)((index - home) & map->mask);
	map->budget.room--;
	if (stride == MAP_STRING_STRIDE) {
		object_retain((void *)key);
		store_release(&entry[MAP_KEY], key); /* pairs with the collector's load */
	}
	entry[MAP_VALUE] = value;
	entry[MAP_TAG] = tag;
	map->length++;
	return true;
}

static noinline struct builtin_result
insert_by_string(struct klo_task *task, const struct place *place, u64 key, u64 value)
{
	if (likely(insert_plainly(place_object(place), key, value, MAP_STRING_STRIDE)))
		return result_status(0);
	return result_status(map_insert(task, place, key, value));
}

DEFINE_BUILTIN(builtin_map_insert)
{
	const struct place *place = (const struct place *)a;
	struct map *map = place_object(place);

	if (likely(change_is_plain(place) && !kind_is_counted(map->value_kind))) {
		if (map->stride == MAP_STRING_STRIDE)
			return insert_by_string(task, place, b, c);
		if (likely(insert_plainly(map, b, c, MAP_INT_STRIDE)))
			return result_status(0);
	}
	return result_status(map_insert(task, place, b, c));
}

DEFINE_BUILTIN(builtin_map_remove)
{
	u64 value = 0;
	int status = map_remove(task, (const struct place *)a, b, &value);

	return (struct builtin_result){ value, status };
}

/*
 * Every entry is written, and only a used one is kept, since a branch on that would be a toss of a
 * coin. So the array has room for one more.
 */
static __always_inline void gather(struct array *column, unsigned int width, const struct map *map,
				   bool of_keys)
{
	const unsigned int stride = map->stride;
	const bool is_tag = of_keys && stride == MAP_INT_STRIDE;
	const u64 *entry = map->words, *end = entry_at(map, table_size(map), stride);
	const u64 word = is_tag ? MAP_TAG : of_keys ? MAP_KEY : MAP_VALUE;
	u64 count = 0, key, value;

	for (; entry < end; entry += stride) {
		packed_store(column->elements + count * width, width,
			     entry[word] ^ (is_tag ? MAP_KEY_BIAS : 0));
		count += entry[MAP_TAG] >= MAP_FIRST_TAG;
	}
	store_release(&column->length, count);
	for (u64 cursor = table_size(map); map_next(map, &cursor, &key, &value);)
		array_fill(column, width, of_keys ? key : value);
}

static struct array *map_column(struct klo_task *task, const struct klo_type *type,
				const struct map *map, bool of_keys)
{
	struct array *column = array_new(task, type, map->length + 1);
	u8 kind = of_keys ? map->key_kind : map->value_kind;

	if (unlikely(!column))
		return NULL;
	if (kind_width(kind) == 8)
		gather(column, 8, map, of_keys);
	else
		gather(column, kind_width(kind), map, of_keys);
	array_retain_elements(column, kind);
	return column;
}

DEFINE_BUILTIN(builtin_map_keys)
{
	return result_object(map_column(task, type, (const struct map *)a, true));
}

DEFINE_BUILTIN(builtin_map_values)
{
	return result_object(map_column(task, type, (const struct map *)a, false));
}
