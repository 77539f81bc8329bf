// SPDX-License-Identifier: MIT
/* What the helper thread does for a host that does nothing. A wait that never ends is the failure. */
#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <unistd.h>

#include "heap/heap.h"
#include "host.h"
#include "kselftest_harness.h"

HOST_FIXTURE(helper);

#define MB (1UL << 20)

static struct klo_stats stats_now(void)
{
	struct klo_stats *stats, copy;

	must(klo_stat(task, &stats));
	copy = *stats;
	klo_stats_free(stats);
	return copy;
}

static struct klo_value many_strings(size_t bytes)
{
	static const char text[1000];
	struct klo_value array;

	must(klo_array_new(task, type("[str]"), klo_null(), 0, &array));
	for (size_t i = 0; i < bytes / sizeof(text); i++)
		must(klo_push(task, &array, klo_text(text, sizeof(text))));
	return array;
}

TEST_F_TIMEOUT(helper, frees_a_large_value_and_returns_its_memory, 120)
{
	must(klo_release(task, many_strings(64 * MB)));
	while (stats_now().heap_used > 2 * MB || stats_now().heap_backed > 40 * MB)
		usleep(10000);
	EXPECT_EQ(0U, stats_now().collections);
}

TEST_F_TIMEOUT(helper, returns_the_memory_between_a_few_survivors, 120)
{
	static struct klo_value held[100000];
	static const char text[1000];

	for (size_t i = 0; i < sizeof(held) / sizeof(*held); i++)
		must(klo_hold(task, klo_text(text, sizeof(text)), &held[i]));
	for (size_t i = 0; i < sizeof(held) / sizeof(*held); i++) {
		if (i % 50)
			must(klo_release(task, held[i]));
	}
	while (getpagesize() == 4096 && stats_now().heap_backed > 80 * MB)
		usleep(10000);
}

TEST_F(helper, a_collection_waits_for_what_it_is_freeing)
{
	must(klo_release(task, many_strings(32 * MB)));
	EXPECT_LT(heap_in_use(), MB);
}

TEST_F_TIMEOUT(helper, takes_back_what_each_dead_member_held, 120)
{
	struct klo_value silent = new_channel("chan<int>", 1), message;

	for (int death = 0; death < 3; death++) {
		pid_t member = fork_member();

		if (!member) {
			many_strings(8 * MB);
			raise(SIGKILL);
		}
		ASSERT_EQ(128 + SIGKILL, child_status(member));
		while (stats_now().heap_used > 2 * MB)
			klo_recv(task, silent, &message, 10 * MS);
	}
}

#define STORES 20000

static void die_in_a_long_block(void)
{
	struct klo_value cell = found("numbers");

	must(klo_begin(task, &cell, 1, KLO_FOREVER));
	for (int i = 0; i < STORES; i++)
		must(klo_set(task, &cell, klo_int(i), klo_int(i + 1)));
	raise(SIGKILL);
}

static struct klo_value leave_a_long_log(void)
{
	struct klo_value zeros, cell;
	pid_t member;

	must(klo_array_new(task, type("[int]"), klo_int(0), STORES, &zeros));
	cell = published("numbers", new_cell("cell<[int]>", zeros));
	must(klo_release(task, zeros));
	member = fork_member();
	if (!member)
		die_in_a_long_block();
	child_status(member);
	return cell;
}

static int64_t sum_of(struct klo_value cell)
{
	int64_t sum = 0;

	for (int i = 0; i < STORES; i++)
		sum += int_at(cell, klo_int(i));
	return sum;
}

TEST_F_TIMEOUT(helper, finishes_a_long_recovery_that_a_caller_began, 120)
{
	struct klo_value cell = leave_a_long_log();

	if (!klo_begin(task, &cell, 1, 0))
		must(klo_commit(task));
	while (!stats_now().blocks_undone)
		usleep(1000);
	EXPECT_EQ(0, sum_of(cell));
}

static bool start_no_thread(struct klo_task *caller)
{
	(void)caller;
	return true;
}

TEST_F(helper, a_call_that_may_not_wait_does_only_a_step_of_a_recovery)
{
	static struct heap_ops ops;
	struct klo_value cell = leave_a_long_log();
	int tries = 1;

	ops = *task->heap->ops;
	ops.start_helper = start_no_thread;
	task->heap->ops = &ops;
	while (klo_begin(task, &cell, 1, 0) == -EAGAIN)
		tries++;
	must(klo_commit(task));
	EXPECT_GT(tries, 5);
	EXPECT_EQ(0, sum_of(cell));
}

static int thread_count(void)
{
	struct stat folder;

	must(stat("/proc/self/task", &folder));
	return (int)folder.st_nlink - 2;
}

/* The thread that an opening starts is gone by its return, as unshare() needs it to be. */
TEST_F(helper, joining_leaves_the_process_with_one_thread)
{
	for (int round = 0; round < 100; round++) {
		const pid_t member = fork_member();

		if (!member)
			_exit(thread_count());
		ASSERT_EQ(1, child_status(member));
	}
}

TEST(deferred_threads_are_not_started_by_an_opening)
{
	ASSERT_EQ(0, klo_open(&(struct klo_options){ .defer_threads = true }, &task));
	EXPECT_TRUE(__libc_single_threaded);
	klo_detach(task);
	ASSERT_EQ(0, klo_open(NULL, &task));
	EXPECT_FALSE(__libc_single_threaded);
	klo_detach(task);
}

static bool another_thread_is_real_time(void)
{
	DIR *threads = opendir("/proc/self/task");
	struct dirent *entry;
	bool found = false;

	while ((entry = readdir(threads))) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		found |= tid && tid != gettid() && sched_getscheduler(tid) == SCHED_FIFO;
	}
	closedir(threads);
	return found;
}

TEST_F_TIMEOUT(helper, has_ordinary_priority, 120)
{
	struct klo_value array;

	must(klo_array_new(task, type("[str]"), klo_null(), 0, &array));
	for (int i = 0; i < 50000; i++)
		must(klo_push(task, &array, klo_str("item")));
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		SKIP(return, "needs the right to real-time priority");
	must(klo_release(task, array));
	while (stats_now().heap_used > MB)
		usleep(10000);
	EXPECT_FALSE(another_thread_is_real_time());
}

TEST_HARNESS_MAIN
