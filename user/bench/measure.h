/* SPDX-License-Identifier: MIT */
/* What the measuring programs share: the clock, percentiles, and the line that scripts/bench reads. */
#ifndef KLO_BENCH_MEASURE_H
#define KLO_BENCH_MEASURE_H

#include "base/base.h"

u64 measure_now_ns(void);

/* Keeps this thread on the @n-th CPU that the program was given, counting round. */
void measure_pin(unsigned int n);

/* Zeroed memory that forked children share. */
void *measure_shared(size_t bytes);

/* From now on, counts the system calls of this thread and of those that it starts. Each is slow. */
const volatile u64 *measure_system_calls(void);

void measure_sort(double *samples, size_t count);

/* The sample below which @fraction of the @sorted ones lie. */
double measure_percentile(const double *sorted, size_t count, double fraction);

/* One figure, for which lower is better. @who is "klosure" or a peer's name. */
void measure_report(const char *row, const char *who, double value, const char *unit);

#endif
