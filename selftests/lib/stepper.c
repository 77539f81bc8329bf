// SPDX-License-Identifier: MIT
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/atomic.h"
#include "lib/child.h"
#include "lib/stepper.h"

#define DEFAULT_BUDGET 20000
#define FEWEST_KILLS 4
#define LONGEST_PATH 2000000

/* In a page that the victim shares. */
static bool *finished;

bool test_is_full(void)
{
	const char *full = getenv("KLOSURE_TEST_FULL");

	return full && !strcmp(full, "1");
}

unsigned int test_seed(void)
{
	const char *seed = getenv("KLOSURE_TEST_SEED");

	return seed ? strtoul(seed, NULL, 0) : 1;
}

void step_begin(void)
{
	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		_exit(1);
	/* Unlike raise(), this returns in a handful of instructions. */
	syscall(SYS_tgkill, getpid(), gettid(), SIGSTOP);
}

void step_end(void)
{
	barrier();
	store_relaxed(finished, true);
	for (;;)
		pause();
}

bool step_supported(void)
{
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
	return pid > 0 && waitpid(pid, &status, 0) == pid && !status;
}

/* Returns the signal that stopped the victim, or 0 if it ended, in which case it is reaped. */
static int wait_for_stop(pid_t victim)
{
	int status;

	return waitpid(victim, &status, 0) == victim && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static pid_t start_victim(const struct step_test *test)
{
	pid_t victim;

	store_relaxed(finished, false);
	if (test->prepare)
		test->prepare(test->arg);
	victim = child_fork();
	if (victim)
		return victim;
	test->victim(test->arg);
	_exit(1);
}

/* The two take turns, and a wake-up across CPUs costs far more than a step. */
static void share_cpu(pid_t victim, cpu_set_t *before)
{
	cpu_set_t one;

	sched_getaffinity(0, sizeof(*before), before);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	sched_setaffinity(victim, sizeof(one), &one);
}

/* The steps after which a kill leaves a state of its own. */
struct states {
	u32 *steps;
	long count;
	u64 fingerprint;
};

static void note_state(const struct step_test *test, struct states *states, long step)
{
	const u64 fingerprint = test->fingerprint ? test->fingerprint(test->arg) : (u64)step;

	if (!step || fingerprint != states->fingerprint)
		states->steps[states->count++] = step;
	states->fingerprint = fingerprint;
}

/* One round, of at most *@steps steps; it says how many there were. @states may be NULL. */
static const char *kill_after(const struct step_test *test, long *steps, struct states *states)
{
	const pid_t victim = start_victim(test);
	const long limit = *steps;
	const char *fault = NULL;
	int signal = SIGTRAP;
	cpu_set_t cpus;

	*steps = 0;
	if (!wait_for_stop(victim))
		return "the victim did not reach step_begin()";
	share_cpu(victim, &cpus);
	while (signal == SIGTRAP && *steps < limit && !load_relaxed(finished)) {
		if (states)
			note_state(test, states, *steps);
		ptrace(PTRACE_SINGLESTEP, victim, NULL, NULL);
		signal = wait_for_stop(victim);
		++*steps;
	}
	sched_setaffinity(0, sizeof(cpus), &cpus);
	if (!signal)
		return "the victim ended by itself";
	if (signal != SIGTRAP)
		fault = strsignal(signal);
	else if (test->stopped)
		fault = test->stopped(test->arg);
	kill(victim, SIGKILL);
	while (wait_for_stop(victim))
		;
	return fault ?: test->check(test->arg, load_relaxed(finished));
}

/* A sample takes one state at random from each stretch of this many. */
static long sample_stride(const struct step_test *test, long length, long states)
{
	const long kills = max(2 * (test->budget ?: DEFAULT_BUDGET) / (length + 1), FEWEST_KILLS);

	return test_is_full() ? 1 : states / kills + 1;
}

static long kill_in_each(const struct step_test *test, struct states *states)
{
	unsigned int seed = test_seed();
	long length = LONGEST_PATH, steps, stride, kills = 0;
	const char *fault = kill_after(test, &length, states);

	if (!fault && !load_relaxed(finished))
		fault = "the victim did not reach step_end()";
	steps = length;
	stride = sample_stride(test, length, states->count);
	for (long from = 0; !fault && from < states->count; from += stride, kills++) {
		steps = states->steps[min(from + rand_r(&seed) % stride, states->count - 1)];
		fault = kill_after(test, &steps, NULL);
	}
	if (fault) {
		fprintf(stderr, "# killed after %ld of %ld instructions: %s\n", steps, length,
			fault);
		return -1;
	}
	fprintf(stderr, "# %ld instructions, %ld states, %ld kills\n", length, states->count,
		kills);
	return length;
}

long step_kill_everywhere(const struct step_test *test)
{
	struct states states = { .steps = calloc(LONGEST_PATH, sizeof(*states.steps)) };
	long length;

	finished = finished ?: child_shared(sizeof(*finished));
	length = states.steps ? kill_in_each(test, &states) : -1;
	free(states.steps);
	return length;
}
