// SPDX-License-Identifier: MIT
/* Calling a closure: choosing its engine, and moving to the task's stack. */
#include <string.h>
#include <sys/mman.h>

#include "run/stack.h"

/* The largest page of any supported system. */
#define STACK_GUARD (64 << 10)

struct call {
	struct klo_task *task;
	struct closure *closure;
	const u64 *args;
	u64 *result;
};

static int stack_map(struct klo_task *task)
{
	char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	if (stack == MAP_FAILED)
		return task_fail(task, ERROR_OUT_OF_MEMORY, "cannot map a stack of %lu MiB: %s",
				 STACK_SIZE >> 20, strerror(errno));
	mprotect(stack, STACK_GUARD, PROT_NONE);
	/* Before Linux 6.7, MAP_STACK does not keep the first touch from taking a huge page. */
	madvise(stack + STACK_GUARD, STACK_SIZE - STACK_GUARD, MADV_NOHUGEPAGE);
	run_task(task)->stack = stack;
	return 0;
}

void stack_free(struct klo_task *task)
{
	if (run_task(task)->stack)
		munmap(run_task(task)->stack, STACK_SIZE);
	run_task(task)->stack = NULL;
}

bool stack_has_room(const struct klo_task *task)
{
	return !stack_is_current(task) ||
	       (u64)__builtin_frame_address(0) - task->stack_limit >= STACK_NEEDED;
}

/* The limit is set only while the stack is in use, since the thread's own may lie below it. */
int stack_run(struct klo_task *task, int (*function)(void *data), void *data)
{
	struct run_task *self = run_task(task);
	int err;

	if (stack_is_current(task))
		return function(data);
	if (task->stack_limit)
		return task_fail(task, ERROR_INVALID,
				 "a closure was called from a foreign stack while another runs");
	err = self->stack ? 0 : stack_map(task);
	if (err)
		return err;
	task_set_stack_limit(task, (u64)self->stack + STACK_MARGIN);
	err = stack_call(data, function, self->stack + STACK_SIZE);
	task_set_stack_limit(task, 0);
	return err;
}

static inline int engine_call(struct klo_task *task, struct closure *closure, const u64 *args,
			      u64 *result)
{
	const struct function *function = code_function(task, closure->code);
	const struct engine_ops *const *engines = run_of(task)->settings.engines;
	/* Each pairs with run_set_engine(). */
	const struct engine_ops *engine =
		load_acquire(&engines[function->body]) ?: load_acquire(&engines[BODY_TREE]);

	if (unlikely(!engine))
		return task_fail(task, ERROR_UNSUPPORTED,
				 "'%s' of module '%s' is script code, and this process has not "
				 "called klo_use_engine()",
				 function->name, function->module->name);
	return engine->call(task, function, closure, args, result);
}

static int resume_call(void *data)
{
	const struct call *call = data;

	return engine_call(call->task, call->closure, call->args, call->result);
}

int closure_call(struct klo_task *task, struct closure *closure, const u64 *args, u64 *result)
{
	if (likely(stack_is_current(task)))
		return engine_call(task, closure, args, result);
	return stack_run(task, resume_call, &(struct call){ task, closure, args, result });
}
