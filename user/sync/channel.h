/* SPDX-License-Identifier: MIT */
/*
 * Channels: bounded queues with many senders and receivers, which keep their order.
 *
 * A plain send waits while the channel holds as many messages as its capacity. One of capacity 0 is
 * a rendezvous: a send succeeds only once a receiver has taken the message.
 *
 * Inside a lock block a receive or a send takes effect with the block's commit. There a rendezvous,
 * a close, a send with a deadline, and a receive that would have to wait while the block holds
 * anything are `in_lock`.
 *
 * -ETIMEDOUT and a receiver's -EPIPE are answers, and set no error. A call that waits may collect or
 * be cancelled.
 */
#ifndef KLO_SYNC_CHANNEL_H
#define KLO_SYNC_CHANNEL_H

#include "heap/type.h"
#include "sync/event.h"

#define CHANNEL_MAX_CAPACITY (1L << 30)
/* At least the size of all that comes before a channel's slots. */
#define CHANNEL_FIXED_BYTES 608

struct arena;
struct channel;

extern const struct object_ops channel_ops;

/* Fails with `out_of_range` below @least, and with `limit` above the maximum. */
int channel_check_capacity(struct klo_task *task, const char *what, s64 least, s64 capacity);

/* It is born transferred. */
struct channel *channel_new(struct klo_task *task, const struct klo_type *channel_type,
			    s64 capacity);

/* Does it copy its messages' bytes? One of a small solid type does, unless it is huge. */
bool channel_copies(const struct channel *channel);

/*
 * Transfers or copies @value, and queues it. This takes over the caller's share if it succeeds, and
 * not otherwise. Returns 0 or -ETIMEDOUT, or fails with `closed` or `not_transferable`.
 */
int channel_send(struct klo_task *task, struct channel *channel, u64 value, u64 deadline);

/* The same, but the caller keeps its share. */
int channel_send_borrowed(struct klo_task *task, struct channel *channel, u64 value, u64 deadline);

/*
 * Returns 0, and the caller owns *@value; -ETIMEDOUT; or -EPIPE once closed and drained. If it fails
 * with `out_of_memory`, the message is still queued.
 */
int channel_receive(struct klo_task *task, struct channel *channel, u64 *value, u64 deadline);

/* The same two with no object, for a channel that copies. A failed receive may write to @place. */
int channel_send_bytes(struct klo_task *task, struct channel *channel, const void *bytes,
		       u64 deadline);
int channel_receive_bytes(struct klo_task *task, struct channel *channel, void *place,
			  u64 deadline);

/*
 * Each moves as many messages as it can with one atomic instruction, and says how many. @messages
 * is an array of words, or of the structs that the channel copies. They are used as the calls of
 * channel/quick.h are, and give 0 if anything is unusual.
 */
u64 channel_send_many(struct klo_task *task, struct channel *channel, const void *messages,
		      u64 count);
u64 channel_receive_many(struct klo_task *task, struct channel *channel, void *messages, u64 most);

/* Closing again does nothing. */
int channel_close(struct klo_task *task, struct channel *channel);
bool channel_is_closed(const struct channel *channel);

/* Of the moment. Blocks can make it exceed the capacity; what open ones hold does not count. */
u64 channel_length(const struct channel *channel);
u64 channel_capacity(const struct channel *channel);

/* For statistics. A message that comes back is not received a second time. */
struct channel_counts {
	u64 sent;
	u64 received;
	u64 length;
	u64 capacity;
	bool is_closed;
};

/* @copy has CHANNEL_FIXED_BYTES of a channel that may be gone, damaged or a broadcast's. */
bool channel_is_sound(const struct channel *copy, const struct heap *heap);
struct channel_counts channel_read_counts(const struct channel *copy);

/* For sets: a source_poll_fn for a receive, or with @to_send a send, and the event to sleep on. */
int channel_poll(struct klo_task *task, struct channel *channel, bool to_send,
		 struct klo_task_id *owner);
struct event *channel_event(struct channel *channel, bool to_send);

/* Private to channel/. */
struct channel_marks {
	u64 head;
	u64 tail;
	u64 changes;
};

/**
 * struct channel_view - what a channel held when it was frozen
 * @visit: set by the caller; gets each queued message, oldest first, and may take a share of it.
 *         If channel_copies(), that is an object in @arena, which is neither counted nor a root.
 *         What open blocks have received counts as queued, and what they have sent does not.
 * @data: for @visit
 * @arena: set by the caller, for scratch memory
 * @is_closed: whether the channel was closed
 * @blocker: after -ETIMEDOUT, the task that was in the way
 * @marks: private
 * @held: private
 */
struct channel_view {
	void (*visit)(void *data, u64 message);
	void *data;
	struct arena *arena;
	bool is_closed;
	struct klo_task_id blocker;
	struct channel_marks marks;
	u64 held;
};

/*
 * Makes senders and receivers wait, until channel_thaw() or the task's death, and shows what is
 * queued. It may be called inside a block. Call channel_thaw() after a failure too.
 */
int channel_freeze(struct klo_task *task, struct channel *channel, struct channel_view *view,
		   u64 deadline);

/*
 * Calls that had begun, and open blocks, can still end. Unless this says that none has, and that
 * nobody has closed the channel, the view is void: freeze the channel again.
 */
bool channel_is_unchanged(const struct klo_task *task, const struct channel *channel,
			  const struct channel_view *view);

/* Does nothing unless the task has frozen it. */
void channel_thaw(struct klo_task *task, struct channel *channel);

#endif
