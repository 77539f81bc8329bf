/* SPDX-License-Identifier: MIT */
/*
 * One plain send or receive, in line. An atomic instruction waits for all that comes before it, so
 * in a stream each further instruction shows, and so does each saved register. These have no call,
 * and leave their callers only tail calls to make.
 *
 * They are for use outside a block, on a message that is transferred or holds no share. They never
 * wait, fail or collect, so a parked task may use them on the latter. @bytes is ring.bytes.
 */
#ifndef KLO_SYNC_CHANNEL_QUICK_H
#define KLO_SYNC_CHANNEL_QUICK_H

#include "sync/channel/layout.h"

/*
 * A move waits for the stores before it, so the line of a slot is asked for early. It is asked for
 * again later, since the receiver's CPU reads ahead too, and may have taken it back.
 */
#define FAR_AHEAD 32
#define NEAR_AHEAD 8
/* For slots that hold bytes, and so are longer. */
#define BYTES_AHEAD 12
#define PREFETCH_STEP 64

enum quick {
	QUICK_REFUSED, /* something is unusual, and channel_send() or channel_receive() is due */
	QUICK_DONE,
	QUICK_WAKE, /* done, and channel_wake() is due */
};

/* Wakes a receiver after a send, or senders after a receive. Returns 0. */
int channel_wake(struct klo_task *task, struct channel *channel, bool has_sent);

/* A large ring has FAR_AHEAD unused slots after its last. */
static __always_inline void prefetch_slots(const struct channel *channel,
					   const struct ring_slot *slot, u64 bytes)
{
	const u64 stride = slot_stride(bytes);

	if (channel->capacity < STREAM_CAPACITY)
		return;
	if (!bytes) {
		prefetch_to_write(slot + FAR_AHEAD);
		prefetch_to_write(slot + NEAR_AHEAD);
		return;
	}
	for (u64 at = 0; at < stride; at += PREFETCH_STEP)
		prefetch_to_write((u64)slot + BYTES_AHEAD * stride + at);
}

/* For a receiver. Only in a stream is the sender far enough ahead. */
static __always_inline void prefetch_messages(const struct channel *channel,
					      const struct ring_slot *slot, u64 bytes)
{
	const u64 stride = slot_stride(bytes);
	const char *ahead = (const char *)slot + (bytes ? BYTES_AHEAD : FAR_AHEAD) * stride;

	if (!load_relaxed(&channel->pace.is_stream))
		return;
	for (u64 at = 0; at < stride; at += PREFETCH_STEP)
		__builtin_prefetch(ahead + at);
}

/* May a sender go by ring.room_until alone? */
static __always_inline bool is_open_as_usual(const struct channel *channel)
{
	return !load_relaxed(&channel->freezer) && !load_relaxed(&channel->returned) &&
	       !load_relaxed(&channel->closed) && !channel->is_rendezvous;
}

/* Does the ring have the oldest message, and is a receiver's slow path not due? */
static __always_inline bool is_calm(const struct channel *channel, u64 head)
{
	return !load_relaxed(&channel->freezer) && !top_returned(channel) &&
	       is_before(head, load_relaxed(&channel->pace.due));
}

/* put() in send.c, for one message of the task that sent the last. */
static __always_inline enum quick send_quickly(struct klo_task *task, struct channel *channel,
					       u64 value, u64 bytes)
{
	struct sync_task *self = sync_of(task);
	struct ring *ring = &channel->ring;
	const u64 tail = ring_end(&ring->tail), position = tail - self->holder;
	struct ring_slot *slot = ring_slot_of(ring, position, bytes);

	if (unlikely(mover_of(position) || !is_open_as_usual(channel) ||
		     !is_before(tail, load_acquire(&ring->room_until))))
		return QUICK_REFUSED;
	/* A receiver that is waiting has the slot's line, which then travels during the swap. */
	prefetch_to_write(slot);
	prefetch_slots(channel, slot, bytes);
	if (unlikely(!ring_move(&self->move, &ring->tail, tail, ring_add(ring, tail, 1))))
		return QUICK_REFUSED;
	if (unlikely(is_closed(channel))) {
		ring_skip(slot, position);
		move_end(&self->move);
		return QUICK_REFUSED;
	}
	ring_publish(slot, position, value, bytes);
	move_end(&self->move);
	return unlikely(event_has_sleepers(&channel->receivers)) ? QUICK_WAKE : QUICK_DONE;
}

/* take() in receive.c, for a message that holds no share, if no block received the last. */
static __always_inline enum quick receive_quickly(struct channel *channel, void *place, u64 bytes)
{
	struct ring *ring = &channel->ring;
	const u64 head = ring_end(&ring->head);
	const struct ring_slot *slot = ring_slot_of(ring, head, bytes);
	u64 message;

	if (unlikely(mover_of(head) || !is_calm(channel, head) ||
		     slot_word(slot) != (head | SLOT_FULL)))
		return QUICK_REFUSED;
	message = slot_value(slot, bytes);
	if (bytes)
		copy_message(place, (void *)message, bytes);
	prefetch_messages(channel, slot, bytes);
	if (unlikely(!ring_swap(&ring->head, head, ring_add(ring, head, 1))))
		return QUICK_REFUSED;
	if (!bytes)
		*(u64 *)place = message;
	return unlikely(event_has_sleepers(&channel->senders)) ? QUICK_WAKE : QUICK_DONE;
}

#endif
