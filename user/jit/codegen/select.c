// SPDX-License-Identifier: MIT
/* The part of instruction selection that is the same for every target. */
#include "jit/codegen/select.h"

#include <string.h>

#define MAX_FIXED_OPERANDS 6
/* Folding a load keeps its address's registers busy until its user, so the user must be near. */
#define MAX_LOAD_DELAY 8

static struct value *new_value(struct machine *m, const struct ir_ins *ins)
{
	struct value *value = arena_new(m->arena, struct value);

	value->ir = ins;
	value->node = ins->block ? node_of(m, ins->block) : NULL;
	value->is_float = ir_is_float(ins->type);
	value->reg = value->own_web.reg = value->own_web.hint = NO_REG;
	return value;
}

static struct value **constant_entry(struct machine *m, bool is_float, s64 bits)
{
	u32 mask = m->constant_capacity - 1;
	u64 hash = ((u64)bits ^ (u64)bits >> 32) * 0x9e3779b97f4a7c15;

	for (u32 i = hash >> 32;; i++) {
		struct value **entry = &m->constants[i & mask];

		if (!*entry || ((*entry)->ir->imm == bits && (*entry)->is_float == is_float))
			return entry;
	}
}

static void grow_constants(struct machine *m)
{
	struct value **old = m->constants;
	u32 old_capacity = m->constant_capacity;

	m->constant_capacity = old_capacity * 4 ?: 32;
	m->constants = arena_array(m->arena, struct value *, m->constant_capacity);
	for (u32 i = 0; i < old_capacity; i++)
		if (old[i])
			*constant_entry(m, old[i]->is_float, old[i]->ir->imm) = old[i];
}

struct value *machine_constant(struct machine *m, enum ir_type type, s64 bits)
{
	struct value **entry;

	if (type == IR_F32)
		bits = (u32)bits;
	if (m->constant_count >= m->constant_capacity / 2)
		grow_constants(m);
	entry = constant_entry(m, ir_is_float(type), bits);
	if (!*entry) {
		*entry = new_value(m, ir_const(m->fn, type, bits));
		m->constant_count++;
	}
	return *entry;
}

static struct value *value_of(struct machine *m, const struct ir_ins *ins)
{
	if (is_const(ins))
		return machine_constant(m, ins->type, ins->imm);
	if (!m->values[ins->id])
		m->values[ins->id] = new_value(m, ins);
	return m->values[ins->id];
}

static struct operand make_operand(struct value *value, enum need need)
{
	value->use_count += need != NEED_NOTHING;
	return (struct operand){ .value = value, .need = need, .where = INLINE };
}

static struct operand operand_for(struct machine *m, const struct ir_ins *ins, enum need need)
{
	if (ins->op == IR_TASK)
		return (struct operand){ .where = m->target->task };
	return make_operand(value_of(m, ins), need);
}

/* For calls, jumps and roots, which take a value from wherever it is. */
static struct operand loose_operand(struct machine *m, const struct ir_ins *ins)
{
	return operand_for(m, ins, ins->block ? NEED_EITHER : NEED_NOTHING);
}

static void add_operand(struct selector *s, struct operand operand)
{
	s->step->operands[s->step->arg_count++] = operand;
}

void use_register(struct selector *s, const struct ir_ins *value)
{
	add_operand(s, operand_for(s->m, value, NEED_REGISTER));
}

void use_either(struct selector *s, const struct ir_ins *value)
{
	bool has_place = value->block || ir_is_float(value->type);

	add_operand(s, operand_for(s->m, value, has_place ? NEED_EITHER : NEED_REGISTER));
}

void use_inline(struct selector *s, const struct ir_ins *value)
{
	add_operand(s, operand_for(s->m, value, NEED_NOTHING));
}

void use_constant(struct selector *s, enum ir_type type, s64 bits, enum need need)
{
	add_operand(s, make_operand(machine_constant(s->m, type, bits), need));
}

void use_memory(struct selector *s)
{
	add_operand(s, (struct operand){ .where = IN_MEMORY });
}

void use_address(struct selector *s, const struct address *address)
{
	s->step->imm = address->offset;
	s->step->scale = address->scale;
	s->step->base = s->step->arg_count;
	if (address->base->op == IR_FRAME)
		use_inline(s, address->base);
	else
		use_register(s, address->base);
	if (address->index) {
		s->step->index = s->step->arg_count;
		use_register(s, address->index);
	}
}

bool can_fold(const struct selector *s, const struct ir_ins *value, enum ir_op op)
{
	return value->op == op && value->block == s->node->ir && s->m->use_counts[value->id] == 1;
}

bool can_fold_load(const struct selector *s, const struct ir_ins *value)
{
	const struct ir_ins *ins = value->next;

	if (!can_fold(s, value, IR_LOAD) || ((value->flags & IR_ORDERED) && ins != s->step->ir))
		return false;
	for (u32 delay = 0; ins != s->step->ir; ins = ins->next)
		if (++delay > MAX_LOAD_DELAY || ir_is(ins, IR_EFFECT) || (ins->flags & IR_ORDERED))
			return false;
	return true;
}

bool can_fold_shift(const struct selector *s, const struct ir_ins *value, u32 limit)
{
	return can_fold(s, value, IR_SHL) && is_const(value->args[1]) &&
	       (u64)value->args[1]->imm <= limit;
}

const struct ir_ins *shift_count(const struct selector *s, const struct ir_ins *shift)
{
	const struct ir_ins *count = shift->args[1];

	return can_fold(s, count, IR_AND) && ir_is_const(count->args[1], 63) ? count->args[0] :
									       count;
}

static bool add_offset(struct address *address, const struct ir_ins *value, u8 scale)
{
	if (!is_const(value) || !fits_signed(value->imm, 31) ||
	    !fits_signed(address->offset + value->imm * (1 << scale), 31))
		return false;
	address->offset += value->imm * (1 << scale);
	return true;
}

/* A sum with the task or a frame address is folded into all its users, as it needs no register. */
static void fold_offset(const struct selector *s, struct address *address,
			const struct ir_ins **part, u8 scale)
{
	const struct ir_ins *sum = *part;

	if (sum->op == IR_ADD && (can_fold(s, sum, IR_ADD) || !sum->args[0]->block) &&
	    add_offset(address, sum->args[1], scale))
		*part = sum->args[0];
}

struct address address_of(const struct selector *s, const struct ir_ins *access)
{
	u32 first = access->op == IR_STORE;
	struct address address = { .base = access->args[first], .offset = access->imm };

	assert(fits_signed(address.offset, 31));
	fold_offset(s, &address, &address.base, 0);
	if (access->argc > first + 1) {
		address.index = access->args[first + 1];
		address.scale = access->scale;
	} else if (access->op != IR_TRY_LOCK && can_fold(s, address.base, IR_ADD)) {
		address.index = address.base->args[1];
		address.base = address.base->args[0];
	}
	if (!address.index)
		return address;
	if (can_fold_shift(s, address.index, 3 - address.scale)) {
		address.scale += address.index->args[1]->imm;
		address.index = address.index->args[0];
	}
	fold_offset(s, &address, &address.index, address.scale);
	if (add_offset(&address, address.index, address.scale))
		address.index = NULL;
	return address;
}

static void use_loosely(struct selector *s, const struct ir_ins *ins, u8 hint)
{
	struct operand operand = loose_operand(s->m, ins);

	if (operand.need && !s->node->cold && hint != NO_REG)
		operand.value->own_web.hint = hint;
	add_operand(s, operand);
}

static void select_call(struct selector *s)
{
	const struct convention *convention = call_convention(s->m, s->step);
	const struct ir_ins *ins = s->step->ir;
	struct arg_cursor cursor = {};

	for (u32 i = 0; i < ins->argc; i++)
		use_loosely(s, ins->args[i],
			    next_arg(convention, &cursor, ir_is_float(ins->args[i]->type)));
}

void select_c_call(struct selector *s, const void *function)
{
	s->step->op = IR_CALL_C;
	s->step->imm = (intptr_t)function;
	select_call(s);
}

static void select_return(struct selector *s, const struct ir_ins *ins)
{
	for (u32 i = 0; i < ins->argc; i++) {
		u8 reg = result_reg(own_convention(s->m), i, ir_is_float(ins->args[i]->type));

		use_loosely(s, ins->args[i], reg);
	}
}

static void add_result(struct selector *s, const struct ir_ins *ins)
{
	step_results(s->step)[s->step->result_count++] =
		(struct operand){ .value = value_of(s->m, ins) };
}

static void finish_step(struct selector *s)
{
	const struct ir_ins *ins = s->step->ir;
	struct step *step = s->step;
	size_t size;

	for (u32 i = 0; ins->roots && i < ins->roots->count; i++)
		step_roots(step)[step->root_count++] = loose_operand(s->m, ins->roots->values[i]);
	if (ir_is(ins, IR_CALLS)) {
		for (const struct ir_ins *next = ins->next; next->op == IR_RESULT;
		     next = next->next)
			if (s->m->values[next->id])
				add_result(s, next);
	} else if (ins->type != IR_VOID && !ir_is(ins, IR_ENDS | IR_EFFECT) &&
		   ins->op != IR_CHECK) {
		add_result(s, ins);
	}

	size = (char *)(step_results(step) + step->result_count) - (char *)step;
	step->next = s->node->first;
	step = s->node->first = arena_copy(s->m->arena, step, size);
	for (u32 i = 0; i < step->result_count; i++)
		step_results(step)[i].value->definition = step;
	s->m->clobbered |= step->clobbers;
}

/* The state of the whole pass. */
struct selection {
	struct selector selector;
	u32 room;	 /* for operands, in the step being made */
	u32 *pred_index; /* of a block that jumps to a merge, by its order */
	u32 *param_places;
};

static void start_step(struct selection *all, const struct ir_ins *ins, u32 arg_count)
{
	struct selector *s = &all->selector;
	u32 room = arg_count + (ins->roots ? ins->roots->count : 0) + MAX_FIXED_OPERANDS;

	if (!s->step || room > all->room) {
		all->room = 2 * room;
		s->step = arena_alloc(s->m->arena,
				      sizeof(struct step) + all->room * sizeof(struct operand));
	}
	*s->step = (struct step){
		.ir = ins,
		.imm = ins->imm,
		.op = ins->op,
		.cond = ins->cond,
		.width = ins->width,
		.base = NO_OPERAND,
		.index = NO_OPERAND,
	};
}

static void select_jump(struct selection *all, const struct ir_ins *ins)
{
	struct selector *s = &all->selector;
	const struct node *succ = node_succ(s->m, s->node, 0);

	start_step(all, ins, succ->phis.count);
	vec_for_each(phi, &succ->phis)
		use_loosely(s, (*phi)->ir->args[all->pred_index[ins->block->order]], NO_REG);
	finish_step(s);
}

/* A parameter's place is its register, or REGISTERS plus its stack word. */
static void place_params(struct selection *all, struct machine *m)
{
	struct arg_cursor cursor = { .ints = m->fn->is_entry };

	all->param_places = arena_array(m->arena, u32, m->fn->params.count);
	for (u32 i = 0; i < m->fn->params.count; i++) {
		u8 reg = next_arg(own_convention(m), &cursor, ir_is_float(m->fn->params.items[i]));

		all->param_places[i] = reg != NO_REG ? reg : REGISTERS + cursor.stack_words - 1;
	}
}

static void select_param(struct selection *all, const struct ir_ins *ins)
{
	struct selector *s = &all->selector;
	u32 place = all->param_places[ins->imm];

	if (place < REGISTERS) {
		value_of(s->m, ins)->own_web.reg = place;
		vec_push(s->m->arena, &s->node->phis, value_of(s->m, ins));
		return;
	}
	start_step(all, ins, 0);
	s->step->imm = 8 * (place - REGISTERS);
	finish_step(s);
}

static void select_ins(struct selection *all, const struct ir_ins *ins)
{
	struct selector *s = &all->selector;

	if (ins->op == IR_PHI || ins->op == IR_RESULT)
		return;
	if (ins->op == IR_PARAM)
		return select_param(all, ins);
	if (ins->op == IR_JUMP)
		return select_jump(all, ins);

	start_step(all, ins, ins->argc);
	if (ir_is(ins, IR_CALLS))
		select_call(s);
	else if (ins->op == IR_RETURN)
		select_return(s, ins);
	else if (ins->op != IR_RAISE && ins->op != IR_POLL)
		s->m->target->select(s, ins);
	finish_step(s);
}

/* Users are selected first. A load that has one but no value has been folded into it. */
static bool needs_step(const struct machine *m, const struct ir_ins *ins)
{
	return m->values[ins->id] ||
	       (ins_must_run(ins) && !(ins->op == IR_LOAD && m->use_counts[ins->id]));
}

void machine_select(struct machine *m)
{
	struct selection all = { .selector.m = m };

	m->values = arena_array(m->arena, struct value *, m->fn->value_count);
	all.pred_index = arena_array(m->arena, u32, m->node_count);
	place_params(&all, m);
	for_each_node(node, m) {
		for (u32 i = 0; i < node->ir->preds.count; i++)
			all.pred_index[node->ir->preds.items[i]->order] = i;
		ir_for_each_phi(phi, node->ir)
			vec_push(m->arena, &node->phis, value_of(m, phi));
	}
	for_each_node_reverse(node, m) {
		all.selector.node = node;
		ir_for_each_ins_reverse(ins, node->ir)
			if (needs_step(m, ins))
				select_ins(&all, ins);
	}
}
