/* SPDX-License-Identifier: MIT */
/* The objects that the heap's measuring programs use. */
#ifndef KLO_BENCH_HEAP_NODES_H
#define KLO_BENCH_HEAP_NODES_H

#include "heap/alloc.h"
#include "run/run.h"

struct node {
	struct node *left;
	struct node *right;
};

/* Opens a new run, or ends the program. */
struct klo_task *open_run(void);
/* In a forked child. */
struct klo_task *rejoin_run(struct klo_run *run);
const struct klo_type *node_type(struct klo_task *task);
struct node *tree_new(struct klo_task *task, const struct klo_type *type, u32 depth);

#endif
