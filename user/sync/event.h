/* SPDX-License-Identifier: MIT */
/*
 * Events: waiting for a condition in shared memory. A waiter spins, then sleeps. A signal costs one
 * load while nobody sleeps.
 *
 * No state of an event belongs to a task, so a death cannot break one. It can only swallow a
 * wake-up; a sleeper therefore looks again, and recovers dead tasks, every EVENT_TICK_NS.
 */
#ifndef KLO_SYNC_EVENT_H
#define KLO_SYNC_EVENT_H

#include "base/clock.h"
#include "sync/task.h"

/* A signal that comes just as a sleep ends is not seen, so ticks keep clear of round times. */
#define EVENT_TICK_NS (241 * NS_PER_MS)

/* The word: these bits, and above them a count of signals. */
#define EVENT_SLEEPERS 1U
#define EVENT_FRESH 2U	 /* a sleeper has come since the last signal */
#define EVENT_WATCHED 4U /* as one of a set, whose sleeper may not act on it: wake everyone */
#define EVENT_RELAYED 8U /* a set's sleeper is on the run's relay: signal that too */
#define EVENT_ONE_SIGNAL 16U

/**
 * struct condition - what a waiter wants
 * @attempt: returns -EAGAIN to go on waiting, and anything else to end the wait with that result.
 *           It may also return -EINPROGRESS: the task in @owner is at work and may not signal.
 * @owner: the task, if any, whose death should be noticed at once
 * @arm: NULL, or what arms other events in place of the wait's own, fences, and fills in the sleep
 * @backlog: NULL, or says how many messages could be moved now, or UINT64_MAX if that is most of what
 *           ever can. A wait that has it may yield; see yield.h.
 * @channel: the channel or broadcast, if any, that the statistics should name
 * @wait: the enum task_wait that they should show
 * @spin: the wait is likely to be short
 * @uncancellable: a cancel does not end it
 */
struct condition {
	int (*attempt)(struct klo_task *task, struct condition *condition);
	struct klo_task_id owner;
	void (*arm)(struct klo_task *task, struct condition *condition, struct backend_wait *wait);
	u64 (*backlog)(const struct condition *condition);
	const void *channel;
	u8 wait;
	bool spin;
	bool uncancellable;
};

/*
 * Returns what the attempt did; -ETIMEDOUT or -EINTR, with no error set; or fails with `cancelled`.
 * It parks, and so may collect. The caller keeps @event alive.
 */
int event_wait(struct klo_task *task, struct event *event, struct condition *condition,
	       u64 deadline);

void event_wake(struct klo_task *task, struct event *event, int count);

/* Pairs with event_arm(). */
static inline bool event_has_sleepers(const struct event *event)
{
	return __atomic_load_n(&event->word, SEQ_CST) & EVENT_SLEEPERS;
}

/*
 * Wakes @count sleepers, or BACKEND_WAKE_ALL. Make the condition true first, by a SEQ_CST
 * read-modify-write or with a SEQ_CST fence after it: that pairs with a sleeper's own fence.
 */
static inline void event_signal(struct klo_task *task, struct event *event, int count)
{
	if (unlikely(event_has_sleepers(event)))
		event_wake(task, event, count);
}

/*
 * Counts the caller as a sleeper, with any further @bits, and returns the word to sleep on. Have a
 * SEQ_CST fence, and then test the condition.
 */
u32 event_arm(struct event *event, u32 bits);

static inline struct event *event_relay(const struct klo_task *task)
{
	return &sync_of(task)->process->shared->relay;
}

/* A plain sleep that parks and can be cancelled. */
int event_sleep_until(struct klo_task *task, u64 deadline);

/*
 * Parks the task for int @function(@a, @b), which is a cancellation point, and gives what that does.
 * A pthread_cancel() in it gives -EINTR and cancels the task; see sleep.c.
 */
int sync_call_cancellably(struct klo_task *task, void *a, void *b, const void *function);

/* The deadline that is @ns from now. It saturates, and is DEADLINE_NOW for 0. */
u64 deadline_after(u64 ns);

#endif
