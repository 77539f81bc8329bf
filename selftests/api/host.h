/* SPDX-License-Identifier: MIT */
/* What the tests of the C API share. They use the library through klosure.h alone. */
#ifndef KLO_SELFTESTS_API_HOST_H
#define KLO_SELFTESTS_API_HOST_H

#include <errno.h>
#include <klosure.h>
#include <stdlib.h>
#include <string.h>

#include "lib/child.h"

#define MS 1000000ULL

extern struct klo_task *task;

/* These end the process if they fail. */
#define must(status) must_at(status, __FILE__, __LINE__)
int64_t must_at(int64_t status, const char *file, int line);

struct klo_value new_cell(const char *type_text, struct klo_value content);
struct klo_value new_map(const char *type_text);
struct klo_value new_channel(const char *type_text, size_t capacity);
struct klo_value published(const char *name, struct klo_value value);
struct klo_value found(const char *name);
int64_t int_in(struct klo_value cell);
int64_t int_at(struct klo_value container, struct klo_value key);

/* Runs a script's statements, and gives its function @name, or null for no @name. */
struct klo_value scripted(const char *source, const char *name);

/* How a value prints, until the next call. */
const char *shown(struct klo_value value);

/* Does the task's last error mention @part? If not, it is printed. */
bool said(const char *part);

/* As child_fork(), and the child has joined the run as @task. */
pid_t fork_member(void);

/* The bytes in pages that hold objects, after a collection. */
uint64_t heap_in_use(void);

static inline const struct klo_type *type(const char *text)
{
	return klo_type_from(task, text);
}

/* No share may have been lost, and the heap must be sound. */
int host_audit(void);

#define HOST_FIXTURE(name)                   \
	FIXTURE(name){};                     \
	FIXTURE_SETUP(name)                  \
	{                                    \
		(void)self;                  \
		must(klo_open(NULL, &task)); \
	}                                    \
	FIXTURE_TEARDOWN(name)               \
	{                                    \
		(void)self;                  \
		EXPECT_EQ(0, host_audit());  \
		klo_detach(task);            \
	}

/* The same, and each test runs on both engines. */
#define ENGINES_FIXTURE(name)                                             \
	FIXTURE(name){};                                                  \
	FIXTURE_VARIANT(name)                                             \
	{                                                                 \
		enum klo_engine engine;                                   \
	};                                                                \
	FIXTURE_VARIANT_ADD(name, machine_code){ KLO_ENGINE_AUTO };       \
	FIXTURE_VARIANT_ADD(name, interpreter){ KLO_ENGINE_INTERPRETER }; \
	FIXTURE_SETUP(name)                                               \
	{                                                                 \
		must(klo_open(NULL, &task));                              \
		must(klo_use_engine(task, variant->engine));              \
	}                                                                 \
	FIXTURE_TEARDOWN(name)                                            \
	{                                                                 \
		EXPECT_EQ(0, host_audit());                               \
		klo_detach(task);                                         \
	}

/* The call must fail with -@number, and its message must mention @part. */
#define EXPECT_ERROR(number, part, call)    \
	do {                                \
		EXPECT_EQ(-(number), call); \
		EXPECT_TRUE(said(part));    \
	} while (0)

#endif
