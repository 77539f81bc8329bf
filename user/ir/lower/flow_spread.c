// SPDX-License-Identifier: MIT
/* What follows from the classes: escapes, lock blocks and writes, each spread along the calls. */
#include "heap/kind.h"
#include "ir/ir.h"
#include "ir/lower/flow_class.h"

#define for_each_function(next, flow, class) \
	for (u32 next = (class)->first_function; next; next = (flow)->functions[next - 1].next)

/* Whoever gets a closure may call it from a lock block of their own. */
static void spread_escapes(struct flow *flow)
{
	while (flow->escaping.count) {
		struct flow_class *class = find(vec_pop(&flow->escaping));

		if (class->escapes)
			continue;
		class->escapes = true;
		vec_push(flow->arena, &flow->called_in_block, class);
		for (const struct part *part = class->parts; part; part = part->next)
			let_escape(flow, part->class);
		for_each_function(next, flow, class) {
			const struct tree_function *function = tree_function(flow->tree, next - 1);

			for (u32 i = 0; i < function->capture_count; i++)
				let_escape(flow, flow->variables[function->first_capture + i]);
		}
	}
}

static void spread_blocks(struct flow *flow)
{
	while (flow->called_in_block.count) {
		struct flow_class *class = find(vec_pop(&flow->called_in_block));

		if (class->is_called_in_block)
			continue;
		class->is_called_in_block = true;
		for_each_function(next, flow, class) {
			flow->functions[next - 1].is_in_block = true;
			vec_for_each(callee, &flow->functions[next - 1].callees)
				vec_push(flow->arena, &flow->called_in_block, *callee);
		}
	}
}

void flow_spread_escapes(struct flow *flow)
{
	spread_escapes(flow);
	spread_blocks(flow);
}

static void choose_families(struct flow *flow)
{
	const struct tree_variable *variables =
		tree_section(flow->tree, variables, struct tree_variable);
	u32 counts[2] = {};

	for (u32 i = 0; i < flow->tree->variables.count; i++) {
		struct flow_class *cell = flow->variables[i] ? find(flow->variables[i]) : NULL;

		if (!cell || !(variables[i].flags & TREE_CELL) || cell->escapes || cell->family)
			continue;
		cell->holds_reference = kind_is_counted(flow->types[variables[i].type]->kind);
		cell->family = 1 + counts[cell->holds_reference]++ % (IR_CELL_FAMILIES - 1);
	}
}

void flow_spread_writes(struct flow *flow)
{
	class_list work = {};

	choose_families(flow);
	for (u32 i = 0; i < flow->tree->functions.count; i++) {
		const struct function_flow *function = &flow->functions[i];
		struct flow_class *class = find(function->class);

		vec_for_each(cell, &function->written)
			class->written |=
				ir_family_bit(find(*cell)->family, find(*cell)->holds_reference);
		vec_for_each(callee, &function->callees)
			vec_push(flow->arena, &find(*callee)->callers, class);
		if (class->first_function == i + 1)
			vec_push(flow->arena, &work, class);
	}
	while (work.count) {
		const struct flow_class *class = vec_pop(&work);

		vec_for_each(caller, &class->callers) {
			if (!(class->written & ~(*caller)->written))
				continue;
			(*caller)->written |= class->written;
			vec_push(flow->arena, &work, *caller);
		}
	}
}

static struct flow_class *callee_class(const struct flow *flow, const struct tree_node *call)
{
	return find(flow->calls[call - tree_section(flow->tree, nodes, struct tree_node)]);
}

static struct callees callees_of(struct flow_class *class)
{
	return (struct callees){ find(class)->first_function, !find(class)->escapes };
}

struct callees flow_callees(const struct flow *flow, const struct tree_node *call)
{
	return callees_of(callee_class(flow, call));
}

struct callees flow_callees_with(const struct flow *flow, u32 function)
{
	return callees_of(flow->functions[function].class);
}

u32 flow_next_callee(const struct flow *flow, u32 function)
{
	return flow->functions[function].next;
}

bool flow_may_be_shared(const struct flow *flow, u32 variable)
{
	return find(flow->variables[variable])->escapes;
}

bool flow_may_run_in_block(const struct flow *flow, u32 function)
{
	return flow->functions[function].is_in_block;
}

u8 flow_family(const struct flow *flow, u32 variable)
{
	return find(flow->variables[variable])->family;
}

/* Code from elsewhere reaches only cells that have escaped, and any call may let others at those. */
u16 flow_spared_families(const struct flow *flow, const struct tree_node *call)
{
	return ~(callee_class(flow, call)->written | ir_family_bit(0, false) |
		 ir_family_bit(0, true));
}
