/* SPDX-License-Identifier: MIT */
/*
 * The parts of the futex backend: sleeping, signs of life, priority lending, and the threads behind
 * pollers. Private to user/backend.
 */
#ifndef KLO_BACKEND_FUTEX_H
#define KLO_BACKEND_FUTEX_H

#include <linux/futex.h>

#include "backend/ops.h"

#define LIFE_WORDS_MAX 2

/* Bytes of the heap file that are locked: far past its end, clear of whatever else locks it. */
#define CLAIM_BYTES (1LL << 60)
#define LIFE_BYTES (CLAIM_BYTES + KLO_MAX_TASKS)
#define EXEC_BYTES (LIFE_BYTES + KLO_MAX_TASKS)
#define WORK_BYTES (1LL << 61)
#define WORK_BYTES_PER_SLOT (FUTEX_TID_MASK + 1LL)

/* futex.c */
int futex_wake(const void *word, int count);
/* As backend_wait(), ended with -EINTR by a non-zero *@interrupted, which it clears. */
int futex_sleep(struct backend *backend, const struct backend_wait *wait, u32 *interrupted);

static inline struct futex_waitv futex_entry(const void *word, u32 value)
{
	return (struct futex_waitv){ .val = value, .uaddr = (uintptr_t)word, .flags = FUTEX_32 };
}

/* inherit.c */
u64 inherit_namespace(void);
void inherit_begin(struct backend *backend, u32 index);
bool inherit_offer(struct backend *backend, struct klo_task_id self, struct klo_task_id owner);
/* As backend_wait(), or -EOPNOTSUPP if an ordinary sleep has to do. */
int inherit_sleep(struct backend *backend, const struct backend_wait *wait);
void inherit_repay(struct backend *backend, struct klo_task_id self);

/* life.c */
bool life_words_work(void);
int life_begin(struct backend *backend, u32 index, struct klo_task_id *id);
void life_end(struct backend *backend, struct klo_task_id id);
bool life_over(const struct backend *backend, struct klo_task_id id);
/* Gives the futexes that the task's death changes and wakes, and their number, or -EOWNERDEAD. */
int life_watch(struct backend *backend, struct klo_task_id id, struct futex_waitv *entries);
/* The kernel wakes one watcher, which must call this for the rest. */
void life_wake_watchers(struct backend *backend, u32 index);
u32 life_next_generation(struct backend_slot *slot);

/* life_locks.c */
/* @command is F_SETLK or F_OFD_SETLK. Fails with -EBUSY if another has the byte. */
int byte_set_lock(int fd, int command, short type, off_t offset);
/* @command is F_OFD_GETLK, or F_GETLK, which overlooks this process's own record locks. */
bool bytes_are_locked(int fd, int command, off_t offset, off_t count);
int life_locks_open(struct backend *backend);
void life_locks_close(struct backend *backend);
void life_locks_after_fork(struct backend *backend);
int life_lock_take(struct backend *backend, u32 slot, struct klo_task_id *id);
void life_lock_drop(struct backend *backend, u32 slot);
bool life_lock_held(const struct backend *backend, u32 slot);

/* poller_thread.c */
int poller_thread_start(struct backend_poller *poller, const struct backend_wait *wait);
void poller_thread_stop(struct backend_poller *poller);
void poller_thread_end(struct backend_poller *poller);

#endif
