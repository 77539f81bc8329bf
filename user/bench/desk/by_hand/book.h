/* SPDX-License-Identifier: MIT */
#ifndef KLO_BENCH_DESK_BY_HAND_BOOK_H
#define KLO_BENCH_DESK_BY_HAND_BOOK_H

#include "bench/desk/desk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* @memory is shared, and may have another address in each process. */
void book_attach(void *memory, size_t size, bool is_new);
struct report book_apply(const struct order *order);

#ifdef __cplusplus
}
#endif

#endif
