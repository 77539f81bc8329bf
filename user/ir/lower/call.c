// SPDX-License-Identifier: MIT
/* Calls of script functions, and of C with an array of arguments. */
#include "ir/lower/lower.h"
#include "value/format.h"
#include "value/place.h"

/* How a call passes the arguments for which ir_inout_is_logged(). */
struct passing_style {
	bool logs;	/* some may lie under a held cell */
	bool has_plain; /* some may not */
};

static bool may_be_logged(const struct inout *inout)
{
	return inout->address && ir_inout_is_logged(inout->spot.type);
}

/* Inout arguments are resolved last, so that every other keeps the value that it had. */
static struct passing_style lower_arguments(struct lowering *l, const struct tree_node *node,
					    u32 first, struct ir_value *values,
					    struct inout *inouts)
{
	struct passing_style style = {};

	for (u32 i = first; i < node->count; i++)
		if (tree_operand(node, i)->op != TREE_PLACE)
			values[i] = lower(l, tree_operand(node, i));
	for (u32 i = first; i < node->count; i++) {
		if (tree_operand(node, i)->op != TREE_PLACE)
			continue;
		inout_resolve(l, tree_operand(node, i), &inouts[i]);
		values[i] = ir_single(inouts[i].address);
		if (may_be_logged(&inouts[i]))
			*(inouts[i].spot.held ? &style.logs : &style.has_plain) = true;
	}
	return style;
}

/* The argument for a closure that is not known; see struct logged_inout. */
static struct ir_value tagged_inout(struct lowering *l, const struct inout *inout)
{
	const struct ir_value words = inout_words(l, inout);
	struct ir_ins *frame = ir_frame(l->b.fn, sizeof(struct logged_inout));

	for (u32 i = 0; i < words.count; i++)
		ir_store(&l->b, IR_W64, frame, i * sizeof(u64), words.parts[i]);
	return ir_single(ir_binary_imm(&l->b, IR_OR, frame, LOGGED_INOUT_TAG));
}

static bool has_inout(const struct tree_node *call)
{
	for (u32 i = 0; i < call->count; i++)
		if (tree_operand(call, i)->op == TREE_PLACE)
			return true;
	return false;
}

static s64 possible_callees(const struct lowering *l, const struct tree_node *call)
{
	struct callees callees = flow_callees(l->module->flow, call);

	return callees.first | (callees.is_complete ? IR_NO_OTHER_CALLEE : 0);
}

/*
 * A logging form is not inlined where it is given a plain variable, which may be in the frame: only
 * slot operations and calls may use the address of one.
 */
struct ir_value lower_call(struct lowering *l, const struct tree_node *whole)
{
	const u32 loans = whole->op == TREE_LEND ? whole->count - 1 : 0;
	const struct tree_node *node = loans ? tree_last_operand(whole) : whole;
	struct lowered_module *module = l->module;
	struct inout *inouts =
		has_inout(node) ? arena_array(module->arena, struct inout, node->count) : NULL;
	struct ir_value *values = arena_array(module->arena, struct ir_value, node->count);
	bool is_closure = node->op == TREE_CALL_CLOSURE;
	const struct tree_node *callee = tree_operand(node, 0);
	const struct function *known =
		is_closure ? known_closure(l, callee) : &module->functions[node->index];
	struct passing_style style;
	struct ir_value value;
	ir_values args = {};
	struct ir_ins *call;

	if (!known || tree_function(module->tree, known->index)->capture_count)
		vec_push(module->arena, &args, lower_scalar(l, callee));
	style = lower_arguments(l, node, is_closure, values, inouts);
	for (u32 i = is_closure; i < node->count; i++) {
		if (style.logs && may_be_logged(&inouts[i]) && (known || inouts[i].spot.held))
			values[i] = (known ? inout_words : tagged_inout)(l, &inouts[i]);
		ir_push_parts(l->b.fn, &args, values[i]);
	}
	for (u32 i = 0; i < loans; i++)
		emit_builtin(l, SUPPORT_LEND, NULL, NULL,
			     IR_ARGS(lower_cell(l, tree_operand(whole, i))));

	call = ir_emit_args(&l->b, known ? IR_CALL_BODY : IR_CALL_CLOSURE, IR_VOID, args.count,
			    args.items);
	call->imm = !known     ? possible_callees(l, node) :
		    style.logs ? lower_logging_form(module, known->index) :
				 known->index;
	call->of.function = known;
	call->spared = flow_spared_families(module->flow, node);
	call->flags = (inouts ? IR_HAS_INOUT : 0) |
		      (style.logs && (style.has_plain || !known) ? IR_STAYS : 0);
	value = ir_take_results(&l->b, call, type_of(l, node));
	for (u32 i = 0; inouts && i < node->count; i++)
		inout_finish(l, &inouts[i]);
	for (u32 i = 0; i < loans; i++)
		emit_builtin(l, SUPPORT_END_LOAN, NULL, NULL, 0, NULL);
	return value;
}

u32 lowered_callee(const struct ir_ins *ins)
{
	if (ins->op == IR_CALL_BODY)
		return ins->flags & IR_CATCHES ? 0 : ins->imm + 1;
	return ins->op == IR_CALL_CLOSURE && (ins->imm & IR_NO_OTHER_CALLEE) ? (u32)ins->imm : 0;
}

static struct ir_ins *scratch(struct lowering *l, u32 bytes)
{
	if (!l->scratch)
		l->scratch = ir_frame(l->b.fn, sizeof(u64));
	l->scratch->imm = max(l->scratch->imm, (s64)bytes);
	return l->scratch;
}

static const struct tree_node *without_precision(const struct tree_node *node)
{
	return node->op == TREE_PRECISION ? tree_operand(node, 0) : node;
}

static ir_values lower_all_slots(struct lowering *l, const struct tree_node *node)
{
	ir_values slots = {};

	for (u32 i = 0; i < node->count; i++) {
		const struct tree_node *operand = without_precision(tree_operand(node, i));

		vec_push(l->module->arena, &slots,
			 ir_to_slot(&l->b, type_of(l, operand), lower(l, operand)));
	}
	return slots;
}

struct ir_value lower_extern(struct lowering *l, const struct tree_node *node)
{
	const struct tree_symbol *symbol = tree_extern(l->module->tree, node->index);
	struct ir_builder *b = &l->b;
	ir_values slots = lower_all_slots(l, node);
	struct ir_ins *array = scratch(l, slots.count * sizeof(u64));
	struct ir_ins *name = ir_emit_args(b, IR_TEXT, IR_INT, 0, NULL);
	struct ir_value value;

	name->imm = symbol->name;
	for (u32 i = 0; i < slots.count; i++)
		ir_store(b, IR_W64, array, i * sizeof(u64), slots.items[i]);
	value = emit_builtin(l, SUPPORT_EXTERN, l->module->types[symbol->type], type_of(l, node),
			     IR_ARGS(name, array));
	ir_emit_args(b, IR_KEEP, IR_VOID, slots.count, slots.items);
	return value;
}

struct ir_value lower_format(struct lowering *l, const struct tree_node *node)
{
	struct ir_builder *b = &l->b;
	ir_values slots = lower_all_slots(l, node);
	struct ir_ins *parts;
	struct ir_value value;

	if (node->count == 1 && tree_operand(node, 0)->op != TREE_PRECISION) {
		const struct klo_type *type = type_of(l, tree_operand(node, 0));

		if (type->kind == KLO_KIND_STRING)
			return ir_single(slots.items[0]);
		return emit_builtin(l, BUILTIN_TO_STR, type, type_of(l, node), 1, slots.items);
	}
	parts = scratch(l, slots.count * sizeof(struct format_part));
	for (u32 i = 0; i < slots.count; i++) {
		const struct tree_node *operand = tree_operand(node, i);
		s64 part = i * sizeof(struct format_part);

		ir_store(b, IR_W64, parts, part + offsetof(struct format_part, type),
			 ir_address(b, type_of(l, without_precision(operand))));
		ir_store(b, IR_W64, parts, part + offsetof(struct format_part, value),
			 slots.items[i]);
		ir_store(b, IR_W64, parts, part + offsetof(struct format_part, precision),
			 ir_int(b, operand->op == TREE_PRECISION ? (s64)operand->index :
								   FORMAT_NO_PRECISION));
	}
	value = emit_builtin(l, SUPPORT_FORMAT, NULL, type_of(l, node),
			     IR_ARGS(parts, ir_int(b, slots.count)));
	ir_emit_args(b, IR_KEEP, IR_VOID, slots.count, slots.items);
	return value;
}
