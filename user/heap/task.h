/* SPDX-License-Identifier: MIT */
/*
 * A task's slot in the run, as far as the heap knows it. Each later layer embeds the one before as
 * its first member, so one pointer serves them all, and machine code keeps it in a register.
 */
#ifndef KLO_HEAP_TASK_H
#define KLO_HEAP_TASK_H

#include <linux/klosure.h>

#include "heap/object.h"

#define POLL_REQUESTED UINT64_MAX

/* Objects of up to this many 8-byte words, without the header, come from bins[words]. */
#define INLINE_BIN_WORDS 16

/*
 * Free blocks of one size, linked through their header words. Machine code does this in line:
 *
 *	allocate: object = free, or else heap_alloc(); free = its header word; store the header
 *	free:     if (--room < 0) heap_free(); else its header word = free, and free = object
 *
 * While the collector marks, @room is 0, so that no block is reused or overwritten.
 */
struct bin {
	void *free;
	s64 room;
};

/*
 * Whoever keeps references on the C stack links one of these. Before its task parks or pauses, the
 * task calls each @publish, which gives every such reference to roots_add().
 */
struct root_frame {
	struct root_frame *older;
	void (*publish)(struct klo_task *task, struct root_frame *frame);
};

struct klo_task {
	/*
	 * The stack's limit, or POLL_REQUESTED. Engines call task_poll() when the stack pointer is
	 * below it, in loops and calls.
	 */
	u64 poll;
	/* While set, a pointer overwritten in or moved out of a heap slot goes to gc_record(). */
	u8 marking;
	struct root_frame *roots;
	/* Where machine code last left for C; the unwinder starts here. */
	void *anchor[2];
	struct bin bins[INLINE_BIN_WORDS + 1];
	struct klo_context context;
};

#endif
