/* SPDX-License-Identifier: MIT */
/*
 * A small record as a few registers: a tag, which is its variant or NULL_TAG, and then its fields.
 * Variants share registers, and one that a variant does not use is 0. References share one only with
 * others of their type: what any read of a value shows of its layout must hold on every path.
 *
 * Private to user/ir.
 */
#ifndef KLO_IR_RECORD_PARTS_H
#define KLO_IR_RECORD_PARTS_H

#include "ir/shape.h"

#define MOST_PARTS 8
#define MOST_PARTED_VARIANTS 4
#define NULL_TAG (-1)

struct record_layout {
	const struct klo_type *type;
	u32 count;
	u8 types[MOST_PARTS];
	const struct klo_type *held[MOST_PARTS];      /* the type of a part that is a reference */
	u8 part_of[MOST_PARTED_VARIANTS][MOST_PARTS]; /* by variant and field */
	bool may_be_null;
	u32 first; /* 1 where the tag is always 0, and so a result leaves it out */
};

struct record_parts {
	struct ir_ins *parts[MOST_PARTS];
};

/* False if records of @type are too large. */
bool record_layout(const struct klo_type *type, struct record_layout *layout);
/* The same for the record that a function with this result gives, which must fit its results. */
bool result_layout(const struct klo_type *result, struct record_layout *layout);

bool part_may_be_null(const struct record_layout *layout, u32 part);

/* Both may branch, so @b is at the end of a block. */
struct record_parts record_to_parts(struct ir_builder *b, const struct record_layout *layout,
				    struct ir_ins *record);
struct ir_ins *record_from_parts(struct ir_builder *b, const struct record_layout *layout,
				 const struct record_parts *parts);

#endif
