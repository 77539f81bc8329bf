/* SPDX-License-Identifier: MIT */
/*
 * Making, joining and leaving runs. A process is in a run while it has a task there: run_open()
 * makes the first, and detaching the last one leaves.
 */
#ifndef KLO_RUN_RUN_H
#define KLO_RUN_RUN_H

#include "backend/backend.h"
#include "run/code.h"

/* One process's membership of one run. */
struct klo_run;

enum run_mode {
	RUN_JOIN_OR_CREATE,
	RUN_JOIN,
	RUN_CREATE,
};

/**
 * struct run_options - all zeros make an anonymous run with the defaults
 * @name: of a run in $KLOSURE_DIR, or NULL for a new anonymous one
 * @mode: for a named run
 * @heap_size: the cap of a new run's heap, in bytes
 * @backend: BACKEND_AUTO takes $KLOSURE_BACKEND, if that is set, for a new run
 * @group: whose members may also use a new named run
 */
struct run_options {
	const char *name;
	enum run_mode mode;
	u64 heap_size;
	enum backend_kind backend;
	const char *group;
};

/* Attaches the calling thread as *@task, which is running, not parked. See run_message(). */
int run_open(const struct run_options *options, struct klo_task **task);

/* Attaches the calling thread to a run that its process is in. See run_message(). */
int task_attach(struct klo_run *run, struct klo_task **task);

/* By the running task's own thread. Cancels the jobs of its program that have not ended. */
void task_detach(struct klo_task *task);

struct klo_run *task_run(const struct klo_task *task);

/* Why the calling thread's last call that had no task failed. */
const char *run_message(void);

/*
 * Says what runs bodies of one form in this process, and in workers that it starts later. Where
 * BODY_LINEAR has no engine, that of BODY_TREE runs them.
 */
void run_set_engine(struct klo_run *run, enum body_form body, const struct engine_ops *engine);

/* Ends the task's program, or worker_serve(), as exit(@status) would. Async-signal-safe. */
void run_interrupt(struct klo_task *task, int status);

#endif
