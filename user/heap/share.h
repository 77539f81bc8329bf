/* SPDX-License-Identifier: MIT */
/* Counts. Nothing here collects, except object_copy(), and every call takes NULL. */
#ifndef KLO_HEAP_SHARE_H
#define KLO_HEAP_SHARE_H

#include "heap/kind.h"
#include "heap/task.h"

/* The most shares of one object that object_retain_many() gives. */
#define SHARE_LIMIT (1 << 30)

static inline void object_retain(void *object)
{
	s32 count;

	if (!object)
		return;
	count = object_count(object);
	if (likely(count > 0))
		object_header(object)->count = (s32)((u32)count + 1);
	else if (count < 0) /* The caller's own reference orders it. */
		fetch_sub(&object_header(object)->count, 1, RELAXED);
}

/* Takes @shares more, or fails with limit. */
int object_retain_many(struct klo_task *task, void *object, u64 shares);

/*
 * Releases an object whose count is at most 1. It does a bounded amount of work, with no recursion,
 * and leaves the rest pending: for the helper if it is all shared, and for the task's later
 * allocations and waits.
 */
void object_release_slow(struct klo_task *task, void *object);

static inline void object_release(struct klo_task *task, void *object)
{
	s32 count;

	if (!object)
		return;
	count = object_count(object);
	if (count > 1)
		object_header(object)->count = count - 1;
	else if (count)
		object_release_slow(task, object);
}

static inline void value_retain(u8 kind, u64 slot)
{
	if (kind_is_counted(kind))
		object_retain((void *)slot);
}

static inline void value_release(struct klo_task *task, u8 kind, u64 slot)
{
	if (kind_is_counted(kind))
		object_release(task, (void *)slot);
}

/* For a task that is about to sleep: a short step of what only it can free. Says if more is left. */
bool heap_drain_step(struct klo_task *task);

/* Finishes all of the task's pending frees, however long that takes. */
void heap_drain(struct klo_task *task);

/*
 * A private copy of a record, closure, array, string, decimal or map, with one share, which takes a
 * share of each member. An array or a string keeps no more capacity than its new block has.
 */
void *object_copy(struct klo_task *task, void *object);

/* How many bytes that copies. */
size_t object_size(const struct klo_task *task, void *object);

/*
 * The slots of a record, closure or cell, or the elements of an array if they are counted:
 * @slots[i] has the type of @members[i], or for an array that of @members[0].
 */
struct object_slots {
	u64 *slots;
	u64 count;
	const struct type_member *members;
	bool is_array;
};

/* Returns false for any other object; see object_trace(). */
bool object_slots(const struct klo_task *task, void *object, struct object_slots *slots);

static inline const struct type_member *slot_member(const struct object_slots *slots, u64 index)
{
	return &slots->members[slots->is_array ? 0 : index];
}

#endif
