// SPDX-License-Identifier: MIT
/* A module's top-level functions, as closures. */
#include <string.h>

#include "api/module.h"
#include "api/value.h"

static int find_export(struct klo_task *task, const struct klo_module *handle, const char *name,
		       struct klo_value *closure)
{
	const struct module *module = module_of(task, handle);
	const struct tree_symbol *exports;
	const struct tree *tree;

	if (!module)
		return task_errno(task);
	tree = module->tree;
	exports = tree_section(tree, exports, struct tree_symbol);
	for (u32 i = 0; i < tree->exports.count; i++) {
		const struct function *function = &module->functions[exports[i].function];

		if (!strcmp(name, tree_string(tree, exports[i].name)))
			return value_give_new(task, function->signature, function->closure,
					      closure);
	}
	return task_fail(task, ERROR_NOT_FOUND,
			 "module '%s' has no top-level fn '%s' without type or inout parameters",
			 module->name, name);
}

int klo_export(struct klo_task *task, struct klo_module *module, const char *name,
	       struct klo_value *closure)
{
	return API_CALL(task, api_need(task, name, "the name") ?:
				      find_export(task, module, name, closure));
}
