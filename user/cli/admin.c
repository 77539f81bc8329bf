// SPDX-License-Identifier: MIT
/* The commands that look after named runs: worker, ls, rm, gc and verify. */
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"

int command_worker(const struct arguments *arguments)
{
	bool interpret = arguments->given & OPTION(INTERP);
	struct klo_task *task;
	int status = open_run(&arguments->run, &task);

	if (status)
		return status;
	klo_use_engine(task, interpret ? KLO_ENGINE_INTERPRETER : KLO_ENGINE_AUTO);
	catch_signals(task);
	status = klo_serve(task);
	return finish_task(task, status < 0 ? fail_call(task, status) : status);
}

static void put_listing(const struct klo_listing *listing, void *data)
{
	time_t created = listing->created;
	const char *note = listing->problem;
	char when[48];
	struct tm parts;

	if (!note && created && localtime_r(&created, &parts) &&
	    strftime(when, sizeof(when), "since %F %T", &parts))
		note = when;
	fprintf(data, "%-24s %10s  ", listing->name, format_bytes(listing->bytes).text);
	if (note)
		put_text(data, note, strlen(note));
	fputc('\n', data);
}

int command_ls(const struct arguments *arguments __attribute__((__unused__)))
{
	int error = klo_list(put_listing, stdout);

	return error ? fail_call(NULL, error) : STATUS_OK;
}

int command_rm(const struct arguments *arguments)
{
	int error = klo_remove(arguments->operand);

	return error ? fail_call(NULL, error) : STATUS_OK;
}

static int join_and(int (*action)(struct klo_task *task), const char *name)
{
	struct klo_options options = { .name = name, .mode = KLO_JOIN };
	struct klo_task *task;
	int status = open_run(&options, &task);

	if (status)
		return status;
	if (action(task))
		status = fail("%s: %s", klo_error_code(task), klo_error_message(task));
	return finish_task(task, status);
}

int command_gc(const struct arguments *arguments)
{
	return join_and(klo_collect, arguments->operand);
}

static void report_fault(int number __attribute__((__unused__)))
{
	static const char message[] =
		"klosure: corrupt: the run's own bookkeeping is damaged, and led to a bad address\n";
	ssize_t written __attribute__((__unused__)) =
		write(STDERR_FILENO, message, sizeof(message) - 1);

	_exit(STATUS_FAILED);
}

/* It is run on what is suspect. Like any member it trusts the task table, and what the dead left. */
int command_verify(const struct arguments *arguments)
{
	int status;

	signal(SIGSEGV, report_fault);
	signal(SIGBUS, report_fault);
	status = join_and(klo_verify, arguments->operand);
	if (!status)
		printf("%s: ok\n", arguments->operand);
	return status;
}
