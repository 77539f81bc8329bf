// SPDX-License-Identifier: MIT
/*
 * Deadlines for calls. A deadline that has passed is one more reason for a task to cancel itself;
 * see cancel.c. The process's timer thread only pokes the task when the time has come.
 *
 * The timer sleeps until the earliest deadline that it has seen. A task wakes it only for an
 * earlier one, so a series of calls with one time-out makes no system call.
 */
#include <string.h>

#include "run/board.h"

/* With no deadline in sight for this long, the timer ends. */
#define TIMER_IDLE_NS NS_PER_SECOND

/* run->timer_due while there is no timer, or while it looks at the deadlines. */
#define TIMER_ABSENT 0

/* Pokes the tasks whose deadlines lie after @from and up to @now, and says when to look next. */
static u64 poke_late_tasks(struct klo_run *run, u64 from, u64 now)
{
	u64 next = DEADLINE_NEVER;

	for_each_slot(task, run) {
		/* Pairs with deadline_set(). */
		const u64 deadline = __atomic_load_n(&run_task(task)->deadline, SEQ_CST);

		if (deadline == DEADLINE_NEVER || !slot_in_use(task) ||
		    slot_member_key(task) != run->member_key)
			continue;
		next = min(next, deadline > now ? deadline : now + TIMER_IDLE_NS);
		if (deadline > from && deadline <= now)
			task_poke(run, task);
	}
	return next;
}

static void timer_main(struct klo_run *run, void *data __attribute__((__unused__)))
{
	u64 from = 0, idle_until = deadline_after(TIMER_IDLE_NS);

	pthread_mutex_lock(&run->lock);
	while (!run->closing) {
		const u64 now = monotonic_ns();
		struct timespec until;
		u64 asked, due;

		/* Either this look sees a new deadline, or its task sees this store. */
		asked = exchange(&run->timer_due, TIMER_ABSENT, SEQ_CST);
		due = poke_late_tasks(run, from, now);
		/* The call that asked may be over, but the next will then have a later deadline. */
		if (asked > now)
			due = min(due, asked);
		from = now;
		if (due != DEADLINE_NEVER)
			idle_until = now + TIMER_IDLE_NS;
		else if (now < idle_until)
			due = idle_until;
		else
			break;
		store_relaxed(&run->timer_due, due);
		until = (struct timespec){ (time_t)(due / NS_PER_SECOND),
					   (long)(due % NS_PER_SECOND) };
		pthread_cond_clockwait(&run->timer_wanted, &run->lock, CLOCK_MONOTONIC, &until);
	}
	store_relaxed(&run->timer_due, TIMER_ABSENT);
	run->has_timer = false;
	pthread_mutex_unlock(&run->lock);
}

static int wake_timer(struct klo_task *task, u64 deadline)
{
	struct klo_run *run = run_of(task);
	int err = 0;

	task_park(task);
	pthread_mutex_lock(&run->lock);
	if (run->has_timer)
		pthread_cond_signal(&run->timer_wanted);
	else
		err = thread_start_locked(run, timer_main, NULL);
	run->has_timer = !err;
	if (!err && (run->timer_due == TIMER_ABSENT || deadline < run->timer_due))
		store_relaxed(&run->timer_due, deadline);
	pthread_mutex_unlock(&run->lock);
	task_unpark(task);
	return err;
}

/* The clock is read after the store, since the timer pokes nobody for a time that it has passed. */
static int deadline_set(struct klo_task *task, u64 deadline)
{
	u64 due;
	int err = 0;

	exchange(&run_task(task)->deadline, deadline, SEQ_CST);
	due = __atomic_load_n(&run_of(task)->timer_due, SEQ_CST);
	if (deadline != DEADLINE_NEVER && (due == TIMER_ABSENT || deadline < due))
		err = wake_timer(task, deadline);
	task_review_cancel(task);
	return err;
}

int deadline_begin(struct klo_task *task, u64 deadline, u64 *outer)
{
	int err;

	*outer = run_task(task)->deadline;
	err = deadline_set(task, min(deadline, *outer));
	if (!err)
		return 0;
	deadline_set(task, *outer);
	return task_fail(task, ERROR_LIMIT, "cannot start a thread to keep the deadline: %s",
			 strerror(-err));
}

/* While a task has a deadline the timer does not end, so the outer one needs no new thread. */
bool deadline_end(struct klo_task *task, u64 outer)
{
	const bool was_cancelled = task_is_cancelled(task);

	deadline_set(task, outer);
	return was_cancelled && !task_is_cancelled(task);
}
