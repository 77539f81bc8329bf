// SPDX-License-Identifier: MIT
/*
 * Closures arrive at a fixed rate. A trip is timed from when it was due, so a stall counts against
 * every request that it delays. A bare cache line at the same rate shows the machine's own stalls;
 * the contenders take short turns, so that those hit them alike.
 */
#include <stdio.h>

#include "base/atomic.h"
#include "base/clock.h"
#include "bench/api/session.h"

#define INTERVAL_NS 10000
#define TRIPS 20000
#define ROUNDS 8
#define WARM_UP_ROUNDS 1

static const char script[] =
	"fn litter(n: int) -> int {\n"
	"    let ballast = [n; 100];\n"
	"    var again: fn(int) -> int = |k| 0;\n"
	"    again = |k| if k == 0 { ballast[0] } else { again(k - 1) };\n"
	"    again(1)\n"
	"}\n"
	"fn make_ends() -> [fn(int, bool) -> int] {\n"
	"    let requests: chan<fn() -> int> = chan(16);\n"
	"    let replies: chan<int> = chan(16);\n"
	"    [|n, cycle| {\n"
	"        if cycle { requests.send(|| litter(n)); } else { requests.send(|| n); }\n"
	"        replies.recv()!\n"
	"    }, |trips, unused| {\n"
	"        for i in 0..trips { replies.send(requests.recv()!()); }\n"
	"        0\n"
	"    }]\n"
	"}\n";

enum contender {
	WITH_CYCLES,
	WITH_NO_CYCLES,
	BARE,
	CONTENDERS
};

static const char *const names[] = { "klosure (each leaves a cycle)", "klosure (no cycles)",
				     "bare cache line" };

static struct shared {
	s64 line;
	double samples[CONTENDERS][ROUNDS * TRIPS] __cacheline_aligned;
} * shared;

static s64 call(struct klo_value end, s64 number, bool flag)
{
	struct klo_value args[] = { klo_int(number), klo_bool(flag) }, result;

	must(klo_call(task, end, args, 2, &result));
	return klo_as_int(result);
}

static void serve(struct klo_value server, enum contender contender)
{
	if (contender != BARE) {
		call(server, TRIPS + 1, false);
		return;
	}
	for (s64 i = 0; i <= TRIPS; i++) {
		while (load_relaxed(&shared->line) != i + 1)
			cpu_relax();
		store_relaxed(&shared->line, 0);
	}
}

static void make_trip(struct klo_value client, enum contender contender, s64 i)
{
	if (contender != BARE) {
		if (call(client, i, contender == WITH_CYCLES) != i)
			session_fail("a wrong reply");
		return;
	}
	store_relaxed(&shared->line, i + 1);
	while (load_relaxed(&shared->line))
		cpu_relax();
}

static void send_steadily(struct klo_value client, enum contender contender, double *samples)
{
	u64 due;

	/* The first trip only finds the server ready, and the stores take their faults beforehand. */
	for (s64 i = 0; i < TRIPS; i++)
		samples[i] = 1;
	make_trip(client, contender, 0);
	due = monotonic_ns();
	for (s64 i = 0; i < TRIPS; i++) {
		for (due += INTERVAL_NS; monotonic_ns() < due;)
			;
		make_trip(client, contender, i + 1);
		samples[i] = (double)(monotonic_ns() - due);
	}
}

static void take_part(unsigned int is_server)
{
	struct klo_value end;

	must(klo_get(task, session_lookup("ends"), klo_int(is_server), &end));
	session_start();
	for (s64 round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
		for (enum contender contender = 0; contender < CONTENDERS; contender++) {
			if (is_server)
				serve(end, contender);
			else
				send_steadily(end, contender,
					      shared->samples[contender] + max(round, 0) * TRIPS);
		}
	}
}

int main(void)
{
	static const double percentiles[] = { 50, 99, 99.9 };
	const size_t count = ARRAY_SIZE(shared->samples[0]);
	struct klo_value ends;
	char row[64];

	session_open();
	session_publish_function(script, "make_ends");
	must(klo_call(task, session_lookup("make_ends"), NULL, 0, &ends));
	must(klo_publish(task, "ends", ends));
	shared = measure_shared(sizeof(*shared));
	session_race(2, take_part);
	for (enum contender contender = 0; contender < CONTENDERS; contender++) {
		double *samples = shared->samples[contender];

		measure_sort(samples, count);
		for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
			snprintf(row, sizeof(row), "100,000 closures a second, p%g",
				 percentiles[i]);
			measure_report(row, names[contender],
				       measure_percentile(samples, count, percentiles[i] / 100),
				       "ns");
		}
	}
	klo_detach(task);
	return 0;
}
