// SPDX-License-Identifier: MIT
/* The commands for saved runs: save and restore. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"

/* Work that ends sooner than the first of these shows no progress at all. */
#define QUIET_MS 500
#define REDRAW_MS 100

struct progress {
	const char *verb;
	uint64_t next_ms;
	bool is_shown;
	unsigned int changes;
};

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static struct progress start_progress(const char *verb)
{
	return (struct progress){ verb, .next_ms = isatty(STDERR_FILENO) ? now_ms() + QUIET_MS :
									   UINT64_MAX };
}

static void show_progress(uint64_t done, uint64_t total, void *data)
{
	struct progress *progress = data;

	if (now_ms() < progress->next_ms)
		return;
	progress->next_ms = now_ms() + REDRAW_MS;
	progress->is_shown = true;
	fprintf(stderr, "\r%s: %s%s%s\033[K", progress->verb, format_bytes(done).text,
		total ? " of " : "", total ? format_bytes(total).text : "");
}

static void clear_progress(struct progress *progress)
{
	if (progress->is_shown)
		fputs("\r\033[K", stderr);
	progress->is_shown = false;
}

static void show_change(const char *text, void *data)
{
	struct progress *progress = data;

	clear_progress(progress);
	progress->changes++;
	put_text(stdout, text, strlen(text));
	putchar('\n');
}

int command_save(const struct arguments *arguments)
{
	const char *name = arguments->run.name;
	struct progress progress = start_progress("saving");
	struct klo_task *task;
	int status = open_run(&(struct klo_options){ .name = name, .mode = KLO_JOIN }, &task),
	    error;

	if (status)
		return status;
	catch_signals(task);
	error = klo_save(task, arguments->second_operand,
			 &(struct klo_save_options){ show_progress, &progress });
	clear_progress(&progress);
	if (error)
		status = fail("cannot save run '%s': %s", name, klo_error_message(task));
	return finish_task(task, status);
}

/* A dry run restores into an anonymous run, so it finds every fault that a real one would. */
int command_restore(const struct arguments *arguments)
{
	const bool is_dry = arguments->given & OPTION(DRY_RUN);
	struct progress progress = start_progress("restoring");
	const struct klo_restore_options how = {
		.types = arguments->types,
		.drop = arguments->drop,
		.change = is_dry ? show_change : NULL,
		.progress = show_progress,
		.data = &progress,
	};
	struct klo_options options = arguments->run;
	struct klo_task *task;
	int error;

	if (is_dry)
		options.name = options.group = NULL;
	error = klo_restore(arguments->operand, &options, &how, &task);
	clear_progress(&progress);
	if (error)
		return fail_call(NULL, error);
	if (is_dry && !progress.changes)
		puts("nothing changes");
	return finish_task(task, STATUS_OK);
}
