// SPDX-License-Identifier: MIT
/* Choosing what runs script code in this process. */
#include "api/module.h"
#include "api/value.h"
#include "interp/interp.h"
#include "jit/engine.h"
#include "run/run.h"

int engine_choose(struct klo_task *task, enum klo_engine engine)
{
	struct klo_run *run = task_run(task);
	u8 chosen = MEMBER_MACHINE_CODE;

	if (engine == KLO_ENGINE_INTERPRETER && run_engine(run, BODY_LINEAR)) {
		task_fail(task, ERROR_INVALID, "this process already runs machine code");
		return -EBUSY;
	}
	if (run_engine(run, BODY_TREE))
		return 0;
	if (engine == KLO_ENGINE_INTERPRETER) {
		chosen = MEMBER_INTERPRETER_CHOSEN;
	} else if (jit_engine_open(task)) {
		task_error_clear(task);
		chosen = MEMBER_INTERPRETER_FORCED;
	} else {
		run_set_engine(run, BODY_LINEAR, &jit_engine);
	}
	run_set_engine(run, BODY_TREE, &interp_engine);
	run_set_engine_choice(run, chosen);
	return 0;
}

static int compile_ahead(struct klo_task *task, struct klo_value value)
{
	struct closure *closure = value_object(task, value, KLO_KIND_CLOSURE);
	const struct function *function;

	if (!closure)
		return task_errno(task);
	function = code_function(task, closure->code);
	engine_choose(task, KLO_ENGINE_AUTO);
	if (function->body != BODY_LINEAR || !run_engine(task_run(task), BODY_LINEAR))
		return 0;
	return jit_compile_closure_ahead(task, closure);
}

int klo_compile_ahead(struct klo_task *task, struct klo_value closure)
{
	return API_CALL(task, compile_ahead(task, closure));
}

int klo_use_engine(struct klo_task *task, enum klo_engine engine)
{
	if (engine != KLO_ENGINE_AUTO && engine != KLO_ENGINE_INTERPRETER)
		return api_check(task) ?:
			       task_fail(task, ERROR_INVALID, "%d is no enum klo_engine", engine);
	return API_CALL(task, engine_choose(task, engine));
}
