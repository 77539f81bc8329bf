// SPDX-License-Identifier: MIT
/*
 * Slots that only this function can reach become SSA values: variables in the frame, and cells that
 * no closure, call or lock block is given. Such a cell dies with the frame, so no undo of it could
 * be seen.
 *
 * Where a call is given a variable's address, the value is put into the frame just for that call.
 * So a frame owns a reference only during a call that has it as an operand.
 */
#include "ir/opt/opt.h"

struct word {
	u8 type, width;
	u32 offset;
};

struct slot {
	struct ir_ins *frame;
	struct word words[IR_MAX_RESULTS];
	u32 first_variable;
	bool escapes;
	bool gains; /* it is used for more than a call */
};

struct promotion {
	struct ir_function *fn;
	struct slot **slots; /* by id */
	u32 known_values;
	u32 variables;
};

static struct slot *slot_of(struct promotion *p, struct ir_ins *value)
{
	struct slot **slot;

	if (value->op == IR_ADD && value->args[0]->op == IR_FRAME)
		value = value->args[0];
	if (value->id >= p->known_values)
		return NULL;
	slot = &p->slots[value->id];
	if (!*slot &&
	    (value->op == IR_NEW_CELL || (value->op == IR_FRAME && (value->flags & IR_VARIABLE)))) {
		*slot = arena_new(p->fn->arena, struct slot);
		(*slot)->frame = value->op == IR_FRAME ? value : NULL;
		(*slot)->first_variable = p->variables;
		p->variables += value->op == IR_FRAME ? IR_MAX_RESULTS : 1;
	}
	return *slot;
}

static struct slot *promoted(struct promotion *p, struct ir_ins *value)
{
	struct slot *slot = slot_of(p, value);

	return slot && slot->gains && !slot->escapes ? slot : NULL;
}

static bool is_slot_op(const struct ir_ins *ins)
{
	return ir_is(ins, IR_ON_SLOT) && !ir_is(ins, IR_CALLS);
}

/* The operations of a cell's locked arm go when that arm does. */
static bool lets_cell_escape(const struct ir_ins *ins)
{
	if (ins->op == IR_BLOCK_BEGIN)
		return !(ins->flags & IR_GUARDED);
	return !ir_is(ins, IR_ON_SLOT | IR_ON_LOCK);
}

static u32 offset_of(const struct ir_ins *access)
{
	const struct ir_ins *base = access->args[0];

	return access->imm + (base->op == IR_ADD ? base->args[1]->imm : 0);
}

/* Words are numbered as they are first given a value. A new one has no type yet. */
static u32 word_of(const struct slot *slot, const struct ir_ins *access)
{
	u32 word = 0;

	while (word < IR_MAX_RESULTS - 1 && slot->words[word].type &&
	       slot->words[word].offset != offset_of(access))
		word++;
	return word;
}

static void note_use(struct promotion *p, struct ir_ins *ins, u32 operand)
{
	struct slot *slot = slot_of(p, ins->args[operand]);

	if (!slot)
		return;
	if (!slot->frame)
		slot->escapes |= lets_cell_escape(ins);
	if (ins->op == IR_SLOT_INIT)
		slot->words[word_of(slot, ins)] =
			(struct word){ ins->args[1]->type, ins->width, offset_of(ins) };
	/* What is left from an earlier time is only INIT, a call and TAKE, side by side. */
	if (ins->op == IR_SLOT_INIT ? !(ins->flags & IR_LENDS) :
	    ins->op == IR_SLOT_TAKE ? false :
				      !ir_is(ins, IR_CALLS))
		slot->gains = true;
}

static bool find_slots(struct promotion *p)
{
	bool any = false;

	ir_for_each_block(block, p->fn) {
		ir_for_each_ins(ins, block) {
			for (u32 i = 0; i < ins->argc; i++)
				note_use(p, ins, i);
			if (ins->op == IR_NEW_CELL) {
				slot_of(p, ins)->words[0].type = ins->args[0]->type;
				slot_of(p, ins)->gains = true;
			}
		}
	}
	for (u32 id = 0; id < p->known_values; id++)
		any |= p->slots[id] && p->slots[id]->gains && !p->slots[id]->escapes;
	return any;
}

static struct ir_ins *get(struct ir_builder *b, const struct slot *slot, u32 word)
{
	struct ir_ins *ins = ir_emit_args(b, IR_VAR_GET, slot->words[word].type, 0, NULL);

	ins->imm = slot->first_variable + word;
	return ins;
}

static struct ir_ins *set(struct ir_builder *b, const struct slot *slot, u32 word,
			  struct ir_ins *value)
{
	ir_emit(b, IR_VAR_SET, IR_VOID, value)->imm = slot->first_variable + word;
	return value;
}

static void promote_access(struct ir_function *fn, struct ir_ins *ins, const struct slot *slot)
{
	struct ir_builder b = ir_before(fn, ins);
	u32 word = word_of(slot, ins);
	struct ir_ins *value;

	switch (ins->op) {
	case IR_SLOT_INIT:
	case IR_SLOT_STORE:
		value = set(&b, slot, word, ins->args[1]);
		break;
	case IR_SLOT_UNIQUE:
	case IR_SLOT_CHANGED:
		value = ir_emit(&b, ins->op == IR_SLOT_UNIQUE ? IR_UNIQUE : IR_CHANGED, IR_REF,
				get(&b, slot, word));
		value->flags = ins->flags & (IR_RESIZES | IR_HAS_INOUT);
		set(&b, slot, word, value);
		break;
	default:
		value = get(&b, slot, word);
	}
	ir_replace(ins, value);
}

static void lend_to_call(struct ir_function *fn, struct ir_ins *call, u32 operand,
			 struct slot *slot)
{
	struct ir_builder before = ir_before(fn, call), after = ir_before(fn, call->next);

	if (call->flags & IR_IN_CELL) {
		call->flags &= ~IR_IN_CELL;
		call->args[operand] = ir_frame(fn, sizeof(u64));
		call->args[operand]->flags = IR_VARIABLE | IR_COUNTED;
	}
	while (after.before->op == IR_RESULT)
		after.before = after.before->next;
	for (u32 i = 0; i < IR_MAX_RESULTS && slot->words[i].type; i++) {
		struct ir_ins *frame = slot->frame ?: call->args[operand];
		struct ir_ins *init =
			ir_emit(&before, IR_SLOT_INIT, IR_VOID, frame, get(&before, slot, i));
		struct ir_ins *take = ir_emit(&after, IR_SLOT_TAKE, slot->words[i].type, frame);

		init->imm = take->imm = slot->words[i].offset;
		init->width = take->width = slot->words[i].width;
		init->flags = IR_LENDS;
		take->flags = call->op == IR_SLOT_CHANGE ? 0 : IR_NULLABLE;
		set(&after, slot, i, take);
	}
}

static void promote_ins(struct promotion *p, struct ir_ins *ins)
{
	struct ir_builder b = ir_before(p->fn, ins);
	struct slot *slot;

	if (ins->op == IR_NEW_CELL && (slot = promoted(p, ins)))
		set(&b, slot, 0, ins->args[0]);
	if (is_slot_op(ins) && (slot = promoted(p, ins->args[0])))
		promote_access(p->fn, ins, slot);
	for (u32 i = 0; ir_is(ins, IR_CALLS) && i < ins->argc; i++)
		if ((slot = promoted(p, ins->args[i])))
			lend_to_call(p->fn, ins, i, slot);
}

bool ir_promote(struct ir_function *fn)
{
	struct promotion p = { fn, arena_array(fn->arena, struct slot *, fn->value_count),
			       fn->value_count, 0 };

	if (!find_slots(&p))
		return false;
	ir_for_each_block(block, fn)
		if (block->last->op == IR_CELL_IS_PLAIN && promoted(&p, block->last->args[0]))
			ir_keep_only_edge(block, 0);
	ir_analyze(fn);
	ir_for_each_block(block, fn)
		ir_for_each_ins_safe(ins, block)
			if (ins->id < p.known_values)
				promote_ins(&p, ins);
	ir_build_ssa(fn, p.variables);
	ir_simplify(fn);
	return true;
}
