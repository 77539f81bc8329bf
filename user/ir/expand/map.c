// SPDX-License-Identifier: MIT
/* Searching a container: in line for a map with scalar keys (see value/map/map.h), or by a call. */
#include "value/map/map.h"

#include "ir/expand/expand.h"
#include "ir/support.h"

#define WORD_SHIFT 3
#define ENTRY_SHIFT 4

static_assert(BIT(ENTRY_SHIFT) == SCALAR_KEY_STRIDE * sizeof(u64), "a scalar key's entry");

/* One search in line. Anything unusual takes the detour, which starts again. */
struct search {
	struct expansion *x;
	struct detour detour;
	struct ir_ins *tag, *hash;
	struct ir_ins *unique; /* the count that each node below the root must have, or NULL */
	bool touches;	       /* each branch goes into the log */
};

static struct ir_ins *node_load(struct ir_builder *b, enum ir_width width, struct ir_ins *node,
				s64 offset)
{
	return ir_load(b, IR_INT, width, node, offset);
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
	fast_if(x, &search->detour, IR_NE, search->tag, ir_int(b, 0));
	word = ir_binary(b, IR_XOR, search->tag, seed_load(x, offsetof(struct hash_seed, offset)));
	factor = seed_load(x, offsetof(struct hash_seed, factors[0]));
	word = ir_binary(b, IR_XOR, ir_binary(b, IR_UMUL_HIGH, word, factor),
			 ir_binary(b, IR_MUL, word, factor));
	search->hash =
		ir_binary(b, IR_MUL, word, seed_load(x, offsetof(struct hash_seed, factors[1])));
}

static struct ir_ins *link_at(struct ir_builder *b, struct ir_ins *branch, struct ir_ins *index)
{
	return node_load(b, IR_W64,
			 ir_binary(b, IR_ADD, branch, ir_binary_imm(b, IR_SHL, index, WORD_SHIFT)),
			 offsetof(struct node, words));
}

/* map_link(), as far as its first step. */
static struct ir_ins *follow_link(struct search *search, struct ir_ins *branch, struct ir_ins *mask)
{
	struct expansion *x = search->x;
	struct ir_builder *b = &x->b;
	struct ir_ins *index = ir_binary(b, IR_SHR, search->hash,
					 node_load(b, IR_U8, branch, offsetof(struct node, shift)));
	struct ir_ins *own, *child;

	index = ir_binary(b, IR_AND, index, mask);
	own = link_at(b, branch, index);
	child = link_at(b, branch, ir_binary(b, IR_AND, index, ir_offset(b, index, -1)));
	child = ir_select(b, IR_NE, own, ir_int(b, 0), own, child);
	fast_if(x, &search->detour, IR_NE, child, ir_int(b, 0));
	if (search->touches) {
		fast_if(x, &search->detour, IR_EQ, ordered(load_count(x, child)), search->unique);
		push_undo(x, &search->detour, branch, NULL);
	} else if (search->unique) {
		fast_if(x, &search->detour, IR_EQ, load_count(x, child), search->unique);
	}
	return child;
}

static struct ir_ins *is_branch(struct ir_builder *b, struct ir_ins *node)
{
	return node_load(b, IR_U8, node, offsetof(struct node, is_branch));
}

static struct ir_ins *mask_of(struct ir_builder *b, struct ir_ins *node)
{
	return node_load(b, IR_U16, node, offsetof(struct node, mask));
}

/* map_table(): the table, and its mask. */
static struct ir_value descend(struct search *search, struct ir_ins *map)
{
	struct ir_builder *b = &search->x->b;
	struct ir_block *small = ir_side_block(b, false), *deeper = ir_side_block(b, false);
	struct ir_ins *mask = mask_of(b, map), *node;
	struct ir_join table = {}, loop = {};

	ir_require(b, IR_NE, is_branch(b, map), ir_int(b, 0), small);
	node = follow_link(search, map, mask);
	node = ir_join_last(b, &loop, ir_single(node)).parts[0];
	ir_require(b, IR_EQ, is_branch(b, node), ir_int(b, 0), deeper);
	ir_join_from(b, &table, (struct ir_value){ 2, { node, ir_int(b, MAP_TABLE_SIZE - 1) } });
	b->block = deeper;
	node = follow_link(search, node, mask_of(b, node));
	ir_join_from(b, &loop, ir_single(node));
	b->block = small;
	return ir_join_last(b, &table, (struct ir_value){ 2, { map, mask } });
}

/* map_probe_scalar(). It goes to the detour's join with the value's address, or on if there is none. */
static void probe(struct search *search, struct ir_ins *table, struct ir_ins *mask)
{
	struct ir_builder *b = &search->x->b;
	struct ir_block *other = ir_side_block(b, false), *empty = ir_side_block(b, false);
	struct ir_ins *index =
		ir_binary(b, IR_AND, ir_binary_imm(b, IR_SHR, search->hash, MAP_HOME_SHIFT), mask);
	struct ir_ins *entry, *found;
	struct ir_join loop = {};

	index = ir_join_last(b, &loop, ir_single(index)).parts[0];
	entry = ir_binary(b, IR_ADD, table, ir_binary_imm(b, IR_SHL, index, ENTRY_SHIFT));
	found = node_load(b, IR_W64, entry, offsetof(struct node, words[ENTRY_TAG]));
	ir_require(b, IR_EQ, found, search->tag, other);
	ir_join_from(b, &search->detour.join,
		     ir_single(ir_offset(b, entry, offsetof(struct node, words[ENTRY_VALUE]))));

	b->block = other;
	ir_require(b, IR_NE, found, ir_int(b, 0), empty);
	ir_join_from(b, &loop, ir_single(ir_binary(b, IR_AND, ir_offset(b, index, 1), mask)));
	b->block = empty;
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
	struct search search = { .x = x };
	struct ir_value table;

	if (!ir_searches_in_line(x->ins->of.type) || x->b.block->cold)
		return find_by_call(x, container, key);
	begin_search(&search, key);
	table = descend(&search, container);
	probe(&search, table.parts[0], table.parts[1]);
	begin_slow_path(x, &search.detour, ir_int(&x->b, 0));
	return end_slow_path(x, &search.detour, find_by_call(x, container, key));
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
	struct search search = { .x = x, .touches = x->ins->op == IR_HELD_OPEN_ENTRY };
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
			push_undo(x, &search.detour, table.parts[0], NULL);
	}
	probe(&search, table.parts[0], table.parts[1]);
	ir_jump(b, search.detour.slow);
	b->block = search.detour.slow;
	return end_slow_path(x, &search.detour, open_by_call(x));
}
