// SPDX-License-Identifier: MIT
/*
 * A phi of records that were just made, and that are only read, becomes a phi for each of their
 * parts. Then they need not be made. Where a loop carries such a record and something after it
 * wants the whole, that is made there, once.
 */
#include "ir/opt/opt.h"
#include "ir/record_parts.h"

struct candidate {
	struct ir_ins *phi;
	struct record_layout layout;
	struct record_parts parts;
	ir_values users;
	bool is_chosen, is_in_doubt;
};

struct splitting {
	struct ir_function *fn;
	struct candidate **by_id;
	u32 known_values;
	VEC(struct candidate *) all, in_doubt;
};

static struct candidate *chosen(const struct splitting *s, const struct ir_ins *value)
{
	struct candidate *candidate = value->id < s->known_values ? s->by_id[value->id] : NULL;

	return candidate && candidate->is_chosen ? candidate : NULL;
}

static const struct klo_type *type_brought(const struct splitting *s, const struct ir_ins *phi)
{
	for (u32 i = 0; i < phi->argc; i++) {
		if (phi->args[i]->op == IR_NEW && !phi->args[i]->block->cold)
			return phi->args[i]->of.type;
		if (chosen(s, phi->args[i]))
			return chosen(s, phi->args[i])->layout.type;
	}
	return NULL;
}

static bool consider(struct splitting *s, struct ir_ins *phi)
{
	const struct klo_type *type = s->by_id[phi->id] ? NULL : type_brought(s, phi);
	struct candidate *candidate;

	if (!type)
		return false;
	candidate = s->by_id[phi->id] = arena_new(s->fn->arena, struct candidate);
	candidate->phi = phi;
	candidate->is_chosen = record_layout(type, &candidate->layout);
	vec_push(s->fn->arena, &s->all, candidate);
	return true;
}

static void find_candidates(struct splitting *s)
{
	for (bool found = true; found;) {
		found = false;
		ir_for_each_block(block, s->fn)
			ir_for_each_phi(phi, block)
				found |= phi->type == IR_REF && consider(s, phi);
	}
}

static void find_users(struct splitting *s)
{
	ir_for_each_block(block, s->fn) {
		ir_for_each_ins(ins, block) {
			for (u32 i = 0; i < ins->argc; i++) {
				struct candidate *used = chosen(s, ins->args[i]);

				if (used && (!used->users.count || vec_last(&used->users) != ins))
					vec_push(s->fn->arena, &used->users, ins);
			}
		}
	}
}

static bool is_null_test(const struct ir_ins *ins, u32 operand)
{
	return (ins->op == IR_BRANCH || ins->op == IR_COMPARE || ins->op == IR_CHECK) && !operand &&
	       ir_cond_is_equality(ins->cond) && ir_is_const(ins->args[1], 0);
}

static bool wants_whole(const struct splitting *s, const struct ir_ins *user, u32 operand)
{
	return !(user->op == IR_FIELD && user->of.type) && user->op != IR_VARIANT &&
	       !is_null_test(user, operand) && !chosen(s, user);
}

static struct ir_block *block_of_use(const struct ir_ins *user, u32 operand)
{
	return user->op == IR_PHI ? user->block->preds.items[operand] : user->block;
}

static bool is_after_loop(const struct ir_block *block, const struct ir_block *header)
{
	return header->loop == header && block->loop != header &&
	       (!block->loop || ir_in_loop(header, block->loop));
}

static bool gains(const struct splitting *s, const struct candidate *candidate)
{
	const struct ir_ins *phi = candidate->phi;

	for (u32 i = 0; i < phi->argc; i++) {
		const struct ir_block *pred = phi->block->preds.items[i];
		const struct ir_ins *value = phi->args[i];

		/* A loop that walks over existing records reads only what it needs of each. */
		if (pred->order >= phi->block->order && !pred->cold && value->op != IR_NEW &&
		    value->op != IR_CONST && !chosen(s, value))
			return false;
	}
	vec_for_each(user, &candidate->users) {
		for (u32 i = 0; i < (*user)->argc; i++) {
			const struct ir_block *block = block_of_use(*user, i);

			if ((*user)->args[i] == phi && wants_whole(s, *user, i) && !block->cold &&
			    !is_after_loop(block, phi->block))
				return false;
		}
	}
	return type_brought(s, phi);
}

static void doubt(struct splitting *s, const struct ir_ins *value)
{
	struct candidate *candidate = chosen(s, value);

	if (!candidate || candidate->is_in_doubt)
		return;
	candidate->is_in_doubt = true;
	vec_push(s->fn->arena, &s->in_doubt, candidate);
}

/* One that is dropped may take with it the phis before and after it. */
static bool choose(struct splitting *s)
{
	bool any = false;

	vec_for_each(candidate, &s->all)
		doubt(s, (*candidate)->phi);
	for (u32 next = 0; next < s->in_doubt.count; next++) {
		struct candidate *candidate = s->in_doubt.items[next];

		candidate->is_in_doubt = false;
		if (gains(s, candidate))
			continue;
		candidate->is_chosen = false;
		for (u32 i = 0; i < candidate->phi->argc; i++)
			doubt(s, candidate->phi->args[i]);
		vec_for_each(user, &candidate->users)
			doubt(s, *user);
	}
	vec_for_each(candidate, &s->all)
		any |= (*candidate)->is_chosen;
	return any;
}

/* A place for branching code just before @ins, or on the way to @operand of it if it is a phi. */
struct gap {
	struct ir_builder b;
	struct ir_block *rest;
};

static struct gap open_gap(struct ir_function *fn, struct ir_ins *ins, u32 operand)
{
	struct ir_block *block = block_of_use(ins, operand);

	if (ins->op == IR_PHI) {
		u32 edge = 0;

		while (block->succs.items[edge] != ins->block)
			edge++;
		block = block->succs.count > 1 ? ir_split_edge(fn, block, edge) : block;
		ins = block->last;
	}
	/* Nothing may come between a call and the variables that are lent to it. */
	while (ins->prev && ins->prev->op == IR_SLOT_INIT && (ins->prev->flags & IR_LENDS))
		ins = ins->prev;
	return (struct gap){ { fn, block, NULL, ins->site }, ir_split_block(fn, ins) };
}

static void fill_phis(struct splitting *s, struct candidate *candidate)
{
	struct ir_ins *phi = candidate->phi;

	for (u32 i = 0; i < phi->argc; i++) {
		const struct candidate *from = chosen(s, phi->args[i]);
		struct record_parts parts;

		if (from) {
			parts = from->parts;
		} else {
			struct gap gap = open_gap(s->fn, phi, i);

			parts = record_to_parts(&gap.b, &candidate->layout, phi->args[i]);
			ir_jump(&gap.b, gap.rest);
		}
		for (u32 part = 0; part < candidate->layout.count; part++)
			candidate->parts.parts[part]->args[i] = parts.parts[part];
	}
}

static void rewrite_use(struct splitting *s, const struct candidate *candidate, struct ir_ins *user,
			u32 operand)
{
	struct ir_ins *const *parts = candidate->parts.parts;

	if (wants_whole(s, user, operand)) {
		struct gap gap = open_gap(s->fn, user, operand);

		user->args[operand] =
			record_from_parts(&gap.b, &candidate->layout, &candidate->parts);
		ir_jump(&gap.b, gap.rest);
	} else if (user->op == IR_FIELD) {
		ir_replace(user, parts[candidate->layout.part_of[user->imm >> 32][(u32)user->imm]]);
	} else if (user->op == IR_VARIANT) {
		ir_replace(user, parts[0]);
	} else if (user->op != IR_PHI) {
		user->args[0] = parts[0];
		user->args[1] = ir_const(s->fn, IR_INT, NULL_TAG);
	}
}

static void add_phis(struct splitting *s, struct candidate *candidate)
{
	struct ir_ins *phi = candidate->phi;

	for (u32 i = 0; i < candidate->layout.count; i++)
		candidate->parts.parts[i] = ir_insert(
			phi->block, phi,
			ir_ins_new(s->fn, IR_PHI, candidate->layout.types[i], phi->argc, NULL));
}

static void rewrite_uses(struct splitting *s, struct candidate *candidate)
{
	vec_for_each(user, &candidate->users)
		for (u32 i = 0; i < (*user)->argc; i++)
			if ((*user)->args[i] == candidate->phi)
				rewrite_use(s, candidate, *user, i);
}

static void for_each_chosen(struct splitting *s,
			    void (*step)(struct splitting *, struct candidate *))
{
	vec_for_each(candidate, &s->all)
		if ((*candidate)->is_chosen)
			step(s, *candidate);
}

bool ir_split_records(struct ir_function *fn)
{
	struct splitting s = { .fn = fn,
			       .by_id = arena_array(fn->arena, struct candidate *, fn->value_count),
			       .known_values = fn->value_count };

	find_candidates(&s);
	if (!s.all.count)
		return false;
	find_users(&s);
	if (!choose(&s))
		return false;
	for_each_chosen(&s, add_phis);
	for_each_chosen(&s, fill_phis);
	for_each_chosen(&s, rewrite_uses);
	ir_simplify(fn);
	return true;
}
