/* SPDX-License-Identifier: MIT */
/*
 * Values as text: 1.0, [1, 2], P { x: 1 }, T::Node(1, 2), {1: "a"}, null. Strings and chars are
 * quoted only inside a container. Nothing here recurses.
 */
#ifndef KLO_VALUE_FORMAT_H
#define KLO_VALUE_FORMAT_H

#include "heap/type.h"
#include "value/text.h"

#define FORMAT_NO_PRECISION (-1)

struct format_part {
	const struct klo_type *type;
	u64 value;     /* in slot form, borrowed */
	s64 precision; /* digits after the point of a float or decimal, or FORMAT_NO_PRECISION */
};

/* The string that joins the parts, or NULL. A long walk polls, and so can be cancelled. */
struct string *format_parts(struct klo_task *task, const struct format_part *parts, size_t count);

/* A value, as a container shows it. It fails only if the task is cancelled. */
int text_add_quoted(struct klo_task *task, struct text *text, const struct klo_type *type,
		    u64 value);

/* Raises `out_of_range` for a number or a char of the kind @from, which `as` cannot make a @to. */
int fail_cast(struct klo_task *task, u8 from, u64 value, u8 to) __cold;

#endif
