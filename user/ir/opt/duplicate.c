// SPDX-License-Identifier: MIT
/*
 * Copying regions of the graph. Within a region or its copy, uses still follow their definitions.
 * A value that is used outside becomes a variable, which the original and each copy set.
 */
#include "ir/opt/opt.h"

struct definition {
	struct ir_ins *value; /* which may be replaced meanwhile */
	struct ir_block *block;
};

struct ir_duplicator {
	struct ir_function *fn;
	u32 known_values;
	struct ir_ins **latest; /* by id: its last copy */
	struct ir_block **latest_block;
	u32 *variable;	 /* by the id of an original: 1 + its variable, once it needs one */
	VEC(u32) region; /* by block id; 0 for none */
	u32 regions, variables;
	/* Every copied value, and after each its original. */
	VEC(struct definition) copies;
};

struct ir_duplicator *ir_duplicator_new(struct ir_function *fn)
{
	struct ir_duplicator *d = arena_new(fn->arena, struct ir_duplicator);

	d->fn = fn;
	return d;
}

static void set_up(struct ir_duplicator *d)
{
	struct ir_function *fn = d->fn;

	d->known_values = fn->value_count;
	d->latest = arena_array(fn->arena, struct ir_ins *, fn->value_count);
	d->variable = arena_array(fn->arena, u32, fn->value_count);
	d->latest_block = arena_array(fn->arena, struct ir_block *, fn->block_count);
}

static u32 region_of(const struct ir_duplicator *d, const struct ir_block *block)
{
	return block->id < d->region.count ? d->region.items[block->id] : 0;
}

static u32 region_of_value(const struct ir_duplicator *d, const struct ir_ins *value)
{
	return value->block ? region_of(d, value->block) : 0;
}

static struct ir_ins *copy_of(const struct ir_duplicator *d, struct ir_ins *value, u32 region)
{
	return region_of_value(d, value) == region ? d->latest[value->id] : value;
}

static void copy_block(struct ir_duplicator *d, struct ir_block *block)
{
	struct ir_function *fn = d->fn;
	struct ir_block *copy = ir_block_new(fn);

	copy->cold = block->cold;
	d->latest_block[block->id] = copy;
	vec_push(fn->arena, &d->region, d->regions);
	ir_for_each_ins(ins, block) {
		d->latest[ins->id] = ir_insert(copy, NULL, ir_ins_copy(fn, ins));
		d->latest[ins->id]->roots = ins->roots;
		vec_push(fn->arena, &d->copies, (struct definition){ d->latest[ins->id], copy });
		vec_push(fn->arena, &d->copies, (struct definition){ ins, block });
	}
}

static void link_copy(struct ir_duplicator *d, struct ir_block *block, const struct ir_block *head)
{
	struct ir_block *copy = d->latest_block[block->id];
	u32 region = region_of(d, head);
	struct ir_function *fn = d->fn;

	ir_for_each_ins(ins, copy) {
		struct ir_roots *roots = ir_own_roots(fn, ins);

		for (u32 i = 0; i < ins->argc && !(block == head && ins->op == IR_PHI); i++)
			ins->args[i] = copy_of(d, ins->args[i], region);
		for (u32 i = 0; roots && i < roots->count; i++)
			roots->values[i] = copy_of(d, roots->values[i], region);
	}
	for (u32 i = 0; block != head && i < block->preds.count; i++)
		vec_push(fn->arena, &copy->preds, d->latest_block[block->preds.items[i]->id]);

	vec_for_each(succ, &block->succs) {
		u32 index;

		if (region_of(d, *succ) == region && *succ != head) {
			vec_push(fn->arena, &copy->succs, d->latest_block[(*succ)->id]);
			continue;
		}
		index = ir_pred_index(*succ, block);
		ir_add_edge(fn, copy, *succ);
		ir_for_each_phi(phi, *succ)
			ir_add_arg(fn, phi, copy_of(d, phi->args[index], region));
	}
}

static void redirect(struct ir_duplicator *d, struct ir_block *pred, struct ir_block *head)
{
	struct ir_block *copy = d->latest_block[head->id];
	u32 index = ir_pred_index(head, pred), place = 0;

	ir_for_each_phi(phi, head) {
		d->latest[phi->id]->args[0] = phi->args[index];
		d->latest[phi->id]->argc = 1;
	}
	while (pred->succs.items[place] != head)
		place++;
	ir_remove_edge(pred, head);
	ir_add_edge(d->fn, pred, copy);
	for (u32 i = pred->succs.count - 1; i > place; i--)
		swap(pred->succs.items[i], pred->succs.items[i - 1]);
}

void ir_duplicate(struct ir_duplicator *d, struct ir_block *pred, struct ir_block *const *blocks,
		  u32 count)
{
	if (!d->regions)
		set_up(d);
	while (d->region.count < d->fn->block_count)
		vec_push(d->fn->arena, &d->region, 0);
	d->regions++;
	for (u32 i = 0; i < count; i++)
		d->region.items[blocks[i]->id] = d->regions;
	d->regions++;
	for (u32 i = 0; i < count; i++)
		copy_block(d, blocks[i]);
	for (u32 i = 0; i < count; i++)
		link_copy(d, blocks[i], blocks[0]);
	redirect(d, pred, blocks[0]);
}

struct ir_ins *ir_copy_of(const struct ir_duplicator *d, const struct ir_ins *original)
{
	return d->latest[original->id];
}

static bool is_from_other_region(const struct ir_duplicator *d, const struct ir_ins *value,
				 const struct ir_ins *user)
{
	return value->id < d->known_values && region_of_value(d, value) &&
	       region_of_value(d, value) != region_of(d, user->block);
}

static struct ir_ins *read_variable(struct ir_duplicator *d, const struct ir_ins *value,
				    struct ir_ins *user)
{
	struct ir_builder b = ir_before(d->fn, user);
	struct ir_ins *read = ir_emit_args(&b, IR_VAR_GET, value->type, 0, NULL);

	if (!d->variable[value->id])
		d->variable[value->id] = ++d->variables;
	read->imm = d->variable[value->id] - 1;
	return read;
}

static void read_variables(struct ir_duplicator *d, struct ir_ins *ins)
{
	struct ir_roots *own = NULL;

	for (u32 i = 0; i < ins->argc; i++) {
		struct ir_ins *user = ins->op == IR_PHI ? ins->block->preds.items[i]->last : ins;

		if (is_from_other_region(d, ins->args[i], user))
			ins->args[i] = read_variable(d, ins->args[i], user);
	}
	for (u32 i = 0; ins->roots && i < ins->roots->count; i++) {
		if (!is_from_other_region(d, ins->roots->values[i], ins))
			continue;
		own = own ?: ir_own_roots(d->fn, ins);
		own->values[i] = read_variable(d, own->values[i], ins);
	}
}

bool ir_duplicator_mend(struct ir_duplicator *d)
{
	if (!d->regions)
		return false;
	ir_resolve(d->fn);
	ir_for_each_block(block, d->fn)
		ir_for_each_ins(ins, block)
			read_variables(d, ins);
	for (u32 i = 0; i < d->copies.count; i++) {
		const struct definition *copy = &d->copies.items[i];
		u32 variable = d->variable[d->copies.items[i | 1].value->id];
		struct ir_builder b = ir_before(d->fn, copy->block->last);

		if (variable)
			ir_emit(&b, IR_VAR_SET, IR_VOID, ir_resolved(copy->value))->imm =
				variable - 1;
	}
	ir_build_ssa(d->fn, d->variables);
	return true;
}

bool ir_duplicator_finish(struct ir_duplicator *d)
{
	if (!ir_duplicator_mend(d))
		return false;
	ir_simplify(d->fn);
	return true;
}
