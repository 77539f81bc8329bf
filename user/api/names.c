// SPDX-License-Identifier: MIT
#include <string.h>

#include "api/value.h"
#include "run/names.h"

static int publish(struct klo_task *task, const char *name, struct klo_value value)
{
	const struct klo_type *type = value_type(task, value);
	OPERAND(task, operand);

	if (!type)
		return task_errno(task);
	return operand_read(&operand, type, value) ?:
		       name_publish(task, name, strlen(name), type, operand.slot);
}

int klo_publish(struct klo_task *task, const char *name, struct klo_value value)
{
	return API_CALL(task, api_need(task, name, "the name") ?: publish(task, name, value));
}

static int lookup(struct klo_task *task, const char *name, const struct klo_type *type,
		  struct klo_value *value)
{
	u64 slot;

	if (type == KLO_ANY_TYPE)
		type = NULL;
	else if (type_expect(task, type, ANY_KIND))
		return task_errno(task);
	return name_lookup(task, name, strlen(name), &type, &slot) ?:
		       value_give(task, type, slot, value);
}

int klo_lookup(struct klo_task *task, const char *name, const struct klo_type *type,
	       struct klo_value *value)
{
	return API_CALL(task, api_need(task, name, "the name") ?: lookup(task, name, type, value));
}

static int publish_once(struct klo_task *task, const char *name, struct klo_value value,
			struct klo_value *winner)
{
	const struct klo_type *type = value_type(task, value);
	OPERAND(task, operand);
	u64 slot;

	if (!type || operand_read(&operand, type, value))
		return task_errno(task);
	return name_publish_once(task, name, strlen(name), type, operand.slot, &slot) ?:
		       value_give(task, type, slot, winner);
}

int klo_publish_once(struct klo_task *task, const char *name, struct klo_value value,
		     struct klo_value *winner)
{
	return API_CALL(task, api_need(task, name, "the name") ?:
				      publish_once(task, name, value, winner));
}

static int unpublish(struct klo_task *task, const char *name)
{
	int found = name_unpublish(task, name, strlen(name));

	if (found)
		return min(found, 0);
	return task_fail(task, ERROR_NOT_FOUND, "nothing is published as `%s`", name);
}

int klo_unpublish(struct klo_task *task, const char *name)
{
	return API_CALL(task, api_need(task, name, "the name") ?: unpublish(task, name));
}
