/* SPDX-License-Identifier: MIT */
#ifndef KLO_API_CELLS_H
#define KLO_API_CELLS_H

#include "api/value.h"

static inline const struct klo_type *cell_content_type(const struct klo_task *task,
						       const struct klo_cell *cell)
{
	return type_member(object_type(task, cell), 0);
}

/* Gives C a new cell of @type. If it makes one, that takes the share that @content owns. */
int cell_give_new(struct klo_task *task, const struct klo_type *type, struct operand *content,
		  struct klo_value *cell);

/* A call of a native function, during which the blocks of its callers are not its to end. */
struct native_scope {
	const struct native_scope *outer;
	const struct klo_task *task;
	u32 depth;
};

extern __thread const struct native_scope *native_scope
	__attribute__((__tls_model__("initial-exec")));

static inline u32 api_callers_depth(const struct klo_task *task)
{
	const struct native_scope *scope = native_scope;

	while (scope && scope->task != task)
		scope = scope->outer;
	return scope ? scope->depth : 0;
}

#endif
