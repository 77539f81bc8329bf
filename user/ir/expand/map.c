// SPDX-License-Identifier: MIT
/* Searching a map; see value/map.h. */
#include "value/map.h"

#include "ir/expand/expand.h"

#define ENTRY_SHIFT 4

static_assert(BIT(ENTRY_SHIFT) == MAP_INT_STRIDE * sizeof(u64), "an integer key's entry");

static struct ir_ins *find_by_call(struct ir_builder *b, const void *function, struct ir_ins *map,
				   struct ir_ins *key)
{
	struct ir_ins *call = ir_emit(b, IR_CALL_C, IR_VOID, map, key);

	call->imm = (s64)function;
	return ir_take_result(b, call, 0, IR_INT);
}

static void probe(struct ir_builder *b, struct ir_ins *map, struct ir_ins *tag,
		  struct ir_join *done)
{
	struct ir_ins *hash = ir_binary(
		b, IR_MUL, tag, ir_load(b, IR_INT, IR_W64, map, offsetof(struct map, multiplier)));
	struct ir_ins *index = ir_binary(
		b, IR_SHR, hash, ir_load(b, IR_INT, IR_U8, map, offsetof(struct map, shift)));
	struct ir_block *other = ir_side_block(b, false), *empty = ir_side_block(b, false);
	struct ir_ins *entry, *found;
	struct ir_join loop = {};

	index = ir_join_last(b, &loop, ir_single(index)).parts[0];
	entry = ir_binary(b, IR_ADD, map, ir_binary_imm(b, IR_SHL, index, ENTRY_SHIFT));
	found = ir_load(b, IR_INT, IR_W64, entry, offsetof(struct map, words[MAP_TAG]));
	ir_require(b, IR_EQ, found, tag, other);
	ir_join_from(b, done,
		     ir_single(ir_offset(b, entry, offsetof(struct map, words[MAP_VALUE]))));

	b->block = other;
	ir_require(b, IR_NE, found, ir_int(b, MAP_EMPTY), empty);
	index = ir_binary(b, IR_AND, ir_offset(b, index, 1),
			  ir_load(b, IR_INT, IR_U32, map, offsetof(struct map, mask)));
	ir_join_from(b, &loop, ir_single(index));
	b->block = empty;
}

struct ir_ins *expand_find(struct expansion *x, struct ir_ins *map, struct ir_ins *key)
{
	struct ir_builder *b = &x->b;
	struct detour untagged = {};
	struct ir_ins *tag;

	if (type_member(x->ins->of.type, 0)->kind == KLO_KIND_STRING)
		return find_by_call(b, map_find_string, map, key);
	if (b->block->cold)
		return find_by_call(b, map_find_int, map, key);
	tag = ir_binary_imm(b, IR_XOR, key, (s64)MAP_KEY_BIAS);
	fast_if(x, &untagged, IR_UGE, tag, ir_int(b, MAP_FIRST_TAG));
	probe(b, map, tag, &untagged.join);
	begin_slow_path(x, &untagged, ir_int(b, 0));
	return end_slow_path(x, &untagged, find_by_call(b, map_find_int, map, key));
}
