// SPDX-License-Identifier: MIT
/*
 * Before GCC 14, ASan does not hold its allocator's locks across fork(), as glibc does. A worker
 * that is forked while another thread allocates would then hang in its own first malloc().
 */
#include <pthread.h>

#include "base/asan.h"

#if HAS_ASAN && !defined(__clang__) && __GNUC__ < 14

/* These are private to libasan, so they are null where that is a shared library. */
#define ASAN_PRIVATE(name, symbol) extern void name(void) __asm__(symbol) __attribute__((__weak__))

ASAN_PRIVATE(lock_threads, "_ZN6__lsan18LockThreadRegistryEv");
ASAN_PRIVATE(unlock_threads, "_ZN6__lsan20UnlockThreadRegistryEv");
ASAN_PRIVATE(lock_allocator, "_ZN6__lsan13LockAllocatorEv");
ASAN_PRIVATE(unlock_allocator, "_ZN6__lsan15UnlockAllocatorEv");
ASAN_PRIVATE(lock_stacks, "_ZN11__sanitizer17StackDepotLockAllEv");
ASAN_PRIVATE(unlock_stacks, "_ZN11__sanitizer19StackDepotUnlockAllEv");

/* fork() takes these in the reverse order, which is the one in which ASan nests them. */
void asan_watch_forks(void)
{
	pthread_atfork(lock_stacks, unlock_stacks, unlock_stacks);
	pthread_atfork(lock_allocator, unlock_allocator, unlock_allocator);
	pthread_atfork(lock_threads, unlock_threads, unlock_threads);
}

#else

void asan_watch_forks(void)
{
}

#endif
