/* SPDX-License-Identifier: MIT */
/* A second grammar, for loops over arrays that make no calls, at the edges of their ranges. */
#ifndef KLO_SELFTESTS_LOOPS_H
#define KLO_SELFTESTS_LOOPS_H

#include <stddef.h>

#define RULE(...) ((const char *const[]){ __VA_ARGS__, NULL })

/*
 * In a phrase, `@` and a letter stand for a phrase of that rule, and `#` for the program's seed.
 * Each rule ends with NULL. Rule K gives a function and the statements that call it.
 */
extern const char *const *const loop_rules[128];

extern const char loop_prelude[];

#endif
