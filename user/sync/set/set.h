/* SPDX-License-Identifier: MIT */
/*
 * Sets: one wait for any of several sources, by a task or by an event loop.
 *
 * A set only says which source is worth trying, and takes nothing from it. So it holds no state that
 * a death could break, and the caller tries the operation without waiting and may have to come back.
 *
 * A sleep is on the events of all the sources. Where the backend cannot take so many, the rest are
 * marked to pass their signals on to the run's relay, which stands in for them.
 */
#ifndef KLO_SYNC_SET_SET_H
#define KLO_SYNC_SET_SET_H

#include "sync/event.h"

/*
 * Looks at a source. Returns 0 if it is worth trying, and otherwise why not:
 *
 * -EAGAIN       a signal will come
 * -EINPROGRESS  a task is at work on it, and may not signal
 * -EBUSY        a task holds it and will signal, unless it is letting go just as the source is armed
 *
 * It may set *@owner to a task whose death would matter.
 */
typedef int source_poll_fn(struct klo_task *task, void *object, struct klo_task_id *owner);

/**
 * struct source - something to wait for. All zeros is one that is never ready.
 * @poll: see source_poll_fn
 * @object: for @poll; the owner of the set keeps it alive
 * @event: what is signalled when it may have become ready
 * @cells: or else the cells whose unlocking may make it so
 */
struct source {
	source_poll_fn *poll;
	void *object;
	struct event *event;
	const struct cell_watch *cells;
};

struct channel;

/* It is ready when a receive, or with @to_send a send, is worth trying. */
struct source channel_source(struct channel *channel, bool to_send);

/**
 * struct set - in memory that one task at a time uses
 * @sources: which may change between two waits
 * @count: of @sources
 * @next: where the next search starts: just after the last source that was given, so none starves
 * @armed_sum: private: of the events' words when they were last armed
 * @armed_since: private: since when that sum has been the same
 */
struct set {
	struct source *sources;
	u32 count;
	u32 next;
	u32 armed_sum;
	u64 armed_since;
};

/* Returns the index of a source that is worth trying, or fails as event_wait() does. */
int set_wait(struct klo_task *task, struct set *set, enum task_wait wait, u64 deadline);

/* What an event loop sleeps on. It must stay in place until that sleep has ended. */
struct set_sleep {
	struct backend_wait wait;
	struct backend_word words[BACKEND_MAX_WORDS];
	struct klo_waitv_args ring_args;
};

/*
 * For event loops: counts the caller as a sleeper, and fills @sleep for backend_poller_arm() or
 * backend_ring_wait(). If a source is worth trying now, it returns false and the wait ends at once.
 * However the wait ends, try again and arm again.
 */
bool set_arm(struct klo_task *task, struct set *set, struct set_sleep *sleep);

#endif
