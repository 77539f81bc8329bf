/* SPDX-License-Identifier: MIT */
/*
 * Checks an encoder against GNU binutils: objdump must read our bytes just as it reads what the
 * assembler makes of the text that we meant.
 */
#ifndef KLO_SELFTESTS_JIT_BINUTILS_H
#define KLO_SELFTESTS_JIT_BINUTILS_H

#include <stdio.h>

#include "jit/assembler.h"

struct comparison {
	struct arena arena;
	struct assembler as;
	FILE *source;
	char *text;
	size_t text_size;
};

void comparison_start(struct comparison *c, const struct target *target);
/* Adds a line for the assembler. */
void meant(struct comparison *c, const char *format, ...) __printf(2, 3);
/* Prints the first difference. Returns whether there was none, in at least @at_least instructions. */
bool comparison_finish(struct comparison *c, u32 at_least);

#endif
