// SPDX-License-Identifier: MIT
/* Finding, adding and removing a map's keys. */
#include "value/map/map.h"

#include "value/map/peek.h"
#include "value/map/resize.h"
#include "value/string.h"
#include "value/tree/key.h"

/* The most words that adding a key writes: a whole entry, the table's state and the length. */
#define INSERT_STORES (COUNTED_KEY_STRIDE + 2)

/* A key, with what follows from it. */
struct search {
	u64 key;
	u64 tag;
	u64 hash;
};

struct node *map_new_of(struct klo_task *task, const struct klo_type *type, u8 value_kind)
{
	const struct node shape =
		table_shape(type_member(type, 0)->kind, value_kind, TABLE_SIZE_MIN);

	return node_new(task, type, &shape);
}

struct node *map_new(struct klo_task *task, const struct klo_type *type)
{
	return map_new_of(task, type, type_member(type, 1)->kind);
}

static struct node *map_create(struct klo_task *task, const struct klo_type *type, u64 max_bytes)
{
	(void)max_bytes;
	return map_new(task, type);
}

/* A short string's bytes are loaded without waiting for its length. */
static __always_inline u64 string_tag(const struct klo_task *task, const struct string *string)
{
	const size_t length = string->length;

	if (length < sizeof(u64))
		return short_text_tag(word_at(string->bytes) & (BIT(length * 8) - 1), length);
	return long_text_tag(task, string->bytes, length);
}

static const struct klo_type *key_type(const struct klo_task *task, const struct node *node)
{
	return type_member(object_type(task, node), 0);
}

static u64 compound_tag(const struct klo_task *task, const struct klo_type *type, u64 key)
{
	return key_hash(&task->seed, HASH_START, type, key) + 1;
}

static __always_inline struct search search_for(const struct klo_task *task, const struct node *map,
						u64 key, unsigned int stride)
{
	u64 tag = key ^ SPARSE_KEY_BIAS;

	if (stride == COUNTED_KEY_STRIDE)
		tag = likely(map->key_kind == KLO_KIND_STRING) ?
			      string_tag(task, (const struct string *)key) :
			      compound_tag(task, key_type(task, map), key);
	return (struct search){ key, tag, map_hash(task, tag) };
}

static inline unsigned int table_stride(const struct node *map)
{
	return kind_is_counted(map->key_kind) ? COUNTED_KEY_STRIDE : SCALAR_KEY_STRIDE;
}

static __always_inline bool is_same_key(const struct klo_task *task, const struct node *table,
					u64 a, u64 b)
{
	if (likely(table->key_kind == KLO_KIND_STRING))
		return string_equal((const struct string *)a, (const struct string *)b);
	return !key_compare(key_type(task, table), a, b);
}

/* The key's entry, or else the unused one that it would take. */
static __always_inline u64 *probe(const struct klo_task *task, struct table table,
				  struct search search, unsigned int stride)
{
	if (stride == SCALAR_KEY_STRIDE)
		return map_probe_scalar(table, search.tag, search.hash);
	for (u64 index = map_home(search.hash, table.mask);; index = (index + 1) & table.mask) {
		u64 *entry = table.node->words + index * COUNTED_KEY_STRIDE;

		if (entry[ENTRY_TAG] == search.tag &&
		    (search.tag & MAP_TAG_IS_TEXT || entry[ENTRY_KEY] == search.key ||
		     likely(is_same_key(task, table.node, entry[ENTRY_KEY], search.key))))
			return entry;
		if (!entry[ENTRY_TAG])
			return entry;
	}
}

noinline u64 *map_find_counted(const struct klo_task *task, const struct node *map, u64 key)
{
	const struct search search = search_for(task, map, key, COUNTED_KEY_STRIDE);

	return map_slot(probe(task, map_table(map, search.hash), search, COUNTED_KEY_STRIDE));
}

u64 *map_find(const struct klo_task *task, const struct node *map, u64 key)
{
	if (table_stride(map) == SCALAR_KEY_STRIDE)
		return map_find_scalar(task, map, key);
	return map_find_counted(task, map, key);
}

u64 *map_probe_text(struct table table, u64 tag, u64 hash, const char *bytes, size_t length)
{
	for (u64 index = map_home(hash, table.mask);; index = (index + 1) & table.mask) {
		u64 *entry = table.node->words + index * COUNTED_KEY_STRIDE;
		const struct string *key = (const struct string *)entry[ENTRY_KEY];

		if (entry[ENTRY_TAG] == tag &&
		    (tag & MAP_TAG_IS_TEXT ||
		     (key->length == length && !memcmp(key->bytes, bytes, length))))
			return entry;
		if (!entry[ENTRY_TAG])
			return entry;
	}
}

u64 *map_find_text(const struct klo_task *task, const struct node *map, const char *bytes,
		   size_t length)
{
	const u64 tag = map_text_tag(task, bytes, length), hash = map_hash(task, tag);

	return map_slot(map_probe_text(map_table(map, hash), tag, hash, bytes, length));
}

int map_peek(const struct read *read, const struct node *map, const struct sought *key, u64 *value)
{
	if (key->text)
		return map_peek_text(read, map, key, value);
	if (kind_is_counted(key->type->kind))
		return map_peek_digest(read, map, key,
				       compound_tag(read->task, key->type, key->key), value);
	return map_peek_scalar(read, map, key->key, value);
}

/* Makes the path to the table of @hash unique, and gives that table, or NULL. */
static __always_inline struct node *open_path(struct klo_task *task, const struct place *root,
					      u64 hash, struct map_path *path)
{
	struct node *node = node_unique(task, root);

	*path = (struct map_path){ .table = *root };
	while (likely(node) && node->is_branch) {
		path->branch = path->table;
		path->table = link_place(root, node, map_link(node, hash));
		node = node_unique(task, &path->table);
	}
	return node;
}

static struct table whole_table(struct node *table)
{
	return (struct table){ table, table->mask };
}

static __always_inline int open_entry(struct klo_task *task, struct place *place, u64 key,
				      unsigned int stride)
{
	const struct search search = search_for(task, place_object(place), key, stride);
	struct map_path path;
	struct node *table = open_path(task, place, search.hash, &path);

	return container_opened(
		place, table,
		likely(table) ? map_slot(probe(task, whole_table(table), search, stride)) : NULL);
}

static int map_open(struct klo_task *task, struct place *place, u64 key)
{
	if (table_stride(place_object(place)) == SCALAR_KEY_STRIDE)
		return open_entry(task, place, key, SCALAR_KEY_STRIDE);
	return open_entry(task, place, key, COUNTED_KEY_STRIDE);
}

/* The spare entry's own tag only says that it is in use. */
static inline u64 stored_tag(u64 tag)
{
	return tag ?: 1;
}

static __always_inline int insert(struct klo_task *task, const struct place *place,
				  struct search search, u64 value, unsigned int stride)
{
	struct node *table = place_object(place);
	int err = change_admit(task, place, table->value_kind, value);
	struct map_path path;
	u64 *entry;

	for (;;) {
		if (unlikely(err))
			return err;
		table = open_path(task, place, search.hash, &path);
		if (unlikely(!table))
			return -ENOMEM;
		entry = probe(task, whole_table(table), search, stride);
		if (entry[ENTRY_TAG] || likely(!table_is_full(table)))
			break;
		err = map_grow(task, &path);
	}
	err = (entry[ENTRY_TAG] ? 0 : change_admit(task, place, table->key_kind, search.key)) ?:
		      change_reserve(task, place, INSERT_STORES);
	if (unlikely(err))
		return err;
	if (!entry[ENTRY_TAG]) {
		if (stride == COUNTED_KEY_STRIDE)
			node_store(task, place, table, entry, ENTRY_KEY, search.key);
		change_word(task, place, table, entry + ENTRY_TAG, stored_tag(search.tag));
		node_add_used(task, place, table, 1);
		node_add_length(task, place, 1);
	}
	node_store(task, place, table, entry, ENTRY_VALUE, value);
	return 0;
}

static noinline int insert_in_any_place(struct klo_task *task, const struct place *place, u64 key,
					u64 value)
{
	const struct node *map = place_object(place);

	if (table_stride(map) == SCALAR_KEY_STRIDE)
		return insert(task, place, search_for(task, map, key, SCALAR_KEY_STRIDE), value,
			      SCALAR_KEY_STRIDE);
	return insert(task, place, search_for(task, map, key, COUNTED_KEY_STRIDE), value,
		      COUNTED_KEY_STRIDE);
}

/*
 * insert(), with no call, where every node on the way is private and unique and the values are not
 * counted. Returns false, having done nothing, at anything unusual.
 */
static __always_inline bool insert_plainly(const struct klo_task *task, struct node *map, u64 key,
					   u64 value, unsigned int stride)
{
	const struct search search = search_for(task, map, key, stride);
	struct table table = whole_table(map);
	u64 *entry;

	while (table.node->is_branch) {
		table = (struct table){ (struct node *)*map_link(table.node, search.hash),
					MAP_TABLE_SIZE - 1 };
		if (unlikely(object_count(table.node) != 1))
			return false;
	}
	entry = probe(task, table, search, stride);
	if (!entry[ENTRY_TAG]) {
		if (unlikely(table_is_full(table.node)))
			return false;
		if (stride == COUNTED_KEY_STRIDE) {
			object_retain((void *)key);
			store_release(&entry[ENTRY_KEY], key); /* pairs with the collector's load */
		}
		entry[ENTRY_TAG] = stored_tag(search.tag);
		table.node->state.used++;
		map->length++;
	}
	entry[ENTRY_VALUE] = value;
	return true;
}

static noinline int insert_by_counted_key(struct klo_task *task, const struct place *place, u64 key,
					  u64 value)
{
	if (likely(insert_plainly(task, place_object(place), key, value, COUNTED_KEY_STRIDE)))
		return 0;
	return insert_in_any_place(task, place, key, value);
}

int map_insert(struct klo_task *task, const struct place *place, u64 key, u64 value)
{
	struct node *map = place_object(place);

	if (likely(change_is_plain(place) && !kind_is_counted(map->value_kind))) {
		if (table_stride(map) == COUNTED_KEY_STRIDE)
			return insert_by_counted_key(task, place, key, value);
		if (likely(insert_plainly(task, map, key, value, SCALAR_KEY_STRIDE)))
			return 0;
	}
	return insert_in_any_place(task, place, key, value);
}

static __always_inline int store_shared(struct klo_task *task, struct klo_cell *cell,
					struct search search, u64 value, bool adds,
					unsigned int stride)
{
	struct table table;
	u64 *slot = NULL;
	int err;

	map_warm(task, cell, search.hash);
	err = cell_lock(task, cell);
	if (unlikely(err))
		return err;
	table = whole_table((struct node *)cell->value);
	while (shared_is_unique(table.node) && table.node->is_branch)
		table = (struct table){ (struct node *)*map_link(table.node, search.hash),
					MAP_TABLE_SIZE - 1 };
	if (likely(!table.node->is_branch && shared_is_unique(table.node)))
		slot = map_slot(probe(task, table, search, stride));
	if (slot && adds && __builtin_add_overflow((s64)*slot, (s64)value, (s64 *)&value))
		slot = NULL;
	if (likely(slot))
		cell_store_in_map(cell, slot, value);
	cell_unlock(task, cell);
	return !!slot;
}

int map_store_shared(struct klo_task *task, struct klo_cell *cell, u8 key_kind, u64 key, u64 value,
		     bool adds)
{
	const u64 tag = key_kind == KLO_KIND_STRING ? string_tag(task, (const struct string *)key) :
						      key ^ SPARSE_KEY_BIAS;
	const struct search search = { key, tag, map_hash(task, tag) };

	if (key_kind == KLO_KIND_STRING)
		return store_shared(task, cell, search, value, adds, COUNTED_KEY_STRIDE);
	return store_shared(task, cell, search, value, adds, SCALAR_KEY_STRIDE);
}

/* How many entries in use follow the one at @index without a gap. */
static __always_inline u32 count_followers(const struct node *table, u64 index, unsigned int stride)
{
	u32 count = 0;

	while (table->words[((index + count + 1) & table->mask) * stride + ENTRY_TAG])
		count++;
	return count;
}

/*
 * A search ends at an unused entry, so each later entry whose search passes the hole moves into it,
 * and leaves a hole of its own. Returns the index of the last.
 */
static __always_inline u64 shift_back(struct klo_task *task, const struct place *place,
				      struct node *table, u64 hole, unsigned int stride)
{
	const u64 mask = table->mask;

	for (u64 index = (hole + 1) & mask;; index = (index + 1) & mask) {
		const u64 *entry = table->words + index * stride;
		u64 home;

		if (!entry[ENTRY_TAG])
			return hole;
		home = map_home(map_hash(task, entry[ENTRY_TAG]), mask);
		if (((index - home) & mask) >= ((index - hole) & mask)) {
			node_move(task, place, table, table->words + hole * stride, entry, stride);
			hole = index;
		}
	}
}

static __always_inline int remove_entry(struct klo_task *task, const struct place *place,
					struct node *table, u64 *entry, u64 *value,
					unsigned int stride)
{
	u64 index = (u64)(entry - table->words) / stride;
	int err = 0;

	if (place_is_held(place))
		err = change_reserve(task, place,
				     (count_followers(table, index, stride) + 1) * stride +
					     INSERT_STORES);
	if (unlikely(err))
		return err;
	node_take(task, place, table, entry, value);
	if (stride == COUNTED_KEY_STRIDE)
		change_pointer(task, place, table, entry + ENTRY_KEY, 0);
	if (likely(index <= table->mask))
		index = shift_back(task, place, table, index, stride);
	node_move(task, place, table, table->words + index * stride, NULL, stride);
	node_add_used(task, place, table, -1);
	node_add_length(task, place, -1);
	return 0;
}

/* Each round merges one level, and the path stays unique, so opening it again copies nothing. */
static noinline void shrink(struct klo_task *task, const struct place *place, u64 hash,
			    u64 counted_value)
{
	ROOT_GUARD(task, counted_value);
	struct map_path path;
	struct node *table;

	do
		table = open_path(task, place, hash, &path);
	while (table && table_is_sparse(table) && map_shrink(task, &path));
	if (!table)
		task_error_clear(task);
}

static __always_inline int remove_key(struct klo_task *task, const struct place *place, u64 key,
				      u64 *value, unsigned int stride)
{
	const struct node *map = place_object(place);
	const struct search search = search_for(task, map, key, stride);
	const struct table found = map_table(map, search.hash);
	const u64 *entry = probe(task, found, search, stride);
	const ptrdiff_t offset = entry - found.node->words;
	struct map_path path;
	struct node *table;
	int err;

	if (!entry[ENTRY_TAG])
		return CONTAINER_MISSING;
	/* A copy of a table has each entry where the original has it. */
	table = open_path(task, place, search.hash, &path);
	if (unlikely(!table))
		return -ENOMEM;
	err = remove_entry(task, place, table, table->words + offset, value, stride);
	if (likely(!err) && unlikely(table_is_sparse(table)))
		shrink(task, place, search.hash,
		       value && kind_is_counted(table->value_kind) ? *value : 0);
	return err;
}

int map_remove(struct klo_task *task, const struct place *place, u64 key, u64 *value)
{
	if (table_stride(place_object(place)) == SCALAR_KEY_STRIDE)
		return remove_key(task, place, key, value, SCALAR_KEY_STRIDE);
	return remove_key(task, place, key, value, COUNTED_KEY_STRIDE);
}

const struct container_ops map_ops = {
	.create = map_create,
	.find = map_find,
	.find_text = map_find_text,
	.peek = map_peek,
	.locate = node_locate,
	.insert = map_insert,
	.open = map_open,
	.remove = map_remove,
};
