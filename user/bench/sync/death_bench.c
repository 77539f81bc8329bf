// SPDX-License-Identifier: MIT
/* From kill -9 of a holder to the lock in a sleeping waiter. Ours has a store to undo first. */
#include <err.h>
#include <signal.h>
#include <unistd.h>

#include "bench/sync/members.h"
#include "heap/gc.h"
#include "heap/safepoint.h"
#include "run/run.h"

#define KILLS 200
#define FALL_ASLEEP_US 2000

struct hand_over {
	struct klo_cell *cell; /* NULL for the mutex's turn */
	struct guarded *guarded;
	u32 arrived;
	u64 locked_at;
};

static void take(struct klo_task *task, struct hand_over *over)
{
	if (over->cell)
		members_check(task, block_begin_one(task, over->cell));
	else if (pthread_mutex_lock(&over->guarded->mutex) == EOWNERDEAD)
		pthread_mutex_consistent(&over->guarded->mutex);
}

static void hold(struct klo_task *task, unsigned int index, void *arg)
{
	struct hand_over *over = arg;

	(void)index;
	take(task, over);
	if (over->cell)
		members_check(task, cell_set(task, over->cell, 1));
	fetch_add(&over->arrived, 1, RELEASE);
	task_park(task);
	pause();
}

static void succeed(struct klo_task *task, unsigned int index, void *arg)
{
	struct hand_over *over = arg;

	(void)index;
	fetch_add(&over->arrived, 1, RELEASE);
	take(task, over);
	over->locked_at = measure_now_ns();
	if (!over->cell)
		pthread_mutex_unlock(&over->guarded->mutex);
	else if (over->cell->value)
		errx(1, "the dead holder's store was not undone");
}

static void await_arrival(struct klo_task *task, const struct hand_over *over, u32 count)
{
	task_park(task);
	do
		usleep(FALL_ASLEEP_US);
	while (load_acquire(&over->arrived) < count);
	usleep(FALL_ASLEEP_US);
	task_unpark(task);
}

static double time_hand_over(struct klo_task *task, struct hand_over *over, struct klo_cell *cell)
{
	pid_t holder;
	u64 killed_at;

	over->cell = cell;
	over->arrived = 0;
	holder = members_fork(task, 0, hold, over);
	await_arrival(task, over, 1);
	members_fork(task, 1, succeed, over);
	await_arrival(task, over, 2);
	killed_at = measure_now_ns();
	kill(holder, SIGKILL);
	members_wait(task);
	/* Or else the next holder would start a helper for this, and two threads die more slowly. */
	members_check(task, gc_collect(task));
	return (double)(over->locked_at - killed_at) / 1000;
}

static void report(const char *who, double *us)
{
	measure_sort(us, KILLS);
	measure_report("kill to next holder, p50", who, measure_percentile(us, KILLS, 0.5), "us");
}

int main(void)
{
	struct klo_task *task = members_open();
	struct hand_over *over = measure_shared(sizeof(*over));
	struct klo_cell *cell = members_cell(task);
	double ours[KILLS], theirs[KILLS];

	over->guarded = guarded_new();
	for (int i = 0; i < KILLS; i++) {
		ours[i] = time_hand_over(task, over, cell);
		theirs[i] = time_hand_over(task, over, NULL);
	}
	report("klosure", ours);
	report("robust mutex", theirs);
	task_detach(task);
}
