// SPDX-License-Identifier: MIT
/* Finding and freeing the units that dead tasks were taking or releasing. */
#include <stdlib.h>

#include "heap/alloc/backing.h"

int span_survey(const struct heap *heap, struct span_damage *damage)
{
	u32 covered = 0;

	*damage = (struct span_damage){ .limit = heap_frontier(heap) };
	damage->lost = calloc(damage->limit / 64 + 1, sizeof(u64));
	if (!damage->lost)
		return -ENOMEM;
	for (u32 unit = 0; unit < damage->limit; unit++) {
		const struct page *page = unit_page(heap, unit);

		if (unit >= covered && page_state(page).class != CLASS_NONE)
			covered = unit + load_relaxed(&page->units);
		if (unit >= covered && row_test(heap, ROW_USED, unit))
			damage->lost[unit / 64] |= BIT(unit % 64);
	}
	return 0;
}

/* The end of the nearest span that starts in [@from, @unit] and could hold @unit, or else 0. */
static u32 end_of_span_before(const struct heap *heap, u32 from, u32 unit)
{
	for (u32 first = unit + 1; first-- > from && row_test(heap, ROW_USED, first);) {
		const struct page *page = unit_page(heap, first);

		if (page_state(page).class != CLASS_NONE)
			return first + load_relaxed(&page->units);
	}
	return 0;
}

void span_confirm(const struct heap *heap, struct span_damage *damage)
{
	u32 covered = 0, seen = 0;

	damage->excess_used = spans_used(heap) - row_count(heap, ROW_USED);
	damage->excess_backed =
		load_relaxed(&heap->header->spans.backed) - row_count(heap, ROW_BACKED);
	damage->excess_hole_bytes =
		load_relaxed(&heap->header->spans.hole_bytes) - spans_count_holes(heap);
	for (u32 word = 0; word <= damage->limit / 64; word++) {
		for (u64 bits = damage->lost[word]; bits; bits &= bits - 1) {
			u32 unit = word * 64 + (u32)__builtin_ctzll(bits);

			covered = max(covered, end_of_span_before(heap, seen, unit));
			seen = unit + 1;
			if (unit >= covered && row_test(heap, ROW_USED, unit))
				damage->excess_used++;
			else
				damage->lost[word] &= ~BIT(unit % 64);
		}
	}
}

void span_repair(struct klo_task *task, const struct span_damage *damage)
{
	const struct heap *heap = task->heap;

	set_in_spans(task, true);
	fetch_sub(&heap->header->spans.used, damage->excess_used, RELAXED);
	fetch_sub(&heap->header->spans.backed, damage->excess_backed, RELAXED);
	fetch_sub(&heap->header->spans.hole_bytes, damage->excess_hole_bytes, RELAXED);
	for (u32 unit = 0; unit < damage->limit; unit += 64) {
		for (u64 bits = damage->lost[unit / 64]; bits; bits &= bits - 1)
			unit_unback_if_hollow(heap, unit + (u32)__builtin_ctzll(bits));
		fetch_and(row_word(heap, ROW_USED, unit), ~damage->lost[unit / 64], SEQ_CST);
		row_reopen(heap, ROW_USED, unit);
	}
	set_in_spans(task, false);
}
