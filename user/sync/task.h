/* SPDX-License-Identifier: MIT */
/* A task's slot, as far as cells, lock blocks and channels know it. */
#ifndef KLO_SYNC_TASK_H
#define KLO_SYNC_TASK_H

#include "base/atomic.h"
#include "heap/heap.h"
#include "sync/contention.h"

/* Deadlines are in nanoseconds of CLOCK_MONOTONIC. */
#define DEADLINE_NOW 0
#define DEADLINE_NEVER UINT64_MAX

/* The gate inside a block, which no count exceeds. */
#define CELL_GATE_IN_BLOCK INT32_MAX

/* In block_state, above the depth: the commit has more to do than block_commit() does in line. */
#define BLOCK_SLOW 0x80000000U

#define BLOCK_NAMED_CELLS 2
#define BLOCK_FIRST_JOINED 8
#define UNDO_FIRST_ENTRIES 256

/* The low bits of undo_entry.object. */
enum undo_form {
	UNDO_WORD,    /* restore *slot */
	UNDO_POINTER, /* the same; the log owns a share of the old pointer, and the slot of the new */
	UNDO_TOUCH,   /* nothing to restore: something below the object changed in place */
	UNDO_MOVE, /* restore *slot, which moves pointers within or out of the object, uncounted */
	UNDO_BOTTOM, /* the first entry; its object is the log's own heap block, if it has one */
};

#define UNDO_FORM_MASK 7UL

struct undo_entry {
	u64 *slot;
	u64 old;
	uintptr_t object;
};

/* The objects that the open block has changed in place, as of the log's first @seen entries. */
struct changed_set {
	const void **objects;
	size_t capacity;
	size_t count;
	size_t seen;
};

/* What a task waits for, other than a cell. */
enum task_wait {
	WAIT_NONE,
	WAIT_TIME,
	WAIT_INPUT,
	WAIT_OUTPUT,
	WAIT_WORK,
	WAIT_SEND,
	WAIT_RECEIVE,
	WAIT_JOB,
	WAIT_COLLECTOR,
	WAIT_SELECT,
	WAIT_CHANGE,
};

/* What waiting for cells has cost a task. */
struct wait_counts {
	u64 spins;	  /* rounds of back-off */
	u64 wasted_spins; /* those that ended in a sleep or a yield all the same */
	u64 sleeps;
	u64 time_outs; /* sleeps that nobody ended */
	u64 deaths;    /* sleeps that the holder's death ended */
	u64 wakes;
};

/* What a task remembers of the last cell that it won after a collision. Only hints. */
struct turn {
	const struct klo_cell *cell;
	u64 began;
	u64 rival_since;
	u64 crowded_until;
	u64 retry_at;
	u32 pace;
	u32 planned; /* updates between two looks at the clock; 0 after a wait for a slice */
	u32 left;    /* unlocks that may yet pass without a look */
	u8 trust;
	u8 rival;
	u8 rival_changes;
	bool moves_object;
};

/* See yield.h. Only hints. */
struct yielding {
	u64 rests_until;
	u64 rest; /* how long that rest is */
	u32 since_sleep;
};

/* An object of which a task is about to take a share, with no lock; see claim.h. */
struct claim {
	u64 state;
	const void *source;
	u64 stamp;
	void *object;
};

/* As struct klo_hooks. */
struct host_hooks {
	void (*before_sleep)(void *data);
	bool (*should_cancel)(void *data);
	void *data;
};

/* The task's latest try at moving an end of a channel; see channel/ring.h. */
struct ring_move {
	u64 ticket; /* the task that moves that end next may also write this */
	u64 *end;
	u64 word; /* what it puts there */
	u64 from; /* what it replaces */
};

/* The open block's receives and sends; see mail.h. Others read the first three fields. */
struct mail {
	struct letters *letters;
	u64 count;
	u64 version; /* changes when letters end */
	u64 commits; /* set by a logged store, so a recovery clears it unless the block committed */
	u64 floor;   /* while an inner block is undone: how many letters will be left */
	u64 prepared;  /* so many letters may have a channel */
	u64 awaited;   /* after a commit: so many may have been sent past a capacity */
	u64 looked_at; /* when the task last looked for dead receivers */
};

/* See event.h. Starts as zeros. */
struct event {
	u32 word;
	u16 waker_cpu;
	u16 waker_slot;
};

#define CELL_EVENTS 512
#define YIELDING_CPUS 64

/* See yield.h. */
struct cpu_wishes {
	bool is_wanted;	  /* by a task that can run, and has no other CPU */
	bool has_sleeper; /* which will want it once it is woken */
	char gap[CACHE_LINE_MAX - 2];
};

/* Once in the run. Starts as zeros. */
struct sync_shared {
	struct event relay;		       /* see set/set.h */
	struct event cell_events[CELL_EVENTS]; /* see set/cell_watch.h */
	struct cpu_wishes cpus[YIELDING_CPUS];

	/* For statistics. */
	u64 blocks_undone;
	u64 cells_unlocked;
	u64 claims_skipped;
	u64 deadlocks;
	struct contention contended[CONTENDED_PER_RUN]; /* of the slots' earlier tasks */
};

/*
 * Once in each process that uses a run.
 *
 * @recover: recovers the tasks that are dead now, or returns at once if another task is doing so.
 * A wait calls it when it sees a death or has slept long, perhaps inside a block, but with no cell
 * locked outside one. It leaves the task's error alone.
 */
struct sync_process {
	struct sync_shared *shared;
	void (*recover)(struct klo_task *task);
};

/*
 * Only its task writes a slot, or the recoverer once the task is dead. Others read @announced,
 * @named and the fields of a wait.
 */
struct sync_task {
	struct klo_task base;

	/* The cell that the task is taking or giving up, or holds outside a block. */
	struct klo_cell *announced;
	/* The same for the outermost block's first cells, which hold no share. */
	struct klo_cell *named[BLOCK_NAMED_CELLS];
	/* One past the newest entry. This word alone says what the log holds. */
	struct undo_entry *undo_top;
	struct undo_entry *undo_end;
	struct undo_entry *undo_base; /* just after the UNDO_BOTTOM entry */
	/* 0, or CELL_GATE_IN_BLOCK. A cell whose count is above it is used with no lock. */
	s32 cell_gate;
	u32 block_state;
	/* What klo_cell.holder says while a block of this task holds the cell: the slot plus 1. */
	u16 holder;

	/* This CPU loads a cell's lock byte and its value in one step. */
	bool loads_pairs;
	struct claim claim;
	/* The longest wait for a cell that has no deadline of its own, or KLO_FOREVER. */
	u64 patience_ns;

	/* The block's other cells, each with a share. */
	struct klo_cell **joined;
	size_t joined_count;
	size_t joined_capacity;

	struct ring_move move;
	struct mail mail;

	/* The cell that the task sleeps on, and since when; that is 0 if no deadlock may fail it. */
	struct klo_cell *waiting_for;
	u64 waiting_since;
	/* Counts each start and end of a wait for a cell, so that a reader can tell two apart. */
	u32 wait_number;
	/* Any other wait: an enum task_wait, whether it has a deadline, and its channel or NULL. */
	u8 wait;
	bool wait_is_timed;
	u32 waits_begun; /* counts those, so that a reader can tell two apart */
	const void *wait_channel;
	struct wait_counts waits;
	struct contention contended[CONTENDED_PER_TASK];
	struct turn turn;
	struct yielding yielding;
	/* How many waits for an event in a row a short spin has ended. */
	u32 quick_waits;
	u16 woken_from_cpu; /* a hint, as an event's waker_cpu */
	/* The wait is a host's own, so a signal handler ends it with -EINTR; see sleep.c. */
	bool signals_end_waits;
	/* A sleep has acted on pthread_cancel(). */
	bool thread_is_ending;
	/* The cells that it is about to unlock are unchanged, so their watchers may sleep on. */
	bool only_looked;

	/* These point into the task's own process. */
	const struct sync_process *process;
	/* If set, it is told when the task stops to wait, and when it goes on. It does not wait. */
	void (*on_blocking)(struct klo_task *task, bool is_blocked);
	struct host_hooks hooks;
	struct block_mark *marks;
	size_t mark_count;
	size_t mark_capacity;
	struct changed_set changed;

	struct klo_cell *first_joined[BLOCK_FIRST_JOINED];
	struct undo_entry first_undo[UNDO_FIRST_ENTRIES];
};

static inline struct sync_task *sync_of(const struct klo_task *task)
{
	return (struct sync_task *)task;
}

static inline void task_tell_sleep(struct klo_task *task)
{
	const struct host_hooks *hooks = &sync_of(task)->hooks;

	if (hooks->before_sleep)
		hooks->before_sleep(hooks->data);
}

static inline void task_tell_blocking(struct klo_task *task, bool is_blocked)
{
	if (sync_of(task)->on_blocking)
		sync_of(task)->on_blocking(task, is_blocked);
}

/*
 * These go around a wait that spinning has not ended. They show it in the statistics, and call
 * on_blocking. The first returns what the second must be given.
 */
enum task_wait task_begin_wait(struct klo_task *task, enum task_wait wait, const void *channel,
			       u64 deadline);
void task_end_wait(struct klo_task *task, enum task_wait outer);

/* For heap_ops.trace_task. */
void sync_task_trace(struct visitor *visitor, struct klo_task *owner);

/* After the heap has attached the task. */
void sync_task_init(struct klo_task *task, const struct sync_process *process);

/* Before the heap detaches it. Undoes any open block. */
void sync_task_exit(struct klo_task *task);

#endif
