// SPDX-License-Identifier: MIT
/* Moves address arithmetic to where it costs least: into cold blocks, or out of loops. */
#include "jit/machine.h"

/* The longest chain of instructions that each cold user makes again. */
#define MAX_REMADE 3

struct remaking {
	struct machine *m;
	u32 *hot_uses; /* by id */
	u8 *chain;     /* likewise: how many remade instructions lead from it to a user */
};

static bool is_remade(const struct remaking *r, const struct ir_ins *ins)
{
	return (ins->op == IR_ADD || ins->op == IR_SHL) && !ir_is_float(ins->type) &&
	       !node_of(r->m, ins->block)->cold && !r->hot_uses[ins->id] &&
	       r->chain[ins->id] < MAX_REMADE;
}

static bool is_cold_user(const struct machine *m, const struct ir_ins *ins)
{
	return node_of(m, ins->block)->cold && ins->op != IR_PHI;
}

/* Each user gets copies of its own. */
static void remake_operands(struct remaking *r, struct ir_ins *user)
{
	for (u32 i = 0; i < user->argc; i++) {
		if (!is_remade(r, user->args[i]))
			continue;
		user->args[i] = ir_insert(user->block, user, ir_ins_copy(r->m->fn, user->args[i]));
		remake_operands(r, user->args[i]);
	}
}

void machine_sink_to_cold(struct machine *m)
{
	struct remaking r = { m, ir_count_uses(m->fn),
			      arena_array(m->arena, u8, m->fn->value_count) };

	for_each_node_reverse(node, m)
	{
		ir_for_each_ins_reverse(ins, node->ir) {
			bool remade = is_remade(&r, ins);

			for (u32 i = 0; (remade || is_cold_user(m, ins)) && i < ins->argc; i++) {
				u32 id = ins->args[i]->id;

				r.hot_uses[id]--;
				r.chain[id] =
					max(r.chain[id], (u8)(remade ? r.chain[ins->id] + 1 : 0));
			}
		}
	}
	for_each_node(node, m) ir_for_each_ins(ins, node->ir) if (is_cold_user(m, ins))
		remake_operands(&r, ins);
}

static struct ir_block *outermost_loop_without(const struct ir_block *block,
					       const struct ir_ins *value)
{
	struct ir_block *found = NULL;

	for (struct ir_block *loop = block->loop; loop; loop = loop->outer_loop) {
		if (value->block && value->block->order >= loop->order)
			break;
		found = loop;
	}
	return found;
}

/* Before a loop, adds an access's offset to a base that the loop does not change. */
static void hoist_offset(struct ir_function *fn, struct ir_ins *access, struct ir_ins **last_sums)
{
	u32 first = access->op == IR_STORE;
	struct ir_ins *whole = access->args[first], *base = whole, *sum;
	bool has_index = access->argc > first + 1;
	struct ir_block *loop;

	if (!has_index) {
		if (whole->op != IR_ADD || whole->block != access->block ||
		    whole->args[1]->op == IR_CONST)
			return;
		base = whole->args[0];
	}
	loop = outermost_loop_without(access->block, base);
	if (!loop || !access->imm || base->op == IR_FRAME)
		return;
	if (!has_index) {
		ir_add_arg(fn, access, whole->args[1]);
		access->scale = 0;
	}
	sum = last_sums[base->id];
	if (!sum || sum->args[1]->imm != access->imm || sum->block != loop->idom) {
		sum = ir_ins_new(fn, IR_ADD, IR_INT, 2,
				 (struct ir_ins *[]){ base, ir_const(fn, IR_INT, access->imm) });
		last_sums[base->id] = ir_insert(loop->idom, loop->idom->last, sum);
	}
	access->args[first] = sum;
	access->imm = 0;
}

void machine_hoist_offsets(struct machine *m)
{
	struct ir_function *fn = m->fn;
	struct ir_ins **last_sums = arena_array(fn->arena, struct ir_ins *, fn->value_count);

	ir_for_each_block(block, fn)
		ir_for_each_ins(ins, block)
			if ((ins->op == IR_LOAD || ins->op == IR_STORE) && block->loop &&
			    !node_of(m, block)->cold)
				hoist_offset(fn, ins, last_sums);
}
