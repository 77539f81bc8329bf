/* SPDX-License-Identifier: MIT */
/*
 * Channels: bounded rings with many senders and receivers, which deliver at most once and in order.
 *
 * A channel holds exactly as many messages as its capacity. One of capacity 0 is a rendezvous: a
 * send succeeds only once a receiver has taken the message.
 *
 * Every call but channel_new() and channel_length() is `in_lock` inside a block. -ETIMEDOUT and a
 * receiver's -EPIPE are answers, and set no error. A call that waits may collect or be cancelled.
 */
#ifndef KLO_SYNC_CHANNEL_H
#define KLO_SYNC_CHANNEL_H

#include "heap/type.h"
#include "sync/event.h"

#define CHANNEL_MAX_CAPACITY (1L << 30)

struct channel;

extern const struct object_ops channel_ops;

/* Fails with `out_of_range` below @least, and with `limit` above the maximum. */
int channel_check_capacity(struct klo_task *task, const char *what, s64 least, s64 capacity);

/* It is born transferred. */
struct channel *channel_new(struct klo_task *task, const struct klo_type *channel_type,
			    s64 capacity);

/*
 * Transfers @value and queues it. This takes over the caller's share if it succeeds, and not
 * otherwise. Returns 0 or -ETIMEDOUT, or fails with `closed` or `not_transferable`.
 */
int channel_send(struct klo_task *task, struct channel *channel, u64 value, u64 deadline);

/* Returns 0, and the caller owns *@value; -ETIMEDOUT; or -EPIPE once closed and drained. */
int channel_receive(struct klo_task *task, struct channel *channel, u64 *value, u64 deadline);

/* Closing again does nothing. */
int channel_close(struct klo_task *task, struct channel *channel);

/* Of the moment, for statistics. */
u64 channel_length(const struct channel *channel);
u64 channel_capacity(const struct channel *channel);
/* Whether those two may be asked of @copy, which is of a channel that may be gone or damaged. */
bool channel_is_sound(const struct channel *copy, const struct heap *heap);

/* For sets: a source_poll_fn for a receive, or with @to_send a send, and the event to sleep on. */
int channel_poll(struct klo_task *task, struct channel *channel, bool to_send,
		 struct klo_task_id *owner);
struct event *channel_event(struct channel *channel, bool to_send);

/**
 * struct channel_view - what a channel held when it was frozen
 * @visit: set by the caller; gets each queued message, oldest first, and may take a share of it
 * @data: for @visit
 * @is_closed: whether the channel was closed
 * @blocker: after -ETIMEDOUT, the task that was in the way
 * @end: private
 * @end_word: private
 */
struct channel_view {
	void (*visit)(void *data, u64 message);
	void *data;
	bool is_closed;
	struct klo_task_id blocker;
	u64 end;
	u64 end_word;
};

/*
 * Makes senders and receivers wait, until channel_thaw() or the task's death, and shows what is
 * queued. It may be called inside a block. Call channel_thaw() after a failure too.
 */
int channel_freeze(struct klo_task *task, struct channel *channel, struct channel_view *view,
		   u64 deadline);

/* A send that had already begun can still end. Has none, and has nobody closed the channel? */
bool channel_is_unchanged(const struct channel *channel, const struct channel_view *view);

/* Does nothing unless the task has frozen it. */
void channel_thaw(struct klo_task *task, struct channel *channel);

/* For recovery: gives up the slot that @dead had claimed, if it had. */
void channel_skip_claim(struct klo_task *task, struct klo_task *dead);

#endif
