/* SPDX-License-Identifier: MIT */
#ifndef KLO_SELFTESTS_GENERATE_H
#define KLO_SELFTESTS_GENERATE_H

#include "base/arena.h"

/*
 * One file that runs the programs of the seeds from @first on, each after a line with its seed.
 * A program is well typed, ends, makes no cycle, and prints the same on every run.
 */
const char *generate_programs(struct arena *arena, u64 first, u64 count);
/* The same for programs that pass closures around, each in records and containers of its own. */
const char *generate_closure_programs(struct arena *arena, u64 first, u64 count);

#endif
