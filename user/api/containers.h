/* SPDX-License-Identifier: MIT */
#ifndef KLO_API_CONTAINERS_H
#define KLO_API_CONTAINERS_H

#include "api/cells.h"

#define NO_SUCH_KEY "the map has no such key"

/* klo_get() and the like, in every case. words.c has their quick paths. */
int container_get(struct klo_task *task, struct klo_value container, struct klo_value key,
		  struct klo_value *value);
int container_set(struct klo_task *task, struct klo_value *container, struct klo_value key,
		  struct klo_value value);
int container_add(struct klo_task *task, struct klo_value *container, struct klo_value key,
		  s64 amount, s64 *sum);
int container_push(struct klo_task *task, struct klo_value *array, struct klo_value value);
int container_pop(struct klo_task *task, struct klo_value *array, struct klo_value *value);

/* The type of what @key selects in the struct, the array or the container of a cell; else NULL. */
int container_part_type(struct klo_task *task, struct klo_value cell, struct klo_value key,
			const struct klo_type **type);

/* Gives @snapshot a share of a map, a deque or a cache, or of the one that a cell holds. */
int container_snapshot(struct klo_task *task, struct klo_value container, struct operand *snapshot);

#endif
