/* SPDX-License-Identifier: MIT */
#ifndef KLO_IR_LOWER_MODULE_H
#define KLO_IR_LOWER_MODULE_H

#include "front/tree.h"

/* Lowers a whole tree, whose types are @types, to the form of ir/pack.h. The caller frees *@ir. */
int ir_lower_module(struct klo_task *task, const struct tree *tree,
		    const struct klo_type *const *types, void **ir, size_t *size);

#endif
