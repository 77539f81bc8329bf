// SPDX-License-Identifier: MIT
/*
 * Adding the counts. An owned value's last use moves its share if the user takes one, and is
 * followed by a release if not; any other use that takes a share retains first. Each block is
 * walked backwards, with the owned values that are live.
 */
#include <string.h>

#include "ir/opt/count/shares.h"

#define FARTHEST_RETAIN 32 /* instructions */

struct counting {
	struct shares s;
	ir_values dying; /* at the current instruction, which only borrows them */
	ir_values roots;
	const struct ir_roots *last_roots;
};

static bool is_counted(const struct ir_ins *value)
{
	return value->op != IR_CONST || (value->imm && object_count((const void *)value->imm));
}

static void note_layout(const struct counting *c, struct ir_ins *release,
			const struct ir_ins *value)
{
	const struct ir_ins *read;

	if (value->op == IR_NEW || value->op == IR_NEW_CLOSURE) {
		release->of.type =
			value->op == IR_NEW ? value->of.type : value->of.function->captures;
		release->imm = value->imm;
		release->flags |= IR_OWNED;
	} else if (value->op == IR_NEW_CELL) {
		release->of.type = value->of.type;
	} else if ((read = read_showing_layout(&c->s, value, release->block))) {
		release->of.type = type_read(read);
		release->imm = variant_read(read);
		release->flags |= value->pattern ? IR_OWNED : 0;
	}
}

static void count_before(struct counting *c, struct ir_ins *before, enum ir_op op,
			 struct ir_ins *value)
{
	struct ir_builder b = ir_before(c->s.fn, before);
	struct ir_ins *ins = ir_emit(&b, op, IR_VOID, value);

	ins->flags = value->flags & IR_NULLABLE;
	if (op == IR_RELEASE)
		note_layout(c, ins, value);
}

static struct ir_ins *first_after(struct ir_ins *ins)
{
	do
		ins = ins->next;
	while (ins->op == IR_RESULT || ins->op == IR_PHI || ins->op == IR_PARAM);
	return ins;
}

/* What is live before the end of @block, and not on one of its edges, is released there. */
static void release_on_edges(struct counting *c, const struct ir_block *block)
{
	struct shares *s = &c->s;

	vec_for_each(succ, &block->succs) {
		const ir_values *kept = &s->live_in[(*succ)->id];

		vec_for_each(value, kept)
			make_dead(s, *value);
		vec_for_each(value, &s->live.members)
			count_before(c, ir_block_body(*succ), IR_RELEASE, *value);
		vec_for_each(value, kept)
			make_live(s, *value);
	}
}

static void use(struct counting *c, struct ir_ins *value)
{
	struct ir_ins *holder = holder_of(&c->s, value);

	if (!holder || is_live(&c->s, holder))
		return;
	make_live(&c->s, holder);
	vec_push(c->s.fn->arena, &c->dying, holder);
}

/* An allocation that fails has not yet taken its operands' shares. */
static void set_roots(struct counting *c, struct ir_ins *ins)
{
	struct arena *arena = c->s.fn->arena;
	struct ir_roots *roots;
	size_t bytes;

	c->roots.count = 0;
	vec_for_each(value, &c->s.live.members)
		vec_push(arena, &c->roots, *value);
	for_each_operand(operand, &c->s, ins) {
		struct ir_ins *value = operand.value;

		if (value->op == IR_FRAME ?
			    (value->flags & IR_COUNTED) && ir_is(ins, IR_CALLS) :
			    operand.is_taken && !ir_is(ins, IR_CALLS) && is_counted(value))
			vec_push(arena, &c->roots, value);
	}

	bytes = c->roots.count * sizeof(struct ir_ins *);
	if (!c->last_roots || c->last_roots->count != c->roots.count ||
	    (bytes && memcmp(c->last_roots->values, c->roots.items, bytes) != 0)) {
		roots = arena_alloc(arena, sizeof(*roots) + bytes);
		for (; roots->count < c->roots.count; roots->count++)
			roots->values[roots->count] = c->roots.items[roots->count];
		c->last_roots = roots;
	}
	ins->roots = c->last_roots;
}

/* Before @ins come the retains, and then the releases of what was kept only for them. */
static void give_operands(struct counting *c, struct ir_ins *ins)
{
	struct shares *s = &c->s;

	for_each_operand(operand, s, ins) {
		if (!operand.is_taken || !is_counted(operand.value))
			continue;
		if (s->is_owned[operand.value->id] && !is_live(s, operand.value))
			make_live(s, operand.value);
		else
			count_before(c, ins, IR_RETAIN, operand.value);
	}
	c->dying.count = 0;
	for_each_operand(operand, s, ins)
		use(c, operand.value);
	vec_for_each(value, &c->dying)
		count_before(c, ins, IR_RELEASE, *value);
}

/* The last call of a fresh closure hands it over, to the code that knows how to take it apart. */
static bool is_last_call(const struct shares *s, const struct ir_ins *call)
{
	const struct ir_ins *closure = call->op == IR_CALL_CLOSURE ? call->args[0] : NULL;

	if (!closure || !s->is_fresh[closure->id] || !s->is_owned[closure->id] ||
	    is_live(s, closure) || call->block->cold || (call->flags & IR_HAS_INOUT))
		return false;
	for (u32 i = 1; i < call->argc; i++)
		if (holder_of(s, call->args[i]) == closure)
			return false;
	return true;
}

static void count_operands(struct counting *c, struct ir_ins *ins, struct ir_ins *after)
{
	if (is_last_call(&c->s, ins))
		ins->flags |= IR_OWNED;
	c->dying.count = 0;
	for_each_operand(operand, &c->s, ins)
		if (!operand.is_taken)
			use(c, operand.value);
	if (!after && ins->block->succs.count > 1)
		release_on_edges(c, ins->block);
	else
		vec_for_each(value, &c->dying)
			count_before(c, after ?: ins, IR_RELEASE, *value);
	if (ir_is(ins, IR_FAILS))
		set_roots(c, ins);
	give_operands(c, ins);
}

/* What is kept in a block that raises is for the unwinder, which releases it. */
static void keep_until_raise(struct counting *c, const struct ir_block *block)
{
	ir_for_each_ins(ins, block)
		for (u32 i = 0; ins->op == IR_KEEP && i < ins->argc; i++)
			use(c, ins->args[i]);
}

static void count_block(struct counting *c, struct ir_block *block, u32 known_values)
{
	struct shares *s = &c->s;
	struct ir_ins *prev;

	start_at_end(s, block);
	if (block->last->op == IR_RAISE)
		keep_until_raise(c, block);
	for (struct ir_ins *ins = block->last; ins; ins = prev) {
		struct ir_ins *after = ins->next ? first_after(ins) : NULL;

		prev = ins->prev;
		if (ins->id >= known_values)
			continue;
		if (after && s->is_owned[ins->id] && is_read(ins) == is_live(s, ins))
			count_before(c, after, is_read(ins) ? IR_RETAIN : IR_RELEASE, ins);
		make_dead(s, ins);
		count_operands(c, ins, after);
	}
}

static bool is_counted_member(const struct ir_ins *count, const struct ir_ins *object)
{
	return is_member(count->args[0]) && count->args[0]->args[0] == object;
}

/* A member that is retained just before its object is released can be moved out of it instead. */
static void move_members(struct ir_ins *release)
{
	struct ir_ins *ins = release->prev;

	for (u32 i = 0; ins && i < FARTHEST_RETAIN; i++, ins = ins->prev) {
		bool is_count = ins->op == IR_RETAIN || ins->op == IR_RELEASE;
		u32 member;

		if (!is_count && (!ir_is(ins, IR_PURE) || ir_is(ins, IR_FAILS)))
			return;
		if (ins->op == IR_RELEASE &&
		    (ins->args[0] == release->args[0] || is_counted_member(ins, release->args[0])))
			return;
		if (ins->op != IR_RETAIN || !is_counted_member(ins, release->args[0]))
			continue;
		member = (u32)ins->args[0]->imm;
		if (member < IR_MOVABLE_MEMBERS && !(release->imm & ir_moved_bit(member))) {
			release->imm |= ir_moved_bit(member);
			ir_remove(ins);
		}
	}
}

/* A closure with no captures is one uncounted object. */
static void use_static_closures(struct ir_function *fn)
{
	ir_for_each_block(block, fn)
		ir_for_each_ins_safe(ins, block)
			if (ins->op == IR_NEW_CLOSURE && !ins->argc)
				ir_replace(ins,
					   ir_const(fn, IR_REF, (s64)ins->of.function->closure));
	ir_resolve(fn);
}

bool ir_count_shares(struct ir_function *fn)
{
	struct counting c = { .s.fn = fn };
	u32 known_values;

	use_static_closures(fn);
	ir_split_critical_edges(fn);
	ir_analyze(fn);
	c.s.room = fn->value_count + MOST_REPEATED_READS;
	c.s.is_owned = arena_array(fn->arena, bool, c.s.room);
	c.s.wholes = arena_array(fn->arena, struct ir_ins *, c.s.room);
	c.s.live.place = arena_array(fn->arena, u32, c.s.room);
	choose_owners(&c.s);
	known_values = fn->value_count;
	find_liveness(&c.s, holder_of);
	ir_for_each_block(block, fn)
		count_block(&c, block, known_values);
	ir_for_each_block(block, fn)
		ir_for_each_ins(ins, block)
			if (ins->op == IR_RELEASE && ins->of.type)
				move_members(ins);
	return true;
}
