// SPDX-License-Identifier: MIT
/*
 * Drop specialisation: taking apart a record or a closure that is likely to have no other share,
 * such as one that a call has just made. Its members are all read at one point, where each takes a
 * share and the whole gives up its own. If that was the last, the members are simply moved and only
 * the shell is freed.
 */
#include "ir/opt/count/shares.h"

#define MOST_MEMBERS 12
#define FARTHEST_TEST 32 /* dominators */
#define FARTHEST_PATH 64 /* blocks */
#define DEEPEST_MEMBER 2
#define MOST_USERS 32

struct taking {
	struct shares *s;
	u32 *position; /* by id */
	bool *is_gathered;
	ir_values firsts; /* the first read of each group that has been gathered */
};

static bool is_alike(const struct ir_ins *ins, const struct ir_ins *read)
{
	return ins->op == read->op && ins->args[0] == read->args[0] &&
	       ins->of.type == read->of.type && variant_read(ins) == variant_read(read);
}

static bool is_struct(const struct ir_ins *read)
{
	return read->op == IR_FIELD && read->of.type->form != TYPE_ENUM;
}

static bool is_new(const struct ir_ins *value)
{
	switch (value->op) {
	case IR_NEW:
	case IR_NEW_CLOSURE:
		return true;
	case IR_RESULT:
		return value->args[0]->op == IR_CALL_BODY || value->args[0]->op == IR_CALL_CLOSURE;
	case IR_PARAM:
		return value->flags & IR_OWNED;
	default:
		return value->op == IR_SLOT_TAKE && (value->flags & IR_INTERIOR);
	}
}

/* A guess: being wrong costs some counting, and nothing else. */
static bool spread_freshness(struct shares *s, struct ir_ins *ins)
{
	bool is_fresh = is_new(ins);

	if (ins->type != IR_REF || s->is_fresh[ins->id])
		return false;
	for (u32 i = 0; (ins->op == IR_PHI || is_member(ins)) && i < ins->argc; i++)
		is_fresh |= s->is_fresh[ins->args[i]->id];
	return s->is_fresh[ins->id] = is_fresh;
}

static void survey(struct taking *t)
{
	struct ir_function *fn = t->s->fn;
	u32 position = 0;

	for (bool changed = true; changed;) {
		changed = false;
		ir_for_each_block(block, fn)
			ir_for_each_ins(ins, block)
				changed |= spread_freshness(t->s, ins);
	}
	ir_for_each_block(block, fn) {
		ir_for_each_ins(ins, block) {
			for (u32 i = 0; i < ins->argc; i++)
				if (t->s->is_fresh[ins->args[i]->id])
					vec_push(fn->arena, &t->s->users[ins->args[i]->id], ins);
			t->position[ins->id] = position++;
		}
	}
}

/* Does the edge into @block show that the object has the layout that @read assumes? */
static bool edge_shows(const struct ir_block *block, const struct ir_ins *read)
{
	const struct ir_ins *test = block->preds.count == 1 ? block->idom->last : NULL, *tested;
	enum ir_cond cond;

	if (!test || test->op != IR_BRANCH)
		return false;
	tested = test->args[0];
	cond = block->idom->succs.items[0] == block ? test->cond : ir_cond_negated(test->cond);
	if (is_struct(read))
		return cond == IR_NE && tested == read->args[0] && ir_is_const(test->args[1], 0);
	return cond == IR_EQ && tested->op == (read->op == IR_FIELD ? IR_VARIANT : IR_CODE) &&
	       tested->args[0] == read->args[0] &&
	       ir_is_const(test->args[1],
			   read->op == IR_FIELD ? variant_read(read) : read->of.function->code);
}

/* May @read, or one alike, be done at the end of @block? */
static bool is_valid_in(const struct ir_function *fn, const struct ir_block *block,
			const struct ir_ins *read)
{
	const struct ir_ins *object = read->args[0];

	if (is_struct(read) && !(object->flags & IR_NULLABLE))
		return true;
	if (read->op == IR_CAPTURE && ir_closure_function(fn, object) == read->of.function)
		return true;
	for (u32 i = 0; i < FARTHEST_TEST && block != object->block; i++, block = block->idom)
		if (edge_shows(block, read))
			return true;
	return false;
}

const struct ir_ins *read_showing_layout(const struct shares *s, const struct ir_ins *object,
					 const struct ir_block *block)
{
	const ir_values *users = &s->users[object->id];

	for (u32 i = 0; i < min(users->count, (u32)MOST_USERS); i++) {
		const struct ir_ins *read = users->items[i];

		if (read->block && is_member(read) && read->args[0] == object &&
		    (is_struct(read) || ir_dominates(read->block, block) ||
		     is_valid_in(s->fn, block, read)))
			return read;
	}
	return NULL;
}

static bool wants_share(const struct taking *t, const struct ir_ins *value, u32 depth)
{
	vec_for_each(user, &t->s->users[value->id]) {
		if ((*user)->op == IR_PHI ||
		    ((*user)->op == IR_CALL_CLOSURE && (*user)->args[0] == value))
			return true;
		if (is_member(*user) && depth < DEEPEST_MEMBER && wants_share(t, *user, depth + 1))
			return true;
		for_each_operand(operand, t->s, *user)
			if (operand.is_taken && operand.value == value)
				return true;
	}
	return false;
}

/* The reads that are like @read, in the blocks from @top on. */
struct group {
	const struct ir_ins *read;
	const struct ir_block *top;
};

static bool is_in(struct group group, const struct ir_ins *ins)
{
	return ins->block && is_alike(ins, group.read) && ir_dominates(group.top, ins->block);
}

/* The group's first read in the block above them all, or that block's end; or NULL. */
static struct ir_ins *place_to_gather(const struct taking *t, struct group group)
{
	const struct ir_ins *read = group.read, *object = read->args[0];
	bool gains = object->op == IR_PARAM && read->op == IR_CAPTURE;
	struct ir_block *above = read->block;
	struct ir_ins *first = NULL;

	vec_for_each(user, &t->s->users[object->id]) {
		if (!is_in(group, *user))
			continue;
		gains |= wants_share(t, *user, 0);
		while (!ir_dominates(above, (*user)->block))
			above = above->idom;
	}
	while (!ir_in_loop(object->block, above->loop) && above->loop)
		above = above->loop->idom;
	if (!gains || above->cold || above->loop != object->block->loop ||
	    type_read(read)->variants[variant_read(read)].member_count > MOST_MEMBERS)
		return NULL;
	vec_for_each(user, &t->s->users[object->id])
		if ((*user)->block == above && is_alike(*user, read) &&
		    (!first || t->position[(*user)->id] < t->position[first->id]))
			first = *user;
	return first ?: is_valid_in(t->s->fn, above, read) ? above->last : NULL;
}

static struct ir_ins *find_same(struct ir_ins *first, const struct ir_ins *end,
				const struct ir_ins *read)
{
	for (; first != end; first = first->next)
		if (first->imm == read->imm)
			return first;
	return NULL;
}

static void merge(struct shares *s, struct ir_ins *read, struct ir_ins *same)
{
	ir_replace(read, same);
	vec_for_each(user, &s->users[read->id]) {
		ir_resolve_args(*user);
		vec_push(s->fn->arena, &s->users[same->id], *user);
	}
}

/*
 * Makes the reads like @read stand side by side, each member once. If the object is matched in several
 * places, each has a group of its own.
 */
static void gather(struct taking *t, const struct ir_ins *read)
{
	struct group group = { read, t->s->fn->blocks.items[0] };
	struct ir_ins *place = place_to_gather(t, group), *first = NULL, *last = NULL;

	if (!place && t->s->users[read->args[0]->id].count <= MOST_USERS) {
		group.top = read->block;
		place = place_to_gather(t, group);
	}
	vec_for_each(user, &t->s->users[read->args[0]->id]) {
		if (is_in(group, *user))
			t->is_gathered[(*user)->id] = true;
	}
	if (!place)
		return;
	if (is_member(place))
		first = last = place;
	vec_for_each(user, &t->s->users[read->args[0]->id]) {
		struct ir_ins *member = *user, *same;

		if (member == place || !is_in(group, member))
			continue;
		same = first ? find_same(first, last->next, member) : NULL;
		if (same) {
			merge(t->s, member, same);
			continue;
		}
		ir_remove(member);
		t->position[member->id] = t->position[place->id];
		last = ir_insert(place->block, last ? last->next : place, member);
		first = first ?: member;
	}
	vec_push(t->s->fn->arena, &t->firsts, first);
}

static struct ir_ins *if_fresh(const struct shares *s, struct ir_ins *value)
{
	return s->is_fresh[value->id] ? value : NULL;
}

static bool is_used_later_in_block(const struct taking *t, const struct ir_ins *read)
{
	const struct ir_block *block = read->block;

	vec_for_each(user, &t->s->users[read->args[0]->id]) {
		if ((*user)->op == IR_PHI ?
			    block->last->op == IR_JUMP && block->succs.items[0] == (*user)->block :
			    (*user)->block == block && !is_alike(*user, read) &&
				    t->position[(*user)->id] >= t->position[read->id])
			return true;
	}
	return false;
}

static bool is_live_in(const struct shares *s, const struct ir_block *block,
		       const struct ir_ins *value)
{
	vec_for_each(live, &s->live_in[block->id])
		if (*live == value)
			return true;
	return false;
}

/*
 * Does @value die on the edge into @block? Only then can it be read there at no cost: if its last use
 * came earlier, that may have been a change in place, which would now have to copy.
 */
static bool dies_on_entry(const struct shares *s, const struct ir_block *block,
			  const struct ir_ins *value)
{
	if (block->preds.count != 1 || is_live_in(s, block, value))
		return false;
	vec_for_each(sibling, &block->idom->succs)
		if (is_live_in(s, *sibling, value))
			return true;
	return false;
}

/* Gives the uses of @read from the start of @block on a read of their own, before @place. */
static void read_again(struct taking *t, struct ir_ins *read, struct ir_block *block,
		       struct ir_ins *place)
{
	struct shares *s = t->s;
	struct ir_ins *again = NULL;

	vec_for_each(user, &s->users[read->id]) {
		for (u32 i = 0; (*user)->block && i < (*user)->argc; i++) {
			const struct ir_block *where = (*user)->op == IR_PHI ?
							       (*user)->block->preds.items[i] :
							       (*user)->block;

			if ((*user)->args[i] != read || !ir_dominates(block, where))
				continue;
			again = again ?: ir_insert(block, place, ir_ins_copy(s->fn, read));
			(*user)->args[i] = again;
			s->is_owned[again->id] = s->is_fresh[again->id] = true;
			vec_push(s->fn->arena, &s->users[again->id], *user);
		}
	}
}

/* Is @value or a part of it handed to a call, from @block on, which may then change it in place? */
static bool is_handed_over(const struct taking *t, const struct ir_ins *value,
			   const struct ir_block *block, u32 depth)
{
	vec_for_each(user, &t->s->users[value->id]) {
		if (!(*user)->block || !ir_dominates(block, (*user)->block))
			continue;
		if (is_member(*user) && depth < DEEPEST_MEMBER &&
		    is_handed_over(t, *user, block, depth + 1))
			return true;
		for_each_operand(operand, t->s, *user)
			if (ir_is(*user, IR_CALLS) && operand.is_taken && operand.value == value)
				return true;
	}
	return false;
}

static bool hands_member_over(const struct taking *t, const struct ir_ins *first,
			      const struct ir_block *block)
{
	for (const struct ir_ins *member = first; is_alike(member, first); member = member->next)
		if (is_handed_over(t, member, block, 0))
			return true;
	return false;
}

/*
 * The whole lives on along some paths, as when an insertion finds its key and returns the tree as it
 * is. Each path on which it does not reads the members again, and takes it apart there.
 */
static void own_members_later(struct taking *t, struct ir_ins *first)
{
	const struct ir_ins *object = first->args[0];
	struct ir_function *fn = t->s->fn;
	const u32 values = fn->value_count;

	for (struct ir_block *block = ir_next_block(fn, first->block);
	     block && fn->value_count + MOST_MEMBERS <= t->s->room &&
	     block->order - first->block->order <= FARTHEST_PATH;
	     block = ir_next_block(fn, block)) {
		struct ir_ins *place = ir_block_body(block);

		if (block->cold || block->loop != first->block->loop ||
		    !ir_dominates(first->block, block) || !dies_on_entry(t->s, block, object) ||
		    !hands_member_over(t, first, block))
			continue;
		for (struct ir_ins *member = first; is_alike(member, first); member = member->next)
			if (member->type == IR_REF)
				read_again(t, member, block, place);
	}
	if (fn->value_count != values)
		find_liveness(t->s, if_fresh);
}

/* Nothing is gained where the whole lives on. */
static void own_members(struct taking *t, struct ir_ins *first)
{
	struct ir_ins *object = first->args[0];
	struct shares *s = t->s;

	start_at_end(s, first->block);
	if (!s->is_owned[object->id] || is_used_later_in_block(t, first))
		return;
	if (is_live(s, object)) {
		if (pass_step_is_on("rebuild"))
			own_members_later(t, first);
		return;
	}
	for (struct ir_ins *member = first; is_alike(member, first); member = member->next)
		s->is_owned[member->id] = member->type == IR_REF;
}

void take_apart(struct shares *s)
{
	struct ir_function *fn = s->fn;
	struct taking t = { .s = s,
			    .position = arena_array(fn->arena, u32, s->room),
			    .is_gathered = arena_array(fn->arena, bool, fn->value_count) };
	ir_values reads = {};

	s->is_fresh = arena_array(fn->arena, bool, s->room);
	s->users = arena_array(fn->arena, ir_values, s->room);

	if (!pass_step_is_on("take-apart"))
		return;
	survey(&t);
	ir_for_each_block(block, fn)
		ir_for_each_ins(ins, block)
			if (is_member(ins) && s->is_fresh[ins->args[0]->id])
				vec_push(fn->arena, &reads, ins);
	vec_for_each(read, &reads)
		if (!t.is_gathered[(*read)->id])
			gather(&t, *read);
	if (!t.firsts.count)
		return;
	ir_resolve(fn);
	find_liveness(s, if_fresh);
	vec_for_each(first, &t.firsts)
		own_members(&t, *first);
}
