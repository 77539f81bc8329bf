// SPDX-License-Identifier: MIT
/* The command's time in a run: opening it, signals, and leaving. */
#include <signal.h>
#include <unistd.h>

#include "cli/cli.h"

#define SIGNAL_STATUS(signal) (128 + (signal))
#define PATIENCE_SECONDS 3

static struct klo_task *volatile interruptible;
static volatile sig_atomic_t caught;

static void report(const char *text, void *data)
{
	fputs(text, data);
}

int open_run(const struct klo_options *options, struct klo_task **task)
{
	struct klo_options own = *options;
	int error;

	/* A script that runs by itself may be over in a millisecond, and stops to compile anyway. */
	own.defer_threads = !options->name;
	error = klo_open(&own, task);
	if (error)
		return fail_call(NULL, error);
	if (options->name && klo_created(*task))
		fprintf(stderr, "klosure: created run '%s'; 'klosure rm %s' removes it\n",
			options->name, options->name);
	klo_set_reporter(*task, report, stderr);
	klo_allow(*task, KLO_ALLOW_FILES | KLO_ALLOW_ENVIRONMENT);
	return STATUS_OK;
}

static void die_of_caught(int number __attribute__((__unused__)))
{
	signal(caught, SIG_DFL);
	raise(caught);
}

/* A task that is stuck in a write cannot be cancelled, so an alarm ends the process instead. */
static void interrupt(int number)
{
	if (caught)
		return;
	caught = number;
	signal(SIGALRM, die_of_caught);
	alarm(PATIENCE_SECONDS);
	if (interruptible)
		klo_interrupt(interruptible, SIGNAL_STATUS(number));
}

/* With no SA_RESTART, so that it ends a write. A signal that the parent ignores stays ignored. */
static void catch_signal(int signal)
{
	struct sigaction action = { .sa_handler = interrupt }, old;

	if (!sigaction(signal, &action, &old) && old.sa_handler == SIG_IGN)
		sigaction(signal, &old, NULL);
}

void catch_signals(struct klo_task *task)
{
	interruptible = task;
	catch_signal(SIGINT);
	catch_signal(SIGTERM);
	/* A print that fails, here or in a worker, ends the whole program instead. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int finish_task(struct klo_task *task, int status)
{
	interruptible = NULL;
	klo_detach(task);
	/* A shell stops its own loop or script only for a command that the signal killed. */
	if (caught)
		die_of_caught(caught);
	return status;
}
