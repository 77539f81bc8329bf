/* SPDX-License-Identifier: MIT */
/*
 * What each container of heap/container_list.h provides. The checker goes by its traits; and the
 * engines, printing, comparing, saving and the C API go through these operations and cursor_next().
 */
#ifndef KLO_VALUE_CONTAINER_H
#define KLO_VALUE_CONTAINER_H

#include <errno.h>

#include "value/tree/cursor.h"
#include "value/tree/key.h"
#include "value/tree/node.h"

#define CONTAINER_MISSING 1

/* Beside the outcomes of sync/read.h: the answer is not on one path, so it needs a snapshot. */
#define READ_TOO_FAR 3

/**
 * struct container_ops - one container's code
 * @create: An empty container, or NULL. Only one that evicts looks at @max_bytes.
 * @find: The slot of a key's value, or NULL. It never fails or collects.
 * @find_text: Optional; the same for a string key that is in no heap object.
 * @peek: @find, as part of a read that takes no lock and has followed @container; see sync/read.h.
 *	Returns 0 with the value, READ_MISSING or READ_STALE. The caller checks the first two.
 * @peek_nearest: CONTAINER_ORDERED. The same for the highest key up to @bound, or with @upward the
 *	lowest from it on. With no @bound, that is the last or the first. It may also return
 *	READ_TOO_FAR.
 * @locate: Finds the stretch of entries around a position.
 * @resolve: Optional. Turns what a leaf holds into the item that it stands for. False if that
 *	has expired.
 * @insert: c[key] = value.
 * @open: CONTAINER_STABLE. Makes the path to a key unique, and moves the place down to its value.
 *	Returns CONTAINER_MISSING, with the place where it was, if there is no such key.
 * @remove: CONTAINER_KEYED. Returns 0 with the caller owning *@value, or CONTAINER_MISSING. With
 *	no @value, it releases that.
 * @position: CONTAINER_ORDERED. The position that parts the keys below @key from the others, or
 *	with @after those above it from the others.
 * @push: CONTAINER_SEQUENCE.
 * @pop: CONTAINER_SEQUENCE. Returns as @remove does.
 * @put: CONTAINER_EVICTS. @insert, with an expiry.
 * @max_bytes: CONTAINER_EVICTS. What it was created with.
 *
 * Keys and values are in slot form and borrowed, and a sequence's keys are its indices. What
 * changes a container takes its place, and returns a negative errno if it fails.
 */
struct container_ops {
	struct node *(*create)(struct klo_task *task, const struct klo_type *type, u64 max_bytes);
	u64 *(*find)(const struct klo_task *task, const struct node *container, u64 key);
	u64 *(*find_text)(const struct klo_task *task, const struct node *container,
			  const char *bytes, size_t length);
	int (*peek)(const struct read *read, const struct node *container, const struct sought *key,
		    u64 *value);
	int (*peek_nearest)(const struct read *read, const struct node *container,
			    const struct sought *bound, bool upward, u64 *key);
	void (*locate)(const struct node *container, u64 position, struct stretch *stretch);
	bool (*resolve)(struct item *item);
	int (*insert)(struct klo_task *task, const struct place *place, u64 key, u64 value);
	int (*open)(struct klo_task *task, struct place *place, u64 key);
	int (*remove)(struct klo_task *task, const struct place *place, u64 key, u64 *value);
	u64 (*position)(const struct klo_task *task, const struct node *container, u64 key,
			bool after);
	int (*push)(struct klo_task *task, const struct place *place, u64 value, bool at_front);
	int (*pop)(struct klo_task *task, const struct place *place, u64 *value, bool at_front);
	int (*put)(struct klo_task *task, const struct place *place, const struct item *item);
	u64 (*max_bytes)(const struct node *container);
};

#define CONTAINER(id, name, example, traits) extern const struct container_ops name##_ops;
#include "heap/container_list.h"
#undef CONTAINER

extern const struct container_ops *const container_ops_by_form[TYPE_FORMS];

/* NULL for a type that is no container. */
static inline const struct container_ops *container_ops(const struct klo_type *type)
{
	return container_ops_by_form[type->form];
}

static inline const struct container_ops *container_ops_of(const struct klo_task *task,
							   const void *container)
{
	return container_ops(object_type(task, container));
}

/* How @open ends: @leaf is NULL if it failed, and @slot if the key is missing. */
static inline int container_opened(struct place *place, struct node *leaf, u64 *slot)
{
	if (unlikely(!slot))
		return leaf ? CONTAINER_MISSING : -ENOMEM;
	*place = link_place(place, leaf, slot);
	return 0;
}

/* An int for a sequence. */
const struct klo_type *container_key_type(const struct klo_task *task, const struct klo_type *type);

static inline const struct klo_type *container_value_type(const struct klo_type *type)
{
	return type_member(type, type->variants[0].member_count - 1);
}

/* Raises `not_found`, naming the key, or for a sequence `out_of_range`. */
int container_fail_missing(struct klo_task *task, const struct node *container, u64 key) __cold;

/* The same, from the container's @type and @length. */
int container_fail_key(struct klo_task *task, const struct klo_type *type, u64 length, u64 key)
	__cold;

/* Adds an item that a cursor gave. Adding all of a container's items in turn makes it anew. */
int container_add_item(struct klo_task *task, const struct place *place, const struct item *item);

/* Leaves an empty container at @place. */
int container_clear(struct klo_task *task, const struct place *place);

/* Stores an entry that expires @ttl_ns from now, in a container that evicts. */
int container_put(struct klo_task *task, const struct place *place, u64 key, u64 value, u64 ttl_ns);

#endif
