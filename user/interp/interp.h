/* SPDX-License-Identifier: MIT */
/* The interpreter, and putting checked syntax in a run. */
#ifndef KLO_INTERP_INTERP_H
#define KLO_INTERP_INTERP_H

#include "front/tree.h"
#include "run/code.h"

/* Makes the IR of a tree whose interned types are @types, in memory from malloc(). */
typedef int lower_fn(struct klo_task *task, const struct tree *tree,
		     const struct klo_type *const *types, void **ir, size_t *size);

/* With @lower the module's bodies are linear, and otherwise trees. The caller roots *@module. */
int interp_install(struct klo_task *task, const struct tree *tree, lower_fn *lower,
		   struct module **module);

#define NO_POSITION UINT32_MAX

/* Adds a frame to the task's trace, unless @function is hidden or @position is NO_POSITION. */
void interp_trace(struct klo_task *task, const struct function *function, u32 position);

/* The line that such a frame would show, or false. */
bool interp_locate(const struct function *function, u32 position, struct source_line *line);

extern const struct engine_ops interp_engine;

#endif
