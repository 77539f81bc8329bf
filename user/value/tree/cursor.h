/* SPDX-License-Identifier: MIT */
/*
 * Walking any container, in either direction, with no allocation.
 * A cursor is only the range of positions that it has still to give, so it points into no node.
 */
#ifndef KLO_VALUE_TREE_CURSOR_H
#define KLO_VALUE_TREE_CURSOR_H

#include "value/tree/position.h"

struct klo_task;
struct klo_type;
struct node;

struct cursor {
	u64 from;
	u64 to; /* is left out */
	bool backward;
	bool gives_expired; /* and so as many items as the container's length says */
};

#define CURSOR_WHOLE ((struct cursor){ .to = POSITION_END })

/* Both are borrowed from the container. */
struct item {
	u64 key; /* of a sequence, the index */
	u64 value;
	u64 expiry; /* a time of day in nanoseconds, or 0 for never */
};

/* Gives the next item, or false at the end. It never fails or collects. */
bool cursor_next(const struct klo_task *task, const struct node *container, struct cursor *cursor,
		 struct item *item);

/* The position at which the cursor leaves its present leaf. */
u64 cursor_edge(const struct klo_task *task, const struct node *container, struct cursor cursor);

/* A new array of @type with the keys or the values of a CONTAINER_STABLE container, or NULL. */
struct array *cursor_gather(struct klo_task *task, const struct klo_type *type,
			    const struct node *container, struct cursor cursor, bool of_keys);

/* The rest is for the containers themselves. */

/*
 * The @count entries of @leaf from its @first, with the positions @base + (i << @shift). No other
 * entry has a position from @base up to @next.
 */
struct stretch {
	const struct node *leaf;
	u64 base;
	u64 next;
	u32 shift;
	u32 first;
	u32 count;
};

/*
 * Finds the stretch around @position, in a tree of sparse or ranked nodes. There a position is the
 * path to its entry: each node on the way takes as many bits, from the top, as its indices need.
 */
void node_locate(const struct node *root, u64 position, struct stretch *stretch);

#endif
