// SPDX-License-Identifier: MIT
/*
 * agree_prog check FIRST COUNT   runs the programs of those seeds on both engines; prints TAP
 * agree_prog print SEED          prints that program
 * agree_prog reduce FILE         prints the least of FILE that still fails in the same way
 *
 * With --closures before the other words, the programs are those of closures.c.
 * The engines agree on a program if both end well, with an empty heap and equal output.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "generated/generate.h"
#include "generated/reduce.h"
#include "lib/command.h"

#define PROGRAMS_PER_FILE 25
#define PROGRAMS_PER_RESULT 500
#define FAILURES_REDUCED_MAX 3
#define STATUS_COMPILE_ERROR 2

struct verdict {
	struct command_result interp;
	struct command_result jit;
};

/* Each file takes the next of these. */
static const char *const switches[] = {
	"leaks,verify-ir",	  "leaks,verify-ir,specialise",
	"leaks,verify-ir",	  "leaks,verify-ir,specialise,verify,gc-stress",
	"leaks,verify-ir,no-opt", "leaks,verify-ir,verify,gc-stress",
};

static char path[] = "/tmp/generated-XXXXXX.klo";
static unsigned int timeout_s = 120;
static typeof(generate_programs) *generate = generate_programs;

static void remove_file(void)
{
	unlink(path);
}

static struct command_result run_file(struct arena *arena, const char *option, const char *debug)
{
	const char *argv[] = { command_klosure(), "run", option ?: path, option ? path : NULL,
			       NULL };

	return command_run(arena, &(struct command){ argv, NULL, debug, timeout_s });
}

static struct verdict judge(struct arena *arena, const char *text, const char *debug)
{
	struct verdict verdict;
	FILE *file = fopen(path, "w");

	if (!file || fputs(text, file) < 0 || fclose(file))
		err(1, "%s", path);
	verdict.interp = run_file(arena, "--interp", debug);
	verdict.jit = verdict.interp.status == STATUS_COMPILE_ERROR ? verdict.interp :
								      run_file(arena, NULL, debug);
	return verdict;
}

static bool is_agreement(const struct verdict *verdict)
{
	return !verdict->interp.status && !verdict->jit.status &&
	       !strcmp(verdict->interp.out, verdict->jit.out);
}

struct failure {
	struct verdict verdict;
	const char *debug;
};

static bool fails_alike(const char *text, void *data)
{
	const struct failure *failure = data;
	struct arena arena = { 0 };
	struct verdict verdict = judge(&arena, text, failure->debug);
	bool alike = !is_agreement(&verdict) &&
		     verdict.interp.status == failure->verdict.interp.status &&
		     verdict.jit.status == failure->verdict.jit.status;

	arena_free(&arena);
	return alike;
}

/* Anything can be cut down to a compile error or a hang, so those stay whole. */
static bool can_reduce(const struct verdict *verdict)
{
	return verdict->interp.status != STATUS_COMPILE_ERROR &&
	       verdict->interp.status != COMMAND_TIMED_OUT &&
	       verdict->jit.status != COMMAND_TIMED_OUT;
}

static const char *reduced(struct arena *arena, const char *text, struct failure *failure)
{
	char *copy = arena_printf(arena, "%s", text);
	unsigned int patience = timeout_s;

	/* A cut can make a loop endless. */
	timeout_s = 1;
	reduce(copy, fails_alike, failure);
	timeout_s = patience;
	return copy;
}

static void describe(const char *engine, const struct command_result *result, bool with_output)
{
	printf("# %s: status %d\n", engine, result->status);
	if (with_output)
		tap_quote("output", result->out);
	tap_quote("standard error", result->err);
}

static void report(struct arena *arena, u64 seed, const char *text, struct failure *failure)
{
	static unsigned int reported;
	bool reduces = can_reduce(&failure->verdict) && reported++ < FAILURES_REDUCED_MAX;

	printf("# seed %lu fails with KLOSURE_DEBUG=%s\n", seed, failure->debug);
	if (reduces) {
		text = reduced(arena, text, failure);
		tap_quote("reduced", text);
		failure->verdict = judge(arena, text, failure->debug);
	}
	describe("interpreter", &failure->verdict.interp, reduces);
	if (failure->verdict.interp.status != STATUS_COMPILE_ERROR)
		describe("machine code", &failure->verdict.jit, reduces);
}

/* A file that fails is taken apart, to name the programs at fault. */
static bool agree_on(u64 first, u64 count, const char *debug)
{
	struct arena arena = { 0 };
	const char *text = generate(&arena, first, count);
	struct failure failure = { judge(&arena, text, debug), debug };
	bool agreed = is_agreement(&failure.verdict), each_agreed = true;

	if (!agreed && count == 1) {
		report(&arena, first, text, &failure);
	} else if (!agreed) {
		for (u64 seed = first; seed < first + count; seed++)
			each_agreed &= agree_on(seed, 1, debug);
		if (each_agreed) {
			printf("# seeds %lu to %lu fail only together\n", first, first + count - 1);
			describe("interpreter", &failure.verdict.interp, false);
			describe("machine code", &failure.verdict.jit, false);
		}
	}
	arena_free(&arena);
	return agreed;
}

static int check(u64 first, u64 count)
{
	unsigned int results = 0, failures = 0;

	printf("TAP version 13\n");
	for (u64 start = first; start < first + count; start += PROGRAMS_PER_RESULT) {
		u64 end = min(start + PROGRAMS_PER_RESULT, first + count);
		bool agreed = true;

		for (u64 seed = start; seed < end; seed += PROGRAMS_PER_FILE)
			agreed &=
				agree_on(seed, min(end - seed, (u64)PROGRAMS_PER_FILE),
					 switches[seed / PROGRAMS_PER_FILE % ARRAY_SIZE(switches)]);
		failures += !agreed;
		printf("%s %u the engines agree on seeds %lu to %lu\n", agreed ? "ok" : "not ok",
		       ++results, start, end - 1);
	}
	printf("1..%u\n", results);
	return failures != 0;
}

static void reduce_file(struct arena *arena, const char *name)
{
	const char *text = file_read(arena, name, NULL);
	struct failure failure = { judge(arena, text, switches[0]), switches[0] };

	for (size_t i = 1; i < ARRAY_SIZE(switches) && is_agreement(&failure.verdict); i++)
		failure = (struct failure){ judge(arena, text, switches[i]), switches[i] };
	if (is_agreement(&failure.verdict))
		errx(1, "%s: the engines agree", name);
	if (!can_reduce(&failure.verdict))
		errx(1, "%s does not compile, or does not end:\n%s", name,
		     failure.verdict.interp.err);
	fputs(reduced(arena, text, &failure), stdout);
}

int main(int argc, char **argv)
{
	struct arena arena = { 0 };

	if (close(mkstemps(path, strlen(".klo"))) || atexit(remove_file))
		err(1, "%s", path);
	setlinebuf(stdout);
	if (argc > 1 && !strcmp(argv[1], "--closures")) {
		generate = generate_closure_programs;
		argc--;
		argv++;
	}
	if (argc == 4 && !strcmp(argv[1], "check"))
		return check(strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10));
	if (argc == 3 && !strcmp(argv[1], "print"))
		fputs(generate(&arena, strtoul(argv[2], NULL, 10), 1), stdout);
	else if (argc == 3 && !strcmp(argv[1], "reduce"))
		reduce_file(&arena, argv[2]);
	else
		errx(2,
		     "usage: agree_prog [--closures] check FIRST COUNT | print SEED | reduce FILE");
	arena_free(&arena);
	return 0;
}
