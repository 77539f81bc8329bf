/* SPDX-License-Identifier: MIT */
/*
 * The parts of the collector. Private to user/heap.
 *
 * Invariant: an object that was reachable in the first pause is marked by the end of the second.
 * Between them, pages from before the first pause give out no blocks and their freed blocks stay
 * intact, a pointer that leaves a slot is recorded, and newer pages count as marked.
 *
 * One task at a time is the collector, and its marks are in its private memory. Others may end its
 * pause or void its marks at any moment, but take its place only when it is dead. So one that was
 * stopped, and wakes up, can do no harm: it only reads, until its next step is refused.
 */
#ifndef KLO_HEAP_COLLECT_COLLECTOR_H
#define KLO_HEAP_COLLECT_COLLECTOR_H

#include "base/clock.h"
#include "heap/gc.h"
#include "heap/alloc/page.h"
#include "heap/safepoint.h"
#include "heap/types/space.h"

/* A collector that has shown no progress for this long holds nobody up any more. */
#define STALL_NS (100 * NS_PER_MS)
/* Marking only costs the others memory, so unless that is short it is voided later. */
#define MARKING_STALL_NS NS_PER_SECOND
/* How long a caller that needs a collection waits for a member that makes no progress. */
#define PATIENCE_NS (4 * NS_PER_SECOND)
#define ATTEMPTS_MAX 64
#define SATURATED_MAX 8

/* One attempt, by the collector. Every step fails with -EAGAIN once it has been given up. */
struct pause {
	struct klo_task *task;
	u64 status;	      /* as it left it */
	union gc_phase phase; /* likewise */
	u64 started;
};

struct marks {
	struct visitor visitor;
	struct heap *heap;
	union gc_phase phase;
	u64 *bits;	/* PAGE_WORDS for each unit below @limit; the others are new */
	u8 *types_seen; /* by id; in the same mapping */
	size_t bits_size;
	u32 limit;
	bool failed;
	struct grey *stack;
	size_t depth;
	size_t capacity;
	u32 *pending;
	u32 pending_count;
	u64 work;
	u64 live;
	void *saturated[SATURATED_MAX];
	u32 saturated_count;
};

struct collection {
	struct pause pause;
	struct marks marks;
	struct span_damage damage;
	struct type_survey types;
	bool took_death;
};

static inline bool status_is_pause(u64 status)
{
	return KLO_GC_TAG(status) == KLO_GC_PAUSE_REQUESTED ||
	       KLO_GC_TAG(status) == KLO_GC_IN_PAUSE;
}

static inline void gc_heartbeat(const struct heap *heap)
{
	store_relaxed(&heap->header->gc.heartbeat, stamp_now());
}

/* pause.c */
bool collector_try_lock(struct klo_task *task);
void collector_unlock(struct klo_task *task);
bool collector_is_stalled(const struct heap *heap, u64 ns);
/* Ends the pause and the marking of a collector that is dead or stalled, and says if it did. */
bool collector_watch(struct klo_task *task, u64 stall_ns);
void collector_recover(struct klo_task *task, const struct klo_task *dead);
bool late_task_is_still_late(struct klo_task *task);
bool task_is_alone(const struct klo_task *task);
/* Does heap_ops.awaits_undo hold of any task? */
bool undo_is_due(const struct heap *heap);
/* Starts an attempt and stops every other task. -EPERM if collection is disabled. */
int pause_begin(struct pause *pause, struct klo_task *task);
int pause_again(struct pause *pause);
int pause_advance(struct pause *pause, enum gc_stage stage);
int pause_resume(struct pause *pause, enum klo_gc_op op);
void pause_abandon(struct pause *pause);
/* By a parked task. */
void pause_sit_out(struct klo_task *task, u64 status);
/* Parks for a moment, or until the status changes. */
void gc_nap(struct klo_task *task);
void gc_nap_for(struct klo_task *task, u64 ns);

/* disable.c */
bool gc_is_disabled(struct heap *heap);
void gc_reconcile_depth(struct heap *heap);

/* safepoint.c: brings the running task into line with the collector's phase. */
void task_follow_phase(struct klo_task *task);
void tasks_signal(const struct heap *heap);

/* mark.c */
int marks_init(struct marks *marks, struct klo_task *task);
void marks_free(struct marks *marks);
/* In the first pause, once the phase is STAGE_MARKING. */
void marks_take_roots(struct marks *marks, union gc_phase phase);
/* Marks until nothing is left, and returns true, or until it has done about @budget slots. */
bool marks_advance(struct marks *marks, u64 budget);
void marks_clamp_counts(const struct marks *marks);

/* sweep.c: returns the bytes freed, or -EAGAIN. */
s64 sweep(struct klo_task *task, const struct marks *marks);

/* gc.c */
int collection_begin(struct collection *collection, struct klo_task *task);
int collection_finish(struct collection *collection);
void collection_abandon(struct collection *collection);
/* Becomes the collector and repeats @attempt while it gives -EAGAIN. Sets no error. */
int gc_insist(struct klo_task *task, int (*attempt)(struct klo_task *task, void *arg), void *arg);
int gc_fail(struct klo_task *task, int err);
/* @forfeit also frees what other tasks have pending, without releasing its members. */
int gc_collect_quietly(struct klo_task *task, bool forfeit);
void gc_set_trigger(struct heap *heap, bool fruitless);
/* Returns false if nobody else was collecting. */
bool gc_await_collection(struct klo_task *task);
bool gc_may_find_garbage(const struct heap *heap);
void gc_before_growth(struct klo_task *task);
/* Tidies the pages after a collection that was given up. It polls. */
void gc_gather_if_due(struct klo_task *task);
/* Finishes every pending free that the task may, and waits for those that others have taken. */
void frees_await(struct klo_task *task);

/* stress.c */
void gc_stress(struct klo_task *task);
void gc_stress_end(struct klo_task *task);

/* stats.c */
void stats_add_pause(struct heap *heap, u64 ns);

/* heap_usage_by_type(), for the objects that @counts accepts. */
int usage_count(const struct heap *heap, bool (*counts)(void *arg, void *object), void *arg,
		struct type_usage **usage);

#endif
