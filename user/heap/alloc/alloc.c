// SPDX-License-Identifier: MIT
/* The slow paths of allocating and freeing: the bins' traffic with pages, and a full heap. */
#include "heap/alloc.h"

#include "heap/attendant.h"
#include "heap/collect/collector.h"
#include "heap/alloc/poison.h"
#include "heap/share.h"

/* A bin's first refill is small, so that a short program touches little memory. */
#define FIRST_REFILL_BYTES 1024U
#define REFILL_BYTES 16384U
#define REFILL_BLOCKS 256U
/* A bin that is flushed and refilled in turn grows to this. */
#define KEEP_BYTES 131072U
#define KEEP_BLOCKS 4096U
/* A flush walks the blocks that it keeps, so several times as many frees come between two. */
#define ROOM_FACTOR 4
#define ROOM_BYTES 262144U
#define ROOM_BLOCKS 2048U

#define SPARED_PAGES 32
#define REFILL_RELEASES 1024

static u32 blocks_within(u32 class, u32 bytes, u32 most)
{
	return max(min(bytes / size_classes[class].size, most), 1U);
}

static u32 bin_keep(struct klo_task *task, u32 class)
{
	struct class_state *state = &task->classes[class];

	if (!state->keep)
		state->keep = blocks_within(class, FIRST_REFILL_BYTES, REFILL_BLOCKS);
	return state->keep;
}

static s64 full_room(const struct klo_task *task, u32 class)
{
	u32 keep = task->classes[class].keep;

	return keep ? max(keep * ROOM_FACTOR, blocks_within(class, ROOM_BYTES, ROOM_BLOCKS)) : 0;
}

static void set_room(struct klo_task *task, u32 class)
{
	task->bins[class].room = task->marking || task->unbinned ? 0 : full_room(task, class);
}

void bins_set_room(struct klo_task *task)
{
	for (u32 class = 1; class < SIZE_CLASSES; class ++)
		set_room(task, class);
}

void bins_reset(struct klo_task *task)
{
	for (u32 class = 1; class < SIZE_CLASSES; class ++)
		task->bins[class].free = NULL;
}

void bins_flush(struct klo_task *task)
{
	pages_abandon(task);
	for (u32 class = 1; class < SIZE_CLASSES; class ++) {
		while (task->bins[class].free)
			pages_give_some(task, &task->bins[class].free);
	}
}

/*
 * Blocks that lie in many pages are slow to give, so some may stay. The next flush then comes after
 * half as many frees as this one gave, and the bin shrinks all the same.
 */
static noinline void bin_shorten(struct klo_task *task, u32 class)
{
	struct class_state *state = &task->classes[class];
	u32 usual = blocks_within(class, REFILL_BYTES, REFILL_BLOCKS);
	void **link = &task->bins[class].free;
	u32 keep = bin_keep(task, class);
	void *excess;
	u64 given;

	for (u32 i = 0; i < keep && *link; i++)
		link = block_link(*link);
	excess = *link;
	*link = NULL;
	given = pages_give_some(task, &excess);
	*link = excess;
	state->flushed |= given > 0;
	state->keep = max(excess ? 0 : keep, min(2 * keep, usual));
	set_room(task, class);
	if (excess)
		task->bins[class].room =
			task->marking ? min((s64)given / 2 - ROOM_BLOCKS, 0L) : (s64)given / 2;
}

/* Returns how many blocks to take. */
static u32 bin_adapt(struct klo_task *task, u32 class)
{
	struct class_state *state = &task->classes[class];
	u32 usual = blocks_within(class, REFILL_BYTES, REFILL_BLOCKS);
	u32 most = state->flushed ? blocks_within(class, KEEP_BYTES, KEEP_BLOCKS) : usual;
	u32 keep = bin_keep(task, class);

	state->keep = max(keep, min(2 * keep, most));
	state->flushed = false;
	set_room(task, class);
	return task->unbinned ? 1 : min(keep, usual);
}

static void *bin_pop(struct bin *bin)
{
	void *object = bin->free;

	if (object)
		bin->free = *block_link(object);
	return object;
}

/*
 * Takes a block from existing pages. What was pending goes through its pages too, which puts it in
 * address order: a large structure built from another's blocks would be more scattered each time.
 */
static void *reuse_block(struct klo_task *task, u32 class, u32 spared)
{
	struct bin *bin = &task->bins[class];

	if (!bin->free && has_pending(task)) {
		release_pending(task, REFILL_RELEASES);
		pages_give_some(task, &bin->free);
	}
	if (!bin->free)
		bin->free = pages_take(task, class, bin_adapt(task, class), spared);
	return bin_pop(bin);
}

/* Where memory is short, it matters more than sharing cache lines. */
static u32 pages_to_spare(const struct klo_task *task)
{
	return spans_room(task->heap) > (s32)task->heap->header->cap_units / 2 ? SPARED_PAGES : 0;
}

static bool is_small(size_t bytes)
{
	return bytes <= SMALL_BLOCK_MAX - sizeof(struct object_header);
}

static bool exceeds_cap(const struct heap *heap, size_t bytes)
{
	return bytes >= heap->header->identity.cap;
}

static u32 units_for(size_t bytes)
{
	return (u32)DIV_ROUND_UP(bytes + SPAN_OFFSETS * 64UL, UNIT_SIZE);
}

static void *take_large(struct klo_task *task, size_t bytes)
{
	const size_t span_bytes = (size_t)units_for(bytes) << UNIT_SHIFT;
	u32 unit;

	if (exceeds_cap(task->heap, bytes) && !task->overdraws)
		return NULL;
	if (has_pending(task))
		release_pending(task, (s64)(bytes / sizeof(u64)));
	unit = span_take(task, span_bytes);
	if (unit == NO_UNIT)
		return NULL;
	unpoison_block(unit_start(task->heap, unit), span_bytes);
	span_publish(task, unit, CLASS_LARGE);
	return block_object(task->heap, unit, CLASS_LARGE, 0);
}

void *block_take(struct klo_task *task, size_t bytes)
{
	void *object;
	u32 class;

	if (!is_small(bytes))
		return take_large(task, bytes);
	class = class_for(bytes);
	do {
		object = reuse_block(task, class, pages_to_spare(task));
	} while (!object && page_add(task, class));
	return object ? object : reuse_block(task, class, 0);
}

static __cold void *fail_allocation(struct klo_task *task, size_t bytes)
{
	const struct heap *heap = task->heap;
	u64 used = (u64)spans_charged(heap) << UNIT_SHIFT;
	u64 cap = heap->header->identity.cap;
	bool has_room = bytes < cap && used + bytes + 2 * HEAP_MIN_SIZE < cap;

	span_open_reserve(task->heap);
	task_fail(task, ERROR_OUT_OF_MEMORY,
		  "cannot allocate %zu bytes: %lu of the heap's %lu MB are in use%s", bytes,
		  used >> 20, cap >> 20,
		  has_room ? ", and the system or its file system has no more to give" : "");
	return NULL;
}

void heap_fail_allocation(struct klo_task *task, u64 nth)
{
	task->fail_at = nth ? task->allocations + nth : 0;
	task->unbinned = true;
	bins_flush(task);
	bins_set_room(task);
}

/* Counts an unbinned task's allocations. */
static bool is_chosen_to_fail(struct klo_task *task)
{
	return unlikely(task->unbinned) && ++task->allocations == task->fail_at;
}

static void *stamp(struct klo_task *task, void *object, size_t bytes, u64 header)
{
	if (unlikely(!(u32)header))
		fetch_add(&task->heap->header->gc.uncounted_bytes, bytes, RELAXED);
	*(u64 *)object_header(object) = header;
	return object;
}

static __cold void *overdraw(struct klo_task *task, size_t bytes)
{
	void *object;

	while (!(object = block_take(task, bytes)))
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
	return object;
}

static noinline void *alloc_slow(struct klo_task *task, size_t bytes)
{
	void *object = NULL;

	if (unlikely(task->overdraws))
		return overdraw(task, bytes);
	if (is_chosen_to_fail(task) || exceeds_cap(task->heap, bytes))
		return fail_allocation(task, bytes);
	if (task->stressed)
		gc_stress(task);
	task_safepoint(task);
	if (is_small(bytes))
		object = reuse_block(task, class_for(bytes), pages_to_spare(task));
	if (object)
		return object;
	gc_before_growth(task);
	task->lacks_backing = false;
	object = block_take(task, bytes);
	if (!object) {
		STALL(task, task->lacks_backing ? STALL_BACKING : STALL_FULL_HEAP);

		object = (task->lacks_backing ? attendant_allocate : full_heap_take)(task, bytes);
	}
	return object ? object : fail_allocation(task, bytes);
}

void *heap_alloc(struct klo_task *task, size_t bytes, u64 header)
{
	void *object = is_small(bytes) ? bin_pop(&task->bins[class_for(bytes)]) : NULL;

	if (unlikely(!object))
		object = alloc_slow(task, bytes);
	return object ? stamp(task, object, bytes, header) : NULL;
}

void *heap_alloc_vital(struct klo_task *task, size_t bytes, u64 header)
{
	void *object;

	task->takes_last_units = true;
	object = heap_alloc(task, bytes, header);
	task->takes_last_units = false;
	return object;
}

void *heap_try_alloc(struct klo_task *task, size_t bytes, u64 header)
{
	void *object = is_chosen_to_fail(task) ? NULL : block_take(task, bytes);

	return object ? stamp(task, object, bytes, header) : NULL;
}

static noinline void free_unbinned(struct klo_task *task, void *object, u32 unit,
				   union page_state state)
{
	struct page *page = unit_page(task->heap, unit);
	bool frozen = page_is_frozen(task, state);

	if (task->unbinned && !frozen)
		poison_block(task->heap, (char *)object_header(object),
			     block_size(page, state.class));
	if (class_is_small(state.class)) {
		page_give(task, object);
	} else if (frozen) {
		state.class = CLASS_RETIRED;
		store_release(&page->state, state.word); /* see page_state() */
	} else {
		pages_note_given(task, block_size(page, state.class));
		span_release(task, unit, state);
	}
}

void heap_free(struct klo_task *task, void *object)
{
	u32 unit = object_unit(task->heap, object);
	union page_state state = page_state(unit_page(task->heap, unit));
	struct bin *bin;

	if (object_header(object)->variant)
		object = block_around(task->heap, state.class, object);
	if (unlikely(!class_is_small(state.class) || task->unbinned ||
		     page_is_frozen(task, state))) {
		free_unbinned(task, object, unit, state);
		return;
	}
	bin = &task->bins[state.class];
	*block_link(object) = bin->free;
	bin->free = object;
	/* While marking keeps the room from being positive, it counts on below zero. */
	if (unlikely(--bin->room < 0) && (!task->marking || bin->room < -(s64)ROOM_BLOCKS))
		bin_shorten(task, state.class);
}

size_t heap_usable_size(const struct klo_task *task, const void *object)
{
	const struct page *page = unit_page(task->heap, object_unit(task->heap, object));
	const u32 class = page_state(page).class;

	return block_size(page, class) - sizeof(struct object_header) -
	       ((u64)object - (u64)block_around(task->heap, class, object));
}

bool heap_grow(struct klo_task *task, void *object, size_t bytes)
{
	size_t usable = heap_usable_size(task, object);
	u32 unit = object_unit(task->heap, object);

	if (bytes <= usable)
		return true;
	if (is_small(usable) || exceeds_cap(task->heap, bytes) ||
	    !span_extend(task, unit,
			 units_for(bytes + ((u64)object -
					    (u64)block_around(task->heap, CLASS_LARGE, object)))))
		return false;
	unpoison_block((char *)object + usable, heap_usable_size(task, object) - usable);
	return true;
}
