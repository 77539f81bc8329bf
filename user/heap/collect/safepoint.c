// SPDX-License-Identifier: MIT
/* A task's side of a pause, and of the other requests that reach it through its poll word. */
#include "heap/collect/collector.h"
#include "heap/collect/trace.h"

/* A task stops fencing after so many unparks without a signal or a sleep: a few microseconds' worth. */
#define FENCED_UNPARKS 1024

void task_request_poll(struct klo_task *target)
{
	/* Pairs with take_signal(), which resets the poll word before it takes the signal. */
	fetch_or(&target->signals, SIGNAL_GC, SEQ_CST);
	store_release(&target->poll, POLL_REQUESTED);
}

void tasks_signal(const struct heap *heap)
{
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		/* Pairs with heap_task_init(). */
		if (load_acquire(&heap_task(heap, slot)->state) != TASK_FREE)
			task_request_poll(heap_task(heap, slot));
	}
}

void task_cancel(struct heap *heap, struct klo_task *target)
{
	exchange(&target->cancelled, true, SEQ_CST); /* pairs with reset_poll() */
	store_release(&target->poll, POLL_REQUESTED);
	backend_interrupt(&heap->backend, target->id);
}

/* Whoever asks for a poll stores the reason first, so one of the two sides sees the other. */
static void reset_poll(struct klo_task *task)
{
	store_relaxed(&task->poll, task->stack_limit);
	fence(SEQ_CST); /* pairs with task_request_poll() and task_cancel() */
	if (task_is_cancelled(task) || load_relaxed(&task->signals) & SIGNAL_GC)
		store_relaxed(&task->poll, POLL_REQUESTED);
}

void task_clear_cancel(struct klo_task *task)
{
	if (!task_is_cancelled(task))
		return;
	store_relaxed(&task->cancelled, false);
	reset_poll(task);
}

u64 task_set_stack_limit(struct klo_task *task, u64 limit)
{
	u64 old = task->stack_limit;
	u64 seen = old;

	task->stack_limit = limit;
	try_cmpxchg(&task->poll, &seen, limit, RELAXED);
	return old;
}

/*
 * Blocks in a bin are not marked. A task that runs during a marking gives them back first. One
 * that was parked throughout has lost them to the sweep.
 */
void task_follow_phase(struct klo_task *task)
{
	union gc_phase phase = gc_phase(task->heap);
	bool marking = phase.stage == STAGE_MARKING;
	bool is_new = phase.epoch != task->epoch;

	if (task->pending_forfeit) {
		task->pending_forfeit = false;
		task->pending = 0;
	}
	if (!is_new && marking == task->marking)
		return;
	if (phase.committed > task->epoch)
		bins_reset(task);
	task->epoch = phase.epoch;
	task->marking = marking;
	if (marking)
		bins_flush(task);
	bins_set_room(task);
}

void task_start_fencing(struct klo_task *task)
{
	task->fenced_unparks = 0;
	if (!(load_relaxed(&task->signals) & SIGNAL_FENCE))
		fetch_or(&task->signals, SIGNAL_FENCE, SEQ_CST); /* pairs with lacks_fence() */
}

/* Invariant: no task stops fencing while a collector holds its lock. */
static void try_stop_fencing(struct klo_task *task)
{
	task->fenced_unparks = 0;
	fetch_and(&task->signals, ~SIGNAL_FENCE, SEQ_CST);
	fence(SEQ_CST); /* pairs with the fence in make_others_fence() */
	if (load_relaxed(&task->heap->header->gc.collector))
		task_start_fencing(task);
}

/* The running task's roots are published, and stay so. */
static void take_signal(struct klo_task *task)
{
	struct heap *heap = task->heap;
	u64 self = task_id_pack(task->id);

	task_start_fencing(task);
	for (;;) {
		u64 status;

		/* The fence pairs with the request for a pause, which comes before its signals. */
		fetch_and(&task->signals, ~SIGNAL_GC, SEQ_CST);
		reset_poll(task);
		status = backend_gc_status(&heap->backend);
		if (!status_is_pause(status))
			break;
		store_release(&task->state, TASK_PARKED);
		pause_sit_out(task, status);
		store_relaxed(&task->state, TASK_RUNNING);
	}
	if (load_relaxed(&heap->header->gc.late) == self)
		try_cmpxchg(&heap->header->gc.late, &self, 0, RELAXED);
	task->started = true;
	task_follow_phase(task);
	if (heap->ops->polled)
		heap->ops->polled(task);
}

void task_unpark_slow(struct klo_task *task)
{
	bool is_unpublished = proxy_withdraw(task);

	if (++task->fenced_unparks >= FENCED_UNPARKS && !task_backend(task)->needs_fence)
		try_stop_fencing(task);
	fence(SEQ_CST); /* pairs with the fence in stop_others() */
	if (is_unpublished)
		task_safepoint(task);
	else if (load_acquire(&task->signals) & SIGNAL_GC)
		take_signal(task);
}

void task_publish_roots(struct klo_task *task)
{
	struct root_buffer *buffer = &task->published;
	void **start;

	gc_stress_end(task);
	root_buffer_reset(task);
	start = buffer->at.next;
	buffer->frames = 0;
	for (struct root_frame *frame = task->roots; frame; frame = frame->older, buffer->frames++)
		frame->publish(task, frame);
	buffer->work = buffer->frames < PROXY_DEPTH_MIN ? 0 : buffer->work + buffer->frames;
	task->park_slowly = buffer->at.next != start;
}

void task_safepoint(struct klo_task *task)
{
	if (!(load_relaxed(&task->signals) & SIGNAL_GC))
		return;
	task_publish_roots(task);
	take_signal(task);
}

int task_poll_in_loop(struct klo_task *task)
{
	if (!task_poll_is_requested(task))
		return 0;
	task_safepoint(task);
	reset_poll(task);
	return task_is_cancelled(task) ? task_fail_cancelled(task) : 0;
}

int task_poll(struct klo_task *task)
{
	u64 frame = (u64)__builtin_frame_address(0);

	task_safepoint(task);
	reset_poll(task);
	if (task_is_cancelled(task))
		return task_fail_cancelled(task);
	if (frame < task->stack_limit)
		return task_fail_stack(task);
	return 0;
}

void root_guard_publish(struct klo_task *task, struct root_frame *frame)
{
	roots_add(task, *(void *const *)container_of(frame, struct root_guard, frame)->variable);
}

/* The record is made before the pointer leaves its slot, so a death in here loses nothing. */
void gc_record(struct klo_task *task, const void *old)
{
	const struct heap *heap = task->heap;
	struct block block;
	u64 *word;

	if (unlikely(type_space_holds_object(heap, old)))
		group_touch(heap, type_group_of(object_type(task, old)));
	if (!block_find(heap, old, heap_frontier(heap), &block) ||
	    !page_is_frozen(task, block.state))
		return;
	/* Pairs with the marker, which clears the page's hint and then takes its bits. */
	word = &block.page->recorded[block.index / 64];
	if (!(__atomic_load_n(word, SEQ_CST) & BIT(block.index % 64)))
		fetch_or(word, BIT(block.index % 64), SEQ_CST);
	row_set(heap, ROW_RECORDED, block.unit);
}

static void record_member(struct visitor *visitor, void *object)
{
	gc_record(visitor->task, object);
}

void gc_record_members(struct klo_task *task, void *object)
{
	struct visitor recorder = { .visit = record_member, .task = task };

	if (task->marking)
		object_trace(&recorder, object);
}
