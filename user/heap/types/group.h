/* SPDX-License-Identifier: MIT */
/* Interning the types of one cycle together. Private to user/heap/types. */
#ifndef KLO_HEAP_TYPES_GROUP_H
#define KLO_HEAP_TYPES_GROUP_H

#include "heap/kind.h"
#include "heap/type.h"

/* Lower ids are kinds. */
#define FIRST_COMPOSITE_ID 256

#define for_each_variant(variant, type)                             \
	for (const struct type_variant *variant = (type)->variants; \
	     variant < (type)->variants + (type)->variant_count; variant++)
#define for_each_member(member, variant)                            \
	for (const struct type_member *member = (variant)->members; \
	     member && member < (variant)->members + (variant)->member_count; member++)

/* A type in private memory. Its members' types are interned ones, or drafts of the same group. */
struct type_draft {
	struct klo_type type;
	const struct klo_type *interned;
};

/*
 * @drafts all lead to each other, and each that is not nominal comes after its members. Sets every
 * draft's interned type, or fails with the task's error set.
 */
int type_intern_group(struct klo_task *task, struct type_draft **drafts, u32 count);

/* Sets the size and what goes with it, as far as the kind tells them. */
void type_measure_kind(struct klo_type *type);

/* The same for any draft, and LAYOUT_SOLID if it has that. Fails if it must be solid and is not. */
int type_measure(struct klo_task *task, struct klo_type *type);

/* Returns the name, which is in @buffer unless the type is nominal. */
const char *type_spell(const struct klo_type *type, char *buffer);

/* Fails if @type, which may be a draft, is a container whose key cannot be one. */
int type_check_key(struct klo_task *task, const struct klo_type *type);

#endif
