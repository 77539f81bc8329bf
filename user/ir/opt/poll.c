// SPDX-License-Identifier: MIT
/*
 * A task polls in each round of a loop, and before a frame's first call of a script, which is also
 * the check of the stack. A path that does neither, such as a recursion's base case, has no poll.
 *
 * A small loop that counts up to a bound runs in strips, and polls only between them: its one test
 * is then of the strip's end.
 */
#include "ir/opt/opt.h"

#define STRIP_MASK 4095
#define LARGEST_STRIP_BODY 48

static void poll_before(struct ir_function *fn, struct ir_ins *ins, u32 site)
{
	struct ir_builder b = { fn, ins->block, ins, site };

	ir_emit_args(&b, IR_POLL, IR_VOID, 0, NULL);
}

static bool calls_script(const struct ir_ins *ins)
{
	return ins->op == IR_CALL_BODY || ins->op == IR_CALL_CLOSURE;
}

/* An innermost loop whose every round is short. A cold call of a script gets its own poll. */
static bool is_small(const struct ir_function *fn, const struct ir_block *header)
{
	u32 size = 0;

	for (const struct ir_block *block = header; block && ir_in_loop(block, header);
	     block = ir_next_block(fn, block)) {
		if (block->loop != header)
			return false;
		ir_for_each_ins(ins, block)
			size += block->cold ? 0 : ir_is(ins, IR_CALLS) ? LARGEST_STRIP_BODY : 1;
	}
	return size <= LARGEST_STRIP_BODY;
}

/* Is @header just its phis and "while count < bound", with a count that steps by 1? */
static bool counts_up(const struct ir_block *header, u32 back_edge)
{
	const struct ir_ins *test = header->last, *count = test->args[0], *step;

	if (test->cond != IR_LT || count->op != IR_PHI || count->block != header ||
	    count->type != IR_INT || header->succs.items[0]->loop != header ||
	    header->succs.items[1]->loop == header)
		return false;
	step = count->args[back_edge];
	return step->op == IR_ADD && step->args[0] == count && ir_is_const(step->args[1], 1) &&
	       (!test->args[1]->block || test->args[1]->block->loop != header);
}

static struct ir_ins *strip_end(struct ir_builder *b, struct ir_ins *from, struct ir_ins *bound)
{
	struct ir_ins *end = from->op == IR_CONST ? ir_int(b, from->imm | STRIP_MASK) :
						    ir_binary_imm(b, IR_OR, from, STRIP_MASK);

	return ir_select(b, IR_LT, bound, end, bound, end);
}

static void cut_into_strips(struct ir_function *fn, struct ir_block *header, u32 entry)
{
	struct ir_ins *test = header->last, *count = test->args[0], *bound = test->args[1];
	struct ir_ins *end = ir_ins_new(fn, IR_PHI, IR_INT, header->preds.count, NULL);
	struct ir_builder b = ir_before(fn, header->preds.items[entry]->last);
	struct ir_block *between, *more;

	end->args[entry] = strip_end(&b, count->args[entry], bound);
	end->args[!entry] = test->args[1] = end;

	between = ir_split_edge(fn, header, 1);
	b = (struct ir_builder){ fn, between, NULL, test->site };
	more = ir_side_block(&b, true);
	ir_remove(between->last);
	ir_emit(&b, IR_BRANCH, IR_VOID, count, bound)->cond = IR_GE;
	ir_add_edge(fn, between, more);

	b.block = more;
	ir_emit_args(&b, IR_POLL, IR_VOID, 0, NULL);
	ir_for_each_phi(phi, header)
		ir_add_arg(fn, phi, phi);
	ir_add_arg(fn, end, strip_end(&b, ir_offset(&b, count, 1), bound));
	ir_insert(header, header->first, end);
	ir_jump(&b, header);
}

/* Returns whether each round polls. */
static bool poll_loop(struct ir_function *fn, struct ir_block *header)
{
	const struct ir_ins *test = header->last, *from;
	u32 entry = header->preds.items[0]->order >= header->order;

	if (test->op != IR_BRANCH || ir_block_body(header) != test || header->preds.count != 2 ||
	    header->preds.items[entry]->succs.count > 1 || !counts_up(header, !entry) ||
	    !is_small(fn, header)) {
		poll_before(fn, ir_block_body(header), test->site);
		return true;
	}
	from = test->args[0]->args[entry];
	if (from->op != IR_CONST || test->args[1]->op != IR_CONST ||
	    test->args[1]->imm > (from->imm | STRIP_MASK))
		cut_into_strips(fn, header, entry);
	return false;
}

static bool poll_first_call(struct ir_function *fn, struct ir_block *block)
{
	ir_for_each_ins(ins, block) {
		struct ir_ins *first = ins;

		if (!calls_script(ins))
			continue;
		/* What is put into the frame for the call is no root until the call. */
		while (first->prev && first->prev->op == IR_SLOT_INIT)
			first = first->prev;
		poll_before(fn, first, ins->site);
		return true;
	}
	return false;
}

bool ir_insert_polls(struct ir_function *fn)
{
	bool *polled = arena_array(fn->arena, bool, fn->block_count);
	u32 count = fn->blocks.count;

	for (u32 i = 0; i < count && !fn->is_entry; i++) {
		struct ir_block *block = fn->blocks.items[i];

		polled[block->id] = (block->loop == block && poll_loop(fn, block)) ||
				    (block->idom && polled[block->idom->id]) ||
				    poll_first_call(fn, block);
	}
	if (fn->blocks.count > count)
		ir_analyze(fn);
	return true;
}
