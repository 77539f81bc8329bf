// SPDX-License-Identifier: MIT
/* Address arithmetic that only cold blocks use moves into them. */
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

	for_each_node_reverse(node, m) {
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
	for_each_node(node, m)
		ir_for_each_ins(ins, node->ir)
			if (is_cold_user(m, ins))
				remake_operands(&r, ins);
}
