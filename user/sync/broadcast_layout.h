/* SPDX-License-Identifier: MIT */
/* A broadcast in the heap, for broadcast.c and for statistics, which read copies of it. */
#ifndef KLO_SYNC_BROADCAST_LAYOUT_H
#define KLO_SYNC_BROADCAST_LAYOUT_H

#include "sync/event.h"

/* The value holds a share only while the stamp is WRITTEN. */
struct broadcast_slot {
	u64 stamp;
	u64 value;
};

/*
 * An INTERNAL_POINTERS block that fills two cache lines, so that a sender can look for a live owner
 * without touching @next. Seats are taken and linked by compare-and-swap, and are never unlinked.
 */
struct broadcast_seat {
	u64 pointers; /* 1 */
	struct broadcast_seat *older;
	u64 owner; /* a packed struct klo_task_id, or 0 */
	u64 before_next[4];
	u64 next; /* only a live owner writes it */
	u64 after_next[7];
};

struct broadcast {
	struct event readers;
	struct event senders;
	struct klo_cell *lock;
	struct broadcast_seat *seats; /* each load pairs with take_seat() */
	struct channel *inbox;	      /* see inbox.h */
	u64 capacity;
	u64 history;
	bool is_counted;
	bool is_lossy;
	bool closed; /* for statistics; the inbox says whether it is */
	char before_sent[CACHE_LINE_MAX];

	/* Written under the lock. */
	u64 sent;	/* may be one short, after a death */
	u64 room_until; /* no reader is passed while @sent is below this */
	/* The inbox's position that was last being moved, and its message's number plus 1. */
	u64 moving_from;
	u64 moving_to;
	char after_sent[CACHE_LINE_MAX];

	struct broadcast_slot slots[];
};

#endif
