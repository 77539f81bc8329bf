// SPDX-License-Identifier: MIT
/*
 * Saying where two types differ. Two programs may give one name to different definitions, and then
 * the spellings alone tell nothing. Both types are searched breadth first and in step, so that the
 * difference reported is one with the shortest path.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "heap/task.h"
#include "heap/types/group.h"

#define STEPS_MAX 4096
/* Of a longer path only this many steps are shown, from its end. */
#define STEPS_SHOWN 12

/* Two types that should be one, and the member of the wanted type before them that leads here. */
struct step {
	const struct klo_type *wanted;
	const struct klo_type *found;
	const struct step *from;
	u32 variant;
	u32 member;
};

static __printf(2, 3) void add(char *text, const char *format, ...)
{
	size_t used = strlen(text);
	va_list args;

	va_start(args, format);
	vsnprintf(text + used, TYPE_DIFFERENCE_SIZE - used, format, args);
	va_end(args);
}

static bool has_named_members(const struct klo_type *type)
{
	return type_is_nominal(type) || type->form == TYPE_CAPTURES;
}

/* Is the step's value reached by a dot, as a field is? A T? is passed through as T. */
static bool continues_path(const struct step *step)
{
	for (step = step->from; step && step->wanted->form == TYPE_NULLABLE; step = step->from)
		;
	return step && has_named_members(step->wanted);
}

/* Writes "Book.orders -> Order.at.x", where an arrow leads into a container or a signature. */
static void add_path(char *text, const struct step *step, u32 room)
{
	const struct step *from = step->from;

	if (from && !room) {
		add(text, "...");
	} else if (from) {
		const struct type_variant *variant = &from->wanted->variants[step->variant];

		add_path(text, from, room - 1);
		if (from->wanted->form == TYPE_ENUM)
			add(text, "::%s", variant->name);
		if (has_named_members(from->wanted) && *variant->members[step->member].name)
			add(text, "%s%s", *text ? "." : "", variant->members[step->member].name);
		else if (has_named_members(from->wanted))
			add(text, ".%u", step->member);
	}
	if (type_is_nominal(step->wanted) && !continues_path(step))
		add(text, "%s%s", *text ? " -> " : "", step->wanted->name);
}

/* The variants of an enum, or the fields of a struct. */
static u32 part_count(const struct klo_type *type)
{
	return type->form == TYPE_ENUM ? type->variant_count : type->variants[0].member_count;
}

static const char *part_name(const struct klo_type *type, u32 index)
{
	if (index >= part_count(type))
		return NULL;
	return type->form == TYPE_ENUM ? type->variants[index].name :
					 type->variants[0].members[index].name;
}

static bool has_part(const struct klo_type *type, const char *name)
{
	for (u32 i = 0; i < part_count(type); i++) {
		if (!strcmp(part_name(type, i), name))
			return true;
	}
	return false;
}

static void compare_parts(char *text, const struct klo_type *wanted, const struct klo_type *found)
{
	const char *part = wanted->form == TYPE_ENUM ? "variant" : "field";

	for (u32 i = 0; !*text && i < max(part_count(wanted), part_count(found)); i++) {
		const char *ours = part_name(wanted, i), *theirs = part_name(found, i);
		bool is_missing, is_extra;

		if (ours && theirs && !strcmp(ours, theirs))
			continue;
		is_missing = ours && (!theirs || !has_part(found, ours));
		is_extra = theirs && (!ours || !has_part(wanted, theirs));
		if (is_missing == is_extra)
			add(text, " has the %s `%s` where `%s` is expected", part, theirs, ours);
		else if (is_missing)
			add(text, " lacks the %s `%s`", part, ours);
		else
			add(text, " has the unexpected %s `%s`", part, theirs);
	}
}

/* Leaves @text empty if the two can differ only in their members' types. */
static void compare(char *text, const struct klo_type *wanted, const struct klo_type *found)
{
	if (strcmp(wanted->name, found->name) != 0)
		add(text, " is %s, not %s", found->name, wanted->name);
	else if (wanted->form == TYPE_STRUCT && found->form == TYPE_ENUM)
		add(text, " is an enum, not a struct");
	else if (wanted->form == TYPE_ENUM && found->form == TYPE_STRUCT)
		add(text, " is a struct, not an enum");
	else if (wanted->form != found->form)
		add(text, " is another kind of type");
	else if (type_is_nominal(wanted))
		compare_parts(text, wanted, found);

	if (!*text && wanted->extent != found->extent && wanted->alignment != found->alignment)
		add(text, " is aligned to %u bytes, not %u", found->alignment, wanted->alignment);

	for (u32 v = 0; !*text && v < wanted->variant_count; v++) {
		u32 ours = wanted->variants[v].member_count;
		u32 theirs = found->variants[v].member_count;

		if (ours != theirs)
			add(text, "%s%s holds %u value%s, not %u",
			    wanted->form == TYPE_ENUM ? "::" : "", wanted->variants[v].name, theirs,
			    theirs == 1 ? "" : "s", ours);
	}
}

/* Adds the pairs of members that differ, unless they are listed. Returns the new count. */
static u32 add_steps(struct step *steps, u32 count, const struct step *from)
{
	for (u32 v = 0; v < from->wanted->variant_count; v++) {
		for (u32 m = 0; m < from->wanted->variants[v].member_count; m++) {
			struct step next = { from->wanted->variants[v].members[m].type,
					     from->found->variants[v].members[m].type, from, v, m };
			bool is_new = next.wanted != next.found && count < STEPS_MAX;

			for (u32 i = 0; is_new && i < count; i++)
				is_new = steps[i].wanted != next.wanted ||
					 steps[i].found != next.found;
			if (is_new)
				steps[count++] = next;
		}
	}
	return count;
}

const char *type_difference(const struct klo_type *wanted, const struct klo_type *found, char *text)
{
	char fault[TYPE_DIFFERENCE_SIZE] = "";
	struct step *steps;

	text[0] = '\0';
	if (wanted == found || strcmp(wanted->name, found->name) != 0)
		return text;
	steps = malloc(STEPS_MAX * sizeof(*steps));
	if (steps)
		steps[0] = (struct step){ .wanted = wanted, .found = found };
	for (u32 i = 0, count = steps != NULL; !*fault && i < count; i++) {
		compare(fault, steps[i].wanted, steps[i].found);
		if (*fault)
			add_path(text, &steps[i], STEPS_SHOWN);
		else
			count = add_steps(steps, count, &steps[i]);
	}
	free(steps);
	add(text, "%s", *text ? fault : "their definitions differ");
	return text;
}

int task_fail_mismatch(struct klo_task *task, const struct klo_type *wanted,
		       const struct klo_type *found, const char *format, ...)
{
	char difference[TYPE_DIFFERENCE_SIZE];
	va_list args;
	int err;

	va_start(args, format);
	err = task_vfail(task, ERROR_TYPE_MISMATCH, format, args);
	va_end(args);
	if (!*type_difference(wanted, found, difference))
		return err;
	return task_fail(task, ERROR_TYPE_MISMATCH, "%s: %s", task->error.message, difference);
}
