// SPDX-License-Identifier: MIT
/*
 * Freeing by counts. A dying object waits on a short stack, or else on the task's pending list,
 * which is linked through the count fields and is a root. Nothing else in it is overwritten, and a
 * link never changes, so the marker may read both while they die.
 */
#include "heap/share.h"

#include "heap/alloc.h"
#include "heap/page.h"
#include "heap/safepoint.h"
#include "heap/trace.h"

#define RELEASE_BUDGET 1024
#define RELEASE_DEPTH 128
/* A longer array of pointers is emptied by this many at a time. */
#define ARRAY_STEP 64

struct releaser {
	struct visitor visitor;
	u32 depth;
	void *stack[RELEASE_DEPTH];
};

int object_retain_many(struct klo_task *task, void *object, u64 shares)
{
	s64 count = object ? object_count(object) : 0;

	if (!count)
		return 0;
	if (shares > SHARE_LIMIT || (count > 0 ? count : -count) + (s64)shares > SHARE_LIMIT)
		return task_fail(task, ERROR_LIMIT,
				 "one value cannot be held in more than %d places", SHARE_LIMIT);
	if (count > 0)
		object_header(object)->count += (s32)shares;
	else
		fetch_sub(&object_header(object)->count, (s32)shares, RELAXED);
	return 0;
}

/*
 * Returns whether that was the last share. Each earlier release is ordered before the free. Nobody
 * can take a share without having one, so the last needs no atomic change.
 */
static __always_inline bool drop_share(void *object)
{
	s32 *field = &object_header(object)->count;
	s32 count = load_relaxed(field);

	if (likely(count == 1))
		return true;
	if (count > 1)
		*field = count - 1;
	else if (count < 0)
		return load_acquire(field) == -1 || fetch_add(field, 1, ACQ_REL) == -1;
	return false;
}

static void postpone(struct klo_task *task, void *object)
{
	store_relaxed(&object_header(object)->count, (s32)task->pending);
	task->pending = block_number(task->heap, object);
}

static void release_member(struct visitor *visitor, void *object)
{
	struct releaser *releaser = container_of(visitor, struct releaser, visitor);

	if (!drop_share(object))
		return;
	if (releaser->depth < RELEASE_DEPTH)
		releaser->stack[releaser->depth++] = object;
	else
		postpone(visitor->task, object);
}

static bool is_long_array(const struct klo_type *type, const struct array *array)
{
	return type->layout == LAYOUT_ARRAY && array->length > ARRAY_STEP &&
	       kind_is_counted(type->variants[0].members[0].kind);
}

static noinline void dismantle(struct releaser *releaser, const struct klo_type *type, void *object)
{
	struct klo_task *task = releaser->visitor.task;

	if (is_long_array(type, object)) {
		postpone(task, object);
		return;
	}
	if (type->layout == LAYOUT_CUSTOM) {
		const struct object_ops *ops =
			custom_ops(task->heap, type, object_header(object)->variant);

		/* What it releases is postponed, so that this does not recurse. */
		task->releasing = true;
		if (ops && ops->drop)
			ops->drop(task, object);
		task->releasing = false;
	}
	if (type->layout != LAYOUT_BYTES)
		object_trace(&releaser->visitor, object);
	heap_free(task, object);
}

/* Moves the next pending work to the stack, which is empty. Returns what that cost. */
static noinline s64 resume(struct releaser *releaser)
{
	struct klo_task *task = releaser->visitor.task;
	struct array *array = block_from_number(task->heap, task->pending);
	void **elements = (void **)array->elements;

	if (!is_long_array(object_type(task, array), array)) {
		task->pending = (u32)object_count(array);
		releaser->stack[releaser->depth++] = array;
		return 0;
	}
	for (u64 i = array->length - ARRAY_STEP; i < array->length; i++) {
		gc_barrier(task, elements[i]);
		visit_object(&releaser->visitor, elements[i]);
	}
	store_relaxed(&array->length, array->length - ARRAY_STEP);
	return ARRAY_STEP;
}

static __always_inline const struct type_variant *small_record(const struct klo_type *type,
							       const void *object)
{
	const struct type_variant *variant;

	if (unlikely(type->layout > LAYOUT_CLOSURE))
		return NULL;
	variant = &type->variants[object_header(object)->variant];
	return likely(variant->words <= INLINE_BIN_WORDS) ? variant : NULL;
}

/* The half of a header that is not the count. */
static u32 shape_of(const void *object)
{
	return (u32)(*(u64 *)object_header(object) >> 32);
}

/*
 * Frees trees and lists of one variant of small record, going on with the last dying member. The
 * layout and the bin stay in registers, so the only chain of loads is through the objects.
 */
static __always_inline s64 free_records(struct releaser *releaser, void *object,
					const struct type_variant *variant, s64 budget)
{
	struct bin *bin = &releaser->visitor.task->bins[variant->words];
	void **top = releaser->stack + releaser->depth;
	void **full = releaser->stack + RELEASE_DEPTH - INLINE_BIN_WORDS;
	s64 allowed = min(budget, bin->room), left = allowed;
	u64 counted = variant->counted;
	u32 shape = shape_of(object);
	void *freed = bin->free;

	do {
		void *next = NULL;

		for (u64 bits = counted; bits; bits &= bits - 1) {
			void *member = ((void **)object)[__builtin_ctzll(bits)];

			if (!member || !drop_share(member))
				continue;
			if (next)
				*top++ = next;
			next = member;
		}
		*block_link(object) = freed;
		freed = object;
		left--;
		object = next ? next : top > releaser->stack ? *--top : NULL;
	} while (object && likely(left && top < full && shape_of(object) == shape));
	if (object)
		*top++ = object;
	releaser->depth = (u32)(top - releaser->stack);
	bin->free = freed;
	bin->room -= allowed - left;
	return allowed - left;
}

/* Frees the object on top of the stack, and perhaps more. Returns how many. */
static __always_inline s64 free_next(struct releaser *releaser, s64 budget)
{
	struct klo_task *task = releaser->visitor.task;
	void *object = releaser->stack[--releaser->depth];
	const struct klo_type *type = object_type(task, object);
	const struct type_variant *variant = small_record(type, object);

	if (likely(variant && task->bins[variant->words].room > 0 &&
		   releaser->depth < RELEASE_DEPTH - INLINE_BIN_WORDS))
		return free_records(releaser, object, variant, budget);
	dismantle(releaser, type, object);
	return 1;
}

static noinline void release_from(struct klo_task *task, void *object, s64 budget)
{
	struct releaser releaser;

	releaser.visitor = (struct visitor){ .visit = release_member, .task = task };
	releaser.stack[0] = object;
	releaser.depth = object != NULL;
	while (budget > 0) {
		if (releaser.depth)
			budget -= free_next(&releaser, budget);
		else if (task->pending)
			budget -= resume(&releaser);
		else
			return;
	}
	for (u32 i = 0; i < releaser.depth; i++)
		postpone(task, releaser.stack[i]);
}

void release_pending(struct klo_task *task, s64 budget)
{
	release_from(task, NULL, budget);
}

void heap_drain(struct klo_task *task)
{
	if (task->pending)
		release_pending(task, INT64_MAX);
}

void object_release_slow(struct klo_task *task, void *object)
{
	const struct type_variant *variant;
	const struct klo_type *type;

	if (!drop_share(object))
		return;
	type = object_type(task, object);
	variant = small_record(type, object);
	if (variant && !variant->counted)
		heap_free_inline(task, object, variant->words);
	else if (type->layout == LAYOUT_BYTES)
		heap_free(task, object);
	else if (unlikely(task->releasing))
		postpone(task, object);
	else
		release_from(task, object, RELEASE_BUDGET);
}
