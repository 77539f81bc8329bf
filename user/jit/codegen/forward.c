// SPDX-License-Identifier: MIT
/* A word that was just loaded or stored is not loaded again, as a length is from one pop to the next. */
#include "jit/machine.h"

#define MAX_DISTANCE 16

/* The one that always runs just before, or NULL. */
static struct ir_ins *previous(const struct ir_ins *ins)
{
	const ir_blocks *preds = &ins->block->preds;

	return ins->prev ?: preds->count == 1 ? preds->items[0]->last : NULL;
}

/* The word that @other loads or stores, if that is the one that @load wants. */
static struct ir_ins *word_of(struct ir_ins *other, const struct ir_ins *load)
{
	struct ir_ins *word;

	if (other->op != IR_LOAD && other->op != IR_STORE)
		return NULL;
	word = other->op == IR_STORE ? other->args[0] : other;
	if (*access_base(other) != *access_base(load) ||
	    access_index(other) != access_index(load) || other->scale != load->scale ||
	    other->imm != load->imm || access_bytes(other) != sizeof(u64) ||
	    ir_is_float(word->type) != ir_is_float(load->type))
		return NULL;
	return word;
}

static struct ir_ins *known_word(struct ir_ins *load)
{
	struct ir_ins *ins = load, *word = NULL;

	for (u32 distance = 0; !word && distance < MAX_DISTANCE && (ins = previous(ins));
	     distance++) {
		if ((ins->flags & IR_ORDERED) || ins->op == IR_TRY_LOCK)
			break;
		word = word_of(ins, load);
		if (ir_is(ins, IR_EFFECT))
			break;
	}
	return word;
}

void machine_forward_words(struct machine *m)
{
	bool changed = false;

	for_each_node(node, m) {
		ir_for_each_ins_safe(ins, node->ir) {
			struct ir_ins *word;

			if (changed)
				ir_resolve_args(ins);
			if (ins->op != IR_LOAD || (ins->flags & IR_ORDERED) ||
			    access_bytes(ins) != sizeof(u64))
				continue;
			word = known_word(ins);
			if (word && word->block) {
				ir_replace(ins, word);
				changed = true;
			}
		}
	}
	if (changed)
		ir_resolve(m->fn);
}
