// SPDX-License-Identifier: MIT
/* The commands for saved runs: save and restore. */
#include "cli/cli.h"

int command_save(const struct arguments *arguments)
{
	struct klo_options options = { .name = arguments->run.name, .mode = KLO_JOIN };
	struct klo_task *task;
	int status = open_run(&options, &task);

	if (status)
		return status;
	catch_signals(task);
	if (klo_save(task, arguments->second_operand))
		status = fail("cannot save run '%s': %s", options.name, klo_error_message(task));
	return finish_task(task, status);
}

int command_restore(const struct arguments *arguments)
{
	struct klo_task *task;
	int error = klo_restore(arguments->operand, &arguments->run, &task);

	return error ? fail_call(NULL, error) : finish_task(task, STATUS_OK);
}
