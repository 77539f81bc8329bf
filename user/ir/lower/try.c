// SPDX-License-Identifier: MIT
/*
 * The body of a `try` becomes a function of its own, with the variables that it uses as its
 * parameters, and is run by a catching call. So no other pass ever meets an edge for errors.
 */
#include "ir/lower/lower.h"

typedef VEC(const struct tree_node *) node_list;

/* What the body hands back: how it ended, its value, and what it returns from the function. */
enum {
	REPORT_OUTCOME,
	REPORT_VALUE,
	REPORT_RETURNED,
	REPORTS
};

/* Each local that is found counts as unbound until the search is over, and so is found once. */
static void find_outer_locals(struct lowering *l, const struct tree_node *node, node_list *found)
{
	if (node->op == TREE_LOCAL && l->locals[node->index].is_bound) {
		l->locals[node->index].is_bound = false;
		vec_push(l->module->arena, found, node);
	}
	for (u32 i = 0; i < node->count; i++)
		find_outer_locals(l, tree_operand(node, i), found);
}

void outline_leave(struct lowering *l, u32 outcome)
{
	struct outline *outline = l->outline;
	bool is_new = outcome != OUTCOME_VALUE;

	vec_for_each(jump, &outline->jumps)
		is_new &= *jump != outcome;
	if (is_new)
		vec_push(l->module->arena, &outline->jumps, outcome);
	spot_init(l, &outline->outcome, ir_single(ir_int(&l->b, outcome)));
	ir_emit_args(&l->b, IR_RETURN, IR_VOID, 0, NULL);
}

static void take_local(struct lowering *l, u32 index)
{
	struct variable *local = &l->locals[index];

	if (local->address) {
		bind_inout(l, index, ir_param(&l->b, IR_INT));
		return;
	}
	for (u32 i = 0; i < local->value.count; i++) {
		local->value.parts[i] = ir_param(&l->b, local->value.parts[i]->type);
		if (local->value.parts[i]->type == IR_REF)
			local->value.parts[i]->flags = IR_NULLABLE;
	}
	local->is_bound = true;
	local->cell_state = CELL_UNKNOWN;
}

/* The two bodies share the table of locals, so the outer one's entries are put back afterwards. */
static u32 outline_body(struct lowering *outer, const struct tree_node *body, const node_list *used,
			const struct spot *reports, struct outline *outline)
{
	struct variable *saved = arena_array(outer->module->arena, struct variable, used->count);
	struct lowering l = { .module = outer->module,
			      .index = outer->index,
			      .locals = outer->locals,
			      .outline = outline,
			      .lock_depth = outer->lock_depth };
	u32 index = lower_add_body(l.module, l.index);
	struct spot spots[REPORTS];

	lower_begin_body(&l);
	for (u32 i = 0; i < used->count; i++) {
		saved[i] = l.locals[used->items[i]->index];
		saved[i].is_bound = true;
		take_local(&l, used->items[i]->index);
	}
	for (u32 i = 0; i < REPORTS; i++) {
		spots[i] = reports[i];
		spots[i].base = ir_param(&l.b, IR_INT);
	}
	outline->outcome = spots[REPORT_OUTCOME];
	outline->returned = spots[REPORT_RETURNED];
	spot_init(&l, &spots[REPORT_VALUE], lower(&l, body));
	outline_leave(&l, OUTCOME_VALUE);
	lower_end_body(&l, index);

	for (u32 i = 0; i < used->count; i++)
		l.locals[used->items[i]->index] = saved[i];
	return index;
}

/* Gives 1 if the body failed. */
static struct ir_ins *call_body(struct lowering *l, u32 body, const node_list *used,
				const struct spot *reports)
{
	struct arena *arena = l->module->arena;
	struct inout *inouts = arena_array(arena, struct inout, used->count);
	struct ir_ins *call, *failed;
	ir_values args = {};

	if (l->self)
		vec_push(arena, &args, l->self);
	for (u32 i = 0; i < used->count; i++) {
		const struct variable *local = variable_of(l, used->items[i]);

		if (!local->address) {
			ir_push_parts(l->b.fn, &args, local->value);
			continue;
		}
		inouts[i].root = spot_of_variable(l, used->items[i]);
		inout_resolve(l, NULL, &inouts[i]);
		vec_push(arena, &args, inouts[i].address);
	}
	for (u32 i = 0; i < REPORTS; i++) {
		spot_init(l, &reports[i], ir_zero(&l->b, reports[i].type));
		vec_push(arena, &args, reports[i].base);
	}
	vec_push(arena, &args, ir_emit_args(&l->b, IR_BLOCK_DEPTH, IR_INT, 0, NULL));

	call = ir_emit_args(&l->b, IR_CALL_BODY, IR_VOID, args.count, args.items);
	call->imm = body;
	call->flags = IR_CATCHES | IR_HAS_INOUT;
	call->of.function = &l->module->functions[l->index];
	failed = ir_take_result(&l->b, call, 0, IR_INT);
	for (u32 i = 0; i < used->count; i++)
		inout_finish(l, &inouts[i]);
	return failed;
}

static void follow_jumps(struct lowering *l, const struct outline *outline,
			 const struct spot *reports)
{
	struct ir_ins *outcome = spot_load_stored(l, &reports[REPORT_OUTCOME]);

	vec_for_each(jump, &outline->jumps) {
		struct ir_block *next = ir_side_block(&l->b, false);

		ir_require(&l->b, IR_EQ, outcome, ir_int(&l->b, *jump), next);
		if (*jump == OUTCOME_RETURN)
			lower_return(l, spot_load(l, &reports[REPORT_RETURNED]));
		else
			lower_jump(l, (*jump - OUTCOME_JUMP) / 2, (*jump - OUTCOME_JUMP) % 2);
		l->b.block = next;
	}
}

struct ir_value lower_try(struct lowering *l, const struct tree_node *node)
{
	const struct klo_type *const *types = l->module->types;
	const struct klo_type *error =
		types[tree_locals(l->module->tree, l->source)[node->index].type];
	const struct spot reports[REPORTS] = {
		spot_new(l, type_primitive(l->module->task, KLO_KIND_INT64), true),
		spot_new(l, type_of(l, node), true),
		spot_new(l, types[l->source->result], true),
	};
	struct ir_block *handler = ir_side_block(&l->b, false);
	struct outline outline = {};
	struct ir_join join = {};
	node_list used = {};
	u32 body;

	find_outer_locals(l, tree_operand(node, 0), &used);
	body = outline_body(l, tree_operand(node, 0), &used, reports, &outline);
	ir_require(&l->b, IR_EQ, call_body(l, body, &used, reports), ir_int(&l->b, 0), handler);
	follow_jumps(l, &outline, reports);
	ir_join_from(&l->b, &join, spot_load(l, &reports[REPORT_VALUE]));

	l->b.block = handler;
	bind_local(l, node->index, emit_builtin(l, BUILTIN_CATCH, NULL, error, 0, NULL));
	return ir_join_last(&l->b, &join, lower(l, tree_operand(node, 1)));
}
