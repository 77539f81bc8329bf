/* SPDX-License-Identifier: MIT */
/*
 * Kills a process after every instruction of a path.
 *
 * One victim is single-stepped from step_begin() to step_end(), which records the path. Then each
 * round forks a fresh victim, brings it to one of those steps by a few breakpoints, kills it, and
 * lets the test look at what is left. With KLOSURE_TEST_FULL=1 there is a round for each step;
 * otherwise, or with KLOSURE_TEST_SLOW, for a sample, which KLOSURE_TEST_SEED chooses. Where a step
 * is very slow, KLOSURE_TEST_STEPS keeps to so many at the start of the path, and
 * KLOSURE_TEST_KILLS is the size of the sample.
 *
 * A victim that takes another way has to be single-stepped, at a cost that is quadratic in all. So
 * a long path should be the same in every round.
 */
#ifndef KLO_SELFTESTS_STEPPER_H
#define KLO_SELFTESTS_STEPPER_H

#include "base/base.h"

/**
 * struct step_test - a path, and what must hold wherever it is cut
 * @prepare: optional; in the test's process, before each fork
 * @victim: in the child's main thread: calls step_begin(), runs the path, calls step_end()
 * @stopped: optional; in the test's process, while the victim stands at the fatal step
 * @check: in the test's process, after the victim is reaped. @finished: it reached step_end().
 * @arg: for all of them
 * @survives: the victim is not killed, but goes on to step_end() after @stopped
 * @sample: about how many kills a sample has; 0 for the default
 *
 * The hooks that return text return NULL if all is well, and otherwise what is wrong.
 */
struct step_test {
	void (*prepare)(void *arg);
	void (*victim)(void *arg);
	const char *(*stopped)(void *arg);
	const char *(*check)(void *arg, bool finished);
	void *arg;
	bool survives;
	long sample;
};

void step_begin(void);

/* Never returns, but is not marked so: ASan would put thousands of instructions before the call. */
void step_end(void);

/* Returns the path's length in instructions, or -1 after printing the step and what went wrong. */
long step_kill_everywhere(const struct step_test *test);

/* False under user-mode emulation, which has no ptrace. */
bool step_supported(void);

/* KLOSURE_TEST_FULL=1 */
bool test_is_full(void);

/* A limit on a hang that suits hardware, times KLOSURE_TEST_TIME_SCALE. */
unsigned int test_time_limit(unsigned int seconds);

/* KLOSURE_TEST_SEED, or 1. */
unsigned int test_seed(void);

#endif
