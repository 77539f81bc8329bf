// SPDX-License-Identifier: MIT
/* Putting scripts in a run, and running them as programs. */
#include "api/module.h"
#include "api/value.h"
#include "base/cancellation.h"
#include "interp/interp.h"
#include "ir/lower/module.h"
#include "jit/engine.h"
#include "run/job.h"
#include "run/run.h"

struct module *module_of(struct klo_task *task, const struct klo_module *handle)
{
	const struct klo_value value = value_of_ticket(task, (uintptr_t)handle);

	if (klo__is_good(value, KLO_KIND_MODULE))
		return (struct module *)value.bits;
	task_fail(task, ERROR_INVALID,
		  "the module is NULL, has been released, or belongs to another process or run");
	return NULL;
}

static int load(struct klo_task *task, const struct tree *tree, struct klo_module **handle)
{
	struct module *module = NULL;
	ROOT_GUARD(task, module);
	struct klo_value held = { 0 };
	int err;

	if (!tree)
		return task_fail(task, ERROR_INVALID, "the script is NULL");
	err = engine_choose(task, KLO_ENGINE_AUTO);
	if (!err)
		err = interp_install(task, tree,
				     run_engine_choice(task_run(task)) ==
						     MEMBER_INTERPRETER_CHOSEN ?
					     NULL :
					     ir_lower_module,
				     &module);
	if (!err)
		err = value_give_new(task, type_primitive(task, KLO_KIND_MODULE), module, &held);
	if (!err)
		*handle = (struct klo_module *)held.ticket;
	return err;
}

int klo_load(struct klo_task *task, const struct klo_script *script, struct klo_module **module)
{
	return API_MAKE(task, module, load(task, script_tree(script), module));
}

void klo_module_release(struct klo_task *task, struct klo_module *module)
{
	if (!module || api_enter(task))
		return;
	if (module_of(task, module))
		value_drop(task, value_of_ticket(task, (uintptr_t)module));
	api_leave(task, 0);
}

static int run_main(struct klo_task *task, const struct klo_module *handle)
{
	struct module *module = module_of(task, handle);
	ROOT_GUARD(task, module);

	if (!module)
		return task_errno(task);
	if (tree_never_calls_main(module->tree))
		return task_fail(task, ERROR_INVALID,
				 "the program has no statements, and nothing calls `fn main`: "
				 "add `main();` at the top level");
	return program_run(task, module->functions[TREE_MAIN].closure);
}

int klo_main(struct klo_task *task, struct klo_module *module)
{
	return API_WAIT(task, run_main(task, module));
}

static int run_test(struct klo_task *task, const struct klo_module *handle, size_t index)
{
	struct module *module = module_of(task, handle);
	ROOT_GUARD(task, module);
	const struct tree_symbol *test;

	if (!module)
		return task_errno(task);
	test = tree_test(module->tree, index);
	if (!test)
		return task_fail(task, ERROR_NOT_FOUND, "module '%s' has no test number %zu",
				 module->name, index);
	return program_run(task, module->functions[test->function].closure);
}

int klo_run_test(struct klo_task *task, struct klo_module *module, size_t index)
{
	return API_WAIT(task, run_test(task, module, index));
}

static int dump(struct klo_task *task, const struct klo_module *handle, enum klo_dump what,
		FILE *out)
{
	const struct module *module = module_of(task, handle);

	if (!module)
		return task_errno(task);
	if (!module->ir)
		return task_fail(task, ERROR_INVALID, "the module is for the interpreter");
	return jit_dump(task, module, what == KLO_DUMP_ASM, out);
}

int klo_dump(struct klo_task *task, struct klo_module *module, enum klo_dump what, FILE *out)
{
	NO_CANCELLATION();

	return API_CALL(task, api_need(task, out, "the stream") ?: dump(task, module, what, out));
}
