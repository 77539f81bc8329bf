/* SPDX-License-Identifier: MIT */
/* Handles: a host's resources, which never leave the task that made them. */
#ifndef KLO_VALUE_HANDLE_H
#define KLO_VALUE_HANDLE_H

#include <klosure.h>

#include "heap/ops.h"

/* The pointers mean something only in the process of @maker. */
struct handle {
	const struct klo_handle_class *sort;
	void *pointer;
	struct klo_task_id maker;
	u64 kept; /* 0, or a share of an object that the resource needs until it is destroyed */
};

extern const struct object_ops handle_ops;

struct handle *handle_new(struct klo_task *task, const struct klo_handle_class *sort,
			  void *pointer);

/*
 * Comes before any use of the pointers, and raises `not_transferable` in all tasks but the maker. An
 * undo can put a handle back into a cell that its block has transferred, for others to find.
 */
int handle_check(struct klo_task *task, const struct handle *handle);

#endif
