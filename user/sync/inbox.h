/* SPDX-License-Identifier: MIT */
/*
 * How a block sends on a broadcast, whose lock neither a commit nor a recovery can wait for. Private
 * to user/sync.
 *
 * The block sends to the broadcast's inbox, which is a channel. Whoever holds the broadcast's lock
 * moves the inbox's messages on, before any of its own. That is the block's task, just after its
 * commit. If it finds no room or dies, the messages are left to the readers.
 */
#ifndef KLO_SYNC_INBOX_H
#define KLO_SYNC_INBOX_H

#include "sync/broadcast.h"

/* channel/inbox.c. The inbox has no share of @outlet, which owns it. */
struct channel *inbox_new(struct klo_task *task, const struct klo_type *message_type, s64 capacity,
			  struct broadcast *outlet);

/* Is no message in it, or on its way in from a commit? */
bool inbox_is_empty(const struct channel *inbox);
bool inbox_has_passed(const struct channel *inbox, u64 position);

/* Leaves what it has now to the readers; and whether any of that is still there. */
void inbox_abandon(struct channel *inbox);
bool inbox_is_abandoned(const struct channel *inbox);

/* Fills in @view, so that channel_is_unchanged() holds only while the inbox stays empty. */
void inbox_expect_empty(const struct channel *inbox, struct channel_view *view);

/* channel/receive.c. Shows the oldest message. Returns 0, -EAGAIN, -EINPROGRESS or -EPIPE. */
int inbox_peek(struct klo_task *task, struct channel *inbox, u64 *position, u64 *value,
	       struct klo_task_id *owner);

/* If blocks use the channel, it recovers dead tasks, at most every few milliseconds. */
void channel_look_for_the_dead(struct klo_task *task, const struct channel *channel);

/* Under the lock, after inbox_peek(): releases that message. */
void inbox_pass(struct klo_task *task, struct channel *inbox);

/* broadcast.c. After a commit: moves what it can at once, and leaves the rest to the readers. */
void broadcast_flush(struct klo_task *task, struct broadcast *broadcast, u64 position);

/* Until the message at @position has been moved. Returns as event_wait() does. */
int broadcast_await_room(struct klo_task *task, struct broadcast *broadcast, u64 position,
			 u64 deadline);

/* For a recovery. It never waits. */
void broadcast_abandon(struct klo_task *task, struct broadcast *broadcast);

#endif
