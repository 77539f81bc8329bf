// SPDX-License-Identifier: MIT
/*
 * Calling a closure: choosing its engine, and moving to the task's stack. That is mapped at the
 * task's first call and touched only as it is used. Its limit stays set from then on, since only
 * engines poll, and they run on no other stack.
 */
#include <string.h>
#include <sys/mman.h>

#include "run/layout.h"

/* What 10,000 usual calls may take, with either engine. ASan makes C's frames much larger. */
#ifdef __SANITIZE_ADDRESS__
#define STACK_NEEDED (192UL << 20)
#else
#define STACK_NEEDED (48UL << 20)
#endif

/* Below the limit: for the runtime, the compiler and C functions, which do not poll. */
#define STACK_MARGIN (STACK_NEEDED / 24)

/* Above what is needed: for jobs that run within the await of another. */
#define STACK_SIZE (STACK_NEEDED / 3 * 4)

/* The largest page of any supported system. */
#define STACK_GUARD (64 << 10)

/* Above this, a stack that extends another holds that one's address. */
#define STACK_TOP (STACK_SIZE - 16)

/* Of a real-time task's stack. */
#define STACK_PREFAULTED (256 << 10)

/* The language promises 10,000. The rest is for the calls that lead up to a recursion. */
#define CALLS_PROMISED 10500

/* Calls @call with the first five arguments, and with the stack pointer at @top. */
int stack_call(struct klo_task *task, const struct function *function, struct closure *closure,
	       const u64 *args, u64 *result, __typeof__(((struct engine_ops *)0)->call) call,
	       void *top);

static inline bool stack_is_current(const struct run_task *self)
{
	return self->stack_in_use &&
	       (u64)__builtin_frame_address(0) - (u64)self->stack < STACK_SIZE;
}

static char **stack_link(char *stack)
{
	return (char **)(stack + STACK_TOP);
}

static void stack_use(struct klo_task *task, char *stack)
{
	run_task(task)->stack = stack;
	task_set_stack_limit(task, (u64)stack + STACK_MARGIN);
}

static int stack_map(struct klo_task *task)
{
	char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	if (stack == MAP_FAILED)
		return task_fail(task, ERROR_OUT_OF_MEMORY, "cannot map a stack of %lu MiB: %s",
				 STACK_SIZE >> 20, strerror(errno));
	/* Before Linux 6.7, MAP_STACK does not keep the first touch from taking a huge page. */
	madvise(stack, STACK_SIZE, MADV_NOHUGEPAGE);
	mprotect(stack, STACK_GUARD, PROT_NONE);
	*stack_link(stack) = run_task(task)->stack;
	stack_use(task, stack);
	return 0;
}

int stack_prefault(struct klo_task *task)
{
	int err = run_task(task)->stack ? 0 : stack_map(task);

	if (!err)
		madvise(run_task(task)->stack + STACK_SIZE - STACK_PREFAULTED, STACK_PREFAULTED,
			MADV_POPULATE_WRITE);
	return err;
}

void stack_unmap(char *stack)
{
	while (stack) {
		char *extended = *stack_link(stack);

		munmap(stack, STACK_SIZE);
		stack = extended;
	}
}

/* One function's body takes less than the margin. */
bool stack_needs_extension(const struct klo_task *task)
{
	return (u64)__builtin_frame_address(0) - task->stack_limit < STACK_MARGIN &&
	       call_task(task)->interpreted_calls < CALLS_PROMISED;
}

int stack_extend(struct klo_task *task, const struct function *function, struct closure *closure,
		 const u64 *args, u64 *result, __typeof__(((struct engine_ops *)0)->call) call)
{
	int err = stack_map(task);
	char *stack = run_task(task)->stack;

	if (err)
		return err;
	err = stack_call(task, function, closure, args, result, call, stack + STACK_TOP);
	stack_use(task, *stack_link(stack));
	munmap(stack, STACK_SIZE);
	return err;
}

bool task_is_on_own_stack(const struct klo_task *task)
{
	return stack_is_current(run_task(task));
}

bool stack_has_room(const struct klo_task *task)
{
	return !stack_is_current(run_task(task)) ||
	       (u64)__builtin_frame_address(0) - task->stack_limit >= STACK_NEEDED;
}

/* Each load pairs with run_set_engine(). */
static inline const struct engine_ops *engine_of(const struct klo_task *task,
						 const struct function *function)
{
	const struct engine_ops *const *engines = run_of(task)->settings.engines;

	return load_acquire(&engines[function->body]) ?: load_acquire(&engines[BODY_TREE]);
}

static noinline __cold int call_slowly(struct klo_task *task, struct closure *closure,
				       const u64 *args, u64 *result)
{
	const struct function *function = code_function(task, closure->code);

	if (!engine_of(task, function))
		return task_fail(task, ERROR_UNSUPPORTED,
				 "'%s' of module '%s' is script code, and this process has not "
				 "called klo_use_engine()",
				 function->name, function->module->name);
	if (run_task(task)->stack_in_use)
		return task_fail(task, ERROR_INVALID,
				 "a closure was called from a foreign stack while another runs");
	return (run_task(task)->stack ? 0 : stack_map(task)) ?:
		       closure_call(task, closure, args, result);
}

int closure_call(struct klo_task *task, struct closure *closure, const u64 *args, u64 *result)
{
	const struct function *function = load_relaxed(&code_table(task)[closure->code]);
	const struct engine_ops *engine = engine_of(task, function);
	struct run_task *self = run_task(task);
	int err;

	if (engine && stack_is_current(self))
		return engine->call(task, function, closure, args, result);
	if (unlikely(!engine || self->stack_in_use || !self->stack))
		return call_slowly(task, closure, args, result);
	self->stack_in_use = true;
	err = stack_call(task, function, closure, args, result, engine->call,
			 self->stack + STACK_TOP);
	self->stack_in_use = false;
	return err;
}

pure_entry *closure_pure_entry(struct klo_task *task, const struct closure *closure)
{
	const struct function *function = code_function(task, closure->code);
	const struct engine_ops *engine = engine_of(task, function);

	return engine && engine->pure ? engine->pure(task, function) : NULL;
}
