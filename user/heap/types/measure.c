// SPDX-License-Identifier: MIT
/* Which types are solid, and their sizes. The rules are those of C on both targets. */
#include "heap/error.h"
#include "heap/types/group.h"

void type_measure_kind(struct klo_type *type)
{
	const u8 kind = type->kind;

	type->size = type->alignment = kind_width(kind);
	type->scalars = !kind_is_counted(kind) && kind != KLO_KIND_NULL;
	type->is_plain = kind_is_integer(kind) || kind_is_float(kind) || kind == KLO_KIND_BOOL;
}

/* A member that is still a draft is in a cycle with @type. Its kind is counted, so it has no scalars. */
static bool make_solid(struct klo_type *type)
{
	const u64 copies = type->form == TYPE_FIXED ? type->extent : 1;
	u64 size = 0, scalars = 0;
	u32 alignment = 1, depth = 0;
	bool is_plain = true;

	for_each_member(member, type->variants) {
		if (!member->type->scalars)
			return false;
		size = ALIGN_UP(size, member->type->alignment) + copies * member->type->size;
		scalars += copies * member->type->scalars;
		alignment = max(alignment, (u32)member->type->alignment);
		depth = max(depth, (u32)member->type->depth);
		is_plain &= member->type->is_plain;
	}
	if (!size || size > SOLID_SIZE_MAX || depth == SOLID_DEPTH_MAX)
		return false;
	if (type->form == TYPE_STRUCT && type->extent <= alignment)
		type->extent = 0;
	else if (type->form == TYPE_STRUCT)
		alignment = type->extent;
	type->layout = LAYOUT_SOLID;
	type->size = ALIGN_UP(size, alignment);
	type->alignment = alignment;
	type->is_plain = is_plain;
	type->depth = depth + 1;
	type->scalars = scalars;
	return true;
}

int type_measure(struct klo_task *task, struct klo_type *type)
{
	const u32 extent = type->extent;

	type_measure_kind(type);
	if (type->form == TYPE_STRUCT && (extent > ALIGNMENT_MAX || (extent & (extent - 1))))
		return task_fail(task, ERROR_INVALID,
				 "the alignment of %s must be a power of two up to %d, not %u",
				 type->name, ALIGNMENT_MAX, extent);
	if ((type->form == TYPE_STRUCT || type->form == TYPE_FIXED) && make_solid(type))
		return 0;
	if (type->form != TYPE_FIXED && !extent)
		return 0;
	return task_fail(task, ERROR_INVALID,
			 "%s%s must have 1 byte to 1 GB, in at most %d levels of " SOLID_RULE,
			 type->form == TYPE_FIXED ? "a fixed array" : "the aligned struct ",
			 type->form == TYPE_FIXED ? "" : type->name, SOLID_DEPTH_MAX);
}
