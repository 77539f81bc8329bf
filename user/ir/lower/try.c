// SPDX-License-Identifier: MIT
/*
 * The body of a `try` becomes a function of its own, with the variables that it uses as its
 * parameters, and is run by a catching call. So no other pass ever meets an edge for errors.
 */
#include "ir/lower/outline.h"

/* What the body hands back: how it ended, its value, and what it returns from the function. */
enum {
	REPORT_OUTCOME,
	REPORT_VALUE,
	REPORT_RETURNED,
	REPORTS
};

static u32 outline_body(struct lowering *outer, const struct tree_node *body,
			const outer_locals *used, const struct spot *reports,
			struct outline *outline)
{
	struct lowering l = outline_lowering(outer, outline);
	u32 index = lower_add_body(l.module, l.index);
	struct spot value;

	lower_begin_body(&l, false);
	vec_for_each(local, used) {
		if (!local->outside.address) {
			outline_take_value(&l, local->node->index, local->outside.value);
			continue;
		}
		bind_inout(&l, local->node->index, local->outside.held);
		l.locals[local->node->index].in_line = local->outside.in_line;
	}
	outline->outcome = outline_take_spot(&l, reports[REPORT_OUTCOME]);
	value = outline_take_spot(&l, reports[REPORT_VALUE]);
	outline->returned = outline_take_spot(&l, reports[REPORT_RETURNED]);
	spot_init(&l, &value, lower(&l, body));
	outline_leave(&l, OUTCOME_VALUE);
	lower_end_body(&l, index);
	outline_restore(outer, used);
	return index;
}

/* Gives 1 if the body failed. */
static struct ir_ins *call_body(struct lowering *l, u32 body, const outer_locals *used,
				const struct spot *reports)
{
	struct arena *arena = l->module->arena;
	struct inout *inouts = arena_array(arena, struct inout, used->count);
	struct ir_ins *call, *failed;
	ir_values args = {};

	if (l->self)
		vec_push(arena, &args, l->self);
	for (u32 i = 0; i < used->count; i++) {
		const struct variable *local = variable_of(l, used->items[i].node);

		if (!local->address) {
			ir_push_parts(l->b.fn, &args, local->value);
			continue;
		}
		inouts[i].root = spot_of_variable(l, used->items[i].node);
		inout_resolve(l, NULL, &inouts[i]);
		ir_push_parts(l->b.fn, &args,
			      local->held ? inout_words(l, &inouts[i]) :
					    ir_single(inouts[i].address));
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
	outer_locals used = outline_find_locals(l, tree_operand(node, 0));
	u32 body = outline_body(l, tree_operand(node, 0), &used, reports, &outline);

	ir_require(&l->b, IR_EQ, call_body(l, body, &used, reports), ir_int(&l->b, 0), handler);
	outline_follow_jumps(l, &outline, spot_load_stored(l, &reports[REPORT_OUTCOME]),
			     &reports[REPORT_RETURNED]);
	ir_join_from(&l->b, &join, spot_load(l, &reports[REPORT_VALUE]));

	l->b.block = handler;
	bind_local(l, node->index, emit_builtin(l, BUILTIN_CATCH, NULL, error, 0, NULL));
	return ir_join_last(&l->b, &join, lower(l, tree_operand(node, 1)));
}
