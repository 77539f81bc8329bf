// SPDX-License-Identifier: MIT
/*
 * Writers update one cell for a fixed time. One loop gives the throughput, each writer's share and,
 * from a sample of the updates, the tail of their times, which include one reading of the clock.
 */
#include <err.h>
#include <stdio.h>

#include "base/atomic.h"
#include "base/clock.h"
#include "bench/api/session.h"

#define MOST_WRITERS 8
#define RUN_NS (500 * NS_PER_MS)
/* A prime, so that the sample keeps no step with anything. */
#define SAMPLE_EVERY 251
#define MOST_SAMPLES (1 << 20)

static const char script[] = "fn make_round() -> fn(int) -> int {\n"
			     "    var n = 0;\n"
			     "    |updates| {\n"
			     "        for i in 1..updates { n += 1; }\n"
			     "        let start = now_ns();\n"
			     "        n += 1;\n"
			     "        now_ns() - start\n"
			     "    }\n"
			     "}\n";

static struct race {
	pthread_mutex_t mutex;
	s64 guarded;
	u64 rounds[MOST_WRITERS] __cacheline_aligned;
	double samples[MOST_WRITERS][MOST_SAMPLES];
} * race;

/* Each makes SAMPLE_EVERY updates, and gives the time of the last. */
static u64 round_from_script(struct klo_value round)
{
	struct klo_value updates = klo_int(SAMPLE_EVERY), ns;

	must(klo_call(task, round, &updates, 1, &ns));
	return klo_as_int(ns);
}

static u64 round_from_c(struct klo_value cell)
{
	struct klo_task *own = task;
	u64 start;

	for (int i = 1; i < SAMPLE_EVERY; i++)
		must(klo_cell_add(own, cell, 1, NULL));
	start = monotonic_ns();
	must(klo_cell_add(own, cell, 1, NULL));
	return monotonic_ns() - start;
}

static inline void add_under_mutex(void)
{
	pthread_mutex_lock(&race->mutex);
	race->guarded++;
	pthread_mutex_unlock(&race->mutex);
}

static u64 round_under_mutex(struct klo_value unused __attribute__((unused)))
{
	u64 start;

	for (int i = 1; i < SAMPLE_EVERY; i++)
		add_under_mutex();
	start = monotonic_ns();
	add_under_mutex();
	return monotonic_ns() - start;
}

static const struct contender {
	const char *who;
	const char *name; /* of the value that its rounds are given */
	u64 (*round)(struct klo_value value);
} contenders[] = {
	{ "klosure (script)", "round", round_from_script },
	{ "klosure (C)", "cell", round_from_c },
	{ "robust mutex", "cell", round_under_mutex },
}, *contender;

/* When the first writer started, so that all stop together. */
static u64 *started;

static void write_for_a_while(unsigned int index)
{
	struct klo_value value = session_lookup(contender->name);
	u64 rounds = 0, first = 0, now;

	must(klo_compile_ahead(task, session_lookup("round")));
	session_start();
	now = monotonic_ns();
	if (try_cmpxchg(started, &first, now, RELAXED))
		first = now;
	/* A reading of the clock in every round would slow the loop. */
	for (; rounds < MOST_SAMPLES && (rounds % 64 || monotonic_ns() < first + RUN_NS); rounds++)
		race->samples[index][rounds] = (double)contender->round(value);
	race->rounds[index] = rounds;
}

static void report(const char *what, unsigned int writers, double value, const char *unit)
{
	char row[80];

	snprintf(row, sizeof(row), "%s, %u writer%s", what, writers, writers > 1 ? "s" : "");
	measure_report(row, contender->who, value, unit);
}

/* Returns how many updates were made. */
static s64 measure(unsigned int writers)
{
	u64 rounds = 0, fewest = UINT64_MAX;
	double *samples = race->samples[0], ns;

	*started = 0;
	ns = session_race(writers, write_for_a_while);
	for (unsigned int i = 0; i < writers; i++) {
		for (u64 j = 0; j < race->rounds[i]; j++)
			samples[rounds++] = race->samples[i][j];
		fewest = min(fewest, race->rounds[i]);
	}
	report("sampled update", writers, ns / (double)(rounds * SAMPLE_EVERY), "ns");
	if (writers > 1) {
		measure_sort(samples, rounds);
		report("p99.9 wait", writers, measure_percentile(samples, rounds, 0.999), "ns");
		report("fair share over least share", writers,
		       (double)rounds / writers / (double)fewest, "x");
	}
	return (s64)(rounds * SAMPLE_EVERY);
}

int main(void)
{
	static const unsigned int writers[] = { 1, 2, MOST_WRITERS };
	struct klo_value round, cell, captured, from_script, from_c;
	s64 updates = 0;

	session_open();
	session_publish_function(script, "make_round");
	must(klo_call(task, session_lookup("make_round"), NULL, 0, &round));
	must(klo_publish(task, "round", round));
	must(klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0), &cell));
	must(klo_publish(task, "cell", cell));
	race = measure_shared(sizeof(*race));
	started = measure_shared(sizeof(*started));
	session_mutex_init(&race->mutex, true);

	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		for (contender = contenders; contender < contenders + ARRAY_SIZE(contenders);
		     contender++)
			updates += measure(writers[i]);

	must(klo_capture(task, round, 0, NULL, &captured));
	must(klo_cell_get(task, captured, &from_script));
	must(klo_cell_get(task, cell, &from_c));
	if (klo_as_int(from_script) + klo_as_int(from_c) + race->guarded != updates)
		errx(1, "updates were lost");
	klo_detach(task);
	return 0;
}
