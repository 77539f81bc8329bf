/* SPDX-License-Identifier: MIT */
/*
 * Reading part of what a cell holds. Outside a block this takes no lock; see sync/read.h. Both
 * engines and the C API read through it, and machine code does the commonest cases in line.
 */
#ifndef KLO_VALUE_READ_PATH_H
#define KLO_VALUE_READ_PATH_H

#include "heap/type.h"
#include "sync/cell.h"
#include "value/builtin.h"

/* In place of a built-in: the value that the steps lead to. */
#define QUERY_VALUE BUILTIN_COUNT

/* The status of a read whose step n has raised an error is this plus n. */
#define PATH_FAILED 2

/**
 * struct cell_path - what to read
 * @keys: One for each step, and then any operand of @query, in slot form and borrowed. The types on
 *	the way say what each is: a field's number, an index or a key. That of a nullable is unused.
 * @steps: how many there are
 * @query: QUERY_VALUE, or a built-in that a TREE_QUERY may have. The steps lead to its first operand.
 * @function: that of @query, to run on a snapshot. The length and the queries by key need none.
 * @text: if not NULL, the operand of @query: a string of @length bytes that is in no heap object
 * @length: see @text
 */
struct cell_path {
	const u64 *keys;
	u32 steps;
	u32 query;
	builtin_fn *function;
	const char *text;
	size_t length;
};

/* The type that a step leads to from a value of @type. */
static inline const struct klo_type *path_step_type(const struct klo_type *type, u64 key)
{
	if (type->form == TYPE_STRUCT)
		return type_member(type, key);
	return type_member(type, type->variants[0].member_count - 1);
}

/*
 * Gives what a built-in would, or a status from PATH_FAILED on. In a block the cell joins that. It
 * may wait, and so collect, and fail as cell_get() does.
 */
struct builtin_result path_read(struct klo_task *task, struct klo_cell *cell,
				const struct cell_path *path);

/* Copies out the solid value that the cell holds, likewise. */
int path_read_bytes(struct klo_task *task, struct klo_cell *cell, void *bytes);

#endif
