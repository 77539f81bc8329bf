// SPDX-License-Identifier: MIT
/* A program: its statements, and then the wait for every job that they led to. */
#include "base/debug.h"
#include "heap/gc.h"
#include "run/board.h"
#include "run/output.h"

#define STATUS_FAILED 1
#define STATUS_BROKEN_HEAP 70

/* A cancelled job that does not end in this time is stuck in C, or its worker is stopped. */
#define CANCEL_PATIENCE_NS (2 * NS_PER_SECOND)

/* A dead member's queue is left to whoever recovers it. */
static bool has_spawned(struct klo_task *task, u32 number, task_key program)
{
	struct member *member = &run_slot(run_of(task), number)->member;
	struct klo_task_id id = { number, load_relaxed(&member->word) >> 32 };

	return queue_peek(&member->spawned) && member_is_alive(run_of(task), key_of(id)) &&
	       queue_sweep(task, &member->spawned, program);
}

static bool has_unended_job(struct klo_task *task)
{
	task_key program = key_of(task->id);

	for_each_slot(other, run_of(task)) {
		struct run_task *slot = run_task(other);

		/* Pairs with job_run_taken(), so that a job's effects are seen with its end. */
		if (slot_in_use(other) && load_acquire(&slot->job_program) == program)
			return true;
	}
	for (u32 i = 0; i < heap_slot_limit(task->heap); i++) {
		if (has_spawned(task, i, program))
			return true;
	}
	return queue_sweep(task, &board_of(task)->submitted, program);
}

/* No job is queued or leaves a queue under the lock, so none can slip through the search. */
static int check_settled(struct klo_task *task,
			 struct condition *condition __attribute__((__unused__)))
{
	bool busy;

	if (!board_try_lock(task))
		return -EINPROGRESS;
	busy = has_unended_job(task);
	board_unlock(task);
	return busy ? -EAGAIN : 0;
}

static void wait_for_jobs(struct klo_task *task)
{
	struct condition settled = { .attempt = check_settled, .wait = WAIT_JOB };
	struct run_task *self = run_task(task);

	job_check_cancel(task);
	if (event_wait(task, &self->program.settled, &settled, DEADLINE_NEVER)) {
		settled.uncancellable = true;
		jobs_sweep(task);
		event_wait(task, &self->program.settled, &settled,
			   deadline_after(CANCEL_PATIENCE_NS));
	}
}

int program_finish(struct klo_task *task)
{
	u64 ending = exchange(&run_task(task)->program.ending, (u64)task->id.generation << 32,
			      SEQ_CST); /* as in program_end() */

	task_clear_cancel(task);
	task_error_clear(task);
	return (int)(ending & PROGRAM_STATUS);
}

static int check_heap(struct klo_task *task)
{
	int err = debug_enabled("verify") ? heap_verify(task) : 0;

	if (!err && debug_enabled("leaks"))
		err = heap_check_leaks(task);
	if (err)
		report_error(task, NULL);
	return err;
}

static void run_statements(struct klo_task *task, struct closure *main)
{
	u64 result;

	job_check_cancel(task);
	if (task_is_cancelled(task) ||
	    !(closure_call(task, main, NULL, &result) ?: output_flush_all(task)))
		return;
	output_flush_quietly(task);
	if (task->error.code == ERROR_EXIT ||
	    (task->error.code == ERROR_CANCELLED && task_is_cancelled(task)))
		return;
	program_end(run_of(task), key_of(task->id), STATUS_FAILED);
	report_error(task, NULL);
}

int program_run(struct klo_task *task, struct closure *main)
{
	struct program *program = &run_task(task)->program;
	int status;

	if (run_task(task)->job || program->in_main || sync_of(task)->block_state)
		return task_fail(task, ERROR_INVALID,
				 "a program cannot run within a job, a program or a lock block");
	store_relaxed(&program->in_main, true);
	run_statements(task, main);
	heap_drain(task);
	if (program->has_jobs) {
		wait_for_jobs(task);
		output_flush_quietly(task); /* what a cancelled task could not wait to write */
		failures_flush(task);
	}
	store_relaxed(&program->in_main, false);
	status = program_finish(task);
	if (exchange(&program->unseen_failures, 0, RELAXED) > 0 && !status)
		status = STATUS_FAILED;
	return check_heap(task) ? STATUS_BROKEN_HEAP : status;
}

int program_exit(struct klo_task *task, int status)
{
	struct klo_run *run = run_of(task);
	task_key program = task_program(task);

	if (load_relaxed(&program_of(run, program)->in_main))
		program_end(run, program, status);
	return task_fail_exit(task, status);
}
