// SPDX-License-Identifier: MIT
/* Who gets into a domain, how long it lasts, and its limits. */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "kmod/device.h"

#include "kselftest_harness.h"

static int initialize(int fd)
{
	return device_ioctl(fd, KLO_IOC_GC(KLO_GC_SET_INITIALIZED),
			    &(struct klo_gc_args){ KLO_GC_ANY, 0 });
}

static int reopen(int fd, int flags)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, flags);
}

TEST(nothing_works_before_attaching)
{
	int fd = device_open();

	EXPECT_EQ(-ENOTCONN, initialize(fd));
	EXPECT_EQ(-ENOTCONN, device_ioctl(fd, KLO_IOC_BARRIER, NULL));
	EXPECT_EQ(-ENOTCONN, ring_command(fd, KLO_IOC_BARRIER, NULL));
	EXPECT_EQ(-ENOTTY, device_ioctl(fd, _IO('x', 0), NULL));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0));
}

TEST(a_refused_attach_changes_nothing)
{
	int fd = device_open(), heap = memfd_create("heap", 0);
	struct klo_attach_args other_abi = { KLO_ABI_VERSION + 1, heap, 0 };
	struct klo_attach_args flagged = { KLO_ABI_VERSION, heap, 1ULL << 40 };

	EXPECT_EQ(-EFAULT, device_ioctl(fd, KLO_IOC_ATTACH, NULL));
	EXPECT_EQ(-EPROTO, device_ioctl(fd, KLO_IOC_ATTACH, &other_abi));
	EXPECT_EQ(-EINVAL, device_ioctl(fd, KLO_IOC_ATTACH, &flagged));
	EXPECT_EQ(-EBADF, device_attach(fd, -1));
	EXPECT_EQ(-EBADF, device_attach(fd, fd));
	EXPECT_EQ(-EBADF, device_attach(fd, reopen(heap, O_RDONLY)));
	EXPECT_EQ(-EBADF, device_attach(fd, reopen(heap, O_WRONLY)));
	EXPECT_EQ(-EBADF, device_attach(fd, reopen(heap, O_PATH)));
	EXPECT_EQ(0, ring_command(fd, KLO_IOC_ATTACH,
				  &(struct klo_attach_args){ KLO_ABI_VERSION, heap, 0 }));
	EXPECT_EQ(-EISCONN, device_attach(fd, heap));
	EXPECT_EQ(-ENOTTY, device_ioctl(fd, KLO_IOC_GC(KLO_GC_OP_COUNT), NULL));
}

TEST(the_inode_is_the_key)
{
	struct device first, same, other;

	device_create(&first);
	device_create(&other);
	same = first;
	same.heap_fd = reopen(first.heap_fd, O_RDWR);
	device_rejoin(&same);
	ASSERT_EQ(0, initialize(first.fd));
	EXPECT_EQ(KLO_GC_NOT_IN_GC, same.status->gc);
	EXPECT_EQ(KLO_GC_UNINITIALIZED, other.status->gc);
}

TEST(a_domain_ends_with_its_last_file)
{
	int heap = memfd_create("heap", 0), first = device_open(), second = device_open();

	ASSERT_EQ(0, device_attach(first, heap));
	ASSERT_EQ(0, device_attach(second, heap));
	ASSERT_EQ(0, initialize(first));
	close(first);
	EXPECT_EQ(-EBUSY, initialize(second));
	close(second);
	first = device_open();
	ASSERT_EQ(0, device_attach(first, heap));
	EXPECT_EQ(0, initialize(first));
}

TEST(detaching_ends_the_files_tasks_and_waits_and_no_others)
{
	struct klo_task_id leaves, stays;
	struct device device, other;
	struct klo_wait_args args;
	pid_t canceled, woken;

	device_create(&device);
	other = device;
	device_rejoin(&other);
	leaves = device_register(&device, 0);
	stays = device_register(&other, 1);
	args = wait_on(device.words);
	canceled = device_fork_sleeper(&device, KLO_IOC_WAIT, &args);
	woken = device_fork_sleeper(&other, KLO_IOC_WAIT, &args);

	EXPECT_EQ(-EINVAL, device_ioctl(device.fd, KLO_IOC_DETACH, &args));
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_DETACH, NULL));
	EXPECT_EQ(ECANCELED, child_status(canceled));
	EXPECT_TRUE(device_task_is(&other, leaves, KLO_TASK_GONE));
	EXPECT_TRUE(device_task_is(&other, stays, KLO_TASK_LIVE));
	EXPECT_EQ(-ENOTCONN, device_wake(&device, device.words, 1));
	EXPECT_EQ(1, device_wake(&other, device.words, 2));
	EXPECT_EQ(0, child_status(woken));
}

TEST(another_user_has_runs_of_their_own_and_cannot_reach_ours)
{
	char path[] = "/dev/shm/klosure-test-XXXXXX";
	struct klo_wait_args args;
	struct device ours, theirs;
	pid_t sleeper, stranger;

	device_create(&ours);
	ours.heap_fd = mkstemp(path);
	ASSERT_EQ(0, fchmod(ours.heap_fd, 0644));
	device_rejoin(&ours);
	args = wait_on(ours.words);
	sleeper = device_fork_sleeper(&ours, KLO_IOC_WAIT, &args);
	args.owner = device_register(&ours, 0);

	stranger = child_fork();
	if (!stranger) {
		become_user(NOBODY);
		EXPECT_EQ(-1, open(path, O_RDWR));
		EXPECT_EQ(-EBADF, device_attach(device_open(), open(path, O_RDONLY)));
		device_create(&theirs);
		EXPECT_EQ(0, initialize(theirs.fd));
		EXPECT_EQ(0, device_wake(&theirs, ours.words, 1));
		EXPECT_EQ(-ESRCH, device_ioctl(theirs.fd, KLO_IOC_YIELD, &args.owner));
		_exit(!__test_passed(_metadata));
	}
	EXPECT_EQ(0, child_status(stranger));
	unlink(path);
	EXPECT_EQ(KLO_GC_UNINITIALIZED, ours.status->gc);
	EXPECT_EQ(1, device_wake(&ours, ours.words, 1));
	EXPECT_EQ(0, child_status(sleeper));
}

/* Returns the file, or the error. */
static int new_domain(void)
{
	int heap = memfd_create("heap", 0), fd = device_open(), err = device_attach(fd, heap);

	close(heap);
	return err ?: fd;
}

TEST(a_user_has_a_limited_number_of_domains)
{
	int fd = -1;

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4096, 4096 }));
	become_user(NOBODY - 1);
	for (int i = 0; i < KLO_MAX_DOMAINS; i++) {
		fd = new_domain();
		ASSERT_GE(fd, 0);
	}
	EXPECT_EQ(-EDQUOT, new_domain());
	close(fd);
	EXPECT_GE(new_domain(), 0);
}

TEST(a_thread_has_a_limited_number_of_slots)
{
	struct klo_task_id id = { KLO_MAX_TASKS, 0 };
	struct device device, other;

	device_create(&device);
	device_create(&other);
	EXPECT_EQ(-EINVAL, device_ioctl(device.fd, KLO_IOC_REGISTER, &id));
	for (u32 slot = 0; slot < KLO_MAX_THREAD_TASKS; slot++)
		id = device_register(&device, slot);
	EXPECT_EQ(-EDQUOT, device_ioctl(other.fd, KLO_IOC_REGISTER, &(struct klo_task_id){ 0, 0 }));
	EXPECT_EQ(0, other.status->tasks[0].life);
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_UNREGISTER, &id));
	device_register(&other, 0);
}

static long charged_bytes(void)
{
	int fd = open("/sys/fs/cgroup/klosure-test/memory.current", O_RDONLY);
	char text[32] = "";
	long bytes = read(fd, text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : -1;

	close(fd);
	return bytes;
}

TEST(domains_and_waiters_are_charged_to_the_caller)
{
	struct device device;
	long before;

	device_create(&device);
	ASSERT_TRUE(write_text("/sys/fs/cgroup/cgroup.subtree_control", "+memory"));
	ASSERT_EQ(0, mkdir("/sys/fs/cgroup/klosure-test", 0755));
	ASSERT_TRUE(write_text("/sys/fs/cgroup/klosure-test/cgroup.procs", "0"));

	/* The counter moves in batches of 64 pages for each CPU, so both amounts are well above. */
	before = charged_bytes();
	EXPECT_EQ(KLO_MAX_WAITERS, device_fill(&device, wait_on(device.words), eventfd(0, 0)));
	EXPECT_GT(charged_bytes() - before, KLO_MAX_WAITERS * (long)sizeof(struct klo_wait_args));
	before = charged_bytes();
	for (int i = 0; i < 200; i++)
		EXPECT_GE(new_domain(), 0);
	EXPECT_GT(charged_bytes() - before, 200 * (long)sizeof(struct klo_status));

	EXPECT_TRUE(write_text("/sys/fs/cgroup/cgroup.procs", "0"));
	EXPECT_EQ(0, rmdir("/sys/fs/cgroup/klosure-test"));
}

TEST_HARNESS_MAIN
