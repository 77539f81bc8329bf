// SPDX-License-Identifier: MIT
/* Coroutines that share a task, and switch inside native functions. */
#include <sys/mman.h>
#include <ucontext.h>

#include "api/host.h"

#include "kselftest_harness.h"

#define STACK_SIZE (1 << 20)
#define COROUTINES 3

static struct coroutine {
	ucontext_t context;
	struct klo_value cell; /* locked across the switch, unless it is null */
	struct klo_value result;
	int status;
} coroutines[COROUTINES], *current;

static ucontext_t scheduler;
static struct klo_callable *callable;

static int switch_away(struct klo_task *own, struct klo_frame *frame)
{
	struct coroutine *self = current;
	const bool locks = klo_kind(self->cell) == KLO_KIND_CELL;

	if (locks)
		must(klo_begin(own, &self->cell, 1, KLO_FOREVER) ?:
			     klo_cell_add(own, self->cell, 1, NULL));
	swapcontext(&self->context, &scheduler);
	frame->result = frame->args[0];
	return locks ? klo_commit(own) : 0;
}

static void body(void)
{
	struct coroutine *self = current;
	const uint64_t number = self - coroutines;

	self->status = klo_invoke(task, callable, &number, &self->result);
}

static void resume(int number)
{
	current = &coroutines[number];
	swapcontext(&scheduler, &current->context);
}

FIXTURE(coroutines)
{
	char *stacks;
};

FIXTURE_SETUP(coroutines)
{
	const struct klo_native native = { "switch", "fn(int) -> int", NULL, switch_away, NULL };
	const struct klo_function *function;
	struct klo_value closure;

	must(klo_open(NULL, &task));
	must(klo_register(task, &native, &function));
	must(klo_closure_new(task, function, NULL, 0, &closure));
	must(klo_bind(task, closure, type(native.signature), &callable));
	self->stacks = mmap(NULL, (size_t)COROUTINES * STACK_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < COROUTINES; i++) {
		ucontext_t *context = &coroutines[i].context;

		getcontext(context);
		context->uc_stack =
			(stack_t){ .ss_sp = self->stacks + i * STACK_SIZE, .ss_size = STACK_SIZE };
		context->uc_link = &scheduler;
		makecontext(context, body, 0);
	}
}

/* Nothing may point into the stacks of coroutines that have ended. */
FIXTURE_TEARDOWN(coroutines)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(0));

	mprotect(self->stacks, (size_t)COROUTINES * STACK_SIZE, PROT_NONE);
	EXPECT_EQ(0, klo_begin(task, &cell, 1, 0));
	EXPECT_EQ(0, klo_commit(task));
	must(klo_unbind(task, callable));
	EXPECT_EQ(0, host_audit());
	klo_detach(task);
}

TEST_F(coroutines, two_calls_may_return_in_the_order_that_they_began)
{
	for (int i = 0; i < 4; i++)
		resume(i % 2);
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(0, coroutines[i].status);
		EXPECT_EQ(i, klo_as_int(coroutines[i].result));
	}
}

TEST_F(coroutines, a_third_is_refused)
{
	for (int i = 0; i < COROUTINES; i++)
		resume(i);
	EXPECT_ERROR(EINVAL, "foreign stack", coroutines[2].status);
	resume(1);
	resume(0);
	EXPECT_EQ(0, coroutines[0].status | coroutines[1].status);
}

TEST_F(coroutines, a_return_leaves_the_block_of_another_open)
{
	coroutines[1].cell = new_cell("cell<int>", klo_int(0));
	for (int i = 0; i < 4; i++)
		resume(i % 2);
	EXPECT_EQ(0, coroutines[0].status | coroutines[1].status);
	EXPECT_EQ(1, int_in(coroutines[1].cell));
}

TEST_F(coroutines, a_block_cannot_end_under_the_call_of_another)
{
	coroutines[0].cell = new_cell("cell<int>", klo_int(0));
	for (int i = 0; i < 4; i++)
		resume(i % 2);
	EXPECT_EQ(-EINVAL, coroutines[0].status);
	EXPECT_EQ(0, coroutines[1].status);
	EXPECT_EQ(0, klo_rollback(task));
	EXPECT_EQ(0, int_in(coroutines[0].cell));
}

TEST_HARNESS_MAIN
