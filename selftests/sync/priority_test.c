// SPDX-License-Identifier: MIT
/*
 * Priority inversion, on one CPU: a busy real-time task keeps ordinary holders from running until the
 * waiter above it has its cell. Without a loan they run only when the kernel throttles it, and are
 * then not at the waiter's priority.
 */
#include <klosure.h>
#include <sched.h>

#include "heap/heap.h"
#include "lib/child.h"

#include "kselftest_harness.h"

#define WAITER_PRIORITY 3

static struct klo_task *task;
static struct klo_value cells[2];

static struct {
	u32 holding;
	bool is_busy, is_done;
} * scene;

static void must(bool holds)
{
	if (!holds)
		_exit(1);
}

/* Field 18 of its stat, which counts what it inherits too. */
static int own_priority(void)
{
	FILE *file = fopen("/proc/thread-self/stat", "re");
	char line[512], *field;

	must(file && fgets(line, sizeof(line), file));
	fclose(file);
	field = strrchr(line, ')');
	for (int i = 2; i < 18; i++)
		field = strchr(field + 1, ' ');
	return max(-1 - (int)strtol(field, NULL, 10), 0);
}

static void look_up_cells(void)
{
	must(!klo_lookup(task, "0", KLO_ANY_TYPE, &cells[0]));
	must(!klo_lookup(task, "1", KLO_ANY_TYPE, &cells[1]));
}

/* Cell 0's holder waits for its loan, and cell 1's for cell 0. */
static void hold(struct klo_run *run, u32 cell)
{
	const u64 limit = monotonic_ns() + 10 * NS_PER_SECOND;

	must(!klo_rejoin(run, &task));
	look_up_cells();
	must(!klo_begin(task, &cells[cell], 1, KLO_FOREVER));
	fetch_add(&scene->holding, 1, RELEASE);
	if (cell)
		must(!klo_cell_add(task, cells[0], 1, NULL));
	while (!cell && (!load_acquire(&scene->is_busy) || own_priority() != WAITER_PRIORITY))
		must(monotonic_ns() < limit);
	must(!klo_commit(task));
	must(eventually(load_acquire(&scene->is_done)) && !own_priority());
	klo_detach(task);
	_exit(0);
}

static pid_t fork_holder(u32 cell, bool in_own_namespace)
{
	struct klo_run *run = klo_run_of(task);
	pid_t pid = child_fork();

	if (pid)
		return eventually(load_acquire(&scene->holding) > cell) ? pid : -1;
	if (in_own_namespace) {
		must(!unshare(CLONE_NEWPID));
		pid = fork();
		if (pid)
			_exit(child_status(pid));
	}
	hold(run, cell);
	return -1;
}

static void invert(struct __test_metadata *_metadata, u32 depth, bool in_own_namespace)
{
	pid_t holders[2], busy;

	for (u32 cell = 0; cell < depth; cell++)
		holders[cell] = fork_holder(cell, in_own_namespace);
	usleep(30000); /* a holder that waits may then be in its deepest sleep */
	ASSERT_TRUE(child_set_priority(WAITER_PRIORITY));
	busy = child_fork();
	if (!busy) {
		child_set_priority(WAITER_PRIORITY - 1);
		store_release(&scene->is_busy, true);
		while (!load_acquire(&scene->is_done))
			cpu_relax();
		_exit(0);
	}
	ASSERT_TRUE(eventually(load_acquire(&scene->is_busy)));
	EXPECT_EQ(0, klo_cell_add(task, cells[depth - 1], 1, NULL));
	store_release(&scene->is_done, true);
	EXPECT_EQ(0, child_status(busy));
	for (u32 cell = 0; cell < depth; cell++)
		EXPECT_EQ(0, child_status(holders[cell]));
}

FIXTURE(priority){};

FIXTURE_SETUP(priority)
{
	if (!child_set_priority(1) || !child_set_priority(0))
		SKIP(return, "needs the right to real-time priority");
	child_pin(0);
	scene = child_shared(sizeof(*scene));
	ASSERT_EQ(0, klo_open(NULL, &task));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0),
					  &cells[i]));
		ASSERT_EQ(0, klo_publish(task, i ? "1" : "0", cells[i]));
	}
}

FIXTURE_TEARDOWN(priority)
{
}

TEST_F(priority, is_lent_to_the_holder)
{
	invert(_metadata, 1, false);
}

TEST_F(priority, is_lent_along_a_chain)
{
	invert(_metadata, 2, false);
}

TEST_F(priority, crosses_pid_namespaces)
{
	if (task_backend(task)->kind != BACKEND_KMOD)
		SKIP(return, "needs the module");
	invert(_metadata, 2, true);
}

TEST_HARNESS_MAIN
