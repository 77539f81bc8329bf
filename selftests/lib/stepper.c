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
#include "lib/tracee.h"

#define DEFAULT_SAMPLE 100
/* Under ASan a path is ten times as long, and under emulation a round takes far longer. */
#define SLOW_SAMPLE_DIVISOR 5
#define SLOW_FULL_FACTOR 20
#define LONGEST_PATH 2000000
#define WARM_UP_ROUNDS 8
/* A round costs about as much as so many single steps. */
#define ROUND_STEPS 200
/* x86 traps after each repeat of a string instruction. Only its first repeats get a round. */
#define REPEATS_MAX 64

/* A victim's state after so many instructions. */
struct step {
	struct place place;
	long earlier; /* the last step before it at the same address, or -1 */
	long from;    /* the step from which one breakpoint or one single step leads to it */
};

struct path {
	struct step *steps;
	long length;
	long *scratch; /* as long as @steps */
};

struct round {
	pid_t victim;
	int signal; /* as tracee_wait() returns it */
	cpu_set_t cpus;
};

/* In a page that the victim shares. */
static bool *finished;

bool test_is_full(void)
{
	const char *full = getenv("KLOSURE_TEST_FULL");

	return full && !strcmp(full, "1");
}

static long setting(const char *name, long otherwise)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 0) : otherwise;
}

unsigned int test_time_limit(unsigned int seconds)
{
	return seconds * setting("KLOSURE_TEST_TIME_SCALE", 1);
}

unsigned int test_seed(void)
{
	return setting("KLOSURE_TEST_SEED", 1);
}

/* Unlike raise(), this returns in a handful of instructions. */
static void stop_self(void)
{
	syscall(SYS_tgkill, getpid(), gettid(), SIGSTOP);
}

void step_begin(void)
{
	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		_exit(1);
	stop_self();
}

void step_end(void)
{
	barrier();
	store_relaxed(finished, true);
	for (;;)
		stop_self();
}

bool step_supported(void)
{
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
	return pid > 0 && waitpid(pid, &status, 0) == pid && !status;
}

/* The two take turns, and a wake-up across CPUs costs far more than a step. */
static void share_cpu(cpu_set_t *before)
{
	cpu_set_t one;

	sched_getaffinity(0, sizeof(*before), before);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
}

/* Leaves a fresh victim at step_begin(). */
static const char *round_begin(const struct step_test *test, struct round *round)
{
	store_relaxed(finished, false);
	if (test->prepare)
		test->prepare(test->arg);
	share_cpu(&round->cpus);
	round->victim = child_fork();
	if (!round->victim) {
		test->victim(test->arg);
		_exit(1);
	}
	round->signal = SIGTRAP;
	return tracee_wait(round->victim) == SIGSTOP ? NULL :
						       "the victim did not reach step_begin()";
}

static bool round_goes_on(const struct round *round)
{
	return round->signal == SIGTRAP && !load_relaxed(finished);
}

static const char *fault_of(const struct round *round)
{
	if (round->signal == TRACEE_ENDED)
		return "the victim ended by itself";
	if (round->signal > 0 && round->signal != SIGTRAP && !load_relaxed(finished))
		return strsignal(round->signal);
	return NULL;
}

static bool is_reaped(const struct round *round)
{
	return round->signal == TRACEE_ENDED || round->signal == TRACEE_TRAPPED_ELSEWHERE;
}

static const char *round_end(const struct step_test *test, struct round *round)
{
	const char *fault = fault_of(round);

	if (!fault && !is_reaped(round) && test->stopped)
		fault = test->stopped(test->arg);
	if (!fault && !is_reaped(round) && test->survives) {
		round->signal = tracee_continue(round->victim);
		fault = fault_of(round);
	}
	if (!is_reaped(round)) {
		kill(round->victim, SIGKILL);
		while (tracee_wait(round->victim) > 0)
			;
	}
	sched_setaffinity(0, sizeof(round->cpus), &round->cpus);
	return fault ?: test->check(test->arg, load_relaxed(finished));
}

/* What happens only in the first rounds would make the path one that no later victim takes. */
static const char *warm_up(const struct step_test *test)
{
	const char *fault = NULL;

	for (int i = 0; !fault && i < WARM_UP_ROUNDS; i++) {
		struct round round;

		fault = round_begin(test, &round);
		if (fault)
			break;
		round.signal = tracee_continue(round.victim);
		fault = round_end(test, &round);
	}
	return fault;
}

static int by_address_and_time(const void *a, const void *b, void *steps)
{
	const long first = *(const long *)a, second = *(const long *)b;
	const struct step *step = steps;

	if (step[first].place.pc != step[second].place.pc)
		return step[first].place.pc < step[second].place.pc ? -1 : 1;
	return first < second ? -1 : 1;
}

/* A step's route is that of the step before, less the stops at its end that it can do without. */
static void plan_routes(struct path *path)
{
	struct step *steps = path->steps;
	long *order = path->scratch;

	for (long i = 0; i < path->length; i++)
		order[i] = i;
	qsort_r(order, path->length, sizeof(*order), by_address_and_time, steps);
	for (long i = 0; i < path->length; i++) {
		const bool repeats = i && steps[order[i - 1]].place.pc == steps[order[i]].place.pc;

		steps[order[i]].earlier = repeats ? order[i - 1] : -1;
	}
	for (long i = 1; i < path->length; i++) {
		long from = i - 1;

		while (from && steps[from].from > steps[i].earlier)
			from = steps[from].from;
		steps[i].from = from;
	}
}

static const char *record(const struct step_test *test, struct path *path)
{
	const long most = min(setting("KLOSURE_TEST_STEPS", LONGEST_PATH), LONGEST_PATH);
	struct round round;
	const char *fault = round_begin(test, &round);

	if (fault)
		return fault;
	for (path->length = 0; round_goes_on(&round) && path->length < most;) {
		path->steps[path->length++].place = tracee_place(round.victim);
		round.signal = tracee_step(round.victim);
	}
	if (round_goes_on(&round) && most < LONGEST_PATH)
		round.signal = tracee_continue(round.victim);
	plan_routes(path);
	fault = round_end(test, &round);
	return fault ?: load_relaxed(finished) ? NULL : "the victim did not reach step_end()";
}

/* Returns false if the victim has left the recorded path. */
static bool follow_route(struct round *round, const struct path *path, long target)
{
	long *stops = path->scratch, count = 0;

	for (long stop = target; stop; stop = path->steps[stop].from)
		stops[count++] = stop;
	while (count--) {
		const struct step *stop = &path->steps[stops[count]];
		struct place place;

		round->signal = stop->from == stops[count] - 1 ?
					tracee_step(round->victim) :
					tracee_run_to(round->victim, &stop->place);
		if (!round_goes_on(round))
			return false;
		place = tracee_place(round->victim);
		if (memcmp(&place, &stop->place, sizeof(place)) != 0)
			return false;
	}
	return true;
}

/* A victim that strays is killed and checked all the same. In the end, one takes single steps. */
static const char *kill_at(const struct step_test *test, const struct path *path, long target,
			   long *strays)
{
	const char *fault = NULL;
	bool arrived = false;

	for (int tries = 0; !fault && !arrived; tries++) {
		struct round round;

		fault = round_begin(test, &round);
		if (fault)
			break;
		if (tries <= 1 + target / ROUND_STEPS) {
			arrived = follow_route(&round, path, target);
		} else {
			for (long i = 0; i < target && round_goes_on(&round); i++)
				round.signal = tracee_step(round.victim);
			arrived = true;
			++*strays;
		}
		fault = round_end(test, &round);
	}
	return fault;
}

static bool is_late_repeat(const struct path *path, long step)
{
	for (long i = step; i > step - REPEATS_MAX; i--) {
		if (!i || path->steps[i].earlier != i - 1)
			return false;
	}
	return true;
}

/* A sample takes one step at random from each stretch of this many. */
static long sample_stride(const struct step_test *test, long length)
{
	long kills = test->sample ?: DEFAULT_SAMPLE;

	if (getenv("KLOSURE_TEST_SLOW"))
		kills = test_is_full() ? kills * SLOW_FULL_FACTOR : kills / SLOW_SAMPLE_DIVISOR;
	else if (test_is_full())
		return 1;
	return length / setting("KLOSURE_TEST_KILLS", kills) + 1;
}

static long kill_at_each(const struct step_test *test, struct path *path)
{
	const char *fault = warm_up(test) ?: record(test, path);
	const long stride = sample_stride(test, path->length);
	long step = path->length, kills = 0, strays = 0;
	unsigned int seed = test_seed();

	for (long from = 0; !fault && from < path->length; from += stride) {
		step = min(from + rand_r(&seed) % stride, path->length - 1);
		if (is_late_repeat(path, step))
			continue;
		fault = kill_at(test, path, step, &strays);
		kills++;
	}
	if (fault) {
		fprintf(stderr, "# killed after %ld of %ld steps: %s\n", step, path->length, fault);
		return -1;
	}
	fprintf(stderr, "# %ld steps, %ld kills, %ld of them by single steps\n", path->length,
		kills, strays);
	return path->length;
}

long step_kill_everywhere(const struct step_test *test)
{
	struct path path = { .steps = calloc(LONGEST_PATH, sizeof(*path.steps)),
			     .scratch = calloc(LONGEST_PATH, sizeof(*path.scratch)) };
	long length;

	finished = finished ?: child_shared(sizeof(*finished));
	length = path.steps && path.scratch ? kill_at_each(test, &path) : -1;
	free(path.steps);
	free(path.scratch);
	return length;
}
