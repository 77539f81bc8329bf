// SPDX-License-Identifier: MIT
#include "nodes.h"

#include <err.h>

#include "heap/safepoint.h"

struct klo_task *open_run(void)
{
	struct klo_task *task;

	if (run_open(&(struct run_options){ 0 }, &task))
		errx(1, "%s", run_message());
	return task;
}

struct klo_task *rejoin_run(struct klo_run *run)
{
	struct klo_task *task;

	if (run_rejoin(run, &task))
		errx(1, "%s", run_message());
	return task;
}

/* struct Node { left: Node?, right: Node? } */
const struct klo_type *node_type(struct klo_task *task)
{
	static const struct type_spec specs[] = { { TYPE_STRUCT, KLO_KIND_STRUCT, 0, 1, 0, 1 },
						  { TYPE_NULLABLE, KLO_KIND_NULLABLE, 0, 0, 1,
						    1 } };
	static const struct variant_spec variants[] = { { 0, 0, 2 }, { 0, 2, 1 } };
	static const struct member_spec members[] = { { 6, 1, 0 }, { 11, 1, 0 }, { 0, 0, 0 } };
	const struct type_table table = { specs, variants, members, "\0Node\0left\0right", 2 };
	const struct klo_type *types[2];

	if (type_intern_table(task, &table, types))
		errx(1, "%s", task->error.message);
	return types[0];
}

/* A parent is made first, so only the root needs a guard. */
static void grow(struct klo_task *task, u64 header, struct node **slot, u32 depth)
{
	struct node *node = heap_alloc_inline(task, sizeof(*node), header);

	if (!node)
		errx(1, "%s", task->error.message);
	*node = (struct node){ 0 };
	*slot = node;
	if (depth) {
		grow(task, header, &node->left, depth - 1);
		grow(task, header, &node->right, depth - 1);
	}
}

struct node *tree_new(struct klo_task *task, const struct klo_type *type, u32 depth)
{
	struct node *tree = NULL;
	ROOT_GUARD(task, tree);

	grow(task, HEADER_WORD(type->id, 0, 1), &tree, depth);
	return tree;
}
