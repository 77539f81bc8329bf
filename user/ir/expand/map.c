// SPDX-License-Identifier: MIT
/* Searching a container: in line for a map with scalar keys (see value/map/map.h), or by a call. */
#include "value/map/map.h"

#include "ir/expand/expand.h"
#include "ir/support.h"

#define WORD_SHIFT 3
#define ENTRY_SHIFT 4

static_assert(MAP_BRANCH_SIZE == 256, "the index in a branch of that size is one byte");
static_assert(BIT(ENTRY_SHIFT) == SCALAR_KEY_STRIDE * sizeof(u64), "a scalar key's entry");

/* One search in line. Anything unusual takes the detour, which starts again. */
struct search {
	struct expansion *x;
	struct detour *detour;
	struct peek *peek; /* if it is part of a read with no lock; see value/map/peek.h */
	struct ir_ins *tag, *hash;
	struct ir_ins *unique; /* the count that each node below the root must have, or NULL */
	bool touches;	       /* each branch goes into the log */
};

static struct ir_ins *node_load(const struct search *search, enum ir_width width,
				struct ir_ins *node, s64 offset)
{
	struct ir_ins *load = ir_load(&search->x->b, IR_INT, width, node, offset);

	return search->peek ? ordered(load) : load;
}

#define NODE_FIELD(search, width, from, field) \
	node_load(search, width, from, offsetof(struct node, field))

static void check_loads(struct search *search)
{
	if (search->peek)
		peek_holds(search->x, search->peek);
}

static struct ir_ins *seed_load(struct expansion *x, s64 offset)
{
	return task_load(x, IR_W64, TASK_FIELD(base.seed) + offset);
}

/* hash_word() */
static void begin_search(struct search *search, struct ir_ins *key)
{
	struct expansion *x = search->x;
	struct ir_builder *b = &x->b;
	struct ir_ins *word, *factor;

	search->tag = ir_binary_imm(b, IR_XOR, key, (s64)SPARSE_KEY_BIAS);
	fast_if(x, search->detour, IR_NE, search->tag, ir_int(b, 0));
	word = ir_binary(b, IR_XOR, search->tag, seed_load(x, offsetof(struct hash_seed, offset)));
	factor = seed_load(x, offsetof(struct hash_seed, factors[0]));
	word = ir_binary(b, IR_MUL_FOLD, word, factor);
	search->hash =
		ir_binary(b, IR_MUL, word, seed_load(x, offsetof(struct hash_seed, factors[1])));
}

static struct ir_ins *link_at(struct search *search, struct ir_ins *branch, struct ir_ins *index)
{
	struct ir_builder *b = &search->x->b;

	return NODE_FIELD(search, IR_W64,
			  ir_binary(b, IR_ADD, branch, ir_binary_imm(b, IR_SHL, index, WORD_SHIFT)),
			  words);
}

/* map_only_link(), as far as its first step. */
static struct ir_ins *link_by_choice(struct search *search, struct ir_ins *branch,
				     struct ir_ins *index)
{
	struct ir_builder *b = &search->x->b;
	struct ir_ins *own = link_at(search, branch, index);
	struct ir_ins *child =
		link_at(search, branch, ir_binary(b, IR_AND, index, ir_offset(b, index, -1)));

	child = ir_select(b, IR_NE, own, ir_int(b, 0), own, child);
	fast_if(search->x, search->detour, IR_NE, child, ir_int(b, 0));
	return child;
}

/* map_link(). Only a stale branch has no first link. */
static struct ir_ins *link_by_loop(struct search *search, struct ir_ins *branch,
				   struct ir_ins *index)
{
	struct ir_builder *b = &search->x->b;
	struct ir_block *unlinked = ir_side_block(b, true), *linked;
	struct ir_join loop = {};
	struct ir_ins *child;

	index = ir_join_last(b, &loop, ir_single(index)).parts[0];
	child = link_at(search, branch, index);
	ir_require(b, IR_NE, child, ir_int(b, 0), unlinked);
	linked = b->block;
	b->block = unlinked;
	check_loads(search);
	ir_join_from(b, &loop, ir_single(ir_binary(b, IR_AND, index, ir_offset(b, index, -1))));
	b->block = linked;
	return child;
}

static struct ir_ins *follow_link(struct search *search, struct ir_ins *branch, bool is_full_size,
				  bool is_alone)
{
	struct expansion *x = search->x;
	struct ir_builder *b = &x->b;
	struct ir_ins *index =
		ir_binary(b, IR_SHR, search->hash, NODE_FIELD(search, IR_U8, branch, shift));
	struct ir_ins *child;

	index = is_full_size ?
			ir_extend(b, index, IR_U8) :
			ir_binary(b, IR_AND, index, NODE_FIELD(search, IR_U16, branch, mask));
	check_loads(search);
	child = (is_alone ? link_by_choice : link_by_loop)(search, branch, index);
	if (search->peek) {
		peek_follow(x, search->peek, child);
	} else if (search->touches) {
		fast_if(x, search->detour, IR_EQ, ordered(load_count(x, child)), search->unique);
		push_undo(x, search->detour, branch, NULL);
	} else if (search->unique) {
		fast_if(x, search->detour, IR_EQ, load_count(x, child), search->unique);
	}
	return child;
}

static void require_flag(struct search *search, struct ir_ins *node, s64 offset,
			 struct ir_block *otherwise)
{
	struct ir_builder *b = &search->x->b;

	ir_require(b, IR_NE, node_load(search, IR_U8, node, offset), ir_int(b, 0), otherwise);
}

/* map_table(): the table, and its mask as one of offsets in bytes. */
static struct ir_value descend(struct search *search, struct ir_ins *map)
{
	const s64 is_branch = offsetof(struct node, is_branch),
		  is_upper = offsetof(struct node, may_link_branches);
	struct ir_builder *b = &search->x->b;
	struct ir_block *small = ir_side_block(b, false), *shallow = ir_side_block(b, false);
	struct ir_block *lower = ir_side_block(b, false), *early = ir_side_block(b, true);
	struct ir_block *deeper = ir_side_block(b, true);
	struct ir_ins *full = ir_int(b, (MAP_TABLE_SIZE - 1) << ENTRY_SHIFT), *node, *mask;
	struct ir_join table = {}, loop = {};

	require_flag(search, map, is_branch, small);
	require_flag(search, map, is_upper, shallow);
	node = follow_link(search, ir_join_last(b, &loop, ir_single(map)).parts[0], true, false);
	ir_branch(b, IR_NE, node_load(search, IR_U8, node, is_upper), ir_int(b, 0), deeper, lower);
	b->block = deeper;
	ir_join_from(b, &loop, ir_single(node));
	b->block = lower;
	require_flag(search, node, is_branch, early);
	ir_join_from(b, &table,
		     (struct ir_value){ 2, { follow_link(search, node, false, false), full } });
	b->block = early;
	check_loads(search);
	ir_join_from(b, &table, (struct ir_value){ 2, { node, full } });
	b->block = shallow;
	ir_join_from(b, &table,
		     (struct ir_value){ 2, { follow_link(search, map, false, true), full } });
	b->block = small;
	mask = ir_binary_imm(b, IR_SHL, NODE_FIELD(search, IR_U16, map, mask), ENTRY_SHIFT);
	check_loads(search);
	return ir_join_last(b, &table, (struct ir_value){ 2, { map, mask } });
}

/*
 * map_probe_scalar(). Gives the value's address, or goes to @missing. Most searches end at their
 * first entry, so the way back is cold, and no register is given up to the loop.
 */
static struct ir_ins *probe(struct search *search, struct ir_value table, struct ir_block *missing)
{
	struct ir_builder *b = &search->x->b;
	struct ir_block *other = ir_side_block(b, false), *next = ir_side_block(b, true), *found;
	struct ir_ins *mask = table.parts[1], *entry, *tag;
	struct ir_ins *at = ir_binary(
		b, IR_AND, ir_binary_imm(b, IR_SHR, search->hash, MAP_HOME_SHIFT - ENTRY_SHIFT),
		mask);
	struct ir_join loop = {};

	at = ir_join_last(b, &loop, ir_single(at)).parts[0];
	entry = ir_binary(b, IR_ADD, table.parts[0], at);
	tag = NODE_FIELD(search, IR_W64, entry, words[ENTRY_TAG]);
	ir_require(b, IR_EQ, tag, search->tag, other);
	found = b->block;

	b->block = other;
	ir_branch(b, IR_NE, tag, ir_int(b, 0), next, missing);
	b->block = next;
	check_loads(search);
	ir_join_from(b, &loop,
		     ir_single(ir_binary(b, IR_AND, ir_offset(b, at, BIT(ENTRY_SHIFT)), mask)));
	b->block = found;
	return ir_offset(b, entry, offsetof(struct node, words[ENTRY_VALUE]));
}

struct ir_ins *expand_peek_entry(struct expansion *x, struct peek *peek, struct ir_ins *map,
				 struct ir_ins *key, struct ir_block *missing)
{
	struct search search = { .x = x, .detour = &peek->detour, .peek = peek };

	begin_search(&search, key);
	return probe(&search, descend(&search, map), missing);
}

static struct ir_ins *find_by_call(struct expansion *x, struct ir_ins *container,
				   struct ir_ins *key)
{
	struct ir_ins *call = ir_emit(&x->b, IR_CALL_C, IR_VOID, x->b.fn->task, container, key);
	const struct klo_type *type = x->ins->of.type;
	const bool has_counted_keys = type->form == TYPE_MAP && !ir_searches_in_line(type);

	call->imm = (s64)(has_counted_keys ? map_find_counted : container_ops(type)->find);
	return ir_take_result(&x->b, call, 0, IR_INT);
}

struct ir_ins *expand_find(struct expansion *x, struct ir_ins *container, struct ir_ins *key)
{
	struct detour detour = {};
	struct search search = { .x = x, .detour = &detour };
	struct ir_block *missing;

	if (!ir_searches_in_line(x->ins->of.type) || x->b.block->cold)
		return find_by_call(x, container, key);
	begin_search(&search, key);
	missing = ir_side_block(&x->b, false);
	ir_join_from(&x->b, &detour.join,
		     ir_single(probe(&search, descend(&search, container), missing)));
	x->b.block = missing;
	begin_slow_path(x, &detour, ir_int(&x->b, 0));
	return end_slow_path(x, &detour, find_by_call(x, container, key));
}

static struct ir_ins *open_by_call(struct expansion *x)
{
	if (x->ins->op == IR_OPEN_ENTRY)
		return call_for_pointer(x, support_open_entry, x->ins->argc, x->ins->args);
	return call_for_pointer(x, support_held_open_entry, x->ins->argc, x->ins->args);
}

/* A change to a shared map counts as cold, but is worth having in line all the same. */
struct ir_ins *expand_open_entry(struct expansion *x)
{
	struct detour detour = {};
	struct search search = { .x = x,
				 .detour = &detour,
				 .touches = x->ins->op == IR_HELD_OPEN_ENTRY };
	struct ir_ins *const *args = x->ins->args;
	struct ir_builder *b = &x->b;
	struct ir_value table;

	if (!ir_searches_in_line(x->ins->of.type))
		return open_by_call(x);
	search.unique = search.touches ? held_unique_count(x, args[2]) : ir_int(b, 1);
	begin_search(&search, args[1]);
	table = descend(&search, args[0]);
	if (search.touches) {
		ir_store(b, IR_W64, args[3], 0, table.parts[0]);
		if (!(x->ins->flags & IR_WRITES))
			push_undo(x, &detour, table.parts[0], NULL);
	}
	begin_slow_path(x, &detour, probe(&search, table, detour.slow));
	return end_slow_path(x, &detour, open_by_call(x));
}
