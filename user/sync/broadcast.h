/* SPDX-License-Identifier: MIT */
/*
 * Broadcasts: every reader gets every message that is sent after it subscribed, in one order.
 *
 * The ring keeps a share of each message until every live reader has passed it. When a reader is
 * @capacity behind, a lossy broadcast overwrites the oldest and tells the reader how many it missed;
 * any other makes senders wait. A lossy one may also keep a history of its latest messages, with
 * which a new reader starts. Errors, deadlines, shares and sends in blocks are as for channels.
 */
#ifndef KLO_SYNC_BROADCAST_H
#define KLO_SYNC_BROADCAST_H

#include "sync/channel.h"
#include "sync/set/set.h"

struct broadcast;

extern const struct object_ops broadcast_ops;

/* It holds no share, and lasts no longer than the task that subscribed. */
struct broadcast_reader {
	struct broadcast *broadcast;
	struct broadcast_seat *seat;
	const struct broadcast_seat *slower; /* a hint */
	struct klo_task_id subscriber;
	u64 next;
};

/* @type is from type_broadcast(), and only a lossy one has a @history. It is born transferred. */
struct broadcast *broadcast_new(struct klo_task *task, const struct klo_type *type, s64 capacity,
				bool is_lossy, s64 history);

int broadcast_send(struct klo_task *task, struct broadcast *broadcast, u64 value, u64 deadline);
int broadcast_close(struct klo_task *task, struct broadcast *broadcast);

struct broadcast_state {
	u64 capacity;
	u64 history;
	bool is_lossy;
	bool is_closed;
};

struct broadcast_state broadcast_state(const struct broadcast *broadcast);

int broadcast_subscribe(struct klo_task *task, struct broadcast *broadcast,
			struct broadcast_reader *reader);
void broadcast_unsubscribe(struct klo_task *task, struct broadcast_reader *reader);

/* By the task that subscribed. *@missed is how many messages were overwritten before this one. */
int broadcast_receive(struct klo_task *task, struct broadcast_reader *reader, u64 *value,
		      u64 *missed, u64 deadline);

/*
 * As channel_freeze(), for the history. Inside a block senders then wait until that ends, and
 * otherwise not at all; so nothing thaws it.
 */
int broadcast_freeze(struct klo_task *task, struct broadcast *broadcast, struct channel_view *view,
		     u64 deadline);
bool broadcast_is_unchanged(const struct klo_task *task, const struct broadcast *broadcast,
			    const struct channel_view *view);

/* For a set. */
struct source broadcast_sender_source(struct broadcast *broadcast);
struct source broadcast_reader_source(struct broadcast_reader *reader);

#endif
