// SPDX-License-Identifier: MIT
/*
 * Sweeping sets the free bit of every unmarked block, and reads no block. An old page has given out
 * nothing since marking began, so it does not matter which of those bits are set already.
 */
#include "heap/collect/collector.h"
#include "heap/alloc/poison.h"

#define HEARTBEAT_UNITS 256

static void poison_blocks(struct heap *heap, u32 unit, u32 class, u32 word, u64 bits)
{
	for (; bits; bits &= bits - 1) {
		void *object = block_object(heap, unit, class, word * 64 + __builtin_ctzll(bits));

		poison_block(heap, (char *)object_header(object),
			     block_size(unit_page(heap, unit), class));
	}
}

static bool is_current(const struct marks *marks)
{
	return gc_phase(marks->heap).word == marks->phase.word;
}

/* Whoever takes blocks after voiding the sweep has had the claim, so the check below sees that. */
static s64 sweep_page(struct klo_task *task, const struct marks *marks, u32 unit,
		      union page_state state)
{
	const u64 *marked = &marks->bits[(size_t)unit * PAGE_WORDS];
	struct page *page = unit_page(task->heap, unit);
	s64 blocks = 0;

	if (!page_claim(task, unit, &state))
		return 0;
	if (is_current(marks)) {
		for (u32 word = 0; word < class_words(state.class); word++) {
			u64 garbage = class_word_mask(state.class, word) & ~marked[word] &
				      ~load_relaxed(&page->free[word]);

			if (!garbage)
				continue;
			if (task->unbinned)
				poison_blocks(task->heap, unit, state.class, word, garbage);
			fetch_or(&page->free[word], garbage, RELEASE); /* pairs with a refill */
			blocks += __builtin_popcountll(garbage);
		}
		state.epoch = marks->phase.epoch;
	}
	page_settle(task, unit, state);
	return blocks * size_classes[state.class].size;
}

static s64 sweep_span(struct klo_task *task, const struct marks *marks, u32 unit,
		      union page_state state)
{
	s64 size = (s64)block_size(unit_page(task->heap, unit), state.class);

	if (state.class == CLASS_RETIRED) {
		span_release(task, unit, state);
		return 0;
	}
	if (marks->bits[(size_t)unit * PAGE_WORDS])
		return 0;
	if (task->unbinned)
		poison_blocks(task->heap, unit, state.class, 0, 1);
	return span_release(task, unit, state) ? size : 0;
}

s64 sweep(struct klo_task *task, const struct marks *marks)
{
	s64 freed = 0;

	for (u32 unit = 0; unit < marks->limit; unit++) {
		union page_state state = page_state(unit_page(task->heap, unit));

		if (!(unit % HEARTBEAT_UNITS))
			gc_heartbeat(task->heap);
		if (state.class == CLASS_NONE || state.epoch == marks->phase.epoch)
			continue;
		if (!is_current(marks))
			return -EAGAIN;
		if (class_is_small(state.class))
			freed += sweep_page(task, marks, unit, state);
		else
			freed += sweep_span(task, marks, unit, state);
	}
	return freed;
}
