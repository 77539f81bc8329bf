// SPDX-License-Identifier: MIT
#include "heap/attendant.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "heap/alloc.h"
#include "heap/collect/collector.h"
#include "heap/helper.h"

#define LOOK_NS NS_PER_MS
/* A task that spins never has a sleeper's tick, so its attendant looks for the dead instead. */
#define SEARCH_NS (100 * NS_PER_MS)
/* The two may share a CPU, so each naps while it waits for the other. */
#define NAP_NS (20 * NS_PER_US)

enum attendant_state {
	STARTING,
	FAILED, /* and the thread has let go of it */
	SERVING,
	DISMISSED, /* and the task has let go of it */
};

/*
 * The errand is 0, or a request, or its answer: a block's address or REFUSED. The task makes the
 * request and takes the answer. The attendant answers, and may turn that back into the request.
 */
#define REQUEST 1
#define REQUEST_VITAL 2
#define REQUEST_SHIFT 2
#define REFUSED 2

static void ring(struct attendant *attendant)
{
	store_release(&attendant->bell, true); /* pairs with the exchange in attendant_serve() */
	syscall(SYS_futex, &attendant->bell, FUTEX_WAKE_PRIVATE, 1);
}

static void doze(struct attendant *attendant, long ns)
{
	syscall(SYS_futex, &attendant->bell, FUTEX_WAIT_PRIVATE, false,
		&(struct timespec){ .tv_nsec = ns });
}

int attendant_hire(struct klo_task *task)
{
	struct attendant *attendant = calloc(1, sizeof(*attendant));
	u32 state = FAILED;

	if (!attendant)
		return task_fail_private_memory(task);
	attendant->owner = task->id;
	if (task->heap->ops->start_attendant(task, attendant)) {
		/* Pairs with the stores in attendant_serve(). */
		while ((state = load_acquire(&attendant->state)) == STARTING)
			gc_nap_for(task, NAP_NS);
	}
	if (state == FAILED) {
		free(attendant);
		return task_fail(
			task, ERROR_LIMIT,
			"a real-time task needs a thread and a task's slot to attend to it");
	}
	store_relaxed(&task->attendant, attendant);
	store_relaxed(&task->stalls.longest, 0);
	store_relaxed(&task->stalls.longest_cause, STALL_NONE);
	return 0;
}

void attendant_dismiss(struct klo_task *task)
{
	struct attendant *attendant = exchange(&task->attendant, NULL, RELAXED);

	if (attendant)
		store_release(&attendant->state, DISMISSED); /* pairs with is_wanted() */
}

static bool is_wanted(const struct attendant *attendant, const struct klo_task *task)
{
	/* Pairs with attendant_dismiss(). */
	return load_acquire(&attendant->state) == SERVING &&
	       !backend_task_dead(task_backend(task), attendant->owner);
}

void *attendant_allocate(struct klo_task *task, size_t bytes)
{
	struct attendant *attendant = task->attendant;
	u64 answer;

	store_relaxed(&attendant->errand, bytes << REQUEST_SHIFT | REQUEST |
						  (task->takes_last_units ? REQUEST_VITAL : 0));
	ring(attendant);
	do {
		gc_nap_for(task, NAP_NS);
		answer = load_relaxed(&attendant->errand);
		/* Pairs with run_errand(). */
	} while (answer & REQUEST || !try_cmpxchg(&attendant->errand, &answer, 0, ACQUIRE));
	return answer == REFUSED ? NULL : (void *)answer;
}

/*
 * No root holds the block on its way, so no pause may pass until the task has it. If one is wanted
 * first, the attendant takes the block back, and allocates another afterwards.
 */
static void run_errand(struct attendant *attendant, struct klo_task *task, u64 request)
{
	const u64 header = HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_BYTES, 1);
	void *block = (request & REQUEST_VITAL ? heap_alloc_vital : heap_alloc)(
		task, request >> REQUEST_SHIFT, header);
	u64 answer = block ? (u64)block : REFUSED;

	task_error_clear(task);
	bins_flush(task);
	store_release(&attendant->errand, answer); /* pairs with attendant_allocate() */
	while (block && load_relaxed(&attendant->errand) == answer && is_wanted(attendant, task) &&
	       !(load_relaxed(&task->signals) & SIGNAL_GC)) {
		store_relaxed(&attendant->bell, false);
		doze(attendant, NAP_NS);
	}
	if (block && try_cmpxchg(&attendant->errand, &answer, request, RELAXED))
		heap_free(task, block);
}

/* Returns whether there may be more to do at once. */
static bool attend(struct attendant *attendant, struct klo_task *task)
{
	const u64 errand = load_relaxed(&attendant->errand);

	if (attendant->slot_limit != heap_slot_limit(task->heap)) {
		attendant->slot_limit = heap_slot_limit(task->heap);
		heap_map_tables(task);
	}
	if (errand & REQUEST)
		run_errand(attendant, task, errand);
	/* Pairs with helper_call(). */
	if (exchange(&attendant->calls_helper, false, ACQUIRE) && !helper_call(task))
		helper_work(task);
	task->heap->ops->attend(task, exchange(&attendant->wish, 0, RELAXED));
	return spans_keep_lead(task) || load_relaxed(&attendant->errand) & REQUEST;
}

void attendant_serve(struct attendant *attendant, struct klo_task *task)
{
	u64 next_search = 0;

	while (task && attend(attendant, task))
		task_safepoint(task);
	store_release(&attendant->state, task ? SERVING : FAILED); /* pairs with attendant_hire() */
	if (!task)
		return;
	while (is_wanted(attendant, task)) {
		exchange(&attendant->bell, false, ACQUIRE); /* pairs with ring() */
		task_safepoint(task);
		if (monotonic_ns() >= next_search) {
			task->heap->ops->recover(task);
			next_search = monotonic_ns() + SEARCH_NS;
		}
		if (attend(attendant, task))
			continue;
		task_start_fencing(task);
		task_park(task);
		doze(attendant, LOOK_NS);
		task_unpark(task);
	}
	if (load_relaxed(&attendant->calls_helper))
		helper_call(task);
	free(attendant);
}
