/* SPDX-License-Identifier: MIT */
/*
 * Safepoints. A task is running, and then polls often, or parked, and then has published its roots
 * and changes no count, pointer or allocator state in the heap. A pause waits for the running.
 */
#ifndef KLO_HEAP_SAFEPOINT_H
#define KLO_HEAP_SAFEPOINT_H

#include <pthread.h>

#include "heap/task.h"

/*
 * The slow path of a poll: sits out a pause, then fails with cancelled if that is pending, or with
 * stack_overflow if the stack has passed its limit.
 */
int task_poll(struct klo_task *task);

/* Sits out a pause if one is wanted, and cannot fail. */
void task_safepoint(struct klo_task *task);

static __always_inline int task_check(struct klo_task *task)
{
	return unlikely((u64)__builtin_frame_address(0) < load_relaxed(&task->poll)) ?
		       task_poll(task) :
		       0;
}

static inline bool task_poll_is_requested(const struct klo_task *task)
{
	return load_relaxed(&task->poll) == POLL_REQUESTED;
}

/* A poll for long loops in C, on any stack: sits out a pause, and fails only with cancelled. */
int task_poll_in_loop(struct klo_task *task);

/* Polls fail below this address; 0 for no limit. Returns the old limit. */
u64 task_set_stack_limit(struct klo_task *task, u64 limit);

/*
 * Makes every poll of a task, which may be another process's, fail until it calls
 * task_clear_cancel(), and interrupts its wait. Async-signal-safe.
 */
void task_cancel(struct heap *heap, struct klo_task *target);
void task_clear_cancel(struct klo_task *task);

static inline bool task_is_cancelled(const struct klo_task *task)
{
	return load_acquire(&task->cancelled); /* pairs with task_cancel() */
}

/* Makes the task call heap_ops.polled at its next poll or unpark. */
void task_request_poll(struct klo_task *target);

void task_publish_roots(struct klo_task *task);
void task_unpark_slow(struct klo_task *task);

/* For a task that will not unpark soon. It spares the next collection the asymmetric barrier. */
void task_start_fencing(struct klo_task *task);

/* A task gets a proxy once it has walked so many frames to park, in stacks at least so deep. */
#define PROXY_WORK_MIN (1U << 20)
#define PROXY_DEPTH_MIN 512

static inline bool task_wants_proxy(const struct klo_task *task)
{
	return task->published.work >= PROXY_WORK_MIN;
}

/* For a task that wants one. These two may start it. */
bool proxy_is_ready(struct klo_task *task);
bool proxy_entrust(struct klo_task *task);
/* Takes the stack back. Returns true if it was entrusted, and has not been published. */
bool proxy_withdraw(struct klo_task *task);
/* The same, as a clean-up handler: the proxy must be off the frames before their thread exits. */
void proxy_withdraw_at_exit(void *task);
void proxy_serve(struct heap *heap, struct klo_task_id id, const bool *stop);

static inline void task_park_here(struct klo_task *task)
{
	if (task->roots || task->park_slowly)
		task_publish_roots(task);
	store_release(&task->state, TASK_PARKED); /* pairs with the collector's wait for it */
}

/*
 * Parking does not nest. The context's stack counts as roots without being published. Root frames
 * must stay as they are until the task unparks, since its proxy may read them.
 */
static inline void task_park(struct klo_task *task)
{
	if (likely(!task->roots || !task_wants_proxy(task)) || !proxy_entrust(task))
		task_park_here(task);
}

/* For the task itself. */
static inline bool task_has_parked(const struct klo_task *task)
{
	return load_relaxed(&task->signals) & SIGNAL_ENTRUSTED || task->state == TASK_PARKED;
}

/* May wait for a pause to end, so whatever is not a root may be gone afterwards. */
static inline void task_unpark(struct klo_task *task)
{
	store_relaxed(&task->state, TASK_RUNNING);
	barrier(); /* pairs with the heavy barrier in make_others_fence() */
	if (unlikely(load_acquire(&task->signals)))
		task_unpark_slow(task);
}

/*
 * Runs @call with the task parked, where its thread may end: at a cancellation point, or in the
 * host's code.
 */
#define CALL_PARKED(task, call)                                     \
	do {                                                        \
		pthread_cleanup_push(proxy_withdraw_at_exit, task); \
		task_park(task);                                    \
		call;                                               \
		task_unpark(task);                                  \
		pthread_cleanup_pop(false);                         \
	} while (0)

void roots_add_slow(struct klo_task *task, const void *object);

/* For root_frame.publish. Takes NULL, and a reference that holds no share. */
static inline void roots_add(struct klo_task *task, const void *object)
{
	if (unlikely(task->published.at.next == task->published.at.end))
		roots_add_slow(task, object);
	else if (object)
		*task->published.at.next++ = (void *)object;
}

static inline void root_frame_push(struct klo_task *task, struct root_frame *frame,
				   void (*publish)(struct klo_task *, struct root_frame *))
{
	frame->older = task->roots;
	frame->publish = publish;
	task->roots = frame;
}

static inline void root_frame_pop(struct klo_task *task, struct root_frame *frame)
{
	task->roots = frame->older;
}

struct roots_floor {
	struct roots_floor *outer;
	struct root_frame *roots;
	struct root_cursor at;
};

/* Publishes the present frames once, and hides them until roots_thaw(). They must not change. */
static inline void roots_freeze(struct klo_task *task, struct roots_floor *floor)
{
	if (task->roots || task->park_slowly)
		task_publish_roots(task);
	*floor = (struct roots_floor){ task->published.floor, task->roots, task->published.at };
	task->published.floor = floor;
	task->roots = NULL;
	task->park_slowly = false;
}

static inline void roots_thaw(struct klo_task *task, struct roots_floor *floor)
{
	task->published.floor = floor->outer;
	task->roots = floor->roots;
	task->park_slowly |= floor->roots != NULL;
}

struct root_guard {
	struct root_frame frame;
	struct klo_task *task;
	const void *variable;
};

void root_guard_publish(struct klo_task *task, struct root_frame *frame);

static inline void root_guard_end(struct root_guard *guard)
{
	root_frame_pop(guard->task, &guard->frame);
}

/*
 * A declaration. To the end of its scope, whatever @variable holds is a root: it is a pointer, or a
 * slot of a counted kind, and may be 0 or change. No goto may jump into the scope.
 */
#define ROOT_GUARD(owner, variable)                                                         \
	struct root_guard variable##_guard __attribute__((__cleanup__(root_guard_end))) = { \
		root_guard_link(owner, &variable##_guard), owner, &(variable)               \
	}

static inline struct root_frame root_guard_link(struct klo_task *task, struct root_guard *guard)
{
	struct root_frame frame = { task->roots, root_guard_publish };

	/* Hides the address from GCC 12, which overlooks the clean-up and calls it dangling. */
	__asm__("" : "+r"(guard));
	task->roots = &guard->frame;
	return frame;
}

/*
 * The write barrier, for a pointer that is about to be overwritten in a heap slot or in the run's
 * roots, or moved out of it, even to another slot of the same object. Freeing a whole object needs
 * none. Takes NULL, never fails and never collects.
 */
void gc_record(struct klo_task *task, const void *old);
/* The same for every pointer in @object: before it is sorted, reversed or rehashed in place. */
void gc_record_members(struct klo_task *task, void *object);

static inline void gc_barrier(struct klo_task *task, const void *old)
{
	if (unlikely(task->marking))
		gc_record(task, old);
}

/*
 * An entry of the process's root table, through which C holds a share. Entries never move and are
 * never unmapped, so a stale pointer to one is told by its generation.
 */
struct root {
	u64 slot;
	union {
		const struct klo_type *type; /* for its user */
		struct root *next_free;
	};
	u32 generation; /* odd while in use */
	u8 kind;
};

/* Takes over the value's share. May collect; on failure the share is still the caller's. */
struct root *root_new(struct klo_task *task, u8 kind, u64 slot);
/* By any task of the process. Returns the slot, whose share is now the caller's. */
u64 root_take(struct klo_task *task, struct root *root);

#endif
