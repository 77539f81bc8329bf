/* SPDX-License-Identifier: MIT */
/*
 * A task's slot in the run, as far as the heap knows it. Each later layer embeds the one before as
 * its first member, so one pointer serves them all, and machine code keeps it in a register.
 */
#ifndef KLO_HEAP_TASK_H
#define KLO_HEAP_TASK_H

#include <linux/klosure.h>

#include "backend/backend.h"
#include "base/hash.h"
#include "heap/error.h"
#include "heap/object.h"
#include "heap/stall.h"
#include "heap/type.h"

#define POLL_REQUESTED UINT64_MAX

/* Objects of up to this many 8-byte words, without the header, come from bins[words]. */
#define INLINE_BIN_WORDS 16
#define SIZE_CLASSES 46
#define INLINE_ROOTS 64
#define RECENT_UNITS 16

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

struct root_cursor {
	void **next;
	void **end;
	struct root_chunk *chunk;
	u8 incomplete; /* no bool, since `stat` reads it from a file that may be damaged */
};

/* Pointers for the collector to read: first @inline_roots, then a chain of scratch chunks. */
struct root_buffer {
	struct root_cursor at;
	struct roots_floor *floor;
	struct root_chunk *chunks;
	u64 work;   /* frames walked, in an unbroken series of deep walks */
	u64 frames; /* in the present walk; a frame that stands for many adds them */
	void *inline_roots[INLINE_ROOTS];
};

#define DYING_ROOM 384

/* Objects that have lost their last share, during one release. No pause can see it. */
struct dying {
	void **top;
	u32 extra_work; /* of the latest object, beyond that of a small record */
	u32 run_left;
	void *stack[DYING_ROOM];
};

enum task_state {
	TASK_FREE,
	TASK_RUNNING,
	TASK_PARKED,
	TASK_DEAD, /* and not yet recovered */
};

/* Bits of klo_task.signals. */
enum task_signal {
	SIGNAL_GC = 1 << 0,	   /* the collector's state has changed */
	SIGNAL_FENCE = 1 << 1,	   /* it takes a full fence whenever it unparks */
	SIGNAL_ENTRUSTED = 1 << 2, /* it has parked, but left publishing to its proxy */
};

struct klo_task {
	/*
	 * The stack's limit, or POLL_REQUESTED. Engines call task_poll() when the stack pointer is
	 * below it, in loops and calls.
	 */
	u64 poll;
	/* While set, a pointer overwritten in or moved out of a heap slot goes to gc_record(). */
	u8 marking;
	u8 state;
	u8 signals;
	u8 cancelled;
	/* Set when parking has work to do though @roots is NULL. */
	u8 park_slowly;
	/* Every allocation and free takes the slow path, for a debugging switch or ASan. */
	bool unbinned;
	u16 member;
	struct root_frame *roots;
	/* Where machine code last left for C; the unwinder starts here. */
	void *anchor[2];
	const struct klo_type *const *types; /* by id */
	struct heap *heap;		     /* the owner's private memory */
	struct klo_task_id id;
	struct bin bins[SIZE_CLASSES];
	struct hash_seed seed; /* a copy of the run's */
	struct klo_context context;
	struct task_error error;
	/* What a read with no lock is about to load, though it may just have been freed; or NULL. */
	const void *peeking;
	u32 fenced_unparks;
	u64 stack_limit;
	u32 busy_calls; /* that machine code has counted since the task last communicated */
	struct attendant *attendant; /* in its own process, if it is a real-time task */
	struct task_stalls stalls;

	/* The rest is private to this folder. */
	u32 epoch;	  /* of the collector, when the task last looked */
	u32 pending;	  /* the first object whose members are still to be released */
	u32 handed_over;  /* a like list, all of shared objects, which any task may take */
	u32 help_steps;	  /* odd while it holds a list that it took from another */
	u32 claimed_page; /* plus one */
	bool started;	  /* it has run, so the upper layers have set their part up */
	bool in_spans;	  /* a death now may lose units */
	bool releasing;
	bool pending_forfeit; /* a collection in a full heap has taken it for garbage */
	bool is_helper;
	bool takes_last_units;		    /* within heap_alloc_vital() */
	u32 small_copies, small_copy_bytes; /* see copies.h */
	bool overdraws;			    /* see heap_set_overdraft() */
	bool lacks_backing; /* span_take() has refused a real-time task for that alone */
	bool collecting;
	bool insists;	/* it needs its pause, so waits longer for late tasks */
	bool desperate; /* its collection takes what others have pending */
	bool stressed;
	bool has_proxy;
	struct class_state {
		u32 page;     /* plus one; where the last refill came from */
		u16 keep;     /* blocks that a flush leaves in the bin */
		u8 word;      /* of the page's bitmap, where the next refill starts */
		bool flushed; /* since the last refill */
	} classes[SIZE_CLASSES];
	u32 released[RECENT_UNITS]; /* pages that it freed last, which its CPU may still cache */
	u32 released_count;
	struct root *free_roots;
	u32 free_root_count;
	u64 given; /* bytes freed to pages, since it last asked for holes */
	u64 allocations;
	u64 fail_at;
	u64 stress_at;
	u64 stress_not_before;
	u64 stress_cycles;
	struct collection *stress_cycle;
	struct root_buffer published;
	struct dying dying;

	/* Outlives the task. */
	struct backend_slot backend_slot;
};

static inline u64 task_id_pack(struct klo_task_id id)
{
	return (u64)id.generation << 32 | id.slot;
}

static inline struct klo_task_id task_id_unpack(u64 word)
{
	return (struct klo_task_id){ .slot = (u32)word, .generation = (u32)(word >> 32) };
}

static inline const struct klo_type *object_type(const struct klo_task *task, const void *object)
{
	return task->types[object_header(object)->type];
}

#endif
