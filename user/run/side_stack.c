// SPDX-License-Identifier: MIT
#include "run/side_stack.h"

#include <sys/mman.h>

#include "base/asan.h"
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

int side_stack_call(struct klo_task *task, int (*work)(void *data), void *data)
{
	char *stack = mmap(NULL, SIDE_STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	struct errand errand = { work, data };
	void *frames = NULL;
	int err;

	if (stack == MAP_FAILED)
		return task ? task_fail_private_memory(task) : -ENOMEM;
	madvise(stack, SIDE_STACK_SIZE, MADV_NOHUGEPAGE);
	mprotect(stack, GUARD_SIZE, PROT_NONE);
	ASAN_LEAVE_STACK(&frames, stack, SIDE_STACK_SIZE);
	err = call_on_stack(&errand, 0, 0, 0, 0, run_errand, stack + SIDE_STACK_SIZE);
	ASAN_ENTER_STACK(frames, NULL, NULL);
	munmap(stack, SIDE_STACK_SIZE);
	return err;
}
