/* SPDX-License-Identifier: MIT */
/*
 * The members of a struct, a variant, a box or a fixed array, wherever they lie.
 *
 * A solid member that lies in line has no object. Its address stands for it in whatever only reads
 * a value of a known type, such as comparing, hashing and printing. That is a "borrowed" member: it
 * may not be counted or kept.
 */
#ifndef KLO_VALUE_RECORD_H
#define KLO_VALUE_RECORD_H

#include "heap/kind.h"
#include "heap/object.h"
#include "heap/type.h"

/* Reads the slot form of a value that is stored in @width bytes. */
static inline u64 packed_load(const void *address, unsigned int width)
{
	if (likely(width == 8))
		return *(const u64 *)address;
	if (width == 4)
		return *(const u32 *)address;
	if (width == 2)
		return *(const u16 *)address;
	return *(const u8 *)address;
}

static inline void packed_store(void *address, unsigned int width, u64 value)
{
	if (likely(width == 8))
		*(u64 *)address = value;
	else if (width == 4)
		*(u32 *)address = value;
	else if (width == 2)
		*(u16 *)address = value;
	else
		*(u8 *)address = value;
}

static inline const struct type_variant *record_variant(const struct klo_type *type,
							const void *record)
{
	return &type->variants[type->form == TYPE_ENUM ? object_header(record)->variant : 0];
}

static inline u32 record_length(const struct klo_type *type, const void *record)
{
	return type->form == TYPE_FIXED ? type->extent : record_variant(type, record)->member_count;
}

/* A field or an element. */
struct part {
	const struct type_member *member;
	void *address;
};

/* The caller has checked @index. */
static inline struct part record_part(const struct klo_type *type, const void *record, u64 index)
{
	const struct type_member *members = record_variant(type, record)->members;

	if (type->form == TYPE_FIXED)
		return (struct part){ members, (char *)record + index * members->type->size };
	return (struct part){ &members[index], (char *)record + members[index].offset };
}

static inline struct part array_part_at(const struct klo_type *type, const struct array *array,
					u64 index)
{
	const struct type_member *element = type->variants->members;

	return (struct part){ element, (u8 *)array->elements + index * element->type->size };
}

static inline bool part_is_in_line(struct part part)
{
	return part.member->kind == KIND_IN_LINE;
}

static inline u64 part_borrow(struct part part)
{
	return part_is_in_line(part) ? (u64)part.address :
				       packed_load(part.address, kind_width(part.member->kind));
}

/* Stores a borrowed value, with no counting. */
static inline void element_store(void *address, const struct type_member *member, u64 value)
{
	if (member->kind == KIND_IN_LINE)
		__builtin_memcpy(address, (const void *)value, member->type->size);
	else
		packed_store(address, kind_width(member->kind), value);
}

/* A new object with a copy of the @bytes of a solid value, whose owner the caller keeps alive; or NULL. */
void *solid_copy(struct klo_task *task, const struct klo_type *type, const void *bytes);

/* A new struct, variant, box or fixed array that is all zeros, or NULL. */
void *record_new(struct klo_task *task, const struct klo_type *type, u32 variant);

/* Takes @value's share, and stores it in a @part that is all zeros and that nobody else can see. */
void part_fill(struct klo_task *task, struct part part, u64 value);

#endif
