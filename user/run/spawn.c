// SPDX-License-Identifier: MIT
/*
 * The threads that run spawned jobs. While a job is queued, at least one thread is searching: idle,
 * or on its way. A searcher that takes a job and leaves others queued sees to the next searcher. So
 * jobs that block each get a thread, and a flood of short ones shares a few.
 *
 * Each change to run->spawn_searchers pairs with the load in claim_new_searcher().
 */
#include <time.h>

#include "run/board.h"
#include "sync/block.h"

#define IDLE_NS NS_PER_SECOND

/* Beyond this many threads more than CPUs, a new one holds back while the others keep up. */
#define EAGER_THREADS 14
#define HOLD_BACK_STEP_NS (30 * NS_PER_US)
#define HOLD_BACK_NS (10 * NS_PER_MS)

/* With no slot to spare and every task waiting for another, queued jobs fail after this long. */
#define STALL_STEP_NS (10 * NS_PER_MS)
#define STALL_NS NS_PER_SECOND

static void searcher_main(struct klo_run *run, void *data);

static bool has_work(const struct klo_run *run)
{
	return queue_peek(&run->member->spawned) && !load_relaxed(&run->closing);
}

static void refuse_queued(struct klo_task *task)
{
	struct job_queue *queue = &run_of(task)->member->spawned;

	board_lock(task);
	queue_admit(task, queue);
	for (struct job *job = queue->head; job; job = job->links[LINK_WAITING]) {
		if (!job_advance(task, job, JOB_QUEUED, JOB_REFUSED, 0))
			continue;
		failure_record(task, job);
		failure_announce(task, job->program);
	}
	queue_trim(task, queue);
	board_unlock(task);
	monitor_start(run_of(task));
}

/* The count and the queue are each changed, and then the other read, with a full fence between. */
static bool claim_new_searcher(struct klo_run *run)
{
	u32 none = 0;

	return has_work(run) && !__atomic_load_n(&run->spawn_searchers, SEQ_CST) &&
	       try_cmpxchg(&run->spawn_searchers, &none, 1, SEQ_CST);
}

static int start_searcher(struct klo_run *run)
{
	int err = thread_start(run, searcher_main, NULL);

	if (err)
		fetch_sub(&run->spawn_searchers, 1, SEQ_CST);
	return err;
}

static void wake_searcher(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	int err;

	if (!has_work(run))
		return;
	event_signal(task, &run->member->work, 1);
	if (!claim_new_searcher(run))
		return;
	task_park(task);
	err = start_searcher(run);
	task_unpark(task);
	if (err)
		refuse_queued(task);
}

int job_spawn(struct klo_task *task, const struct klo_type *type, struct closure *closure,
	      struct job_handle **made)
{
	struct job_handle *handle = NULL;
	ROOT_GUARD(task, handle);
	int err = block_forbid(task, "start a task") ?:
			  job_start(task, &run_of(task)->member->spawned, type, closure, &handle);

	if (err)
		return err;
	wake_searcher(task);
	*made = handle;
	return 0;
}

static int take_spawned(struct klo_task *task,
			struct condition *condition __attribute__((__unused__)))
{
	struct klo_run *run = run_of(task);
	int err =
		load_relaxed(&run->closing) ? -ESHUTDOWN : board_take(task, &run->member->spawned);

	if (!err)
		fetch_add(&run->spawns_started, 1, RELAXED);
	return err;
}

/* Without a task, so it needs no parking. */
static void nap(u64 ns)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)ns }, NULL);
}

/* Returns whether a job has started since *@seen. */
static bool has_progressed(const struct klo_run *run, u64 *seen)
{
	u64 before = *seen;

	*seen = load_relaxed(&run->spawns_started);
	return *seen != before;
}

static void hold_back(const struct klo_run *run)
{
	u64 seen = load_relaxed(&run->spawns_started), until = deadline_after(HOLD_BACK_NS);

	if (load_relaxed(&run->job_threads) <= run_cpu_count(run) + EAGER_THREADS)
		return;
	do
		nap(HOLD_BACK_STEP_NS);
	while (has_progressed(run, &seen) && has_work(run) && monotonic_ns() < until);
}

/* Is the task in a wait that only another task can end? */
static bool needs_another_task(const struct klo_task *task)
{
	const u8 wait = load_relaxed(&sync_of(task)->wait);

	if (wait == WAIT_SEND || wait == WAIT_RECEIVE || wait == WAIT_JOB)
		return !load_relaxed(&sync_of(task)->wait_is_timed);
	return wait == WAIT_WORK;
}

static bool all_wait_for_others(const struct klo_task *task)
{
	const struct klo_run *run = run_of(task);

	for_each_slot(other, run) {
		if (other != task && slot_in_use(other) &&
		    slot_member_key(other) == run->member_key && !needs_another_task(other))
			return false;
	}
	return true;
}

/* A thread that has taken a reserved slot runs nothing. Returns false if it should end. */
static bool wait_for_room(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	u64 seen = 0, stalled = 0;

	while (task->id.slot >= JOB_TASK_LIMIT && slots_in_use(run) > JOB_TASK_LIMIT) {
		if (!has_work(run))
			return false;
		event_sleep_until(task, deadline_after(STALL_STEP_NS));
		if (has_progressed(run, &seen) || !all_wait_for_others(task))
			stalled = 0;
		else if ((stalled += STALL_STEP_NS) >= STALL_NS)
			refuse_queued(task);
	}
	return true;
}

static void serve(struct klo_task *task)
{
	struct condition take = { .attempt = take_spawned, .wait = WAIT_WORK, .spin = true };
	struct klo_run *run = run_of(task);

	for (;;) {
		if (event_wait(task, &run->member->work, &take, deadline_after(IDLE_NS)))
			return;
		fetch_sub(&run->spawn_searchers, 1, SEQ_CST);
		do
			wake_searcher(task);
		while (job_run_taken(task, &take));
		fetch_add(&run->spawn_searchers, 1, SEQ_CST);
	}
}

static void searcher_main(struct klo_run *run, void *data __attribute__((__unused__)))
{
	struct klo_task *task;

	hold_back(run);
	while (slot_attach(run, ROLE_SPAWNED, &task)) {
		nap(STALL_STEP_NS);
		if (has_work(run))
			continue;
		fetch_sub(&run->spawn_searchers, 1, SEQ_CST);
		if (claim_new_searcher(run))
			start_searcher(run);
		return;
	}
	fetch_add(&run->job_threads, 1, RELAXED);
	if (wait_for_room(task))
		serve(task);
	fetch_sub(&run->job_threads, 1, RELAXED);
	fetch_sub(&run->spawn_searchers, 1, SEQ_CST);
	wake_searcher(task);
	slot_release(task);
}
