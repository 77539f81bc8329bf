// SPDX-License-Identifier: MIT
/* Calling a process's helper, and what it does. selftests/model/helper.pml is a model of the calls. */
#include "heap/helper.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "heap/attendant.h"
#include "heap/collect/collector.h"
#include "heap/share.h"

/* For this long after its work it looks again by itself, so that a series of calls wakes it once. */
#define DOZE_NS NS_PER_MS
#define LINGER_NS (10 * NS_PER_SECOND)
/* How often it tries a collection that a death has made due, while that has to wait. */
#define RETRY_NS (250 * NS_PER_MS)

/* A caller sets CALLED, and every other change is the helper's. */
enum helper_state {
	HELPER_NONE,
	HELPER_CALLED,
	HELPER_AWAKE,
	HELPER_ASLEEP,
};

static void wake(struct heap *heap)
{
	syscall(SYS_futex, &heap->helper, FUTEX_WAKE_PRIVATE, 1);
}

static void sleep_while(struct heap *heap, enum helper_state state, u64 ns)
{
	const struct timespec time = { (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };

	if (!__atomic_load_n(&heap->helper_stops, SEQ_CST)) /* pairs with helper_stop() */
		syscall(SYS_futex, &heap->helper, FUTEX_WAIT_PRIVATE, state, &time);
}

bool helper_call(struct klo_task *task)
{
	struct heap *heap = task->heap;
	u32 before;

	if (task->is_helper || !heap->ops->start_helper || load_relaxed(&heap->helper_stops))
		return false;
	if (task_is_real_time(task)) {
		store_release(&task->attendant->calls_helper, true); /* pairs with attend() */
		return true;
	}
	before = exchange(&heap->helper, HELPER_CALLED, RELEASE); /* pairs with helper_wait() */
	if (before == HELPER_ASLEEP)
		wake(heap);
	if (before != HELPER_NONE || heap->ops->start_helper(task))
		return true;
	store_relaxed(&heap->helper, HELPER_NONE);
	return false;
}

void helper_call_after_death(struct klo_task *task)
{
	if (load_relaxed(&task->heap->header->gc.death_pending))
		helper_call(task);
}

void helper_stop(struct heap *heap)
{
	/* Both pair with sleep_while(): it sees the flag, or else its futex wait sees the state. */
	__atomic_store_n(&heap->helper_stops, true, SEQ_CST);
	if (exchange(&heap->helper, HELPER_CALLED, SEQ_CST) != HELPER_NONE)
		wake(heap);
}

bool helper_wait(struct heap *heap, u64 again_ns)
{
	u32 state = HELPER_AWAKE;

	sleep_while(heap, HELPER_AWAKE, DOZE_NS);
	if (try_cmpxchg(&heap->helper, &state, HELPER_ASLEEP, RELAXED)) {
		sleep_while(heap, HELPER_ASLEEP, again_ns ?: LINGER_NS);
		state = HELPER_ASLEEP;
		if (!again_ns && try_cmpxchg(&heap->helper, &state, HELPER_NONE, RELAXED))
			return false;
	}
	exchange(&heap->helper, HELPER_AWAKE, ACQUIRE); /* pairs with helper_call() */
	return !__atomic_load_n(&heap->helper_stops, SEQ_CST);
}

/* Each step is short, so that no pause and no other task's system call waits long for one. */
u64 helper_work(struct klo_task *task)
{
	struct heap *heap = task->heap;

	task->is_helper = true;
	do {
		task_safepoint(task);
		gc_collect_if_due(task);
	} while (spans_back_ahead(task) || release_handed_over(task));
	gc_gather_if_due(task);
	bins_flush(task);
	pages_hollow_if_due(task);
	spans_trim_idle(task);
	task->is_helper = false;
	return load_relaxed(&heap->header->gc.death_pending) ? RETRY_NS : 0;
}
