// SPDX-License-Identifier: MIT
/* The status pages are the kernel's alone, and change only by checked commands. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "kmod/device.h"
#include "lib/gc_table.h"

#include "kselftest_harness.h"

static struct device device;
static int (*command)(int fd, unsigned int number, const void *args);

FIXTURE(status){};

FIXTURE_VARIANT(status)
{
	int (*command)(int fd, unsigned int number, const void *args);
};

FIXTURE_VARIANT_ADD(status, ioctl){ device_ioctl };
FIXTURE_VARIANT_ADD(status, ring){ ring_command };

FIXTURE_SETUP(status)
{
	device_create(&device);
	command = variant->command;
}

FIXTURE_TEARDOWN(status)
{
}

static int transition(void *unused, enum klo_gc_op op, u64 payload, u64 *status)
{
	struct klo_gc_args args = { *status, payload };
	int err = command(device.fd, KLO_IOC_GC(op), &args);

	(void)unused;
	*status = args.status;
	return err;
}

static u64 read_status(void *unused)
{
	(void)unused;
	return load_acquire(&device.status->gc);
}

static const struct gc_word word = { transition, read_status, NULL };

TEST_F(status, every_transition_is_as_specified)
{
	EXPECT_EQ(0, gc_check_every_pair(&word));
}

TEST_F(status, one_racer_wins)
{
	EXPECT_EQ(0, gc_check_racers(&word));
}

TEST_F(status, a_failed_transition_changes_nothing)
{
	static const struct klo_gc_args read_only = { KLO_GC_ANY, 0 };
	const unsigned int number = KLO_IOC_GC(KLO_GC_SET_INITIALIZED);
	struct klo_gc_args too_wide = { KLO_GC_ANY, KLO_GC_PAYLOAD_MAX + 1 };

	EXPECT_EQ(-EFAULT, command(device.fd, number, NULL));
	EXPECT_EQ(-EFAULT, command(device.fd, number, &read_only));
	EXPECT_EQ(-EFAULT, command(device.fd, number, device.status));
	EXPECT_EQ(-EINVAL, command(device.fd, number, &too_wide));
	EXPECT_EQ(KLO_GC_UNINITIALIZED, device.status->gc);
	EXPECT_EQ(0, device_count(&device, "transitions"));
}

TEST_F(status, a_transition_wakes_every_waiter)
{
	struct klo_wait_args args = { .timeout_ns = NS_PER_MS, .size = 8 };
	u64 status = KLO_GC_ANY;
	struct io_uring ring;
	pid_t sleeper;

	EXPECT_EQ(-ETIMEDOUT, command(device.fd, KLO_IOC_GC_WAIT, &args));
	args.timeout_ns = KLO_FOREVER;
	sleeper = device_fork_sleeper(&device, KLO_IOC_GC_WAIT, &args);
	ring_open(&ring, 0);
	ring_prepare(&ring, device.fd, KLO_IOC_GC_WAIT, &args);
	EXPECT_EQ(STILL_PENDING, ring_result(&ring, NS_PER_MS));
	EXPECT_EQ(-EBUSY, transition(NULL, KLO_GC_ENABLE, 0, &status));
	EXPECT_EQ(0, device_count(&device, "woken"));
	EXPECT_EQ(0, transition(NULL, KLO_GC_SET_INITIALIZED, 0, &status));
	EXPECT_EQ(0, child_status(sleeper));
	EXPECT_EQ(0, ring_result(&ring, 20 * NS_PER_SECOND));
	EXPECT_EQ(-EAGAIN, command(device.fd, KLO_IOC_GC_WAIT, &args));
	args.size = 4;
	EXPECT_EQ(-EINVAL, command(device.fd, KLO_IOC_GC_WAIT, &args));
}

TEST(the_pages_cannot_be_written)
{
	const size_t page = getpagesize();
	struct iovec from = { "\1", 1 }, to;
	int memory = open("/proc/self/mem", O_RDWR);
	void *status;

	device_create(&device);
	status = (void *)device.status;
	to = (struct iovec){ status, 1 };
	EXPECT_EQ(MAP_FAILED, mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, device.fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, page, PROT_READ, MAP_PRIVATE, device.fd, 0));
	EXPECT_EQ(-1, mprotect(status, page, PROT_READ | PROT_WRITE));
	EXPECT_EQ(-1, mprotect(status, page, PROT_READ | PROT_EXEC));
	EXPECT_EQ(1, pwrite(memory, "\1", 1, (off_t)device.words));
	EXPECT_EQ(-1, pwrite(memory, "\1", 1, (off_t)status));
	EXPECT_EQ(-1, process_vm_writev(getpid(), &from, 1, &to, 1, 0));
	EXPECT_EQ(KLO_GC_UNINITIALIZED, device.status->gc);
}

TEST_SIGNAL(a_store_to_the_pages_faults, SIGSEGV)
{
	device_create(&device);
	*(volatile u64 *)&device.status->gc = KLO_GC_NOT_IN_GC;
}

TEST(nothing_beyond_the_pages_can_be_mapped)
{
	const size_t page = getpagesize(), size = ALIGN_UP(sizeof(struct klo_status), page);

	device_create(&device);
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size + 1, PROT_READ, MAP_SHARED, device.fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, page, PROT_READ, MAP_SHARED, device.fd, size));
	EXPECT_EQ(MAP_FAILED, mremap((void *)device.status, size, 2 * size, MREMAP_MAYMOVE));
}

TEST(the_pages_outlive_the_descriptor_and_dropping_them)
{
	u64 status = KLO_GC_ANY;

	device_create(&device);
	command = device_ioctl;
	ASSERT_EQ(0, transition(NULL, KLO_GC_SET_INITIALIZED, 0, &status));
	close(device.fd);
	madvise((void *)device.status, getpagesize(), MADV_DONTNEED);
	EXPECT_EQ(KLO_GC_NOT_IN_GC, read_status(NULL));
}

TEST_HARNESS_MAIN
