// SPDX-License-Identifier: MIT
/*
 * Caches, which evict by SIEVE.
 *
 * Each entry is a record that never changes, but for one bit that says it has been found. A map
 * leads to the records by key, and a sorted map, the queue, by their serial numbers, which is by
 * age. To make room, a hand moves from old records to new and round again. It clears the bit of
 * each record that has it, and evicts the first that has not. Only the map holds shares: each
 * snapshot's queue has just the records of its map.
 *
 * The bit is only a hint. It is not logged, and a cache shares it with its snapshots.
 */
#include "base/clock.h"
#include "value/cache/charge.h"
#include "value/map/map.h"
#include "value/sorted_map/sorted_map.h"

/* The hand passes no more records than this for one eviction, and then takes the next as it is. */
#define SWEEP_MAX 64

/* What an entry takes of the map and the queue, at their usual loads. */
#define INDEX_BYTES 80

/* The root is a node of one entry, with these words. */
enum cache_word {
	CACHE_MAP,
	CACHE_QUEUE,
	CACHE_BYTES,
	CACHE_MAX_BYTES,
	CACHE_HAND, /* the lowest serial number that the hand has not passed in this round */
	CACHE_NEXT_SERIAL,
	CACHE_WORDS,
};

/* So is a record. Its header's @length is its serial number, and @head its expiry. */
enum record_word {
	RECORD_VALUE,
	RECORD_KEY,
	RECORD_CHARGE,
	RECORD_WORDS,
};

#define RECORD_BYTES \
	(sizeof(struct object_header) + sizeof(struct node) + RECORD_WORDS * sizeof(u64))

/* A reader and the hand may race for the bit, and either outcome will do. */
static bool was_found(const struct node *record)
{
	return load_relaxed(&record->state.used);
}

static void set_found(struct node *record, bool found)
{
	if (was_found(record) != found)
		store_relaxed(&record->state.used, found);
}

static bool is_past(u64 expiry)
{
	return expiry && expiry <= stamp_now();
}

static bool has_expired(const struct node *record)
{
	return is_past(record->head);
}

static struct node *part(const struct node *cache, enum cache_word word)
{
	return (struct node *)cache->words[word];
}

static struct place part_place(const struct place *place, enum cache_word word)
{
	struct node *cache = place_object(place);

	return link_place(place, cache, cache->words + word);
}

static struct node *cache_create(struct klo_task *task, const struct klo_type *type, u64 max_bytes)
{
	const struct node shape = {
		.state.counted = BIT(CACHE_MAP) | BIT(CACHE_QUEUE),
		.size = 1,
		.stride = CACHE_WORDS,
		.key_kind = type_member(type, 0)->kind,
		.value_kind = type_member(type, 1)->kind,
	};
	struct node *cache = node_new(task, type, &shape), *map, *queue = NULL;
	ROOT_GUARD(task, cache);

	if (unlikely(!cache))
		return NULL;
	cache->words[CACHE_MAX_BYTES] = max_bytes;
	/* Both stores pair with the collector's loads. */
	map = map_new_of(task, type, type->kind);
	store_release(&cache->words[CACHE_MAP], (u64)map);
	if (likely(map))
		queue = sorted_map_new(task, type, KLO_KIND_UINT64, KLO_KIND_UINT64);
	store_release(&cache->words[CACHE_QUEUE], (u64)queue);
	if (likely(queue))
		return cache;
	object_release(task, cache);
	return NULL;
}

static u64 cache_max_bytes(const struct node *cache)
{
	return cache->words[CACHE_MAX_BYTES];
}

/* @slot is the map's, or NULL. */
static u64 *hit(const u64 *slot)
{
	struct node *record = slot ? (struct node *)*slot : NULL;

	if (!record || has_expired(record))
		return NULL;
	set_found(record, true);
	return &record->words[RECORD_VALUE];
}

static u64 *cache_find(const struct klo_task *task, const struct node *cache, u64 key)
{
	return hit(map_find(task, part(cache, CACHE_MAP), key));
}

static u64 *cache_find_text(const struct klo_task *task, const struct node *cache,
			    const char *bytes, size_t length)
{
	return hit(map_find_text(task, part(cache, CACHE_MAP), bytes, length));
}

/*
 * A record may have been freed, so it is marked only with a share, which a parked task cannot take.
 * Most are marked already.
 */
static int cache_peek(const struct read *read, const struct node *cache, const struct sought *key,
		      u64 *value)
{
	const struct node *map = (const struct node *)peek_load(&cache->words[CACHE_MAP]);
	const int outcome = read_follow(read, map) ? map_peek(read, map, key, value) : READ_STALE;
	struct node *record;

	if (outcome)
		return outcome;
	record = (struct node *)*value;
	if (!read_follow(read, record))
		return READ_STALE;
	if (is_past(peek_load(&record->head)))
		return READ_MISSING;
	*value = peek_load(&record->words[RECORD_VALUE]);
	if (likely(peek_load(&record->state.used)))
		return 0;
	if (task_has_parked(read->task) || !read_take(read, record))
		return READ_STALE;
	set_found(record, true);
	object_release(read->task, record);
	return 0;
}

/* A walk goes from the oldest entry to the newest, and finds none. */
static void cache_locate(const struct node *cache, u64 position, struct stretch *stretch)
{
	node_locate(part(cache, CACHE_QUEUE), position, stretch);
}

static bool cache_resolve(struct item *item)
{
	const struct node *record = (const struct node *)item->value;

	*item = (struct item){ record->words[RECORD_KEY], record->words[RECORD_VALUE],
			       record->head };
	return !has_expired(record);
}

static int add_to_totals(struct klo_task *task, const struct place *place, s64 entries, s64 bytes)
{
	struct node *cache = place_object(place);
	const int err = change_reserve(task, place, 2);

	if (likely(!err)) {
		change_word(task, place, cache, cache->words + CACHE_BYTES,
			    cache->words[CACHE_BYTES] + bytes);
		node_add_length(task, place, entries);
	}
	return err;
}

/*
 * Takes a record out of the unique cache. With no log, both parts must lose it or neither. So the
 * map's path is copied first, after which removing its key there cannot fail.
 */
static int drop_record(struct klo_task *task, const struct place *place, const struct node *record)
{
	const struct place map = part_place(place, CACHE_MAP);
	const struct place queue = part_place(place, CACHE_QUEUE);
	const u64 key = record->words[RECORD_KEY], charge = record->words[RECORD_CHARGE];
	struct place entry = map;
	int err;

	if (!place_is_held(place) && unlikely(map_ops.open(task, &entry, key)))
		return -ENOMEM;
	err = sorted_map_ops.remove(task, &queue, record->length, NULL) ?:
		      map_remove(task, &map, key, NULL);
	return err ?: add_to_totals(task, place, -1, -(s64)charge);
}

/* Moves the hand to the record that is to go. The cache is not empty. */
static const struct node *sweep(const struct node *cache)
{
	const struct node *queue = part(cache, CACHE_QUEUE);
	u64 serial = cache->words[CACHE_HAND];
	u32 passed = 0, rank;

	for (;;) {
		const struct node *leaf = sorted_map_seek(queue, &serial, &rank);

		for (; rank < leaf->state.used; rank++) {
			struct node *record = (struct node *)*node_entry(leaf, rank);

			if (!was_found(record) || passed++ == SWEEP_MAX || has_expired(record))
				return record;
			set_found(record, false);
		}
	}
}

static int evict(struct klo_task *task, const struct place *place)
{
	struct node *cache = place_object(place);
	const struct node *record = sweep(cache);
	/* After the newest record comes the oldest, and not the one that is about to be added. */
	const u64 hand =
		record->length + 1 == cache->words[CACHE_NEXT_SERIAL] ? 0 : record->length + 1;
	const int err = change_reserve(task, place, 1);

	if (unlikely(err))
		return err;
	change_word(task, place, cache, cache->words + CACHE_HAND, hand);
	return drop_record(task, place, record);
}

/* A private record with its charge, or NULL. */
static struct node *new_record(struct klo_task *task, const struct node *cache,
			       const struct item *item)
{
	const struct node shape = {
		.length = cache->words[CACHE_NEXT_SERIAL],
		.state.counted = kind_is_counted(cache->value_kind) << RECORD_VALUE |
				 kind_is_counted(cache->key_kind) << RECORD_KEY,
		.head = item->expiry,
		.size = 1,
		.stride = RECORD_WORDS,
	};
	struct node *record = node_new(task, object_type(task, cache), &shape);
	s64 charge;

	if (unlikely(!record))
		return NULL;
	value_retain(cache->value_kind, item->value);
	value_retain(cache->key_kind, item->key);
	record->words[RECORD_VALUE] = item->value;
	record->words[RECORD_KEY] = item->key;
	charge = shape.state.counted ? cache_charge(task, record, cache_max_bytes(cache)) :
				       (s64)RECORD_BYTES;
	record->words[RECORD_CHARGE] = charge + INDEX_BYTES;
	if (likely(charge >= 0 && record->words[RECORD_CHARGE] <= cache_max_bytes(cache)))
		return record;
	if (charge >= 0)
		task_fail(task, ERROR_LIMIT,
			  "an entry of %lu bytes or more cannot fit in a cache of %lu",
			  record->words[RECORD_CHARGE], cache_max_bytes(cache));
	object_release(task, record);
	return NULL;
}

/* The unique cache has room for the record, and none with its key. */
static int add_record(struct klo_task *task, const struct place *place, struct node *record)
{
	const struct place map = part_place(place, CACHE_MAP);
	const struct place queue = part_place(place, CACHE_QUEUE);
	struct node *cache = place_object(place);
	const u64 key = record->words[RECORD_KEY];
	int err = change_reserve(task, place, 1);

	if (unlikely(err))
		return err;
	change_word(task, place, cache, cache->words + CACHE_NEXT_SERIAL, record->length + 1);
	err = map_insert(task, &map, key, (u64)record);
	if (unlikely(err))
		return err;
	err = sorted_map_ops.insert(task, &queue, record->length, (u64)record);
	if (likely(!err))
		return add_to_totals(task, place, 1, (s64)record->words[RECORD_CHARGE]);
	if (place_is_held(place))
		return err;
	/* With no log to undo it, the key is taken out again, which may clear the error. */
	map_remove(task, &map, key, NULL);
	return task_fail(task, ERROR_OUT_OF_MEMORY, "cannot allocate a cache's entry");
}

static int store_record(struct klo_task *task, const struct place *place, struct node *record)
{
	int err = change_admit(task, place, object_type(task, record)->kind, (u64)record);
	const struct node *cache = err ? NULL : node_unique(task, place);
	const u64 *slot;

	if (unlikely(!cache))
		return err ?: -ENOMEM;
	slot = map_find(task, part(cache, CACHE_MAP), record->words[RECORD_KEY]);
	if (slot) {
		set_found(record, true);
		err = drop_record(task, place, (const struct node *)*slot);
	}
	while (!err &&
	       cache->words[CACHE_BYTES] + record->words[RECORD_CHARGE] > cache_max_bytes(cache))
		err = evict(task, place);
	return err ?: add_record(task, place, record);
}

static int cache_put(struct klo_task *task, const struct place *place, const struct item *item)
{
	struct node *record = new_record(task, place_object(place), item);
	ROOT_GUARD(task, record);
	int err;

	if (unlikely(!record))
		return task_errno(task);
	err = CHANGE_IN_STEPS(task, place, store_record(task, place, record));
	object_release(task, record);
	return err;
}

static int cache_insert(struct klo_task *task, const struct place *place, u64 key, u64 value)
{
	return cache_put(task, place, &(struct item){ .key = key, .value = value });
}

/* A record that has expired goes too, but its value is not given. */
static int cache_remove(struct klo_task *task, const struct place *place, u64 key, u64 *value)
{
	const struct node *cache = place_object(place);
	const u64 *slot = map_find(task, part(cache, CACHE_MAP), key);
	struct node *record = slot ? (struct node *)*slot : NULL;
	ROOT_GUARD(task, record);
	const u8 kind = cache->value_kind;
	int status;

	if (!record)
		return CONTAINER_MISSING;
	object_retain(record);
	status = CHANGE_IN_STEPS(
		task, place, node_unique(task, place) ? drop_record(task, place, record) : -ENOMEM);
	if (!status && has_expired(record))
		status = CONTAINER_MISSING;
	if (!status && value) {
		*value = record->words[RECORD_VALUE];
		value_retain(kind, *value);
	}
	object_release(task, record);
	return status;
}

const struct container_ops cache_ops = {
	.create = cache_create,
	.find = cache_find,
	.find_text = cache_find_text,
	.peek = cache_peek,
	.locate = cache_locate,
	.resolve = cache_resolve,
	.insert = cache_insert,
	.remove = cache_remove,
	.put = cache_put,
	.max_bytes = cache_max_bytes,
};
