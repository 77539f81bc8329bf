// SPDX-License-Identifier: MIT
/*
 * Conversion goes by name, and is judged on the types alone: whether a file can be restored then
 * does not depend on the values that happened to be in it.
 */
#include <stdlib.h>

#include "heap/share.h"
#include "heap/task.h"
#include "save/reader.h"
#include "value/format.h"

/* A longer path is shown by its start and this many of its last steps. */
#define PATH_STEPS_MAX 16
#define DEFAULT_SHOWN_MAX 60

const struct klo_type *replaced_type(const struct reader *reader, const struct klo_type *type)
{
	return reader->replacements[type->id];
}

static const char *path_to(struct reader *reader, const struct conversion *conversion)
{
	const char *path = "";

	for (u32 steps = 0; conversion; conversion = conversion->parent, steps++)
		if (steps <= PATH_STEPS_MAX || !conversion->parent)
			path = arena_printf(&reader->attempt.arena, "%s%s",
					    steps == PATH_STEPS_MAX ? " ... " : conversion->step,
					    path);
	return path;
}

#define refuse(reader, conversion, format, ...)                              \
	attempt_fail(&(reader)->attempt, ERROR_TYPE_MISMATCH, "%s: " format, \
		     path_to(reader, conversion), __VA_ARGS__)

static const struct conversion *find_or_add(struct reader *reader, struct conversion wanted)
{
	struct conversion **first = &reader->conversions[wanted.from->id], *conversion = *first;

	while (conversion && conversion->to != wanted.to)
		conversion = conversion->sibling;
	if (conversion)
		return conversion;
	wanted.sibling = *first;
	*first = arena_copy(&reader->attempt.arena, &wanted, sizeof(wanted));
	vec_push(&reader->attempt.arena, &reader->unplanned, *first);
	return *first;
}

/* A list of members or variants, in the order of their names. */
struct name_index {
	struct indexed_name {
		const char *name;
		u32 number;
		bool is_matched;
	} * names;
	u32 count;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct indexed_name *)a)->name,
		      ((const struct indexed_name *)b)->name);
}

/* Each of @count items, @stride bytes apart, has its name at @first_name. */
static struct name_index index_names(struct reader *reader, const char *const *first_name,
				     size_t stride, u32 count)
{
	struct name_index index = { arena_array(&reader->attempt.arena, struct indexed_name, count),
				    count };

	for (u32 i = 0; i < count; i++)
		index.names[i] = (struct indexed_name){
			*(const char *const *)((const char *)first_name + i * stride), .number = i
		};
	qsort(index.names, count, sizeof(*index.names), compare_names);
	return index;
}

/* Each name is given once. */
static u32 take_name(const struct name_index *index, const char *name)
{
	struct indexed_name *found = bsearch(&(struct indexed_name){ .name = name }, index->names,
					     index->count, sizeof(*found), compare_names);

	if (!found || found->is_matched)
		return NOT_NUMBERED;
	found->is_matched = true;
	return found->number;
}

/* As it follows a value in a path, and its type's name in a list of changes. */
static const char *step_to(struct reader *reader, const struct klo_type *type,
			   const struct type_variant *variant, u32 member)
{
	struct arena *arena = &reader->attempt.arena;

	switch (type->form) {
	case TYPE_STRUCT:
	case TYPE_CAPTURES:
		return arena_printf(arena, ".%s", variant->members[member].name);
	case TYPE_ENUM:
		return arena_printf(arena, "::%s.%u", variant->name, member);
	case TYPE_NULLABLE:
	case TYPE_CELL:
		return "";
	default:
		return "[..]";
	}
}

static void add_member(struct reader *reader, const struct conversion *conversion,
		       struct variant_plan *plan, u32 slot)
{
	const struct klo_type *type = conversion->to;
	const struct type_variant *variant = &type->variants[plan->number];
	const struct type_member *member = &variant->members[slot];
	const char *step = step_to(reader, type, variant, slot);
	struct added_member *added = &plan->added[plan->added_count++];
	struct string *shown;

	*added = (struct added_member){ .slot = slot, .kind = member->type->kind };
	if (!field_default(reader, type, member, &added->value) &&
	    member->type->form != TYPE_NULLABLE)
		refuse(reader, conversion, "%s%s is new, so it must be nullable or have a default",
		       type->name, step);
	if (kind_is_counted(added->kind))
		vec_push(&reader->attempt.arena, &reader->defaults, (void *)added->value);
	shown = attempt_need(&reader->attempt,
			     format_parts(reader->attempt.task,
					  &(struct format_part){ member->type, added->value,
								 FORMAT_NO_PRECISION },
					  1));
	report_change(reader,
		      member->kind == KLO_KIND_STRING ? "%s%s is added, as \"%.*s\"" :
							"%s%s is added, as %.*s",
		      type->name, step, DEFAULT_SHOWN_MAX, shown->bytes);
	object_release(reader->attempt.task, shown);
}

static void plan_variant(struct reader *reader, const struct conversion *conversion,
			 const struct type_variant *from, struct variant_plan *plan)
{
	const struct klo_type *type = conversion->to;
	const struct type_variant *to = &type->variants[plan->number];
	const bool by_name = conversion->from != type &&
			     (type->form == TYPE_STRUCT || type->form == TYPE_CAPTURES);
	struct arena *arena = &reader->attempt.arena;
	bool *is_filled = arena_array(arena, bool, to->member_count), is_reordered = false;
	const struct name_index index = index_names(
		reader, &to->members->name, sizeof(*to->members), by_name ? to->member_count : 0);

	plan->member_count = from->member_count;
	plan->members = arena_array(arena, struct member_plan, from->member_count);
	for (u32 i = 0; i < from->member_count; i++) {
		const u32 slot = by_name ? take_name(&index, from->members[i].name) : i;
		struct conversion member = { from->members[i].type, .parent = conversion,
					     .step = step_to(reader, type, from, i) };

		if (slot >= to->member_count)
			refuse(reader, conversion, "%s%s is gone, and its data would be lost",
			       type_is_nominal(type) ? type->name : "the capture ", member.step);
		member.to = to->members[slot].type;
		plan->members[i] = (struct member_plan){ find_or_add(reader, member), slot };
		is_filled[slot] = true;
		is_reordered |= i && slot < plan->members[i - 1].slot;
		if (type_is_nominal(type) && member.to != replaced_type(reader, member.from))
			report_change(reader, "%s%s changes from %s to %s", type->name, member.step,
				      member.from->name, member.to->name);
	}
	if (is_reordered && type_is_nominal(type))
		report_change(reader, "%s has its fields in a new order", type->name);
	plan->added =
		arena_array(arena, struct added_member, to->member_count - from->member_count);
	for (u32 slot = 0; slot < to->member_count; slot++)
		if (!is_filled[slot])
			add_member(reader, conversion, plan, slot);
}

static void match_variants(struct reader *reader, const struct conversion *conversion)
{
	const struct klo_type *from = conversion->from, *to = conversion->to;
	const struct name_index index =
		index_names(reader, &to->variants->name, sizeof(*to->variants), to->variant_count);
	bool is_reordered = false;

	for (u32 i = 0; i < from->variant_count; i++) {
		struct variant_plan *plan = &conversion->variants[i];

		plan->number = take_name(&index, from->variants[i].name);
		if (plan->number == NOT_NUMBERED)
			refuse(reader, conversion, "%s::%s is gone, and its values would be lost",
			       to->name, from->variants[i].name);
		is_reordered |= i && plan->number < plan[-1].number;
	}
	if (is_reordered)
		report_change(reader, "%s has its variants in a new order", to->name);
	for (u32 i = 0; i < index.count; i++)
		if (!index.names[i].is_matched)
			report_change(reader, "%s::%s is added", to->name, index.names[i].name);
}

static bool widens(u8 from, u8 to)
{
	if (!kind_is_integer(from) || !kind_is_integer(to))
		return false;
	if (kind_is_signed(from) == kind_is_signed(to))
		return kind_width(from) <= kind_width(to);
	return kind_is_signed(to) && kind_width(from) < kind_width(to);
}

/* Tuples, and the instances of one generic type, are alike if their members are. */
static bool have_one_head(const struct klo_type *from, const struct klo_type *to)
{
	const size_t length = strcspn(from->name, "<(");

	return !strncmp(from->name, to->name, length + 1);
}

static bool are_alike(const struct reader *reader, const struct klo_type *from,
		      const struct klo_type *to)
{
	if (from->form == TYPE_PRIMITIVE)
		return from == to || widens(from->kind, to->kind);
	/* A closure is compiled again, and cannot be told what type to come out with. */
	if (from->form == TYPE_FUNCTION)
		return replaced_type(reader, from) == to;
	if (from->form == TYPE_FIXED && from->extent != to->extent)
		return false;
	return form_of(from) == form_of(to) && (!type_is_nominal(from) || have_one_head(from, to));
}

static void plan(struct reader *reader, struct conversion *conversion)
{
	const struct klo_type *from = conversion->from, *to = conversion->to;
	struct arena *arena = &reader->attempt.arena;

	if (to->form == TYPE_NULLABLE && from->form != TYPE_NULLABLE) {
		const struct conversion within = { from, type_member(to, 0), .parent = conversion,
						   .step = "" };

		conversion->variants = arena_new(arena, struct variant_plan);
		conversion->variants->member_count = 1;
		conversion->variants->members = arena_new(arena, struct member_plan);
		conversion->variants->members->conversion = find_or_add(reader, within);
		return;
	}
	if (!are_alike(reader, from, to))
		refuse(reader, conversion, "%s cannot become %s without loss", from->name,
		       to->name);
	if (from->form == TYPE_PRIMITIVE || from->form == TYPE_FUNCTION)
		return;
	conversion->variants = arena_array(arena, struct variant_plan, from->variant_count);
	for (u32 i = 0; i < from->variant_count; i++)
		conversion->variants[i].number = i;
	if (from->form == TYPE_ENUM && from != to)
		match_variants(reader, conversion);
	for (u32 i = 0; i < from->variant_count; i++)
		plan_variant(reader, conversion, &from->variants[i], &conversion->variants[i]);
}

const struct conversion *convert(struct reader *reader, const struct klo_type *from,
				 const struct klo_type *to, const char *root)
{
	const struct conversion *conversion =
		find_or_add(reader, (struct conversion){ from, to, .step = root });

	while (reader->unplanned.count)
		plan(reader, vec_pop(&reader->unplanned));
	return conversion;
}
