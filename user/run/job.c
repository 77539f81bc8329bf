// SPDX-License-Identifier: MIT
/* One job's life: it is made, run, awaited or cancelled. */
#include "heap/attendant.h"
#include "run/board.h"
#include "run/output.h"
#include "sync/block.h"

/* A job that awaits another runs it itself only in a process that has this many threads. */
#define INLINE_FROM_THREADS 32
#define INLINE_DEPTH_MAX 256

static void job_trace(struct visitor *visitor,
		      const struct klo_type *type __attribute__((__unused__)), void *object,
		      size_t bytes)
{
	struct job *job = object;

	if (bytes < sizeof(*job))
		return;
	visit_object(visitor, load_relaxed(&job->closure));
	for (int link = 0; link < JOB_LINKS; link++)
		visit_object(visitor, load_relaxed(&job->links[link]));
	visit_object(visitor, load_relaxed(&job->error));
	if (kind_is_counted(job->result_kind))
		visit_object(visitor, (void *)load_relaxed(&job->result));
}

static void handle_trace(struct visitor *visitor,
			 const struct klo_type *type __attribute__((__unused__)), void *object,
			 size_t bytes __attribute__((__unused__)))
{
	visit_object(visitor, ((struct job_handle *)object)->job);
}

static void handle_drop(struct klo_task *task, void *object)
{
	struct job *job = ((struct job_handle *)object)->job;
	u64 state;

	if (!job || job_phase(load_relaxed(&job->state)) == JOB_DONE)
		return;
	/* A failure that comes later finds the flag. */
	state = fetch_or(&job->state, JOB_ABANDONED, SEQ_CST);
	if (job_has_failed(state) && !(state & (JOB_SEEN | JOB_REPORTED)))
		failure_announce(task, job->program);
}

const struct object_ops job_ops = { .trace = job_trace };
const struct object_ops job_handle_ops = { .trace = handle_trace, .drop = handle_drop };

/* It has two shares: its handle's and its queue's. */
static struct job *job_new(struct klo_task *task, const struct klo_type *type,
			   struct closure *closure, bool is_submitted)
{
	const struct job *parent = run_task(task)->job;
	const struct klo_run *run = run_of(task);
	struct job *job = heap_alloc_inline(task, ALIGN_UP(sizeof(*job) + 8, CACHE_LINE_MAX) - 8,
					    HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_JOB, -2));

	if (!job)
		return NULL;
	object_retain(closure);
	*job = (struct job){
		.closure = closure,
		.program = task_program(task),
		.submitter = key_of(task->id),
		.member = run->member_key,
		.result_kind = type_member(type, 0)->kind,
		.is_submitted = is_submitted,
		.wants_report = parent ? parent->wants_report :
					 run->settings.report || run_task(task)->program.in_main,
	};
	return job;
}

int job_start(struct klo_task *task, struct job_queue *queue, const struct klo_type *type,
	      struct closure *closure, struct job_handle **made)
{
	struct job_handle *handle = NULL;
	ROOT_GUARD(task, handle);
	int err = object_transfer(task, closure);

	if (err)
		return err;
	handle = object_new(task, type, 0, sizeof(*handle));
	if (!handle)
		return task_errno(task);
	handle->job = NULL;
	handle->job = job_new(task, type, closure, queue == &board_of(task)->submitted);
	if (!handle->job) {
		object_release(task, handle);
		return task_errno(task);
	}
	if (!run_task(task)->program.has_jobs)
		run_task(task)->program.has_jobs = true;
	/* This is the fence for event_signal(), and for the counts of idle threads. */
	queue_offer(queue, handle->job);
	*made = handle;
	return 0;
}

/* The swap publishes the result, and is the fence for event_signal() and for a cancel. */
bool job_advance(struct klo_task *task, struct job *job, enum job_phase from, enum job_phase to,
		 u64 bits)
{
	u64 state = load_relaxed(&job->state);

	do {
		if (job_phase(state) != from)
			return false;
	} while (!try_cmpxchg(&job->state, &state, (state - from + to) | bits, SEQ_CST));
	if (to != JOB_RUNNING)
		event_signal(task, &job->ended, BACKEND_WAKE_ALL);
	return true;
}

/* A full heap must not replace the error, so at worst its code alone is kept. */
static void save_error(struct klo_task *task, struct job *job)
{
	size_t size = task_error_save(task, NULL, 0);
	void *saved =
		heap_try_alloc(task, size, HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_BYTES, -1));

	job->error_code = task->error.code;
	if (!saved)
		return;
	task_error_save(task, saved, size);
	store_relaxed(&job->error, saved);
}

static enum job_phase phase_after_error(struct klo_task *task, const struct job *job)
{
	const struct klo_run *run = run_of(task);

	if (task->error.code == ERROR_EXIT && program_is_ending(run, job->program))
		return JOB_CANCELLED;
	if (task->error.code != ERROR_CANCELLED || !task_is_cancelled(task))
		return JOB_FAILED;
	/* If the job was still wanted, it is its worker that has been told to end. */
	return job_is_unwanted(run, job) || !job->is_submitted ? JOB_CANCELLED : JOB_DIED;
}

static __cold void end_with_error(struct klo_task *task, struct job *job)
{
	enum job_phase phase = phase_after_error(task, job);

	if (phase == JOB_FAILED)
		save_error(task, job);
	task_error_clear(task);
	job_advance(task, job, JOB_RUNNING, phase, 0);
	if (phase == JOB_CANCELLED)
		return;
	board_lock(task);
	failure_record(task, job);
	board_unlock(task);
	failure_watch(task, job->program);
}

static int call_job(struct klo_task *task, struct job *job)
{
	u8 kind = job->result_kind;
	u64 result = 0;
	int err;

	job_check_cancel(task);
	if (unlikely(task_is_cancelled(task)))
		return task_fail_cancelled(task);
	if (unlikely(run_task(task)->refusal))
		return task_fail(task, ERROR_LIMIT, "cannot start a worker: %s",
				 run_task(task)->refusal);
	err = closure_call(task, job->closure, NULL, &result);
	if (err) {
		output_flush_quietly(task);
		return err;
	}
	err = output_flush(task) ?: value_transfer(task, kind, result);
	if (err)
		value_release(task, kind, result);
	else
		store_relaxed(&job->result, result);
	return err;
}

/* Runs the slot's job, of which it has a share, and goes back to @outer. */
static void run_current(struct klo_task *task, struct job *outer)
{
	struct run_task *self = run_task(task);
	struct job *job = self->job;
	struct closure *closure = job->closure;

	if (unlikely(call_job(task, job)))
		end_with_error(task, job);
	else
		job_advance(task, job, JOB_RUNNING, JOB_DONE, 0);
	gc_barrier(task, closure);
	store_relaxed(&job->closure, NULL);
	self->job = outer;
	barrier();
	object_release(task, job);
	object_release(task, closure);
	if (unlikely(self->pinned)) {
		self->pinned = false;
		thread_unpin(run_of(task));
	}
	if (unlikely(self->is_real_time_for_job)) {
		self->is_real_time_for_job = false;
		task_end_real_time(task);
	}
	if (unlikely(task_is_cancelled(task)))
		task_clear_cancel(task);
}

/* A program that waits for its last job is woken only when this task has no more of its jobs. */
bool job_run_taken(struct klo_task *task, struct condition *take)
{
	struct run_task *self = run_task(task);
	task_key program = self->job_program;

	run_current(task, NULL);
	exchange(&self->job_program, 0, SEQ_CST); /* for event_signal() */
	if (take->attempt(task, take) || self->job_program != program)
		event_signal(task, &program_of(run_of(task), program)->settled, 1);
	return self->job;
}

/*
 * An awaiter that cannot be cancelled apart from its job loses nothing by running that job itself.
 * Another does so only when threads are scarce, since its own cancel then waits for the job's end.
 */
static bool may_run_inline(const struct klo_task *task, const struct job *job)
{
	const struct run_task *self = run_task(task);
	const struct klo_run *run = run_of(task);

	if (job_phase(load_relaxed(&job->state)) != JOB_QUEUED ||
	    (job->is_submitted && !load_relaxed(&run->servers)) ||
	    job->submitter != key_of(task->id) || job->program != task_program(task))
		return false;
	if (self->job ? load_relaxed(&run->job_threads) < INLINE_FROM_THREADS :
			!self->program.in_main)
		return false;
	return self->inline_depth < INLINE_DEPTH_MAX && !self->pinned && !task_is_real_time(task) &&
	       self->deadline == DEADLINE_NEVER && stack_has_room(task) && !task_is_cancelled(task);
}

/* For a job that left no queue when it ended or began, lest those pile up while nobody takes any. */
static void tidy_queue_of(struct klo_task *task, const struct job *job)
{
	board_tidy(task,
		   job->is_submitted ? &board_of(task)->submitted : &run_of(task)->member->spawned);
}

static void run_inline(struct klo_task *task, struct job *job)
{
	struct run_task *self = run_task(task);
	u32 outer_calls = self->calls.interpreted_calls;
	bool signals_end_waits = self->calls.sync.signals_end_waits;
	struct job *outer = self->job;

	job->outer = outer;
	barrier();
	self->job = job;
	barrier();
	if (!job_advance(task, job, JOB_QUEUED, JOB_RUNNING, job_runner_bits(task->id))) {
		self->job = outer;
		barrier();
		job->outer = NULL;
		return;
	}
	object_retain(job);
	tidy_queue_of(task, job);
	fetch_add(&run_of(task)->spawns_started, 1, RELAXED);
	self->inline_depth++;
	self->calls.interpreted_calls = 0;
	self->calls.sync.signals_end_waits = false;
	run_current(task, outer);
	self->calls.sync.signals_end_waits = signals_end_waits;
	self->calls.interpreted_calls = outer_calls;
	job->outer = NULL; /* it is still queued, and may outlive @outer */
	self->inline_depth--;
	job_check_cancel(task);
}

int job_raise(struct klo_task *task, const struct job *job)
{
	/* Pairs with job_advance(). */
	switch (job_phase(load_acquire(&job->state))) {
	case JOB_CANCELLED:
		return task_fail(task, ERROR_CANCELLED, "the awaited task was cancelled");
	case JOB_DIED:
		return task_fail(
			task, ERROR_WORKER_DIED,
			"the job's worker died; the job may have run, in whole or in part");
	case JOB_REFUSED:
		return task_fail(task, ERROR_LIMIT,
				 "no thread is free for the task: a run has at most %d at once, "
				 "and the system may allow fewer",
				 JOB_TASK_LIMIT);
	default:
		if (job->error)
			return task_error_restore(task, job->error);
		return task_fail(task, job->error_code,
				 "the task failed, and the heap had no room for the message");
	}
}

struct await {
	struct condition condition;
	struct job *job;
};

static int poll_job(struct klo_task *task __attribute__((__unused__)), void *job,
		    struct klo_task_id *owner)
{
	u64 state = load_acquire(&((struct job *)job)->state); /* pairs with job_advance() */

	if (job_has_ended(state))
		return 0;
	*owner = job_runner(state);
	return -EAGAIN;
}

static int check_ended(struct klo_task *task, struct condition *condition)
{
	return poll_job(task, container_of(condition, struct await, condition)->job,
			&condition->owner);
}

static int wait_until_ended(struct klo_task *task, struct job *job, u64 deadline)
{
	struct await await = { { .attempt = check_ended, .wait = WAIT_JOB, .spin = true }, job };

	return event_wait(task, &job->ended, &await.condition, deadline);
}

/* An undo can put a handle back into a cell that its block has transferred, for others to find. */
static int check_submitter(struct klo_task *task, const struct job *job)
{
	if (likely(job->submitter == key_of(task->id)))
		return 0;
	return task_fail(task, ERROR_NOT_TRANSFERABLE,
			 "a task can be awaited or cancelled only by the task that started it");
}

int job_await(struct klo_task *task, struct job_handle *handle, u64 timeout_ns, u64 *result)
{
	u64 deadline = timeout_ns == KLO_FOREVER ? DEADLINE_NEVER : deadline_after(timeout_ns);
	struct job *job = handle->job;
	int err = check_submitter(task, job) ?: block_forbid(task, "await a task");

	if (err)
		return err;
	if (deadline == DEADLINE_NEVER && may_run_inline(task, job))
		run_inline(task, job);
	err = wait_until_ended(task, job, deadline);
	if (err)
		return err;
	if (likely(job_phase(load_relaxed(&job->state)) == JOB_DONE)) {
		*result = job->result;
		value_retain(job->result_kind, *result);
		return 0;
	}
	failure_seen(task, job);
	/* If what ended the job ends its awaiter too, the error must not be caught. */
	job_check_cancel(task);
	return job_raise(task, job);
}

int job_source(struct klo_task *task, struct job_handle *handle, struct source *source)
{
	*source = (struct source){ poll_job, handle->job, .event = &handle->job->ended };
	return check_submitter(task, handle->job);
}

int job_cancel(struct klo_task *task, struct job_handle *handle)
{
	struct job *job = handle->job;
	int err = check_submitter(task, job);
	u64 state;

	if (err)
		return err;
	if (job_advance(task, job, JOB_QUEUED, JOB_CANCELLED, 0)) {
		tidy_queue_of(task, job);
		return 0;
	}
	state = fetch_or(&job->state, JOB_CANCEL, SEQ_CST); /* pairs with job_check_cancel() */
	if (job_phase(state) == JOB_RUNNING)
		task_poke(run_of(task), heap_task(task->heap, job_runner(state).slot));
	return 0;
}

/* A caller that only ever polls must still learn of a death. */
bool job_done(struct klo_task *task, struct job_handle *handle)
{
	struct await await = { { .attempt = check_ended }, handle->job };

	return !event_wait(task, &handle->job->ended, &await.condition, DEADLINE_NOW);
}
