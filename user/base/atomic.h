/* SPDX-License-Identifier: MIT */
/*
 * Every access to memory that another task may touch goes through these, so that each names its
 * ordering and a model checker can stand in for them all.
 */
#ifndef KLO_BASE_ATOMIC_H
#define KLO_BASE_ATOMIC_H

#define RELAXED __ATOMIC_RELAXED
#define ACQUIRE __ATOMIC_ACQUIRE
#define RELEASE __ATOMIC_RELEASE
#define ACQ_REL __ATOMIC_ACQ_REL
#define SEQ_CST __ATOMIC_SEQ_CST

#define load_relaxed(p) __atomic_load_n(p, RELAXED)
#define load_acquire(p) __atomic_load_n(p, ACQUIRE)
#define store_relaxed(p, v) __atomic_store_n(p, v, RELAXED)
#define store_release(p, v) __atomic_store_n(p, v, RELEASE)
#define exchange(p, v, order) __atomic_exchange_n(p, v, order)
#define fetch_add(p, v, order) __atomic_fetch_add(p, v, order)
#define fetch_sub(p, v, order) __atomic_fetch_sub(p, v, order)
#define fetch_or(p, v, order) __atomic_fetch_or(p, v, order)
#define fetch_and(p, v, order) __atomic_fetch_and(p, v, order)
#define fence(order) __atomic_thread_fence(order)

/* load_relaxed(@p) == @v, of a whole word. GCC would load it into a register first. */
#if defined(__x86_64__) && !defined(__CHECKER__)
#define load_equals(p, v)                                                               \
	({                                                                              \
		_Bool _equals;                                                          \
		__asm__ volatile("cmpq %2, %1" : "=@cce"(_equals) : "m"(*(p)), "r"(v)); \
		_equals;                                                                \
	})
#else
#define load_equals(p, v) (load_relaxed(p) == (v))
#endif

/* On failure, *@expected receives what was found, with the load half of @order. */
#define try_cmpxchg(p, expected, v, order)                         \
	__atomic_compare_exchange_n(p, expected, v, false, order,  \
				    (order) == RELEASE ? RELAXED : \
				    (order) == ACQ_REL ? ACQUIRE : \
							 (order))

/*
 * Keeps program order in the compiler. That is all that a kill needs, since a dead task's stores
 * all land, and it is the light side of the asymmetric barrier.
 */
#define barrier() __atomic_signal_fence(SEQ_CST)

#if defined(__x86_64__)
#define cpu_relax() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define cpu_relax() ({ __asm__ volatile("isb" ::: "memory"); })
#endif

/* Compilers emit PREFETCHW only for a named CPU, though every x86-64 one takes it. */
#ifdef __x86_64__
#define prefetch_to_write(address) __asm__ volatile("prefetchw (%0)" : : "r"(address))
#else
#define prefetch_to_write(address) __builtin_prefetch((const void *)(address), 1)
#endif

#endif
