// SPDX-License-Identifier: MIT
/*
 * Writers update one cell for a fixed time. One loop gives the throughput, each writer's share and,
 * from a sample of the updates, the tail of their times, which include one reading of the clock.
 *
 * Two writers are also measured with private work between their updates. The argument `work` runs
 * those rows alone.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "base/atomic.h"
#include "base/clock.h"
#include "bench/api/session.h"

#define MOST_WRITERS 8
#define MOST_SAMPLES (1 << 20)
#define CALIBRATION_STEPS 200
#define CALIBRATION_ROUNDS 50

/* @updates are those of one round, the last of which is timed. Primes keep no step with anything. */
static const struct load {
	unsigned int work_ns;
	unsigned int updates;
	unsigned int run_ms;
} bare_load = { 0, 251, 500 },
  work_loads[] = { { 0, 251, 200 }, { 20, 61, 200 }, { 70, 31, 200 }, { 350, 7, 200 } }, *load;

/* Of work before each update, as many as take the load's time in the contender's own code. */
static unsigned int steps;

static const char script[] = "fn make_round() -> fn(int, int) -> int {\n"
			     "    var n = 0;\n"
			     "    |updates, steps| {\n"
			     "        var x = updates;\n"
			     "        if steps == 0 {\n"
			     "            for i in 1..updates { n += 1; }\n"
			     "        } else {\n"
			     "            for i in 1..updates {\n"
			     "                for j in 0..steps { x = (x * x + 7) & 65535; }\n"
			     "                n += 1;\n"
			     "            }\n"
			     "            for j in 0..steps { x = (x * x + 7) & 65535; }\n"
			     "        }\n"
			     "        let start = now_ns();\n"
			     "        n += 1;\n"
			     "        if x == steps - 70000 { 0 } else { now_ns() - start }\n"
			     "    }\n"
			     "}\n";

static struct race {
	pthread_mutex_t mutex;
	s64 guarded;
	s64 atomic __cacheline_aligned;
	u64 rounds[MOST_WRITERS] __cacheline_aligned;
	double samples[MOST_WRITERS][MOST_SAMPLES];
} * race;

/* Each makes the load's updates, and gives the time of the last. */
static u64 round_from_script(struct klo_value round)
{
	struct klo_value arguments[] = { klo_int(load->updates), klo_int(steps) }, ns;

	must(klo_call(task, round, arguments, ARRAY_SIZE(arguments), &ns));
	return klo_as_int(ns);
}

static __always_inline u64 work(u64 x, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		x = (x * x + 7) & 65535;
		__asm__ volatile("" : "+r"(x));
	}
	return x;
}

static __always_inline u64 round_of(void (*update)(struct klo_task *own, struct klo_value cell),
				    struct klo_value cell)
{
	const unsigned int updates = load->updates, count = steps;
	struct klo_task *own = task;
	u64 x = updates, start;

	for (unsigned int i = 1; i < updates; i++) {
		x = work(x, count);
		update(own, cell);
	}
	work(x, count);
	start = monotonic_ns();
	update(own, cell);
	return monotonic_ns() - start;
}

static __always_inline void add_to_cell(struct klo_task *own, struct klo_value cell)
{
	must(klo_cell_add(own, cell, 1, NULL));
}

static __always_inline void add_under_mutex(struct klo_task *own __attribute__((unused)),
					    struct klo_value cell __attribute__((unused)))
{
	pthread_mutex_lock(&race->mutex);
	race->guarded++;
	pthread_mutex_unlock(&race->mutex);
}

static __always_inline void add_atomically(struct klo_task *own __attribute__((unused)),
					   struct klo_value cell __attribute__((unused)))
{
	fetch_add(&race->atomic, 1, SEQ_CST);
}

static u64 round_from_c(struct klo_value cell)
{
	return round_of(add_to_cell, cell);
}

static u64 round_under_mutex(struct klo_value cell)
{
	return round_of(add_under_mutex, cell);
}

static u64 round_of_atomics(struct klo_value cell)
{
	return round_of(add_atomically, cell);
}

static const struct contender {
	const char *who;
	const char *name; /* of the value that its rounds are given */
	u64 (*round)(struct klo_value value);
} contenders[] = {
	{ "klosure (script)", "round", round_from_script },
	{ "klosure (C)", "cell", round_from_c },
	{ "robust mutex", "cell", round_under_mutex },
	{ "bare atomic", "cell", round_of_atomics },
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
	for (; rounds < MOST_SAMPLES &&
	       (rounds % 64 || monotonic_ns() < first + load->run_ms * NS_PER_MS);
	     rounds++)
		race->samples[index][rounds] = (double)contender->round(value);
	race->rounds[index] = rounds;
}

static void report(const char *what, unsigned int writers, double value, const char *unit)
{
	char row[80];

	snprintf(row, sizeof(row), "%s, %u writer%s", what, writers, writers > 1 ? "s" : "");
	if (load != &bare_load)
		snprintf(row + strlen(row), sizeof(row) - strlen(row), ", %u ns of work",
			 load->work_ns);
	measure_report(row, contender->who, value, unit);
}

/* Returns how many updates were made. */
static s64 measure(unsigned int writers)
{
	u64 rounds = 0, fewest = UINT64_MAX;
	double *samples = race->samples[0], ns, waited = 0;

	*started = 0;
	ns = session_race(writers, write_for_a_while);
	for (unsigned int i = 0; i < writers; i++) {
		for (u64 j = 0; j < race->rounds[i]; j++)
			samples[rounds++] = race->samples[i][j];
		fewest = min(fewest, race->rounds[i]);
	}
	report("sampled update", writers, ns / (double)(rounds * load->updates), "ns");
	if (writers > 1) {
		for (u64 i = 0; i < rounds; i++)
			waited += samples[i];
		report("mean wait", writers, waited / (double)rounds, "ns");
		measure_sort(samples, rounds);
		report("p99.9 wait", writers, measure_percentile(samples, rounds, 0.999), "ns");
		report("fair share over least share", writers,
		       (double)rounds / writers / (double)fewest, "x");
	}
	return (s64)(rounds * load->updates);
}

/* Gives the least time that a step takes in the contender's code, and counts the updates. */
static double time_step(s64 *updates)
{
	struct klo_value value = session_lookup(contender->name);
	u64 least = UINT64_MAX;

	load = &bare_load;
	steps = CALIBRATION_STEPS;
	for (int i = 0; i < CALIBRATION_ROUNDS; i++) {
		const u64 start = monotonic_ns();

		contender->round(value);
		least = min(least, monotonic_ns() - start);
		*updates += load->updates;
	}
	return (double)least / load->updates / steps;
}

static s64 measure_without_work(void)
{
	static const unsigned int writers[] = { 1, 2, MOST_WRITERS };
	s64 updates = 0;

	load = &bare_load;
	steps = 0;
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		for (contender = contenders; contender < contenders + ARRAY_SIZE(contenders);
		     contender++)
			updates += measure(writers[i]);
	}
	return updates;
}

static s64 measure_with_work(void)
{
	s64 updates = 0;

	for (size_t i = 0; i < ARRAY_SIZE(work_loads); i++) {
		for (contender = contenders; contender < contenders + ARRAY_SIZE(contenders);
		     contender++) {
			const double step_ns = time_step(&updates);

			load = &work_loads[i];
			steps = (unsigned int)(load->work_ns / step_ns + 0.5);
			updates += measure(2);
		}
	}
	return updates;
}

int main(int argc, char **argv)
{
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

	if (argc < 2 || strcmp(argv[1], "work") != 0)
		updates += measure_without_work();
	updates += measure_with_work();

	must(klo_capture(task, round, 0, NULL, &captured));
	must(klo_cell_get(task, captured, &from_script));
	must(klo_cell_get(task, cell, &from_c));
	if (klo_as_int(from_script) + klo_as_int(from_c) + race->guarded + race->atomic != updates)
		errx(1, "updates were lost");
	klo_detach(task);
	return 0;
}
