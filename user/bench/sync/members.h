/* SPDX-License-Identifier: MIT */
/* An anonymous run with forked members, and the robust mutex that they are compared with. */
#ifndef KLO_BENCH_SYNC_MEMBERS_H
#define KLO_BENCH_SYNC_MEMBERS_H

#include <pthread.h>
#include <sys/types.h>

#include "bench/measure.h"
#include "sync/block.h"

struct klo_task *members_open(void);

/* Runs @body in a new member, on the @index-th CPU. */
pid_t members_fork(struct klo_task *task, unsigned int index,
		   void (*body)(struct klo_task *task, unsigned int index, void *arg), void *arg);

/* Parks until every member has ended. One that failed ends the program. */
void members_wait(struct klo_task *task);

/* Ends the program with the task's error, if @err is one. */
void members_check(const struct klo_task *task, int err);

/* Transfers @object, and keeps it for as long as the process lasts. */
void *members_keep(struct klo_task *task, void *object);

/* A kept cell of an int. */
struct klo_cell *members_cell(struct klo_task *task);

/* With its value in the same cache line, as a cell has. */
struct guarded {
	pthread_mutex_t mutex;
	u64 value;
};

struct guarded *guarded_new(void);

#endif
