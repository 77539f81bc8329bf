// SPDX-License-Identifier: MIT
/*
 * On-stack replacement (OSR). A loop that may call closures which were made before it is lowered
 * twice: in place, and as a body of its own. At its OSR point the first now and then asks the engine
 * for the second, specialised for the closures at hand, and calls that for the rest of its rounds.
 * opt/loop/osr.c takes the point out where it would gain nothing.
 */
#include "ir/lower/outline.h"

#define MOST_NODES 600
#define MOST_FIXED_OPERANDS 32

struct osr_loop {
	outer_locals used;
	struct outline outline;
	struct spot outcome, returned, rounds;
	u32 body;
};

struct survey {
	u32 nodes;
	bool calls, communicates;
};

static bool communicates(const struct tree_node *node)
{
	return node->op == TREE_CALL_EXTERN ||
	       (node->op == TREE_BUILTIN && support_communicates(node->sub));
}

static void survey(const struct tree_node *node, struct survey *s)
{
	s->calls |= node->op == TREE_CALL || node->op == TREE_CALL_CLOSURE;
	s->communicates |= communicates(node);
	for (u32 i = 0; ++s->nodes <= MOST_NODES && i < node->count; i++)
		survey(tree_operand(node, i), s);
}

static void note_changes(const struct tree_node *node, outer_locals *used)
{
	if (node->op == TREE_PLACE && tree_operand(node, 0)->op == TREE_LOCAL)
		vec_for_each(local, used)
			local->is_changed |= local->outside.address &&
					     local->node->index == tree_operand(node, 0)->index;
	for (u32 i = 0; i < node->count; i++)
		note_changes(tree_operand(node, i), used);
}

/* So that the loop can be lowered again. */
static void forget_inner_locals(struct lowering *l, const struct tree_node *node)
{
	if (node->op == TREE_LET || node->op == TREE_RANGE || node->op == TREE_TRY)
		l->locals[node->index] = (struct variable){};
	for (u32 i = 0; i < node->count; i++)
		forget_inner_locals(l, tree_operand(node, i));
}

static bool is_cell(const struct lowering *l, const struct outer_local *local)
{
	return declaration_of(l, local->node)->flags & TREE_CELL;
}

static bool brings_closures(const struct lowering *l, const outer_locals *used)
{
	bool brings = l->self && l->module->types[l->source->captures_type]->reaches_mutable;
	u32 parts = 3;

	vec_for_each(local, used) {
		if (local->is_changed)
			continue;
		brings |= type_of(l, local->node)->reaches_mutable;
		parts += is_cell(l, local) ? 1 : ir_part_count(type_of(l, local->node));
	}
	return brings && parts <= MOST_FIXED_OPERANDS;
}

/* No pattern shows the closures in a record, an array or a cell. */
static void take_fixed(struct lowering *l, const outer_locals *used, struct ir_body *body)
{
	body->closure_operands = l->self != NULL;

	vec_for_each(local, used) {
		const struct klo_type *type = type_of(l, local->node);

		if (local->is_changed)
			continue;
		if (!is_cell(l, local) && type->form == TYPE_FUNCTION)
			body->closure_operands |= BIT(l->b.fn->params.count - 1);
		else
			body->hides_closures |= type->reaches_mutable;
		outline_take_value(l, local->node->index,
				   is_cell(l, local) ? local->outside.value : ir_zero(&l->b, type));
	}
}

/* An error ends the caller's frame too, so only the ways out give such a variable back. */
static void take_changed(struct lowering *l, const outer_locals *used)
{
	vec_for_each(local, used) {
		struct spot outside;

		if (!local->is_changed)
			continue;
		outside = outline_take_spot(l, spot_of_variable(l, local->node));
		l->locals[local->node->index].address = outside.base;
		if (local->outside.address->op != IR_FRAME)
			continue;
		vec_push(l->module->arena, &l->outline->loans,
			 (struct loan){ outside, spot_new(l, outside.type, true) });
		l->locals[local->node->index].address = vec_last(&l->outline->loans).own.base;
	}
}

static void lower_copy(struct lowering *outer, const struct tree_node *node, struct osr_loop *loop,
		       bool tests_last)
{
	struct lowering l = outline_lowering(outer, &loop->outline);
	struct ir_ins *from = NULL, *to = NULL;
	struct ir_body *body;

	l.is_osr_body = true;
	loop->body = lower_add_body(l.module, l.index);
	body = &l.module->bodies.items[loop->body];
	lower_begin_body(&l, true);
	take_fixed(&l, &loop->used, body);
	if (node->op == TREE_RANGE) {
		from = ir_param(&l.b, IR_INT);
		to = ir_param(&l.b, IR_INT);
	}
	body->fixed_operands = l.b.fn->params.count - 1;
	take_changed(&l, &loop->used);
	loop->outline.outcome = outline_take_spot(&l, loop->outcome);
	loop->outline.returned = outline_take_spot(&l, loop->returned);

	vec_for_each(loan, &loop->outline.loans)
		spot_init(&l, &loan->own, spot_take(&l, &loan->outside));
	l.b.site = node->position;
	if (from)
		lower_count(&l, node, from, to, tests_last);
	else
		lower_loop(&l, node);
	outline_leave(&l, OUTCOME_VALUE);
	lower_end_body(&l, loop->body);
	forget_inner_locals(outer, node);
	outline_restore(outer, &loop->used);
}

struct osr_loop *osr_begin_loop(struct lowering *l, const struct tree_node *node, bool tests_last)
{
	const struct klo_type *integer = type_primitive(l->module->task, KLO_KIND_INT64);
	const struct tree_node *body = tree_last_operand(node);
	struct survey found = {};
	struct osr_loop *loop;
	outer_locals used;

	if (l->is_osr_body || l->lock_depth)
		return NULL;
	survey(body, &found);
	if (!found.calls || found.communicates || found.nodes > MOST_NODES)
		return NULL;
	used = outline_find_locals(l, body);
	note_changes(body, &used);
	if (!brings_closures(l, &used))
		return NULL;

	loop = arena_new(l->module->arena, struct osr_loop);
	*loop = (struct osr_loop){ .used = used,
				   .outcome = spot_new(l, integer, true),
				   .returned =
					   spot_new(l, l->module->types[l->source->result], true),
				   .rounds = spot_new(l, integer, true) };
	lower_copy(l, node, loop, tests_last);
	if (node->op == TREE_LOOP)
		spot_init(l, &loop->rounds, ir_single(ir_int(&l->b, 0)));
	return loop;
}

static void call_copy(struct lowering *l, struct osr_loop *loop, ir_values *args,
		      struct ir_ins *next, struct ir_ins *to)
{
	struct arena *arena = l->module->arena;
	struct ir_ins *call;

	if (l->self)
		vec_push(arena, args, l->self);
	vec_for_each(local, &loop->used)
		if (!local->is_changed)
			ir_push_parts(l->b.fn, args, lower_variable(l, local->node));
	if (next)
		ir_push_parts(l->b.fn, args, (struct ir_value){ 2, { next, to } });
	vec_for_each(local, &loop->used)
		if (local->is_changed)
			vec_push(arena, args, local->outside.address);
	spot_init(l, &loop->outcome, ir_single(ir_int(&l->b, OUTCOME_NOT_RUN)));
	spot_init(l, &loop->returned, ir_zero(&l->b, loop->returned.type));
	vec_push(arena, args, loop->outcome.base);
	vec_push(arena, args, loop->returned.base);

	call = ir_emit_args(&l->b, IR_CALL_OSR, IR_VOID, args->count, args->items);
	call->imm = loop->body;
	call->flags = IR_HAS_INOUT;
	call->of.function = &l->module->functions[l->index];
	call->site = UINT32_MAX; /* in no trace: the copy's frame stands for this one */
}

void osr_emit_point(struct lowering *l, struct osr_loop *loop, struct ir_ins *next,
		    struct ir_ins *to, struct ir_block *exit)
{
	struct ir_builder *b = &l->b;
	struct ir_block *due = ir_side_block(b, true), *go_on = ir_side_block(b, false);
	struct ir_ins *position = next, *outcome;
	ir_values args = {};

	if (!next) {
		position = ir_binary_imm(b, IR_ADD, spot_load_stored(l, &loop->rounds), 1);
		spot_store(l, &loop->rounds, ir_single(position));
	}
	ir_branch(b, IR_NE, ir_emit(b, IR_OSR_IS_DUE, IR_INT, position), ir_int(b, 0), due, go_on);

	b->block = due;
	vec_push(l->module->arena, &args, position);
	vec_push(l->module->arena, &args, next ? ir_binary(b, IR_SUB, to, next) : position);
	call_copy(l, loop, &args, next, to);
	outcome = spot_load_stored(l, &loop->outcome);
	outline_follow_jumps(l, &loop->outline, outcome, &loop->returned);
	ir_branch(b, IR_EQ, outcome, ir_int(b, OUTCOME_VALUE), exit, go_on);
	b->block = go_on;
}
