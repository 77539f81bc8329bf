// SPDX-License-Identifier: MIT
/*
 * Making room in a full heap. That takes time in proportion to the heap, so in a large one it is not
 * repeated while nothing has happened that could change its result.
 */
#include "heap/attendant.h"
#include "heap/collect/collector.h"
#include "heap/helper.h"

/* The second collection takes what other tasks dropped during the first, or have not got round to. */
#define COLLECTIONS 2
/* Up to this many units, a search is always made. */
#define SMALL_CAP 256
/* Where garbage can arise unseen, refusals are quick for this many times as long as a search took. */
#define REST_FACTOR 64
#define REST_MAX_NS (10 * NS_PER_SECOND)

static bool anyone_has_pending(const struct heap *heap)
{
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		const struct klo_task *task = heap_task(heap, slot);

		if (load_relaxed(&task->state) != TASK_FREE && has_pending(task))
			return true;
	}
	return false;
}

/*
 * Counts show all that is freed, but nothing shows that a cycle has become garbage. So where there may
 * be cycles, the refusal after the first is searched for too: its caller may have dropped one.
 */
static bool search_is_futile(struct klo_task *task)
{
	const struct heap *heap = task->heap;
	const struct full_state *full = &heap->header->full;
	const struct gc_state *gc = &heap->header->gc;
	u32 refusals = load_relaxed(&full->refusals);

	if (!refusals || heap->header->cap_units <= SMALL_CAP)
		return false;
	if (heap->ops->recover)
		heap->ops->recover(task);
	if (load_relaxed(&gc->death_pending) || load_relaxed(&gc->collector) ||
	    anyone_has_pending(heap))
		return false;
	return !gc_may_find_garbage(heap) ||
	       (refusals > 1 && stamp_is_ahead(load_relaxed(&full->rest_until), REST_MAX_NS));
}

static void *tidy_and_take(struct klo_task *task, size_t bytes)
{
	void *object;

	frees_await(task);
	bins_flush(task);
	pages_gather(task);
	object = block_take(task, bytes);
	if (object)
		return object;
	pages_hollow(task);
	return block_take(task, bytes);
}

/* Returns the error of a collection that could not be made. */
static int search(struct klo_task *task, size_t bytes, void **object)
{
	int err = 0;

	*object = tidy_and_take(task, bytes);
	if (!*object && gc_await_collection(task))
		*object = tidy_and_take(task, bytes);
	for (int i = 0; !*object && !err && i < COLLECTIONS; i++) {
		err = gc_collect_quietly(task, i > 0);
		*object = tidy_and_take(task, bytes);
	}
	return err;
}

/* The little that was freed since the search is left to the helper. */
static void *take_without_search(struct klo_task *task, size_t bytes)
{
	struct heap_header *header = task->heap->header;
	u64 given = load_relaxed(&header->full.given);

	if (given - load_relaxed(&header->full.given_seen) >= UNIT_SIZE) {
		store_relaxed(&header->full.given_seen, given);
		store_relaxed(&header->spans.wants_gathering, true);
		store_relaxed(&header->spans.wants_hollowing, true);
		helper_call(task);
	}
	return block_take(task, bytes);
}

void *full_heap_take(struct klo_task *task, size_t bytes)
{
	struct full_state *full = &task->heap->header->full;
	u64 started = monotonic_ns();
	void *object;

	bins_flush(task);
	if (search_is_futile(task))
		return take_without_search(task, bytes);
	if (task_is_real_time(task))
		return attendant_allocate(task, bytes);
	if (search(task, bytes, &object) || object) {
		store_relaxed(&full->refusals, 0);
		return object;
	}
	store_relaxed(&full->given, 0);
	store_relaxed(&full->given_seen, 0);
	store_relaxed(&full->rest_until,
		      stamp_now() + min((monotonic_ns() - started) * REST_FACTOR, REST_MAX_NS));
	store_relaxed(&full->refusals, min(load_relaxed(&full->refusals) + 1, 2U));
	return NULL;
}
