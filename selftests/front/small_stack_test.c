// SPDX-License-Identifier: MIT
/* Whatever is within the limits compiles on a thread with the smallest stack that there can be. */
#include <klosure.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/asan.h"

#include "kselftest_harness.h"

/* ASan makes frames much larger, and keeps data of its own on the stack. */
#define SMALL_STACK (PTHREAD_STACK_MIN * (HAS_ASAN ? 4 : 1))

struct trial {
	char *text;
	int (*body)(struct klo_task *task, const char *text);
	int status;
	char message[200];
};

/* @before, then @open and @close @depth times around @middle, then @after. */
static char *nest(const char *before, const char *open, const char *middle, const char *close,
		  const char *after, int depth)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fputs(before, out);
	for (int i = 0; i < depth; i++)
		fputs(open, out);
	fputs(middle, out);
	for (int i = 0; i < depth; i++)
		fputs(close, out);
	fputs(after, out);
	fclose(out);
	return text;
}

static void *run_trial(void *data)
{
	struct trial *trial = data;
	struct klo_task *task;

	trial->status = klo_open(NULL, &task);
	if (trial->status)
		return NULL;
	trial->status = trial->body(task, trial->text);
	if (trial->status)
		strncpy(trial->message, klo_error_message(NULL), sizeof(trial->message) - 1);
	klo_detach(task);
	return NULL;
}

static struct trial on_small_stack(int (*body)(struct klo_task *, const char *), char *text)
{
	struct trial trial = { text, body, -1, "" };
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	if (!pthread_attr_setstacksize(&attr, SMALL_STACK) &&
	    !pthread_create(&thread, &attr, run_trial, &trial))
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attr);
	free(text);
	return trial;
}

static int dump(struct klo_task *task, struct klo_module *module)
{
	FILE *nowhere = fopen("/dev/null", "w");
	int err = klo_dump(task, module, KLO_DUMP_ASM, nowhere);

	if (nowhere)
		fclose(nowhere);
	return err;
}

/* Takes `fn f(x: int) -> int` through every call that compiles. It must give 7. */
static int compile_all_ways(struct klo_task *task, const char *source)
{
	struct klo_value closure, argument = klo_int(1), result;
	struct klo_callable *callable;
	struct klo_script *script;
	struct klo_module *module;
	int err = klo_compile("deep.klo", source, strlen(source), &script);

	if (err)
		return err;
	err = klo_load(task, script, &module);
	klo_script_free(script);
	err = err					      ?:
		      klo_main(task, module)		      ?:
		      dump(task, module)		      ?:
		      klo_export(task, module, "f", &closure) ?:
		      klo_bind(task, closure, klo_type_from(task, "fn(int) -> int"), &callable);
	if (err)
		return err;
	klo_unbind(task, callable);
	return klo_compile_ahead(task, closure)			      ?:
		       klo_call(task, closure, &argument, 1, &result) ?:
									result.bits != 7;
}

TEST(deep_programs_compile)
{
	static const struct {
		const char *open, *close;
		int depth;
	} forms[] = {
		{ "if x > 0 { ", " } else { 0 }", 250 },
		{ "x * (", ")", 250 },
		{ "{ var t = 0; for i in 0..x { t += ", "; } t }", 60 },
		{ "match x { 0 => 1, 2 => 3, _ => ", " }", 250 },
		{ "[x, ", "][x]", 120 },
		{ "min(x + 7, ", ")", 250 },
		{ "(|| ", ")()", 120 },
		{ "try { ", " } catch e { 0 }", 250 },
		{ "if let v = parse_int(\"\") { v } else ", "", 499 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct trial trial = on_small_stack(
			compile_all_ways, nest("fn f(x: int) -> int { ", forms[i].open, "{ 7 }",
					       forms[i].close, " }", forms[i].depth));

		EXPECT_STREQ("", trial.message);
		EXPECT_EQ(0, trial.status);
	}
}

/* The optimiser follows an index back through each of its terms. */
TEST(a_long_index_is_optimised)
{
	char *text = nest(
		"fn f(x: int) -> int { let xs = [7; x]; let y = x - 1; var t = 0; for i in 0..x { t += xs[i",
		" + y", "", "", "]; } t }", 240);

	EXPECT_EQ(0, on_small_stack(compile_all_ways, text).status);
}

TEST(too_deep_a_program_is_refused)
{
	EXPECT_NE(NULL,
		  strstr(on_small_stack(compile_all_ways, nest("", "(", "7", ")", "", 300)).message,
			 "the limit is 256"));
}

static int parse_type(struct klo_task *task, const char *text)
{
	return !klo_type_from(task, text);
}

TEST(deep_types_are_read)
{
	EXPECT_EQ(0, on_small_stack(parse_type, nest("", "map<int, ", "int", ">", "", 99)).status);
	EXPECT_EQ(0, on_small_stack(parse_type, nest("", "fn(", "int", ")", "", 99)).status);
	EXPECT_EQ(0, on_small_stack(parse_type, nest("", "fn(", "int", ")", "", 8)).status);
	EXPECT_EQ(1, on_small_stack(parse_type, nest("", "fn(", "int", ")", "", 100)).status);
}

TEST_HARNESS_MAIN
