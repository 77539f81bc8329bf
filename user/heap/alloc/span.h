/* SPDX-License-Identifier: MIT */
/* Runs of units, and the memory behind them. Private to user/heap. */
#ifndef KLO_HEAP_ALLOC_SPAN_H
#define KLO_HEAP_ALLOC_SPAN_H

#include "heap/alloc/row.h"

/*
 * Takes the units for @bytes, and backs that much: the rest of a single unit may be holes. Returns
 * the first or NO_UNIT. The caller fills its descriptor in and then calls span_publish().
 */
u32 span_take(struct klo_task *task, size_t bytes);
void span_publish(struct klo_task *task, u32 unit, u32 class);

/* Frees the page or span at @unit, unless its state is no longer @state. */
bool span_release(struct klo_task *task, u32 unit, union page_state state);

bool span_extend(struct klo_task *task, u32 unit, u32 count);

/* By a page's claimer. Filling takes whole system pages, and fails if there is no room for them. */
void span_make_holes(struct klo_task *task, u32 unit, u32 holes);
bool span_fill_holes(struct klo_task *task, u32 unit, size_t start, size_t end);

/* Is it worth giving back so many units' worth of holes? */
bool spans_should_return(const struct heap *heap, s32 units);

/* For the helper: backs a few units if the heap is growing, and says whether it did. */
bool spans_back_ahead(struct klo_task *task);
/* For an attendant: likewise, if less than the longest lead is backed. */
bool spans_keep_lead(struct klo_task *task);
/* For the helper: gives back the idle memory that is not worth keeping. It polls. */
void spans_trim_idle(struct klo_task *task);

/* Lets pages use the last part of the cap, so that out_of_memory can be handled. */
void span_open_reserve(struct heap *heap);

/* What dead tasks lost. */
struct span_damage {
	u64 *lost;
	u32 limit;
	s32 excess_used;
	s32 excess_backed;
	s64 excess_hole_bytes;
};

/*
 * The survey runs beside the others, and so also lists units that they are taking or freeing. Those
 * are struck off in a pause, and the repair follows once that is known to have held.
 */
int span_survey(const struct heap *heap, struct span_damage *damage);
void span_confirm(const struct heap *heap, struct span_damage *damage);
void span_repair(struct klo_task *task, const struct span_damage *damage);

/* What hole_bytes should be. */
s64 spans_count_holes(const struct heap *heap);

static inline s32 spans_used(const struct heap *heap)
{
	return load_relaxed(&heap->header->spans.used);
}

static inline s32 spans_in_holes(const struct heap *heap)
{
	return (s32)(load_relaxed(&heap->header->spans.hole_bytes) >> UNIT_SHIFT);
}

/* What counts against the cap. */
static inline s32 spans_charged(const struct heap *heap)
{
	return spans_used(heap) - spans_in_holes(heap);
}

static inline s32 spans_room(const struct heap *heap)
{
	return (s32)heap->header->cap_units - spans_charged(heap);
}

static inline s32 spans_idle(const struct heap *heap)
{
	return load_relaxed(&heap->header->spans.backed) - spans_used(heap);
}

#endif
