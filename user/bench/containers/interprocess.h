/* SPDX-License-Identifier: MIT */
/* Boost.Interprocess containers, each under a robust mutex, in memory that forked children share. */
#ifndef KLO_BENCH_CONTAINERS_INTERPROCESS_H
#define KLO_BENCH_CONTAINERS_INTERPROCESS_H

#include <pthread.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Empties both containers. They live in @memory, and take @mutex for each call. */
void boost_reset(void *memory, size_t bytes, pthread_mutex_t *mutex);

/* Each gives the highest price afterwards. */
int64_t boost_book_add(int64_t price, int64_t quantity);
int64_t boost_book_cancel(int64_t price);

void boost_deque_push(int64_t value);
int64_t boost_deque_pop_front(void);

#ifdef __cplusplus
}
#endif

#endif
