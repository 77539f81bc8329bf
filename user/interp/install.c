// SPDX-License-Identifier: MIT
/* Makes a module of a tree, and reads the tree back for stack traces. */
#include <stdlib.h>

#include "heap/safepoint.h"
#include "interp/interp.h"
#include "run/side_stack.h"

/* A longer line was not written by hand, and would be copied for each frame. */
#define LONGEST_TRACED_LINE 4096

static void describe_constants(const struct tree *tree, struct constant_spec *constants)
{
	const struct tree_string *strings = tree_section(tree, strings, struct tree_string);

	for (u32 i = 0; i < tree->strings.count; i++)
		constants[i] = (struct constant_spec){
			.kind = tree_type(tree, strings[i].type)->kind,
			.text = tree_string(tree, i),
			.length = strings[i].length,
			.type = strings[i].type,
		};
}

static void describe_functions(const struct tree *tree, struct function_spec *functions)
{
	for (u32 i = 0; i < tree->functions.count; i++) {
		const struct tree_function *function = tree_function(tree, i);

		functions[i] = (struct function_spec){
			.name = tree_string(tree, function->name),
			.signature = function->type,
			.captures = function->capture_count ? function->captures_type : NO_CAPTURES,
			.is_async = function->flags & TREE_ASYNC,
		};
	}
}

/* Keeps a module's types until the module does. */
struct held_types {
	struct root_frame frame;
	const struct module_spec *spec;
};

static void publish_types(struct klo_task *task, struct root_frame *frame)
{
	const struct module_spec *spec = container_of(frame, struct held_types, frame)->spec;

	for (u32 i = 0; i < spec->type_count; i++)
		roots_add(task, spec->types[i]);
}

static int install(struct klo_task *task, const struct tree *tree, lower_fn *lower,
		   struct module **module)
{
	const struct klo_type **types = calloc(tree->types.count, sizeof(struct klo_type *));
	struct constant_spec *constants = calloc(tree->strings.count, sizeof(*constants));
	struct function_spec *functions = calloc(tree->functions.count, sizeof(*functions));
	struct type_table table = tree_type_table(tree);
	struct module_spec spec = {
		.name = tree_string(tree, tree->name),
		.body = lower ? BODY_LINEAR : BODY_TREE,
		.tree = tree,
		.tree_size = tree->size,
		.types = types,
		.type_count = tree->types.count,
		.constants = constants,
		.constant_count = tree->strings.count,
		.functions = functions,
		.function_count = tree->functions.count,
	};
	struct held_types held = { .spec = &spec };
	void *ir = NULL;
	int err;

	if (!types || !constants || !functions) {
		err = task_fail_private_memory(task);
		goto out;
	}
	err = type_intern_unpinned(task, &table, types);
	if (err)
		goto out;
	root_frame_push(task, &held.frame, publish_types);
	if (lower)
		err = lower(task, tree, types, &ir, &spec.ir_size);
	spec.ir = ir;
	describe_constants(tree, constants);
	describe_functions(tree, functions);
	if (!err)
		err = module_new(task, &spec, module);
	root_frame_pop(task, &held.frame);
out:
	free(ir);
	free(functions);
	free(constants);
	free(types);
	return err;
}

struct installation {
	struct klo_task *task;
	const struct tree *tree;
	lower_fn *lower;
	struct module **module;
};

static int run_installation(void *data)
{
	const struct installation *job = data;

	return install(job->task, job->tree, job->lower, job->module);
}

int interp_install(struct klo_task *task, const struct tree *tree, lower_fn *lower,
		   struct module **module)
{
	return side_stack_call(task, run_installation,
			       &(struct installation){ task, tree, lower, module });
}

static bool is_traced(const struct function *function, u32 position)
{
	return position != NO_POSITION &&
	       !(tree_function(function->module->tree, function->index)->flags & TREE_HIDDEN);
}

bool interp_locate(const struct function *function, u32 position, struct source_line *line)
{
	struct tree_location location;

	if (!is_traced(function, position))
		return false;
	location = tree_locate(function->module->tree, position);
	*line = (struct source_line){ location.file, location.line };
	return true;
}

void interp_trace(struct klo_task *task, const struct function *function, u32 position)
{
	const struct tree *tree = function->module->tree;
	struct tree_location location;

	if (!is_traced(function, position))
		return;
	location = tree_locate(tree, position);
	task_trace_add(task, function->name, location.file, location.line, location.column,
		       location.text, location.length <= LONGEST_TRACED_LINE ? location.length : 0);
}
