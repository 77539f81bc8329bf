/* SPDX-License-Identifier: MIT */
/* Pages of equal blocks. Private to user/heap. */
#ifndef KLO_HEAP_ALLOC_PAGE_H
#define KLO_HEAP_ALLOC_PAGE_H

#include "heap/alloc/span.h"

#define SMALL_BLOCK_MAX (UNIT_SIZE / 2 - 64)
#define SPAN_OFFSETS 64

struct size_class {
	u32 size; /* with the header */
	u32 blocks;
	u32 reciprocal;
};

extern const struct size_class size_classes[SIZE_CLASSES];

/* For an object of @bytes, whose block is at most SMALL_BLOCK_MAX. */
u32 class_for(size_t bytes);

static inline bool class_is_small(u32 class)
{
	return class - 1 < SIZE_CLASSES - 1;
}

static inline u32 class_words(u32 class)
{
	return DIV_ROUND_UP(size_classes[class].blocks, 64);
}

/* The bits of one word of a page's bitmap that stand for blocks. */
static inline u64 class_word_mask(u32 class, u32 word)
{
	u32 left = size_classes[class].blocks - word * 64;

	return left >= 64 ? UINT64_MAX : BIT(left) - 1;
}

static inline u32 block_index(u32 class, const void *object)
{
	return (u32)((u64)object % UNIT_SIZE * size_classes[class].reciprocal >> 32);
}

/* Large objects start in different cache sets. Descriptors are an odd number of lines apart. */
static inline size_t span_offset(const struct page *page)
{
	return (u64)page / 64 % SPAN_OFFSETS * 64;
}

/*
 * The blocks of a plain cell's size start a word into their page, which aligns it to 16 bytes. Those of
 * a map's cell do not, and cell_has_mirror() tells the two apart by that.
 */
#define CELL_CLASS (sizeof(struct klo_cell) / sizeof(u64))

static inline u32 class_offset(u32 class)
{
	return class == CELL_CLASS ? sizeof(struct object_header) : 0;
}

/* A span is taken as a page of one block, whose index is 0. */
static inline void *block_object(const struct heap *heap, u32 unit, u32 class, u32 index)
{
	size_t offset = class_is_small(class) ?
				(size_t)index * size_classes[class].size + class_offset(class) :
				span_offset(unit_page(heap, unit));

	return unit_start(heap, unit) + offset + sizeof(struct object_header);
}

/* Where the object would be if it were not inset. @class is that of its page. */
static inline void *block_around(const struct heap *heap, u32 class, const void *object)
{
	return block_object(heap, object_unit(heap, object), class,
			    class_is_small(class) ? block_index(class, object) : 0);
}

static inline size_t block_size(const struct page *page, u32 class)
{
	return class_is_small(class) ?
		       size_classes[class].size :
		       (max(load_relaxed(&page->units), 1U) * UNIT_SIZE) - span_offset(page);
}

struct block {
	struct page *page;
	union page_state state;
	u32 unit;
	u32 index;
};

/* Is @object, which is not at the start of @block, an object that is inset in it? */
bool block_has_inset(const struct heap *heap, const struct block *block, const void *object);

/* Takes any address, and says whether an object could start there, in a unit below @limit. */
static inline bool block_find(const struct heap *heap, const void *object, u32 limit,
			      struct block *block)
{
	u64 unit = ((u64)object - (u64)heap->units) >> UNIT_SHIFT;
	u32 class;

	if (unit >= limit)
		return false;
	block->unit = (u32)unit;
	block->page = unit_page(heap, block->unit);
	block->state = page_state(block->page);
	block->index = 0;
	class = block->state.class;
	if (class_is_small(class)) {
		block->index = block_index(class, object);
		if (block->index >= size_classes[class].blocks)
			return false;
	} else if (class < CLASS_LARGE) {
		return false;
	}
	return likely(object == block_object(heap, block->unit, class, block->index)) ||
	       block_has_inset(
		       heap,
		       &(struct block){ block->page, block->state, block->unit, block->index },
		       object);
}

/* A number for any object in 32 bits, never 0. HEAP_MAX_SIZE is what makes it fit. */
static inline u32 block_number(const struct heap *heap, const void *object)
{
	return (u32)(((u64)object - (u64)heap->units) >> MIN_BLOCK_SHIFT) + 1;
}

/* Takes any number. Returns NULL if it has no page. */
void *block_from_number(const struct heap *heap, u32 number);

/* May the marker still read this page's blocks, even the freed ones? */
static inline bool page_is_frozen(const struct klo_task *task, union page_state state)
{
	return task->marking && state.epoch != task->epoch;
}

/* From the start of marking, an older page gives nothing until it has been swept. */
static inline bool page_is_open(const struct heap *heap, union page_state state)
{
	union gc_phase phase = gc_phase(heap);

	return phase.stage < STAGE_MARKING || state.epoch == phase.epoch;
}

/*
 * Links up to @wanted free blocks from existing pages, or returns NULL. It passes over the first
 * @spared pages that other tasks use, since two tasks in one page would share its cache lines.
 */
void *pages_take(struct klo_task *task, u32 class, u32 wanted, u32 spared);
/* Makes a page for the next pages_take(). */
bool page_add(struct klo_task *task, u32 class);

/* Neither writes to a block. The second stops after a bounded time, and returns how many it gave. */
void page_give(struct klo_task *task, void *object);
u64 pages_give_some(struct klo_task *task, void **list);

/* Lets other tasks find the pages that this one was taking from. */
void pages_abandon(struct klo_task *task);

bool page_claim(struct klo_task *task, u32 unit, union page_state *state);
/* Ends a claim, and frees the page if it is empty, or else offers it if it has room. */
void page_settle(struct klo_task *task, u32 unit, union page_state state);
void page_recover(const struct heap *heap, const struct klo_task *dead);

/* Settles every page that it may, and frees retired spans. It polls. */
void pages_gather(struct klo_task *task);

/* hollow.c */

/* The bits of one word of a page's bitmap that stand for blocks with a part in @holes. */
u64 blocks_in_holes(const struct heap *heap, u32 class, u32 holes, u32 word);
/* By the page's claimer: backs its first block that lies in a hole, if there is room. */
bool page_fill_hole(struct klo_task *task, u32 unit, u32 class);
/* Makes every hole that it may. The second is for the helper. They poll. */
void pages_hollow(struct klo_task *task);
void pages_hollow_if_due(struct klo_task *task);
/* For all memory that is freed beyond a bin. */
void pages_note_given(struct klo_task *task, u64 bytes);

/* Would reading the block touch a hole? Then it is free. */
static inline bool block_is_in_hole(const struct heap *heap, const struct block *block)
{
	u32 holes = load_relaxed(&block->page->holes);

	return unlikely(holes) && class_is_small(block->state.class) &&
	       blocks_in_holes(heap, block->state.class, holes, block->index / 64) &
		       BIT(block->index % 64);
}

/* A block from pages, old or new, or a span. It never collects or polls. */
void *block_take(struct klo_task *task, size_t bytes);
/* After that has failed. It may collect. */
void *full_heap_take(struct klo_task *task, size_t bytes) __cold;

/* Calls @visit for each block that is not free in its page, which includes those in bins. */
void blocks_for_each(const struct heap *heap, void (*visit)(void *arg, void *object, size_t size),
		     void *arg);

/* Empties the task's bins into their pages, or forgets them because a sweep has. */
void bins_flush(struct klo_task *task);
void bins_reset(struct klo_task *task);
void bins_set_room(struct klo_task *task);

static inline bool has_pending(const struct klo_task *task)
{
	return task->pending || load_relaxed(&task->handed_over);
}

/* Works on the task's pending frees, for about @budget objects. */
void release_pending(struct klo_task *task, s64 budget);

/* A short step of the task's own frees, or else of any that were handed over. False if there are none. */
bool release_handed_over(struct klo_task *task);

#endif
