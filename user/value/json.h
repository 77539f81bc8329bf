/* SPDX-License-Identifier: MIT */
/* Values as JSON. docs/cli.md says what each type becomes. */
#ifndef KLO_VALUE_JSON_H
#define KLO_VALUE_JSON_H

#include <stdio.h>

#include "heap/type.h"

/*
 * Writes as it goes, and parks while it does, so the caller keeps @value rooted. It takes memory
 * only for the depth of the value and for its longest string.
 */
int value_write_json(struct klo_task *task, const struct klo_type *type, u64 value, FILE *out);

#endif
