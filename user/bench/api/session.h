/* SPDX-License-Identifier: MIT */
/* What the programs that measure klosure.h share. Any failure ends the program. */
#ifndef KLO_BENCH_SESSION_H
#define KLO_BENCH_SESSION_H

#include <klosure.h>
#include <pthread.h>

#include "bench/measure.h"

/* This process's task. */
extern struct klo_task *task;

__attribute__((noreturn)) void session_fail(const char *call);

#define must(call)                           \
	do {                                 \
		if (unlikely((call) < 0))    \
			session_fail(#call); \
	} while (0)

void session_open(void);

/* Compiles @source, and publishes its function @name under that name. */
void session_publish_function(const char *source, const char *name);

/* Runs the statements of @source. */
void session_run(const char *source);

struct klo_value session_lookup(const char *name);

/*
 * Runs @work in @count new members of the run, pinned in turn to each CPU. Each calls
 * session_start() when it is ready. Returns the nanoseconds from then until the last has ended.
 */
double session_race(unsigned int count, void (*work)(unsigned int index));
void session_start(void);

void session_mutex_init(pthread_mutex_t *mutex, bool robust);

#endif
