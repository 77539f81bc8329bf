// SPDX-License-Identifier: MIT
/*
 * Freeing by counts. A dying object waits on a short stack, or else on the task's pending list,
 * which is linked through the count fields and is a root. Nothing else in it is overwritten, and a
 * link never changes, so the marker may read both while they die.
 *
 * Only a task itself may change the counts of its private objects. But all that a shared object leads
 * to is shared, so a list of those is handed over: whoever exchanges its head for 0 frees it.
 */
#include "heap/share.h"

#include "heap/alloc.h"
#include "heap/alloc/page.h"
#include "heap/helper.h"
#include "heap/safepoint.h"
#include "heap/collect/trace.h"

#define RELEASE_BUDGET 4096
/* A shared object counts for this many: its count is atomic, and often in another CPU's cache. */
#define SHARED_COST 8
#define DRAIN_BUDGET 1024
/* A container's node spans several cache lines. It counts for this many objects, and one a member. */
#define NODE_COST 4
/* Freeing counts as a stall from so many objects on. */
#define UNTIMED_BUDGET 256
/* The most members that one step releases. A longer array is emptied by this many at a time. */
#define STEP 64
/* The objects of one run. Each stacks fewer than SHAPE_WORDS_MAX more, unless it looks at the depth. */
#define RUN 32
/* A run or a step may start on a stack of up to this depth. */
#define RELEASE_DEPTH (DYING_ROOM - RUN * SHAPE_WORDS_MAX - STEP)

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

	if (count > 1) {
		*field = count - 1;
		return false;
	}
	if (likely(count == 1))
		return true;
	return count && (load_acquire(field) == -1 || fetch_add(field, 1, ACQ_REL) == -1);
}

/* The list names blocks, so an object that may be inset cannot go on it. It has no members to free. */
static void postpone(struct klo_task *task, void *object)
{
	if (unlikely(object_header(object)->variant) &&
	    layout_may_be_inset(object_type(task, object)->layout)) {
		heap_free(task, object);
		return;
	}
	store_relaxed(&object_header(object)->count, (s32)task->pending);
	task->pending = block_number(task->heap, object);
}

static void release_member(struct visitor *visitor, void *object)
{
	struct dying *dying = &visitor->task->dying;

	dying->extra_work++;
	if (!drop_share(object))
		return;
	if (dying->top < dying->stack + RELEASE_DEPTH)
		*dying->top++ = object;
	else
		postpone(visitor->task, object);
}

static void dismantle(struct klo_task *task, void *object)
{
	struct visitor visitor = { .visit = release_member, .task = task };
	const struct klo_type *type = object_type(task, object);

	if (type->layout == LAYOUT_CUSTOM) {
		const struct object_ops *ops =
			custom_ops(task->heap, type, object_header(object)->variant);

		if (ops && ops->drop)
			ops->drop(task, object);
	}
	task->dying.extra_work += NODE_COST;
	object_trace(&visitor, object);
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
static void **resume(struct klo_task *task, s64 *budget)
{
	struct array *array = block_from_number(task->heap, task->pending);
	void **elements = (void **)array->elements;
	void **bottom = task->dying.stack, **top = bottom;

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

	return unlikely(type->shape == SHAPE_BY_VARIANT) ?
		       type->variants[object_header(object)->variant].shape :
		       type->shape;
}

/* Any object, with any room in its bin. The members that die are stacked. */
static void free_slowly(struct klo_task *task, void **object)
{
	const struct type_variant *variants = object_type(task, object)->variants;
	const struct array *array = (const struct array *)object;
	struct dying *dying = &task->dying;

	switch (shape_of(task, object)) {
	case SHAPE_OTHER:
		dismantle(task, object);
		return;
	case SHAPE_NO_POINTERS:
		break;
	case SHAPE_POINTER_ARRAY:
		if (array->length > STEP) {
			postpone(task, object);
			return;
		}
		dying->top = release_elements(dying->top, (void **)array->elements, array->length);
		break;
	case SHAPE_RECORD:
		for (u64 bits = variants[object_header(object)->variant].counted; bits;
		     bits &= bits - 1)
			dying->top =
				release_elements(dying->top, object + __builtin_ctzll(bits), 1);
		break;
	default:
		for (u32 bits = shape_of(task, object); bits & (bits - 1); bits &= bits - 1)
			dying->top = release_elements(dying->top, object + __builtin_ctz(bits), 1);
	}
	heap_free(task, object);
}

/* The state of a run, which stays in registers. */
struct run {
	void **object;
	void **top;
	void *next; /* the last member that died; the others are stacked */
};

static __always_inline void release_word(struct run *run, void *member)
{
	if (!member || !drop_share(member))
		return;
	if (run->next)
		*run->top++ = run->next;
	run->next = member;
}

static __always_inline bool free_record(struct klo_task *task, struct run *run, u32 words,
					u64 counted)
{
	if (unlikely(words > INLINE_BIN_WORDS || task->bins[words].room <= 0))
		return false;
	if (__builtin_constant_p(counted)) {
#pragma GCC unroll 8
		for (u32 i = 0; i < words; i++)
			if (counted & BIT(i))
				release_word(run, run->object[i]);
	} else {
		for (; counted; counted &= counted - 1)
			release_word(run, run->object[__builtin_ctzll(counted)]);
	}
	bin_push(&task->bins[words], run->object);
	return true;
}

/* An array, a string or a large solid object, whose size only its page knows. */
static __always_inline bool free_sequence(struct klo_task *task, struct run *run, u64 pointers)
{
	u32 class = page_state(unit_page(task->heap, object_unit(task->heap, run->object))).class;

	if (unlikely(!class_is_small(class) || task->bins[class].room <= 0 || pointers > STEP ||
		     run->top >= task->dying.stack + RELEASE_DEPTH))
		return false;
	run->top = release_elements(run->top, (void **)((struct array *)run->object)->elements,
				    pointers);
	if (unlikely(object_header(run->object)->variant))
		run->object = block_around(task->heap, class, run->object);
	bin_push(&task->bins[class], run->object);
	return true;
}

#define SHAPE_WORDS(shape) (31 - __builtin_clz(shape))
#define SHAPE_CASE(shape) \
	case shape:       \
		return free_record(task, run, SHAPE_WORDS(shape), (shape)-BIT(SHAPE_WORDS(shape)));
#define TWO_CASES(shape) SHAPE_CASE(shape) SHAPE_CASE((shape) + 1)
#define FOUR_CASES(shape) TWO_CASES(shape) TWO_CASES((shape) + 2)
#define EIGHT_CASES(shape) FOUR_CASES(shape) FOUR_CASES((shape) + 4)
#define SIXTEEN_CASES(shape) EIGHT_CASES(shape) EIGHT_CASES((shape) + 8)

/*
 * Frees an object if that takes no call. Each small shape has its own code, so that the CPU predicts
 * an object's layout and need not wait for its type to load.
 */
static __always_inline bool free_quickly(struct klo_task *task, struct run *run)
{
	const struct type_variant *variant;

	switch (shape_of(task, run->object)) {
		TWO_CASES(SHAPE_OF(1, 0))
		FOUR_CASES(SHAPE_OF(2, 0))
		EIGHT_CASES(SHAPE_OF(3, 0))
		SIXTEEN_CASES(SHAPE_OF(4, 0))
		SIXTEEN_CASES(SHAPE_OF(5, 0))
		SIXTEEN_CASES(SHAPE_OF(5, 16))
	case SHAPE_RECORD:
		variant = &object_type(task, run->object)
				   ->variants[object_header(run->object)->variant];
		return run->top < task->dying.stack + RELEASE_DEPTH &&
		       free_record(task, run, variant->words, variant->counted);
	case SHAPE_NO_POINTERS:
		return free_sequence(task, run, 0);
	case SHAPE_POINTER_ARRAY:
		return free_sequence(task, run, ((struct array *)run->object)->length);
	case SHAPE_OTHER:
	case SHAPE_BY_VARIANT:
		return false;
	default:
		__builtin_unreachable();
	}
}

static void *finish_release(struct klo_task *task, void *object);

/*
 * Frees @object and what is stacked, for as long as that is quick. Nearly every release is one run
 * and no more, so it needs no frame. Within a longer release, it returns the object that it stopped
 * at, if any.
 */
static noinline void *free_run(struct klo_task *task, void *object, void **top)
{
	struct run run = { object, top, NULL };
	u32 left = RUN;

	while (likely(left) && likely(free_quickly(task, &run))) {
		left--;
		if (!run.next) {
			if (run.top == task->dying.stack) {
				task->dying.run_left = left;
				return NULL;
			}
			run.next = *--run.top;
		}
		run.object = run.next;
		run.next = NULL;
	}
	task->dying.top = run.top;
	task->dying.run_left = left;
	return task->releasing ? run.object : finish_release(task, run.object);
}

static void postpone_stack(struct klo_task *task)
{
	struct dying *dying = &task->dying;

	for (void **object = dying->stack; object < dying->top; object++)
		postpone(task, *object);
	dying->top = dying->stack;
}

/* Frees @object and what it can of the stack. Returns how many objects that counts for. */
static s64 free_some(struct klo_task *task, void *object)
{
	struct dying *dying = &task->dying;

	if (dying->top > dying->stack + RELEASE_DEPTH)
		postpone_stack(task);
	dying->extra_work = 0;
	object = free_run(task, object, dying->top);
	if (!object)
		dying->top = dying->stack;
	else if (dying->run_left && dying->top <= dying->stack + RELEASE_DEPTH)
		free_slowly(task, object);
	else
		*dying->top++ = object;
	return RUN + 1 - dying->run_left + dying->extra_work;
}

/* Frees what is stacked, and then pending objects as far as @older. Returns whether that was all. */
static bool free_stack(struct klo_task *task, u32 older, s64 budget)
{
	const s64 timed_below = budget - UNTIMED_BUDGET;
	struct dying *dying = &task->dying;
	struct stall stall = { 0 };

	task->releasing = true;
	while (budget > 0 && (dying->top > dying->stack || task->pending != older)) {
		if (budget < timed_below && !stall.task)
			stall = stall_begin(task, STALL_FREEING);
		if (dying->top == dying->stack)
			dying->top = resume(task, &budget);
		else
			budget -= free_some(task, *--dying->top);
	}
	postpone_stack(task);
	task->releasing = false;
	stall_end(&stall);
	return task->pending == older;
}

/*
 * Frees what is stacked, which is all shared, and then of the list @first as far as @older. Hands
 * the rest of that list over. A death loses it to the collector, like any other pending frees.
 */
static bool free_shared(struct klo_task *task, u32 first, u32 older, s64 budget)
{
	u32 own = task->pending;
	bool is_done;

	task->pending = first;
	is_done = free_stack(task, older, DIV_ROUND_UP((u64)budget, SHARED_COST));
	store_release(&task->handed_over, task->pending); /* pairs with take_list() */
	task->pending = own;
	return is_done;
}

static u32 take_list(struct klo_task *owner)
{
	return load_relaxed(&owner->handed_over) ? exchange(&owner->handed_over, 0, ACQ_REL) : 0;
}

void release_pending(struct klo_task *task, s64 budget)
{
	task->dying.top = task->dying.stack;
	if (task->pending)
		free_stack(task, 0, budget);
	else if (!free_shared(task, take_list(task), 0, budget))
		helper_call(task);
}

/* A dead task's list is no root, and may have been swept. */
static u32 take_any_list(const struct heap *heap)
{
	u32 list = 0;

	for (u32 slot = 0; !list && slot < heap_slot_limit(heap); slot++) {
		u8 state = load_acquire(&heap_task(heap, slot)->state); /* see heap_task_init() */

		if (state == TASK_RUNNING || state == TASK_PARKED)
			list = take_list(heap_task(heap, slot));
	}
	return list;
}

bool release_handed_over(struct klo_task *task)
{
	u32 steps = task->help_steps | 1;
	bool has_work;

	/* Pairs with frees_await(), which has found the list gone by the time it reads this. */
	__atomic_store_n(&task->help_steps, steps + 2, SEQ_CST);
	if (!task->pending)
		task->pending = take_any_list(task->heap);
	has_work = task->pending;
	if (has_work)
		release_pending(task, DRAIN_BUDGET);
	else
		store_release(&task->help_steps, steps + 3);
	return has_work;
}

/* A dying object that was shared has a count of -1 or 0. */
static bool stack_is_shared(const struct dying *dying)
{
	for (void *const *object = dying->stack; object < dying->top; object++) {
		if (object_count(*object) > 0)
			return false;
	}
	return true;
}

static noinline void *finish_release(struct klo_task *task, void *object)
{
	u32 older;

	*task->dying.top++ = object;
	if (!stack_is_shared(&task->dying)) {
		free_stack(task, task->pending, RELEASE_BUDGET);
		return NULL;
	}
	older = take_list(task);
	/* The helper may have looked while the older list was away. */
	if (!free_shared(task, older, older, RELEASE_BUDGET) || older)
		helper_call(task);
	return NULL;
}

bool heap_drain_step(struct klo_task *task)
{
	if (task->pending)
		release_pending(task, DRAIN_BUDGET);
	return task->pending;
}

void heap_drain(struct klo_task *task)
{
	while (has_pending(task))
		release_pending(task, INT64_MAX);
}

/* What an object's own way of dying releases is postponed, so that nothing recurses. */
void object_release_slow(struct klo_task *task, void *object)
{
	if (!drop_share(object))
		return;
	if (unlikely(task->releasing))
		postpone(task, object);
	else
		free_run(task, object, task->dying.stack);
}
