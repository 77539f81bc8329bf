/* SPDX-License-Identifier: MIT */
/*
 * Jobs as this folder sees them: their records, their queues, and the threads that run them.
 *
 * A job's state is one word. It leaves JOB_QUEUED by one swap, which names the task that runs it,
 * and ends by another. Whoever recovers that task ends it instead.
 *
 * Private to user/run.
 */
#ifndef KLO_RUN_BOARD_H
#define KLO_RUN_BOARD_H

#include "run/job.h"
#include "run/layout.h"

enum job_phase {
	JOB_QUEUED,
	JOB_RUNNING,
	JOB_DONE,
	JOB_CANCELLED,
	JOB_FAILED,
	JOB_DIED,
	JOB_REFUSED, /* no thread could be had for it */
};

/* The state: the phase, these flags, and above them the runner's slot and generation. */
#define JOB_PHASE 0x07U
#define JOB_CANCEL 0x08U    /* has been asked for */
#define JOB_POPPED 0x10U    /* its runner took over its queue's share */
#define JOB_SEEN 0x20U	    /* an await has raised its error */
#define JOB_ABANDONED 0x40U /* no await can any more */
#define JOB_REPORTED 0x80U
#define JOB_RUNNER_SHIFT 16

enum job_link {
	LINK_WAITING,
	LINK_FAILED,
	LINK_ARRIVED, /* to the job that came before it */
	JOB_LINKS,
};

/* Born transferred. What a job that succeeds needs lies in one cache line with the header. */
struct job {
	u64 state;
	struct event ended;
	struct closure *closure;
	u64 result;
	task_key program;
	task_key submitter;
	struct job *links[JOB_LINKS];

	task_key member;   /* the submitter's */
	struct job *outer; /* within whose await it runs; holds no share */
	void *error;	   /* from task_error_save(), if there was room */
	struct job *newer; /* while it is being admitted; holds no share */
	u64 failed_at;
	u8 error_code;
	u8 result_kind;
	bool is_submitted;
	bool is_admitted;
	bool wants_report;
};

struct job_handle {
	struct job *job;
};

static inline enum job_phase job_phase(u64 state)
{
	return state & JOB_PHASE;
}

static inline bool job_has_ended(u64 state)
{
	return job_phase(state) != JOB_QUEUED && job_phase(state) != JOB_RUNNING;
}

static inline bool job_has_failed(u64 state)
{
	return BIT(job_phase(state)) & (BIT(JOB_FAILED) | BIT(JOB_DIED) | BIT(JOB_REFUSED));
}

static inline u64 job_runner_bits(struct klo_task_id id)
{
	return (u64)id.generation << 32 | id.slot << JOB_RUNNER_SHIFT;
}

static inline struct klo_task_id job_runner(u64 state)
{
	return (struct klo_task_id){ (u32)state >> JOB_RUNNER_SHIFT, state >> 32 };
}

static inline struct job_board *board_of(const struct klo_task *task)
{
	return &run_of(task)->shared->board;
}

static inline struct program *program_of(const struct klo_run *run, task_key program)
{
	return &run_slot(run, key_id(program).slot)->program;
}

static inline task_key member_of_program(const struct klo_run *run, task_key program)
{
	return slot_member_key(heap_task(&run->heap, key_id(program).slot));
}

/* The program that the task's jobs would belong to. */
static inline task_key task_program(const struct klo_task *task)
{
	return run_task(task)->job_program ?: key_of(task->id);
}

/* board.c: the queues. Those that take a queue need the lock, and never collect or fail. */

void board_lock(struct klo_task *task);
bool board_try_lock(struct klo_task *task);
void board_unlock(struct klo_task *task);

/* These two need no lock. The first takes over a share of @job, and is a full fence. */
void queue_offer(struct job_queue *queue, struct job *job);

/* A job that seems to wait, which the caller may only compare; or NULL. */
static inline const struct job *queue_peek(const struct job_queue *queue)
{
	/* A job is in the queue before it leaves the arrivals, so one of the loads finds it. */
	const struct job *arrival = __atomic_load_n(&queue->arrivals, SEQ_CST);

	return __atomic_load_n(&queue->head, SEQ_CST) ?: arrival;
}

/* Moves the arrivals to the queue. It comes first in each use of that under the lock. */
void queue_admit(struct klo_task *task, struct job_queue *queue);

/* Takes over a share of @job. */
void queue_push(struct job_queue *queue, enum job_link link, struct job *job);

/* @previous is NULL for the head. The queue's share of @job becomes the caller's. */
void queue_unlink(struct klo_task *task, struct job_queue *queue, enum job_link link,
		  struct job *previous, struct job *job);

/* Drops the jobs at the head that no longer wait. */
void queue_trim(struct klo_task *task, struct job_queue *queue);

/*
 * Cancels and drops every job that is not wanted any more, until it meets a job of @program, which
 * may be 0. Returns whether it did.
 */
bool queue_sweep(struct klo_task *task, struct job_queue *queue, task_key program);

/*
 * For a condition's attempt, without the lock: makes the first job of @queue the task's own.
 * Returns 0, -EAGAIN if there is none, or -EINPROGRESS if the lock is taken.
 */
int board_take(struct klo_task *task, struct job_queue *queue);

/* Likewise for the first job of one of this process's programs, if any. It waits for the lock. */
bool board_take_own(struct klo_task *task, struct job_queue *queue);

/* queue_trim(), if the lock is free. */
void board_tidy(struct klo_task *task, struct job_queue *queue);

/* Cancels what this process has queued. */
void jobs_sweep(struct klo_task *task);

/* Before @dead's locks are released, and after. The second may return -EAGAIN. */
void jobs_recover_early(struct klo_task *dead);
int jobs_recover_late(struct klo_task *task, struct klo_task *dead);

/* Leaves what a dead member had spawned to the collector. May return -EAGAIN. */
int jobs_recover_spawned(struct klo_task *task, struct member *dead);

/* job.c: one job's life. */

extern const struct object_ops job_ops;
extern const struct object_ops job_handle_ops;

/* Makes a job and puts it in @queue. The caller then wakes someone. */
int job_start(struct klo_task *task, struct job_queue *queue, const struct klo_type *type,
	      struct closure *closure, struct job_handle **made);

/* Moves @job from phase @from to @to, adding @bits. Wakes its awaiters if that ends it. */
bool job_advance(struct klo_task *task, struct job *job, enum job_phase from, enum job_phase to,
		 u64 bits);

/* Runs the job that board_take() gave, and tries @take once. Returns whether that gave another. */
bool job_run_taken(struct klo_task *task, struct condition *take);

/* Raises the error of a job that has ended with one. */
int job_raise(struct klo_task *task, const struct job *job);

/* cancel.c: when a job is no longer wanted. */

/* An orphan's program is ending, or the process that started it is gone. It is unwanted too. */
bool job_is_orphan(const struct klo_run *run, const struct job *job);
bool job_is_unwanted(const struct klo_run *run, const struct job *job);
bool program_is_ending(const struct klo_run *run, task_key program);

/* Cancels the calling task if what it runs is no longer wanted. */
void job_check_cancel(struct klo_task *task);

/* Makes another task, in any process, call job_check_cancel() soon. Async-signal-safe. */
void task_poke(struct klo_run *run, struct klo_task *target);

/* Pokes the tasks that run a job of @program, or with 0 any job. */
void jobs_poke(struct klo_run *run, task_key program);

/* Cancels @program and its jobs, unless it is ending already. Async-signal-safe. */
void program_end(struct klo_run *run, task_key program, int status);

/* For a host's task that is being detached. */
void program_abandon(struct klo_task *task);

/* Tells every thread and worker of the process to end. */
void jobs_close(struct klo_task *task);

/* failure.c: errors that nobody awaits. */

/* Recording needs the lock. Announcing wakes the monitor, and watching also starts one here. */
void failure_record(struct klo_task *task, struct job *job);
void failure_announce(struct klo_task *task, task_key program);
void failure_watch(struct klo_task *task, task_key program);
void failure_seen(struct klo_task *task, struct job *job);

/* Reports every failure of the task's own program that is still unawaited. */
void failures_flush(struct klo_task *task);

/* Starts the thread that reports failures, and that cancels a worker's orphans, unless it runs. */
void monitor_start(struct klo_run *run);

/* program.c */

/* Raises `exit`, and ends the program too if that is in program_run(). */
int program_exit(struct klo_task *task, int status);

/* Returns the status that the task's program ended with, and lets the task go on. */
int program_finish(struct klo_task *task);

/* report.c: gives the task's error and its trace to the reporter. @note may be NULL. */
void report_error(struct klo_task *task, const char *note);

/* pool.c */
int pool_start_default(struct klo_task *task);
/* In a pool's worker: has another been forked that does not serve yet? */
bool pool_has_starting_worker(void);
void pool_stop(struct klo_task *task);
void pool_free(struct klo_run *run);

#endif
