// SPDX-License-Identifier: MIT
/* The memory behind the units: when it is taken from the system, and when it goes back. */
#include "heap/alloc/backing.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/cancellation.h"
#include "base/clock.h"
#include "heap/alloc.h"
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
#define IDLE_MIN 512

/* Memory that is needed again this soon after a trim is kept the next time, for a while. */
#define REGRET_NS (2 * NS_PER_SECOND)
#define ALLOWANCE_NS (10 * NS_PER_SECOND)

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

bool spans_reach(const struct heap *heap, u32 end)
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
void unit_unback_if_hollow(const struct heap *heap, u32 unit)
{
	if (likely(!load_relaxed(&unit_page(heap, unit)->holes)))
		return;
	if (row_test(heap, ROW_BACKED, unit))
		unback(heap, unit, unit + 1);
	forget_holes(heap, unit, UINT32_MAX);
}

/*
 * Gives back up to @wanted idle units in a row, the highest below *@top, which it lowers. First fit
 * needs the top last.
 */
static s32 trim_step(const struct heap *heap, s32 wanted, u32 *top)
{
	u32 end = *top, first;
	s32 done = 0;

	while (end && !unit_is_idle(heap, end - 1))
		end--;
	first = end ? end - 1 : 0;
	while (first && (s32)(end - first) < min(wanted, TRIM_STEP) &&
	       unit_is_idle(heap, first - 1))
		first--;
	*top = first;
	if (first == end || !units_claim(heap, first, end))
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
void spans_trim_if_idle(struct klo_task *task)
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
	/* A small heap is backed by whole units, which are left unmapped: that would clear each page. */
	const bool maps = load_relaxed(&heap->header->spans.backed) + count > AHEAD_FROM;

	make_way(heap, count);
	return maps ? back_and_map(heap, start, size) : !heap_back(heap, start, size);
}

/* After a failure to back: idle memory may be what fills the file system. False if there was none. */
static bool trim_all(const struct heap *heap)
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

void spans_ask_for_backing(struct klo_task *task)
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

	if (!spans_reach(heap, first + count))
		return false;
	end = row_find(heap, ROW_USED, true, first + 1, first + count);
	set_in_spans(task, true);
	if (units_claim(heap, first, end)) {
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
		if (spans_reach(heap, min(from + (u32)lacking, heap->unit_count)))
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

/*
 * A task that has outrun the helper is slowed in small steps: it backs what it needs now, and the
 * rest of the page as it comes to it. A virtual machine can take 30 µs over each system page.
 */
static bool back_needed(const struct heap *heap, u32 first, u32 end, size_t needed)
{
	const s32 used = spans_used(heap);

	/* Past the cap, addresses are what is short, and each page that starts with holes takes more. */
	if (needed >= UNIT_SIZE || used < AHEAD_FROM || used > (s32)heap->header->cap_units)
		return back_units(heap, first, end);
	return back_run(heap, first, end, ALIGN_UP(needed, heap->header->identity.page_size));
}

bool units_back(const struct heap *heap, u32 first, u32 end, size_t needed)
{
	return back_needed(heap, first, end, needed) ||
	       (trim_all(heap) && back_needed(heap, first, end, needed));
}

bool unit_fill_holes(const struct heap *heap, u32 unit, size_t start, size_t end)
{
	char *from = unit_start(heap, unit) + start;

	if (!back_bytes(heap, from, end - start) &&
	    !(trim_all(heap) && back_bytes(heap, from, end - start)))
		return false;
	forget_holes(heap, unit, system_pages_over(heap, start, end));
	return true;
}

s64 spans_count_holes(const struct heap *heap)
{
	u32 limit = load_relaxed(&heap->header->spans.has_had_holes) ? heap_frontier(heap) : 0;
	s64 bytes = 0;

	for (u32 unit = 0; unit < limit; unit++)
		bytes += hole_bytes(heap, load_relaxed(&unit_page(heap, unit)->holes));
	return bytes;
}
