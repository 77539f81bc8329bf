// SPDX-License-Identifier: MIT
/* Lowering a module, body by body. */
#include "ir/lower/module.h"

#include <stdlib.h>

#include "heap/error.h"
#include "ir/adaptor.h"
#include "ir/lower/lower.h"
#include "ir/opt/opt.h"

/* A function past one of these is interpreted. The last bounds the sum of its live ranges. */
#define MOST_NODES 250000
#define MOST_NODES_RUN_ONCE 20000
#define MOST_NODES_TIMES_LOCALS BIT(26)
/* Each function that the interpreter calls is compiled by itself, at the cost of this many more. */
#define NODES_A_CALLEE 16

u32 lower_add_body(struct lowered_module *module, u32 function)
{
	vec_push(module->lasting, &module->bodies, (struct ir_body){ .function = function });
	return module->bodies.count - 1;
}

u32 lower_logging_form(struct lowered_module *module, u32 function)
{
	if (!module->bodies.items[function].logging_form) {
		const u32 body = lower_add_body(module, function);

		module->bodies.items[function].logging_form = body;
		vec_push(module->lasting, &module->wanted_forms, function);
	}
	return module->bodies.items[function].logging_form;
}

void lower_end_body(struct lowering *l, u32 body)
{
	struct lowered_module *module = l->module;

	ir_prepare(l->b.fn);
	ir_weigh(l->b.fn, &module->bodies.items[body]);
	note_result_uses(l, body);
	if (!l->outline)
		note_parameter_uses(module, l->b.fn, body);
	module->bodies.items[body].offset = ir_pack_code(&module->packer, l->b.fn);
}

void lower_begin_body(struct lowering *l, bool is_loop)
{
	struct ir_function *fn =
		ir_function_new(l->module->arena, l->module->functions[l->index].name);

	l->source = tree_function(l->module->tree, l->index);
	l->b = (struct ir_builder){ fn, ir_block_new(fn), NULL, l->source->position };
	l->captures = arena_array(fn->arena, struct variable, l->source->capture_count);
	if (is_loop)
		ir_param(&l->b, IR_INT);
	if (l->source->capture_count)
		l->self = ir_param(&l->b, IR_REF);
}

struct census {
	u64 nodes, calls;
	bool has_loop;
};

static void count_nodes(const struct tree_node *node, struct census *census)
{
	census->nodes++;
	census->calls += node->op == TREE_CALL;
	census->has_loop |= node->op == TREE_LOOP || node->op == TREE_RANGE;
	for (u32 i = 0; i < node->count; i++)
		count_nodes(tree_operand(node, i), census);
}

/* The interpreter's time and memory grow with a function's length alone, and it starts at once. */
static bool is_too_large(const struct lowering *l)
{
	const struct tree_variable *locals = tree_locals(l->module->tree, l->source);
	struct census census = {};
	u64 most = MOST_NODES;

	for (u32 i = 0; i < l->source->parameter_count; i++)
		if (locals[i].flags & TREE_INOUT)
			return false;
	count_nodes(tree_body(l->module->tree, l->source), &census);
	if (l->index == TREE_MAIN && !census.has_loop)
		most = min(most,
			   MOST_NODES_RUN_ONCE +
				   NODES_A_CALLEE * min(census.calls,
							(u64)l->module->tree->functions.count));
	return census.nodes > most ||
	       census.nodes * l->source->local_count > MOST_NODES_TIMES_LOCALS;
}

static struct ir_value lower_whole_body(struct lowering *l, const struct ir_value *params)
{
	if (is_too_large(l)) {
		l->b.site = UINT32_MAX; /* in no trace: the interpreter adds the frame */
		return ir_call_engine(&l->b, SUPPORT_INTERPRET, l->module->types[l->source->type],
				      lower_self(l), params);
	}
	for (u32 i = 0; i < l->source->parameter_count; i++)
		if (!l->locals[i].is_bound)
			bind_local(l, i, params[i]);
	return lower(l, tree_body(l->module->tree, l->source));
}

/* A logging form counts as code in a lock block, which it nearly always is. */
static void lower_function(struct lowered_module *module, u32 index, u32 body)
{
	struct lowering l = { .module = module,
			      .index = index,
			      .is_logging_form = body != index,
			      .lock_depth = body != index };
	const struct tree_variable *locals;
	struct ir_value *params;

	lower_begin_body(&l, false);
	locals = tree_locals(module->tree, l.source);
	l.locals = arena_array(module->arena, struct variable, l.source->local_count);
	params = arena_array(module->arena, struct ir_value, l.source->parameter_count);
	ir_declare_results(l.b.fn, module->types[l.source->result]);

	for (u32 i = 0; i < l.source->parameter_count; i++) {
		const struct klo_type *type = module->types[locals[i].type];

		if (!(locals[i].flags & TREE_INOUT)) {
			params[i] = ir_take_params(&l.b, type);
			continue;
		}
		bind_inout(&l, i, l.is_logging_form);
		/* Any module may call a closure from a block. */
		if ((l.source->flags & TREE_AS_VALUE) && ir_inout_is_logged(type))
			lower_logging_form(module, index);
	}
	lower_return(&l, lower_whole_body(&l, params));
	lower_end_body(&l, body);
	arena_clear(module->arena);
}

/* An export that the program never uses is for a host, and all that a host is given is transferred. */
static bool shares_cells(const struct lowered_module *module)
{
	const struct tree *tree = module->tree;
	const struct tree_node *nodes = tree_section(tree, nodes, struct tree_node);
	const struct tree_symbol *exports = tree_section(tree, exports, struct tree_symbol);
	bool *is_used = arena_array(module->arena, bool, tree->functions.count);

	for (u32 i = 0; i < tree->nodes.count; i++) {
		if (nodes[i].op == TREE_BUILTIN && builtin_is(nodes[i].sub, BUILTIN_SENDS))
			return true;
		if (nodes[i].op == TREE_CALL || nodes[i].op == TREE_CLOSURE)
			is_used[nodes[i].index] = true;
	}
	for (u32 i = 0; i < tree->exports.count; i++) {
		const u32 function = exports[i].function;

		if (!is_used[function] &&
		    module->types[tree_function(tree, function)->result]->reaches_mutable)
			return true;
	}
	return false;
}

static void declare_functions(struct lowered_module *module)
{
	const struct tree *tree = module->tree;

	module->functions = arena_array(module->lasting, struct function, tree->functions.count);
	for (u32 i = 0; i < tree->functions.count; i++) {
		const struct tree_function *source = tree_function(tree, i);

		module->functions[i].index = i;
		module->functions[i].name = tree_string(tree, source->name);
		lower_add_body(module, i);
		module->bodies.items[i].next_callee = flow_next_callee(module->flow, i);
	}
}

static void lower_module(struct lowered_module *module)
{
	const struct tree *tree = module->tree;

	module->known =
		arena_array(module->lasting, const struct function *, tree->variables.count);
	module->shares_cells = shares_cells(module);
	module->flow = flow_analyze(module->lasting, tree, module->types);
	module->has_reader = arena_array(module->lasting, bool, tree->functions.count);
	declare_functions(module);
	for (u32 i = 0; i < tree->functions.count; i++)
		lower_function(module, i, i);
	while (module->wanted_forms.count) {
		const u32 function = vec_pop(&module->wanted_forms);

		lower_function(module, function, module->bodies.items[function].logging_form);
	}
	infer_owned_parameters(module);
	infer_parted_results(module);
	ir_pack_bodies(&module->packer, module->lasting, module->bodies.items,
		       module->bodies.count);
}

static int lower_in_arenas(struct lowered_module *module)
{
	if (setjmp(*module->arena->exhausted)) {
		free(module->packer.ir);
		module->packer.ir = NULL;
		return task_fail_private_memory(module->task);
	}
	lower_module(module);
	return 0;
}

int ir_lower_module(struct klo_task *task, const struct tree *tree,
		    const struct klo_type *const *types, void **ir, size_t *size)
{
	jmp_buf exhausted;
	struct arena arena = { .exhausted = &exhausted }, lasting = arena;
	struct lowered_module module = {
		.task = task, .arena = &arena, .lasting = &lasting, .tree = tree, .types = types
	};
	int err = lower_in_arenas(&module);

	arena_free(&arena);
	arena_free(&lasting);
	*ir = module.packer.ir;
	*size = module.packer.size;
	return err;
}
