// SPDX-License-Identifier: MIT
/* Waiting and waking, by ioctl and on a ring. */
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "kmod/device.h"

#include "kselftest_harness.h"

#define LONG (20 * NS_PER_SECOND)

static struct device device;
static struct klo_wait_args args;

FIXTURE(wait){};

FIXTURE_VARIANT(wait)
{
	int (*command)(int fd, unsigned int number, const void *args);
};

FIXTURE_VARIANT_ADD(wait, ioctl){ device_ioctl };
FIXTURE_VARIANT_ADD(wait, ring){ ring_command };

static void set_up(void)
{
	device_create(&device);
	args = wait_on(device.words);
}

FIXTURE_SETUP(wait)
{
	set_up();
}

FIXTURE_TEARDOWN(wait)
{
}

#define COMMAND(number, args) variant->command(device.fd, number, args)
#define WAIT_WITH(field, value)                      \
	({                                           \
		struct klo_wait_args changed = args; \
		changed.field = (value);             \
		COMMAND(KLO_IOC_WAIT, &changed);     \
	})

/* A child that waits by the variant's way, and again whenever a bounded wait is cut short. */
static pid_t fork_waiter(const FIXTURE_VARIANT(wait) * variant)
{
	long waiters = device_count(&device, "waiters");
	pid_t pid = child_fork();
	int err;

	if (pid)
		return eventually(device_count(&device, "waiters") > waiters) ? pid : -1;
	do
		err = COMMAND(KLO_IOC_WAIT, &args);
	while (err == -EAGAIN);
	_exit(-err);
}

TEST_F(wait, bad_arguments_are_refused)
{
	struct klo_wake_args wake = { args.addr, 1, 1 };
	u64 tag = 0;

	EXPECT_EQ(-EFAULT, COMMAND(KLO_IOC_WAIT, NULL));
	EXPECT_EQ(-EINVAL, WAIT_WITH(flags, 1U << 31));
	EXPECT_EQ(-EINVAL, WAIT_WITH(reserved, 1));
	EXPECT_EQ(-EINVAL, WAIT_WITH(eventfd, 1));
	EXPECT_EQ(-EINVAL, WAIT_WITH(size, 2));
	EXPECT_EQ(-EINVAL, WAIT_WITH(size, 8));
	EXPECT_EQ(-EINVAL, WAIT_WITH(value, 1ULL << 32));
	EXPECT_EQ(-EINVAL, WAIT_WITH(addr, args.addr + 2));
	EXPECT_EQ(-EINVAL, WAIT_WITH(addr, 0));
	EXPECT_EQ(-EINVAL, WAIT_WITH(owner, ((struct klo_task_id){ KLO_MAX_TASKS, 1 })));
	EXPECT_EQ(-EINVAL, WAIT_WITH(self, ((struct klo_task_id){ 1, 0 })));
	EXPECT_EQ(-ESRCH, WAIT_WITH(self, ((struct klo_task_id){ 1, 1 })));
	EXPECT_EQ(-EINVAL, COMMAND(KLO_IOC_WAKE, &wake));
	wake.flags = wake.count = 0;
	EXPECT_EQ(-EINVAL, COMMAND(KLO_IOC_WAKE, &wake));
	EXPECT_EQ(-EINVAL, COMMAND(KLO_IOC_CANCEL, &tag));
	EXPECT_EQ(0, device_count(&device, "sleeps"));
}

TEST_F(wait, bad_addresses_are_refused)
{
	EXPECT_EQ(-EFAULT, WAIT_WITH(addr, 4));
	EXPECT_EQ(-EFAULT, WAIT_WITH(addr, 0xffffffff81000000));
	EXPECT_EQ(-EFAULT, WAIT_WITH(addr, 0x0080000000000000));
	ASSERT_EQ(0, mprotect(device.words, HEAP_SIZE, PROT_NONE));
	EXPECT_EQ(-EFAULT, COMMAND(KLO_IOC_WAIT, &args));
}

TEST_F(wait, exactly_the_named_bytes_are_compared)
{
	args.timeout_ns = 0;
	EXPECT_EQ(-ETIMEDOUT, COMMAND(KLO_IOC_WAIT, &args)); /* the page is not yet faulted in */
	memcpy(device.words, "\1\2\310\4", 4);
	EXPECT_EQ(-EAGAIN, WAIT_WITH(value, 1));
	EXPECT_EQ(-ETIMEDOUT, WAIT_WITH(value, device.words[0]));
	args.size = 1;
	args.addr += 2;
	EXPECT_EQ(-ETIMEDOUT, WAIT_WITH(value, 200));
	EXPECT_EQ(-EAGAIN, WAIT_WITH(value, 1));
	EXPECT_EQ(-EINVAL, WAIT_WITH(value, 256));
}

TEST_F(wait, a_time_out_is_never_early)
{
	u64 start = monotonic_ns();

	EXPECT_EQ(-ETIMEDOUT, WAIT_WITH(timeout_ns, 30 * NS_PER_MS));
	EXPECT_GE(monotonic_ns() - start, 30 * NS_PER_MS);
	EXPECT_EQ(1, device_count(&device, "timed-out"));
	EXPECT_EQ(0, device_count(&device, "waiters"));
}

TEST_F(wait, a_wake_reaches_its_own_byte_alone)
{
	struct klo_wake_args wake = { args.addr, 10, 0 };
	pid_t waiter;

	args.size = 1;
	args.addr++;
	waiter = fork_waiter(variant);
	EXPECT_EQ(0, COMMAND(KLO_IOC_WAKE, &wake));
	wake.addr++;
	EXPECT_TRUE(eventually(COMMAND(KLO_IOC_WAKE, &wake) == 1));
	EXPECT_EQ(0, child_status(waiter));
}

TEST_F(wait, a_cancel_ends_the_files_own_wait_by_its_tag)
{
	struct device other = device;
	u64 wrong = 8;
	pid_t waiter;

	device_rejoin(&other);
	args.tag = 7;
	waiter = fork_waiter(variant);
	EXPECT_EQ(-ENOENT, COMMAND(KLO_IOC_CANCEL, &wrong));
	EXPECT_EQ(-ENOENT, variant->command(other.fd, KLO_IOC_CANCEL, &args.tag));
	EXPECT_TRUE(eventually(!COMMAND(KLO_IOC_CANCEL, &args.tag)));
	EXPECT_EQ(ECANCELED, child_status(waiter));
}

TEST_F(wait, a_waiter_can_be_killed)
{
	child_kill(fork_waiter(variant));
	EXPECT_TRUE(eventually(!device_count(&device, "waiters")));
}

TEST(a_waiter_outlasts_truncating_and_unmapping_the_heap)
{
	struct io_uring ring;
	pid_t sleeper;

	set_up();
	sleeper = device_fork_sleeper(&device, KLO_IOC_WAIT, &args);
	ring_open(&ring, 0);
	ring_prepare(&ring, device.fd, KLO_IOC_WAIT, &args);
	ASSERT_EQ(1, io_uring_submit(&ring));
	ASSERT_EQ(0, ftruncate(device.heap_fd, 0));
	EXPECT_EQ(-EFAULT, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
	ASSERT_EQ(0, munmap(device.words, HEAP_SIZE));
	close(device.heap_fd);
	EXPECT_EQ(2, device_wake(&device, device.words, 2));
	EXPECT_EQ(0, ring_result(&ring, LONG));
	EXPECT_EQ(0, child_status(sleeper));
}

TEST(the_oldest_waiters_wake_first)
{
	pid_t sleepers[3];

	set_up();
	for (int i = 0; i < 3; i++)
		sleepers[i] = device_fork_sleeper(&device, KLO_IOC_WAIT, &args);
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(1, device_wake(&device, device.words, 1));
		EXPECT_EQ(0, child_status(sleepers[i]));
	}
}

static void ignore(int signal)
{
	(void)signal;
}

TEST(a_handler_interrupts_a_wait_and_a_stop_does_not)
{
	pid_t sleeper;

	set_up();
	signal(SIGUSR1, ignore);
	sleeper = device_fork_sleeper(&device, KLO_IOC_WAIT, &args);
	kill(sleeper, SIGSTOP);
	ASSERT_EQ(sleeper, waitpid(sleeper, NULL, WUNTRACED));
	kill(sleeper, SIGCONT);
	ASSERT_TRUE(eventually(device_count(&device, "sleeps") == 2));
	kill(sleeper, SIGUSR1);
	EXPECT_EQ(EINTR, child_status(sleeper));
}

TEST(an_interrupt_waits_for_its_own_task_and_no_later_one)
{
	set_up();
	args.timeout_ns = NS_PER_MS;
	args.self = device_register(&device, 3);
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_INTERRUPT, &args.self));
	EXPECT_EQ(-ETIMEDOUT, ring_command(device.fd, KLO_IOC_WAIT, &args));
	EXPECT_EQ(-EINTR, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
	EXPECT_EQ(0, ring_command(device.fd, KLO_IOC_INTERRUPT, &args.self));
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_UNREGISTER, &args.self));
	EXPECT_EQ(-ESRCH, device_ioctl(device.fd, KLO_IOC_INTERRUPT, &args.self));
	args.self = device_register(&device, 3);
	EXPECT_EQ(-ETIMEDOUT, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
}

TEST(an_interrupt_can_be_told_from_a_signal)
{
	pid_t sleeper;

	set_up();
	signal(SIGUSR1, ignore);
	args.flags = KLO_WAIT_ABORT;
	args.self = device_register(&device, 3);
	sleeper = device_fork_sleeper(&device, KLO_IOC_WAIT, &args);
	kill(sleeper, SIGUSR1);
	EXPECT_EQ(EINTR, child_status(sleeper));
	sleeper = device_fork_sleeper(&device, KLO_IOC_WAIT, &args);
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_INTERRUPT, &args.self));
	EXPECT_EQ(ECONNABORTED, child_status(sleeper));
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_INTERRUPT, &args.self));
	EXPECT_EQ(-ECONNABORTED, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
}

TEST(eventfd_waits_expire_in_order_and_a_cancel_is_silent)
{
	struct pollfd late = { eventfd(0, 0), POLLIN, 0 }, soon = { eventfd(0, 0), POLLIN, 0 };
	eventfd_t count;

	set_up();
	args.flags = KLO_WAIT_EVENTFD;
	args.eventfd = device.heap_fd;
	EXPECT_EQ(-EBADF, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
	args.eventfd = late.fd;
	args.timeout_ns = 100 * LONG;
	args.tag = 1;
	EXPECT_EQ(-EINVAL, ring_command(device.fd, KLO_IOC_WAIT, &args));
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
	args.eventfd = soon.fd;
	for (u64 i = 3; i; i--) {
		args.timeout_ns = i * 5 * NS_PER_MS;
		EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
	}
	EXPECT_TRUE(eventually(device_count(&device, "timed-out") == 3));
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_CANCEL, &args.tag));
	EXPECT_EQ(0, eventfd_read(soon.fd, &count));
	EXPECT_EQ(3, count);
	EXPECT_EQ(0, poll(&late, 1, 0));
}

TEST(every_sort_of_ring_can_wait)
{
	static const struct {
		unsigned int ring, sqe;
	} sorts[] = {
		{ IORING_SETUP_SQE128 | IORING_SETUP_CQE32, 0 },
		{ IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN, 0 },
		{ IORING_SETUP_COOP_TASKRUN, 0 },
		{ IORING_SETUP_SQPOLL, 0 },
		{ 0, IOSQE_ASYNC },
	};
	struct io_uring ring;

	set_up();
	for (size_t i = 0; i < ARRAY_SIZE(sorts); i++) {
		ring_open(&ring, sorts[i].ring);
		ring_prepare(&ring, device.fd, KLO_IOC_WAIT, &args)->flags = sorts[i].sqe;
		io_uring_submit(&ring);
		EXPECT_TRUE(eventually(device_wake(&device, device.words, 1)));
		EXPECT_EQ(0, ring_result(&ring, LONG));
		io_uring_queue_exit(&ring);
	}
}

TEST(a_worker_thread_posts_a_count)
{
	struct klo_wake_args wake;
	struct io_uring ring;
	pid_t sleeper;

	set_up();
	sleeper = device_fork_sleeper(&device, KLO_IOC_WAIT, &args);
	wake = (struct klo_wake_args){ args.addr, 2, 0 };
	ring_open(&ring, 0);
	ring_prepare(&ring, device.fd, KLO_IOC_WAKE, &wake)->flags = IOSQE_ASYNC;
	EXPECT_EQ(1, ring_result(&ring, LONG));
	EXPECT_EQ(0, child_status(sleeper));
}

/* io_uring tries it again on a worker, by when the entry holds the next command. */
TEST(a_command_that_can_block_keeps_its_argument)
{
	struct klo_attach_args attach;
	struct io_uring ring;

	set_up();
	attach = (struct klo_attach_args){ KLO_ABI_VERSION, device.heap_fd, 0 };
	ring_open(&ring, 0);
	for (int round = 0; round < 20; round++) {
		struct io_uring_sqe *sqe =
			ring_prepare(&ring, device_open(), KLO_IOC_ATTACH, &attach);

		ASSERT_EQ(1, io_uring_submit(&ring));
		memset(sqe, 0xff, sizeof(*sqe));
		EXPECT_EQ(0, ring_result(&ring, LONG));
	}
}

TEST(a_ring_refuses_what_it_cannot_do)
{
	struct klo_task_id id = { 0, 0 };
	struct io_uring ring;

	set_up();
	ring_open(&ring, 0);
	((u8 *)ring_prepare(&ring, device.fd, KLO_IOC_BARRIER, NULL))[63] = 1;
	EXPECT_EQ(-EINVAL, ring_result(&ring, LONG));
	ring_prepare(&ring, device.fd, KLO_IOC_REGISTER, &id)->flags = IOSQE_ASYNC;
	EXPECT_EQ(-EOPNOTSUPP, ring_result(&ring, LONG));
	ring_open(&ring, IORING_SETUP_IOPOLL);
	ring_prepare(&ring, device.fd, KLO_IOC_WAIT, &args);
	EXPECT_EQ(-EOPNOTSUPP, ring_result(&ring, LONG));
}

TEST(a_ring_wait_is_bounded_only_where_it_cannot_be_canceled)
{
	struct io_uring ring;

	set_up();
	ring_open(&ring, 0);
	ring_prepare(&ring, device.fd, KLO_IOC_WAIT, &args);
	if (device.status->features & KLO_FEATURE_RING_CANCEL) {
		EXPECT_EQ(STILL_PENDING, ring_result(&ring, KLO_RING_WAIT_BOUND_NS * 5 / 4));
	} else {
		EXPECT_EQ(-EAGAIN, ring_result(&ring, LONG));
	}
	io_uring_queue_exit(&ring);
	EXPECT_TRUE(eventually(!device_count(&device, "waiters")));
}

TEST_HARNESS_MAIN
