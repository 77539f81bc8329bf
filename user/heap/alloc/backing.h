/* SPDX-License-Identifier: MIT */
/* What span.c, backing.c and survey.c share. Private to user/heap/alloc. */
#ifndef KLO_HEAP_ALLOC_BACKING_H
#define KLO_HEAP_ALLOC_BACKING_H

#include "heap/alloc/span.h"

static inline bool units_claim(const struct heap *heap, u32 first, u32 end)
{
	for (u32 unit = first; unit < end; unit = (unit | 63) + 1) {
		u64 *word = row_word(heap, ROW_USED, unit);
		u64 mask = row_mask(unit, end);
		u64 bits = load_relaxed(word);

		do {
			if (bits & mask) {
				row_fill(heap, ROW_USED, false, first, unit);
				return false;
			}
		} while (!try_cmpxchg(word, &bits, bits | mask, ACQUIRE)); /* see row_fill() */
	}
	return true;
}

static inline void set_in_spans(struct klo_task *task, bool value)
{
	barrier();
	task->in_spans = value;
	barrier();
}

static inline bool unit_is_idle(const struct heap *heap, u32 unit)
{
	return !row_test(heap, ROW_USED, unit) && row_test(heap, ROW_BACKED, unit);
}

/* Backs the descriptors of all units below @end, and makes the file hold those units. */
bool spans_reach(const struct heap *heap, u32 end);

/* For whoever has the units. The first backs at least @needed bytes, and may leave holes after. */
bool units_back(const struct heap *heap, u32 first, u32 end, size_t needed);
bool unit_fill_holes(const struct heap *heap, u32 unit, size_t start, size_t end);
void unit_unback_if_hollow(const struct heap *heap, u32 unit);

/* After a task has taken a unit, and after it has freed some. Each may call the helper. */
void spans_ask_for_backing(struct klo_task *task);
void spans_trim_if_idle(struct klo_task *task);

#endif
