/* SPDX-License-Identifier: MIT */
/*
 * A channel's ring, with no waiting. Private to this folder; selftests/model has a model of it.
 *
 * A position is a lap above an index. A slot's word holds a lap too, and says what the slot is in
 * that lap: free, claimed by a task, or full. Taking its message, or skipping its claim, makes it
 * free in the next lap. Laps wrap, and are compared by their difference.
 *
 * The head and the tail only say where to start looking. Whoever finds one behind advances it.
 */
#ifndef KLO_SYNC_RING_H
#define KLO_SYNC_RING_H

#include <errno.h>

#include "base/atomic.h"
#include "base/base.h"

#define SLOT_FREE 0
#define SLOT_CLAIMED 1
#define SLOT_FULL 2
#define SLOT_PINNED (SLOT_FULL | SLOT_CLAIMED) /* full, but no receiver may take it yet */
#define SLOT_OWNER_SHIFT 2

/* Room below the lap for a state and a task slot. */
#define RING_SHORTEST_LAP (1ULL << 16)

/* Aligned to its size, so that it lies in one cache line. */
struct ring_slot {
	u64 word;
	u64 value;
};

/* Objects are aligned to 8 bytes only, so each gap is a whole line. */
struct ring {
	struct ring_slot *slots;
	u64 size;
	u64 one_lap;
	u32 closed;
	char before_tail[CACHE_LINE_MAX];
	u64 tail;
	char before_head[CACHE_LINE_MAX];
	u64 head;
	char after_head[CACHE_LINE_MAX];
};

static inline u64 ring_lap(const struct ring *ring, u64 position)
{
	return position & -ring->one_lap;
}

static inline struct ring_slot *ring_slot(const struct ring *ring, u64 position)
{
	return &ring->slots[position & (ring->one_lap - 1)];
}

/* Pairs with ring_publish(); and, for a task about to sleep, with a claim or with ring_free(). */
static inline u64 ring_read(const struct ring *ring, u64 position)
{
	return __atomic_load_n(&ring_slot(ring, position)->word, SEQ_CST);
}

static inline u64 ring_next(const struct ring *ring, u64 position)
{
	const u64 lap = ring_lap(ring, position);

	return position + 1 - lap < ring->size ? position + 1 : lap + ring->one_lap;
}

/* Returns where @index stands afterwards. Release order passes on what showed it to be behind. */
static inline u64 ring_advance(const struct ring *ring, u64 *index, u64 position)
{
	const u64 next = ring_next(ring, position);

	return try_cmpxchg(index, &position, next, ACQ_REL) ? next : position;
}

static inline u64 ring_claim_word(const struct ring *ring, u64 position, u32 owner)
{
	return ring_lap(ring, position) | owner << SLOT_OWNER_SHIFT | SLOT_CLAIMED;
}

/* Frees the slot for the next lap, if its word is @word. It is a full fence, for event_signal(). */
static inline bool ring_free(const struct ring *ring, u64 position, u64 word)
{
	return try_cmpxchg(&ring_slot(ring, position)->word, &word,
			   ring_lap(ring, position) + ring->one_lap, SEQ_CST);
}

/* Why a slot is of no use yet: -EINPROGRESS, with the task in *@owner, or -EAGAIN. */
static inline int ring_obstacle(const struct ring *ring, u64 word, u32 *owner)
{
	*owner = (u32)((word & (ring->one_lap - 1)) >> SLOT_OWNER_SHIFT);
	return word & SLOT_CLAIMED ? -EINPROGRESS : -EAGAIN;
}

/*
 * Claims the next slot for task @self. *@position, in the task's slot, is where recovery looks.
 * The claim is a full fence: it pairs with ring_take()'s look at a closed ring, and with a sleeper.
 */
static inline int ring_claim(struct ring *ring, u32 self, u64 *position, u32 *owner)
{
	for (u64 at = load_acquire(&ring->tail);; at = ring_advance(ring, &ring->tail, at)) {
		u64 word = ring_lap(ring, at);

		store_relaxed(position, at);
		if (likely(try_cmpxchg(&ring_slot(ring, at)->word, &word,
				       ring_claim_word(ring, at, self), SEQ_CST)))
			return 0;
		if ((s64)(word - ring_lap(ring, at)) < 0)
			return ring_obstacle(ring, word, owner);
	}
}

static inline bool ring_is_closed(const struct ring *ring)
{
	return __atomic_load_n(&ring->closed, SEQ_CST);
}

/* Fills a claimed slot, or gives it up and returns -EPIPE. */
static inline int ring_publish(struct ring *ring, u32 self, u64 position, u64 value)
{
	struct ring_slot *slot = ring_slot(ring, position);

	if (unlikely(ring_is_closed(ring))) {
		ring_free(ring, position, ring_claim_word(ring, position, self));
		return -EPIPE;
	}
	store_relaxed(&slot->value, value);
	/* Pairs with ring_read(). */
	store_release(&slot->word, ring_lap(ring, position) | SLOT_FULL);
	return 0;
}

/* Finds the oldest message. Returns 0, an obstacle, or -EPIPE if there will never be one. */
static inline int ring_find(struct ring *ring, u64 *position, u32 *owner)
{
	for (*position = load_acquire(&ring->head);;) {
		const u64 seen = ring_read(ring, *position),
			  state = seen - ring_lap(ring, *position);

		if (likely(state == SLOT_FULL))
			return 0;
		if (state >= ring->one_lap)
			*position = ring_advance(ring, &ring->head, *position);
		else if (state != SLOT_FREE || likely(!ring_is_closed(ring)))
			return ring_obstacle(ring, seen, owner);
		else if (ring_read(ring, *position) == seen)
			return -EPIPE;
	}
}

/*
 * Takes the message that ring_find() found, unless another receiver has. It leaves the head to the
 * next ring_find(), which a caller in a hurry has yet to make.
 */
static inline bool ring_take(struct ring *ring, u64 position, u64 *value)
{
	*value = load_relaxed(&ring_slot(ring, position)->value);
	return ring_free(ring, position, ring_lap(ring, position) | SLOT_FULL);
}

/*
 * Keeps receivers from the oldest message, and so from every later one. Returns what ring_find()
 * does. Only one task at a time may pin a ring, or unpin it.
 */
static inline int ring_pin(struct ring *ring, u32 self, u64 *position, u32 *owner)
{
	for (;;) {
		const int err = ring_find(ring, position, owner);
		u64 word = ring_lap(ring, *position) | SLOT_FULL;

		/* Either this or ring_take() wins the slot. */
		if (err || try_cmpxchg(&ring_slot(ring, *position)->word, &word,
				       ring_claim_word(ring, *position, self) | SLOT_FULL, SEQ_CST))
			return err;
	}
}

/* The head cannot pass a pinned slot. This is a full fence, for event_signal(). */
static inline void ring_unpin(struct ring *ring)
{
	const u64 head = load_acquire(&ring->head), word = ring_read(ring, head);

	if ((word & SLOT_PINNED) == SLOT_PINNED)
		exchange(&ring_slot(ring, head)->word, ring_lap(ring, word) | SLOT_FULL, SEQ_CST);
}

#endif
