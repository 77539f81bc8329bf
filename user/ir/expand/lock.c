// SPDX-License-Identifier: MIT
/*
 * Cells, lock blocks and the undo log; see sync/cell.h, sync/block.h and sync/undo.h, which say what
 * each access pairs with. A back end keeps the order of accesses, and that is all a kill needs.
 */
#include "heap/kind.h"
#include "ir/expand/expand.h"
#include "ir/support.h"
#include "sync/block.h"
#include "value/place.h"

#define CELL_FIELD(field) offsetof(struct klo_cell, field)

static struct ir_ins *load_detour(struct expansion *x, struct ir_ins *cell)
{
	return ordered(
		ir_load(&x->b, IR_INT, IR_W64, cell, offsetof(struct mirrored_cell, detour)));
}

struct ir_ins *expand_cell_or_mirror(struct expansion *x, struct ir_ins *cell)
{
	return ir_binary(&x->b, IR_ADD, cell, load_detour(x, cell));
}

/* The test is the block's last instruction, and its caller adds the edges. */
void expand_cell_test(struct expansion *x)
{
	struct ir_ins *gate = task_load(x, IR_S32, TASK_FIELD(cell_gate)), *cell = x->ins->args[0];

	if (x->ins->imm)
		cell = expand_cell_or_mirror(x, cell);
	ir_emit(&x->b, IR_BRANCH, IR_VOID, load_count(x, cell), gate)->cond = IR_GT;
}

/* Of a logged operation: the cell if it may be 0, which makes the operation a plain one. */
static struct ir_ins *doubtful_cell(const struct expansion *x)
{
	struct ir_ins *cell = x->ins->args[x->ins->op == IR_HELD_OPEN_ENTRY ? 2 : 0];

	return (x->ins->flags & IR_HAS_INOUT) && cell->type != IR_REF ? cell : NULL;
}

/* The code up to end_if_held() runs only where there is a cell. */
static struct ir_block *begin_if_held(struct expansion *x)
{
	struct ir_block *plain = doubtful_cell(x) ? ir_side_block(&x->b, false) : NULL;

	if (plain)
		ir_require(&x->b, IR_NE, doubtful_cell(x), ir_int(&x->b, 0), plain);
	return plain;
}

static struct ir_ins *end_if_held(struct expansion *x, struct ir_block *plain, struct ir_ins *value,
				  s64 otherwise)
{
	struct ir_join join = {};

	if (!plain)
		return value;
	ir_join_from(&x->b, &join, (struct ir_value){ !!value, { value } });
	x->b.block = plain;
	return ir_join_last(&x->b, &join,
			    (struct ir_value){ !!value, { ir_int(&x->b, otherwise) } })
		.parts[0];
}

struct ir_ins *held_mode(struct expansion *x, struct ir_ins *cell)
{
	struct ir_block *plain = begin_if_held(x);
	struct ir_builder *b = &x->b;

	return end_if_held(x, plain,
			   ir_select(b, IR_GT, load_count(x, cell), ir_int(b, 0),
				     ir_int(b, PLACE_HELD), ir_int(b, PLACE_HELD_SHARED)),
			   PLACE_PLAIN);
}

/*
 * The instruction's type is that of the cell's value. The last load keeps later stores behind the
 * version's, as the fence in cell_advance() does.
 */
static void will_change(struct expansion *x, struct ir_ins *cell)
{
	struct ir_builder *b = &x->b;
	struct detour has_mirror = {};
	struct ir_ins *version;

	if (x->ins->of.type->kind == KLO_KIND_MAP) {
		fast_if(x, &has_mirror, IR_EQ, load_detour(x, cell), ir_int(b, 0));
		begin_slow_path(x, &has_mirror, NULL);
		call_c(x, support_close_mirror, IR_ARGS(cell));
		end_slow_path(x, &has_mirror, NULL);
	}
	version = ir_load(b, IR_INT, IR_W64, cell, CELL_FIELD(version));
	ordered(ir_store(b, IR_W64, cell, CELL_FIELD(version), ir_offset(b, version, 1)));
	ordered(ir_load(b, IR_INT, IR_W64, cell, CELL_FIELD(version)));
}

/* For an inout argument, a CELL_WILL_CHANGE has come first. */
void expand_will_change(struct expansion *x, struct ir_ins *cell)
{
	if ((x->ins->flags & (IR_IN_CELL | IR_HAS_INOUT)) == IR_IN_CELL)
		will_change(x, cell);
}

/* Goes on with the lock taken, or takes the detour. */
static void try_lock(struct expansion *x, struct detour *detour, struct ir_ins *cell)
{
	struct ir_block *won = ir_side_block(&x->b, false);

	detour->slow = ir_side_block(&x->b, true);
	ir_fork(&x->b, IR_TRY_LOCK, IR_ARGS(ir_offset(&x->b, cell, KLO_CELL_STATE_OFFSET)), won,
		detour->slow);
	x->b.block = won;
}

/* Gives the waiter word. */
static struct ir_ins *open_cell(struct expansion *x, struct ir_ins *cell)
{
	ordered(ir_store(&x->b, IR_U8, cell, KLO_CELL_STATE_OFFSET,
			 ir_int(&x->b, KLO_CELL_UNLOCKED)));
	return ir_load(&x->b, IR_INT, IR_U32, cell, CELL_FIELD(waiters));
}

static void withdraw(struct expansion *x, s64 announcement)
{
	ordered(task_store(x, IR_W64, announcement, ir_int(&x->b, 0)));
}

static void enter(struct expansion *x, struct ir_ins *cell)
{
	struct detour in_block = {}, contended = {};
	struct ir_builder *b = &x->b;

	fast_if(x, &in_block, IR_EQ, task_load(x, IR_S32, TASK_FIELD(cell_gate)), ir_int(b, 0));
	task_store(x, IR_W64, TASK_FIELD(announced), cell);
	try_lock(x, &contended, cell);
	begin_slow_path(x, &contended, NULL);
	call_for_status(x, cell_lock_slow, IR_ARGS(cell));
	end_slow_path(x, &contended, NULL);
	begin_slow_path(x, &in_block, NULL);
	call_for_status(x, support_cell_enter,
			IR_ARGS(cell, ir_int(b, !!(x->ins->flags & IR_WRITES))));
	end_slow_path(x, &in_block, NULL);
}

static void unlock_slow(struct expansion *x, struct ir_ins *cell)
{
	struct ir_builder *b = &x->b;
	struct ir_ins *left = task_load(x, IR_U32, TASK_FIELD(turn.left));
	struct detour more_to_do = {};

	fast_if(x, &more_to_do, IR_EQ, ir_load(b, IR_INT, IR_U32, cell, CELL_FIELD(waiters)),
		ir_int(b, CELL_TURNS));
	fast_if(x, &more_to_do, IR_NE, left, ir_int(b, 0));
	task_store(x, IR_U32, TASK_FIELD(turn.left), ir_offset(b, left, -1));
	begin_slow_path(x, &more_to_do, NULL);
	call_c(x, cell_serve_waiters, IR_ARGS(cell));
	end_slow_path(x, &more_to_do, NULL);
}

/* A cell that is not plain was locked by enter() exactly when no block is open. */
static void leave(struct expansion *x, struct ir_ins *cell)
{
	struct detour in_block = {}, waited_for = {};
	struct ir_builder *b = &x->b;

	fast_if(x, &in_block, IR_EQ, task_load(x, IR_S32, TASK_FIELD(cell_gate)), ir_int(b, 0));
	fast_if(x, &waited_for, IR_EQ, open_cell(x, cell), ir_int(b, 0));
	begin_slow_path(x, &waited_for, NULL);
	unlock_slow(x, cell);
	end_slow_path(x, &waited_for, NULL);
	withdraw(x, TASK_FIELD(announced));
	begin_slow_path(x, &in_block, NULL);
	end_slow_path(x, &in_block, NULL);
}

static s64 named(u32 index)
{
	return TASK_FIELD(named) + index * sizeof(struct klo_cell *);
}

static void take(struct expansion *x, u32 index, struct ir_ins *cell)
{
	struct ir_builder *b = &x->b;
	struct ir_block *private = ir_side_block(b, false);
	struct detour contended = {};
	struct ir_join locked = {};

	task_store(x, IR_W64, named(index), cell);
	ir_require(b, IR_LE, load_count(x, cell), ir_int(b, 0), private);
	try_lock(x, &contended, cell);
	ir_join_from(b, &locked, (struct ir_value){});
	b->block = private;
	ir_store(b, IR_U8, cell, KLO_CELL_STATE_OFFSET, ir_int(b, KLO_CELL_LOCKED));
	ir_join_last(b, &locked, (struct ir_value){});
	ir_store(b, IR_U16, cell, CELL_FIELD(holder), task_load(x, IR_U16, TASK_FIELD(holder)));
	begin_slow_path(x, &contended, NULL);
	call_for_status(x, block_take_slow, IR_ARGS(ir_int(b, index)));
	end_slow_path(x, &contended, NULL);
}

static void set_open(struct expansion *x, bool open)
{
	task_store(x, IR_S32, TASK_FIELD(cell_gate), ir_int(&x->b, open ? CELL_GATE_IN_BLOCK : 0));
	task_store(x, IR_U32, TASK_FIELD(block_state), ir_int(&x->b, open));
}

static bool block_is_in_line(const struct expansion *x)
{
	return x->ins->argc && x->ins->argc <= BLOCK_NAMED_CELLS && !x->b.block->cold;
}

static void begin_by_call(struct expansion *x)
{
	struct ir_ins *const *cells = x->ins->args, *array;
	struct ir_builder *b = &x->b;
	u32 count = x->ins->argc;

	if (count && count <= BLOCK_NAMED_CELLS) {
		call_for_status(x, support_block_begin,
				IR_ARGS(cells[0], count > 1 ? cells[1] : ir_int(b, 0)));
		return;
	}
	array = ir_frame(b->fn, (count + 1) * sizeof(struct klo_cell *));
	for (u32 i = 0; i < count; i++)
		ir_store(b, IR_W64, array, i * sizeof(struct klo_cell *), cells[i]);
	call_for_status(x, block_begin, IR_ARGS(array, ir_int(b, count)));
}

/* The cells are those of distinct variables, and so distinct unless one is a `shared var`. */
static void begin(struct expansion *x)
{
	struct ir_ins *const *cells = x->ins->args;
	struct ir_builder *b = &x->b;
	struct detour nested = {};

	if (!block_is_in_line(x)) {
		begin_by_call(x);
		return;
	}
	fast_if(x, &nested, IR_EQ, task_load(x, IR_U32, TASK_FIELD(block_state)), ir_int(b, 0));
	if (x->ins->imm && x->ins->argc == 2)
		fast_if(x, &nested, IR_NE, cells[0], cells[1]);
	for (u32 i = 0; i < x->ins->argc; i++)
		take(x, i,
		     x->ins->argc == 1 ?
			     cells[0] :
			     ir_select(b, IR_ULT, cells[0], cells[1], cells[i], cells[!i]));
	set_open(x, true);
	begin_slow_path(x, &nested, NULL);
	begin_by_call(x);
	end_slow_path(x, &nested, NULL);
}

static void commit(struct expansion *x)
{
	struct detour more_to_do = {}, waited_for = {};
	struct ir_builder *b = &x->b;
	struct ir_ins *waiters = NULL;

	if (!block_is_in_line(x)) {
		call_c(x, support_block_commit, 0, NULL);
		return;
	}
	fast_if(x, &more_to_do, IR_EQ, task_load(x, IR_U32, TASK_FIELD(block_state)), ir_int(b, 1));
	task_store(x, IR_W64, TASK_FIELD(undo_top), task_load(x, IR_W64, TASK_FIELD(undo_base)));
	for (u32 i = 0; i < x->ins->argc; i++) {
		struct ir_ins *word;

		ir_store(b, IR_U16, x->ins->args[i], CELL_FIELD(holder), ir_int(b, 0));
		word = open_cell(x, x->ins->args[i]);
		waiters = waiters ? ir_binary(b, IR_OR, waiters, word) : word;
	}
	fast_if(x, &waited_for, IR_EQ, waiters, ir_int(b, 0));
	begin_slow_path(x, &waited_for, NULL);
	call_c(x, block_wake, 0, NULL);
	end_slow_path(x, &waited_for, NULL);
	for (u32 i = 0; i < x->ins->argc; i++)
		withdraw(x, named(i));
	set_open(x, false);
	begin_slow_path(x, &more_to_do, NULL);
	call_c(x, block_commit_slow, 0, NULL);
	end_slow_path(x, &more_to_do, NULL);
}

void push_undo(struct expansion *x, struct detour *full, struct ir_ins *object, struct ir_ins *word)
{
	struct ir_block *plain = begin_if_held(x);
	struct ir_builder *b = &x->b;
	struct ir_ins *entry = task_load(x, IR_W64, TASK_FIELD(undo_top));

	fast_if(x, full, IR_ULT, entry, task_load(x, IR_W64, TASK_FIELD(undo_end)));
	ir_store(b, IR_W64, entry, offsetof(struct undo_entry, slot), word ?: ir_int(b, 0));
	ir_store(b, IR_W64, entry, offsetof(struct undo_entry, old),
		 word ? ir_load(b, IR_INT, IR_W64, word, 0) : ir_int(b, 0));
	ir_store(b, IR_W64, entry, offsetof(struct undo_entry, object),
		 ir_offset(b, object, word ? UNDO_WORD : UNDO_TOUCH));
	task_store(x, IR_W64, TASK_FIELD(undo_top), ir_offset(b, entry, sizeof(struct undo_entry)));
	end_if_held(x, plain, NULL, 0);
}

/* It is 1 under a private cell, and -1 under a shared one. */
struct ir_ins *held_unique_count(struct expansion *x, struct ir_ins *cell)
{
	struct ir_block *plain = begin_if_held(x);
	struct ir_ins *sign = ir_binary_imm(&x->b, IR_SAR, load_count(x, cell), 63);

	return end_if_held(x, plain, ir_binary_imm(&x->b, IR_OR, sign, 1), 1);
}

static struct ir_ins *held_unique(struct expansion *x, struct ir_ins *cell, struct ir_ins *owner,
				  struct ir_ins *slot)
{
	struct ir_builder *b = &x->b;
	struct ir_ins *object = ir_load(b, IR_INT, IR_W64, slot, 0);
	struct ir_ins *unique = held_unique_count(x, cell);
	struct detour detour = {};

	expand_will_change(x, cell);
	fast_if(x, &detour, IR_EQ, ordered(load_count(x, object)), unique);
	if (!(x->ins->flags & IR_WRITES))
		push_undo(x, &detour, object, NULL);
	begin_slow_path(x, &detour, object);
	return end_slow_path(x, &detour,
			     call_for_pointer(x, support_held_unique, IR_ARGS(cell, owner, slot)));
}

static void held_store(struct expansion *x, struct ir_ins *cell, struct ir_ins *owner,
		       struct ir_ins *slot, struct ir_ins *value)
{
	const struct klo_type *type = x->ins->of.type;
	bool in_line = !kind_is_counted(type->kind);
	struct ir_builder *b = &x->b;
	struct detour full = {};

	if (in_line) {
		push_undo(x, &full, owner,
			  kind_width(type->kind) < sizeof(u64) ?
				  ir_binary_imm(b, IR_AND, slot, -(s64)sizeof(u64)) :
				  slot);
		ir_store(b, x->ins->width, slot, 0, value);
		begin_slow_path(x, &full, NULL);
	} else {
		expand_will_change(x, cell);
	}
	call_for_status(x, support_held_store,
			IR_ARGS(cell, owner, slot, ir_int(b, type->kind),
				ir_stored_to_slot(b, type, value)));
	if (in_line)
		end_slow_path(x, &full, NULL);
}

struct ir_ins *expand_lock(struct expansion *x)
{
	struct ir_ins *const *args = x->ins->args;

	switch (x->ins->op) {
	case IR_CELL_ENTER:
		enter(x, args[0]);
		break;
	case IR_CELL_LEAVE:
		leave(x, args[0]);
		break;
	case IR_CELL_WILL_CHANGE:
		will_change(x, args[0]);
		break;
	case IR_BLOCK_BEGIN:
		begin(x);
		break;
	case IR_BLOCK_COMMIT:
		commit(x);
		break;
	case IR_BLOCK_WANTS_ROOM:
		return task_load(x, IR_W64, TASK_FIELD(mail.awaited));
	case IR_BLOCK_DEPTH:
		return ir_binary_imm(&x->b, IR_AND, task_load(x, IR_U32, TASK_FIELD(block_state)),
				     ~BLOCK_SLOW);
	case IR_HELD_UNIQUE:
		return held_unique(x, args[0], args[1], slot_address(x, args[2]));
	default:
		held_store(x, args[0], args[1], slot_address(x, args[2]), args[3]);
	}
	return NULL;
}
