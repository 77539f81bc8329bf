// SPDX-License-Identifier: MIT
/*
 * SSA construction by dominance frontiers. A variable is set on every path to where it is read, so
 * it needs no phi outside the part of the dominator tree that holds all its definitions.
 */
#include "ir/ir.h"

struct variable {
	ir_blocks definitions;
	enum ir_type type;
	struct ir_ins *value; /* at the point that renaming has reached */
};

struct shadowed {
	struct variable *variable;
	struct ir_ins *value;
	const struct ir_block *by;
};

struct ssa {
	struct ir_function *fn;
	struct variable *variables;
	ir_blocks *frontier; /* these three by block id */
	ir_values *phis;     /* the new ones, each with its variable in imm */
	const struct variable **has_phi_for;
	VEC(struct shadowed) shadowed;
};

static void find_frontiers(struct ssa *s)
{
	ir_for_each_block(block, s->fn) {
		vec_for_each(pred, &block->preds) {
			for (struct ir_block *up = *pred; up != block->idom; up = up->idom) {
				ir_blocks *frontier = &s->frontier[up->id];

				if (frontier->count && vec_last(frontier) == block)
					break;
				vec_push(s->fn->arena, frontier, block);
			}
		}
	}
}

static void find_definitions(struct ssa *s)
{
	ir_for_each_block(block, s->fn) {
		ir_for_each_ins(ins, block) {
			struct variable *variable;

			if (ins->op != IR_VAR_SET)
				continue;
			variable = &s->variables[ins->imm];
			variable->type = ins->args[0]->type;
			if (!variable->definitions.count ||
			    vec_last(&variable->definitions) != block)
				vec_push(s->fn->arena, &variable->definitions, block);
		}
	}
}

static void place_phis(struct ssa *s, struct variable *variable)
{
	ir_blocks *work = &variable->definitions;
	const struct ir_block *top = work->items[0];

	vec_for_each(block, work)
		while (!ir_dominates(top, *block))
			top = top->idom;
	while (work->count) {
		const ir_blocks *frontier = &s->frontier[vec_pop(work)->id];

		vec_for_each(at, frontier) {
			struct ir_block *block = *at;
			struct ir_ins *phi;

			if (s->has_phi_for[block->id] == variable || block == top ||
			    !ir_dominates(top, block))
				continue;
			s->has_phi_for[block->id] = variable;
			phi = ir_ins_new(s->fn, IR_PHI, variable->type, block->preds.count, NULL);
			phi->imm = variable - s->variables;
			vec_push(s->fn->arena, &s->phis[block->id],
				 ir_insert(block, block->first, phi));
			vec_push(s->fn->arena, work, block);
		}
	}
}

static void define(struct ssa *s, s64 index, struct ir_ins *value, const struct ir_block *block)
{
	struct variable *variable = &s->variables[index];

	vec_push(s->fn->arena, &s->shadowed, (struct shadowed){ variable, variable->value, block });
	variable->value = value;
}

/* Only a phi that nothing will use finds no value. */
static struct ir_ins *current(struct ssa *s, const struct ir_ins *reader)
{
	return s->variables[reader->imm].value ?: ir_const(s->fn, reader->type, 0);
}

static void rename_block(struct ssa *s, struct ir_block *block)
{
	while (s->shadowed.count && !ir_dominates(vec_last(&s->shadowed).by, block)) {
		struct shadowed last = vec_pop(&s->shadowed);

		last.variable->value = last.value;
	}
	vec_for_each(phi, &s->phis[block->id])
		define(s, (*phi)->imm, *phi, block);
	ir_for_each_ins_safe(ins, block) {
		if (ins->op == IR_VAR_GET) {
			ir_replace(ins, current(s, ins));
		} else if (ins->op == IR_VAR_SET) {
			define(s, ins->imm, ins->args[0], block);
			ir_remove(ins);
		}
	}
	vec_for_each(succ, &block->succs) {
		const ir_values *phis = &s->phis[(*succ)->id];
		u32 index = phis->count ? ir_pred_index(*succ, block) : 0;

		vec_for_each(phi, phis)
			(*phi)->args[index] = current(s, *phi);
	}
}

void ir_build_ssa(struct ir_function *fn, u32 count)
{
	struct ssa s = {
		.fn = fn,
		.variables = arena_array(fn->arena, struct variable, count),
		.frontier = arena_array(fn->arena, ir_blocks, fn->block_count),
		.phis = arena_array(fn->arena, ir_values, fn->block_count),
		.has_phi_for = arena_array(fn->arena, const struct variable *, fn->block_count),
	};
	struct ir_block **order;

	ir_analyze(fn);
	find_frontiers(&s);
	find_definitions(&s);
	for (u32 i = 0; i < count; i++)
		if (s.variables[i].definitions.count)
			place_phis(&s, &s.variables[i]);

	order = ir_dominator_order(fn);
	for (u32 i = 0; i < fn->blocks.count; i++)
		rename_block(&s, order[i]);
	ir_for_each_block(block, fn)
		vec_for_each(phi, &s.phis[block->id])
			(*phi)->imm = 0;
	ir_resolve(fn);
}

struct ir_ins *ir_fold_phi(struct ir_ins *phi)
{
	struct ir_ins *only = NULL;

	for (u32 i = 0; i < phi->argc; i++) {
		if (phi->args[i] == phi)
			continue;
		if (only && !ir_same(only, phi->args[i]))
			return phi;
		only = phi->args[i];
	}
	return only ?: phi;
}

bool ir_fold_phis(struct ir_function *fn)
{
	bool folded = false;

	for (u32 i = fn->blocks.count; i--;) {
		ir_for_each_phi(phi, fn->blocks.items[i]) {
			ir_resolve_args(phi);
			if (ir_fold_phi(phi) != phi) {
				ir_replace(phi, ir_fold_phi(phi));
				folded = true;
			}
		}
	}
	if (folded)
		ir_resolve(fn);
	return folded;
}
