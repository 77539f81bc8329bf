// SPDX-License-Identifier: MIT
/* A library that opens a run by itself, in a process in which Python has that run open too. */
#include <klosure.h>

void add_one(void);

void add_one(void)
{
	struct klo_task *task = NULL;
	struct klo_value count;

	if (klo_open(&(struct klo_options){ .name = "both" }, &task) ||
	    klo_shared(task, "count", "int", klo_null(), &count) ||
	    klo_cell_add(task, count, 1, NULL))
		fprintf(stderr, "%s\n", klo_error_message(task));
	klo_detach(task);
}
