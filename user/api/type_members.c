// SPDX-License-Identifier: MIT
/* Looking into types, for a binding that translates any value. Descriptors never change. */
#include "api/value.h"

static bool is_type(const struct klo_type *type)
{
	return type && type != KLO_ANY_TYPE;
}

uint8_t klo_type_kind(const struct klo_type *type)
{
	if (!is_type(type))
		return KLO_KIND_SENTINEL;
	return type->form == TYPE_NULLABLE ? KLO_KIND_NULLABLE : type->kind;
}

static const struct type_variant *variant_of(const struct klo_type *type, unsigned int variant)
{
	return is_type(type) && variant < type->variant_count ? &type->variants[variant] : NULL;
}

int klo_type_variant(const struct klo_type *type, unsigned int variant, const char **name)
{
	const struct type_variant *found = variant_of(type, variant);

	if (!found)
		return -ERANGE;
	if (name)
		*name = found->name;
	return (int)found->member_count;
}

/* A member lives while its type does, which is pinned since C has it. */
const struct klo_type *klo_type_member(const struct klo_type *type, unsigned int variant,
				       unsigned int index, const char **name)
{
	const struct type_variant *found = variant_of(type, variant);

	if (!found || index >= found->member_count)
		return NULL;
	if (name)
		*name = found->members[index].name;
	return found->members[index].type;
}
