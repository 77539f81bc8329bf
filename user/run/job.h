/* SPDX-License-Identifier: MIT */
/*
 * Jobs: closures that run on another thread (spawn) or in a worker process (submit). A script's
 * task<T> is a struct job_handle, which never leaves the task that made it.
 *
 * Every job belongs to a program: the host's task that started it, directly or through other jobs.
 */
#ifndef KLO_RUN_JOB_H
#define KLO_RUN_JOB_H

#include "run/code.h"
#include "sync/set/set.h"

struct job_handle;

/*
 * Each transfers @closure, a fn() -> T, and takes a share of it. @type is the task<T>. The caller
 * owns *@made, a counted object of KLO_KIND_TASK.
 */
int job_spawn(struct klo_task *task, const struct klo_type *type, struct closure *closure,
	      struct job_handle **made);
int job_submit(struct klo_task *task, const struct klo_type *type, struct closure *closure,
	       struct job_handle **made);

/* Gives a share of the result, or raises the job's error; -ETIMEDOUT. @timeout_ns: or KLO_FOREVER. */
int job_await(struct klo_task *task, struct job_handle *handle, u64 timeout_ns, u64 *result);

/* Fills @source, for a set. It is ready once the job has ended. */
int job_source(struct klo_task *task, struct job_handle *handle, struct source *source);

int job_cancel(struct klo_task *task, struct job_handle *handle);
bool job_done(struct klo_task *task, struct job_handle *handle);

/*
 * Runs @main, a fn(), and then waits for every job of the task's program. Errors that nobody can
 * catch go to the run's output. Returns the exit status: 0, 1 after such an error, or exit()'s.
 */
int program_run(struct klo_task *task, struct closure *main);

/*
 * Starts @count worker processes (0: one for each CPU), which are replaced when they die and end
 * when this process leaves the run.
 */
int workers_start(struct klo_task *task, u32 count);

/* Runs submitted jobs, one at a time, until run_interrupt(). */
int worker_serve(struct klo_task *task);

#endif
