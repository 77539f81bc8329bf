/* SPDX-License-Identifier: MIT */
/* What the gateway and the feed share, as members of the desk's run. Any failure ends the program. */
#ifndef KLO_BENCH_DESK_MEMBER_H
#define KLO_BENCH_DESK_MEMBER_H

#include <err.h>
#include <errno.h>
#include <klosure.h>

#include "bench/desk/desk.h"

static struct klo_task *task;

static inline int64_t must(int64_t status)
{
	if (status < 0)
		errx(1, "%s", klo_error_message(task));
	return status;
}

static inline void join_desk(void)
{
	must(klo_open(&(struct klo_options){ .name = "desk", .mode = KLO_JOIN, .prefault = true },
		      &task));
}

/* With its type checked against the script's. */
static inline struct klo_value named(const char *name, const char *type)
{
	struct klo_value value;

	must(klo_lookup(task, name, klo_type_from(task, type), &value));
	return value;
}

/* The step of the stage that a paired process also runs. */
static inline struct klo_value partner(const char *name)
{
	const struct klo_value step = named(name, "fn(bool) -> int");

	must(klo_compile_ahead(task, step));
	return step;
}

/* Returns how many messages it found. */
static inline int64_t run_step(struct klo_value step)
{
	struct klo_value count;

	must(klo_call(task, step, (struct klo_value[]){ klo_bool(false) }, 1, &count));
	return klo_as_int(count);
}

#endif
