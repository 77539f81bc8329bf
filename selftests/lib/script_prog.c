// SPDX-License-Identifier: MIT
/*
 * script_prog FILE_OR_FOLDER...
 *
 * Runs .klo scripts that say in comments what they must do, and prints a TAP line for each.
 * Files whose names start with '_' are there to be imported, and are left alone.
 *
 *   // expect: LINE       the next line of standard output, which has no others
 *   // stderr: TEXT       standard error holds this, after the text before it
 *   // raises: CODE       the program ends with this error; after code, raised on this line
 *   // error: TEXT        a compile error on this line says this, and none is left unlisted
 *   // error(COL): TEXT   the same, at this column
 *   // status: N          the exit status, where the above do not imply it
 *   // options: WORDS     for `klosure run`
 *   // args: WORDS        for the program
 *   // stdin: LINE        the next line of standard input
 *   // cycles: WHY        the heap need not be empty at the end
 *   // large: WHY         the modes with GC stress are slow, and wait for KLOSURE_TEST_FULL=1
 *
 * A script that compiles runs in each of the modes below, or in those that KLOSURE_TEST_MODES
 * lists with commas.
 */
#include <err.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/vec.h"
#include "lib/command.h"
#include "lib/stepper.h"

#define TIMEOUT_S (test_is_full() ? 1200 : 120)

static const struct mode {
	const char *name;
	const char *option;
	const char *debug;
	bool stress;
} modes[] = {
	{ "interp", "--interp", "verify", false },
	{ "jit", NULL, "verify,verify-ir", false },
	{ "no-opt", NULL, "verify,verify-ir,no-opt", false },
	{ "specialise", NULL, "verify,verify-ir,specialise", false },
	{ "interp-stress", "--interp", "verify,gc-stress", true },
	{ "jit-stress", NULL, "verify,gc-stress", true },
};

typedef VEC(const char *) word_list;

struct compile_error {
	unsigned long line;
	/* Zero for any. */
	unsigned long column;
	const char *text;
	bool seen;
};

struct script {
	struct arena arena;
	const char *path;
	const char *output;
	const char *input;
	word_list stderr_texts;
	word_list options;
	word_list arguments;
	VEC(struct compile_error) errors;
	int status;
	bool cycles;
	bool large;
};

static const char *file_name(const struct script *script)
{
	const char *slash = strrchr(script->path, '/');

	return slash ? slash + 1 : script->path;
}

static void add_words(struct script *script, word_list *list, char *text)
{
	for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
		vec_push(&script->arena, list, word);
}

/* What follows "// @name:" in @line, or NULL. */
static char *directive(char *line, const char *name)
{
	size_t length = strlen(name);

	for (char *at = strstr(line, "// "); at; at = strstr(at + 1, "// ")) {
		char *text = at + 3 + length;

		if (!strncmp(at + 3, name, length) && *text == ':')
			return text + 1 + (text[1] == ' ');
	}
	return NULL;
}

static void read_compile_error(struct script *script, char *line, unsigned long number)
{
	struct compile_error error = { .line = number, .text = directive(line, "error") };
	char *at = strstr(line, "// error(");

	if (at) {
		error.column = strtoul(at + strlen("// error("), &at, 10);
		if (strncmp(at, "): ", 3) != 0)
			errx(1, "%s:%lu: write `// error(COLUMN): TEXT`", script->path, number);
		error.text = at + 3;
	}
	if (!error.text)
		return;
	vec_push(&script->arena, &script->errors, error);
	script->status = 2;
}

static void read_line(struct script *script, char *line, unsigned long number)
{
	struct arena *arena = &script->arena;
	char *text;

	if ((text = directive(line, "expect"))) {
		script->output = arena_printf(arena, "%s%s\n", script->output, text);
	} else if ((text = directive(line, "stdin"))) {
		script->input = arena_printf(arena, "%s%s\n", script->input, text);
	} else if ((text = directive(line, "stderr"))) {
		vec_push(arena, &script->stderr_texts, text);
	} else if ((text = directive(line, "raises"))) {
		vec_push(arena, &script->stderr_texts, text);
		if (line[strspn(line, " \t")] != '/')
			vec_push(arena, &script->stderr_texts,
				 arena_printf(arena, "%s:%lu:", file_name(script), number));
		script->status = 1;
	} else if ((text = directive(line, "status"))) {
		script->status = (int)strtol(text, NULL, 10);
	} else if ((text = directive(line, "options"))) {
		add_words(script, &script->options, text);
	} else if ((text = directive(line, "args"))) {
		add_words(script, &script->arguments, text);
	} else if (directive(line, "cycles")) {
		script->cycles = true;
	} else if (directive(line, "large")) {
		script->large = true;
	} else {
		read_compile_error(script, line, number);
	}
}

static void read_script(struct script *script)
{
	unsigned long number = 1;
	size_t size;
	char *text = file_read(&script->arena, script->path, &size);

	/* A test of bad input may hold a NUL, with its directive after it. */
	for (size_t i = 0; i < size; i++)
		text[i] = text[i] ?: ' ';
	for (char *line; (line = strsep(&text, "\n")); number++) {
		size_t length = strlen(line);

		if (length && line[length - 1] == '\r')
			line[length - 1] = '\0';
		read_line(script, line, number);
	}
}

static bool output_matches(const char *expected, const char *actual)
{
	unsigned int line = 1;
	size_t start = 0;

	for (size_t i = 0; expected[i] == actual[i]; i++) {
		if (!expected[i])
			return true;
		if (expected[i] == '\n') {
			start = i + 1;
			line++;
		}
	}
	printf("# output line %u\n#   expected: %.*s\n#        got: %.*s\n", line,
	       (int)strcspn(expected + start, "\n"), expected + start,
	       (int)strcspn(actual + start, "\n"), actual + start);
	return false;
}

static bool stderr_matches(struct script *script, const char *actual)
{
	if (!script->status && !script->stderr_texts.count && *actual) {
		printf("# standard error is not empty\n");
		return false;
	}
	vec_for_each(text, &script->stderr_texts) {
		actual = strstr(actual, *text);
		if (!actual) {
			printf("# standard error lacks: %s\n", *text);
			return false;
		}
		actual += strlen(*text);
	}
	return true;
}

/* @report is "LINE:COLUMN: error: MESSAGE", or a note or a warning, which needs no listing. */
static bool error_is_listed(struct script *script, char *report)
{
	unsigned long line = strtoul(report, &report, 10);
	unsigned long column = strtoul(report + (*report == ':'), &report, 10);

	if (strncmp(report, ": error", strlen(": error")) != 0)
		return true;
	vec_for_each(error, &script->errors) {
		if (error->seen || error->line != line || !strstr(report, error->text) ||
		    (error->column && error->column != column))
			continue;
		error->seen = true;
		return true;
	}
	printf("# unexpected at %lu:%lu%s\n", line, column, report);
	return false;
}

static bool errors_match(struct script *script, const char *actual)
{
	const char *prefix = arena_printf(&script->arena, "%s:", file_name(script));
	char *text = arena_printf(&script->arena, "%s", actual);
	bool matches = true;

	for (char *line; (line = strsep(&text, "\n"));) {
		char *at = strstr(line, prefix);

		if (at && !error_is_listed(script, at + strlen(prefix)))
			matches = false;
	}
	vec_for_each(error, &script->errors) {
		if (error->seen)
			continue;
		printf("# missing on line %lu: %s\n", error->line, error->text);
		matches = false;
	}
	return matches;
}

static bool passes_as(struct script *script, const struct mode *mode)
{
	struct arena *arena = &script->arena;
	struct command command = { .input = script->input, .timeout_s = TIMEOUT_S };
	struct command_result result;
	word_list argv = { 0 };
	bool passed;

	vec_push(arena, &argv, command_klosure());
	vec_push(arena, &argv, script->errors.count ? "check" : "run");
	if (mode->option && !script->errors.count)
		vec_push(arena, &argv, mode->option);
	vec_for_each(word, &script->options)
		vec_push(arena, &argv, *word);
	vec_push(arena, &argv, script->path);
	vec_for_each(word, &script->arguments)
		vec_push(arena, &argv, *word);
	vec_push(arena, &argv, NULL);
	command.argv = argv.items;
	command.debug = arena_printf(arena, "%s%s", mode->debug, script->cycles ? "" : ",leaks");
	result = command_run(arena, &command);

	passed = output_matches(script->output, result.out) && stderr_matches(script, result.err) &&
		 (!script->errors.count || errors_match(script, result.err));
	if (passed && result.status == script->status)
		return true;
	printf("# %s (KLOSURE_DEBUG=%s): status %d%s, expected %d\n", mode->name, command.debug,
	       result.status, result.status == COMMAND_TIMED_OUT ? " (timed out)" : "",
	       script->status);
	tap_quote("standard error", result.err);
	return false;
}

static bool is_selected(struct script *script, const struct mode *mode)
{
	const char *selected = getenv("KLOSURE_TEST_MODES");

	return !selected || strstr(arena_printf(&script->arena, ",%s,", selected),
				   arena_printf(&script->arena, ",%s,", mode->name));
}

static bool passes(struct script *script)
{
	bool any_selected = false;

	read_script(script);
	if (!*script->output && !script->status && !script->stderr_texts.count) {
		printf("# the script expects nothing\n");
		return false;
	}
	if (script->errors.count)
		return passes_as(script, &modes[0]);
	for (const struct mode *mode = modes; mode < modes + ARRAY_SIZE(modes); mode++) {
		if (!is_selected(script, mode))
			continue;
		any_selected = true;
		if (mode->stress && script->large && !test_is_full())
			continue;
		if (!passes_as(script, mode))
			return false;
	}
	if (!any_selected)
		errx(1, "KLOSURE_TEST_MODES names no mode");
	return true;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_script(const FTSENT *entry)
{
	const char *suffix = strrchr(entry->fts_name, '.');

	if (entry->fts_info == FTS_NS || entry->fts_info == FTS_DNR)
		errx(1, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
	return entry->fts_info == FTS_F && entry->fts_name[0] != '_' && suffix &&
	       !strcmp(suffix, ".klo");
}

int main(int argc, char **argv)
{
	unsigned int count = 0, failures = 0;
	FTS *tree;

	if (argc < 2)
		errx(2, "usage: script_prog FILE_OR_FOLDER...");
	tree = fts_open(argv + 1, FTS_LOGICAL, by_name);
	if (!tree)
		err(1, "%s", argv[1]);
	setlinebuf(stdout);
	printf("TAP version 13\n");
	for (FTSENT *entry; (entry = fts_read(tree));) {
		struct script script = { .path = entry->fts_path, .output = "", .input = "" };
		bool passed;

		if (!is_script(entry))
			continue;
		passed = passes(&script);
		failures += !passed;
		printf("%s %u %s\n", passed ? "ok" : "not ok", ++count, script.path);
		arena_free(&script.arena);
	}
	fts_close(tree);
	printf("1..%u\n", count);
	return failures || !count;
}
