// SPDX-License-Identifier: MIT
/*
 * A loop's next value is computed as late as can be. The old one is then done with, and the two
 * share a register with no move.
 */
#include "jit/machine.h"

/* Where a value is first needed, if that one place comes before all its other uses. */
struct first_use {
	struct ir_ins *user;
	bool is_wanted;
};

static void mark_next_values(struct machine *m, struct first_use *uses)
{
	for_each_node(node, m) {
		ir_for_each_phi(phi, node->ir) {
			for (u32 i = 0; node->loop == node && i < phi->argc; i++) {
				const struct ir_ins *next = phi->args[i];

				uses[next->id].is_wanted |=
					next->block && next->block->loop == node->ir &&
					(next->op == IR_ADD || next->op == IR_SUB);
			}
		}
	}
}

static void note_use(struct first_use *use, struct ir_ins *user)
{
	struct ir_block *above = use->user ? use->user->block : NULL;

	if (!use->is_wanted)
		return;
	if (!above)
		use->user = user;
	else if (!ir_dominates(above, user->block))
		use->is_wanted = false;
}

static void find_first_uses(struct machine *m, struct first_use *uses)
{
	for_each_node(node, m) {
		ir_for_each_ins(ins, node->ir) {
			for (u32 i = 0; ins->op != IR_PHI && i < ins->argc; i++)
				note_use(&uses[ins->args[i]->id], ins);
			for (u32 i = 0; ins->roots && i < ins->roots->count; i++)
				note_use(&uses[ins->roots->values[i]->id], ins);
		}
		vec_for_each(succ, &node->ir->succs) {
			u32 index =
				(*succ)->first->op == IR_PHI ? ir_pred_index(*succ, node->ir) : 0;

			ir_for_each_phi(phi, *succ)
				note_use(&uses[phi->args[index]->id], node->ir->last);
		}
	}
}

/* Of its operands, only the phi is meant to stay live for longer. */
static bool gains_from_delay(const struct ir_ins *next, const struct ir_ins *user)
{
	if (user->block == next->block)
		return next->args[1]->op == IR_CONST || ir_is(user, IR_ENDS);
	return next->args[1]->op == IR_CONST && user->block->loop == next->block->loop &&
	       user->op != IR_JUMP;
}

void machine_delay_steps(struct machine *m)
{
	struct first_use *uses;

	if (!m->has_loops)
		return;
	uses = arena_array(m->arena, struct first_use, m->fn->value_count);
	mark_next_values(m, uses);
	find_first_uses(m, uses);
	for_each_node(node, m) {
		ir_for_each_ins_safe(ins, node->ir) {
			struct first_use *use = &uses[ins->id];

			if (!use->is_wanted || !use->user || !gains_from_delay(ins, use->user))
				continue;
			use->is_wanted = false;
			ir_remove(ins);
			ir_insert(use->user->block, use->user, ins);
		}
	}
}
