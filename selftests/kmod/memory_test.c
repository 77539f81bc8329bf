// SPDX-License-Identifier: MIT
/* Each allocation of each command fails in turn, on a kernel that can inject faults. */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "kmod/device.h"

#include "kselftest_harness.h"

#define PASSES 8

static struct device device;
static int fail_nth = -1, event, heap;

static bool write_number(int fd, int number)
{
	return dprintf(fd, "%d", number) > 0;
}

static bool allow_faults(const char *setting)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/kernel/debug/%s", setting);
	return write_number(open(path, O_WRONLY), 0);
}

/* Makes the next fault the caller's @nth, or none for 0. Says whether the last has happened. */
static bool inject(int nth)
{
	char left[16] = "";
	const bool happened = pread(fail_nth, left, sizeof(left) - 1, 0) > 0 && left[0] == '0';

	return write_number(fail_nth, nth) && happened;
}

/*
 * Returns how many times @attempt failed for want of memory, or -1 if it failed otherwise. It must
 * undo what it has done when it succeeds, so that all else is what a failure left behind.
 */
static int fail_in_turn(int (*attempt)(int nth, bool *injected))
{
	bool injected = true;
	int failures = 0;

	for (int nth = 1; injected; nth++) {
		const int err = attempt(nth, &injected);

		if (err && (err != -ENOMEM || !injected))
			return -1;
		failures += !!err;
	}
	return failures;
}

/* The allocator's own allocations count too, and come and go, so one pass can step over one. */
static int fail_each_allocation(int (*attempt)(int nth, bool *injected))
{
	int most = 0;

	for (int pass = 0; pass < PASSES; pass++) {
		const int failures = fail_in_turn(attempt);

		if (failures < 0)
			return failures;
		most = max(most, failures);
	}
	return most;
}

#define INJECTING(call)                \
	({                             \
		int _result;           \
		inject(nth);           \
		_result = (call);      \
		*injected = inject(0); \
		_result;               \
	})

FIXTURE(no_memory){};

FIXTURE_SETUP(no_memory)
{
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	if (fail_nth < 0)
		SKIP(return, "this kernel injects no faults");
	ASSERT_TRUE(allow_faults("failslab/ignore-gfp-wait") && allow_faults("failslab/verbose"));
	ASSERT_TRUE(allow_faults("fail_page_alloc/ignore-gfp-wait") &&
		    allow_faults("fail_page_alloc/ignore-gfp-highmem") &&
		    allow_faults("fail_page_alloc/min-order") &&
		    allow_faults("fail_page_alloc/verbose"));
	device_create(&device);
	event = eventfd(0, 0);
	heap = memfd_create("heap", 0);
}

FIXTURE_TEARDOWN(no_memory)
{
}

static int open_or_errno(void)
{
	const int fd = open(KLO_DEVICE_PATH, O_RDWR);

	return fd < 0 ? -errno : fd;
}

static int open_device(int nth, bool *injected)
{
	const int fd = INJECTING(open_or_errno());

	return fd < 0 ? fd : close(fd);
}

TEST_F(no_memory, to_open)
{
	EXPECT_GT(fail_each_allocation(open_device), 0);
}

static int attach(int nth, bool *injected)
{
	const int fd = device_open(), err = INJECTING(device_attach(fd, heap));
	const int again = device_attach(fd, heap);

	close(fd);
	return again == (err ? 0 : -EISCONN) ? err : -EINVAL;
}

TEST_F(no_memory, to_attach)
{
	EXPECT_GT(fail_each_allocation(attach), 1);
}

/* In a new process and domain, since the first task of each needs more than the later ones. */
static int register_task(int nth, bool *injected)
{
	bool *shared = child_shared(sizeof(*shared));
	struct klo_task_id id = { KLO_MAX_TASKS - 1, 0 };
	const pid_t child = child_fork();
	int err;

	if (child) {
		err = -child_status(child);
		*injected = *shared;
		return err;
	}
	injected = shared;
	*injected = false;
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	device_create(&device);
	err = INJECTING(device_ioctl(device.fd, KLO_IOC_REGISTER, &id));
	if (err)
		id = device_register(&device, id.slot);
	_exit(id.generation == 1 && device_count(&device, "tasks") == 1 ? -err : EINVAL);
}

TEST_F(no_memory, to_register)
{
	EXPECT_GT(fail_each_allocation(register_task), 2);
}

static int wait_with_eventfd(int nth, bool *injected)
{
	struct klo_wait_args args = wait_on(device.words);
	int err;

	args.flags = KLO_WAIT_EVENTFD;
	args.eventfd = event;
	err = INJECTING(device_ioctl(device.fd, KLO_IOC_WAIT, &args));
	return device_wake(&device, device.words, 2) == !err ? err : -EINVAL;
}

static int wait_on_ring(int nth, bool *injected)
{
	struct klo_wait_args args = wait_on(device.words);
	int err;

	args.timeout_ns = 1;
	err = INJECTING(ring_command(device.fd, KLO_IOC_WAIT, &args));
	return err == -ETIMEDOUT ? 0 : err;
}

TEST_F(no_memory, to_wait)
{
	bool injected;

	device.words[0] = 0;
	ASSERT_EQ(0, wait_on_ring(0, &injected)); /* which makes the ring */
	EXPECT_GT(fail_each_allocation(wait_on_ring), 0);
	EXPECT_GT(fail_each_allocation(wait_with_eventfd), 0);
	EXPECT_EQ(0, device_count(&device, "waiters"));
}

TEST_HARNESS_MAIN
