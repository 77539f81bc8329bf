// SPDX-License-Identifier: MIT
/*
 * Exactly one of wake, time-out, cancel and death ends a wait. Each side counts what it was told,
 * and the counts must agree: a wake that says it woke a waiter which saw a time-out is a lost one.
 */
#include "kmod/device.h"
#include "lib/stepper.h"

#include "kselftest_harness.h"

#define TAG 1

struct tally {
	long woken, canceled, timed_out, owner_died, other, wakes;
	bool done;
};

static struct device device;
static struct tally *told, *seen;

static void jitter(unsigned int *seed)
{
	for (u64 end = monotonic_ns() + rand_r(seed) % 200000; monotonic_ns() < end;)
		cpu_relax();
}

static pid_t fork_disturber(void (*disturb)(void), unsigned int seed)
{
	pid_t pid = child_fork();

	if (pid)
		return pid;
	while (!load_acquire(&told->done)) {
		disturb();
		usleep(rand_r(&seed) % 600);
	}
	_exit(0);
}

static void wake(void)
{
	told->woken += device_wake(&device, &device.words[told->wakes++ % 2], 1);
}

static void cancel(void)
{
	told->canceled += !device_ioctl(device.fd, KLO_IOC_CANCEL, &(u64){ TAG });
}

static void live_briefly(void)
{
	struct klo_task_id id = device_register(&device, 1);

	usleep(1000);
	device_ioctl(device.fd, KLO_IOC_UNREGISTER, &id);
	told->other += sched_getscheduler(0) != SCHED_OTHER; /* it has kept a loan */
}

static void note(int result)
{
	long *count = !result		    ? &seen->woken :
		      result == -ECANCELED  ? &seen->canceled :
		      result == -ETIMEDOUT  ? &seen->timed_out :
		      result == -EOWNERDEAD ? &seen->owner_died :
					      &seen->other;

	++*count;
}

FIXTURE(race)
{
	unsigned int seed;
	int rounds;
};

FIXTURE_SETUP(race)
{
	device_create(&device);
	told = child_shared(sizeof(*told));
	seen = child_shared(sizeof(*seen));
	self->seed = test_seed();
	self->rounds = test_is_full() ? 10000 : 1000;
}

FIXTURE_TEARDOWN(race)
{
}

static void race_four_ways(struct __test_metadata *_metadata, FIXTURE_DATA(race) * self,
			   int (*command)(int fd, unsigned int number, const void *args))
{
	pid_t others[] = { fork_disturber(wake, self->seed), fork_disturber(cancel, self->seed + 1),
			   fork_disturber(live_briefly, self->seed + 2) };
	const struct klo_wait_word more[] = { { (uintptr_t)&device.words[1], 0 },
					      { (uintptr_t)&device.words[1], 0 } };
	struct klo_wait_args args = wait_on(device.words);

	args.tag = TAG;
	args.self = device_register(&device, 0);
	args.flags = KLO_WAIT_LEND;
	ASSERT_TRUE(child_set_priority(1));
	for (int round = 0; round < self->rounds || !seen->woken || !seen->canceled ||
			    !seen->timed_out || !seen->owner_died;
	     round++) {
		u64 life = load_acquire(&device.status->tasks[1].life);

		args.owner = (u32)life == KLO_TASK_LIVE ? (struct klo_task_id){ 1, life >> 32 } :
							  (struct klo_task_id){ 0, 0 };
		args.timeout_ns = 1 + rand_r(&self->seed) % 400000;
		if (round % 2)
			note(command(device.fd, KLO_IOC_WAIT, &args));
		else
			note(command(device.fd, KLO_IOC_WAITV,
				     &(struct klo_waitv_args){ args, (uintptr_t)more,
							       ARRAY_SIZE(more), 0, 0 }));
	}
	store_release(&told->done, true);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_EQ(0, child_status(others[i]));
	EXPECT_EQ(told->woken, seen->woken);
	EXPECT_EQ(told->canceled, seen->canceled);
	EXPECT_EQ(device_count(&device, "timed-out"), seen->timed_out);
	EXPECT_EQ(0, seen->other + told->other);
	EXPECT_EQ(0, device_count(&device, "waiters"));
}

TEST_F_TIMEOUT(race, of_wake_time_out_cancel_and_owner_by_ioctl, 600)
{
	race_four_ways(_metadata, self, device_ioctl);
}

TEST_F_TIMEOUT(race, of_wake_time_out_cancel_and_owner_on_a_ring, 600)
{
	race_four_ways(_metadata, self, ring_command);
}

/* Two processes hand a word back and forth with no time-out, so one lost wake-up hangs them. */
static int take_turns(u32 side, int rounds)
{
	struct klo_wait_args args = wait_on(device.words);

	args.value = !side;
	while (rounds--) {
		while (load_acquire(device.words) != side) {
			int err = device_ioctl(device.fd, KLO_IOC_WAIT, &args);

			if (err && err != -EAGAIN)
				return 1;
		}
		store_release(device.words, !side);
		device_wake(&device, device.words, 1);
	}
	return 0;
}

TEST_F_TIMEOUT(race, of_a_wake_with_falling_asleep, 600)
{
	pid_t other = child_fork();

	if (!other)
		_exit(take_turns(1, self->rounds * 3));
	EXPECT_EQ(0, take_turns(0, self->rounds * 3));
	EXPECT_EQ(0, child_status(other));
}

/* The same, but each wake-up is posted, and then either taken into the wait or left lying. */
static int take_turns_by_post(u32 side, int rounds, unsigned int seed)
{
	struct klo_waitv_args args = { .wait = wait_on(device.words) };
	__u64 *post;

	device_rejoin(&device);
	device_map_posts(&device);
	post = &device.posts->wakes[side];
	args.wait.self = device_register(&device, side);
	args.wait.flags = KLO_WAIT_COVER;
	args.wait.value = !side;
	while (rounds--) {
		while (load_acquire(device.words) != side) {
			const int err = device_ioctl(device.fd, KLO_IOC_WAITV, &args);

			if (err && err != -EAGAIN)
				return 1;
			args.wake_addr = args.wake_count = 0;
		}
		store_release(device.words, !side);
		exchange(post, args.wait.addr | KLO_POST_ALL, SEQ_CST);
		if (rand_r(&seed) % 8 == 0)
			jitter(&seed);
		if (rounds &&
		    (!load_acquire(&device.status->tasks[side].covered) || rand_r(&seed) % 2))
			args.wake_addr = exchange(post, 0, SEQ_CST) & ~KLO_POST_ALL;
		args.wake_count = !!args.wake_addr;
	}
	return device_ioctl(device.fd, KLO_IOC_UNREGISTER, &args.wait.self);
}

TEST_F_TIMEOUT(race, of_a_post_with_the_end_of_its_cover, 600)
{
	pid_t other = child_fork();

	if (!other)
		_exit(take_turns_by_post(1, self->rounds, self->seed + 1));
	EXPECT_EQ(0, take_turns_by_post(0, self->rounds, self->seed));
	EXPECT_EQ(0, child_status(other));
	EXPECT_GT(device_count(&device, "hand-offs"), 0);
	EXPECT_GT(device_count(&device, "late-posts"), 0);
}

enum departure {
	CLOSES_RING,
	EXITS,
	CALLS_EXEC,
	IS_KILLED,
	DETACHES,
	DEPARTURES
};

static void wait_and_depart(enum departure departure, unsigned int seed)
{
	struct klo_wait_args args[16];
	struct io_uring ring;

	device_rejoin(&device);
	ring_open(&ring, seed % 2 ? IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN : 0);
	for (size_t i = 0; i < ARRAY_SIZE(args); i++) {
		args[i] = wait_on(device.words);
		if (i % 2)
			args[i].timeout_ns = rand_r(&seed) % NS_PER_MS;
		ring_prepare(&ring, device.fd, KLO_IOC_WAIT, &args[i])->flags =
			i % 5 ? 0 : IOSQE_ASYNC;
	}
	io_uring_submit(&ring);
	jitter(&seed);
	if (departure == CLOSES_RING)
		io_uring_queue_exit(&ring);
	if (departure == DETACHES)
		device_ioctl(device.fd, KLO_IOC_DETACH, NULL);
	if (departure == IS_KILLED)
		raise(SIGKILL);
	if (departure == CALLS_EXEC)
		_exit(execlp("true", "true", NULL));
	_exit(0);
}

TEST_F_TIMEOUT(race, of_a_wake_with_ring_close_exit_and_exec, 1200)
{
	pid_t waker = fork_disturber(wake, self->seed);

	for (int round = 0; round < self->rounds / 20; round++) {
		enum departure departure = round % DEPARTURES;
		pid_t waiter = child_fork();

		if (!waiter)
			wait_and_depart(departure, self->seed + round);
		EXPECT_EQ(departure == IS_KILLED ? 128 + SIGKILL : 0, child_status(waiter));
	}
	store_release(&told->done, true);
	EXPECT_EQ(0, child_status(waker));
	EXPECT_TRUE(eventually(!device_count(&device, "waiters")));
	EXPECT_EQ(told->woken, device_count(&device, "woken"));
	EXPECT_GT(told->woken, 0);
	EXPECT_EQ(device_count(&device, "sleeps"), told->woken +
							   device_count(&device, "timed-out") +
							   device_count(&device, "canceled"));
}

TEST_F(race, exec_gets_past_a_wait_that_nobody_wakes)
{
	pid_t waiter = child_fork();

	if (!waiter)
		wait_and_depart(CALLS_EXEC, 0);
	EXPECT_EQ(0, child_status(waiter));
	EXPECT_TRUE(eventually(!device_count(&device, "waiters")));
}

/* A hard link starts the next wait however the last one ended, and the ring's thread awaits all. */
TEST_F(race, a_kill_gets_past_a_chain_of_waits)
{
	struct klo_wait_args args = wait_on(device.words);
	pid_t waiter = child_fork();
	struct io_uring ring;

	if (!waiter) {
		ring_open(&ring, IORING_SETUP_SQPOLL);
		for (int i = 0; i < 60; i++)
			ring_prepare(&ring, device.fd, KLO_IOC_WAIT, &args)->flags =
				IOSQE_IO_HARDLINK;
		io_uring_submit(&ring);
		_exit(pause());
	}
	ASSERT_TRUE(eventually(device_count(&device, "waiters")));
	child_kill(waiter);
	EXPECT_LT(device_count(&device, "timed-out"), 30);
	EXPECT_TRUE(eventually(!device_count(&device, "waiters")));
}

TEST_HARNESS_MAIN
