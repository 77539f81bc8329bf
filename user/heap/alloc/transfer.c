// SPDX-License-Identifier: MIT
/*
 * The transfer walk goes breadth first. Its queue is also the list of marks to remove after a
 * failure, and each entry names the one that led to it, which gives the error its path.
 */
#include "heap/transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "heap/collect/trace.h"

#define INLINE_STEPS 32
/* A longer path is shown by its two ends. */
#define PATH_END_STEPS 8

struct step {
	void *object;
	size_t parent;
};

struct walk {
	struct visitor visitor;
	struct step *steps;
	size_t count;
	size_t capacity;
	size_t current;
	bool refuses;
	bool exhausted;
	void *refused;
	struct step inline_steps[INLINE_STEPS];
};

static void flip_mark(void *object)
{
	object_header(object)->count = -object_header(object)->count;
}

static bool is_local(const struct klo_type *type)
{
	return kind_table[type->kind].flags & KIND_LOCAL && type->layout == LAYOUT_CUSTOM;
}

static bool grow_queue(struct walk *walk)
{
	bool was_inline = walk->steps == walk->inline_steps;
	struct step *steps =
		reallocarray(was_inline ? NULL : walk->steps, 4 * walk->capacity, sizeof(*steps));

	if (!steps)
		return false;
	if (was_inline)
		memcpy(steps, walk->inline_steps, sizeof(walk->inline_steps));
	walk->steps = steps;
	walk->capacity *= 4;
	return true;
}

static void reach(struct visitor *visitor, void *object)
{
	struct walk *walk = container_of(visitor, struct walk, visitor);

	if (walk->refused || walk->exhausted)
		return;
	if (walk->refuses && is_local(object_type(visitor->task, object))) {
		walk->refused = object;
		return;
	}
	if (object_count(object) <= 0)
		return;
	if (walk->count == walk->capacity && !grow_queue(walk)) {
		walk->exhausted = true;
		return;
	}
	flip_mark(object);
	walk->steps[walk->count++] = (struct step){ object, walk->current };
}

/* Prints how @child is reached from @parent. Cells and boxes do not show in a program. */
static void print_step(FILE *out, const struct klo_task *task, void *parent, void *child)
{
	const struct klo_type *type = object_type(task, parent);
	const char *dot = ftell(out) ? "." : "";
	struct object_slots slots;
	u64 i = 0;

	if (type_container(type) && object_type(task, child) != type)
		fputs("[..]", out);
	if (type->form == TYPE_CELL || type->form == TYPE_NULLABLE ||
	    !object_slots(task, parent, &slots))
		return;
	while (slots.slots[i] != (u64)child || !kind_is_counted(slot_member(&slots, i)->kind))
		i++;
	if (slots.is_array)
		fprintf(out, "[%lu]", i);
	else if (type->form == TYPE_CAPTURES)
		fprintf(out, "%s%s", *dot ? " -> " : "", slots.members[i].name);
	else if (type->form == TYPE_ENUM)
		fprintf(out, "%s%s.%lu", dot, type->variants[object_header(parent)->variant].name,
			i);
	else
		fprintf(out, "%s%s", dot, slots.members[i].name);
}

/* Turns the chain of parents round, so that it leads from the first step to the refused object. */
static void print_path(FILE *out, struct walk *walk)
{
	struct step *steps = walk->steps;
	size_t at = walk->current, next = 0, length = 0;

	for (bool more = walk->count; more; length++) {
		size_t parent = steps[at].parent;

		steps[at].parent = next;
		more = at;
		next = at;
		at = parent;
	}
	for (size_t i = 0; i < length; i++, at = next) {
		next = steps[at].parent;
		if (i < PATH_END_STEPS || i + PATH_END_STEPS >= length)
			print_step(out, walk->visitor.task, steps[at].object,
				   next ? steps[next].object : walk->refused);
		else if (i == PATH_END_STEPS)
			fputs(" ... ", out);
	}
}

static __cold int refuse(struct walk *walk)
{
	struct klo_task *task = walk->visitor.task;
	const char *type = object_type(task, walk->refused)->name;
	size_t length = 0;
	char *path = NULL;
	FILE *out = open_memstream(&path, &length);
	int err;

	if (out) {
		print_path(out, walk);
		fclose(out);
	}
	if (length)
		err = task_fail(task, ERROR_NOT_TRANSFERABLE,
				"`%s` is a %s, which cannot cross to another task", path, type);
	else
		err = task_fail(task, ERROR_NOT_TRANSFERABLE, "a %s cannot cross to another task",
				type);
	free(path);
	return err;
}

static noinline int walk_from(struct klo_task *task, void *object, bool refuses)
{
	struct walk walk;
	int err = 0;

	walk.visitor = (struct visitor){ .visit = reach, .task = task };
	walk.steps = walk.inline_steps;
	walk.count = 0;
	walk.capacity = INLINE_STEPS;
	walk.current = 0;
	walk.refuses = refuses;
	walk.exhausted = false;
	walk.refused = NULL;
	reach(&walk.visitor, object);
	for (size_t i = 0; i < walk.count && !walk.refused && !walk.exhausted; i++) {
		walk.current = i;
		object_trace(&walk.visitor, walk.steps[i].object);
	}
	if (unlikely(walk.refused))
		err = refuse(&walk);
	else if (unlikely(walk.exhausted && refuses))
		err = task_fail_private_memory(task);
	for (size_t i = 0; err && i < walk.count; i++)
		flip_mark(walk.steps[i].object);
	if (walk.steps != walk.inline_steps)
		free(walk.steps);
	return err;
}

/* Is it plain that the object leads to nothing private and nothing local? */
static bool needs_no_walk(const struct klo_type *type, void *object)
{
	const struct type_variant *variant;

	if (type->layout == LAYOUT_ARRAY)
		return !kind_is_counted(type->variants[0].members[0].kind);
	if (!layout_has_variants(type->layout))
		return type->layout == LAYOUT_BYTES || type_is_solid(type);
	variant = &type->variants[object_header(object)->variant];
	if (variant->words > 64 || variant->holds_local)
		return false;
	for (u64 bits = variant->counted; bits; bits &= bits - 1) {
		void *member = ((void **)object)[__builtin_ctzll(bits)];

		if (member && object_count(member) > 0)
			return false;
	}
	return true;
}

int object_transfer(struct klo_task *task, void *object)
{
	const struct klo_type *type;

	if (!object)
		return 0;
	type = object_type(task, object);
	if (object_count(object) <= 0 && !is_local(type))
		return 0;
	if (!needs_no_walk(type, object))
		return walk_from(task, object, true);
	flip_mark(object);
	return 0;
}

void object_transfer_anyway(struct klo_task *task, void *object)
{
	if (object)
		walk_from(task, object, false);
}
