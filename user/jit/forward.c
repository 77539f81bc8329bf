// SPDX-License-Identifier: MIT
/* A word that was just stored is not loaded again, as the length is when one pop follows another. */
#include "jit/machine.h"

#define MAX_DISTANCE 16

/* The one that always runs just before, or NULL. */
static const struct ir_ins *previous(const struct ir_ins *ins)
{
	const ir_blocks *preds = &ins->block->preds;

	return ins->prev ?: preds->count == 1 ? preds->items[0]->last : NULL;
}

static bool same_place(const struct ir_ins *load, const struct ir_ins *store)
{
	return *access_base(store) == *access_base(load) &&
	       access_index(store) == access_index(load) && store->scale == load->scale &&
	       store->imm == load->imm && access_bytes(store) == sizeof(u64) &&
	       ir_is_float(store->args[0]->type) == ir_is_float(load->type);
}

static struct ir_ins *stored_word(const struct ir_ins *load)
{
	const struct ir_ins *ins = load;

	for (u32 distance = 0; distance < MAX_DISTANCE && (ins = previous(ins)); distance++) {
		if ((ins->flags & IR_ORDERED) || ins->op == IR_TRY_LOCK)
			break;
		if (ir_is(ins, IR_EFFECT))
			return ins->op == IR_STORE && same_place(load, ins) ? ins->args[0] : NULL;
	}
	return NULL;
}

void machine_forward_words(struct machine *m)
{
	bool changed = false;

	for_each_node(node, m) {
		ir_for_each_ins_safe(ins, node->ir) {
			struct ir_ins *word;

			if (ins->op != IR_LOAD || (ins->flags & IR_ORDERED) ||
			    access_bytes(ins) != sizeof(u64))
				continue;
			word = stored_word(ins);
			if (word && word->block) {
				ir_replace(ins, word);
				changed = true;
			}
		}
	}
	if (changed)
		ir_resolve(m->fn);
}
