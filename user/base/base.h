/* SPDX-License-Identifier: MIT */
/* Fixed-width types and the small macros that every folder uses. */
#ifndef KLO_BASE_BASE_H
#define KLO_BASE_BASE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define noinline __attribute__((__noinline__))
#define fallthrough __attribute__((__fallthrough__))
#define __cold __attribute__((__cold__))
#define __printf(string, first) __attribute__((__format__(__printf__, string, first)))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1ULL << (n))
#define DIV_ROUND_UP(x, unit) (((x) + (unit)-1) / (unit))
/* @alignment is a power of two. */
#define ALIGN_UP(x, alignment) (((x) + (alignment)-1) & ~((__typeof__(x))(alignment)-1))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define min(a, b)                                  \
	({                                         \
		__auto_type _min_a = (a);          \
		__auto_type _min_b = (b);          \
		_min_a < _min_b ? _min_a : _min_b; \
	})
#define max(a, b)                                  \
	({                                         \
		__auto_type _max_a = (a);          \
		__auto_type _max_b = (b);          \
		_max_a > _max_b ? _max_a : _max_b; \
	})
#define swap(a, b)                       \
	do {                             \
		__auto_type _swap = (a); \
		(a) = (b);               \
		(b) = _swap;             \
	} while (0)

/* Keeps two fields out of one cache line on every supported CPU, whose lines are 64 or 128 bytes. */
#define CACHE_LINE_MAX 128
#define __cacheline_aligned __attribute__((__aligned__(CACHE_LINE_MAX)))

/* The 8 bytes at any address. */
static inline u64 word_at(const char *bytes)
{
	u64 word;

	__builtin_memcpy(&word, bytes, sizeof(word));
	return word;
}

#endif
