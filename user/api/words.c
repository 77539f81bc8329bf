// SPDX-License-Identifier: MIT
/*
 * The commonest use of a container: an int or a float that is already in it is read or replaced,
 * or is pushed or popped at an array's end.
 * The task stays parked (see cells.h), and outside a block a read takes no lock, and the sole store
 * needs no log.
 */
#include "api/containers.h"
#include "value/array.h"
#include "value/map/peek.h"

/* How the caller came by the container. */
enum way {
	WAY_OWN,    /* it has a share of it */
	WAY_LOCKED, /* through a cell that it must unlock */
	WAY_HELD,   /* through a cell of its open block */
};

struct word {
	u64 *address; /* NULL if the general path must do it */
	const void *container;
	struct klo_cell *cell; /* unless the way is WAY_OWN */
	enum way way;
	u8 kind;
	bool is_missing; /* from a map */
};

/*
 * Gives the table of @hash if every branch above it is unique, and logs those in a block; or NULL.
 * The log keeps room for the store.
 */
static __always_inline const struct node *open_table(struct klo_task *task, const struct node *node,
						     u64 hash, enum way way)
{
	for (; node->is_branch; node = (const struct node *)*map_link(node, hash)) {
		if (unlikely(!shared_is_unique(node) ||
			     (way == WAY_HELD && !held_touch(task, node))))
			return NULL;
	}
	return node;
}

/* The tag that @key would have in a map that takes it. */
static __always_inline u64 tag_of(const struct klo_task *task, struct klo_value key)
{
	if (likely(!value_is_text(key)))
		return key.bits ^ SPARSE_KEY_BIAS;
	return map_text_tag(task, (const char *)key.bits, value_detail(key));
}

/* For a store, the word's container becomes its table. */
static __always_inline void find_in_map(struct klo_task *task, struct klo_value key, u64 tag,
					bool for_store, struct word *word)
{
	const struct node *map = word->container;
	const bool is_scalar = key.ticket == map->key_kind && klo__is_word(key.ticket);
	const char *text = (const char *)key.bits;
	const u64 hash = map_hash(task, tag);
	struct table table;

	word->kind = map->value_kind;
	if (unlikely(!is_scalar) && !(value_is_text(key) && map->key_kind == KLO_KIND_STRING))
		return;
	if (for_store && map->is_branch) {
		word->container = open_table(task, map, hash, word->way);
		if (unlikely(!word->container))
			return;
		table = (struct table){ (struct node *)word->container, MAP_TABLE_SIZE - 1 };
	} else {
		table = map_table(map, hash);
	}
	word->address = map_slot(likely(is_scalar) ?
					 map_probe_scalar(table, tag, hash) :
					 map_probe_text(table, tag, hash, text, value_detail(key)));
	word->is_missing = !word->address;
}

static __always_inline void find_by_index(struct klo_task *task, u8 kind, u64 index,
					  struct word *word)
{
	const struct type_variant *shape = object_type(task, word->container)->variants;
	struct array *array = (struct array *)word->container;

	if (kind == KLO_KIND_ARRAY && index < array->length) {
		word->kind = shape->members[0].kind;
		word->address = (u64 *)array->elements + index;
	} else if (kind == KLO_KIND_STRUCT && index < shape->member_count) {
		word->kind = shape->members[index].kind;
		word->address = (u64 *)((char *)word->container + shape->members[index].offset);
	}
}

/* Gives the container's kind, or KLO_KIND_NULL for the general path. word_end() must follow. */
static __always_inline u8 word_begin(struct klo_task *task, struct klo_value container,
				     struct word *word)
{
	struct klo_cell *cell = klo__cell_of(container);
	const u8 kind = klo_kind(container);

	*word = (struct word){ .container = (const void *)container.bits, .way = WAY_OWN };
	if (unlikely(kind != KLO_KIND_CELL))
		return api_is_ready(task) && klo__is_good(container, kind) ? kind : KLO_KIND_NULL;
	/* The general path would only lock such a cell again. */
	if (!klo__is_good(container, KLO_KIND_CELL) ||
	    (cell->kind != KLO_KIND_MAP && cell->kind != KLO_KIND_ARRAY &&
	     cell->kind != KLO_KIND_STRUCT))
		return KLO_KIND_NULL;
	if (likely(klo__cell_enter(task, container)))
		word->way = WAY_LOCKED;
	else if (cell_is_held(task, container))
		word->way = WAY_HELD;
	else
		return KLO_KIND_NULL;
	word->cell = cell;
	word->container = (const void *)cell->value;
	return cell->kind;
}

/* The word's kind may yet be one that is no word. */
static __always_inline struct word word_find(struct klo_task *task, struct klo_value container,
					     struct klo_value key, bool for_store)
{
	struct word word;
	struct klo_cell *cell = klo__cell_of(container);
	const u64 tag = likely(api_is_ready(task)) ? tag_of(task, key) : 0;
	u8 kind;

	if (for_store && klo__cell_is_free_to_use(task, container) && cell_has_mirror(cell))
		map_warm(task, cell, map_hash(task, tag));
	kind = word_begin(task, container, &word);
	if (likely(kind == KLO_KIND_MAP))
		find_in_map(task, key, tag, for_store, &word);
	else if (key.ticket == KLO_KIND_INT64 &&
		 (kind == KLO_KIND_ARRAY || kind == KLO_KIND_STRUCT))
		find_by_index(task, kind, key.bits, &word);
	return word;
}

/* With no container there is no word, and the general path reports that. */
static __always_inline struct klo_value target_of(const struct klo_value *container)
{
	return likely(container) ? *container : klo_null();
}

/* The length of an array, with the kind of its elements. */
static __always_inline struct word word_find_length(struct klo_task *task, struct klo_value array)
{
	struct word word;

	if (word_begin(task, array, &word) == KLO_KIND_ARRAY) {
		word.address = &((struct array *)word.container)->length;
		word.kind = object_type(task, word.container)->variants->members->kind;
	}
	return word;
}

static __always_inline bool word_may_take(const struct word *word, struct klo_value container,
					  u64 kind)
{
	return word->address && word->kind == kind &&
	       (word->way != WAY_OWN || value_form(container) == KLO__HELD) &&
	       shared_is_unique(word->container);
}

static __always_inline void word_store(struct klo_task *task, const struct word *word, u64 bits)
{
	if (likely(word->way == WAY_LOCKED) && word->cell->kind == KLO_KIND_MAP) {
		cell_store_in_map(word->cell, word->address, bits);
		return;
	}
	if (likely(word->cell))
		cell_will_change(word->cell);
	if (unlikely(word->way == WAY_HELD))
		held_store(task, word->container, word->address, bits);
	else
		store_relaxed(word->address, bits);
}

static __always_inline void word_end(struct klo_task *task, const struct word *word,
				     struct klo_value container)
{
	if (likely(word->way == WAY_LOCKED))
		klo__cell_leave(task, klo__cell_of(container));
}

static noinline int get_missing(struct klo_task *task)
{
	return api_fail_lightly(task, ERROR_NOT_FOUND, NO_SUCH_KEY);
}

/* Of a container that the task has a share of, or reaches through a cell of its open block. */
static noinline int get_own(struct klo_task *task, struct klo_value container, struct klo_value key,
			    struct klo_value *value)
{
	const struct word word = word_find(task, container, key, false);

	if (likely(word.address && klo__is_word(word.kind) && value)) {
		*value = klo_scalar(word.kind, *word.address);
		return 0;
	}
	return word.is_missing ? get_missing(task) : container_get(task, container, key, value);
}

/*
 * One attempt each, on what the read has followed. They leave the value's kind in its ticket, and
 * return READ_STALE for whatever the general path must do.
 */

static __always_inline int peek_by_key(const struct read *read, const struct klo_type *type,
				       const struct node *container, struct klo_value key,
				       struct klo_value *found)
{
	const struct container_ops *ops = container_ops(type);
	struct sought sought = { container_key_type(read->task, type) };
	int outcome;

	found->ticket = container_value_type(type)->kind;
	if (!klo__is_word(found->ticket))
		return READ_STALE;
	if (key.ticket == sought.type->kind && klo__is_word(key.ticket)) {
		sought.key = key.bits;
	} else {
		sought.text = (const char *)key.bits;
		sought.length = value_detail(key);
		if (!value_is_text(key) || !sought.text || sought.length > READ_REACH ||
		    sought.type->kind != KLO_KIND_STRING || !ops->find_text)
			return READ_STALE;
	}
	outcome = ops->peek(read, container, &sought, &found->bits);
	return outcome && form_has(type->form, CONTAINER_SEQUENCE) ? READ_STALE : outcome;
}

static __always_inline int peek_by_word(const struct read *read, const struct node *map,
					struct klo_value key, struct klo_value *found)
{
	found->ticket = peek_load(&map->value_kind);
	if (unlikely(!klo__is_word(found->ticket) || key.ticket != peek_load(&map->key_kind)))
		return READ_STALE;
	return map_peek_scalar(read, map, key.bits, &found->bits);
}

static __always_inline int peek_by_text(const struct read *read, const struct node *map,
					struct klo_value key, struct klo_value *found)
{
	const struct sought sought = { NULL, 0, (const char *)key.bits, value_detail(key) };

	found->ticket = peek_load(&map->value_kind);
	if (unlikely(!klo__is_word(found->ticket) || peek_load(&map->key_kind) != KLO_KIND_STRING))
		return READ_STALE;
	return map_peek_text(read, map, &sought, &found->bits);
}

static __always_inline int peek_by_any(const struct read *read, const struct node *whole,
				       struct klo_value key, struct klo_value *found)
{
	const struct klo_type *type = cell_content_type(read->task, read->cell);
	const struct type_variant *shape = type->variants;
	const struct array *array = (const struct array *)whole;
	const u64 *word;

	if (container_ops(type))
		return peek_by_key(read, type, whole, key, found);
	if (key.ticket != KLO_KIND_INT64)
		return READ_STALE;
	if (type->kind == KLO_KIND_ARRAY && key.bits < peek_load(&array->length)) {
		found->ticket = shape->members[0].kind;
		word = (const u64 *)array->elements + key.bits;
	} else if (type->kind == KLO_KIND_STRUCT && key.bits < shape->member_count) {
		found->ticket = shape->members[key.bits].kind;
		word = (const u64 *)((const char *)whole + shape->members[key.bits].offset);
	} else {
		return READ_STALE;
	}
	if (!klo__is_word(found->ticket) || !read_follow(read, word))
		return READ_STALE;
	found->bits = peek_load(word);
	return 0;
}

/* It reads @cell, which is the container or its mirror. */
static __always_inline int get_freely(struct klo_task *task, struct klo_value container,
				      struct klo_value key, struct klo_value *value,
				      struct klo_cell *cell, __typeof__(peek_by_word) *peek)
{
	struct klo_value found = { 0 };
	int outcome = READ_STALE;
	const struct node *whole;
	struct read read;

	if (unlikely(!read_begin(task, cell, &read)))
		return container_get(task, container, key, value);
	whole = (const struct node *)load_relaxed(&cell->value);
	if (likely(read_follow(&read, whole)))
		outcome = peek(&read, whole, key, &found);
	if (likely(!outcome && read_holds(&read) && value)) {
		read_end(task);
		*value = found;
		return 0;
	}
	read_end(task);
	if (outcome == READ_MISSING && read_holds(&read))
		return get_missing(task);
	return container_get(task, container, key, value);
}

static noinline int get_by_any(struct klo_task *task, struct klo_value container,
			       struct klo_value key, struct klo_value *value)
{
	return get_freely(task, container, key, value, klo__cell_of(container), peek_by_any);
}

static noinline int get_by_text(struct klo_task *task, struct klo_value container,
				struct klo_value key, struct klo_value *value)
{
	return get_freely(task, container, key, value, cell_or_mirror(klo__cell_of(container)),
			  peek_by_text);
}

int klo_get(struct klo_task *task, struct klo_value container, struct klo_value key,
	    struct klo_value *value)
{
	if (unlikely(!klo__cell_is_free_to_use(task, container)))
		return get_own(task, container, key, value);
	if (!cell_has_mirror(klo__cell_of(container)))
		return get_by_any(task, container, key, value);
	if (likely(klo__is_word(key.ticket)))
		return get_freely(task, container, key, value,
				  cell_or_mirror(klo__cell_of(container)), peek_by_word);
	if (value_is_text(key) && key.bits && value_detail(key) <= KEY_IN_LINE_MAX)
		return get_by_text(task, container, key, value);
	return get_by_any(task, container, key, value);
}

int klo_set(struct klo_task *task, struct klo_value *container, struct klo_value key,
	    struct klo_value value)
{
	const struct klo_value target = target_of(container);
	struct word word;
	bool done;

	if (!klo__is_word(value.ticket))
		return container_set(task, container, key, value);
	word = word_find(task, target, key, true);
	done = word_may_take(&word, target, value.ticket);
	if (likely(done))
		word_store(task, &word, value.bits);
	word_end(task, &word, target);
	return likely(done) ? 0 : container_set(task, container, key, value);
}

int klo_add(struct klo_task *task, struct klo_value *container, struct klo_value key,
	    int64_t amount, int64_t *sum)
{
	const struct klo_value target = target_of(container);
	struct word word = word_find(task, target, key, true);
	s64 total = 0;
	bool done = word_may_take(&word, target, KLO_KIND_INT64) &&
		    !__builtin_add_overflow((s64)*word.address, amount, &total);

	if (likely(done))
		word_store(task, &word, total);
	word_end(task, &word, target);
	if (unlikely(!done))
		return container_add(task, container, key, amount, sum);
	if (sum)
		*sum = total;
	return 0;
}

/* The element means nothing until the length takes it in. In a block it may be one that was popped. */
int klo_push(struct klo_task *task, struct klo_value *array, struct klo_value value)
{
	const struct klo_value target = target_of(array);
	struct array *object;
	struct word length;
	bool done;

	if (!klo__is_word(value.ticket))
		return container_push(task, array, value);
	length = word_find_length(task, target);
	object = (struct array *)length.container;
	done = word_may_take(&length, target, value.ticket) && length.way != WAY_HELD &&
	       object->length < object->capacity;
	if (likely(done && length.cell))
		cell_will_change(length.cell);
	if (likely(done))
		array_fill(object, sizeof(value.bits), value.bits);
	word_end(task, &length, target);
	return likely(done) ? 0 : container_push(task, array, value);
}

int klo_pop(struct klo_task *task, struct klo_value *array, struct klo_value *value)
{
	const struct klo_value target = target_of(array);
	struct word length = word_find_length(task, target);
	const bool done = klo__is_word(length.kind) &&
			  word_may_take(&length, target, length.kind) && *length.address;

	if (likely(done && value))
		*value = klo_scalar(length.kind,
				    array_get(length.container, sizeof(u64), *length.address - 1));
	if (likely(done))
		word_store(task, &length, *length.address - 1);
	word_end(task, &length, target);
	return likely(done) ? 0 : container_pop(task, array, value);
}
