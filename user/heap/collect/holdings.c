// SPDX-License-Identifier: MIT
/*
 * What each member holds, for the statistics: a marking of its own, made from outside the run with no
 * pause. It trusts even less than the collector's, since no pause waits for it. A type may be freed
 * while it is in use here, so it works on checked copies.
 */
#include <stdlib.h>

#include "base/vec.h"
#include "heap/collect/collector.h"
#include "heap/collect/trace.h"

struct survey {
	struct visitor visitor;
	struct heap *heap;
	struct arena arena;
	u32 limit;
	u64 **seen;		       /* by unit: a bit for each block, once it has any */
	const struct klo_type **types; /* by id: the copies */
	VEC(struct block) stack;
};

static void *copy_of(struct survey *survey, const void *items, u64 count, size_t size)
{
	if (!count || !type_space_holds(survey->heap, items, count * size))
		return NULL;
	return arena_copy(&survey->arena, items, count * size);
}

static bool copy_members(struct survey *survey, struct type_variant *variant)
{
	variant->members =
		copy_of(survey, variant->members, variant->member_count, sizeof(*variant->members));
	for (u32 i = 0; variant->members && i < variant->member_count; i++) {
		if (!type_space_holds(survey->heap, variant->members[i].type,
				      sizeof(struct klo_type)))
			return false;
	}
	return variant->members || !variant->member_count;
}

/* NULL if it changed meanwhile. */
static __attribute__((__nonnull__)) const struct klo_type *copy_type(struct survey *survey,
								     const struct klo_type *type)
{
	struct klo_type *copy = arena_copy(&survey->arena, type, sizeof(*type));
	struct type_variant *variants =
		copy_of(survey, copy->variants, copy->variant_count, sizeof(*variants));

	for (u32 i = 0; i < copy->variant_count; i++) {
		if (!variants || !copy_members(survey, &variants[i]))
			return NULL;
	}
	copy->variants = variants;
	fence(ACQUIRE); /* the copying comes first; a type leaves the table before it is reused */
	return type_by_id(survey->heap, copy->id) == type && type->hash == copy->hash ? copy : NULL;
}

/* Returns false if it is no block, or has been seen. */
static bool note(struct survey *survey, const void *object)
{
	struct block block;
	u64 **seen;

	if (!block_find(survey->heap, object, survey->limit, &block) ||
	    block_is_in_hole(survey->heap, &block))
		return false;
	seen = &survey->seen[block.unit];
	*seen = *seen ?: arena_array(&survey->arena, u64, PAGE_WORDS);
	if ((*seen)[block.index / 64] & BIT(block.index % 64))
		return false;
	(*seen)[block.index / 64] |= BIT(block.index % 64);
	vec_push(&survey->arena, &survey->stack, block);
	return true;
}

static void note_visited(struct visitor *visitor, void *object)
{
	note(container_of(visitor, struct survey, visitor), object);
}

static void note_pending(struct visitor *visitor, u32 number)
{
	struct survey *survey = container_of(visitor, struct survey, visitor);
	void *object;

	while (note(survey, object = block_from_number(survey->heap, number)))
		number = (u32)object_count(object);
}

static void scan(struct survey *survey, void *object, size_t size)
{
	const struct object_header header = header_unpack(header_word(object));
	const struct klo_type *type = header_type(survey->heap, header);

	if (type && !survey->types[header.type])
		survey->types[header.type] = copy_type(survey, type);
	type = type ? survey->types[header.type] : NULL;
	if (type && (!layout_has_variants(type->layout) || header.variant < type->variant_count))
		trace_block(&survey->visitor, type, header.variant, object, size - sizeof(header));
}

/* Returns the bytes that what has been noted since the last call leads to. */
static u64 drain(struct survey *survey)
{
	u64 bytes = 0;

	while (survey->stack.count) {
		const struct block block = vec_pop(&survey->stack);
		const size_t size = block_size(block.page, block.state.class);

		if (size && block.unit + DIV_ROUND_UP(size, UNIT_SIZE) <= survey->limit) {
			scan(survey,
			     block_object(survey->heap, block.unit, block.state.class, block.index),
			     size);
			bytes += size;
		}
	}
	return bytes;
}

static void count(struct survey *survey, u64 *by_member)
{
	struct heap *heap = survey->heap;

	survey->seen = arena_array(&survey->arena, u64 *, survey->limit);
	survey->types = arena_array(&survey->arena, const struct klo_type *, TYPE_ID_LIMIT);
	heap->ops->trace_run(&survey->visitor);
	drain(survey);
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++) {
		struct klo_task *task = heap_task(heap, slot);
		const u32 member = load_relaxed(&task->member);

		if (load_relaxed(&task->state) == TASK_FREE || member >= KLO_MAX_TASKS)
			continue;
		trace_task_roots(&survey->visitor, task, note_pending);
		visit_object(&survey->visitor, load_relaxed(&heap->members[member].roots));
		by_member[member] += drain(survey);
	}
}

static int count_in_arena(struct survey *survey, u64 *by_member)
{
	if (setjmp(*survey->arena.exhausted))
		return -ENOMEM;
	count(survey, by_member);
	return 0;
}

int heap_usage_by_member(const struct heap *heap, u64 *by_member)
{
	/* Tracing needs a task, but asks it for nothing but its heap. */
	struct klo_task *nobody = calloc(1, sizeof(*nobody));
	jmp_buf exhausted;
	struct survey survey = {
		.visitor = { .visit = note_visited, .task = nobody },
		.heap = (struct heap *)heap,
		.arena.exhausted = &exhausted,
		.limit = heap_frontier(heap),
	};
	int err;

	if (!nobody)
		return -ENOMEM;
	nobody->heap = survey.heap;
	heap_expect_members(
		survey.heap); /* as another process may, it reads blocks as they are freed */
	err = count_in_arena(&survey, by_member);
	arena_free(&survey.arena);
	free(nobody);
	return err;
}
