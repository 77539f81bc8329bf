// SPDX-License-Identifier: MIT
/* One collection from start to end, and when and by whom one is run. */
#include <stdlib.h>

#include "heap/alloc.h"
#include "heap/attendant.h"
#include "heap/collect/collector.h"
#include "heap/helper.h"
#include "heap/share.h"

/* Slots that the last pause may mark. With more to do, it lets the others run and tries again. */
#define PAUSE_BUDGET 1024UL
#define PAUSE_ROUNDS_MAX 16
/* Slots that are marked in about the time that a thread takes to start. */
#define QUICK_WORK 8192

/* All in units. */
#define GROWTH_MIN 64
#define INLINE_HEAP_MAX 256
#define THROTTLE_MIN 256
#define TRIM_MIN 128

#define UNCOUNTED_MIN (1ULL << 20)
#define NEW_TYPE_BYTES_MAX (TYPE_SPACE_SIZE / 16)
#define RETRY_NS (4 * NS_PER_MS)
#define RETRY_DOUBLINGS 7U
/* After a collection, deaths alone cause no other for this many times as long as it took. */
#define DEATH_REST_FACTOR 8
#define DEATH_REST_MAX_NS (5 * NS_PER_SECOND)
/* The nap of a task that outruns the collector, for each unit. It doubles as the lead grows. */
#define THROTTLE_NAP_NS (16 * NS_PER_US)
#define THROTTLE_DOUBLINGS 6

static struct gc_state *gc_state(const struct klo_task *task)
{
	return &task->heap->header->gc;
}

/* Growth by a factor keeps the cost of marking in proportion to that of allocating. */
void gc_set_trigger(struct heap *heap, bool fruitless)
{
	struct gc_state *gc = &heap->header->gc;
	s32 used = spans_used(heap);
	s32 live = (s32)(load_relaxed(&gc->live) >> UNIT_SHIFT);
	s32 step = max(fruitless ? 3 * used : live, GROWTH_MIN);

	step = min(step, max(spans_room(heap) / 2, 4));
	store_relaxed(&gc->trigger, used + step);
	store_relaxed(&gc->throttle, used + step + max(step, THROTTLE_MIN));
}

static void collection_free(struct collection *collection)
{
	marks_free(&collection->marks);
	types_survey_free(&collection->types);
	free(collection->damage.lost);
}

/* Puts back the notes that it took. */
void collection_abandon(struct collection *collection)
{
	struct heap_header *header = collection->pause.task->heap->header;

	pause_abandon(&collection->pause);
	if (collection->took_death)
		store_relaxed(&header->gc.death_pending, true);
	if (collection->damage.lost)
		store_relaxed(&header->spans.suspect, true);
	collection_free(collection);
}

static int fail_collection(struct collection *collection, int err)
{
	struct gc_state *gc = gc_state(collection->pause.task);
	u32 failures = fetch_add(&gc->failures, err == -EAGAIN, RELAXED);

	store_relaxed(&gc->not_before, stamp_now() + (RETRY_NS << min(failures, RETRY_DOUBLINGS)));
	collection_abandon(collection);
	return err;
}

static void forfeit_pending(const struct heap *heap)
{
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		struct klo_task *task = heap_task(heap, slot);

		/* Pairs with task_park(). */
		if (load_acquire(&task->state) != TASK_FREE && task->pending) {
			store_relaxed(&heap->header->gc.has_leaked, true);
			task->pending_forfeit = true;
		}
	}
}

/* A death from here on leaves a note for the next collection. */
static int survey_damage(struct collection *collection)
{
	struct heap *heap = collection->pause.task->heap;

	if (!exchange(&heap->header->spans.suspect, false, ACQUIRE) || /* see heap_task_recover() */
	    !span_survey(heap, &collection->damage))
		return 0;
	store_relaxed(&heap->header->spans.suspect, true);
	return -ENOMEM;
}

static int take_snapshot(struct collection *collection)
{
	struct pause *pause = &collection->pause;
	struct heap *heap = pause->task->heap;

	collection->took_death = exchange(&heap->header->gc.death_pending, false, RELAXED);
	if (collection->damage.lost)
		span_confirm(heap, &collection->damage);
	if (pause_advance(pause, STAGE_MARKING))
		return -EAGAIN;
	if (pause->task->desperate)
		forfeit_pending(heap);
	marks_take_roots(&collection->marks, pause->phase);
	return pause_resume(pause, KLO_GC_SET_IN_CONCURRENT_GC);
}

/* By the collector. On failure there is nothing to abandon. */
int collection_begin(struct collection *collection, struct klo_task *task)
{
	int err;

	*collection = (struct collection){ .pause.task = task };
	err = survey_damage(collection)				   ?:
		      types_survey(task->heap, &collection->types) ?:
		      marks_init(&collection->marks, task);
	if (!err)
		err = pause_begin(&collection->pause, task);
	if (!err)
		err = take_snapshot(collection);
	if (err)
		return fail_collection(collection, err);
	if (collection->damage.lost) {
		span_repair(task, &collection->damage);
		free(collection->damage.lost);
		collection->damage.lost = NULL;
	}
	return 0;
}

/* Returns in the last pause. What can still be recorded only shrinks, but may be recorded again. */
static int finish_marking(struct collection *collection)
{
	struct marks *marks = &collection->marks;

	for (u32 round = 0;; round++) {
		/* The second pass takes what was recorded during the first, which was long. */
		for (int pass = 0; pass < 2; pass++)
			marks_advance(marks, UINT64_MAX);
		if (marks->failed || pause_again(&collection->pause))
			return -EAGAIN;
		if (marks_advance(marks, round < PAUSE_ROUNDS_MAX ? PAUSE_BUDGET << round / 2 :
								    UINT64_MAX))
			return 0;
		if (pause_resume(&collection->pause, KLO_GC_SET_IN_CONCURRENT_GC))
			return -EAGAIN;
	}
}

static int commit_marks(struct collection *collection)
{
	struct klo_task *task = collection->pause.task;

	store_relaxed(&gc_state(task)->unswept, true);
	if (pause_advance(&collection->pause, STAGE_SWEEPING))
		return -EAGAIN;
	collection->marks.phase = collection->pause.phase;
	marks_clamp_counts(&collection->marks);
	if (task->heap->ops->prune)
		task->heap->ops->prune(task, &collection->marks);
	if (pause_resume(&collection->pause, KLO_GC_SET_NOT_IN_GC))
		return -EAGAIN;
	if (task->heap->ops->pruned)
		task->heap->ops->pruned(task);
	return 0;
}

int collection_finish(struct collection *collection)
{
	struct klo_task *task = collection->pause.task;
	struct gc_state *gc = gc_state(task);
	s64 freed;

	if (finish_marking(collection) || commit_marks(collection))
		return fail_collection(collection, -EAGAIN);
	types_sweep(task->heap, &collection->types, collection->marks.types_seen,
		    collection->marks.phase.epoch);
	freed = sweep(task, &collection->marks);
	if (freed < 0 || pause_advance(&collection->pause, STAGE_IDLE))
		return fail_collection(collection, -EAGAIN);
	pages_note_given(task, (u64)freed);
	store_relaxed(&gc->unswept, false);
	store_relaxed(&gc->live, collection->marks.live);
	store_relaxed(&gc->was_quick, collection->marks.work < QUICK_WORK);
	store_relaxed(&gc->uncounted_bytes, 0);
	store_relaxed(&gc->failures, min(load_relaxed(&gc->failures), 16U) / 2);
	store_relaxed(&gc->misses, min(load_relaxed(&gc->misses), 16U) / 2);
	store_relaxed(&gc->not_before, 0);
	fetch_add(&gc->collections, 1, RELAXED);
	store_release(&gc->finished, (u32)collection->marks.phase.epoch); /* see gc_insist() */
	gc_set_trigger(task->heap, (u64)freed < collection->marks.live / 8);
	collection_free(collection);
	return 0;
}

static int collect(struct klo_task *task, void *unused)
{
	struct collection collection;
	u64 started = monotonic_ns();
	int err = collection_begin(&collection, task);
	u64 rest;

	(void)unused;
	if (!err)
		err = collection_finish(&collection);
	rest = min((monotonic_ns() - started) * DEATH_REST_FACTOR, DEATH_REST_MAX_NS);
	store_relaxed(&gc_state(task)->rest_until, stamp_now() + rest);
	return err;
}

static void recover_the_dead(struct klo_task *task)
{
	if (task->heap->ops->recover)
		task->heap->ops->recover(task);
}

static int attempt_insistently(struct klo_task *task,
			       int (*attempt)(struct klo_task *task, void *arg), void *arg)
{
	int err;

	task->insists = true;
	err = attempt(task, arg);
	task->insists = false;
	collector_unlock(task);
	return err;
}

/* Would a pause only be given up? */
static bool must_wait(struct klo_task *task)
{
	return late_task_is_still_late(task) || undo_is_due(task->heap);
}

/* The caller's patience runs only while a late task, a recovery or the collector is in the way. */
int gc_insist(struct klo_task *task, int (*attempt)(struct klo_task *task, void *arg), void *arg)
{
	bool any_will_do = attempt == collect && !task->desperate;
	u64 give_up = monotonic_ns() + PATIENCE_NS;
	u32 epoch = gc_phase(task->heap).epoch;

	gc_stress_end(task);
	if (task->collecting)
		return -EDEADLK;
	for (u32 attempts = 0;;) {
		u64 started = monotonic_ns();

		/* Pairs with collection_finish(). */
		if (any_will_do && load_acquire(&gc_state(task)->finished) > epoch)
			return 0;
		recover_the_dead(task);
		if (gc_is_disabled(task->heap))
			return -EPERM;
		if (!must_wait(task) && collector_try_lock(task)) {
			int err = attempt_insistently(task, attempt, arg);

			if (err != -EAGAIN || ++attempts == ATTEMPTS_MAX)
				return err;
			give_up = started + PATIENCE_NS;
		} else if (load_relaxed(&gc_state(task)->collector) &&
			   !collector_is_stalled(task->heap, STALL_NS) &&
			   !load_relaxed(&gc_state(task)->late)) {
			give_up = started + PATIENCE_NS;
		}
		if (started > give_up)
			return -ETIMEDOUT;
		gc_nap(task);
	}
}

int gc_fail(struct klo_task *task, int err)
{
	u64 late = load_relaxed(&gc_state(task)->late);
	u64 culprit = late ? late : load_relaxed(&gc_state(task)->collector);

	if (err == -ENOMEM)
		return task_fail_private_memory(task);
	if (err == -EPERM)
		return task_fail(task, ERROR_LIMIT, "the collector is disabled");
	if (!culprit)
		return task_fail(task, ERROR_LIMIT, "the run could not be paused");
	return task_fail(task, ERROR_LIMIT,
			 "the run could not be paused: task %u is stopped, or does not respond",
			 task_id_unpack(culprit).slot);
}

int gc_collect_quietly(struct klo_task *task, bool forfeit)
{
	int err;

	task->desperate = forfeit;
	err = gc_insist(task, collect, NULL);
	task->desperate = false;
	return err;
}

/* Changes while a live task frees what it took from another, and is 0 if none does. */
static u64 others_progress(const struct klo_task *task)
{
	u64 sum = 0;

	for (u32 slot = 0; slot < heap_slot_limit(task->heap); slot++) {
		const struct klo_task *other = heap_task(task->heap, slot);
		u32 steps = __atomic_load_n(&other->help_steps,
					    SEQ_CST); /* see release_handed_over() */

		if (steps % 2 && load_relaxed(&other->state) != TASK_FREE &&
		    !backend_task_dead(task_backend(task), other->id))
			sum += steps;
	}
	return sum;
}

void frees_await(struct klo_task *task)
{
	u64 seen = 0, give_up = 0, progress;

	while (release_handed_over(task))
		task_safepoint(task);
	while ((progress = others_progress(task))) {
		if (progress != seen)
			give_up = monotonic_ns() + MARKING_STALL_NS;
		else if (monotonic_ns() > give_up)
			break;
		seen = progress;
		gc_nap(task);
	}
}

int gc_collect(struct klo_task *task)
{
	int err;

	frees_await(task);
	err = gc_collect_quietly(task, false);
	if (err)
		return gc_fail(task, err);
	if (spans_idle(task->heap) > TRIM_MIN)
		heap_trim(task);
	return 0;
}

/* Counts free everything else, so a run with no cycles, deaths or old modules never collects. */
bool gc_may_find_garbage(const struct heap *heap)
{
	const struct gc_state *gc = &heap->header->gc;

	return load_relaxed(&gc->has_cyclic_types) || load_relaxed(&gc->has_leaked);
}

static bool has_outgrown(const struct klo_task *task, const s32 *limit)
{
	return gc_may_find_garbage(task->heap) && spans_used(task->heap) > load_relaxed(limit);
}

static bool may_retry(const struct gc_state *gc)
{
	return !stamp_is_ahead(load_relaxed(&gc->not_before), RETRY_NS << RETRY_DOUBLINGS);
}

static bool is_due(const struct klo_task *task)
{
	const struct gc_state *gc = gc_state(task);
	u64 uncounted = load_relaxed(&gc->uncounted_bytes);

	if (has_outgrown(task, &gc->trigger) ||
	    load_relaxed(&gc->new_type_bytes) > NEW_TYPE_BYTES_MAX ||
	    (uncounted > UNCOUNTED_MIN && uncounted > (u64)spans_used(task->heap) * UNIT_SIZE / 8))
		return may_retry(gc);
	return load_relaxed(&gc->death_pending) && may_retry(gc) &&
	       !stamp_is_ahead(load_relaxed(&gc->rest_until), DEATH_REST_MAX_NS);
}

void gc_collect_if_due(struct klo_task *task)
{
	recover_the_dead(task);
	if (!is_due(task) || (task_is_real_time(task) && helper_call(task)))
		return;
	if (!must_wait(task) && collector_try_lock(task)) {
		STALL(task, STALL_COLLECTING);

		collect(task, NULL);
		collector_unlock(task);
	}
}

/* Marking very little costs a task that is alone less than two pauses for a helper would. */
static bool is_better_in_line(const struct klo_task *task)
{
	const struct gc_state *gc = gc_state(task);
	const struct heap *heap = task->heap;

	return load_relaxed(&gc->was_quick) && spans_used(heap) < INLINE_HEAP_MAX &&
	       task_is_alone(task);
}

static bool another_is_collecting(const struct klo_task *task)
{
	u64 collector = load_relaxed(&gc_state(task)->collector);

	return collector && !backend_task_dead(task_backend(task), task_id_unpack(collector));
}

bool gc_await_collection(struct klo_task *task)
{
	u32 finished = load_relaxed(&gc_state(task)->finished);

	if (task->collecting || !another_is_collecting(task))
		return false;
	while (another_is_collecting(task) && load_relaxed(&gc_state(task)->finished) == finished &&
	       !collector_is_stalled(task->heap, STALL_NS))
		gc_nap(task);
	if (collector_watch(task, STALL_NS))
		task_safepoint(task);
	return true;
}

void gc_gather_if_due(struct klo_task *task)
{
	bool *wanted = &task->heap->header->spans.wants_gathering;

	if (load_relaxed(wanted) && gc_phase(task->heap).stage == STAGE_IDLE &&
	    !helper_call(task) && exchange(wanted, false, RELAXED))
		pages_gather(task);
}

/* Until there can be garbage, the limit keeps ahead of the heap, to leave a first collection time. */
static void throttle(struct klo_task *task, bool is_coming)
{
	struct gc_state *gc = gc_state(task);
	s32 used = spans_used(task->heap);
	s32 lead = used - load_relaxed(&gc->throttle);

	if (!gc_may_find_garbage(task->heap) && lead > -used / 2) {
		store_relaxed(&gc->throttle, 2 * used + THROTTLE_MIN);
	} else if (lead > 0 && is_coming && !task_is_real_time(task)) {
		STALL(task, STALL_THROTTLE);

		gc_nap_for(task,
			   THROTTLE_NAP_NS << min(lead / (used / 64 + 1), THROTTLE_DOUBLINGS));
	}
}

/* The heap is about to grow. A task that outruns the collector is slowed. */
void gc_before_growth(struct klo_task *task)
{
	struct heap *heap = task->heap;
	bool is_coming;

	if (task->collecting)
		return;
	if (collector_watch(task, MARKING_STALL_NS))
		task_safepoint(task);
	is_coming = another_is_collecting(task) && !collector_is_stalled(heap, STALL_NS);
	if (is_due(task) && !another_is_collecting(task) && !late_task_is_still_late(task) &&
	    !gc_is_disabled(heap)) {
		is_coming = !is_better_in_line(task) && helper_call(task);
		if (!is_coming)
			gc_collect_if_due(task);
	}
	throttle(task, is_coming);
	gc_gather_if_due(task);
}
