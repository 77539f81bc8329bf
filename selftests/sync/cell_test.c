// SPDX-License-Identifier: MIT
#include <sched.h>
#include <sys/syscall.h>

#include "heap/gc.h"
#include "kselftest_harness.h"
#include "lib/crew.h"
#include "sync/set/cell_watch.h"
#include "sync/event.h"

#define WRITERS 8
#define UPDATES 100000
#define READERS 16
#define LARGE 4096

FIXTURE(cell)
{
	struct klo_task *task;
	struct klo_cell *counter;
};

FIXTURE_SETUP(cell)
{
	self->task = crew_open(0);
	self->counter = crew_cell(self->task, crew_int(self->task), 0);
}

FIXTURE_TEARDOWN(cell)
{
	EXPECT_EQ(0, heap_verify(self->task));
}

static void add_many(struct klo_task *task, void *cell)
{
	for (int i = 0; i < UPDATES; i++)
		crew_add(task, cell, 1);
}

static void add_one(struct klo_task *task, void *cell)
{
	crew_add(task, cell, 1);
}

static u64 sum_of_writers(struct klo_task *task, struct klo_cell *cell)
{
	pid_t writers[WRITERS];

	/* Held until all are asleep on it, so that they do contend. */
	must(task, cell_lock(task, cell));
	for (int i = 0; i < WRITERS; i++)
		writers[i] = crew_fork(add_many, cell);
	for (int i = 0; i < WRITERS; i++)
		crew_until_asleep(task, writers[i]);
	cell_unlock(task, cell);
	for (int i = 0; i < WRITERS; i++)
		must(NULL, crew_wait(task, writers[i]));
	return crew_read(task, cell);
}

TEST_F(cell, eight_processes_sum_exactly)
{
	static const u8 zeros[sizeof(self->counter->zero)];

	EXPECT_EQ(WRITERS * UPDATES, sum_of_writers(self->task, self->counter));
	EXPECT_EQ(KLO_CELL_UNLOCKED, self->counter->state);
	EXPECT_EQ(0, memcmp(self->counter->zero, zeros, sizeof(zeros)));
	EXPECT_EQ(KLO_KIND_INT64, self->counter->kind);
}

TEST_F(cell, a_private_cell_takes_no_lock_but_in_a_block)
{
	struct klo_task *task = self->task;
	struct klo_cell *cell = cell_new(task, type_cell(task, crew_int(task)), 1);

	ASSERT_EQ(0, cell_enter(task, cell, true));
	EXPECT_EQ(KLO_CELL_UNLOCKED, cell->state);
	cell_leave(task, cell);
	ASSERT_EQ(0, block_begin_one(task, cell));
	EXPECT_EQ(KLO_CELL_LOCKED, cell->state);
	block_commit(task);
	EXPECT_EQ(KLO_CELL_UNLOCKED, cell->state);
	object_release(task, cell);
}

static void foreign_swap(struct klo_cell *cell, u8 from, u8 to)
{
	while (!__sync_bool_compare_and_swap(&cell->state, from, to))
		sched_yield();
}

TEST_F(cell, foreign_code_excludes_ours)
{
	pid_t ours;

	foreign_swap(self->counter, 0, 1);
	ours = crew_fork(add_many, self->counter);
	crew_until_asleep(self->task, ours);
	EXPECT_EQ(0, self->counter->value);
	foreign_swap(self->counter, 1, 0);
	for (int i = 0; i < UPDATES; i++) {
		foreign_swap(self->counter, 0, 1);
		self->counter->value++;
		foreign_swap(self->counter, 1, 0);
	}
	EXPECT_EQ(0, crew_wait(self->task, ours));
	EXPECT_EQ(2 * UPDATES, crew_read(self->task, self->counter));
}

TEST_F(cell, a_foreign_unlock_is_noticed_with_no_wake_up)
{
	struct cell_watch *watch = cell_watch_one(self->task, self->counter);
	ROOT_GUARD(self->task, watch);
	struct source source = cells_source(watch, cells_poll_unlocked);
	struct klo_task *sleeper;
	struct set_sleep sleep;
	pid_t pid;

	foreign_swap(self->counter, 0, 1);
	pid = crew_fork(add_one, self->counter);
	sleeper = crew_until_asleep(self->task, pid);
	crew_until(self->task, load_relaxed(&sync_of(sleeper)->waits.time_outs) >= 10);
	ASSERT_TRUE(set_arm(self->task, &(struct set){ &source, .count = 1 }, &sleep));
	EXPECT_GT(10 * NS_PER_MS, sleep.wait.timeout_ns);
	object_release(self->task, watch);
	watch = NULL;
	foreign_swap(self->counter, 1, 0);
	EXPECT_EQ(0, crew_wait(self->task, pid));
	EXPECT_EQ(1, crew_read(self->task, self->counter));
}

TEST_F(cell, a_timed_lock_gives_up)
{
	const u64 deadline = deadline_after(3 * NS_PER_MS);

	foreign_swap(self->counter, 0, 1);
	EXPECT_EQ(-ETIMEDOUT, cell_lock_until(self->task, self->counter, DEADLINE_NOW));
	EXPECT_EQ(-ETIMEDOUT, cell_lock_until(self->task, self->counter, deadline));
	EXPECT_LE(deadline, monotonic_ns());
	EXPECT_EQ(NULL, sync_of(self->task)->announced);
	EXPECT_EQ(ERROR_NONE, self->task->error.code);
	foreign_swap(self->counter, 1, 0);
	EXPECT_EQ(0, cell_lock_until(self->task, self->counter, DEADLINE_NOW));
	cell_unlock(self->task, self->counter);
}

static void expect_cancel(struct klo_task *task, void *cell)
{
	must_hold(cell_lock(task, cell) == -ECANCELED && !sync_of(task)->announced);
	task_clear_cancel(task);
}

TEST_F(cell, a_cancel_ends_the_wait)
{
	pid_t pid;

	ASSERT_EQ(0, cell_lock(self->task, self->counter));
	pid = crew_fork(expect_cancel, self->counter);
	task_cancel(self->task->heap, crew_until_asleep(self->task, pid));
	EXPECT_EQ(0, crew_wait(self->task, pid));
	cell_unlock(self->task, self->counter);
}

/* It is unlocked for nanoseconds in each millisecond, so no sleeper would ever find it so. */
static void hog_until_changed(struct klo_task *task, void *arg)
{
	struct klo_cell *cell = arg;

	for (bool changed = false; !changed; cell_unlock(task, cell)) {
		must(task, cell_lock(task, cell));
		changed = cell->value;
		usleep(1000);
	}
}

TEST_F(cell, a_long_waiter_gets_a_turn)
{
	const pid_t hog = crew_fork(hog_until_changed, self->counter);

	crew_until(self->task, load_relaxed(&self->counter->state));
	crew_add(self->task, self->counter, 1);
	EXPECT_EQ(0, crew_wait(self->task, hog));
}

TEST_F(cell, a_stopped_waiters_preference_expires)
{
	pid_t pid;
	int status;

	ASSERT_EQ(0, cell_lock(self->task, self->counter));
	pid = crew_fork(add_one, self->counter);
	crew_until(self->task, load_relaxed(&self->counter->waiters) & CELL_WANTED_ASLEEP);
	kill(pid, SIGSTOP);
	ASSERT_EQ(pid, waitpid(pid, &status, WUNTRACED));
	cell_unlock(self->task, self->counter);
	add_many(self->task, self->counter);
	EXPECT_EQ(0, self->counter->waiters);
	kill(pid, SIGCONT);
	EXPECT_EQ(0, crew_wait(self->task, pid));
	EXPECT_EQ(UPDATES + 1, crew_read(self->task, self->counter));
}

TEST_F(cell, waiters_behind_a_long_hold_stop_napping)
{
	const struct wait_counts *counts;
	u64 start, sleeps;
	pid_t pids[3];

	ASSERT_EQ(0, cell_lock(self->task, self->counter));
	for (size_t i = 0; i < ARRAY_SIZE(pids); i++)
		pids[i] = crew_fork(add_one, self->counter);
	counts = &sync_of(crew_until_asleep(self->task, pids[0]))->waits;
	crew_until(self->task, load_relaxed(&counts->time_outs) >= 8);
	start = monotonic_ns();
	sleeps = load_relaxed(&counts->sleeps);
	usleep(100000);
	sleeps = load_relaxed(&counts->sleeps) - sleeps;
	EXPECT_LE(sleeps, 3 + (monotonic_ns() - start) / EVENT_TICK_NS);
	cell_unlock(self->task, self->counter);
	for (size_t i = 0; i < ARRAY_SIZE(pids); i++)
		EXPECT_EQ(0, crew_wait(self->task, pids[i]));
	EXPECT_EQ(ARRAY_SIZE(pids), crew_read(self->task, self->counter));
}

/* Or every later unlock would take the slow path. */
TEST_F(cell, turns_end_when_the_rival_has_gone)
{
	struct turn *turn = &sync_of(self->task)->turn;

	for (int trust = 0; trust <= 1; trust++) {
		*turn = (struct turn){ .cell = self->counter,
				       .began = monotonic_ns(),
				       .pace = 100,
				       .planned = 1,
				       .trust = trust };
		fetch_or(&self->counter->waiters, CELL_TURNS, RELAXED);
		add_many(self->task, self->counter);
		EXPECT_EQ(0, self->counter->waiters);
	}
}

static void read_until_last(struct klo_task *task, void *cell)
{
	for (s64 fill = 0, before = 0; fill != LARGE; before = fill) {
		struct array *array = (struct array *)crew_read(task, cell);

		fill = crew_array_fill(array);
		must_hold(fill >= before);
		object_release(task, array);
		task_safepoint(task);
		sched_yield();
	}
}

TEST_F(cell, many_readers_never_see_a_torn_value)
{
	struct klo_task *task = self->task;
	struct klo_cell *cell =
		crew_cell(task, type_array(task, crew_int(task)), (u64)crew_array(task, LARGE, 0));
	pid_t readers[READERS];

	for (int i = 0; i < READERS; i++)
		readers[i] = crew_fork(read_until_last, cell);
	for (int fill = 1; fill <= LARGE; fill++)
		ASSERT_EQ(0, cell_set(task, cell, (u64)crew_array(task, LARGE, fill)));
	for (int i = 0; i < READERS; i++)
		EXPECT_EQ(0, crew_wait(task, readers[i]));
	EXPECT_EQ(0, heap_check_leaks(task));
}

/* Where real-time priority is not allowed, this still preempts the holder on its own CPU. */
static void add_urgently(struct klo_task *task, void *cell)
{
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	for (int i = 0; i < 100; i++) {
		crew_add(task, cell, 1);
		crew_nap(task);
	}
}

TEST_F(cell, a_real_time_waiter_lets_the_holder_run)
{
	u64 ours = 0;
	pid_t pid;
	int status;

	child_pin(0);
	pid = crew_fork(add_urgently, self->counter);
	for (; !waitpid(pid, &status, WNOHANG); ours += UPDATES)
		add_many(self->task, self->counter);
	EXPECT_EQ(0, status);
	EXPECT_EQ(ours + 100, crew_read(self->task, self->counter));
}

static void lock_and_die(struct klo_task *task, void *cell)
{
	must(task, cell_lock(task, cell));
	raise(SIGKILL);
}

TEST(works_and_recovers_with_no_asymmetric_barrier)
{
	struct klo_task *task;
	struct klo_cell *cell;

	child_deny(SYS_membarrier, EPERM);
	setenv("KLOSURE_BACKEND", "futex", 1);
	task = crew_open(0);
	cell = crew_cell(task, crew_int(task), 0);
	EXPECT_EQ(SIGKILL, crew_wait(task, crew_fork(lock_and_die, cell)));
	EXPECT_EQ(WRITERS * UPDATES, sum_of_writers(task, cell));
}

TEST_HARNESS_MAIN
