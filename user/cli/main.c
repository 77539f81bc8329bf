// SPDX-License-Identifier: MIT
/* The table of commands, and their help. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

#define CREATION_OPTIONS (OPTION(HEAP) | OPTION(PREFAULT) | OPTION(BACKEND) | OPTION(GROUP))
#define RUN_OPTIONS (CREATION_OPTIONS | OPTION(INTERP))
#define PROGRAM_OPTIONS (RUN_OPTIONS | OPTION(NAME) | OPTION(WORKERS))
#define TEST_OPTIONS (OPTION(HEAP) | OPTION(BACKEND) | OPTION(INTERP) | OPTION(WORKERS))
#define RESTORE_OPTIONS (CREATION_OPTIONS | OPTION(TYPES) | OPTION(DROP) | OPTION(DRY_RUN))
#define HELP_COLUMN 34

#define TAKES(first, second)                      \
	{                                         \
		OPERAND_##first, OPERAND_##second \
	}

const struct command command_table[] = {
	{ "run", command_run, TAKES(FILE, NONE), true, PROGRAM_OPTIONS, "Run a program" },
	{ "eval", command_eval, TAKES(SOURCE, NONE), true, PROGRAM_OPTIONS,
	  "Run a program from a string" },
	{ "check", command_check, TAKES(FILE, NONE), false, 0,
	  "Show the errors and warnings of a program" },
	{ "test", command_test, TAKES(PATHS, NONE), false, TEST_OPTIONS,
	  "Run the tests of these files and folders" },
	{ "dump", command_dump, TAKES(FILE, NONE), false, OPTION(IR) | OPTION(ASM),
	  "Show the IR or the machine code of a program" },
	{ "header", command_header, TAKES(FILE, NONE), false, 0,
	  "Print a C header with a program's plain structs" },
	{ "worker", command_worker, TAKES(RUN, NONE), false, RUN_OPTIONS,
	  "Serve the jobs of a named run" },
	{ "ls", command_ls, TAKES(NONE, NONE), false, 0, "List the named runs" },
	{ "rm", command_rm, TAKES(RUN, NONE), false, 0, "Remove a named run" },
	{ "get", command_get, TAKES(RUN, NAME), false, 0, "Print a named value as JSON" },
	{ "save", command_save, TAKES(RUN, FILE), false, 0, "Write a named run to a file" },
	{ "restore", command_restore, TAKES(FILE, RUN), false, RESTORE_OPTIONS,
	  "Create a named run from such a file" },
	{ "gc", command_gc, TAKES(RUN, NONE), false, 0, "Collect the garbage of a named run" },
	{ "verify", command_verify, TAKES(RUN, NONE), false, 0, "Check the heap of a named run" },
	{ "stat", command_stat, TAKES(RUN, NONE), false, OPTION(JSON) | OPTION(PROMETHEUS),
	  "Show what a named run is doing" },
	{ "top", command_top, TAKES(RUN, NONE), false, 0, "Show the same, live" },
	{ "doctor", command_doctor, TAKES(NONE, NONE), false, 0, "Check what this machine allows" },
	{ "completion", command_completion, TAKES(SHELL, NONE), false, 0,
	  "Print completions for bash or zsh" },
	{ 0 },
};

static int put_synopsis(FILE *out, const struct command *command)
{
	const char *options = command->options ? " [options]" : "";
	int width;

	if (command->options & OPTION(IR))
		options = " --ir|--asm";
	width = fprintf(out, "%s%s", command->name, options);
	for_each_operand(operand, command)
		width += fprintf(out, " %s%s", operand_name(*operand),
				 *operand == OPERAND_PATHS ? "..." : "");
	return width + fprintf(out, "%s", command->takes_rest ? " [ARG...]" : "");
}

static void put_options(FILE *out, unsigned int options)
{
	for (unsigned int id = 0; id < OPTION_COUNT; id++) {
		const struct option_info *option = &option_table[id];
		int width;

		if (!(options & 1U << id))
			continue;
		width = fprintf(out, "  --%s %s", option->name, option->value ?: "");
		fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", option->help);
	}
}

static void put_help(FILE *out)
{
	fputs("Klosure runs closures in processes that share their state.\n\n"
	      "Usage: klosure COMMAND [options] ...\n\nCommands:\n",
	      out);
	for (const struct command *command = command_table; command->name; command++) {
		int width = fprintf(out, "  ") + put_synopsis(out, command);

		fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", command->help);
	}
	fputs("\nOptions of run and eval:\n", out);
	put_options(out, PROGRAM_OPTIONS);
	fputs("\nSee also: klosure COMMAND --help, klosure --version, man klosure\n"
	      "The status is 0 for success, 1 for a run-time error, 2 for a usage or compile error.\n",
	      out);
}

static void put_command_help(const struct command *command)
{
	printf("%s.\n\nUsage: klosure ", command->help);
	put_synopsis(stdout, command);
	printf("\n\nOptions:\n");
	put_options(stdout, command->options | OPTION(HELP));
}

static const struct command *find_command(const char *name)
{
	for (const struct command *command = command_table; command->name; command++) {
		if (!strcmp(command->name, name))
			return command;
	}
	return NULL;
}

static int fail_unknown(const char *word)
{
	const char *extension = strrchr(word, '.');

	if (word[0] == '-')
		return fail_usage("unknown option '%s'; options follow the command", word);
	if (extension && !strcmp(extension, ".klo"))
		return fail_usage("unknown command '%s'; did you mean 'klosure run %s'?", word,
				  word);
	return fail_usage("unknown command '%s'", word);
}

static int dispatch(int argc, char **argv)
{
	const struct command *command = find_command(argv[0]);
	struct arguments arguments;
	int status;

	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		printf("klosure %s\n", klo_version());
		return STATUS_OK;
	}
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help")) {
		command = argc > 1 ? find_command(argv[1]) : NULL;
		if (command)
			put_command_help(command);
		else
			put_help(stdout);
		return STATUS_OK;
	}
	if (!command)
		return fail_unknown(argv[0]);
	status = parse_arguments(command, argc, argv, &arguments);
	if (!status && arguments.given & OPTION(HELP))
		put_command_help(command);
	else if (!status)
		status = command->run(&arguments);
	free(arguments.drop);
	return status;
}

/* A closed stream's number would go to the next file opened. Using the stand-in fails as before. */
static void fill_closed_streams(void)
{
	struct pollfd streams[] = { { .fd = 0 }, { .fd = 1 }, { .fd = 2 } };

	if (poll(streams, COUNT_OF(streams), 0) <= 0)
		return;
	for (size_t i = 0; i < COUNT_OF(streams); i++) {
		if (streams[i].revents & POLLNVAL)
			open("/dev/null", i ? O_RDONLY : O_WRONLY);
	}
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		put_help(stderr);
		return STATUS_USAGE;
	}
	fill_closed_streams();
	/* A path is how the kernel passes a script that starts with `#!/usr/bin/env klosure`. */
	argv[0] = "run";
	status = strchr(argv[1], '/') && argv[1][0] != '-' ? dispatch(argc, argv) :
							     dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		return fail("cannot write to standard output: %s", strerror(errno));
	return status;
}
