/* SPDX-License-Identifier: MIT */
/*
 * A channel in the heap.
 *
 * The ring has a few more slots than the capacity, for the sends of blocks, which cannot fail.
 * Messages that it cannot hold are in parcels: those that undone blocks have given back, and those
 * whose position is more than a lap ahead of the head. While a block is open, each of its receives
 * and sends is a letter of its task.
 *
 * A small solid message is copied into the ring and out again, so no object passes from task to task,
 * and no count is shared. In such a channel every `value` is the address of a message's bytes.
 *
 * Nothing here has a lock, so a stopped task holds up only the positions that it has. Parcels and
 * letters are uncounted, and only the collector frees them. So a running task can follow any pointer
 * to one, and no parcel comes back to a list that it has left.
 */
#ifndef KLO_SYNC_CHANNEL_LAYOUT_H
#define KLO_SYNC_CHANNEL_LAYOUT_H

#include "sync/channel.h"
#include "sync/channel/ring.h"

#define NO_WORD_KIND KLO_KIND_SENTINEL

/* From this capacity on, a sender and a receiver that are both busy keep their distance. */
#define STREAM_CAPACITY 256

/* How fast a channel's receivers have been going. Only hints. */
struct pace {
	u64 due;      /* the position at which a receiver next takes the slow path */
	u64 position; /* from which the rate is measured, */
	u64 time;     /* and since when */
	u32 rest;     /* messages, after the next head start that fails */
	bool is_stream;
};

struct channel {
	struct event receivers;
	struct event senders;
	u8 word_kind; /* that of its messages if klo__is_word(), or else NO_WORD_KIND */
	bool closed;
	bool is_counted; /* a slot holds a share */
	bool is_plain;	 /* it holds bytes, which C may write */
	bool is_rendezvous;
	bool is_used_in_blocks;
	bool senders_differ; /* they may wait for different things, so one wake-up will not do */
	u64 capacity;	     /* 1 for a rendezvous */
	struct parcel *returned;  /* a stack, which is received before the ring */
	u64 freezer;		  /* a packed struct klo_task_id, or 0 */
	struct broadcast *outlet; /* of an inbox */
	u64 abandoned_until;	  /* of an inbox: a position */
	struct ring ring;
	struct pace pace; /* in the head's line */
	char after_head[CACHE_LINE_MAX];

	/* An empty slot below this position does not mean that the channel is empty. */
	u64 gaps_until;
	/* A queue, nearly in order of position. It never loses its last parcel. */
	struct parcel *spilled;
	struct parcel *last_spilled; /* a hint */
	struct event half_empty;     /* for senders that would rather not hear of each message */
	u64 half_empty_at;	     /* the head that the latest of those waits for */
	u64 changes;		     /* goes up after each change to @returned */
	u64 returned_count;	     /* for statistics */
	char storage[];
};

static_assert(sizeof(struct channel) <= CHANNEL_FIXED_BYTES, "statistics copy all of it");

static inline bool channel_holds_words(const struct channel *channel)
{
	return !channel->is_counted && !channel->ring.bytes;
}

/* Pairs with channel_close(). */
static inline bool is_closed(const struct channel *channel)
{
	return __atomic_load_n(&channel->closed, SEQ_CST);
}

/* Pairs with parcels_return(). */
static inline struct parcel *top_returned(const struct channel *channel)
{
	return __atomic_load_n(&channel->returned, SEQ_CST);
}

#endif
