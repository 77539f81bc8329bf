// SPDX-License-Identifier: MIT
/* A domain that has as many waiters as it may. */
#include <sched.h>
#include <sys/eventfd.h>

#include "kmod/device.h"

#include "kselftest_harness.h"

static struct device device;
static struct klo_wait_args args;
static int event;

FIXTURE(crowd){};

FIXTURE_SETUP(crowd)
{
	device_create(&device);
	args = wait_on(device.words);
	event = eventfd(0, 0);
}

FIXTURE_TEARDOWN(crowd)
{
}

TEST_F(crowd, only_waits_without_a_thread_are_limited)
{
	pid_t sleeper = device_fork_sleeper(&device, KLO_IOC_WAIT, &args);

	EXPECT_EQ(KLO_MAX_WAITERS, device_fill(&device, args, event));
	EXPECT_EQ(1, device.status->queue_full);
	args.timeout_ns = NS_PER_MS;
	EXPECT_EQ(-EDQUOT, ring_command(device.fd, KLO_IOC_WAIT, &args));
	EXPECT_EQ(-ETIMEDOUT, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
	EXPECT_EQ(101, device_wake(&device, device.words, 101));
	EXPECT_EQ(0, child_status(sleeper));
	EXPECT_EQ(0, device.status->queue_full);
	EXPECT_EQ(100, device_fill(&device, wait_on(device.words), event));
}

TEST_F(crowd, one_wait_is_found_behind_all_the_others)
{
	struct klo_wait_args last = wait_on(&device.words[1]);
	pid_t sleeper;

	ASSERT_EQ(KLO_MAX_WAITERS, device_fill(&device, args, event));
	last.tag = 1;
	last.self = device_register(&device, 0);
	sleeper = device_fork_sleeper(&device, KLO_IOC_WAIT, &last);
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_INTERRUPT, &last.self));
	EXPECT_EQ(EINTR, child_status(sleeper));
	sleeper = device_fork_sleeper(&device, KLO_IOC_WAIT, &last);
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_CANCEL, &last.tag));
	EXPECT_EQ(ECANCELED, child_status(sleeper));
	EXPECT_EQ(KLO_MAX_WAITERS, device_count(&device, "waiters"));
}

/*
 * A real-time child on this CPU, which the first of the crowd's signals wakes. It succeeds if it got
 * to run before the last, and then leaves one more waiter in the queue.
 */
static pid_t fork_witness(void)
{
	eventfd_t signals;
	pid_t pid;

	child_pin(0);
	pid = child_fork();
	if (pid)
		return eventually(child_asleep(pid)) ? pid : -1;
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) ||
	    eventfd_read(event, &signals) || signals == KLO_MAX_WAITERS)
		_exit(1);
	args.flags = KLO_WAIT_EVENTFD;
	args.eventfd = event;
	_exit(-device_ioctl(device.fd, KLO_IOC_WAIT, &args));
}

TEST_F(crowd, a_wake_gives_way_and_leaves_those_who_come_meanwhile)
{
	pid_t witness = fork_witness();

	ASSERT_EQ(KLO_MAX_WAITERS, device_fill(&device, args, event));
	EXPECT_EQ(KLO_MAX_WAITERS, device_wake(&device, device.words, UINT32_MAX));
	EXPECT_EQ(0, child_status(witness));
	EXPECT_EQ(1, device_count(&device, "waiters"));
}

/* The witness names a live owner, and so would be woken if it had been there before the death. */
TEST_F(crowd, a_death_gives_way_and_leaves_those_who_come_meanwhile)
{
	pid_t witness, owner;

	args.owner = device_register(&device, 1);
	witness = fork_witness();
	owner = child_fork();
	if (!owner) {
		args.owner = device_register(&device, 0);
		_exit(device_fill(&device, args, event) != KLO_MAX_WAITERS);
	}
	EXPECT_EQ(0, child_status(owner));
	EXPECT_EQ(0, child_status(witness));
	EXPECT_TRUE(eventually(device_count(&device, "owner-died") == KLO_MAX_WAITERS));
	EXPECT_EQ(1, device_count(&device, "waiters"));
}

TEST_F(crowd, all_time_out_together)
{
	const u64 deadline = monotonic_ns() + NS_PER_SECOND;
	eventfd_t signals;

	args.flags = KLO_WAIT_EVENTFD;
	args.eventfd = event;
	for (int i = 0; i < KLO_MAX_WAITERS; i++) {
		const s64 left = (s64)(deadline - monotonic_ns());

		args.timeout_ns = max(left, 1);
		ASSERT_EQ(0, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
	}
	EXPECT_TRUE(eventually(!device_count(&device, "waiters")));
	EXPECT_EQ(-ENOENT, device_ioctl(device.fd, KLO_IOC_CANCEL, &(u64){ 1 }));
	ASSERT_EQ(0, eventfd_read(event, &signals));
	EXPECT_EQ(KLO_MAX_WAITERS, signals);
}

TEST_HARNESS_MAIN
