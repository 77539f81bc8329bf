// SPDX-License-Identifier: MIT
/* What a collection costs on each backend, among more busy tasks than there are CPUs. */
#include <unistd.h>

#include "base/atomic.h"
#include "bench/module/members.h"

#define BUSY 7
#define COLLECTIONS 25

/* A pause waits only for a task that is inside the library. */
static void stay_busy(unsigned int inside)
{
	struct klo_value text;

	measure_pin(fetch_add(&tally->ready, 1, RELEASE) % 2);
	while (!load_relaxed(&tally->stop)) {
		if (!inside)
			continue;
		check(klo_to_str(task, klo_int(INT64_MAX), &text));
		check(klo_release(task, text));
	}
}

static u64 pauses_given_up(void)
{
	struct klo_stats *stats;
	u64 count;

	check(klo_stat(task, &stats));
	count = stats->pauses_given_up;
	klo_stats_free(stats);
	return count;
}

/* Of the busy processes, a pause has to wait for @stragglers. The rest only take CPU time. */
static void measure_pauses(const char *load, unsigned int stragglers)
{
	const u64 given_up = pauses_given_up();
	double times[COLLECTIONS];
	int calls;

	new_cell();
	for (unsigned int i = 0; i < BUSY; i++) {
		fork_member(stay_busy, i < stragglers);
		await_ready(i + 1);
	}
	calls = count_calls();
	for (int i = 0; i < COLLECTIONS; i++) {
		u64 start;

		usleep(20000); /* so that all run again */
		start = measure_now_ns();
		check(klo_collect(task));
		times[i] = (double)(measure_now_ns() - start) / 1e6;
	}
	report(load, "system calls", (double)(calls_counted(calls) - COLLECTIONS) / COLLECTIONS,
	       "a collection");
	measure_sort(times, COLLECTIONS);
	report(load, "a collection, p50", measure_percentile(times, COLLECTIONS, 0.5), "ms");
	report(load, "pauses given up", (double)(pauses_given_up() - given_up) / COLLECTIONS,
	       "a collection");
	store_relaxed(&tally->stop, true);
	for (int i = 0; i < BUSY; i++)
		reap();
}

static void measure(enum klo_backend backend)
{
	(void)backend;
	measure_pauses("pausing 7 busy tasks", BUSY);
	measure_pauses("pausing 3 busy tasks beside 4 busy processes", 3);
}

int main(void)
{
	on_each_backend(measure);
	return 0;
}
