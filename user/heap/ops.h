/* SPDX-License-Identifier: MIT */
/* The heap's calls upward: to the owners of objects that it cannot read, and to the run. */
#ifndef KLO_HEAP_OPS_H
#define KLO_HEAP_OPS_H

#include "heap/task.h"

#define HEAP_ORDINALS 32

/* The variant in the header of a KLO_KIND_INTERNAL block. */
enum internal_kind {
	INTERNAL_BYTES,	   /* holds no pointers; needs no ops */
	INTERNAL_POINTERS, /* a u64 n, then n slots that are 0 or hold a share; needs no ops */
	INTERNAL_ROOTS,	   /* the heap's own */
	INTERNAL_JOB,
	INTERNAL_NAME,
	INTERNAL_NAME_TABLE,
	INTERNAL_LETTERS,
	INTERNAL_PARCEL,
	INTERNAL_KINDS = 16,
};

struct visitor {
	void (*visit)(struct visitor *visitor, void *object);
	struct klo_task *task;
	u64 *slot; /* where the object was found, if by visit_slot() */
};

static inline void visit_object(struct visitor *visitor, const void *object)
{
	if (object)
		visitor->visit(visitor, (void *)object);
}

static inline void visit_slot(struct visitor *visitor, u64 *slot)
{
	visitor->slot = slot;
	visit_object(visitor, (void *)load_relaxed(slot));
}

/**
 * struct object_ops - for maps, channels, tasks, handles, modules and internal blocks
 * @trace: Visits each pointer in the object's own block that holds a share or keeps an uncounted
 *	object alive. It serves marking, transfer, copying, verifying and freeing. A second block
 *	(a map's table, say) is a counted object of its own, which may have the same type and
 *	another variant. The marker calls this while the object changes, and rarely on a block that
 *	is stale. So read nothing but @type and the @bytes at @object, and clamp every length by
 *	@bytes; what is visited need not be valid then. NULL if there are no pointers.
 * @drop: Optional. The last share is gone, and the heap is about to release all that @trace
 *	visits and free the block. It may release, but not allocate, wait or poll. Garbage that the
 *	collector frees gets no call.
 * @copy: Optional; object_copy() for an object that a copy of its block will not do for.
 */
struct object_ops {
	void (*trace)(struct visitor *visitor, const struct klo_type *type, void *object,
		      size_t bytes);
	void (*drop)(struct klo_task *task, void *object);
	void *(*copy)(struct klo_task *task, void *object);
};

struct marks;
struct attendant;

/**
 * struct heap_ops - the same in every process of a run; any entry may be NULL
 * @objects: by heap ordinal
 * @internals: by enum internal_kind
 * @closure_module: The module that a code index belongs to, or NULL. The index may be stale or
 *	wild.
 * @trace_run: Visits the run's own roots, such as names and queued jobs. Called in a pause, so it
 *	should visit a few objects that lead to the rest.
 * @trace_task: Likewise for the slot of a parked or dead task, which may be another process's:
 *	undo log, announcements, current job.
 * @awaits_undo: Of a dead task: are any of its changes still to be undone? An object that is partly
 *	undone hides pointers that will come back, so nothing is traced until the answer is no.
 * @prune: Called in the last pause of a collection, to unlink weak references to what
 *	marks_keep() says is garbage. If the collector dies in it, nothing is freed. A task that
 *	reads a weak reference passes it to gc_barrier().
 * @pruned: Called once that pause has ended, if it held throughout @prune.
 * @polled: Called by a running task after every pause, before it goes on, and after
 *	task_request_poll(). It may not allocate in the heap, wait or poll.
 * @recover: Looks for dead tasks, and recovers them if it can. Called before a collection, and
 *	when a task is late for a pause. It may not allocate in the heap.
 * @copied: The task has copied so many values, of so many bytes; see copies.h. It may not allocate
 *	in the heap, wait or poll.
 * @start_helper: Starts the thread that helper.h describes. Returns false if it cannot, and the
 *	caller then does the work itself. It may not allocate in the heap, wait or poll.
 * @start_proxy: Starts a thread that calls proxy_serve() for the task, or returns false.
 * @start_attendant: Likewise for attendant_serve().
 * @attend: Called by an attendant each time that it looks for work, with its task's wish or 0.
 */
struct heap_ops {
	const struct object_ops *objects[HEAP_ORDINALS];
	const struct object_ops *internals[INTERNAL_KINDS];
	void *(*closure_module)(struct klo_task *task, u32 code);
	void (*trace_run)(struct visitor *visitor);
	void (*trace_task)(struct visitor *visitor, struct klo_task *owner);
	bool (*awaits_undo)(const struct klo_task *dead);
	void (*prune)(struct klo_task *task, const struct marks *marks);
	void (*pruned)(struct klo_task *task);
	void (*polled)(struct klo_task *task);
	void (*recover)(struct klo_task *task);
	void (*copied)(struct klo_task *task, u64 count, u64 bytes);
	bool (*start_helper)(struct klo_task *task);
	bool (*start_proxy)(struct klo_task *task);
	bool (*start_attendant)(struct klo_task *task, struct attendant *attendant);
	void (*attend)(struct klo_task *task, u32 wish);
};

/* Will the object outlive this collection? */
bool marks_keep(const struct marks *marks, const void *object);

/* Visits each pointer in any object, but not a closure's module. */
void object_trace(struct visitor *visitor, void *object);

#endif
