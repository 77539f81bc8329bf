// SPDX-License-Identifier: MIT
/* Brings loads of neighbouring words together, so that the emitter finds them as a pair. */
#include "jit/machine.h"

/* A load that moves up keeps a register busy for longer. */
#define MAX_DISTANCE 24

static bool is_plain_word(const struct ir_ins *access)
{
	return !access_index(access) && access_bytes(access) == sizeof(u64) &&
	       !(access->flags & IR_ORDERED);
}

static bool is_neighbour(const struct ir_ins *load, const struct ir_ins *other)
{
	return other->op == IR_LOAD && is_plain_word(other) && other->args[0] == load->args[0] &&
	       ir_is_float(other->type) == ir_is_float(load->type) &&
	       (other->imm == load->imm + 8 || other->imm == load->imm - 8);
}

/* A check may be what makes a later load safe. An overflow never is. */
static bool is_barrier(const struct ir_ins *ins)
{
	return ins->op == IR_CHECK || (ins->flags & IR_ORDERED) ||
	       (ir_is(ins, IR_EFFECT) && ins->op != IR_STORE);
}

/* Returns the load that it put after @load, or NULL. */
static struct ir_ins *fetch_neighbour(struct ir_ins *load)
{
	bool overwritten[2] = {}; /* the word before, and the word after */
	u32 distance = 0;

	for (struct ir_ins *ins = load->next; ins && distance++ < MAX_DISTANCE && !is_barrier(ins);
	     ins = ins->next) {
		if (ins->op == IR_STORE) {
			if (!is_plain_word(ins) || ins->args[1] != load->args[0])
				return NULL;
			overwritten[0] |= ins->imm > load->imm - 16 && ins->imm < load->imm;
			overwritten[1] |= ins->imm > load->imm && ins->imm < load->imm + 16;
		} else if (is_neighbour(load, ins) && !overwritten[ins->imm > load->imm]) {
			ir_remove(ins);
			return ir_insert(load->block, load->next, ins);
		}
	}
	return NULL;
}

void machine_pair_loads(struct machine *m)
{
	if (!m->target->pairs_loads)
		return;
	for_each_node(node, m)
		ir_for_each_ins(ins, node->ir)
			if (ins->op == IR_LOAD && is_plain_word(ins) && !node->cold)
				ins = fetch_neighbour(ins) ?: ins;
}
