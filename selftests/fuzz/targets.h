/* SPDX-License-Identifier: MIT */
/*
 * What the fuzzers drive: scripts/fuzz under libFuzzer, and mutate_test.c from a seed. Each target
 * takes any bytes, returns whether they were accepted, and aborts if the product breaks a promise.
 */
#ifndef KLO_SELFTESTS_FUZZ_TARGETS_H
#define KLO_SELFTESTS_FUZZ_TARGETS_H

#include <stdio.h>
#include <stdlib.h>

#include "front/tree.h"

#define REQUIRE(condition)                                                                  \
	do {                                                                                \
		if (!(condition)) {                                                         \
			fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                            \
		}                                                                           \
	} while (0)

/* Compiles a program as far as machine code, and does not run it. */
bool fuzz_source(const u8 *data, size_t size);
/* Joins a foreign, damaged or truncated run in $KLOSURE_DIR. */
bool fuzz_run_file(const u8 *data, size_t size);

/* Requires what front/tree.h promises. */
void require_sound_tree(const struct tree *tree);

#endif
