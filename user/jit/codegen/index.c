// SPDX-License-Identifier: MIT
/*
 * Makes an indexed access one instruction. Constants move from its index to its offset. Where an
 * address cannot have both, the offset is added to the base, as seldom as can be.
 */
#include "ir/build.h"
#include "jit/machine.h"

#define LARGEST_MOVED_CONSTANT 1024
/* The most phis through which a base is followed. */
#define MAX_PHIS 64

/* @value is @base + @offset + (@index << @scale), for the base in whose list it is. */
struct sum {
	struct sum *next;
	struct ir_ins *value;
	struct ir_ins *index;
	s64 offset;
	u8 scale;
};

struct indexing {
	struct machine *m;
	struct sum **sums; /* by the id of a base */
	u32 *visited;	   /* by id: the last search that met it */
	u32 search, budget;
	bool *loop_calls; /* by the order of a header */
};

static void move_constant(struct ir_ins *access)
{
	struct ir_ins **index = access_base(access) + 1;
	const struct ir_ins *constant = (*index)->op == IR_ADD ? (*index)->args[1] : NULL;

	if (!constant || constant->op != IR_CONST || constant->imm < -LARGEST_MOVED_CONSTANT ||
	    constant->imm > LARGEST_MOVED_CONSTANT || access->imm != (s16)access->imm)
		return;
	access->imm += constant->imm * (1 << access->scale);
	*index = (*index)->args[0];
}

static bool is_before(const struct ir_ins *value, const struct ir_block *loop)
{
	return !value->block || value->block->order < loop->order;
}

static struct ir_block *outermost_loop_without(const struct ir_block *block,
					       const struct ir_ins *base,
					       const struct ir_ins *index)
{
	struct ir_block *found = NULL;

	for (struct ir_block *loop = block->loop;
	     loop && is_before(base, loop) && (!index || is_before(index, loop));
	     loop = loop->outer_loop)
		found = loop;
	return found;
}

static struct ir_ins *emit_sum(struct indexing *x, struct ir_ins *before, struct ir_ins *base,
			       const struct sum *sum)
{
	struct ir_builder b = ir_before(x->m->fn, before);

	if (sum->index)
		base = ir_binary(&b, IR_ADD, base,
				 ir_binary_imm(&b, IR_SHL, sum->index, sum->scale));
	return ir_offset(&b, base, sum->offset);
}

static struct ir_ins *remember(struct indexing *x, const struct ir_ins *base, struct sum sum,
			       struct ir_ins *value)
{
	sum.next = x->sums[base->id];
	sum.value = value;
	x->sums[base->id] = arena_copy(x->m->arena, &sum, sizeof(sum));
	return value;
}

/* Only the latest few are looked at, which keeps time linear. */
static struct ir_ins *recall(const struct indexing *x, const struct ir_ins *base,
			     const struct sum *wanted, const struct ir_block *block)
{
	u32 looked = 0;

	for (const struct sum *sum = x->sums[base->id]; sum && looked++ < 8; sum = sum->next)
		if (sum->offset == wanted->offset && sum->index == wanted->index &&
		    sum->scale == wanted->scale && ir_dominates(sum->value->block, block))
			return sum->value;
	return NULL;
}

static bool is_phi_in(const struct ir_ins *value, const struct ir_block *loop)
{
	return value->op == IR_PHI && !is_before(value, loop);
}

static bool is_hot_edge(const struct indexing *x, const struct ir_ins *phi, u32 index)
{
	return !node_of(x->m, phi->block->preds.items[index])->cold;
}

/* Whether only cold code in @loop changes @value, as when an array is copied or grows. */
static bool is_steady(struct indexing *x, const struct ir_ins *value, const struct ir_block *loop)
{
	if (!is_phi_in(value, loop))
		return is_before(value, loop);
	if (x->visited[value->id] == x->search)
		return true;
	x->visited[value->id] = x->search;
	if (!x->budget)
		return false;
	x->budget--;
	for (u32 i = 0; i < value->argc; i++)
		if (is_hot_edge(x, value, i) && !is_steady(x, value->args[i], loop))
			return false;
	return true;
}

/* A phi of the sums, beside the steady @phi of the bases. */
static struct ir_ins *follow(struct indexing *x, struct ir_ins *phi, const struct sum *sum,
			     const struct ir_block *loop)
{
	struct ir_ins *twin = recall(x, phi, sum, phi->block);

	if (twin && twin->op == IR_PHI)
		return twin;
	twin = ir_insert(phi->block, phi, ir_ins_new(x->m->fn, IR_PHI, IR_INT, phi->argc, NULL));
	remember(x, phi, *sum, twin);
	for (u32 i = 0; i < phi->argc; i++)
		twin->args[i] =
			is_hot_edge(x, phi, i) && is_phi_in(phi->args[i], loop) ?
				follow(x, phi->args[i], sum, loop) :
				emit_sum(x, phi->block->preds.items[i]->last, phi->args[i], sum);
	return twin;
}

/* Takes out of the index a term that @loop does not change, as a row's start. */
static struct ir_ins *take_invariant(struct ir_ins **index, const struct ir_block *loop)
{
	const struct ir_ins *both = *index;

	for (u32 i = 0; i < 2 && both->op == IR_ADD && !is_before(both, loop); i++) {
		if (both->args[i]->block && is_before(both->args[i], loop)) {
			*index = both->args[!i];
			return both->args[i];
		}
	}
	return NULL;
}

/* Across a call a sum would be spilled, which costs more than to make it again. */
static struct ir_ins *sum_for(struct indexing *x, struct ir_ins *access)
{
	struct ir_block *loop = access->block->loop, *outer;
	struct ir_ins *base = *access_base(access), *known;
	struct sum sum = { .offset = access->imm };

	if (is_before(base, loop))
		sum.index = take_invariant(access_base(access) + 1, loop);
	sum.scale = sum.index ? access->scale : 0;
	if (!sum.offset && !sum.index)
		return NULL;
	outer = outermost_loop_without(access->block, base, sum.index);
	if (!outer && x->loop_calls[loop->order])
		return NULL;
	known = recall(x, base, &sum, outer ? outer->idom : access->block);
	if (known && (outer || known->block->loop == loop))
		return known;
	if (outer)
		return remember(x, base, sum, emit_sum(x, outer->idom->last, base, &sum));
	x->search++;
	x->budget = MAX_PHIS;
	if (is_steady(x, base, loop))
		return follow(x, base, &sum, loop);
	return remember(x, base, sum, emit_sum(x, access, base, &sum));
}

/* For a base that changes in each round, as a row does, the offset goes into the index instead. */
static bool offset_index(struct indexing *x, struct ir_ins *access)
{
	struct ir_ins **index = access_base(access) + 1;
	struct ir_block *outer = outermost_loop_without(access->block, *index, NULL);
	struct ir_builder b;

	if (!outer || !access->imm || (*access_base(access))->op == IR_PHI ||
	    is_before(*access_base(access), access->block->loop) ||
	    x->loop_calls[access->block->loop->order])
		return false;
	b = ir_before(x->m->fn, outer->idom->last);
	*index = ir_offset(&b, ir_binary_imm(&b, IR_SHL, *index, access->scale), access->imm);
	access->imm = access->scale = 0;
	return true;
}

static void simplify(struct indexing *x, struct ir_ins *access)
{
	struct ir_ins *sum;

	move_constant(access);
	if (!x->sums || !access->block->loop || !(*access_base(access))->block ||
	    (access->flags & IR_ORDERED) ||
	    (access->scale && BIT(access->scale) != access_bytes(access)) ||
	    offset_index(x, access))
		return;
	sum = sum_for(x, access);
	if (!sum)
		return;
	*access_base(access) = sum;
	access->imm = 0;
}

void machine_simplify_indexes(struct machine *m)
{
	struct indexing x = { .m = m };

	if (m->target->index_excludes_offset && m->has_loops) {
		x.sums = arena_array(m->arena, struct sum *, m->fn->value_count);
		x.visited = arena_array(m->arena, u32, m->fn->value_count);
		x.loop_calls = arena_array(m->arena, bool, m->node_count);
		for_each_node(node, m)
			if (node->loop && node->calls && !node->cold)
				x.loop_calls[node->loop->ir->order] = true;
	}
	for_each_node(node, m)
		ir_for_each_ins(ins, node->ir)
			if ((ins->op == IR_LOAD || ins->op == IR_STORE) && access_index(ins) &&
			    !node->cold)
				simplify(&x, ins);
}
