/* SPDX-License-Identifier: MIT */
/* The interpreter, and putting checked syntax in a run. */
#ifndef KLO_INTERP_INTERP_H
#define KLO_INTERP_INTERP_H

#include "front/tree.h"
#include "run/code.h"

/* With @ir the module's bodies are linear, and otherwise trees. The caller roots *@module. */
int interp_install(struct klo_task *task, const struct tree *tree, const void *ir, size_t ir_size,
		   struct module **module);

extern const struct engine_ops interp_engine;

#endif
