/* SPDX-License-Identifier: MIT */
/*
 * Kills a process after every instruction of a path.
 *
 * Each round forks a fresh victim, single-steps it from step_begin(), kills it, and lets the test
 * look at what is left. The first round runs to step_end(), which measures the path. With
 * KLOSURE_TEST_FULL=1 a round follows for each step; otherwise for a sample, which
 * KLOSURE_TEST_SEED chooses.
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
 * @budget: about how many single steps a sample may take in all; 0 for the default
 * @fingerprint: optional; a hash of all that would survive the victim. Of the steps that leave it
 *               unchanged, only the first gets a round.
 *
 * The hooks that return text return NULL if all is well, and otherwise what is wrong.
 */
struct step_test {
	void (*prepare)(void *arg);
	void (*victim)(void *arg);
	const char *(*stopped)(void *arg);
	const char *(*check)(void *arg, bool finished);
	void *arg;
	long budget;
	u64 (*fingerprint)(void *arg);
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

/* KLOSURE_TEST_SEED, or 1. */
unsigned int test_seed(void);

#endif
