/* SPDX-License-Identifier: MIT */
/*
 * The pattern of a closure: its function, and the patterns of the closures that it has captured.
 * Captures never change, so code that is made for a pattern needs no test once a closure matches.
 */
#ifndef KLO_IR_PATTERN_H
#define KLO_IR_PATTERN_H

#include "ir/ir.h"
#include "run/code.h"

#define PATTERN_NODES 128

/* A pattern is an array of these in preorder, with no padding. What lies too deep is left out. */
struct closure_pattern {
	const struct function *function;
	u32 capture; /* which of its parent's it is */
	u32 size;    /* in nodes, itself included */
};

/* Fills at most PATTERN_NODES. Only closures of @closure's own module are in it. */
void pattern_of_closure(struct klo_task *task, const struct closure *closure,
			struct closure_pattern *pattern);

/* The same for a loop's operands, as if it had captured them. Its root's @capture is its body. */
void pattern_of_loop(struct klo_task *task, const struct osr_request *request,
		     struct closure_pattern *pattern);

static inline bool pattern_is_of_loop(const struct closure_pattern *pattern)
{
	return pattern->capture;
}

/* NULL if the pattern says nothing of that capture. */
const struct closure_pattern *pattern_of_capture(const struct closure_pattern *pattern,
						 u32 capture);

#endif
