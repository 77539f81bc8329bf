// SPDX-License-Identifier: MIT
/* Choosing what runs script code in this process. */
#include "api/module.h"
#include "api/value.h"
#include "interp/interp.h"
#include "jit/engine.h"
#include "run/layout.h"

int engine_choose(struct klo_task *task, enum klo_engine engine)
{
	struct klo_run *run = run_of(task);
	u8 chosen = MEMBER_MACHINE_CODE;

	if (engine == KLO_ENGINE_INTERPRETER) {
		chosen = MEMBER_INTERPRETER_CHOSEN;
	} else if (jit_engine_open(task)) {
		task_error_clear(task);
		chosen = MEMBER_INTERPRETER_FORCED;
	} else {
		run_set_engine(run, BODY_LINEAR, &jit_engine);
	}
	run_set_engine(run, BODY_TREE, &interp_engine);
	run->member->engine = run->settings.engine = chosen;
	return 0;
}

int klo_use_engine(struct klo_task *task, enum klo_engine engine)
{
	return API_CALL(task, engine_choose(task, engine));
}
