/* SPDX-License-Identifier: MIT */
/*
 * A channel's ring, with no waiting. selftests/model/channel.pml is a model of it.
 *
 * Every message has a position. A sender gets one by moving the tail with a compare-and-swap, and
 * then fills that position's slot. A receiver reads the slot, and gets the message by moving the
 * head. So receivers write no slot, and neither side reads the other's end while it has messages
 * or room: in a stream, only the lines of slots travel, and only one way.
 *
 * A slot holds one word, or all the bytes of a small solid message. A receiver copies those before it
 * moves the head too, and the move fails if a sender could have been overwriting them.
 *
 * A position is a lap above an index, and leaves its low bits free. In an end they name the task
 * that moved it last, and in a slot's word they say what the slot holds for that position. Laps
 * wrap, so positions are compared by their difference.
 *
 * A survivor must be able to tell whether a dead task's compare-and-swap won. So the task describes
 * its move in its own slot first, and the end names it afterwards. Whoever replaces that name tells
 * the task that it has won, in case it does not live to act on that.
 */
#ifndef KLO_SYNC_CHANNEL_RING_H
#define KLO_SYNC_CHANNEL_RING_H

#include <string.h>

#include "sync/task.h"

#define POSITION_SHIFT 11
#define ONE_POSITION (1ULL << POSITION_SHIFT)

static_assert(KLO_MAX_TASKS < ONE_POSITION, "an end names any task");

#define SLOT_FULL 1
#define SLOT_SKIPPED 2 /* its sender died, or found the channel closed */

/* The low bits of ring_move.ticket. The rest count the task's moves. */
#define MOVE_TRYING 1
#define MOVE_WON 2
#define MOVE_STATE 3ULL

/* Aligned to its size, so that it lies in one cache line; unless bytes go on past @value. */
struct ring_slot {
	u64 word;
	u64 value;
};

/* Objects are aligned to 8 bytes only, so each gap is a whole line. */
struct ring {
	struct ring_slot *slots;
	u64 span;    /* of the slots' positions in one lap */
	u64 one_lap; /* a power of two, and at least @span */
	u64 bytes;   /* of a message that lies in its slot, or 0 if a slot holds a word */
	char before_tail[CACHE_LINE_MAX];
	u64 tail;
	u64 room_until; /* senders below this position need not read the head */
	char before_head[CACHE_LINE_MAX];
	u64 head;
};

static inline u64 position_of(u64 word)
{
	return word & -ONE_POSITION;
}

/* A sync_task.holder, or 0. */
static inline u32 mover_of(u64 end)
{
	return end & (ONE_POSITION - 1);
}

static inline bool is_before(u64 position, u64 other)
{
	return (s64)(position - other) < 0;
}

static inline u64 ring_size(const struct ring *ring)
{
	return ring->span >> POSITION_SHIFT;
}

/* From one slot to the next, for this ring.bytes. */
static inline u64 slot_stride(u64 bytes)
{
	return bytes ? ALIGN_UP(sizeof(u64) + bytes, sizeof(u64)) : sizeof(struct ring_slot);
}

/* @bytes is ring.bytes, here and below. A caller that knows it to be 0 gets shorter code. */
static __always_inline struct ring_slot *ring_slot_of(const struct ring *ring, u64 position,
						      u64 bytes)
{
	const u64 index = (position & (ring->one_lap - 1)) >> POSITION_SHIFT;

	return (struct ring_slot *)((char *)ring->slots + index * slot_stride(bytes));
}

static inline struct ring_slot *ring_slot(const struct ring *ring, u64 position)
{
	return ring_slot_of(ring, position, ring->bytes);
}

/* memcpy() with no call, which would cost as much as the copy. The last piece may overlap. */
static __always_inline void copy_message(void *to, const void *from, u64 bytes)
{
	const u64 piece = 2 * sizeof(u64);

	if (unlikely(bytes < piece)) {
		memcpy(to, from, bytes);
		return;
	}
	for (u64 at = 0; at < bytes - piece; at += piece) {
		memcpy((char *)to + at, (const char *)from + at, piece);
		barrier(); /* or the compiler makes a call of the loop */
	}
	memcpy((char *)to + bytes - piece, (const char *)from + bytes - piece, piece);
}

/* The word in a full slot, or the address of its bytes. */
static __always_inline u64 slot_value(const struct ring_slot *slot, u64 bytes)
{
	return bytes ? (u64)&slot->value : load_relaxed(&slot->value);
}

/* @count is at most the ring's size. */
static inline u64 ring_add(const struct ring *ring, u64 position, u64 count)
{
	const u64 step = count << POSITION_SHIFT;

	if (likely((position & (ring->one_lap - 1)) + step < ring->span))
		return position + step;
	return position + step + ring->one_lap - ring->span;
}

static inline u64 ring_previous(const struct ring *ring, u64 position)
{
	return ring_add(ring, position - ring->one_lap, ring_size(ring) - 1);
}

/* How many positions @to is past @from. */
static inline s64 ring_distance(const struct ring *ring, u64 from, u64 to)
{
	const u64 mask = ring->one_lap - 1;
	const s64 laps = (s64)((to & ~mask) - (from & ~mask)) >> __builtin_ctzll(ring->one_lap);

	return laps * (s64)ring_size(ring) + ((s64)((to & mask) - (from & mask)) >> POSITION_SHIFT);
}

/* Pairs with the move that stored it; and, in a task about to sleep, with a mover's signal. */
static inline u64 ring_end(const u64 *end)
{
	return __atomic_load_n(end, SEQ_CST);
}

/* Pairs with ring_publish(). */
static __always_inline u64 slot_word(const struct ring_slot *slot)
{
	return load_acquire(&slot->word);
}

static inline u64 ring_read(const struct ring *ring, u64 position)
{
	return slot_word(ring_slot(ring, position));
}

/* Has the slot been filled or skipped for @position, or for a later lap? */
static inline bool ring_is_published(const struct ring *ring, u64 position)
{
	return is_before(position, ring_read(ring, position));
}

/*
 * Of @position's slot, by the task that has it, once the head is less than a lap behind that. @value
 * is as slot_value() gives it. The first release pairs with a save's look at the head, after its read.
 */
static __always_inline void ring_publish(struct ring_slot *slot, u64 position, u64 value, u64 bytes)
{
	if (bytes) {
		fence(RELEASE);
		copy_message((char *)slot + offsetof(struct ring_slot, value), (void *)value,
			     bytes);
	} else {
		store_release(&slot->value, value);
	}
	store_release(&slot->word, position | SLOT_FULL); /* pairs with slot_word() */
}

/* The same for a position that gets no message. */
static inline void ring_skip(struct ring_slot *slot, u64 position)
{
	store_release(&slot->word, position | SLOT_SKIPPED);
}

/* It is a full fence: for event_signal(), and for a look at whether the channel is closed. */
static inline bool ring_swap(u64 *end, u64 seen, u64 word)
{
	return try_cmpxchg(end, &seen, word, SEQ_CST);
}

/* The task's next move is another. */
static inline void move_end(struct ring_move *move)
{
	store_release(&move->ticket, (load_relaxed(&move->ticket) | MOVE_STATE) + 1);
}

/*
 * ring_swap(), such that move_won() can tell the outcome at any later time. @word names the task
 * whose @move it is. If it wins, the caller ends the move once recovery has no more to learn from it.
 */
static inline bool ring_move(struct ring_move *move, u64 *end, u64 seen, u64 word)
{
	const u64 ticket = load_relaxed(&move->ticket);

	/* These releases pair with move_confirm(), so that it mixes no two moves. */
	store_release(&move->end, end);
	store_release(&move->word, word);
	store_relaxed(&move->from, seen);
	store_release(&move->ticket, ticket | MOVE_TRYING);
	if (likely(ring_swap(end, seen, word)))
		return true;
	move_end(move);
	return false;
}

/* For a winner whose successor may not confirm the move. */
static inline void move_note_win(struct ring_move *move)
{
	store_release(&move->ticket, (load_relaxed(&move->ticket) & ~MOVE_STATE) | MOVE_WON);
}

/* Before @seen is replaced in @end. @move is that of the task which it names. */
static inline void move_confirm(struct ring_move *move, const u64 *end, u64 seen)
{
	u64 ticket = load_acquire(&move->ticket);

	if ((ticket & MOVE_STATE) == MOVE_TRYING && load_acquire(&move->end) == end &&
	    load_acquire(&move->word) == seen)
		try_cmpxchg(&move->ticket, &ticket, ticket - MOVE_TRYING + MOVE_WON, RELAXED);
}

/* Of a dead task, or the caller's own. It ends a move that was lost. */
static inline bool move_won(struct ring_move *move)
{
	/* An end that names another by now was confirmed before this reads the ticket again. */
	if ((load_relaxed(&move->ticket) & MOVE_STATE) == MOVE_TRYING)
		move_confirm(move, load_relaxed(&move->end), ring_end(load_relaxed(&move->end)));
	if ((load_relaxed(&move->ticket) & MOVE_STATE) == MOVE_WON)
		return true;
	move_end(move);
	return false;
}

#endif
