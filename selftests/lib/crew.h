/* SPDX-License-Identifier: MIT */
/* Several processes in one anonymous run, for tests of what they share. */
#ifndef KLO_SELFTESTS_CREW_H
#define KLO_SELFTESTS_CREW_H

#include <sys/types.h>

#include "heap/safepoint.h"
#include "heap/transfer.h"
#include "lib/child.h"
#include "run/run.h"
#include "sync/block.h"
#include "sync/channel.h"

/* Each of these ends the process, with the place and the task's error, unless all went well. */
#define must(task, call) crew_require(task, !(call), #call, __FILE__, __LINE__)
#define must_hold(condition) crew_require(NULL, condition, #condition, __FILE__, __LINE__)
#define must_get(task, call)                                         \
	({                                                           \
		__auto_type _got = (call);                           \
		crew_require(task, _got, #call, __FILE__, __LINE__); \
		_got;                                                \
	})

__attribute__((__noreturn__)) void crew_fail(const struct klo_task *task, const char *what,
					     const char *file, int line);

static inline void crew_require(const struct klo_task *task, bool ok, const char *what,
				const char *file, int line)
{
	if (!ok)
		crew_fail(task, what, file, line);
}

/* A new run, on the backend that KLOSURE_BACKEND names. @heap_size may be 0. */
struct klo_task *crew_open(u64 heap_size);

/* In a forked child of a member. */
struct klo_task *crew_rejoin(void);

/* Runs @body in a new member, which then detaches and exits with 0. It dies with its parent. */
pid_t crew_fork(void (*body)(struct klo_task *task, void *arg), void *arg);

/* Parks until the member ends, and returns its wait status. */
int crew_wait(struct klo_task *task, pid_t pid);

/* Kills and reaps a member. Says whether it was the kill that ended it. */
bool crew_kill(struct klo_task *task, pid_t pid);

/* Parks for a moment, in a loop that waits for another member. */
void crew_nap(struct klo_task *task);

#define crew_until(task, condition) \
	while (!(condition))        \
	crew_nap(task)

/* The task in @pid's process, once it is asleep in a wait. */
struct klo_task *crew_until_asleep(struct klo_task *task, pid_t pid);

/* Recovers every task that is dead. */
void crew_recover(struct klo_task *task);

/* Transfers @object, and gives its share to the process's root table. */
void *crew_keep(struct klo_task *task, void *object);

const struct klo_type *crew_int(struct klo_task *task);

/* These are kept. */
struct klo_cell *crew_cell(struct klo_task *task, const struct klo_type *content, u64 value);
struct channel *crew_channel(struct klo_task *task, const struct klo_type *message, s64 capacity);

/* A private [int] of @length elements that are all @fill. */
struct array *crew_array(struct klo_task *task, u64 length, u64 fill);

/* Its elements' value if they are all the same, or else -1. */
s64 crew_array_fill(const struct array *array);

u64 crew_read(struct klo_task *task, struct klo_cell *cell);

/* `cell += amount`, as a script does it. */
void crew_add(struct klo_task *task, struct klo_cell *cell, s64 amount);

#endif
