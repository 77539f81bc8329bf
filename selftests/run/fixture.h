/* SPDX-License-Identifier: MIT */
/* Runs and closures for the tests of this folder. A failure in setting one up ends the test. */
#ifndef KLO_SELFTESTS_RUN_FIXTURE_H
#define KLO_SELFTESTS_RUN_FIXTURE_H

#include "heap/gc.h"
#include "lib/child.h"
#include "lib/stepper.h"
#include "run/board.h"
#include "run/native.h"

#define RUN_NAME "test"

/* Makes an empty directory, for named runs, and removes it with its files. */
void directory_enter(void);
void directory_leave(void);
int directory_count(void);

/* Joins or creates RUN_NAME, in which no job has a worker unless the test is one. */
struct klo_task *open_named(void);
struct klo_task *open_anonymous(void);

/* For a forked child. */
struct klo_task *rejoin(struct klo_run *run);

void must(struct klo_task *task, int err);

const struct klo_type *int_type(struct klo_task *task);

/* fn() -> int */
const struct klo_type *job_signature(struct klo_task *task);

typedef int job_body(struct klo_task *task, void *data, u64 *result);

/* Registers @body under @name, and gives its closure, which lasts while the process is in the run. */
struct closure *make_job(struct klo_task *task, const char *name, job_body *body, void *data);

/* The handle is rooted until drop(). */
struct root *submit(struct klo_task *task, struct closure *closure);
struct root *spawn(struct klo_task *task, struct closure *closure);
void drop(struct klo_task *task, struct root *root);

static inline struct job_handle *handle_of(const struct root *root)
{
	return (struct job_handle *)root->slot;
}

/* Runs the first submitted job, if there is one. */
bool serve_one(struct klo_task *task);

u32 member_count(const struct klo_run *run);

/* Recovers, collects and checks the heap. Returns NULL, or what is wrong. */
const char *check_heap(struct klo_task *task);

#endif
