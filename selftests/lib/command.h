/* SPDX-License-Identifier: MIT */
/* Runs a program to its end and keeps what it printed. */
#ifndef KLO_SELFTESTS_COMMAND_H
#define KLO_SELFTESTS_COMMAND_H

#include "base/arena.h"

#define COMMAND_TIMED_OUT (-1)

struct command {
	const char *const *argv;
	/* Standard input, or NULL for none. */
	const char *input;
	/* The value of KLOSURE_DEBUG, or NULL to inherit it. */
	const char *debug;
	unsigned int timeout_s;
};

struct command_result {
	/* As the shell gives it (128 + N after signal N), or COMMAND_TIMED_OUT. */
	int status;
	const char *out;
	const char *err;
};

/* Ends the test program if the command cannot be started. */
struct command_result command_run(struct arena *arena, const struct command *command);

/* $KLOSURE, or else the command of the build in whose selftests this program runs. */
const char *command_klosure(void);

/* The whole file, with a NUL after it. Ends the test program if it cannot be read. */
char *file_read(struct arena *arena, const char *path, size_t *size);

/* Prints each line of @text as a TAP comment, under @title. */
void tap_quote(const char *title, const char *text);

#endif
