// SPDX-License-Identifier: MIT
/*
 * Submitting jobs, and serving them.
 *
 * A worker has one turn, and a thread needs it to look for a job and to run one. A job that waits
 * for anything lends a turn to a second thread. It takes that back without waiting, so the count can
 * fall below zero, and then the next thread to be between jobs gives its own up. No job is ever
 * buried on a stack under one that waits for it.
 *
 * A worker with a waiting job leaves the next to one that has none, so that jobs spread over the
 * processes. That is only a preference: an idle worker that does not come is passed over.
 *
 * The counts of free turns and of spare servers pair with each other. A thread changes one and then
 * reads the other, in one total order, so a free turn is never left with no thread to take it.
 */
#include "run/board.h"
#include "sync/block.h"

#define HELPER_IDLE_NS NS_PER_SECOND
#define IDLE_WORKER_PATIENCE_NS (20 * NS_PER_MS)

/* A thread's search for a job. It has left @left, which it only compares, to others since @since. */
struct search {
	struct condition condition;
	const struct job *left;
	u64 since;
};

int job_submit(struct klo_task *task, const struct klo_type *type, struct closure *closure,
	       struct job_handle **made)
{
	struct klo_run *run = run_of(task);
	struct job_board *board = board_of(task);
	int err = block_forbid(task, "start a task");

	if (!err && unlikely(!load_relaxed(&run->has_workers)))
		err = pool_start_default(task);
	if (!err)
		err = job_start(task, &board->submitted, type, closure, made);
	if (err)
		return err;
	event_signal(task, &board->work, 1);
	monitor_start(run);
	return 0;
}

static bool is_ending(const struct klo_task *task)
{
	const struct klo_run *run = run_of(task);

	return load_relaxed(&run->closing) || program_is_ending(run, key_of(task->id));
}

/* Moves the count of free turns by @step, if that brings it nearer to zero. */
static bool settle_turn(struct klo_run *run, s32 step)
{
	s32 turns = __atomic_load_n(&run->free_turns, SEQ_CST);

	while (turns * step < 0) {
		if (try_cmpxchg(&run->free_turns, &turns, turns + step, SEQ_CST))
			return true;
	}
	return false;
}

static int take_turn(struct klo_task *task, struct condition *condition __attribute__((__unused__)))
{
	if (is_ending(task))
		return -ESHUTDOWN;
	return settle_turn(run_of(task), -1) ? 0 : -EAGAIN;
}

static struct member *find_idle_worker(const struct klo_run *run)
{
	for_each_slot(task, run) {
		struct member *member = &run_slot(run, load_relaxed(&task->member))->member;

		if (slot_in_use(task) && load_relaxed(&run_task(task)->role) == ROLE_WORKER &&
		    !load_relaxed(&member->busy_servers) &&
		    !load_relaxed(&member->is_passed_over) && !key_is_dead(run, slot_key(task)))
			return member;
	}
	return NULL;
}

static bool leaves_job_to_another(struct klo_task *task, struct search *search)
{
	const struct job *head = queue_peek(&board_of(task)->submitted);
	struct member *idle = head ? find_idle_worker(run_of(task)) : NULL;

	if (!head || (!idle && !pool_has_starting_worker())) {
		search->left = NULL;
		return false;
	}
	if (head != search->left) {
		search->left = head;
		search->since = monotonic_ns();
		/* This thread may have had the job's wake-up. */
		event_signal(task, &board_of(task)->work, BACKEND_WAKE_ALL);
	}
	if (monotonic_ns() - search->since < IDLE_WORKER_PATIENCE_NS)
		return true;
	if (idle)
		store_relaxed(&idle->is_passed_over, true);
	search->left = NULL;
	return false;
}

static int take_job(struct klo_task *task, struct condition *condition)
{
	if (is_ending(task))
		return -ESHUTDOWN;
	if (load_relaxed(&run_of(task)->free_turns) < 0)
		return -EBUSY;
	if (unlikely(load_relaxed(&run_of(task)->blocked_jobs)) &&
	    leaves_job_to_another(task, container_of(condition, struct search, condition)))
		return -EINPROGRESS;
	return board_take(task, &board_of(task)->submitted);
}

/* A wake-up is for one job, but two may have come while this thread alone was woken. */
static void pass_wake_on(struct klo_task *task)
{
	struct job_board *board = board_of(task);

	if (queue_peek(&board->submitted))
		event_signal(task, &board->work, 1);
}

static void offer_turn(struct klo_task *task);

static void lend_turn(struct klo_task *task, bool is_blocked)
{
	fetch_add(&run_of(task)->blocked_jobs, is_blocked ? 1 : -1, RELAXED);
	fetch_add(&run_of(task)->free_turns, is_blocked ? 1 : -1, SEQ_CST);
	if (is_blocked)
		offer_turn(task);
}

/* Runs the job that the task has taken, and others for as long as @take finds one at once. */
static void run_jobs(struct klo_task *task, struct condition *take)
{
	struct member *member = run_of(task)->member;

	fetch_add(&member->busy_servers, 1, RELAXED);
	store_relaxed(&member->is_passed_over, false);
	sync_of(task)->on_blocking = lend_turn;
	while (job_run_taken(task, take))
		pass_wake_on(task);
	sync_of(task)->on_blocking = NULL;
	fetch_sub(&member->busy_servers, 1, RELAXED);
}

/* Returns 0 once it has given its turn up, and otherwise why it cannot go on. */
static int use_turn(struct klo_task *task)
{
	struct search search = { .condition = { take_job, .wait = WAIT_WORK, .spin = true } };
	int err;

	do {
		err = event_wait(task, &board_of(task)->work, &search.condition, DEADLINE_NEVER);
		pass_wake_on(task);
		if (run_task(task)->job)
			run_jobs(task, &search.condition);
	} while (!err || (err == -EBUSY && !settle_turn(run_of(task), 1)));
	if (err == -EBUSY)
		return 0;
	fetch_add(&run_of(task)->free_turns, 1, SEQ_CST);
	return err;
}

static void helper_main(struct klo_run *run, void *data);

/* The counts are each changed, and then the other read, with a full fence between. */
static void offer_turn(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	u32 none = 0;

	if (__atomic_load_n(&run->free_turns, SEQ_CST) <= 0 || load_relaxed(&run->closing))
		return;
	if (!try_cmpxchg(&run->spare_servers, &none, 1, SEQ_CST))
		event_signal(task, &run->member->turn, 1);
	else if (slots_in_use(run) >= JOB_TASK_LIMIT || thread_start(run, helper_main, NULL))
		fetch_sub(&run->spare_servers, 1, SEQ_CST);
}

/* The caller has counted the thread as spare. */
static void serve(struct klo_task *task, u64 idle_ns)
{
	struct condition turn = { .attempt = take_turn, .wait = WAIT_WORK };
	struct klo_run *run = run_of(task);

	for (;;) {
		int err;

		err = event_wait(task, &run->member->turn, &turn, deadline_after(idle_ns));
		fetch_sub(&run->spare_servers, 1, SEQ_CST);
		if (!is_ending(task))
			offer_turn(task);
		if (err || use_turn(task))
			return;
		fetch_add(&run->spare_servers, 1, SEQ_CST);
	}
}

static void helper_main(struct klo_run *run, void *data __attribute__((__unused__)))
{
	struct klo_task *task;

	if (slot_attach(run, ROLE_WORKER, &task)) {
		fetch_sub(&run->spare_servers, 1, SEQ_CST);
		return;
	}
	fetch_add(&run->job_threads, 1, RELAXED);
	serve(task, HELPER_IDLE_NS);
	fetch_sub(&run->job_threads, 1, RELAXED);
	slot_release(task);
}

int worker_serve(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	struct run_task *self = run_task(task);

	if (self->job || self->program.in_main || sync_of(task)->block_state)
		return task_fail(task, ERROR_INVALID,
				 "a worker cannot serve within a job, a program or a lock block");
	store_relaxed(&run->has_workers, true);
	store_relaxed(&self->role, ROLE_WORKER);
	fetch_add(&run->servers, 1, RELAXED);
	monitor_start(run);
	fetch_add(&run->free_turns, 1, SEQ_CST);
	fetch_add(&run->spare_servers, 1, SEQ_CST);
	serve(task, KLO_FOREVER);
	fetch_sub(&run->free_turns, 1, SEQ_CST);
	fetch_sub(&run->servers, 1, RELAXED);
	store_relaxed(&self->role, ROLE_HOST);
	return program_finish(task);
}
