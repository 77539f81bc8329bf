/* SPDX-License-Identifier: MIT */
/* How the programs of this folder take a figure. */
#ifndef KLO_BENCH_CONTAINERS_ROUNDS_H
#define KLO_BENCH_CONTAINERS_ROUNDS_H

#include "bench/api/session.h"

/* Each process of a round does the steps from @first up to @end, and adds what it saw to @sum. */
struct round {
	unsigned int processes;
	s64 first, end;
	s64 *sum;
};

extern struct round this_round;

#define ROUNDS 5

/* One contender's rounds so far. */
struct tally {
	int rounds;
	double step_ns[ROUNDS];
	s64 sum;
};

/* Runs @steps, which @processes share. A round goes on from where the last ended, the first from 0. */
void rounds_run(struct tally *tally, unsigned int processes, s64 steps,
		void (*work)(unsigned int index));

/* Reports the median time of one call, after ROUNDS rounds. */
void rounds_report(const char *row, const char *who, struct tally *tally,
		   unsigned int calls_a_step);

/* All of a contender's rounds, and their report. Returns the sum. */
s64 rounds_measure(const char *row, const char *who, unsigned int processes, s64 steps,
		   unsigned int calls_a_step, void (*work)(unsigned int index));

/* Gives the published closure "work" (index, first, end), and adds its result to the sum. */
void rounds_work_in_script(unsigned int index);

/* Publishes as "work" what the published function @maker gives for @args. */
void rounds_make_work(const char *maker, const struct klo_value *args, size_t count);

/* Whether each word of the command line is a part of @row or of @who. */
bool rounds_wanted(char **argv, const char *row, const char *who);

static inline void rounds_add(s64 sum)
{
	__atomic_fetch_add(this_round.sum, sum, __ATOMIC_RELAXED);
}

#endif
