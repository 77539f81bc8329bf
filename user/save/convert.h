/* SPDX-License-Identifier: MIT */
/*
 * How values of a type in the file become values of a type in the new run. Without new types each
 * conversion is from a type to itself. Private to user/save.
 */
#ifndef KLO_SAVE_CONVERT_H
#define KLO_SAVE_CONVERT_H

#include "heap/type.h"

struct reader;

/* A member that the file has, and where it goes. */
struct member_plan {
	const struct conversion *conversion;
	u32 slot;
};

/* A member that the file lacks. */
struct added_member {
	u64 value;
	u32 slot;
	u8 kind;
};

struct variant_plan {
	struct member_plan *members;
	struct added_member *added;
	u32 member_count;
	u32 added_count;
	u32 number; /* in the new type */
};

/*
 * @variants has one for each of @from's, but none for a primitive or a function. Where @to is
 * nullable and @from is not, its only member converts the whole value.
 */
struct conversion {
	const struct klo_type *from;
	const struct klo_type *to;
	struct variant_plan *variants;

	struct conversion *sibling; /* the next with the same @from */
	/* The way by which it was first reached, for messages. */
	const struct conversion *parent;
	const char *step;
};

/* What @type, which is from the file, is once the new structs and enums are put into it. */
const struct klo_type *replaced_type(const struct reader *reader, const struct klo_type *type);

/*
 * Plans the conversion, and those of all that it leads to. It gives up if any could lose data,
 * naming the path to that from @root.
 */
const struct conversion *convert(struct reader *reader, const struct klo_type *from,
				 const struct klo_type *to, const char *root);

#endif
