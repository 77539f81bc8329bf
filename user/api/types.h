/* SPDX-License-Identifier: MIT */
#ifndef KLO_API_TYPES_H
#define KLO_API_TYPES_H

#include "heap/type.h"

/* klo_type_from(), for a running task. */
const struct klo_type *type_from_text(struct klo_task *task, const char *text);

#endif
