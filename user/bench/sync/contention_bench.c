// SPDX-License-Identifier: MIT
/*
 * Writers update one cell for a fixed time. One loop gives the throughput, each writer's share and,
 * from a sample of the updates, the tail of their times, which include one reading of the clock.
 */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "bench/sync/members.h"
#include "heap/safepoint.h"
#include "run/run.h"

#define MOST_WRITERS 8
#define RUN_US 500000
/* A prime, so that the sample keeps no step with anything. */
#define SAMPLE_EVERY 251
#define MOST_SAMPLES (1 << 20)

struct race {
	struct klo_cell *cell;
	struct guarded *guarded;
	u32 ready;
	bool started;
	bool stopped;
	u64 rounds[MOST_WRITERS];
	double samples[MOST_WRITERS][MOST_SAMPLES];
};

static __always_inline void update(struct klo_task *task, struct klo_cell *cell,
				   struct guarded *guarded)
{
	if (cell) {
		if (unlikely(cell_lock(task, cell)))
			errx(1, "%s", task->error.message);
		cell->value++;
		cell_unlock(task, cell);
	} else {
		pthread_mutex_lock(&guarded->mutex);
		guarded->value++;
		pthread_mutex_unlock(&guarded->mutex);
	}
}

static __always_inline void write_until_stopped(struct klo_task *task, struct race *race,
						unsigned int index, struct klo_cell *cell)
{
	struct guarded *guarded = race->guarded;
	u64 rounds = 0;

	fetch_add(&race->ready, 1, RELAXED);
	while (!load_relaxed(&race->started))
		usleep(100);
	for (; !load_relaxed(&race->stopped) && rounds < MOST_SAMPLES; rounds++) {
		u64 start;

		for (int i = 1; i < SAMPLE_EVERY; i++)
			update(task, cell, guarded);
		start = monotonic_ns();
		update(task, cell, guarded);
		race->samples[index][rounds] = (double)(monotonic_ns() - start);
	}
	race->rounds[index] = rounds;
}

static void writer(struct klo_task *task, unsigned int index, void *arg)
{
	struct race *race = arg;
	struct klo_cell *cell = race->cell;

	if (cell)
		write_until_stopped(task, race, index, cell);
	else
		write_until_stopped(task, race, index, NULL);
}

static void report(const char *what, unsigned int writers, const struct race *race, double value,
		   const char *unit)
{
	char row[80];

	snprintf(row, sizeof(row), "%s, %u writer%s", what, writers, writers > 1 ? "s" : "");
	measure_report(row, race->cell ? "klosure" : "robust mutex", value, unit);
}

static void report_race(struct race *race, unsigned int writers, u64 ns)
{
	u64 rounds = 0, fewest = UINT64_MAX;
	double *samples = race->samples[0];

	for (unsigned int i = 0; i < writers; i++) {
		for (u64 j = 0; j < race->rounds[i]; j++)
			samples[rounds++] = race->samples[i][j];
		fewest = min(fewest, race->rounds[i]);
	}
	if (rounds * SAMPLE_EVERY != (race->cell ? race->cell->value : race->guarded->value))
		errx(1, "an update was lost");
	report("sampled update", writers, race, (double)ns / (double)(rounds * SAMPLE_EVERY), "ns");
	if (writers == 1)
		return;
	measure_sort(samples, rounds);
	report("p99.9 wait", writers, race, measure_percentile(samples, rounds, 0.999), "ns");
	report("fair share over least share", writers, race,
	       (double)rounds / writers / (double)fewest, "x");
}

static void run_race(struct klo_task *task, unsigned int writers, bool is_ours)
{
	struct race *race = measure_shared(sizeof(*race));
	u64 start, ns;

	race->cell = is_ours ? members_cell(task) : NULL;
	race->guarded = guarded_new();
	for (unsigned int i = 0; i < writers; i++)
		members_fork(task, i, writer, race);
	task_park(task);
	while (load_relaxed(&race->ready) < writers)
		usleep(100);
	start = monotonic_ns();
	store_relaxed(&race->started, true);
	usleep(RUN_US);
	store_relaxed(&race->stopped, true);
	ns = monotonic_ns() - start;
	task_unpark(task);
	members_wait(task);
	report_race(race, writers, ns);
}

int main(void)
{
	static const unsigned int writers[] = { 1, 2, MOST_WRITERS };
	struct klo_task *task = members_open();

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		run_race(task, writers[i], true);
		run_race(task, writers[i], false);
	}
	task_detach(task);
}
