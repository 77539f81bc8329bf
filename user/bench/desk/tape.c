// SPDX-License-Identifier: MIT
/* Checking the reports, and timing each from when its order was due. */
#include "bench/desk/tape.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEPS BIT(TAPE_STEP_BITS)

void *desk_file(const char *name, size_t size)
{
	const char *folder = getenv("KLOSURE_DIR");
	const int fd = folder ? openat(open(folder, O_PATH), name, O_RDWR | O_CREAT, 0600) : -1;
	void *memory = MAP_FAILED;

	if (fd >= 0 && !ftruncate(fd, (off_t)size))
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (memory == MAP_FAILED)
		err(1, "$KLOSURE_DIR/%s", name);
	return memory;
}

struct session session_from(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "the arguments are UNTIL RATE [--paired]");
	return (struct session){ strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10),
				 argc > 3 && !strcmp(argv[3], "--paired"),
				 desk_file(".tape", sizeof(struct tape)) };
}

void session_ready(const struct session *session)
{
	store_release(&session->tape->is_ready, true); /* pairs with orders_due() */
}

void totals_add(struct totals *totals, const struct report *report)
{
	const s64 facts[] = { report->notional, report->change, report->bid, report->ask };

	if (report->id != totals->orders)
		errx(1, "the report of order %ld came in place of that of %ld", report->id,
		     totals->orders);
	totals->orders++;
	totals->refused += report->refused;
	totals->traded += report->filled;
	totals->resting += report->change;
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		totals->digest = totals->digest * 1000003 + (u64)facts[i];
}

void session_note(const struct session *session, const struct report *reports, size_t count)
{
	struct tape *tape = session->tape;
	const u64 now = measure_now_ns();

	for (size_t i = 0; i < count; i++) {
		const u64 ns = now - (u64)reports[i].due;
		const u32 shift = 63 - (u32)__builtin_clzll(ns | STEPS) - TAPE_STEP_BITS;

		tape->latencies[shift * STEPS + (ns >> shift)]++;
	}
	if (tape->last_report)
		tape->longest_gap = max(tape->longest_gap, now - tape->last_report);
	tape->last_report = now;
}

static u64 percentile(const struct tape *tape, double fraction)
{
	u64 all = 0, seen = 0, bucket = 0;

	for (size_t i = 0; i < TAPE_BUCKETS; i++)
		all += tape->latencies[i];
	while ((double)(seen += tape->latencies[bucket]) < fraction * (double)all)
		bucket++;
	return bucket < STEPS ? bucket : (STEPS + bucket % STEPS) << (bucket / STEPS - 1);
}

/* One line: the digest, the time for each order, three percentiles, and the longest gap. */
void session_print(const struct session *session, const struct totals *totals)
{
	const struct tape *tape = session->tape;

	printf("%016lx %.1f %lu %lu %lu %lu\n", totals->digest,
	       (double)(tape->last_report - tape->began) / (double)(totals->orders - tape->first),
	       percentile(tape, 0.5), percentile(tape, 0.99), percentile(tape, 0.999),
	       tape->longest_gap);
}
