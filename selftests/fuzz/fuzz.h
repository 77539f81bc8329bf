/* SPDX-License-Identifier: MIT */
/*
 * What the targets of scripts/fuzz share. Each of source.c, run_file.c and saved_run.c is one: it
 * takes any bytes from libFuzzer, and aborts if the product breaks a promise.
 */
#ifndef KLO_SELFTESTS_FUZZ_FUZZ_H
#define KLO_SELFTESTS_FUZZ_FUZZ_H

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

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t room);

/* Requires what front/tree.h promises. */
void require_sound_tree(const struct tree *tree);

/* Changes a program in a way that often leaves it well-formed. Returns its size, at most @room. */
size_t mutate_program(char *text, size_t size, size_t room, unsigned int seed);

#endif
