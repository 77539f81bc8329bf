// SPDX-License-Identifier: MIT
/* Choosing what runs script code in this process. */
#include "api/module.h"
#include "api/value.h"
#include "interp/interp.h"
#include "run/layout.h"

int engine_choose(struct klo_task *task, enum klo_engine engine)
{
	struct klo_run *run = run_of(task);

	(void)engine;
	run_set_engine(run, BODY_TREE, &interp_engine);
	run->member->engine = run->settings.engine = MEMBER_INTERPRETER_CHOSEN;
	return 0;
}

int klo_use_engine(struct klo_task *task, enum klo_engine engine)
{
	return API_CALL(task, engine_choose(task, engine));
}
