// SPDX-License-Identifier: MIT
/*
 * Units are taken first-fit from a bitmap, so freed neighbours join with no further work. A task
 * that dies with bits set and no descriptor for them has in_spans set, which leads to a survey.
 */
#include "heap/alloc/span.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/cancellation.h"
#include "base/clock.h"
#include "heap/alloc.h"
#include "heap/attendant.h"
#include "heap/helper.h"
#include "heap/safepoint.h"

/* All in units. */
#define FILE_STEP 16
/* The most that one system call backs ahead or gives back. Other calls may wait for it. */
#define BACK_STEP 2
#define TRIM_STEP 4
/* From this size on, the helper keeps a quarter as much backed ahead of the heap, up to a limit. */
#define AHEAD_FROM 64
#define AHEAD_MAX 128
#define HUGE_UNITS ((s32)(HUGE_PAGE_SIZE / UNIT_SIZE))
#define RESERVE_MAX 8
#define VITAL_MAX 16
#define POPULATE_FROM 24
#define IDLE_MIN 512

/* Memory that is needed again this soon after a trim is kept the next time, for a while. */
#define REGRET_NS (2 * NS_PER_SECOND)
#define ALLOWANCE_NS (10 * NS_PER_SECOND)

static bool claim_units(const struct heap *heap, u32 first, u32 end)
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

static void set_in_spans(struct klo_task *task, bool value)
{
	barrier();
	task->in_spans = value;
	barrier();
}

/*
 * Backs and maps: one call costs less than a fault for each page. Mapping alone reserves the memory
 * too, and needs no lock of the file's, for which another task might wait. But if it fails it keeps
 * what it got, so it is only for a little.
 */
static bool back_and_map(const struct heap *heap, char *start, size_t size)
{
	if (size <= BACK_STEP * UNIT_SIZE && !madvise(start, size, MADV_POPULATE_WRITE))
		return true;
	if (heap_back(heap, start, size))
		return false;
	madvise(start, size, MADV_POPULATE_WRITE);
	return true;
}

/* Unlike ftruncate(), this cannot undo what another task has done. A limit would raise SIGXFSZ. */
static bool extend_file(const struct heap *heap, const char *end)
{
	return (u64)end - heap->range.base <= heap->file_size_limit && !heap_back(heap, end - 1, 1);
}

/* Backs the descriptors of all units below @end, and makes the file hold those units. */
static bool reach(const struct heap *heap, u32 end)
{
	const u32 frontier = heap_frontier(heap), file_end = ALIGN_UP(end, FILE_STEP);
	char *from;

	if (end <= frontier)
		return true;
	if (end > heap->unit_count)
		return false;
	from = frontier ? (char *)(unit_page(heap, frontier - 1) + 1) : (char *)heap->zones;
	from -= (u64)from % heap->header->identity.page_size;
	if (!back_and_map(heap, from, (size_t)((char *)(unit_page(heap, end - 1) + 1) - from)) ||
	    (file_end > ALIGN_UP(frontier, FILE_STEP) &&
	     !extend_file(heap, unit_start(heap, file_end))))
		return false;
	raise_to(&heap->header->frontier, end);
	return true;
}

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

/* A reader loads up to READ_REACH past the address that it shows, which may be in the unit before. */
static bool is_peeked_at(const struct heap *heap, const char *start, size_t size)
{
	const u32 first = object_unit(heap, start) - 1, last = object_unit(heap, start + size - 1);

	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		const void *address = load_relaxed(&heap_task(heap, slot)->peeking);

		if (address && object_unit(heap, address) + 1 - first <= last + 1 - first)
			return true;
	}
	return false;
}

/*
 * A reader that was held up may yet load from a freed block; see sync/read.h. In a hole that load
 * would take a page, or be a SIGBUS in a full file system. So such memory stays until its next use.
 */
static void punch(const struct heap *heap, const char *start, size_t size)
{
	NO_CANCELLATION();

	if (is_peeked_at(heap, start, size))
		return;
	fallocate(heap->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  (off_t)((u64)start - heap->range.base), (off_t)size);
}

/* The caller has the units. Their bits go first: a bit must never promise what is not there. */
static void unback(const struct heap *heap, u32 first, u32 end)
{
	row_fill(heap, ROW_BACKED, false, first, end);
	fetch_sub(&heap->header->spans.backed, (s32)(end - first), RELAXED);
	punch(heap, unit_start(heap, first), (size_t)(end - first) << UNIT_SHIFT);
}

static s64 hole_bytes(const struct heap *heap, u32 holes)
{
	return __builtin_popcount(holes) * (s64)heap->header->identity.page_size;
}

static void note_holes(const struct heap *heap, u32 unit, u32 holes)
{
	store_relaxed(&heap->header->spans.has_had_holes, true);
	/* A full fence, so that block_is_in_hole() sees the bits before there is a hole. */
	fetch_or(&unit_page(heap, unit)->holes, holes, SEQ_CST);
	fetch_add(&heap->header->spans.hole_bytes, hole_bytes(heap, holes), RELAXED);
}

static void forget_holes(const struct heap *heap, u32 unit, u32 holes)
{
	holes &= fetch_and(&unit_page(heap, unit)->holes, ~holes, RELAXED);
	fetch_sub(&heap->header->spans.hole_bytes, hole_bytes(heap, holes), RELAXED);
}

/* A bit for each of a unit's system pages that has one of the bytes from @start up to @end. */
static u32 system_pages_over(const struct heap *heap, size_t start, size_t end)
{
	const size_t size = heap->header->identity.page_size;

	return (u32)(BIT(DIV_ROUND_UP(end, size)) - BIT(start / size));
}

/* A free unit is backed wholly or not at all. */
static void unback_if_hollow(const struct heap *heap, u32 unit)
{
	if (likely(!load_relaxed(&unit_page(heap, unit)->holes)))
		return;
	if (row_test(heap, ROW_BACKED, unit))
		unback(heap, unit, unit + 1);
	forget_holes(heap, unit, UINT32_MAX);
}

static bool is_idle(const struct heap *heap, u32 unit)
{
	return !row_test(heap, ROW_USED, unit) && row_test(heap, ROW_BACKED, unit);
}

/*
 * Gives back up to @wanted idle units in a row, the highest below *@top, which it lowers. First fit
 * needs the top last.
 */
static s32 trim_step(const struct heap *heap, s32 wanted, u32 *top)
{
	u32 end = *top, first;
	s32 done = 0;

	while (end && !is_idle(heap, end - 1))
		end--;
	first = end ? end - 1 : 0;
	while (first && (s32)(end - first) < min(wanted, TRIM_STEP) && is_idle(heap, first - 1))
		first--;
	*top = first;
	if (first == end || !claim_units(heap, first, end))
		return 0;
	if (row_find(heap, ROW_BACKED, false, first, end) == end) {
		unback(heap, first, end);
		done = (s32)(end - first);
	}
	row_fill(heap, ROW_USED, false, first, end);
	return done;
}

static s32 trim(const struct heap *heap, s32 wanted)
{
	s32 done = 0;

	for (u32 top = heap_frontier(heap); top && done < wanted;)
		done += trim_step(heap, wanted - done, &top);
	return done;
}

static void trim_and_poll(struct klo_task *task, s32 (*wanted)(const struct heap *heap))
{
	for (u32 top = heap_frontier(task->heap); top && wanted(task->heap) > 0;) {
		set_in_spans(task, true);
		trim_step(task->heap, wanted(task->heap), &top);
		set_in_spans(task, false);
		task_safepoint(task);
	}
}

static bool is_prefaulted(const struct heap *heap)
{
	return load_relaxed(&heap->header->spans.is_prefaulted);
}

static s32 idle_to_keep(const struct heap *heap)
{
	if (is_prefaulted(heap))
		return (s32)heap->unit_count;
	return IDLE_MIN + spans_charged(heap) / 4;
}

/* The policy's fields are hints, so a lost update does no harm. */
static bool has_too_much_idle(const struct heap *heap)
{
	struct span_state *spans = &heap->header->spans;
	s32 excess = spans_idle(heap) - idle_to_keep(heap);

	if (excess <= 0)
		return false;
	if (!stamp_is_ahead(load_relaxed(&spans->allowance_until), ALLOWANCE_NS))
		store_relaxed(&spans->idle_allowance, 0);
	return excess > load_relaxed(&spans->idle_allowance);
}

bool spans_should_return(const struct heap *heap, s32 units)
{
	return load_relaxed(&heap->header->full.refusals) ||
	       units > idle_to_keep(heap) + load_relaxed(&heap->header->spans.idle_allowance);
}

/* A trim goes well below the level that starts one. */
static s32 idle_to_trim(const struct heap *heap)
{
	return spans_idle(heap) - load_relaxed(&heap->header->spans.idle_allowance) -
	       idle_to_keep(heap) / 2;
}

static void note_trim(const struct heap *heap)
{
	struct span_state *spans = &heap->header->spans;

	if (!stamp_is_within(load_relaxed(&spans->trimmed_at), REGRET_NS))
		store_relaxed(&spans->trimmed, 0);
	fetch_add(&spans->trimmed, idle_to_trim(heap), RELAXED);
	store_relaxed(&spans->trimmed_at, stamp_now());
}

/* A helper trims at the end of its work. */
static void trim_if_idle(struct klo_task *task)
{
	if (!task->is_helper && has_too_much_idle(task->heap) && !helper_call(task)) {
		STALL(task, STALL_RETURNING);

		note_trim(task->heap);
		trim(task->heap, idle_to_trim(task->heap));
	}
}

void spans_trim_idle(struct klo_task *task)
{
	if (!has_too_much_idle(task->heap))
		return;
	note_trim(task->heap);
	trim_and_poll(task, idle_to_trim);
}

static void regret_trim(const struct heap *heap, s32 needed)
{
	struct span_state *spans = &heap->header->spans;
	s32 regretted = min(load_relaxed(&spans->trimmed), needed);

	if (regretted <= 0)
		return;
	if (!stamp_is_within(load_relaxed(&spans->trimmed_at), REGRET_NS)) {
		store_relaxed(&spans->trimmed, 0);
		return;
	}
	fetch_sub(&spans->trimmed, regretted, RELAXED);
	fetch_add(&spans->idle_allowance, regretted, RELAXED);
	store_relaxed(&spans->allowance_until, stamp_now() + ALLOWANCE_NS);
}

void heap_trim(struct klo_task *task)
{
	if (!is_prefaulted(task->heap))
		trim_and_poll(task, spans_idle);
}

/* So many more units are about to be backed, which must not take the file past the cap. */
static void make_way(const struct heap *heap, s32 count)
{
	s32 excess = spans_idle(heap) + count - spans_room(heap);

	if (excess > 0)
		trim(heap, excess);
}

static bool back_bytes(const struct heap *heap, char *start, size_t size)
{
	const s32 count = (s32)DIV_ROUND_UP(size, UNIT_SIZE);
	/* A small program may never touch most of it. */
	const bool maps = load_relaxed(&heap->header->spans.backed) + count > POPULATE_FROM;

	make_way(heap, count);
	return maps ? back_and_map(heap, start, size) : !heap_back(heap, start, size);
}

/* After a task has failed to back what it needs. Idle memory may be what fills the file system. */
static bool is_worth_retrying(const struct heap *heap)
{
	return trim(heap, INT32_MAX);
}

/* Backs the first @size bytes of the units. If that is not all, the rest of one unit is holes. */
static bool back_run(const struct heap *heap, u32 first, u32 end, size_t size)
{
	regret_trim(heap, (s32)(end - first));
	if (!back_bytes(heap, unit_start(heap, first), size))
		return false;
	if (size < UNIT_SIZE)
		note_holes(heap, first, system_pages_over(heap, size, UNIT_SIZE));
	row_fill(heap, ROW_BACKED, true, first, end);
	fetch_add(&heap->header->spans.backed, (s32)(end - first), RELAXED);
	return true;
}

static bool back_units(const struct heap *heap, u32 first, u32 end)
{
	while ((first = row_find(heap, ROW_BACKED, false, first, end)) < end) {
		const u32 stop = row_find(heap, ROW_BACKED, true, first, end);

		if (!back_run(heap, first, stop, (size_t)(stop - first) << UNIT_SHIFT))
			return false;
	}
	return true;
}

/* How many more units are worth backing before they are needed. Half the lead is enough not to ask. */
static s32 lacking_ahead(const struct heap *heap, s32 divisor)
{
	s32 used = spans_used(heap);
	s32 lead = min(min(used / 4, AHEAD_MAX), spans_room(heap));

	return used < AHEAD_FROM ? 0 : lead / divisor - spans_idle(heap);
}

static void ask_for_backing(struct klo_task *task)
{
	struct heap *heap = task->heap;

	if (lacking_ahead(heap, 2) > 0 && !load_relaxed(&heap->wants_backing)) {
		store_relaxed(&heap->wants_backing, true);
		if (!helper_call(task))
			store_relaxed(&heap->wants_backing, false);
	}
}

/* The first free unit from @unit on that is not backed. It may lie past the frontier. */
static u32 find_unbacked(const struct heap *heap, u32 unit)
{
	u32 frontier = heap_frontier(heap);

	while ((unit = row_search(heap, ROW_USED, unit, frontier)) < frontier &&
	       row_test(heap, ROW_BACKED, unit))
		unit++;
	return unit;
}

/* Backs up to @count free units, the first from *@from on, and moves that on. */
static bool back_step(struct klo_task *task, u32 *from, u32 count)
{
	const struct heap *heap = task->heap;
	u32 first = find_unbacked(heap, *from), end;
	bool has_memory = true;

	if (!reach(heap, first + count))
		return false;
	end = row_find(heap, ROW_USED, true, first + 1, first + count);
	set_in_spans(task, true);
	if (claim_units(heap, first, end)) {
		has_memory = back_units(heap, first, end);
		row_fill(heap, ROW_USED, false, first, end);
	}
	set_in_spans(task, false);
	*from = first;
	return has_memory;
}

bool spans_back_ahead(struct klo_task *task)
{
	struct heap *heap = task->heap;
	u32 from = 0;
	bool goes_on;

	if (!load_relaxed(&heap->wants_backing))
		return false;
	goes_on = lacking_ahead(heap, 1) >= BACK_STEP && !load_relaxed(&heap->helper_stops) &&
		  back_step(task, &from, BACK_STEP);
	store_relaxed(&heap->wants_backing, goes_on);
	return goes_on;
}

bool spans_keep_lead(struct klo_task *task)
{
	u32 from = 0;

	return min(AHEAD_MAX, spans_room(task->heap)) - spans_idle(task->heap) >= BACK_STEP &&
	       back_step(task, &from, BACK_STEP);
}

/* Maps what has been backed, which another process may have done. */
static void populate(struct klo_task *task)
{
	const struct heap *heap = task->heap;
	u32 frontier = heap_frontier(heap);

	madvise(heap->zones,
		(size_t)((char *)(unit_page(heap, frontier - 1) + 1) - (char *)heap->zones),
		MADV_POPULATE_WRITE);
	for (u32 unit = 0; unit < frontier; unit++) {
		if (row_test(heap, ROW_BACKED, unit) &&
		    !load_relaxed(&unit_page(heap, unit)->holes))
			madvise(unit_start(heap, unit), UNIT_SIZE, MADV_POPULATE_WRITE);
		task_safepoint(task);
	}
}

/*
 * Huge pages come only through a fault, where a mapping has to ask for them. So each step maps its
 * memory first, and then reserves it, which tells if there was none.
 */
int heap_prefault(struct klo_task *task)
{
	const struct heap *heap = task->heap;
	bool was_prefaulted = exchange(&heap->header->spans.is_prefaulted, true, RELAXED);
	s32 lacking;

	madvise(heap->units, (size_t)heap->unit_count << UNIT_SHIFT, MADV_HUGEPAGE);
	for (u32 from = 0; (lacking = spans_room(heap) - spans_idle(heap)) > 0;) {
		u32 count = (u32)min(lacking, HUGE_UNITS);

		from = find_unbacked(heap, from);
		count = min(count, HUGE_UNITS - from % HUGE_UNITS);
		/* The page that ends the file must not lie in a huge page that is still to come. */
		if (reach(heap, min(from + (u32)lacking, heap->unit_count)))
			madvise(unit_start(heap, from), 1, MADV_POPULATE_WRITE);
		if (!back_step(task, &from, count)) {
			store_relaxed(&heap->header->spans.is_prefaulted, was_prefaulted);
			heap_trim(task);
			return task_fail(
				task, ERROR_OUT_OF_MEMORY,
				"cannot prefault a heap of %lu MB: the system or its file system has too little",
				heap->header->identity.cap >> 20);
		}
		task_safepoint(task);
	}
	populate(task);
	return 0;
}

/* Below the cap lie the units for heap_alloc_vital(), and below those the reserve. */
static bool charge(const struct klo_task *task, u32 count)
{
	const struct heap *heap = task->heap;
	struct span_state *spans = &heap->header->spans;
	s32 cap = (s32)heap->header->cap_units;
	s32 reserve = min(cap / 8, RESERVE_MAX);
	s32 used = load_relaxed(&spans->used);
	bool open = load_relaxed(&spans->reserve_open);
	s32 limit = cap + spans_in_holes(heap);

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

void span_make_holes(struct klo_task *task, u32 unit, u32 holes)
{
	const struct heap *heap = task->heap;
	size_t size = heap->header->identity.page_size;

	set_in_spans(task, true);
	note_holes(heap, unit, holes);
	while (holes) {
		u32 first = (u32)__builtin_ctz(holes),
		    count = (u32)__builtin_ctz(~(holes >> first));

		punch(heap, unit_start(heap, unit) + first * size, count * size);
		holes &= UINT32_MAX << (first + count);
	}
	set_in_spans(task, false);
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
	char *from = unit_start(heap, unit) + start;
	bool is_filled = false;

	set_in_spans(task, true);
	if (may_back(task) && charge(task, 1)) {
		STALL(task, STALL_BACKING);

		is_filled = back_bytes(heap, from, end - start) ||
			    (is_worth_retrying(heap) && back_bytes(heap, from, end - start));
		if (is_filled)
			forget_holes(heap, unit, system_pages_over(heap, start, end));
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

	return may_back(task) && reach(task->heap, end);
}

/*
 * A task that has outrun the helper is slowed in small steps: it backs what it needs now, and the
 * rest of the page as it comes to it. A virtual machine can take 30 µs over each system page.
 */
static bool back_needed(const struct heap *heap, u32 first, u32 end, size_t needed)
{
	if (needed >= UNIT_SIZE || spans_used(heap) < AHEAD_FROM)
		return back_units(heap, first, end);
	return back_run(heap, first, end, ALIGN_UP(needed, heap->header->identity.page_size));
}

static bool back_for(struct klo_task *task, u32 first, u32 end, size_t needed)
{
	const struct heap *heap = task->heap;
	STALL(task, STALL_BACKING);

	return may_back(task) &&
	       (back_needed(heap, first, end, needed) ||
		(is_worth_retrying(heap) && back_needed(heap, first, end, needed)));
}

/* Claims the units, and backs at least @needed bytes. -EAGAIN if another task has taken one. */
static int take_units(struct klo_task *task, u32 first, u32 end, size_t needed)
{
	const struct heap *heap = task->heap;

	if (end > heap_frontier(heap) && !reach_for(task, end))
		return -ENOMEM;
	if (!claim_units(heap, first, end))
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
		if (is_idle(heap, first))
			err = take_units(task, first, first + 1, needed);
	}
	while (err == -EAGAIN) {
		first = (may_back(task) ? find_gap : find_idle)(heap, count);
		err = first == NO_UNIT ? -ENOMEM : take_units(task, first, first + count, needed);
	}
	if (!may_back(task))
		task->lacks_backing = err;
	else if (count == 1)
		ask_for_backing(task);
	return err ? NO_UNIT : first;
}

u32 span_take(struct klo_task *task, size_t bytes)
{
	const u32 count = (u32)DIV_ROUND_UP(bytes, UNIT_SIZE);
	const struct heap *heap = task->heap;
	u32 first;

	set_in_spans(task, true);
	if (charge(task, count)) {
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

		unback_if_hollow(heap, unit);
		row_fill(heap, ROW_USED, false, unit, unit + count);
		refund(heap, count);
		if (count == 1 && task->released_count < RECENT_UNITS)
			task->released[task->released_count++] = unit;
		trim_if_idle(task);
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
	if (charge(task, end - first)) {
		done = !take_units(task, first, end, SIZE_MAX);
		if (done)
			store_relaxed(&page->units, count);
		else
			refund(heap, end - first);
	}
	set_in_spans(task, false);
	return done;
}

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

s64 spans_count_holes(const struct heap *heap)
{
	u32 limit = load_relaxed(&heap->header->spans.has_had_holes) ? heap_frontier(heap) : 0;
	s64 bytes = 0;

	for (u32 unit = 0; unit < limit; unit++)
		bytes += hole_bytes(heap, load_relaxed(&unit_page(heap, unit)->holes));
	return bytes;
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
			unback_if_hollow(heap, unit + (u32)__builtin_ctzll(bits));
		fetch_and(row_word(heap, ROW_USED, unit), ~damage->lost[unit / 64], SEQ_CST);
		row_reopen(heap, ROW_USED, unit);
	}
	set_in_spans(task, false);
}
