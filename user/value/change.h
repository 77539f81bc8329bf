/* SPDX-License-Identifier: MIT */
/*
 * The steps of a change to the object at a place, in every mode. A change goes in this order, so
 * that all that can fail or collect is over before its first store:
 *
 *  1. change_admit() for each value that it will store;
 *  2. change_reserve() for its stores;
 *  3. change_target(), or a new object and change_object();
 *  4. change_word() and change_slot().
 *
 * Stores have release order, which pairs with the collector's loads while it marks.
 */
#ifndef KLO_VALUE_CHANGE_H
#define KLO_VALUE_CHANGE_H

#include "heap/copies.h"
#include "heap/kind.h"
#include "heap/safepoint.h"
#include "heap/share.h"
#include "heap/transfer.h"
#include "sync/block.h"
#include "value/array.h"

/*
 * An array or a string doubles when it moves. In place it grows by at most this much, since there is
 * no copy to pay off, and the call that grows it has to back the memory.
 */
#define GROW_STEP_BYTES (64UL << 10)

static inline bool place_is_held(const struct place *place)
{
	return place->mode == PLACE_HELD || place->mode == PLACE_HELD_SHARED;
}

static inline bool place_is_shared(const struct place *place)
{
	return place->mode == PLACE_SHARED || place->mode == PLACE_HELD_SHARED;
}

static inline void *place_object(const struct place *place)
{
	return (void *)*place->slot;
}

static inline int change_admit(struct klo_task *task, const struct place *place, u8 kind, u64 value)
{
	if (unlikely(place_is_shared(place)))
		return value_transfer(task, kind, value);
	return 0;
}

/* For @stores, and the one that may replace the object. */
static inline int change_reserve(struct klo_task *task, const struct place *place, size_t stores)
{
	return unlikely(place_is_held(place)) ? undo_reserve(task, stores + 1) : 0;
}

/*
 * These go around a change of several steps, of which a later one can fail only for the log's sake.
 * Under a held cell they make a savepoint, so that a failure changes nothing there either.
 */
static inline int change_begin_steps(struct klo_task *task, const struct place *place)
{
	return place_is_held(place) ? block_begin_savepoint(task) : 0;
}

static inline int change_end_steps(struct klo_task *task, const struct place *place, int status)
{
	if (place_is_held(place) && unlikely(status < 0))
		block_unwind(task, block_depth(task) - 1);
	else if (place_is_held(place))
		block_commit(task);
	return status;
}

#define CHANGE_IN_STEPS(task, place, steps) \
	(change_begin_steps(task, place) ?: change_end_steps(task, place, steps))

/* Would change_reserve() have nothing to do? */
static inline bool change_has_room(const struct klo_task *task, const struct place *place,
				   size_t stores)
{
	return !place_is_held(place) || sync_of(task)->undo_top + stores < sync_of(task)->undo_end;
}

/* A place that has this mode already, for code that is to be compiled for the mode. */
static inline struct place place_held_shared(const struct place *place)
{
	return (struct place){ place->slot, place->owner, PLACE_HELD_SHARED };
}

/*
 * May the object change where it is? The load pairs with the release of the last other share, and
 * with claim_end().
 *
 * A shared object in a held private cell may not. It would have to keep its mark, in case of an
 * undo, and would then refuse a task or a handle that the cell can well hold.
 */
static inline bool change_in_place(const struct place *place)
{
	struct object_header *header = object_header(place_object(place));
	s32 count = __atomic_load_n(&header->count, SEQ_CST);

	if (likely(count == 1))
		return true;
	if (count != -1 || place->mode == PLACE_HELD)
		return false;
	if (place->mode == PLACE_PLAIN)
		store_relaxed(&header->count, 1);
	return true;
}

/* Is the object private and unique, with nothing to log? Then any plain store will do. */
static inline bool change_is_plain(const struct place *place)
{
	return place->mode == PLACE_PLAIN && object_count(place_object(place)) == 1;
}

static inline void change_word(struct klo_task *task, const struct place *place, const void *object,
			       u64 *word, u64 value)
{
	if (unlikely(place_is_held(place)))
		undo_push(task, UNDO_WORD, object, word, *word);
	store_release(word, value);
}

/* Takes @value's share. */
static inline void change_pointer(struct klo_task *task, const struct place *place,
				  const void *object, u64 *slot, u64 value)
{
	void *old = (void *)*slot;

	if (unlikely(place_is_held(place))) {
		undo_replace(task, object, slot, value);
		return;
	}
	gc_barrier(task, old);
	store_release(slot, value);
	object_release(task, old);
}

/* Takes @value's share. A value that is not counted fills only its own width. */
static inline void change_slot(struct klo_task *task, const struct place *place, const void *object,
			       void *slot, u8 kind, u64 value)
{
	u64 *word = (u64 *)((uintptr_t)slot & ~7UL);

	if (kind_is_counted(kind)) {
		change_pointer(task, place, object, slot, value);
		return;
	}
	if (unlikely(place_is_held(place)))
		undo_push(task, UNDO_WORD, object, word, *word);
	packed_store(slot, kind_width(kind), value);
}

/* How many stores a change to @size bytes counts as, at most. */
static inline size_t words_touched(size_t size)
{
	return size / sizeof(u64) + 2;
}

/* Before any stores into solid values that lie in line, in the @size bytes at @start. */
static inline void change_cover(struct klo_task *task, const struct place *place,
				const void *object, void *start, size_t size)
{
	u64 *word = (u64 *)((uintptr_t)start & ~7UL);

	for (; unlikely(place_is_held(place)) && (char *)word < (char *)start + size; word++)
		undo_push(task, UNDO_WORD, object, word, *word);
}

static inline void change_bytes(struct klo_task *task, const struct place *place,
				const void *object, void *to, const void *from, size_t size)
{
	change_cover(task, place, object, to, size);
	__builtin_memmove(to, from, size);
}

/* Gives the caller a share of the value in @slot, which then means nothing. */
static inline u64 change_take(struct klo_task *task, const struct place *place, const void *object,
			      void *slot, u8 kind)
{
	const u64 value = packed_load(slot, kind_width(kind));

	if (!kind_is_counted(kind) || !value)
		return value;
	if (unlikely(place_is_held(place))) {
		object_retain((void *)value);
		undo_replace(task, object, slot, 0);
	} else {
		gc_barrier(task, (void *)value);
		store_relaxed((u64 *)slot, 0);
	}
	return value;
}

/* Readies a new object, which holds only what came from @place or was admitted, to go there. */
static inline void change_mark(const struct place *place, void *fresh)
{
	if (place_is_shared(place))
		object_header(fresh)->count = -1;
}

/* Puts such an object in the place of the old one. */
static inline void change_object(struct klo_task *task, const struct place *place, void *fresh)
{
	change_mark(place, fresh);
	change_pointer(task, place, place->owner, place->slot, (u64)fresh);
}

/*
 * May a new object take the old one's members as they are, with no counting? Not if the old one
 * has other users, or an undo may bring it back. If it may, use change_object_moved().
 */
static inline bool change_may_move(const struct place *place)
{
	return !place_is_held(place) && change_in_place(place);
}

void change_object_moved(struct klo_task *task, const struct place *place, void *fresh);

void *change_copy(struct klo_task *task, const struct place *place);

/* The object, made unique, or NULL. */
static inline void *change_target(struct klo_task *task, const struct place *place)
{
	return likely(change_in_place(place)) ? place_object(place) : change_copy(task, place);
}

#endif
