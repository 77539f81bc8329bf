// SPDX-License-Identifier: MIT
/* What an object holds, by its layout. */
#include <string.h>

#include "heap/alloc.h"
#include "heap/safepoint.h"
#include "heap/collect/trace.h"

static void trace_slots(struct visitor *visitor, u64 *slots, u64 count)
{
	for (u64 i = 0; i < count; i++)
		visit_slot(visitor, &slots[i]);
}

static void trace_pointers(struct visitor *visitor, const struct klo_type *type, void *object,
			   size_t bytes)
{
	u64 *words = object;

	(void)type;
	trace_slots(visitor, words + 1, min(load_relaxed(words), bytes / sizeof(u64) - 1));
}

const struct object_ops *custom_ops(const struct heap *heap, const struct klo_type *type,
				    u32 variant)
{
	static const struct object_ops pointers_ops = { .trace = trace_pointers };
	static const struct object_ops roots_ops = { .trace = root_table_trace };

	if (type->kind != KLO_KIND_INTERNAL)
		return heap->ops->objects[type->kind - KLO_KIND_PTR_BASE];
	if (variant == INTERNAL_POINTERS)
		return &pointers_ops;
	if (variant == INTERNAL_ROOTS)
		return &roots_ops;
	return variant < INTERNAL_KINDS ? heap->ops->internals[variant] : NULL;
}

static void trace_record(struct visitor *visitor, const struct type_variant *variant, u64 *words)
{
	u32 skipped = variant->words - variant->member_count;

	for (u64 bits = variant->counted; bits; bits &= bits - 1)
		visit_slot(visitor, &words[__builtin_ctzll(bits)]);
	for (u32 i = 64; i < variant->words; i++) {
		if (kind_is_counted(variant->members[i - skipped].kind))
			visit_slot(visitor, &words[i]);
	}
}

static bool holds_pointers(const struct klo_type *type)
{
	return kind_is_counted(type->variants[0].members[0].kind);
}

void trace_block(struct visitor *visitor, const struct klo_type *type, u32 variant, void *object,
		 size_t bytes)
{
	const struct object_ops *ops;
	struct array *array = object;

	switch (type->layout) {
	case LAYOUT_RECORD:
	case LAYOUT_CLOSURE:
		if (type->variants[variant].words * sizeof(u64) <= bytes)
			trace_record(visitor, &type->variants[variant], object);
		break;
	case LAYOUT_ARRAY:
		if (holds_pointers(type) && bytes >= sizeof(*array))
			trace_slots(visitor, (u64 *)array->elements,
				    min(load_relaxed(&array->length),
					(bytes - sizeof(*array)) / sizeof(u64)));
		break;
	case LAYOUT_CELL:
		if (holds_pointers(type) && bytes >= sizeof(struct klo_cell))
			visit_slot(visitor, (u64 *)&((struct klo_cell *)object)->value);
		break;
	case LAYOUT_CUSTOM:
		ops = custom_ops(visitor->task->heap, type, variant);
		if (ops && ops->trace)
			ops->trace(visitor, type, object, bytes);
		break;
	default:
		break;
	}
}

/* Only a custom object needs its size to be traced, and the others may lie outside the pages. */
void object_trace(struct visitor *visitor, void *object)
{
	const struct klo_type *type = object_type(visitor->task, object);
	size_t bytes =
		type->layout == LAYOUT_CUSTOM ? heap_usable_size(visitor->task, object) : SIZE_MAX;

	trace_block(visitor, type, object_header(object)->variant, object, bytes);
}

bool object_slots(const struct klo_task *task, void *object, struct object_slots *slots)
{
	const struct klo_type *type = object_type(task, object);
	const struct type_variant *variant;
	struct array *array = object;

	switch (type->layout) {
	case LAYOUT_RECORD:
	case LAYOUT_CLOSURE:
		variant = &type->variants[object_header(object)->variant];
		*slots = (struct object_slots){
			.slots = (u64 *)object + (type->layout == LAYOUT_CLOSURE),
			.count = variant->member_count,
			.members = variant->members,
		};
		return true;
	case LAYOUT_ARRAY:
		*slots = (struct object_slots){ (u64 *)array->elements, array->length,
						type->variants[0].members, true };
		return holds_pointers(type);
	case LAYOUT_CELL:
		*slots = (struct object_slots){ (u64 *)&((struct klo_cell *)object)->value, 1,
						type->variants[0].members, false };
		return true;
	default:
		return false;
	}
}

static size_t size_to_copy(const struct klo_task *task, const struct klo_type *type, void *object)
{
	const struct array *array = object;

	if (type->layout == LAYOUT_RECORD || type->layout == LAYOUT_CLOSURE)
		return type->variants[object_header(object)->variant].words * sizeof(u64);
	if (type_is_solid(type))
		return type->size;
	if (type->layout == LAYOUT_ARRAY)
		return sizeof(*array) + array->length * type_member(type, 0)->size;
	if (type->kind == KLO_KIND_STRING)
		return sizeof(struct string) + ((struct string *)object)->length + 1;
	return heap_usable_size(task, object);
}

size_t object_size(const struct klo_task *task, void *object)
{
	return size_to_copy(task, object_type(task, object), object);
}

static void fit_capacity(const struct klo_task *task, const struct klo_type *type, void *copy)
{
	if (type->layout == LAYOUT_ARRAY)
		((struct array *)copy)->capacity =
			(heap_usable_size(task, copy) - sizeof(struct array)) /
			type_member(type, 0)->size;
	else if (type->kind == KLO_KIND_STRING)
		((struct string *)copy)->capacity =
			heap_usable_size(task, copy) - sizeof(struct string) - 1;
}

static void retain_member(struct visitor *visitor, void *object)
{
	(void)visitor;
	object_retain(object);
}

void *object_copy(struct klo_task *task, void *object)
{
	struct visitor retainer = { .visit = retain_member, .task = task };
	const struct klo_type *type;
	ROOT_GUARD(task, object);
	size_t bytes;
	u32 variant;
	void *copy;

	if (!object)
		return NULL;
	type = object_type(task, object);
	variant = object_header(object)->variant;
	if (type->layout == LAYOUT_CUSTOM) {
		const struct object_ops *ops = custom_ops(task->heap, type, variant);

		if (ops && ops->copy)
			return ops->copy(task, object);
	}
	bytes = size_to_copy(task, type, object);
	copy = object_new_like(task, object, bytes);
	if (!copy)
		return NULL;
	memcpy(copy, object, bytes);
	fit_capacity(task, type, copy);
	trace_block(&retainer, type, variant, copy, bytes);
	return copy;
}
