// SPDX-License-Identifier: MIT
/*
 * Cancelling. Only a task itself sets its cancel flag. Others store the reason and poke it, and it
 * looks whether the reason concerns what it runs now. So a poke that comes late harms no later job.
 */
#include "run/board.h"

/* Pairs with the swap in program_end(). */
bool program_is_ending(const struct klo_run *run, task_key program)
{
	u64 ending = __atomic_load_n(&program_of(run, program)->ending, SEQ_CST);

	return ending != (u64)key_id(program).generation << 32;
}

/* A thread that only ran jobs may end and leave its own jobs running. */
bool job_is_orphan(const struct klo_run *run, const struct job *job)
{
	if (program_is_ending(run, job->program) || key_is_dead(run, job->program))
		return true;
	return job->submitter != job->program && key_is_dead(run, job->submitter) &&
	       !member_is_alive(run, job->member);
}

bool job_is_unwanted(const struct klo_run *run, const struct job *job)
{
	/* Pairs with the setting of the flag, which a poke of the runner follows. */
	return __atomic_load_n(&job->state, SEQ_CST) & JOB_CANCEL || job_is_orphan(run, job);
}

static bool deadline_has_passed(const struct klo_task *task)
{
	const u64 deadline = run_task(task)->deadline;

	return deadline != DEADLINE_NEVER && monotonic_ns() >= deadline;
}

/* The load of run->closing pairs with task_detach(). */
void job_check_cancel(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	const struct job *job = run_task(task)->job;

	/* A program and a worker go on after a cancel, unless they are told to end. */
	if (unlikely(sync_of(task)->thread_is_ending) &&
	    (run_task(task)->program.in_main || run_task(task)->role == ROLE_WORKER))
		program_end(run, key_of(task->id), 0);
	if (task_is_cancelled(task))
		return;
	if (program_is_ending(run, key_of(task->id)) || deadline_has_passed(task) ||
	    sync_of(task)->thread_is_ending || run_task(task)->host_cancels ||
	    (job && (__atomic_load_n(&run->closing, SEQ_CST) || job_is_unwanted(run, job))))
		task_cancel(task->heap, task);
}

void task_review_cancel(struct klo_task *task)
{
	task_clear_cancel(task);
	job_check_cancel(task);
}

void task_poke(struct klo_run *run, struct klo_task *target)
{
	task_request_poll(target);
	backend_interrupt(&run->heap.backend, key_id(slot_key(target)));
}

void jobs_poke(struct klo_run *run, task_key program)
{
	for_each_slot(task, run) {
		/* Pairs with a runner, which names the program and then checks for a cancel. */
		task_key running = __atomic_load_n(&run_task(task)->job_program, SEQ_CST);

		if (slot_in_use(task) && running && (!program || running == program))
			task_poke(run, task);
	}
}

void program_end(struct klo_run *run, task_key program, int status)
{
	u64 going_on = (u64)key_id(program).generation << 32;

	/* Pairs with a runner, which names the program in its slot and then checks. */
	if (!try_cmpxchg(&program_of(run, program)->ending, &going_on,
			 going_on | PROGRAM_ENDING | (status & PROGRAM_STATUS), SEQ_CST))
		return;
	task_poke(run, heap_task(&run->heap, key_id(program).slot));
	jobs_poke(run, program);
}

void run_interrupt(struct klo_task *task, int status)
{
	int saved = errno;

	/* A forked child has its parent's signal handlers, and must not end its parent's program. */
	if (!run_of(task)->forked)
		program_end(run_of(task), key_of(task->id), status);
	errno = saved;
}

void program_abandon(struct klo_task *task)
{
	if (!run_task(task)->program.has_jobs)
		return;
	program_end(run_of(task), key_of(task->id), 0);
	jobs_sweep(task);
}

void jobs_close(struct klo_task *task)
{
	struct klo_run *run = run_of(task);

	for_each_slot(other, run) {
		if (other != task && slot_in_use(other) &&
		    slot_member_key(other) == run->member_key)
			task_poke(run, other);
	}
	pool_stop(task);
}
