/* SPDX-License-Identifier: MIT */
/* Innermost loops, for the passes that copy them. Private to user/ir/opt/loop. */
#ifndef KLO_IR_OPT_LOOP_LOOP_H
#define KLO_IR_OPT_LOOP_LOOP_H

#include "ir/opt/opt.h"

/* About the most instructions that run between two polls. */
#define WORK_BETWEEN_POLLS (128U << 10)

/* A loop with no other inside it, which hot code enters by one edge. */
struct loop {
	struct ir_block **blocks; /* in order, so the header first */
	u32 count;
	u32 size; /* in instructions */
	struct ir_block *header;
};

typedef VEC(struct loop) loop_list;

/* They stay right while other loops are changed. */
loop_list ir_innermost_loops(struct ir_function *fn);
/* The index of the header's predecessor that is outside the loop. */
u32 loop_entry(const struct loop *loop);
/* Whether its hot code makes a call. */
bool loop_calls(const struct loop *loop);

/* By header id: an address leaves the loop, so that a copy would bring it to a phi. */
bool *loop_find_leaks(struct ir_function *fn);

static inline bool loop_defines(const struct loop *loop, const struct ir_ins *value)
{
	return value->block && value->block->loop == loop->header;
}

#define loop_for_each_ins(ins, block, loop)                                 \
	for (struct ir_block * block, **_at = (loop)->blocks;               \
	     _at < (loop)->blocks + (loop)->count && (block = *_at); _at++) \
		ir_for_each_ins(ins, block)

#endif
