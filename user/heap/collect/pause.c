// SPDX-License-Identifier: MIT
/*
 * Stopping the run, and getting it going again whatever becomes of the collector. The status moves
 * only from an expected value, whose payload is the collector's slot and the attempt's number.
 * selftests/model/pause.pml is a model of this.
 */
#include <sched.h>

#include "base/cancellation.h"
#include "heap/attendant.h"
#include "heap/collect/collector.h"

#define PAYLOAD_SLOT_BITS 10
#define SPIN_NS (20 * NS_PER_US)
#define ANSWER_NS (100 * NS_PER_US)
#define SIT_OUT_SPIN_NS (60 * NS_PER_US)
#define REAL_TIME_SIT_OUT_SPIN_NS (500 * NS_PER_US)
#define YIELD_NS (200 * NS_PER_US)
/* Deadlines double with each failure, since a task may only be waiting for a CPU. */
#define FIRST_DEADLINE_NS (2 * NS_PER_MS)
#define DEADLINE_DOUBLINGS 5U
#define INSISTENT_DOUBLINGS 10U
#define STALL_DOUBLINGS 5U
#define WATCH_NS (10 * NS_PER_MS)
#define NAP_NS (500 * NS_PER_US)

static_assert(KLO_MAX_TASKS <= BIT(PAYLOAD_SLOT_BITS), "a payload holds a slot");

static bool status_is_collecting(u64 status)
{
	return status_is_pause(status) || KLO_GC_TAG(status) == KLO_GC_IN_CONCURRENT_GC;
}

/* On success, *@status is the new status. */
static int step(struct heap *heap, enum klo_gc_op op, u64 payload, u64 *status)
{
	u64 seen = *status;

	if (backend_gc_transition(&heap->backend, op, op == KLO_GC_SET_NOT_IN_GC ? 0 : payload,
				  &seen))
		return -EAGAIN;
	*status = klo_gc_next(seen, op, payload);
	return 0;
}

static void void_phase(const struct heap *heap)
{
	union gc_phase phase = gc_phase(heap), idle;

	do {
		if (phase.stage == STAGE_IDLE)
			return;
		if (phase.stage != STAGE_STOPPING)
			store_relaxed(&heap->header->spans.wants_gathering, true);
		idle = phase;
		idle.stage = STAGE_IDLE;
	} while (!try_cmpxchg(&heap->header->gc.phase, &phase.word, idle.word, SEQ_CST));
}

/* Voids the attempt that @status belongs to, and only then lets the others run, by legal steps. */
static void end_attempt(struct heap *heap, u64 status)
{
	static const enum klo_gc_op way_out[] = {
		[KLO_GC_IN_CONCURRENT_GC] = KLO_GC_TRY_REQUEST_PAUSE,
		[KLO_GC_PAUSE_REQUESTED] = KLO_GC_SET_IN_PAUSE,
		[KLO_GC_IN_PAUSE] = KLO_GC_SET_NOT_IN_GC,
	};
	u64 payload = KLO_GC_PAYLOAD(status);

	void_phase(heap);
	while (status_is_collecting(status) && KLO_GC_PAYLOAD(status) == payload) {
		step(heap, way_out[KLO_GC_TAG(status)], payload, &status);
		status = backend_gc_status(&heap->backend);
	}
	tasks_signal(heap);
}

/* Doubles @ns for each of *@count, but at most @most times. */
static u64 doubled(u64 ns, const u32 *count, u32 most)
{
	return ns << min(load_relaxed(count), most);
}

static bool is_dead(const struct heap *heap, u64 id)
{
	return id && backend_task_dead(&heap->backend, task_id_unpack(id));
}

bool collector_is_stalled(const struct heap *heap, u64 ns)
{
	return !stamp_is_within(load_relaxed(&heap->header->gc.heartbeat), ns);
}

/* A status that outlives its collector's hold belongs to one that another task is ending. */
bool collector_watch(struct klo_task *task, u64 stall_ns)
{
	struct heap *heap = task->heap;
	u64 status = backend_gc_status(&heap->backend);
	u64 collector = load_acquire(&heap->header->gc.collector);

	if (!status_is_collecting(status) && gc_phase(heap).stage == STAGE_IDLE)
		return false;
	if (!is_dead(heap, collector) && !collector_is_stalled(heap, stall_ns))
		return false;
	end_attempt(heap, status);
	return true;
}

bool collector_try_lock(struct klo_task *task)
{
	struct heap *heap = task->heap;
	u64 holder = load_relaxed(&heap->header->gc.collector);

	/* Pairs with collector_unlock(). */
	if ((holder && !is_dead(heap, holder)) ||
	    !try_cmpxchg(&heap->header->gc.collector, &holder, task_id_pack(task->id), ACQUIRE))
		return false;
	task->collecting = true;
	gc_heartbeat(heap);
	if (holder) {
		/* It may have taken the note that a survey is needed, and not finished that. */
		store_relaxed(&heap->header->spans.suspect, true);
		end_attempt(heap, backend_gc_status(&heap->backend));
	}
	return true;
}

void collector_unlock(struct klo_task *task)
{
	task->collecting = false;
	store_release(&task->heap->header->gc.collector, 0);
}

void collector_recover(struct klo_task *task, const struct klo_task *dead)
{
	if (load_relaxed(&task->heap->header->gc.collector) == task_id_pack(dead->id) &&
	    collector_try_lock(task))
		collector_unlock(task);
}

static void wait_for_change(struct klo_task *task, u64 status, u64 timeout_ns)
{
	const struct backend_wait wait = {
		.timeout_ns = timeout_ns,
		.owner = task_id_unpack(load_relaxed(&task->heap->header->gc.collector)),
	};

	backend_gc_wait(task_backend(task), status, &wait);
}

/* Pairs with task_park(), or with the death. */
static bool is_running(const struct heap *heap, const struct klo_task *other)
{
	return load_acquire(&other->state) == TASK_RUNNING &&
	       !backend_task_dead(&heap->backend, other->id);
}

/* A straggler or the collector, so the pause cannot end until it has a CPU. */
static bool lacks_cpu(const struct heap *heap, u32 slot)
{
	return backend_off_cpu(&heap->backend, slot) && is_running(heap, heap_task(heap, slot));
}

void pause_sit_out(struct klo_task *task, u64 status)
{
	const struct heap *heap = task->heap;
	u64 stall_ns = doubled(STALL_NS, &heap->header->gc.failures, STALL_DOUBLINGS);
	u64 spin_until = monotonic_ns() +
			 (task_is_real_time(task) ? REAL_TIME_SIT_OUT_SPIN_NS : SIT_OUT_SPIN_NS);
	STALL(task, STALL_PAUSE);

	for (u32 round = 0; status_is_pause(status); round++) {
		/* One slot a round, so that a large run sees the pause end as soon as a small one. */
		if (lacks_cpu(heap, round % heap_slot_limit(heap)))
			spin_until = 0;
		if (monotonic_ns() < spin_until)
			cpu_relax();
		else if (!collector_watch(task, stall_ns))
			wait_for_change(task, status, WATCH_NS);
		status = backend_gc_status(&heap->backend);
	}
}

void gc_nap_for(struct klo_task *task, u64 ns)
{
	task_park(task);
	wait_for_change(task, backend_gc_status(task_backend(task)), ns);
	collector_watch(task, MARKING_STALL_NS);
	task_unpark(task);
}

void gc_nap(struct klo_task *task)
{
	gc_nap_for(task, NAP_NS);
}

/* It has not polled since, so there is no use in stopping the others for it again. */
bool late_task_is_still_late(struct klo_task *task)
{
	u64 late = load_relaxed(&task->heap->header->gc.late);
	const struct klo_task *other = heap_task(task->heap, task_id_unpack(late).slot);

	if (!late)
		return false;
	if (other != task && task_id_pack(other->id) == late && is_running(task->heap, other) &&
	    load_relaxed(&other->signals) & SIGNAL_GC)
		return true;
	try_cmpxchg(&task->heap->header->gc.late, &late, 0, RELAXED);
	return false;
}

/* Pairs with take_signal(). */
static bool has_not_answered(const struct heap *heap, const struct klo_task *other)
{
	return load_acquire(&other->signals) & SIGNAL_GC && is_running(heap, other);
}

/* The roll call would wait out the others' time slices for a task that runs as soon as they stop. */
static bool has_no_excuse(const struct heap *heap, const struct klo_task *other)
{
	return !backend_preempted(&heap->backend, other->id.slot) && has_not_answered(heap, other);
}

/* A stranger may get the CPU instead, and the others are then held in vain, until the deadline. */
static bool may_excuse(const struct heap *heap)
{
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		if (task_is_real_time(heap_task(heap, slot)))
			return false;
	}
	return !load_relaxed(&heap->header->gc.misses);
}

typedef bool lateness(const struct heap *heap, const struct klo_task *other);

static int wait_for_task(struct pause *pause, struct klo_task *other, lateness *is_late,
			 u64 deadline)
{
	static const struct timespec moment = { .tv_nsec = 50 * NS_PER_US };
	struct heap *heap = pause->task->heap;

	while (is_late(heap, other)) {
		u64 waited = monotonic_ns() - pause->started;

		if (waited > deadline && is_late(heap, other)) {
			store_relaxed(&heap->header->gc.late, task_id_pack(other->id));
			return -EAGAIN;
		}
		if (waited < SPIN_NS && !backend_off_cpu(&heap->backend, other->id.slot)) {
			cpu_relax();
			continue;
		}
		gc_heartbeat(heap);
		if (!backend_yield_to(&heap->backend, other->id) && waited < YIELD_NS)
			sched_yield();
		/* The scheduler may go on preferring this task to the one that it yields to. */
		if (waited >= YIELD_NS && is_late(heap, other)) {
			NO_CANCELLATION();

			nanosleep(&moment, NULL);
		}
	}
	return 0;
}

/* The deadline doubles with each of *@failures. */
static int wait_for_others(struct pause *pause, lateness *is_late, const u32 *failures)
{
	struct heap *heap = pause->task->heap;
	u64 deadline = doubled(FIRST_DEADLINE_NS, failures,
			       pause->task->insists ? INSISTENT_DOUBLINGS : DEADLINE_DOUBLINGS);

	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		if (slot != pause->task->id.slot &&
		    wait_for_task(pause, heap_task(heap, slot), is_late, deadline)) {
			fetch_add(&heap->header->gc.pauses_given_up, 1, RELAXED);
			return -EAGAIN;
		}
	}
	return 0;
}

bool task_is_alone(const struct klo_task *task)
{
	for (u32 slot = 0; slot < heap_slot_limit(task->heap); slot++) {
		const struct klo_task *other = heap_task(task->heap, slot);

		if (other != task && load_acquire(&other->state) != TASK_FREE)
			return false;
	}
	return true;
}

/* Pairs with task_start_fencing(). */
static bool lacks_fence(const struct klo_task *task, const struct klo_task *other)
{
	return other != task && load_acquire(&other->state) != TASK_FREE &&
	       !(load_acquire(&other->signals) & SIGNAL_FENCE) &&
	       !backend_task_dead(task_backend(task), other->id);
}

static bool all_others_fence(const struct klo_task *task)
{
	for (u32 slot = 0; slot < heap_slot_limit(task->heap); slot++) {
		if (lacks_fence(task, heap_task(task->heap, slot)))
			return false;
	}
	return true;
}

static bool all_others_fence_soon(const struct klo_task *task)
{
	const u64 until = monotonic_ns() + ANSWER_NS;

	while (!all_others_fence(task)) {
		if (monotonic_ns() > until)
			return false;
		cpu_relax();
	}
	return true;
}

/*
 * A task that unparks very often does so with no fence, and could then miss a pause's signal while
 * it still seems parked. So each such task is first signalled to fence again, which it does until
 * the collector's lock is free. The barrier is for those that do not answer: after it, they see the
 * signal when they next unpark. It may take milliseconds, and so comes before anyone is stopped.
 */
static int make_others_fence(struct klo_task *task)
{
	struct heap *heap = task->heap;

	fence(SEQ_CST); /* follows the collector's lock, and pairs with try_stop_fencing() */
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		if (lacks_fence(task, heap_task(heap, slot)))
			task_request_poll(heap_task(heap, slot));
	}
	if (all_others_fence_soon(task))
		return 0;
	if (backend_barrier(&heap->backend))
		return -EAGAIN;
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		if (lacks_fence(task, heap_task(heap, slot)))
			fetch_or(&heap_task(heap, slot)->signals, SIGNAL_FENCE, RELAXED);
	}
	return 0;
}

/*
 * Asks each running task to poll, and stops none. So a task that is stopped, or is in a long loop
 * without polls, delays only the collector. No pause relies on this for its safety.
 */
static int call_the_roll(struct pause *pause)
{
	struct heap *heap = pause->task->heap;

	gc_heartbeat(heap);
	pause->started = monotonic_ns();
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		if (slot != pause->task->id.slot && is_running(heap, heap_task(heap, slot)))
			task_request_poll(heap_task(heap, slot));
	}
	return wait_for_others(pause, may_excuse(heap) ? has_no_excuse : has_not_answered,
			       &heap->header->gc.failures);
}

/* A task that attaches later starts with the signal set, and reads the status after a fence. */
static int stop_others(struct pause *pause, u64 payload)
{
	struct heap *heap = pause->task->heap;

	if (call_the_roll(pause))
		return -EAGAIN;
	gc_heartbeat(heap);
	pause->started = monotonic_ns();
	if (step(heap, KLO_GC_TRY_REQUEST_PAUSE, payload, &pause->status))
		return -EAGAIN;
	tasks_signal(heap);
	fence(SEQ_CST); /* pairs with task_unpark_slow() */
	if (!wait_for_others(pause, is_running, &heap->header->gc.misses))
		return step(heap, KLO_GC_SET_IN_PAUSE, payload, &pause->status);
	fetch_add(&heap->header->gc.misses, 1, RELAXED);
	return -EAGAIN;
}

int pause_advance(struct pause *pause, enum gc_stage stage)
{
	union gc_phase from = pause->phase;

	pause->phase.stage = stage;
	if (stage == STAGE_MARKING)
		pause->phase.epoch++;
	if (stage == STAGE_SWEEPING)
		pause->phase.committed = pause->phase.epoch;
	/* Pairs with void_phase(). */
	return try_cmpxchg(&pause->task->heap->header->gc.phase, &from.word, pause->phase.word,
			   SEQ_CST) ?
		       0 :
		       -EAGAIN;
}

/* A task that died while it was parked has left whole objects, until its recovery marks it. */
bool undo_is_due(const struct heap *heap)
{
	for (u32 slot = 0; heap->ops->awaits_undo && slot < heap_slot_limit(heap); slot++) {
		const struct klo_task *other = heap_task(heap, slot);
		const u8 state = load_acquire(&other->state); /* pairs with heap_task_died() */

		if ((state == TASK_RUNNING || state == TASK_DEAD) &&
		    backend_task_dead(&heap->backend, other->id) && heap->ops->awaits_undo(other))
			return true;
	}
	return false;
}

int pause_begin(struct pause *pause, struct klo_task *task)
{
	struct heap *heap = task->heap;
	u64 attempt = fetch_add(&heap->header->gc.attempts, 1, RELAXED) + 1;

	*pause = (struct pause){ task, KLO_GC_NOT_IN_GC, gc_phase(heap), 0 };
	if (gc_is_disabled(heap))
		return -EPERM;
	task_follow_phase(task);
	task_publish_roots(task);
	if (make_others_fence(task) || pause_advance(pause, STAGE_STOPPING) ||
	    stop_others(pause, (attempt << PAYLOAD_SLOT_BITS | task->id.slot) & KLO_GC_PAYLOAD_MAX))
		return -EAGAIN;
	return undo_is_due(heap) ? -EAGAIN : 0;
}

int pause_again(struct pause *pause)
{
	return stop_others(pause, KLO_GC_PAYLOAD(pause->status));
}

/* The collector has no signal to take: it follows the phase here. */
static void run_on(struct klo_task *task)
{
	fetch_and(&task->signals, ~SIGNAL_GC, SEQ_CST);
	task_follow_phase(task);
	if (task->heap->ops->polled)
		task->heap->ops->polled(task);
}

int pause_resume(struct pause *pause, enum klo_gc_op op)
{
	struct heap *heap = pause->task->heap;
	u64 ended = monotonic_ns();

	gc_heartbeat(heap);
	if (step(heap, op, KLO_GC_PAYLOAD(pause->status), &pause->status))
		return -EAGAIN;
	if (pause->phase.stage != STAGE_IDLE)
		stats_add_pause(heap, ended - pause->started);
	run_on(pause->task);
	return 0;
}

void pause_abandon(struct pause *pause)
{
	struct heap *heap = pause->task->heap;

	end_attempt(heap, backend_gc_status(&heap->backend));
	run_on(pause->task);
}
