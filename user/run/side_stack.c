// SPDX-License-Identifier: MIT
#include "run/side_stack.h"

#include <sys/mman.h>

#include "base/asan.h"
#include "base/atomic.h"
#include "heap/error.h"

#if HAS_ASAN
#define ASAN_LEAVE_STACK __sanitizer_start_switch_fiber
#define ASAN_ENTER_STACK __sanitizer_finish_switch_fiber
#else
#define ASAN_LEAVE_STACK(frames, bottom, size) ((void)(frames), (void)(bottom), (void)(size))
#define ASAN_ENTER_STACK ASAN_LEAVE_STACK
#endif

/* No pass needs a quarter of this for a tree of TREE_MAX_DEPTH. ASan makes frames much larger. */
#define SIDE_STACK_SIZE ((HAS_ASAN ? 32UL : 8UL) << 20)

/* The largest page of any supported system. */
#define GUARD_SIZE (64 << 10)

/* A small program is compiled within this much, which the spare stack keeps backed. */
#define KEPT_SIZE (64 << 10)

/* Mapping a stack and touching it takes longer than compiling a few lines, so one is kept. */
static char *spare;

struct errand {
	int (*work)(void *data);
	void *data;
};

/* Calls @call with @errand, and with the stack pointer at @top. See stack_call.S. */
int call_on_stack(const struct errand *errand, u64, u64, u64, u64,
		  int (*call)(const struct errand *), void *top) __asm__("stack_call");

/* ASan must know the bounds of the stack, to forget the frames that a longjmp() leaves. */
static __attribute__((__no_sanitize_address__)) int run_errand(const struct errand *errand)
{
	const void *home = NULL;
	size_t home_size = 0;
	int err;

	ASAN_ENTER_STACK(NULL, &home, &home_size);
	err = errand->work(errand->data);
	ASAN_LEAVE_STACK(NULL, home, home_size);
	return err;
}

static char *take_stack(void)
{
	char *stack = exchange(&spare, NULL, ACQUIRE); /* pairs with put_stack() */

	if (stack)
		return stack;
	stack = mmap(NULL, SIDE_STACK_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	if (stack == MAP_FAILED)
		return NULL;
	madvise(stack, SIDE_STACK_SIZE, MADV_NOHUGEPAGE);
	mprotect(stack, GUARD_SIZE, PROT_NONE);
	return stack;
}

/* A stack that mlockall() has locked cannot give back its pages, and so is not kept. */
static void put_stack(char *stack)
{
	if (!madvise(stack, SIDE_STACK_SIZE - KEPT_SIZE, MADV_DONTNEED))
		stack = exchange(&spare, stack, ACQ_REL); /* pairs with take_stack() */
	if (stack)
		munmap(stack, SIDE_STACK_SIZE);
}

int side_stack_call(struct klo_task *task, int (*work)(void *data), void *data)
{
	char *stack = take_stack();
	struct errand errand = { work, data };
	void *frames = NULL;
	int err;

	if (!stack)
		return task ? task_fail_private_memory(task) : -ENOMEM;
	ASAN_LEAVE_STACK(&frames, stack, SIDE_STACK_SIZE);
	err = call_on_stack(&errand, 0, 0, 0, 0, run_errand, stack + SIDE_STACK_SIZE);
	ASAN_ENTER_STACK(frames, NULL, NULL);
	put_stack(stack);
	return err;
}
