/* SPDX-License-Identifier: MIT */
/* Text that is written by chance, the same for one seed on every machine. */
#ifndef KLO_SELFTESTS_WRITER_H
#define KLO_SELFTESTS_WRITER_H

#include "base/vec.h"

struct writer {
	struct arena *arena;
	VEC(char) text;
	u64 random;
};

void writer_seed(struct writer *w, u64 seed);
u32 writer_below(struct writer *w, u32 limit);
bool writer_chance(struct writer *w, u32 percent);
__printf(2, 3) void writer_emit(struct writer *w, const char *format, ...);
/*
 * Writes one of @words, which have '|' between them, and returns what follows them. A word may start
 * with '<', so the list ends at the first '>'.
 */
const char *writer_one_of(struct writer *w, const char *words);
const char *writer_finish(struct writer *w);

/* For a generator whose writer is its member w. */
#define below(owner, limit) writer_below(&(owner)->w, limit)
#define chance(owner, percent) writer_chance(&(owner)->w, percent)
#define emit(owner, ...) writer_emit(&(owner)->w, __VA_ARGS__)

#endif
