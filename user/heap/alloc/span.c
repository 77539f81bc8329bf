// SPDX-License-Identifier: MIT
/*
 * Units are taken first-fit from a bitmap, so freed neighbours join with no further work. A task
 * that dies with bits set and no descriptor for them has in_spans set, which leads to a survey.
 */
#include "heap/alloc/span.h"

#include "heap/alloc/backing.h"
#include "heap/attendant.h"
#include "heap/safepoint.h"

/* Both in units. */
#define RESERVE_MAX 8
#define VITAL_MAX 16

/* The result may lie past the frontier, or past the end. */
static u32 find_gap(const struct heap *heap, u32 count)
{
	u32 frontier = heap_frontier(heap);
	u32 end = 0;

	for (;;) {
		u32 first = row_search(heap, ROW_USED, end, frontier);
		u32 limit = min(first + count, frontier);

		end = row_find(heap, ROW_USED, true, first, limit);
		if (end == limit)
			return first;
	}
}

/*
 * Holes make room for more units than the cap has, but there are only so many addresses. A quarter
 * of those past the cap are left for an overdraft, which can neither fail nor collect.
 */
static s32 usable_holes(const struct heap *heap)
{
	return min(spans_in_holes(heap), (s32)(heap->unit_count - heap->header->cap_units) / 4 * 3);
}

/* Below the cap lie the units for heap_alloc_vital(), and below those the reserve. */
static bool charge(const struct klo_task *task, u32 count, s32 holes)
{
	const struct heap *heap = task->heap;
	struct span_state *spans = &heap->header->spans;
	s32 cap = (s32)heap->header->cap_units;
	s32 reserve = min(cap / 8, RESERVE_MAX);
	s32 used = load_relaxed(&spans->used);
	bool open = load_relaxed(&spans->reserve_open);
	s32 limit = cap + holes;

	if (task->overdraws) {
		limit = INT32_MAX;
	} else if (!task->takes_last_units) {
		limit -= min(cap / 64, VITAL_MAX);
		if (open && used < limit - 2 * reserve) {
			store_relaxed(&spans->reserve_open, false);
			open = false;
		}
		limit -= open && count == 1 ? 0 : reserve;
	}
	do {
		if (used + (s32)count > limit)
			return false;
	} while (!try_cmpxchg(&spans->used, &used, used + (s32)count, RELAXED));
	return true;
}

static void refund(const struct heap *heap, u32 count)
{
	fetch_sub(&heap->header->spans.used, (s32)count, RELAXED);
}

/* A real-time task leaves that to its attendant, unless it can neither wait nor fail. */
static bool may_back(const struct klo_task *task)
{
	return !task_is_real_time(task) || task->overdraws;
}

/* The charge for one unit stands in for the holes until they no longer count. */
bool span_fill_holes(struct klo_task *task, u32 unit, size_t start, size_t end)
{
	const struct heap *heap = task->heap;
	bool is_filled = false;

	set_in_spans(task, true);
	if (may_back(task) && charge(task, 1, spans_in_holes(heap))) {
		STALL(task, STALL_BACKING);

		is_filled = unit_fill_holes(heap, unit, start, end);
		refund(heap, 1);
	}
	set_in_spans(task, false);
	return is_filled;
}

void span_open_reserve(struct heap *heap)
{
	store_relaxed(&heap->header->spans.reserve_open, true);
}

static bool is_backed(const struct heap *heap, u32 first, u32 end)
{
	return end <= heap_frontier(heap) && row_find(heap, ROW_BACKED, false, first, end) == end;
}

static bool reach_for(struct klo_task *task, u32 end)
{
	STALL(task, STALL_BACKING);

	return may_back(task) && spans_reach(task->heap, end);
}

static bool back_for(struct klo_task *task, u32 first, u32 end, size_t needed)
{
	STALL(task, STALL_BACKING);

	return may_back(task) && units_back(task->heap, first, end, needed);
}

/* Claims the units, and backs at least @needed bytes. -EAGAIN if another task has taken one. */
static int take_units(struct klo_task *task, u32 first, u32 end, size_t needed)
{
	const struct heap *heap = task->heap;

	if (end > heap_frontier(heap) && !reach_for(task, end))
		return -ENOMEM;
	if (!units_claim(heap, first, end))
		return -EAGAIN;
	if (is_backed(heap, first, end) || back_for(task, first, end, needed))
		return 0;
	row_fill(heap, ROW_USED, false, first, end);
	return -ENOMEM;
}

/* As find_gap(), among the units that are backed. */
static u32 find_idle(const struct heap *heap, u32 count)
{
	const u32 frontier = heap_frontier(heap);

	for (u32 first = 0; (first = row_search(heap, ROW_USED, first, frontier)) < frontier;) {
		const u32 limit = min(first + count, frontier);
		const u32 end = min(row_find(heap, ROW_USED, true, first, limit),
				    row_find(heap, ROW_BACKED, false, first, limit));

		if (end == first + count)
			return first;
		first = row_find(heap, ROW_BACKED, true, end + 1, frontier);
	}
	return NO_UNIT;
}

static u32 take_charged(struct klo_task *task, u32 count, size_t needed)
{
	const struct heap *heap = task->heap;
	u32 first = NO_UNIT;
	int err = -EAGAIN;

	while (err == -EAGAIN && count == 1 && task->released_count) {
		first = task->released[--task->released_count];
		if (unit_is_idle(heap, first))
			err = take_units(task, first, first + 1, needed);
	}
	while (err == -EAGAIN) {
		first = (may_back(task) ? find_gap : find_idle)(heap, count);
		err = first == NO_UNIT ? -ENOMEM : take_units(task, first, first + count, needed);
	}
	if (!may_back(task))
		task->lacks_backing = err;
	else if (count == 1)
		spans_ask_for_backing(task);
	return err ? NO_UNIT : first;
}

u32 span_take(struct klo_task *task, size_t bytes)
{
	const u32 count = (u32)DIV_ROUND_UP(bytes, UNIT_SIZE);
	const struct heap *heap = task->heap;
	u32 first;

	set_in_spans(task, true);
	if (charge(task, count, usable_holes(heap))) {
		first = take_charged(task, count, bytes);
		if (first != NO_UNIT) {
			store_relaxed(&unit_page(heap, first)->units, count);
			return first;
		}
		refund(heap, count);
	}
	set_in_spans(task, false);
	return NO_UNIT;
}

/* The epoch cannot advance while this task runs. */
void span_publish(struct klo_task *task, u32 unit, u32 class)
{
	union page_state state = { .class = class, .epoch = gc_phase(task->heap).epoch };

	store_release(&unit_page(task->heap, unit)->state, state.word); /* see page_state() */
	set_in_spans(task, false);
}

bool span_release(struct klo_task *task, u32 unit, union page_state state)
{
	const struct heap *heap = task->heap;
	struct page *page = unit_page(heap, unit);
	bool released;

	set_in_spans(task, true);
	released = try_cmpxchg(&page->state, &state.word, 0, ACQ_REL); /* see page_state() */
	if (released) {
		u32 count = load_relaxed(&page->units);

		unit_unback_if_hollow(heap, unit);
		row_fill(heap, ROW_USED, false, unit, unit + count);
		refund(heap, count);
		if (count == 1 && task->released_count < RECENT_UNITS)
			task->released[task->released_count++] = unit;
		spans_trim_if_idle(task);
	}
	set_in_spans(task, false);
	return released;
}

bool span_extend(struct klo_task *task, u32 unit, u32 count)
{
	const struct heap *heap = task->heap;
	struct page *page = unit_page(heap, unit);
	u32 first = unit + page->units;
	u32 end = unit + count;
	bool done = false;

	set_in_spans(task, true);
	if (charge(task, end - first, usable_holes(heap))) {
		done = !take_units(task, first, end, SIZE_MAX);
		if (done)
			store_relaxed(&page->units, count);
		else
			refund(heap, end - first);
	}
	set_in_spans(task, false);
	return done;
}
