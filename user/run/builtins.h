/* SPDX-License-Identifier: MIT */
/* The function behind each entry of value/builtin_list.h. */
#ifndef KLO_RUN_BUILTINS_H
#define KLO_RUN_BUILTINS_H

#include "value/builtin.h"

/* By enum builtin. */
extern struct builtin_result (*const builtin_table[])(struct klo_task *task,
						      const struct klo_type *type, u64 a, u64 b,
						      u64 c);

#endif
