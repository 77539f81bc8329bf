/* SPDX-License-Identifier: MIT */
/*
 * Two ends of a large channel that share a CPU. If the one that waits slept, each message would wake
 * it, and it would take the CPU for that one message. So it yields instead, and the other goes on until
 * it has to wait too. Everything here is a hint. Private to user/sync.
 */
#ifndef KLO_SYNC_YIELD_H
#define KLO_SYNC_YIELD_H

#include "sync/event.h"

/* May this wait yield, where it would otherwise sleep? */
bool yield_is_allowed(const struct klo_task *task, const struct condition *condition, u64 deadline);

/* Yields for such a wait. @cpu is the caller's. It parks, and so may collect. */
void yield_for(struct klo_task *task, struct condition *condition, u16 cpu);

/* Before a sleep whose waker is likely to be on the caller's @cpu. */
void yield_note_sleep(struct klo_task *task, const struct condition *condition, u16 cpu);

/* Before a wake-up from @cpu. The sleeper may not preempt its waker, which should then not spin. */
void yield_note_wake(struct klo_task *task, u16 cpu);

/* For a task that is about to spin: yields likewise if another wants @cpu, and says so. */
bool yield_back(struct klo_task *task, u16 cpu);

#endif
