// SPDX-License-Identifier: MIT
/*
 * Scalar promotion. A number in a cell that a loop both reads and writes is read once, before the
 * loop, and then kept in a register. Each store stays, so the cell is right wherever the loop ends
 * or fails.
 */
#include "ir/opt/loop/loop.h"

#define MOST_CACHED 6

struct cached {
	const struct ir_ins *load;
	bool is_stored, is_spoilt;
};

static bool is_cell_access(const struct ir_ins *ins)
{
	return (ins->op == IR_SLOT_LOAD || ins->op == IR_SLOT_STORE) && (ins->flags & IR_IN_CELL);
}

static bool is_access_to(const struct ir_ins *ins, const struct cached *cell)
{
	return is_cell_access(ins) && ir_same(ins->args[0], cell->load->args[0]);
}

static u32 find_cells(const struct loop *loop, struct cached *cells)
{
	u32 count = 0;

	loop_for_each_ins(ins, block, loop) {
		bool is_new = ins->op == IR_SLOT_LOAD && is_cell_access(ins) &&
			      ins->type != IR_REF && !block->cold &&
			      !loop_defines(loop, ins->args[0]) && !ir_is_const(ins->args[0], 0);

		for (u32 i = 0; is_new && i < count; i++)
			is_new = !is_access_to(ins, &cells[i]);
		if (is_new && count < MOST_CACHED)
			cells[count++] = (struct cached){ .load = ins };
	}
	return count;
}

static void note_changes(const struct loop *loop, struct cached *cell)
{
	loop_for_each_ins(ins, block, loop) {
		if (!(ir_clobbered_classes(ins) & BIT(ir_slot_class(cell->load))))
			continue;
		if (is_access_to(ins, cell))
			cell->is_stored = true;
		else if (!is_cell_access(ins) || ins->args[0]->op != IR_CONST ||
			 cell->load->args[0]->op != IR_CONST)
			cell->is_spoilt = true;
	}
}

static void cache(struct ir_function *fn, const struct loop *loop, const struct cached *cell,
		  u32 variable)
{
	struct ir_builder b = ir_before(fn, loop->header->preds.items[loop_entry(loop)]->last);
	struct ir_ins *first = ir_insert(b.block, b.before, ir_ins_copy(fn, cell->load));
	const struct cached before = { .load = first };

	ir_emit(&b, IR_VAR_SET, IR_VOID, first)->imm = variable;
	loop_for_each_ins(ins, block, loop) {
		if (!is_access_to(ins, &before))
			continue;
		if (ins->op == IR_SLOT_STORE) {
			b = ir_before(fn, ins);
			ir_emit(&b, IR_VAR_SET, IR_VOID, ins->args[1])->imm = variable;
		} else {
			*ins = (struct ir_ins){ .op = IR_VAR_GET,
						.type = ins->type,
						.id = ins->id,
						.imm = variable,
						.block = block,
						.prev = ins->prev,
						.next = ins->next };
		}
	}
}

bool ir_cache_cells(struct ir_function *fn)
{
	loop_list loops = ir_innermost_loops(fn);
	u32 variables = 0;

	vec_for_each(loop, &loops) {
		struct cached cells[MOST_CACHED];
		u32 count = loop_calls(loop) ? 0 : find_cells(loop, cells);

		for (u32 i = 0; i < count; i++)
			note_changes(loop, &cells[i]);
		for (u32 i = 0; i < count; i++)
			if (cells[i].is_stored && !cells[i].is_spoilt)
				cache(fn, loop, &cells[i], variables++);
	}
	if (variables) {
		ir_build_ssa(fn, variables);
		ir_simplify(fn);
	}
	return variables;
}
