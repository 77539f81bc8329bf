/* SPDX-License-Identifier: MIT */
/*
 * A third grammar, in the form of loops.h, for containers that functions change through `inout`.
 * Each step is taken twice: on a cell, in a block that may be undone, and on a plain variable. The
 * program exits with an error unless both, and whatever each has kept, stay equal.
 */
#ifndef KLO_SELFTESTS_DESKS_H
#define KLO_SELFTESTS_DESKS_H

extern const char *const *const desk_rules[128];

extern const char desk_prelude[];

#endif
