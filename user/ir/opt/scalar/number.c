// SPDX-License-Identifier: MIT
/*
 * Value numbering. One table holds the pure values, the tests that are known to hold, and what each
 * slot is known to contain. An entry is good wherever its block dominates.
 */
#include "ir/opt/opt.h"
/* Every byte counts, and there is no padding. */
struct key {
	u8 op, type, cond, width;
	u32 epoch; /* for a slot: changes whenever its class may be clobbered */
	s64 imm;
	u64 args[2]; /* a value's address; for a constant, its bits, with a bit set in @constants */
	const void *of;
	u64 constants;
};

struct entry {
	struct key key;
	struct ir_ins *value;
	const struct ir_block *block;
};

struct block_state {
	u32 epochs[IR_SLOT_CLASSES]; /* at its end */
	u32 loop_clobbers;
};

struct numbering {
	struct ir_function *fn;
	struct entry **table;
	u32 mask;
	struct block_state *blocks; /* by id */
	struct ir_ins **origins;    /* by id, of phis and of what is taken from slots */
	u32 classes;		    /* those that the function has slots of */
	u32 last_epoch;
	bool numbers_loads;
	bool cut_edge;
};

static struct key make_key(enum ir_op op, struct ir_ins *const *args, u32 argc)
{
	struct key key = { .op = op };

	for (u32 i = 0; i < argc; i++) {
		key.constants |= args[i]->op == IR_CONST ? BIT(i) : 0;
		key.args[i] = args[i]->op == IR_CONST ? (u64)args[i]->imm : (u64)args[i];
	}
	return key;
}

static struct entry **probe(const struct numbering *n, const struct key *key)
{
	u64 hash = key->op + ((u64)key->epoch << 8);

	hash = (hash ^ key->args[0]) * 0x9e3779b97f4a7c15;
	hash = (hash ^ key->args[1]) * 0x9e3779b97f4a7c15;
	hash = (hash ^ (u64)key->imm) * 0x9e3779b97f4a7c15;
	for (u32 i = hash >> 32;; i++) {
		struct entry **slot = &n->table[i & n->mask];

		if (!*slot || !__builtin_memcmp(&(*slot)->key, key, sizeof(*key)))
			return slot;
	}
}

static struct ir_ins *find(const struct numbering *n, const struct key *key,
			   const struct ir_block *block)
{
	const struct entry *entry = *probe(n, key);

	return entry && ir_dominates(entry->block, block) ? entry->value : NULL;
}

/* Gives the value that @key has already, or else makes it @value. */
static struct ir_ins *intern(struct numbering *n, const struct key *key, struct ir_ins *value,
			     const struct ir_block *block)
{
	struct entry **slot = probe(n, key);

	if (*slot && ir_dominates((*slot)->block, block))
		return (*slot)->value;
	if (!*slot)
		*slot = arena_new(n->fn->arena, struct entry);
	**slot = (struct entry){ *key, value, block };
	return value;
}

static struct key test_key(enum ir_cond cond, struct ir_ins *x, struct ir_ins *y)
{
	struct key key;

	if (cond == IR_GT || cond == IR_GE || cond == IR_UGT || cond == IR_UGE) {
		swap(x, y);
		cond = ir_cond_swapped(cond);
	}
	key = make_key(IR_CHECK, (struct ir_ins *[]){ x, y }, 2);
	key.cond = cond;
	return key;
}

static void learn(struct numbering *n, struct ir_ins *test, enum ir_cond cond,
		  const struct ir_block *block)
{
	struct key key = test_key(cond, test->args[0], test->args[1]);

	intern(n, &key, test, block);
}

static enum truth recall(const struct numbering *n, const struct ir_ins *test)
{
	struct key yes = test_key(test->cond, test->args[0], test->args[1]);
	struct key no = test_key(ir_cond_negated(test->cond), test->args[0], test->args[1]);

	return find(n, &yes, test->block) ? ALWAYS : find(n, &no, test->block) ? NEVER : SOMETIMES;
}

/* The earliest value that is known to have the same length. NULL for a phi that is not yet seen. */
static struct ir_ins *origin_of(const struct numbering *n, struct ir_ins *value)
{
	while (value->op == IR_UNIQUE || (value->op == IR_CHANGED && !(value->flags & IR_RESIZES)))
		value = value->args[0];
	return value->op == IR_PHI ? n->origins[value->id] : value;
}

static struct ir_ins *common_origin(const struct numbering *n, struct ir_ins *phi)
{
	struct ir_ins *common = NULL;

	for (u32 i = 0; i < phi->argc; i++) {
		struct ir_ins *origin = origin_of(n, phi->args[i]);

		if (origin && common && origin != common)
			return phi;
		common = origin ?: common;
	}
	return common;
}

static void find_origins(struct numbering *n)
{
	for (bool changed = true; changed;) {
		changed = false;
		ir_for_each_block(block, n->fn) {
			ir_for_each_phi(phi, block) {
				struct ir_ins **origin = &n->origins[phi->id], *old = *origin;

				if (phi->type == IR_REF && old != phi)
					*origin = common_origin(n, phi);
				changed |= *origin != old;
			}
		}
	}
}

static bool is_from_slot(const struct ir_ins *ins)
{
	return ins->op == IR_SLOT_UNIQUE || (ins->op == IR_SLOT_LOAD && ins->type == IR_REF);
}

/* What is taken from a slot is as long as what was taken before, until the slot is resized. */
static void find_slot_origin(struct numbering *n, struct ir_ins *ins)
{
	struct key key = make_key(IR_SLOT_UNIQUE, ins->args, 1);

	key.epoch = n->blocks[ins->block->id].epochs[ir_length_class(ins)];
	key.imm = ins->imm;
	n->origins[ins->id] = intern(n, &key, ins, ins->block);
}

static struct ir_ins *number_length(struct numbering *n, struct ir_ins *ins)
{
	struct ir_ins *origin = ir_resolved(origin_of(n, ins->args[0]));
	struct key key;

	if (is_from_slot(origin))
		origin = n->origins[origin->id] ?: origin;
	key = make_key(IR_LENGTH, &origin, 1);

	if (origin->op == IR_NEW_ARRAY)
		return ir_const(n->fn, IR_INT, origin->argc);
	if (ir_is_repeat(origin))
		return origin->args[0]->args[1];
	return intern(n, &key, ins, ins->block);
}

/* A stored reference is not handed to a later load, which would make it outlive its move. */
static struct ir_ins *number_slot(struct numbering *n, struct ir_ins *ins)
{
	struct ir_ins *value = ins->op == IR_SLOT_LOAD ? ins : ins->args[1];
	struct key key = make_key(IR_SLOT_LOAD, ins->args, 1);

	if (!n->numbers_loads || (ins->flags & IR_INTERIOR) ||
	    (value != ins && value->type == IR_REF))
		return ins;
	key.epoch = n->blocks[ins->block->id].epochs[ir_slot_class(ins)];
	key.imm = ins->imm;
	key.type = value->type;
	key.width = ins->width;
	value = intern(n, &key, value, ins->block);
	return ins->op == IR_SLOT_LOAD ? value : ins;
}

static bool is_integer_test(const struct ir_ins *ins)
{
	return ir_is(ins, IR_TESTS) && !ir_is_float(ins->args[0]->type);
}

static struct ir_ins *number_ins(struct numbering *n, struct ir_ins *ins)
{
	struct ir_ins *value = ir_fold(n->fn, ins);
	struct key key;

	if (value == ins && is_integer_test(ins))
		value = ir_decide(n->fn, ins, recall(n, ins));
	if (value != ins)
		return value;
	for (u32 classes = ir_clobbered_classes(ins) & n->classes; classes; classes &= classes - 1)
		n->blocks[ins->block->id].epochs[__builtin_ctz(classes)] = ++n->last_epoch;

	if (ins->op == IR_CHECK && is_integer_test(ins))
		learn(n, ins, ins->cond, ins->block);
	if (is_from_slot(ins) && !(ins->flags & IR_INTERIOR))
		find_slot_origin(n, ins);
	if (ins->op == IR_LENGTH)
		return number_length(n, ins);
	if (ins->op == IR_SLOT_LOAD || ins->op == IR_SLOT_INIT || ins->op == IR_SLOT_STORE)
		return number_slot(n, ins);
	if (!ir_is(ins, IR_PURE) || ins->argc > ARRAY_SIZE(key.args) || ins->op == IR_CHECK)
		return ins;
	key = make_key(ins->op, ins->args, ins->argc);
	key.type = ins->type;
	key.cond = ins->cond;
	key.width = ins->width;
	key.imm = ins->imm;
	key.of = ins->of.type;
	/* Constants of two types may have the same bits. */
	key.epoch = ins->argc ? ins->args[0]->type : 0;
	return intern(n, &key, ins, ins->block);
}

static void enter_block(struct numbering *n, struct ir_block *block)
{
	struct block_state *state = &n->blocks[block->id];
	u32 unknown = state->loop_clobbers & n->classes;
	bool first = true;

	vec_for_each(pred, &block->preds) {
		for (u32 left = (*pred)->order < block->order ? n->classes : 0; left;
		     left &= left - 1) {
			u32 class = __builtin_ctz(left);
			u32 epoch = n->blocks[(*pred)->id].epochs[class];

			unknown |= !first && epoch != state->epochs[class] ? BIT(class) : 0;
			state->epochs[class] = epoch;
		}
		first &= (*pred)->order >= block->order;
	}
	for (; unknown; unknown &= unknown - 1)
		state->epochs[__builtin_ctz(unknown)] = ++n->last_epoch;

	if (block->preds.count == 1) {
		const struct ir_block *pred = block->preds.items[0];
		struct ir_ins *test = pred->last;

		if (test->op == IR_BRANCH && is_integer_test(test))
			learn(n, test,
			      pred->succs.items[0] == block ? test->cond :
							      ir_cond_negated(test->cond),
			      block);
	}
}

static void leave_block(struct numbering *n, struct ir_block *block)
{
	const struct ir_ins *end = block->last;

	if (!end->argc || end->args[0]->op != IR_CONST || ir_is_float(end->args[0]->type))
		return;
	if (end->op == IR_SWITCH)
		ir_keep_only_edge(block, min((u64)end->args[0]->imm, (u64)block->succs.count - 1));
	else if (end->op == IR_BRANCH && end->args[1]->op == IR_CONST)
		ir_keep_only_edge(block, !end->args[0]->imm);
	n->cut_edge |= end->op == IR_JUMP;
}

static bool is_reached(const struct ir_block *block)
{
	vec_for_each(pred, &block->preds)
		if ((*pred)->order < block->order)
			return true;
	return !block->order;
}

static void number_block(struct numbering *n, struct ir_block *block)
{
	if (!is_reached(block)) {
		while (block->succs.count)
			ir_remove_edge(block, vec_last(&block->succs));
		return;
	}
	enter_block(n, block);
	ir_for_each_ins_safe(ins, block) {
		struct ir_ins *value;

		ir_resolve_args(ins);
		value = ins->op == IR_PHI ? ir_fold_phi(ins) : number_ins(n, ins);
		if (!value)
			ir_remove(ins);
		else if (value != ins)
			ir_replace(ins, value);
	}
	leave_block(n, block);
}

/* Returns how many entries the table may come to hold. */
static u32 survey(struct numbering *n)
{
	u32 entries = 0;

	for (u32 i = n->fn->blocks.count; i--;) {
		const struct ir_block *block = n->fn->blocks.items[i];
		u32 clobbers = 0;

		ir_for_each_ins(ins, block) {
			clobbers |= ir_clobbered_classes(ins);
			entries += 1 + is_from_slot(ins);
			if (ir_is(ins, IR_ON_SLOT))
				n->classes |= BIT(ir_slot_class(ins)) | BIT(ir_length_class(ins));
		}
		if (block->loop)
			n->blocks[block->loop->id].loop_clobbers |= clobbers;
		if (block->outer_loop)
			n->blocks[block->outer_loop->id].loop_clobbers |=
				n->blocks[block->id].loop_clobbers;
	}
	return entries;
}

bool ir_number_values(struct ir_function *fn)
{
	struct numbering n = {
		.fn = fn,
		.numbers_loads = pass_step_is_on("number-loads"),
		.blocks = arena_array(fn->arena, struct block_state, fn->block_count),
		.origins = arena_array(fn->arena, struct ir_ins *, fn->value_count),
	};

	n.mask = UINT32_MAX >> __builtin_clz(survey(&n) * 3 / 2 + 1);
	n.table = arena_array(fn->arena, struct entry *, n.mask + 1);
	find_origins(&n);
	ir_for_each_block(block, fn)
		number_block(&n, block);
	if (n.cut_edge)
		ir_analyze(fn);
	/* Back edges are resolved only after their phi is visited. */
	return ir_fold_phis(fn) || n.cut_edge;
}
