// SPDX-License-Identifier: MIT
#include "bench/measure.h"

#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

/* Read before any thread pins itself, since a child inherits its parent's narrowed set. */
static cpu_set_t given_cpus;

__attribute__((constructor)) static void read_given_cpus(void)
{
	if (sched_getaffinity(0, sizeof(given_cpus), &given_cpus))
		err(1, "sched_getaffinity");
}

u64 measure_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void measure_pin(unsigned int n)
{
	cpu_set_t only;
	int cpu = 0;

	n %= CPU_COUNT(&given_cpus);
	while (!CPU_ISSET(cpu, &given_cpus) || n--)
		cpu++;
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		err(1, "sched_setaffinity");
}

void *measure_shared(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static int compare_samples(const void *a, const void *b)
{
	double left = *(const double *)a, right = *(const double *)b;

	return (left > right) - (left < right);
}

void measure_sort(double *samples, size_t count)
{
	qsort(samples, count, sizeof(*samples), compare_samples);
}

double measure_percentile(const double *sorted, size_t count, double fraction)
{
	return sorted[min((size_t)(fraction * (double)count), count - 1)];
}

void measure_report(const char *row, const char *who, double value, const char *unit)
{
	printf("%s\t%s\t%.3f\t%s\n", row, who, value, unit);
	fflush(stdout);
}
