// SPDX-License-Identifier: MIT
/* The command that prints a named value. */
#include "cli/cli.h"

static int print_named(struct klo_task *task, const char *name)
{
	struct klo_value value;
	int error = klo_lookup(task, name, KLO_ANY_TYPE, &value);

	while (!error && klo_kind(value) == KLO_KIND_CELL)
		error = klo_cell_get(task, value, &value);
	return error ?: klo_write_json(task, value, stdout);
}

/* It changes nothing, so a signal may end it as a kill would. */
int command_get(const struct arguments *arguments)
{
	struct klo_options options = { .name = arguments->run.name, .mode = KLO_JOIN };
	struct klo_task *task;
	int status = open_run(&options, &task), error;

	if (status)
		return status;
	error = print_named(task, arguments->second_operand);
	if (error)
		status = fail_call(task, error);
	else
		putchar('\n');
	return finish_task(task, status);
}
