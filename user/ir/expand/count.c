// SPDX-License-Identifier: MIT
/* Taking and giving up shares, and freeing in line; see heap/share.h. */
#include "heap/mirrored_cell.h"
#include "heap/share.h"
#include "ir/expand/expand.h"
#include "ir/support.h"

/* An object with more references than this to release is not freed in line. */
#define MOST_FREED_MEMBERS 6

static_assert(INLINE_BIN_WORDS <= IR_MOVABLE_MEMBERS, "count_members() sees them all");

/* Adds @step to a count that is above @least. One that is not, and is not 0, goes to @slow_path. */
static void step_count(struct expansion *x, struct ir_ins *object, bool nullable, s64 least,
		       s64 step, const void *slow_path)
{
	struct ir_builder *b = &x->b;
	struct ir_block *done = ir_side_block(b, false), *slow = ir_side_block(b, true);
	struct ir_ins *count;

	if (nullable)
		ir_require(b, IR_NE, object, ir_int(b, 0), done);
	count = load_count(x, object);
	ir_require(b, IR_GT, count, ir_int(b, least), slow);
	ir_store(b, IR_S32, object, COUNT_OFFSET, ir_binary_imm(b, IR_ADD, count, step));
	ir_jump(b, done);
	b->block = slow;
	ir_require(b, IR_NE, count, ir_int(b, 0), done);
	call_c(x, slow_path, IR_ARGS(object));
	ir_jump(b, done);
	b->block = done;
}

void expand_retain(struct expansion *x, struct ir_ins *object, bool nullable)
{
	step_count(x, object, nullable, 0, 1, support_retain);
}

void expand_release(struct expansion *x, struct ir_ins *object, bool nullable)
{
	if (x->b.block->cold)
		call_c(x, support_release, IR_ARGS(object));
	else
		step_count(x, object, nullable, 1, -1, object_release_slow);
}

static const struct type_variant *layout_of(const struct dying_object *dying)
{
	return &dying->type->variants[dying->variant];
}

static u32 words_of(const struct dying_object *dying)
{
	return dying->type->form == TYPE_CELL ?
		       cell_size(type_member(dying->type, 0)->kind) / sizeof(u64) :
		       layout_of(dying)->words;
}

/* Gives each counted member that is @moved out a share, or takes one from each that is not. */
static void count_members(struct expansion *x, struct ir_ins *object,
			  const struct dying_object *dying, bool moved)
{
	const struct type_variant *layout = layout_of(dying);
	u32 first_word = dying->type->form == TYPE_CELL ? KLO_CELL_VALUE_OFFSET / sizeof(u64) :
							  layout->words - layout->member_count;

	for (u32 i = 0; i < min(layout->member_count, (u32)IR_MOVABLE_MEMBERS); i++) {
		u8 kind = layout->members[i].kind;
		struct ir_ins *member;

		if (!kind_is_counted(kind) || moved != !!(dying->moved & BIT(i)))
			continue;
		member = ir_load(&x->b, IR_INT, IR_W64, object, (first_word + i) * sizeof(u64));
		(moved ? expand_retain : expand_release)(x, member, kind_is_nullable(kind));
	}
}

/* The block goes last, since the members' own frees may empty the bin's list into its pages. */
static void free_if_unique(struct expansion *x, struct ir_ins *object,
			   const struct dying_object *dying, struct ir_block *done)
{
	s64 list = BIN_FIELD(words_of(dying), free), room_field = BIN_FIELD(words_of(dying), room);
	struct ir_builder *b = &x->b;
	struct ir_block *otherwise = ir_side_block(b, dying->is_all_but_sure);
	struct ir_ins *room;

	ir_require(b, IR_EQ, load_count(x, object), ir_int(b, 1), otherwise);
	room = task_load(x, IR_W64, room_field);
	ir_require(b, IR_GT, room, ir_int(b, 0), otherwise);
	task_store(x, IR_W64, room_field, ir_binary_imm(b, IR_ADD, room, -1));
	count_members(x, object, dying, false);
	ir_store(b, IR_W64, object, HEADER_OFFSET, task_load(x, IR_W64, list));
	task_store(x, IR_W64, list, object);
	ir_jump(b, done);
	b->block = otherwise;
}

void expand_free(struct expansion *x, struct ir_ins *object, const struct dying_object *dying)
{
	int released =
		__builtin_popcountll(layout_of(dying)->counted) - __builtin_popcount(dying->moved);
	struct ir_builder *b = &x->b;
	struct ir_block *done = ir_side_block(b, false);

	if (x->ins->flags & IR_NULLABLE)
		ir_require(b, IR_NE, object, ir_int(b, 0), done);
	if (!b->block->cold && words_of(dying) <= INLINE_BIN_WORDS &&
	    dying->type->alignment <= sizeof(u64) && released <= MOST_FREED_MEMBERS)
		free_if_unique(x, object, dying, done);
	count_members(x, object, dying, true);
	expand_release(x, object, false);
	ir_jump(b, done);
	b->block = done;
}
