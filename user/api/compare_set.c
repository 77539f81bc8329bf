// SPDX-License-Identifier: MIT
/* Compare-and-set, which is a short lock block around the calls that read and store. */
#include "api/containers.h"
#include "value/equal.h"

/* Returns 1, 0 or an error. */
static int is_as_expected(struct klo_task *task, const struct klo_type *type,
			  struct klo_value found, struct klo_value expected)
{
	OPERAND(task, first);
	OPERAND(task, second);

	return operand_read(&first, type, found)	     ?:
		       operand_read(&second, type, expected) ?:
		       value_equal(task, type, first.slot, second.slot);
}

/* Uses @found up. */
static int compare(struct klo_task *task, const struct klo_type *type, struct klo_value found,
		   struct klo_value expected)
{
	const int status = API_CALL(task, is_as_expected(task, type, found, expected));

	klo_release(task, found);
	return status;
}

/* Ends the block with @status, which is 1 if a store was made. */
static int finish(struct klo_task *task, int status)
{
	if (status > 0)
		return klo_commit(task) ?: status;
	klo_rollback(task);
	return status;
}

int klo_cell_compare_set(struct klo_task *task, struct klo_value cell, struct klo_value expected,
			 struct klo_value content)
{
	struct klo_value found;
	int status = klo_begin(task, &cell, 1, KLO_FOREVER);

	if (status)
		return status;
	status =
		klo_cell_get(task, cell, &found) ?:
			compare(task, cell_content_type(task, klo__cell_of(cell)), found, expected);
	return finish(task, status > 0 ? klo_cell_set(task, cell, content) ?: 1 : status);
}

static int compare_part(struct klo_task *task, struct klo_value cell, struct klo_value key,
			const struct klo_value *expected)
{
	const struct klo_type *type = NULL;
	struct klo_value found;
	int status = API_CALL(task, container_part_type(task, cell, key, &type)) ?:
			     klo_get(task, cell, key, expected ? &found : NULL);

	if (status == -ENOENT && type)
		return !expected;
	return status || !expected ? status : compare(task, type, found, *expected);
}

int klo_compare_set(struct klo_task *task, struct klo_value cell, struct klo_value key,
		    const struct klo_value *expected, const struct klo_value *value)
{
	int status = klo_begin(task, &cell, 1, KLO_FOREVER);

	if (status)
		return status;
	status = compare_part(task, cell, key, expected);
	if (status > 0 && value)
		status = klo_set(task, &cell, key, *value) ?: 1;
	else if (status > 0 && expected)
		status = klo_delete(task, &cell, key, NULL) ?: 1;
	return finish(task, status);
}
