// SPDX-License-Identifier: MIT
/* Hosts that lock their memory, or want no page fault. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/asan.h"
#include "heap/heap.h"
#include "heap/safepoint.h"
#include "host.h"
#include "kselftest_harness.h"

#define MB (1UL << 20)

static uint64_t file_bytes(void)
{
	struct stat status;

	return fstat(task->heap->fd, &status) ? 0 : (uint64_t)status.st_blocks * 512;
}

static void open_run(uint64_t cap, bool prefault)
{
	must(klo_open(&(struct klo_options){ .heap_size = cap, .prefault = prefault }, &task));
}

/* ASan makes mlockall() do nothing, since it would fill its shadow. */
static bool may_lock(void)
{
	void *trial = mmap(NULL, 4096 * MB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool may = !HAS_ASAN && trial != MAP_FAILED && !mlock2(trial, 4096 * MB, MLOCK_ONFAULT);

	munmap(trial, 4096 * MB);
	return may;
}

TEST(locking_before_the_run_is_opened_backs_nothing)
{
	if (!may_lock())
		SKIP(return, "needs the right to lock memory");
	ASSERT_EQ(0, mlockall(MCL_FUTURE));
	open_run(64 * MB, false);
	EXPECT_LT(file_bytes(), 2 * MB);
	EXPECT_EQ(-1, msync((void *)task->heap->range.base, 1, MS_INVALIDATE));
	EXPECT_EQ(EBUSY, errno);
}

/* The same call for the run alone, since the test's own mappings may be large. */
TEST(locking_afterwards_backs_no_unit_that_is_not_in_use)
{
	if (!may_lock())
		SKIP(return, "needs the right to lock memory");
	open_run(128 * MB, false);
	published("greeting", klo_str("hello"));
	mlock((void *)task->heap->range.base, task->heap->range.size);
	EXPECT_LT(file_bytes(), 128 * MB);
}

TEST(a_share_from_beyond_the_end_of_the_file_is_refused)
{
	struct klo_value value;

	open_run(64 * MB, false);
	must(klo_hold(task, klo_str("text"), &value));
	value.ticket += 32 * MB / sizeof(uint64_t) << KLO__ROOT_SHIFT;
	EXPECT_EQ(-EINVAL, klo_release(task, value));
}

static long faults_to_fill(size_t bytes)
{
	struct rusage before, after;
	struct klo_value buffer;
	void *start;

	getrusage(RUSAGE_THREAD, &before);
	must(klo_buffer_new(task, type("[u8]"), bytes, &buffer, &start));
	memset(start, 1, bytes);
	must(klo_release(task, buffer));
	getrusage(RUSAGE_THREAD, &after);
	return after.ru_minflt - before.ru_minflt;
}

TEST(a_prefaulted_heap_stays_backed_and_is_mapped_in_a_child)
{
	pid_t child;

	open_run(48 * MB, true);
	EXPECT_GE(file_bytes(), 48 * MB);
	EXPECT_LT(file_bytes(), 52 * MB);
	child = fork_member();
	if (!child) {
		long faults = faults_to_fill(44 * MB);

		klo_detach(task);
		_exit(!HAS_ASAN && faults > 500);
	}
	EXPECT_EQ(0, child_status(child));
	must(klo_collect(task));
	EXPECT_GE(file_bytes(), 48 * MB);
	EXPECT_EQ(0, host_audit());
}

TEST(prefaulting_without_the_memory_is_an_error)
{
	open_run(48 * MB, false);
	child_deny(SYS_fallocate, ENOSPC);
	task_unpark(task);
	EXPECT_EQ(-ENOMEM, heap_prefault(task));
	EXPECT_TRUE(said("cannot prefault a heap of 48 MB"));
}

TEST_HARNESS_MAIN
