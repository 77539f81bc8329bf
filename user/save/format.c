// SPDX-License-Identifier: MIT
#include <linux/klosure.h>

#include "save/format.h"

static const struct form_name forms[] = {
	{ "nullable", TYPE_NULLABLE, .members = 1 },
	{ "array", TYPE_ARRAY, KLO_KIND_ARRAY, .members = 1 },
#define CONTAINER(id, name, example, traits) \
	{ #name, TYPE_##id, KLO_KIND_##id, .members = (traits)&CONTAINER_KEYED ? 2 : 1 },
#include "heap/container_list.h"
#undef CONTAINER
	{ "struct", TYPE_STRUCT, KLO_KIND_STRUCT, .members = 0 },
	{ "fixed", TYPE_FIXED, KLO_KIND_STRUCT, .members = 1 },
	{ "enum", TYPE_ENUM, .members = 0 },
	{ "fn", TYPE_FUNCTION, KLO_KIND_CLOSURE, .is_async = false },
	{ "async fn", TYPE_FUNCTION, KLO_KIND_CLOSURE, .is_async = true },
	{ "captures", TYPE_CAPTURES, KLO_KIND_CLOSURE, .members = 0 },
	{ "cell", TYPE_CELL, KLO_KIND_CELL, .members = 1 },
	{ "chan", TYPE_CHANNEL, KLO_KIND_CHANNEL, .members = 1 },
	{ "broadcast", TYPE_CHANNEL, KLO_KIND_BROADCAST, .members = 1 },
	{ "subscription", TYPE_CHANNEL, KLO_KIND_SUBSCRIPTION, .members = 1 },
	{ "task", TYPE_TASK, KLO_KIND_TASK, .members = 1 },
};

const struct form_name *form_by_name(const char *name)
{
	for (const struct form_name *form = forms; form < forms + ARRAY_SIZE(forms); form++)
		if (!strcmp(form->name, name))
			return form;
	return NULL;
}

const struct form_name *form_of(const struct klo_type *type)
{
	for (const struct form_name *form = forms; form < forms + ARRAY_SIZE(forms); form++)
		if (form->form == type->form && form->is_async == type->is_async &&
		    (!form->kind || form->kind == type->kind))
			return form;
	return NULL;
}
