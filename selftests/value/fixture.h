/* SPDX-License-Identifier: MIT */
/* A running task in a fresh run, which each test must leave sound and empty. */
#ifndef KLO_SELFTESTS_VALUE_FIXTURE_H
#define KLO_SELFTESTS_VALUE_FIXTURE_H

#include "api/types.h"
#include "heap/gc.h"
#include "heap/safepoint.h"
#include "heap/share.h"
#include "run/run.h"
#include "value/builtin.h"
#include "value/string.h"

extern struct klo_task *task;

/* These end the test if they fail. */
const struct klo_type *type(const char *text);
u64 str(const char *text);

/* A built-in of two strings, or one if @b is NULL. The caller owns the result. */
struct builtin_result on_strings(builtin_fn *builtin, const char *type_text, const char *a,
				 const char *b);

/* How a value prints, until the next call. The second also releases it. */
const char *shown(const struct klo_type *type, u64 value);
const char *consumed(const char *type_text, u64 value);

/* A fixed sequence, so that a failure repeats. */
u64 random_word(void);

#define VALUE_FIXTURE(name)                                                \
	FIXTURE(name){};                                                   \
	FIXTURE_SETUP(name)                                                \
	{                                                                  \
		(void)self;                                                \
		ASSERT_EQ(0, run_open(&(struct run_options){ 0 }, &task)); \
	}                                                                  \
	FIXTURE_TEARDOWN(name)                                             \
	{                                                                  \
		(void)self;                                                \
		heap_drain(task);                                          \
		EXPECT_EQ(0, heap_check_leaks(task) ?: heap_verify(task))  \
		TH_LOG("%s", task->error.message);                         \
		task_detach(task);                                         \
	}

#endif
