// SPDX-License-Identifier: MIT
/* When a task unparks with no fence, and what a collection then does about it. */
#include "backend/ops.h"
#include "heap/fixture.h"

#include "kselftest_harness.h"

#define MANY_UNPARKS 5000

static struct backend_ops counting_ops;
static unsigned int barriers, barriers_in_pauses;

static int count_barrier(struct backend *backend)
{
	barriers++;
	barriers_in_pauses += status_is_pause(backend_gc_status(backend));
	return 0;
}

/* One thread plays both tasks, so the caller never answers the collector. */
FIXTURE(fences)
{
	struct klo_task *collector;
	struct klo_task *caller;
};

FIXTURE_SETUP(fences)
{
	self->collector = test_open(64 * MB);
	self->caller = test_attach();
	task_park(self->caller);
	counting_ops = *test.heap.backend.ops;
	counting_ops.heavy_barrier = count_barrier;
	test.heap.backend.ops = &counting_ops;
	test.heap.backend.needs_fence = false;
}

FIXTURE_TEARDOWN(fences)
{
}

/* Says whether the task still fences afterwards. */
static bool call_often(struct klo_task *task)
{
	for (int i = 0; i < MANY_UNPARKS; i++) {
		task_unpark(task);
		task_park(task);
	}
	return task->signals & SIGNAL_FENCE;
}

TEST_F(fences, a_silent_task_costs_one_barrier_outside_the_pauses)
{
	ASSERT_EQ(0, gc_collect(self->collector));
	EXPECT_EQ(0, barriers);
	EXPECT_FALSE(call_often(self->caller));
	ASSERT_EQ(0, gc_collect(self->collector));
	ASSERT_EQ(0, gc_collect(self->collector));
	EXPECT_EQ(1, barriers);
	EXPECT_EQ(0, barriers_in_pauses);
}

TEST_F(fences, they_go_on_throughout_a_collection)
{
	ASSERT_TRUE(collector_try_lock(self->collector));
	EXPECT_TRUE(call_often(self->caller));
	collector_unlock(self->collector);
	EXPECT_FALSE(call_often(self->caller));
}

TEST_F(fences, they_never_end_where_there_is_no_barrier)
{
	test.heap.backend.needs_fence = true;
	EXPECT_TRUE(call_often(self->caller));
}

TEST_HARNESS_MAIN
