/* SPDX-License-Identifier: MIT */
/*
 * Making, joining and leaving runs. A process is in a run while it has a task there: run_open()
 * makes the first, and detaching the last one leaves.
 */
#ifndef KLO_RUN_RUN_H
#define KLO_RUN_RUN_H

#include "backend/backend.h"
#include "heap/error.h"
#include "run/code.h"
#include "run/message.h"
#include "sync/task.h"

/* One process's membership of one run. */
struct klo_run;

enum run_mode {
	RUN_JOIN_OR_CREATE,
	RUN_JOIN,
	RUN_CREATE,
	RUN_MODES,
};

/**
 * struct run_options - all zeros make an anonymous run with the defaults
 * @name: of a run in $KLOSURE_DIR, or NULL for a new anonymous one
 * @mode: for a named run
 * @heap_size: the cap of a new run's heap, in bytes
 * @backend: BACKEND_AUTO takes $KLOSURE_BACKEND, if that is set, for a new run
 * @group: whose members may also use a new named run
 * @prefault: see heap_prefault(); forked children inherit it
 */
struct run_options {
	const char *name;
	enum run_mode mode;
	u64 heap_size;
	enum backend_kind backend;
	const char *group;
	bool prefault;
};

/*
 * Starts a thread and ends it, once in a process, so that no later call pays for starting the first.
 * It does so if this caller wants that, or an earlier one did, here or before a fork. @task is parked.
 */
void threads_warm_up(struct klo_task *task, bool is_wanted);

/* See klo_set_real_time(). It may park. */
int task_set_real_time(struct klo_task *task, bool is_real_time);

/* Attaches the calling thread as *@task, which is running, not parked. See run_message(). */
int run_open(const struct run_options *options, struct klo_task **task);

/*
 * Creates a run as run_open() does, but nobody can join it until run_publish() gives it the name
 * that was in @options. If its task detaches before that, nothing is left. See run_message().
 */
int run_draft(const struct run_options *options, struct klo_task **task);
int run_publish(struct klo_task *task, const char *name);

/* Attaches the calling thread to a run that its process is in. See run_message(). */
int task_attach(struct klo_run *run, struct klo_task **task);

/* In a forked child, joins the run that the parent is in. @inherited stays unusable. */
int run_rejoin(struct klo_run *inherited, struct klo_task **task);

/* Maps a named run without attaching, for reading its statistics, until run_close(). */
int run_observe(const char *name, struct klo_run **run);
void run_close(struct klo_run *run);

/* Removes a named run. See run_message(). */
int run_remove(const char *name);

/* By the running task's own thread. Cancels the jobs of its program that have not ended. */
void task_detach(struct klo_task *task);

struct klo_run *task_run(const struct klo_task *task);

/* The run's file, which stays the run's. */
int task_run_fd(const struct klo_task *task);

#define TASK_DESCRIPTION_SIZE 80

/* Names the process and the thread of @other, for a message. Returns @text. */
const char *task_describe(const struct klo_task *task, const struct klo_task *other,
			  char text[TASK_DESCRIPTION_SIZE]);

/* Differs for each run that the process, or one that it was forked from, has opened or rejoined. */
u64 run_serial(const struct klo_run *run);

/* Whether the process created the run; false for a task that a later run_open() attached. */
bool task_created_run(const struct klo_task *task);

/* Returns 0 if @task is the calling thread's, and otherwise says why not in run_message(). */
int task_check_owner(const struct klo_task *task);

/* Why this process runs script code as it does. */
enum member_engine {
	MEMBER_NO_ENGINE,
	MEMBER_MACHINE_CODE,
	MEMBER_INTERPRETER_CHOSEN,
	MEMBER_INTERPRETER_FORCED,
};

enum member_engine run_engine_choice(const struct klo_run *run);
void run_set_engine_choice(struct klo_run *run, enum member_engine choice);

/* What args() gives. @args must stay valid. */
void run_set_args(struct klo_run *run, int count, char *const *args);

enum run_right {
	RUN_MAY_USE_FILES = BIT(0),
	RUN_MAY_READ_ENVIRONMENT = BIT(1),
};

/* Says what script code may do in this process, and in workers that it starts later. */
void run_allow(struct klo_run *run, u32 rights);

/* Where errors go that nobody can catch. With no reporter they are dropped. */
void run_set_reporter(struct klo_run *run, void (*report)(const char *text, void *data),
		      void *data);

/*
 * Says what runs bodies of one form in this process, and in workers that it starts later. Where
 * BODY_LINEAR has no engine, that of BODY_TREE runs them.
 */
void run_set_engine(struct klo_run *run, enum body_form body, const struct engine_ops *engine);
const struct engine_ops *run_engine(const struct klo_run *run, enum body_form body);

/* The error and its trace, as lines that are safe on a terminal; free() it. @note may be NULL. */
char *error_describe(const struct task_error *error, const char *note);

/*
 * Between these two, the task is cancelled once @deadline or an outer one has passed. The second
 * takes that cancel back, and returns whether there was one.
 */
int deadline_begin(struct klo_task *task, u64 deadline, u64 *outer);
bool deadline_end(struct klo_task *task, u64 outer);

/* klo_set_hooks() and klo_resume(). */
int task_set_hooks(struct klo_task *task, struct host_hooks hooks);
int task_resume(struct klo_task *task);

/* At a poll: calls the should_cancel hook, if that is due. */
void task_tick(struct klo_task *task);

/* After a reason for a cancel has gone: the task stays cancelled only if it has another. */
void task_review_cancel(struct klo_task *task);

/* Ends the task's program, or worker_serve(), as exit(@status) would. Async-signal-safe. */
void run_interrupt(struct klo_task *task, int status);

#endif
