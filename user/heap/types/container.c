// SPDX-License-Identifier: MIT
/* The table of containers, and the rule for their keys. */
#include <string.h>

#include "heap/error.h"
#include "heap/kind.h"
#include "heap/types/group.h"

const struct container_info container_table[TYPE_FORMS] = {
#define CONTAINER(id, name, example, traits) \
	[TYPE_##id] = { #name, example, KLO_KIND_##id, traits },
#include "heap/container_list.h"
#undef CONTAINER
};

enum type_form container_by_name(const char *name)
{
	for (u32 form = 0; form < TYPE_FORMS; form++) {
		if (form_container(form) && !strcmp(name, container_table[form].name))
			return form;
	}
	return TYPE_PRIMITIVE;
}

bool kind_may_be_key(u8 kind)
{
	return kind_is_integer(kind) || kind == KLO_KIND_BOOL || kind == KLO_KIND_CHAR ||
	       kind == KLO_KIND_STRING || kind == KLO_KIND_DECIMAL || kind == KLO_KIND_ENUM ||
	       kind == KLO_KIND_STRUCT || kind == KLO_KIND_VARIANT;
}

static bool is_key(const struct klo_type *type, u32 *parts)
{
	if (++*parts > KEY_PARTS_MAX || !kind_may_be_key(type->kind))
		return false;
	for_each_variant(variant, type) {
		for_each_member(member, variant) {
			if (!is_key(member->type, parts))
				return false;
		}
	}
	return true;
}

int type_check_key(struct klo_task *task, const struct klo_type *type)
{
	if (!form_has(type->form, CONTAINER_KEYED) || is_key(type_member(type, 0), &(u32){ 0 }))
		return 0;
	return task_fail(task, ERROR_INVALID, "a %s's key cannot be of that type: " KEY_RULE,
			 type_container(type)->name);
}
