// SPDX-License-Identifier: MIT
/*
 * Objects never move, so one survivor can pin a whole page. The system pages inside it that hold only
 * free blocks are given back as holes, and do not count against the cap. A page also
 * starts with holes if its task has outrun the helper. Either kind is filled a block at a time.
 *
 * Only a page's claimer changes its holes. It sets a bit before it makes the hole, and clears it
 * after it has filled the hole, so a death between the two never leaves a hole that is not known.
 */
#include "heap/alloc/page.h"
#include "heap/helper.h"
#include "heap/safepoint.h"

/* A task that has freed so much, and an eighth of the heap, has the helper look for holes. */
#define GIVEN_MIN (8UL << 20)
/* After a refusal, freeing this part of the cap makes it worth searching the whole heap again. */
#define RELIEF_SHARE 64

static u32 system_page_size(const struct heap *heap)
{
	return (u32)heap->header->identity.page_size;
}

/* The blocks that lie in a page's @nth system page, wholly or in part, are [*@first, result). */
static u32 blocks_over(const struct heap *heap, u32 class, u32 nth, u32 *first)
{
	const struct size_class *sizes = &size_classes[class];

	*first = nth ? (nth * system_page_size(heap) - class_offset(class)) / sizes->size : 0;
	return min(DIV_ROUND_UP((nth + 1) * system_page_size(heap), sizes->size), sizes->blocks);
}

u64 blocks_in_holes(const struct heap *heap, u32 class, u32 holes, u32 word)
{
	u64 blocks = 0;

	for (; holes; holes &= holes - 1) {
		u32 first, end = blocks_over(heap, class, (u32)__builtin_ctz(holes), &first);

		first = max(first, word * 64);
		if (first < min(end, word * 64 + 64))
			blocks |= row_mask(first, end);
	}
	return blocks;
}

/* What follows the last block goes with it, so that a page which is full has no holes. */
bool page_fill_hole(struct klo_task *task, u32 unit, u32 class)
{
	const struct heap *heap = task->heap;
	const struct size_class *sizes = &size_classes[class];
	const u32 nth = (u32)__builtin_ctz(load_relaxed(&unit_page(heap, unit)->holes));
	size_t end = UNIT_SIZE;
	u32 block;

	blocks_over(heap, class, nth, &block);
	if (block + 1 < sizes->blocks)
		end = ALIGN_UP(class_offset(class) + (block + 1) * sizes->size,
			       system_page_size(heap));
	return span_fill_holes(task, unit, (size_t)nth * system_page_size(heap), end);
}

static bool blocks_are_free(const struct page *page, u32 first, u32 end)
{
	for (u32 at = first; at < end; at = (at | 63) + 1) {
		/* Pairs with give_bits(): the last use of a block comes before its hole. */
		if (~load_acquire(&page->free[at / 64]) & row_mask(at, end))
			return false;
	}
	return true;
}

/* The system pages that could be holes and are not. Without the claim, that is an estimate. */
static u32 possible_holes(const struct heap *heap, u32 unit, u32 class)
{
	const struct page *page = unit_page(heap, unit);
	u32 holes = 0;

	for (u32 nth = 0; class_is_small(class) && nth < UNIT_SIZE / system_page_size(heap);
	     nth++) {
		u32 first, end = blocks_over(heap, class, nth, &first);

		if (first < end && blocks_are_free(page, first, end))
			holes |= 1U << nth;
	}
	return holes & ~load_relaxed(&page->holes);
}

void pages_hollow(struct klo_task *task)
{
	const struct heap *heap = task->heap;

	for (u32 unit = 0; unit < heap_frontier(heap); unit++) {
		union page_state state;

		task_safepoint(task);
		state = page_state(unit_page(heap, unit));
		if (!possible_holes(heap, unit, state.class) || !page_is_open(heap, state) ||
		    !page_claim(task, unit, &state))
			continue;
		span_make_holes(task, unit, possible_holes(heap, unit, state.class));
		page_settle(task, unit, state);
	}
}

void pages_hollow_if_due(struct klo_task *task)
{
	const struct heap *heap = task->heap;
	u64 bytes = 0;

	if (!exchange(&heap->header->spans.wants_hollowing, false, RELAXED))
		return;
	for (u32 unit = 0; unit < heap_frontier(heap); unit++) {
		u32 holes = possible_holes(heap, unit, page_state(unit_page(heap, unit)).class);

		bytes += (u64)__builtin_popcount(holes) * system_page_size(heap);
		task_safepoint(task);
	}
	if (spans_should_return(heap, (s32)(bytes >> UNIT_SHIFT)))
		pages_hollow(task);
}

void pages_note_given(struct klo_task *task, u64 bytes)
{
	struct heap_header *header = task->heap->header;

	if (unlikely(load_relaxed(&header->full.refusals)) &&
	    fetch_add(&header->full.given, bytes, RELAXED) + bytes >=
		    header->identity.cap / RELIEF_SHARE)
		store_relaxed(&header->full.refusals, 0);
	task->given += bytes;
	if (likely(task->given < GIVEN_MIN) ||
	    task->given < (u64)spans_used(task->heap) * UNIT_SIZE / 8)
		return;
	task->given = 0;
	if (spans_should_return(task->heap, spans_used(task->heap))) {
		store_relaxed(&header->spans.wants_hollowing, true);
		helper_call(task);
	}
}
