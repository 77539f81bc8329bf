// SPDX-License-Identifier: MIT
/*
 * Deadlines for calls. A deadline that has passed is one more reason for a task to cancel itself;
 * see cancel.c. The process's timer thread only pokes the task when the time has come.
 *
 * The timer sleeps until the earliest deadline that it has seen. A task wakes it only for an
 * earlier one, so a series of calls with one time-out makes no system call.
 *
 * A tick is a second time at which the task is poked, to ask its host whether to go on. The task
 * sets the next tick when it takes that poke. So one that makes no calls has no ticks, and a call
 * pays nothing for them.
 */
#include <string.h>

#include "run/board.h"

/* With no deadline in sight for this long, the timer ends. */
#define TIMER_IDLE_NS NS_PER_SECOND

#define TICK_NS (100 * NS_PER_MS)

/* run->timer_due while there is no timer, or while it looks at the deadlines. */
#define TIMER_ABSENT 0

/* Pokes the tasks whose deadlines lie after @from and up to @now, and says when to look next. */
static u64 poke_late_tasks(struct klo_run *run, u64 from, u64 now)
{
	u64 next = DEADLINE_NEVER;

	for_each_slot(task, run) {
		/* These pair with alarm_set(). */
		const u64 deadline = __atomic_load_n(&run_task(task)->deadline, SEQ_CST);
		const u64 tick = __atomic_load_n(&run_task(task)->tick, SEQ_CST);

		if (min(deadline, tick) == DEADLINE_NEVER || !slot_in_use(task) ||
		    slot_member_key(task) != run->member_key)
			continue;
		next = min(next, deadline > now ? deadline : now + TIMER_IDLE_NS);
		if (tick > now)
			next = min(next, tick);
		if ((deadline > from && deadline <= now) || (tick > from && tick <= now))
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

/*
 * @alarm is the task's deadline or its tick. The caller reads the clock afterwards, since the timer
 * pokes nobody for a time that it has passed.
 */
static int alarm_set(struct klo_task *task, u64 *alarm, u64 time)
{
	u64 due;

	/* Both pair with timer_main(). */
	exchange(alarm, time, SEQ_CST);
	due = __atomic_load_n(&run_of(task)->timer_due, SEQ_CST);
	if (time != DEADLINE_NEVER && (due == TIMER_ABSENT || time < due))
		return wake_timer(task, time);
	return 0;
}

static int deadline_set(struct klo_task *task, u64 deadline)
{
	const int err = alarm_set(task, &run_task(task)->deadline, deadline);

	task_review_cancel(task);
	return err;
}

static int fail_no_timer(struct klo_task *task, int err)
{
	return task_fail(task, ERROR_LIMIT, "cannot start a thread to keep the deadline: %s",
			 strerror(-err));
}

int deadline_begin(struct klo_task *task, u64 deadline, u64 *outer)
{
	int err;

	*outer = run_task(task)->deadline;
	err = deadline_set(task, min(deadline, *outer));
	if (!err)
		return 0;
	deadline_set(task, *outer);
	return fail_no_timer(task, err);
}

/* While a task has a deadline the timer does not end, so the outer one needs no new thread. */
bool deadline_end(struct klo_task *task, u64 outer)
{
	const bool was_cancelled = task_is_cancelled(task);

	deadline_set(task, outer);
	return was_cancelled && !task_is_cancelled(task);
}

static bool tick_is_due(const struct klo_task *task)
{
	const u64 tick = run_task(task)->tick;

	return tick != DEADLINE_NEVER && monotonic_ns() >= tick;
}

static int tick_schedule(struct klo_task *task)
{
	int err;

	do
		err = alarm_set(task, &run_task(task)->tick, deadline_after(TICK_NS));
	while (!err && tick_is_due(task));
	return err;
}

/* If no timer can be started, the task tries again at its first poll after the tick. */
void task_tick(struct klo_task *task)
{
	const struct host_hooks *hooks = &sync_of(task)->hooks;
	bool cancels;

	if (!tick_is_due(task))
		return;
	/* Unparking may poll again, and must not find the tick due. */
	store_relaxed(&run_task(task)->tick, DEADLINE_NEVER);
	CALL_PARKED(task, cancels = hooks->should_cancel(hooks->data));
	run_task(task)->host_cancels |= cancels;
	tick_schedule(task);
}

int task_set_hooks(struct klo_task *task, struct host_hooks hooks)
{
	int err;

	store_relaxed(&run_task(task)->tick, DEADLINE_NEVER);
	sync_of(task)->hooks = hooks;
	err = hooks.should_cancel ? tick_schedule(task) : 0;
	return err ? fail_no_timer(task, err) : 0;
}

int task_resume(struct klo_task *task)
{
	run_task(task)->host_cancels = false;
	task_review_cancel(task);
	return 0;
}
