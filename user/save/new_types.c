// SPDX-License-Identifier: MIT
/* The structs and enums to which a restore converts, and their fields' defaults. */
#include <stdlib.h>

#include "front/front.h"
#include "heap/task.h"
#include "interp/interp.h"
#include "run/run.h"
#include "save/reader.h"

static void check_compiled(struct reader *reader, int err, char *diagnostics)
{
	if (err)
		task_fail(reader->attempt.task, ERROR_COMPILE, "the new types do not compile\n%s",
			  diagnostics ?: "out of memory");
	free(diagnostics);
	attempt_check(&reader->attempt, err);
}

void load_new_types(struct reader *reader)
{
	const char **names =
		arena_array(&reader->attempt.arena, const char *, reader->type_items.count);
	struct front_program alone = { .wanted = names };
	struct module *module;
	char *diagnostics;
	struct tree *tree;
	int err =
		front_compile(reader->options->types, NULL, 0, &reader->new_program, &diagnostics);

	check_compiled(reader, err, diagnostics);
	alone.types = reader->new_program;
	for (u32 i = 0; i < reader->type_items.count; i++)
		if (type_is_nominal(reader->types[i]))
			names[alone.wanted_count++] = reader->types[i]->name;
	err = front_compile_given(&alone, &tree, &diagnostics);
	check_compiled(reader, err, diagnostics);
	err = interp_install(reader->attempt.task, tree, NULL, &module);
	free(tree);
	attempt_check(&reader->attempt, err);
	reader->new_types = module;
}

/* The engine is lent for this one call, so that the host is still free to choose its own. */
static u64 evaluate(struct reader *reader, const struct function *function)
{
	struct klo_task *task = reader->attempt.task;
	u64 value = 0;
	int err;

	run_set_engine(task_run(task), BODY_TREE, &interp_engine);
	err = closure_call(task, function->closure, NULL, &value);
	run_set_engine(task_run(task), BODY_TREE, NULL);
	attempt_check(&reader->attempt, err);
	return value;
}

bool field_default(struct reader *reader, const struct klo_type *record,
		   const struct type_member *field, u64 *value)
{
	const struct module *module = reader->new_types;
	const struct tree *tree = module ? module->tree : NULL;

	for (u32 i = 0; tree && i < tree->defaults.count; i++) {
		const struct tree_default *entry =
			tree_section(tree, defaults, struct tree_default) + i;
		const struct function *function = &module->functions[entry->function];

		if (type_member(function->signature, 0) == field->type &&
		    !strcmp(tree_string(tree, entry->field), field->name) &&
		    !strcmp(tree_string(tree, entry->record), record->name)) {
			*value = evaluate(reader, function);
			return true;
		}
	}
	return false;
}
