/* SPDX-License-Identifier: MIT */
/* The loops of wrapper_bench.c, written with <klosure.hpp>. Each gives the sum of what it has seen. */
#ifndef KLO_BENCH_WRAPPED_H
#define KLO_BENCH_WRAPPED_H

#include <klosure.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WRAPPED_KEYS 1024

struct Tick {
	int64_t words[8];
};

int64_t wrapped_add(struct klo_task *task, int64_t count);
int64_t wrapped_map(struct klo_task *task, int64_t count);
int64_t wrapped_block(struct klo_task *task, int64_t count);
int64_t wrapped_numbers(struct klo_task *task, int64_t count);
int64_t wrapped_structs(struct klo_task *task, int64_t count);
int64_t wrapped_copies(struct klo_task *task, int64_t count);
int64_t wrapped_call(struct klo_task *task, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
