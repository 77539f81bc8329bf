// SPDX-License-Identifier: MIT
/* Parking at every level of a deep recursion. */
#include "kselftest_harness.h"
#include "run/fixture.h"
#include "value/string.h"

#define DEPTH 20000
#define SLOW_NS (200 * NS_PER_MS)

struct descent {
	struct root_frame base;
	u32 publications;
	bool (*at_bottom)(struct klo_task *task);
};

static void count_publication(struct klo_task *task __attribute__((__unused__)),
			      struct root_frame *frame)
{
	container_of(frame, struct descent, base)->publications++;
}

static bool descend(struct klo_task *task, const struct descent *descent, u32 depth)
{
	struct string *label = string_new(task, (const char *)&depth, sizeof(depth));
	ROOT_GUARD(task, label);
	bool intact;

	task_park(task);
	task_unpark(task);
	intact = depth ? descend(task, descent, depth - 1) : descent->at_bottom(task);
	intact = intact && !memcmp(label->bytes, &depth, sizeof(depth));
	object_release(task, label);
	return intact;
}

static void park_entrusted(struct klo_task *task)
{
	for (task_park(task); !(task->signals & SIGNAL_ENTRUSTED); task_park(task))
		task_unpark(task);
}

/* A string that was not published would be a leak to the verifier, and garbage to the collector. */
static bool wait_for_a_collection(struct klo_task *task)
{
	struct klo_run *run = task_run(task);
	pid_t child;
	int status;

	park_entrusted(task);
	child = child_fork();
	if (!child) {
		task = rejoin(run);
		must(task, heap_check_leaks(task) ?: gc_collect(task));
		task_detach(task);
		_exit(0);
	}
	status = child_status(child);
	task_unpark(task);
	return !status;
}

static bool wait_until_parked(struct klo_task *task)
{
	bool parked;

	park_entrusted(task);
	parked = eventually(load_acquire(&task->state) == TASK_PARKED);
	task_unpark(task);
	return parked;
}

struct slow_frame {
	struct root_frame base;
	pthread_t owner;
	bool is_being_read;
};

static void publish_slowly(struct klo_task *task __attribute__((__unused__)),
			   struct root_frame *base)
{
	struct slow_frame *frame = container_of(base, struct slow_frame, base);

	if (pthread_equal(frame->owner, pthread_self()))
		return;
	store_relaxed(&frame->is_being_read, true);
	usleep(SLOW_NS / NS_PER_US);
}

/* A task that spun would keep a proxy of lower priority from its CPU. */
static bool sleep_while_the_proxy_works(struct klo_task *task)
{
	struct slow_frame frame = { .owner = pthread_self() };
	bool is_being_read;
	u64 before;

	root_frame_push(task, &frame.base, publish_slowly);
	park_entrusted(task);
	is_being_read = eventually(load_relaxed(&frame.is_being_read));
	before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	task_unpark(task);
	root_frame_pop(task, &frame.base);
	return is_being_read && clock_ns(CLOCK_THREAD_CPUTIME_ID) - before < SLOW_NS / 4;
}

FIXTURE(deep){};

FIXTURE_VARIANT(deep)
{
	bool (*at_bottom)(struct klo_task * task);
};

FIXTURE_VARIANT_ADD(deep, with_a_collection){ wait_for_a_collection };
FIXTURE_VARIANT_ADD(deep, with_a_long_wait){ wait_until_parked };
FIXTURE_VARIANT_ADD(deep, with_a_slow_proxy){ sleep_while_the_proxy_works };

FIXTURE_SETUP(deep)
{
}

FIXTURE_TEARDOWN(deep)
{
}

TEST_F_TIMEOUT(deep, the_stack_is_seldom_walked, 300)
{
	struct descent descent = { .at_bottom = variant->at_bottom };
	struct klo_task *task = open_anonymous();

	root_frame_push(task, &descent.base, count_publication);
	EXPECT_TRUE(descend(task, &descent, DEPTH));
	root_frame_pop(task, &descent.base);
	EXPECT_GT(DEPTH / 4, descent.publications);
	EXPECT_EQ(NULL, check_heap(task));
	task_detach(task);
}

TEST_HARNESS_MAIN
