// SPDX-License-Identifier: MIT
/* Waiting on several words, waking as part of a wait, and posted wake-ups. */
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "kmod/device.h"

#include "kselftest_harness.h"

#define OTHER (&device.words[KLO_MAX_WORDS])

static struct device device;
static struct klo_wait_word more[KLO_MAX_WORDS];
static struct klo_waitv_args args;

static void set_up(void)
{
	device_create(&device);
	for (int i = 0; i < KLO_MAX_WORDS; i++)
		more[i] = (struct klo_wait_word){ (uintptr_t)&device.words[i + 1], 0 };
	args = (struct klo_waitv_args){ .wait = wait_on(device.words),
					.more = (uintptr_t)more,
					.more_count = KLO_MAX_WORDS - 1 };
}

static pid_t fork_other_sleeper(void)
{
	const struct klo_wait_args wait = wait_on(OTHER);

	return device_fork_sleeper(&device, KLO_IOC_WAIT, &wait);
}

FIXTURE(waitv){};

FIXTURE_VARIANT(waitv)
{
	int (*command)(int fd, unsigned int number, const void *args);
};

FIXTURE_VARIANT_ADD(waitv, ioctl){ device_ioctl };
FIXTURE_VARIANT_ADD(waitv, ring){ ring_command };

FIXTURE_SETUP(waitv)
{
	set_up();
}

FIXTURE_TEARDOWN(waitv)
{
}

#define WAIT() variant->command(device.fd, KLO_IOC_WAITV, &args)
#define WAIT_WITH(place, value)                     \
	({                                          \
		const typeof(place) _old = (place); \
		int _result;                        \
		(place) = (value);                  \
		_result = WAIT();                   \
		(place) = _old;                     \
		_result;                            \
	})

TEST_F(waitv, bad_arguments_are_refused_and_wake_nobody)
{
	const pid_t sleeper = fork_other_sleeper();

	args.wake_addr = (uintptr_t)OTHER;
	EXPECT_EQ(-EINVAL, WAIT());
	args.wake_count = 1;
	EXPECT_EQ(-EINVAL, WAIT_WITH(args.wake_addr, 0));
	EXPECT_EQ(-EINVAL, WAIT_WITH(args.more_count, KLO_MAX_WORDS));
	EXPECT_EQ(-EINVAL, WAIT_WITH(args.more_count, 0));
	EXPECT_EQ(-EINVAL, WAIT_WITH(args.more, 0));
	EXPECT_EQ(-EFAULT, WAIT_WITH(args.more, 8));
	EXPECT_EQ(-EINVAL, WAIT_WITH(more[5].addr, 0));
	EXPECT_EQ(-EINVAL, WAIT_WITH(more[5].addr, more[5].addr + 1));
	EXPECT_EQ(-EINVAL, WAIT_WITH(more[5].value, 1ULL << 32));
	EXPECT_EQ(1, device_count(&device, "waiters"));
	child_kill(sleeper);
}

TEST_F(waitv, every_word_is_compared)
{
	args.wait.timeout_ns = 0;
	EXPECT_EQ(-ETIMEDOUT, WAIT());
	for (int i = 0; i < KLO_MAX_WORDS; i++)
		EXPECT_EQ(-EAGAIN, WAIT_WITH(device.words[i], 1U << 31));
	EXPECT_EQ(-EFAULT, WAIT_WITH(more[5].addr, 4));
}

TEST_F(waitv, a_wake_on_any_word_ends_it_once)
{
	more[1] = more[0];
	for (int i = 1; i < KLO_MAX_WORDS; i += 63) {
		const pid_t waiter = child_fork();
		int err;

		if (!waiter) {
			while ((err = WAIT()) == -EAGAIN)
				;
			_exit(-err);
		}
		EXPECT_TRUE(eventually((err = device_wake(&device, &device.words[i], 10))));
		EXPECT_EQ(1, err);
		EXPECT_EQ(0, device_wake(&device, device.words, 10));
		EXPECT_EQ(0, child_status(waiter));
	}
}

TEST_F(waitv, it_wakes_first_whether_it_then_sleeps_or_not)
{
	const pid_t first = fork_other_sleeper(), second = fork_other_sleeper();

	args.wake_addr = (uintptr_t)OTHER;
	args.wake_count = 1;
	EXPECT_EQ(-ETIMEDOUT, WAIT_WITH(args.wait.timeout_ns, NS_PER_MS));
	EXPECT_EQ(0, child_status(first));
	EXPECT_EQ(1, device_count(&device, "waiters"));
	EXPECT_EQ(-EAGAIN, WAIT_WITH(args.wait.value, 1));
	EXPECT_EQ(0, child_status(second));
}

TEST(an_eventfd_serves_several_words)
{
	eventfd_t count;

	set_up();
	args.wait.flags = KLO_WAIT_EVENTFD;
	args.wait.eventfd = eventfd(0, EFD_NONBLOCK);
	ASSERT_EQ(0, device_ioctl(device.fd, KLO_IOC_WAITV, &args));
	EXPECT_EQ(-1, eventfd_read(args.wait.eventfd, &count));
	EXPECT_EQ(1, device_wake(&device, &device.words[100], 1));
	EXPECT_EQ(0, eventfd_read(args.wait.eventfd, &count));
}

/* Says whether the caller, as task 0, was covered when it had posted. */
static bool post_under_cover(u64 post)
{
	struct klo_wait_args wait = wait_on(device.words);

	wait.self = (struct klo_task_id){ 0, 1 };
	wait.flags = KLO_WAIT_COVER;
	wait.timeout_ns = 0;
	device_ioctl(device.fd, KLO_IOC_WAIT, &wait);
	exchange(&device.posts->wakes[0], post, SEQ_CST);
	return load_acquire(&device.status->tasks[0].covered) ||
	       !exchange(&device.posts->wakes[0], 0, SEQ_CST);
}

TEST(a_post_that_is_left_lying_is_delivered)
{
	pid_t sleepers[3];

	set_up();
	for (int i = 0; i < 3; i++)
		sleepers[i] = fork_other_sleeper();
	device_map_posts(&device);
	device_register(&device, 0);

	ASSERT_TRUE(eventually(post_under_cover((uintptr_t)OTHER)));
	while (load_acquire(&device.posts->wakes[0]))
		cpu_relax();
	EXPECT_EQ(0, child_status(sleepers[0]));
	EXPECT_EQ(2, device_count(&device, "waiters"));

	ASSERT_TRUE(eventually(post_under_cover((uintptr_t)OTHER | KLO_POST_ALL)));
	EXPECT_EQ(0, child_status(sleepers[1]));
	EXPECT_EQ(0, child_status(sleepers[2]));
	EXPECT_TRUE(eventually(!load_acquire(&device.status->tasks[0].covered)));
}

TEST(a_death_delivers_a_post_with_no_cover)
{
	pid_t sleeper;

	set_up();
	sleeper = fork_other_sleeper();
	if (!child_fork()) {
		device_map_posts(&device);
		device_register(&device, 0);
		device.posts->wakes[0] = (uintptr_t)OTHER;
		raise(SIGKILL);
	}
	EXPECT_EQ(0, child_status(sleeper));
}

TEST(real_time_threads_are_counted_and_never_covered)
{
	pid_t sleeper;

	set_up();
	ASSERT_TRUE(child_set_priority(1));
	sleeper = fork_other_sleeper();
	EXPECT_EQ(1, device.status->real_time_sleepers);
	device_map_posts(&device);
	device_register(&device, 0);
	EXPECT_FALSE(post_under_cover((uintptr_t)OTHER));
	child_kill(sleeper);
	EXPECT_EQ(0, device.status->real_time_sleepers);
}

TEST(the_posts_are_no_way_to_the_status)
{
	const size_t size = sizeof(struct klo_posts), page = getpagesize();
	const int writable = PROT_READ | PROT_WRITE;

	set_up();
	EXPECT_EQ(MAP_FAILED,
		  mmap(NULL, size + page, writable, MAP_SHARED, device.fd, KLO_POSTS_OFFSET));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, writable, MAP_PRIVATE, device.fd, KLO_POSTS_OFFSET));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_EXEC, MAP_SHARED, device.fd, KLO_POSTS_OFFSET));
	device_map_posts(&device);
	EXPECT_EQ(MAP_FAILED, mremap(device.posts, size, size + page, MREMAP_MAYMOVE));
	memset(device.posts, 0xff, size);
	for (int slot = 0; slot < KLO_MAX_TASKS; slot++)
		ASSERT_EQ(0, device.status->tasks[slot].life);
}

TEST_HARNESS_MAIN
