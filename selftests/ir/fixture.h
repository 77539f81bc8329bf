/* SPDX-License-Identifier: MIT */
#ifndef KLO_SELFTESTS_IR_FIXTURE_H
#define KLO_SELFTESTS_IR_FIXTURE_H

#include "ir/build.h"

/* An empty function of one block. With no place to jump to, running out of memory fails the test. */
static inline struct ir_builder test_function(struct arena *arena)
{
	struct ir_function *fn = ir_function_new(arena, "test");

	return (struct ir_builder){ .fn = fn, .block = ir_block_new(fn) };
}

/* Numbers near the ends of each width, where arithmetic goes wrong. */
static inline s64 edge_number(u64 *state)
{
	u64 bits = *state = *state * 6364136223846793005 + 1442695040888963407;
	u64 near = BIT(bits >> 58) + (bits >> 32 & 7) - 4;

	if (bits >> 56 & 1)
		near = (bits ^ bits << 29) >> (bits >> 48 & 63);
	return (s64)(bits >> 57 & 1 ? -near : near);
}

#endif
