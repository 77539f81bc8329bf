/* SPDX-License-Identifier: MIT */
/* What the public handles of scripts and modules are. */
#ifndef KLO_API_MODULE_H
#define KLO_API_MODULE_H

#include "api/api.h"
#include "front/tree.h"
#include "run/code.h"

static inline const struct tree *script_tree(const struct klo_script *script)
{
	return (const struct tree *)script;
}

/* A struct klo_module is the ticket of a held value. NULL, with an error, if released. */
struct module *module_of(struct klo_task *task, const struct klo_module *handle);

/* klo_use_engine(), for a running task. */
int engine_choose(struct klo_task *task, enum klo_engine engine);

#endif
