/* SPDX-License-Identifier: MIT */
/* What the module's measuring programs share: a run on each backend, its members, and counters. */
#ifndef KLO_BENCH_MODULE_MEMBERS_H
#define KLO_BENCH_MODULE_MEMBERS_H

#include <klosure.h>
#include <sys/types.h>

#include "bench/measure.h"

struct tally {
	u32 ready;
	bool stop;
	u64 wasted_spins, calls, switches, deaths;
	u64 crashed_at, resumed_at; /* under the cell's lock */
};

extern struct klo_task *task;
extern struct klo_value subject;
extern struct tally *tally;
extern const char *who;

/* Calls @measure in a new run of each backend. It needs the module, and root for a tracepoint. */
void on_each_backend(void (*measure)(enum klo_backend backend));

void check(int result);
void report(const char *load, const char *what, double count, const char *unit);

/* Counts the calling thread's system calls, and those of threads that it starts. */
int count_calls(void);
u64 calls_counted(int fd);
u64 context_switches(void);

/* Clears the tally, and publishes a new cell as the subject. */
void new_cell(void);
/* The child exits after @body, in which @subject is the one that this process published. */
pid_t fork_member(void (*body)(unsigned int), unsigned int argument);
void await_ready(u32 count);
void reap(void);

#endif
