/* SPDX-License-Identifier: MIT */
/* Working with ASan, such as telling it what is in use. In any other build these do nothing. */
#ifndef KLO_BASE_ASAN_H
#define KLO_BASE_ASAN_H

#include <stdbool.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define HAS_ASAN true
#define is_poisoned(address) __asan_address_is_poisoned(address)
#else
#define HAS_ASAN false
#define is_poisoned(address) false
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

/* Call it once, before pthread_atfork() for any lock under which a thread may allocate. */
void asan_watch_forks(void);

#endif
