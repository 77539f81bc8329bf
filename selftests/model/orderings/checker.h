/* SPDX-License-Identifier: MIT */
/* Between the C that is checked and the checker, which is C++. */
#ifndef KLO_SELFTESTS_MODEL_CHECKER_H
#define KLO_SELFTESTS_MODEL_CHECKER_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CHECKER_THREADS 3
#define CHECKER_DATA 4

struct checker_site {
	void *address;
	unsigned int size;
	int order;
	const char *function;
	const char *file;
	unsigned int line;
};

enum checker_update {
	CHECKER_SET,
	CHECKER_ADD,
	CHECKER_OR,
	CHECKER_AND,
};

uint64_t checker_load(const struct checker_site *site);
void checker_store(const struct checker_site *site, uint64_t value);
uint64_t checker_update(const struct checker_site *site, enum checker_update how, uint64_t operand);
bool checker_swap(const struct checker_site *site, void *expected, uint64_t value);
void checker_fence(const struct checker_site *site);
void checker_yield(void);
void checker_clock(struct timespec *time);

/* The heavy side of the asymmetric barrier. */
void checker_barrier(void);

/* Plain memory, in which a race is an error. It starts as zeros. */
uint64_t checker_read(unsigned int index);
void checker_write(unsigned int index, uint64_t value);

void checker_assert(bool holds);

/* @prepare runs alone, before each schedule; @run in each thread. */
struct scenario {
	const char *name;
	void (*prepare)(void);
	void (*run)(unsigned int thread);
};

/* Ends with one that has no name. */
extern const struct scenario scenarios[];

#ifdef __cplusplus
}
#endif

#endif
