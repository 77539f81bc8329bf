/* SPDX-License-Identifier: MIT */
/* Shows a place in source text, for compile errors and stack traces alike. */
#ifndef KLO_BASE_DIAG_H
#define KLO_BASE_DIAG_H

#include <stdio.h>

#include "base/base.h"

struct diag_line {
	u32 number;	  /* from 1 */
	u32 column;	  /* from 1, in characters */
	const char *text; /* with no line end and no NUL */
	u32 length;
	u32 offset; /* of the place in @text */
};

/* Finds byte @offset of a file's @length bytes, in time proportional to @length. */
struct diag_line diag_find_line(const char *text, u32 length, u32 offset);

/* Writes @text with a stand-in for whatever a terminal would act on, or is not UTF-8. */
void diag_write_text(FILE *out, const char *text, size_t length);

/*
 * Writes the line, or a part of a long one, and under it a caret for each character in the @length
 * bytes from its place, and at least one.
 */
void diag_write_excerpt(FILE *out, const struct diag_line *line, u32 length);

#endif
