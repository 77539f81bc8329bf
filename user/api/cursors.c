// SPDX-License-Identifier: MIT
/*
 * Cursors for C. One holds a snapshot and two positions, and any two numbers are safe as those. So
 * a cursor that was damaged or closed can only give wrong items or fail.
 */
#include "api/containers.h"
#include "value/container.h"

static int open_cursor(struct klo_task *task, struct klo_value container, u32 flags,
		       struct klo_cursor *cursor)
{
	const struct klo_type *type;
	OPERAND(task, snapshot);
	int err;

	*cursor = (struct klo_cursor){ .to = POSITION_END, .flags = flags };
	if (flags & ~KLO_CURSOR_BACKWARD)
		return task_fail(task, ERROR_INVALID, "a cursor has no flag %#x", flags);
	err = container_snapshot(task, container, &snapshot);
	if (err)
		return err;
	type = object_type(task, snapshot.made);
	return value_give_new(task, type, operand_take(&snapshot), &cursor->snapshot);
}

int klo_cursor_open(struct klo_task *task, struct klo_value container, uint32_t flags,
		    struct klo_cursor *cursor)
{
	return API_MAKE(task, cursor, open_cursor(task, container, flags, cursor));
}

/* The type of the cursor's container, or NULL. */
static const struct klo_type *cursor_type(struct klo_task *task, const struct klo_cursor *cursor)
{
	const struct klo_type *type;

	if (api_need(task, cursor, "the cursor") || !value_root(task, cursor->snapshot))
		return NULL;
	type = value_type(task, cursor->snapshot);
	if (!type || type_container(type))
		return type;
	task_fail(task, ERROR_INVALID, "the cursor is not open");
	return NULL;
}

/* The position of a key or an index. With no @bound, *@position stays as it is. */
static int find_bound(struct klo_task *task, const struct klo_type *type,
		      const struct node *container, const struct klo_value *bound, u64 *position)
{
	OPERAND(task, key);
	const int err = bound ? operand_read(&key, container_key_type(task, type), *bound) : 0;

	if (err || !bound)
		return err;
	if (form_has(type->form, CONTAINER_ORDERED))
		*position = container_ops(type)->position(task, container, key.slot, false);
	else
		*position = min((u64)max((s64)key.slot, 0L), container->length);
	return 0;
}

static int set_range(struct klo_task *task, struct klo_cursor *cursor, const struct klo_value *from,
		     const struct klo_value *to)
{
	const struct klo_type *type = cursor_type(task, cursor);
	struct cursor range = CURSOR_WHOLE;
	const struct node *container;
	int err;

	if (!type)
		return task_errno(task);
	if (!form_has(type->form, CONTAINER_ORDERED) && !form_has(type->form, CONTAINER_SEQUENCE))
		return value_fail_type(task, "a sorted_map or a deque", cursor->snapshot);
	container = (const struct node *)cursor->snapshot.bits;
	err = find_bound(task, type, container, from, &range.from) ?:
		      find_bound(task, type, container, to, &range.to);
	if (!err) {
		cursor->from = range.from;
		cursor->to = range.to;
	}
	return err;
}

int klo_cursor_range(struct klo_task *task, struct klo_cursor *cursor, const struct klo_value *from,
		     const struct klo_value *to)
{
	return API_CALL(task, set_range(task, cursor, from, to));
}

static int step(struct klo_task *task, struct klo_cursor *cursor, struct klo_value *key,
		struct klo_value *value)
{
	const struct klo_type *type = cursor_type(task, cursor);
	struct cursor rest;
	struct item item;

	if (!type)
		return task_errno(task);
	rest = (struct cursor){ .from = cursor->from,
				.to = min((u64)cursor->to, (u64)POSITION_END),
				.backward = cursor->flags & KLO_CURSOR_BACKWARD };
	if (!cursor_next(task, (const struct node *)cursor->snapshot.bits, &rest, &item))
		return api_fail_lightly(task, ERROR_NOT_FOUND, "the cursor is at its end");
	cursor->from = rest.from;
	cursor->to = rest.to;
	if (key)
		*key = value_lend(container_key_type(task, type), item.key);
	if (value)
		*value = value_lend(container_value_type(type), item.value);
	return 0;
}

int klo_cursor_next(struct klo_task *task, struct klo_cursor *cursor, struct klo_value *key,
		    struct klo_value *value)
{
	return API_CALL(task, step(task, cursor, key, value));
}

static int close_cursor(struct klo_task *task, struct klo_cursor *cursor)
{
	const int err = api_need(task, cursor, "the cursor") ?: value_drop(task, cursor->snapshot);

	if (!err)
		*cursor = (struct klo_cursor){ 0 };
	return err;
}

int klo_cursor_close(struct klo_task *task, struct klo_cursor *cursor)
{
	return API_CALL(task, close_cursor(task, cursor));
}
