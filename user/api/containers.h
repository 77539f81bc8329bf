/* SPDX-License-Identifier: MIT */
#ifndef KLO_API_CONTAINERS_H
#define KLO_API_CONTAINERS_H

#include <string.h>

#include "api/cells.h"

#define NO_SUCH_KEY "the map has no such key"

/* A miss is an everyday answer, so its message costs no formatting, and a run of them no copying. */
static inline int fail_missing(struct klo_task *task, const char *message)
{
	const struct task_error *error = &task->error;

	if (error->code == ERROR_NOT_FOUND && !error->frame_count &&
	    error->length == strlen(message) && !memcmp(error->message, message, strlen(message)))
		return -ENOENT;
	return task_fail_text(task, ERROR_NOT_FOUND, message, strlen(message));
}

/* klo_get(), klo_set() and klo_add() in every case. words.c has their quick paths. */
int container_get(struct klo_task *task, struct klo_value container, struct klo_value key,
		  struct klo_value *value);
int container_set(struct klo_task *task, struct klo_value *container, struct klo_value key,
		  struct klo_value value);
int container_add(struct klo_task *task, struct klo_value *container, struct klo_value key,
		  s64 amount, s64 *sum);

#endif
