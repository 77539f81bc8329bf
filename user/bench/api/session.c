// SPDX-License-Identifier: MIT
#include "bench/api/session.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define RACERS_MAX 8

struct klo_task *task;

static struct race {
	pthread_barrier_t ready;
	u64 start[RACERS_MAX];
	u64 end[RACERS_MAX];
} * race;
static unsigned int racer;

void session_fail(const char *call)
{
	errx(1, "%s: %s", call, klo_error_message(task));
}

void session_open(void)
{
	must(klo_open(NULL, &task));
	race = measure_shared(sizeof(*race));
}

static struct klo_module *load(const char *source)
{
	struct klo_script *script;
	struct klo_module *module;

	if (klo_compile("bench.klo", source, strlen(source), &script))
		errx(1, "%s", klo_error_message(NULL));
	must(klo_load(task, script, &module));
	klo_script_free(script);
	return module;
}

void session_publish_function(const char *source, const char *name)
{
	struct klo_module *module = load(source);
	struct klo_value function;

	must(klo_export(task, module, name, &function));
	must(klo_publish(task, name, function));
	klo_release(task, function);
	klo_module_release(task, module);
}

void session_run(const char *source)
{
	struct klo_module *module = load(source);

	if (klo_main(task, module))
		errx(1, "a script failed");
	klo_module_release(task, module);
}

struct klo_value session_lookup(const char *name)
{
	struct klo_value value;

	must(klo_lookup(task, name, KLO_ANY_TYPE, &value));
	return value;
}

void session_start(void)
{
	pthread_barrier_wait(&race->ready);
	race->start[racer] = measure_now_ns();
}

static void run_racer(struct klo_run *run, void (*work)(unsigned int index))
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	task = NULL;
	must(klo_rejoin(run, &task));
	measure_pin(racer);
	work(racer);
	race->end[racer] = measure_now_ns();
	klo_detach(task);
	/* iceoryx tells its daemon that it is leaving from an exit handler. */
	exit(0);
}

double session_race(unsigned int count, void (*work)(unsigned int index))
{
	struct klo_run *run = klo_run_of(task);
	u64 first = UINT64_MAX, last = 0;
	pthread_barrierattr_t shared;
	int status;

	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&race->ready, &shared, count);
	for (racer = 0; racer < count; racer++) {
		pid_t pid = fork();

		if (pid < 0)
			err(1, "fork");
		if (!pid)
			run_racer(run, work);
	}
	for (unsigned int i = 0; i < count; i++)
		if (wait(&status) < 0 || status)
			errx(1, "a measuring process failed");
	for (unsigned int i = 0; i < count; i++) {
		first = min(first, race->start[i]);
		last = max(last, race->end[i]);
	}
	return (double)(last - first);
}

void session_mutex_init(pthread_mutex_t *mutex, bool robust)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes,
				    robust ? PTHREAD_MUTEX_ROBUST : PTHREAD_MUTEX_STALLED);
	pthread_mutex_init(mutex, &attributes);
}
