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

#define RELEASE_BUDGET 4096
#define BACKLOG_MAX 10
#define RELEASE_DEPTH 192
/* The most members that one step releases. A longer array is emptied by this many at a time. */
#define STEP 64

struct releaser {
	struct visitor visitor;
	void **top;
	void *stack[RELEASE_DEPTH + STEP];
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
	if (releaser->top < releaser->stack + RELEASE_DEPTH)
		*releaser->top++ = object;
	else
		postpone(visitor->task, object);
}

static noinline void dismantle(struct klo_task *task, struct releaser *releaser, void *object)
{
	const struct klo_type *type = object_type(task, object);

	releaser->visitor = (struct visitor){ .visit = release_member, .task = task };
	if (type->layout == LAYOUT_CUSTOM) {
		const struct object_ops *ops =
			custom_ops(task->heap, type, object_header(object)->variant);

		/* What it releases is postponed, so that this does not recurse. */
		task->releasing = true;
		if (ops && ops->drop)
			ops->drop(task, object);
		task->releasing = false;
	}
	object_trace(&releaser->visitor, object);
	heap_free(task, object);
}

static __always_inline void **release_elements(void **top, void *const *elements, u64 count)
{
	for (u64 i = 0; i < count; i++) {
		if (elements[i] && drop_share(elements[i]))
			*top++ = elements[i];
	}
	return top;
}

/* Moves the next pending work to the stack, which is empty. Returns the stack's top. */
static noinline void **resume(struct klo_task *task, void **top, s64 *budget)
{
	struct array *array = block_from_number(task->heap, task->pending);
	void **elements = (void **)array->elements;
	void **bottom = top;

	if (object_type(task, array)->shape == SHAPE_POINTER_ARRAY) {
		while (array->length > STEP && top == bottom && *budget > 0) {
			u64 rest = array->length - STEP;

			for (u64 i = 0; unlikely(task->marking) && i < STEP; i++)
				gc_record(task, elements[rest + i]);
			top = release_elements(top, elements + rest, STEP);
			store_relaxed(&array->length, rest);
			*budget -= STEP / 4;
		}
		if (array->length > STEP)
			return top;
	}
	if (top == bottom) {
		task->pending = (u32)object_count(array);
		*top++ = array;
	}
	return top;
}

static __always_inline u32 shape_of(const struct klo_task *task, const void *object)
{
	const struct klo_type *type = object_type(task, object);

	return type->shape == SHAPE_BY_VARIANT ?
		       type->variants[object_header(object)->variant].shape :
		       type->shape;
}

/* Keeps the last member that dies as the next object, and stacks the others. */
static __always_inline void release_word(void *member, void **next, void ***top)
{
	if (!member || !drop_share(member))
		return;
	if (*next)
		*(*top)++ = *next;
	*next = member;
}

static __always_inline void *free_small(struct klo_task *task, void **object, u32 shape,
					void ***top)
{
	u32 words = 31 - (u32)__builtin_clz(shape);
	void *next = NULL;

#pragma GCC unroll 8
	for (u32 i = 0; i < words; i++) {
		if (shape & BIT(i))
			release_word(object[i], &next, top);
	}
	heap_free_inline(task, object, words);
	return next;
}

static __always_inline void *free_record(struct klo_task *task, void **object, void ***top)
{
	const struct klo_type *type = object_type(task, object);
	const struct type_variant *variant = &type->variants[object_header(object)->variant];
	void *next = NULL;

	for (u64 bits = variant->counted; bits; bits &= bits - 1)
		release_word(object[__builtin_ctzll(bits)], &next, top);
	if (variant->words <= INLINE_BIN_WORDS)
		heap_free_inline(task, object, variant->words);
	else
		heap_free(task, object);
	return next;
}

static __always_inline void free_array(struct klo_task *task, struct array *array, void ***top)
{
	if (array->length > STEP) {
		postpone(task, array);
		return;
	}
	*top = release_elements(*top, (void **)array->elements, array->length);
	heap_free(task, array);
}

#define SHAPE_CASE(shape) \
	case shape:       \
		return free_small(task, object, shape, top);
#define TWO_CASES(shape) SHAPE_CASE(shape) SHAPE_CASE((shape) + 1)
#define FOUR_CASES(shape) TWO_CASES(shape) TWO_CASES((shape) + 2)
#define EIGHT_CASES(shape) FOUR_CASES(shape) FOUR_CASES((shape) + 4)
#define SIXTEEN_CASES(shape) EIGHT_CASES(shape) EIGHT_CASES((shape) + 8)

/*
 * Frees one object, and returns a member to free next, or NULL. Each small shape has its own code,
 * so that the CPU predicts an object's layout and need not wait for its type to load.
 */
static __always_inline void *free_one(struct klo_task *task, struct releaser *releaser,
				      void *object, void ***top)
{
	switch (shape_of(task, object)) {
		TWO_CASES(SHAPE_OF(1, 0))
		FOUR_CASES(SHAPE_OF(2, 0))
		EIGHT_CASES(SHAPE_OF(3, 0))
		SIXTEEN_CASES(SHAPE_OF(4, 0))
		SIXTEEN_CASES(SHAPE_OF(5, 0))
		SIXTEEN_CASES(SHAPE_OF(5, 16))
	case SHAPE_RECORD:
		return free_record(task, object, top);
	case SHAPE_NO_POINTERS:
		heap_free(task, object);
		return NULL;
	case SHAPE_POINTER_ARRAY:
		free_array(task, object, top);
		return NULL;
	default:
		releaser->top = *top;
		dismantle(task, releaser, object);
		*top = releaser->top;
		return NULL;
	}
}

static noinline void postpone_all(struct klo_task *task, void **from, void **to)
{
	while (from < to)
		postpone(task, *from++);
}

/* Frees @object, if any, then what it alone held, and then pending objects as far as @older. */
static __always_inline bool free_from(struct klo_task *task, void *object, u32 older, s64 budget)
{
	struct releaser releaser;
	void **top = releaser.stack;

	for (;;) {
		while (likely(object)) {
			if (unlikely(--budget < 0 || top > releaser.stack + RELEASE_DEPTH)) {
				postpone_all(task, releaser.stack, top);
				top = releaser.stack;
				if (budget < 0) {
					postpone(task, object);
					return false;
				}
			}
			object = free_one(task, &releaser, object, &top);
		}
		if (top == releaser.stack) {
			s64 left = budget;

			if (likely(task->pending == older))
				return true;
			top = resume(task, top, &left);
			budget = left;
			if (top == releaser.stack)
				return false;
		}
		object = *--top;
	}
}

/*
 * Pending work is normally done by allocations. A task that only frees would fall behind for ever,
 * so each large release that finds work still pending does four times as much of it as the last.
 */
static noinline void catch_up(struct klo_task *task, bool was_pending)
{
	task->backlog = was_pending ? min(task->backlog + 1, BACKLOG_MAX) : 0;
	if (task->backlog)
		release_pending(task, (s64)RELEASE_BUDGET << 2 * task->backlog);
}

static noinline void release_from(struct klo_task *task, void *object, u32 older, s64 budget)
{
	if (unlikely(!free_from(task, object, older, budget)) && object)
		catch_up(task, older);
}

void release_pending(struct klo_task *task, s64 budget)
{
	release_from(task, NULL, 0, budget);
}

void heap_drain(struct klo_task *task)
{
	if (task->pending)
		release_pending(task, INT64_MAX);
}

void object_release_slow(struct klo_task *task, void *object)
{
	u32 shape;

	if (!drop_share(object))
		return;
	shape = object_type(task, object)->shape;
	if (shape == SHAPE_NO_POINTERS)
		heap_free(task, object);
	else if (shape >= SHAPE_OF(1, 0) && shape < SHAPE_RECORD && !(shape & (shape - 1)))
		heap_free_inline(task, object, (u32)__builtin_ctz(shape));
	else if (unlikely(task->releasing))
		postpone(task, object);
	else
		release_from(task, object, task->pending, RELEASE_BUDGET);
}
