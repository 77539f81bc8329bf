// SPDX-License-Identifier: MIT
/* One object is not always equal to itself, since it may hold a NaN. So sharing is no shortcut. */
#include "heap/error.h"
#include "value/array.h"
#include "value/builtin.h"
#include "value/container.h"
#include "value/decimal.h"
#include "value/equal.h"
#include "value/number.h"
#include "value/string.h"
#include "value/tree/key.h"
#include "value/walk.h"

#define LEAVES_A_STEP 16

/* Anything else that is counted, such as a channel or a cache, equals only itself. */
static bool has_parts(const struct klo_type *type)
{
	return type->form == TYPE_ARRAY || form_has(type->form, CONTAINER_STABLE) ||
	       type->kind == KLO_KIND_STRUCT || type->kind == KLO_KIND_VARIANT;
}

static bool is_equal_by_bits(u8 kind)
{
	return !kind_is_counted(kind) && !kind_is_float(kind) && kind != KIND_IN_LINE;
}

static inline bool leaf_equal(u8 kind, u64 a, u64 b)
{
	switch (kind) {
	case KLO_KIND_STRING:
		return string_equal((const struct string *)a, (const struct string *)b);
	case KLO_KIND_DECIMAL:
		return !decimal_compare((const struct decimal *)a, (const struct decimal *)b);
	case KLO_KIND_FLOAT64:
	case KLO_KIND_FLOAT32:
		return slot_to_double(kind, a) == slot_to_double(kind, b);
	default:
		return a == b;
	}
}

/* Compares what can be compared at once, and leaves the members of a container to the walk. */
static bool enter(struct walk *walk, const struct klo_type *type, u64 a, u64 b)
{
	const struct array *first, *second;

	for (; type->form == TYPE_NULLABLE; type = type_member(type, 0)) {
		if (!a || !b)
			return a == b;
		a = nullable_content(type, a);
		b = nullable_content(type, b);
	}
	if (!has_parts(type))
		return leaf_equal(type->kind, a, b);
	/* A container, too, starts with its length. */
	first = (const struct array *)a;
	second = (const struct array *)b;
	if (type->form == TYPE_ARRAY || form_has(type->form, CONTAINER_STABLE)) {
		u8 kind = type->variants->members->kind;

		if (first->length != second->length)
			return false;
		if (type->form == TYPE_ARRAY && is_equal_by_bits(kind))
			return !memcmp(first->elements, second->elements,
				       first->length * kind_width(kind));
	} else if (type->form == TYPE_FIXED && is_equal_by_bits(type->variants->members->kind)) {
		return !memcmp(first, second, type->size);
	} else if (record_variant(type, first) != record_variant(type, second)) {
		return false;
	}
	return walk_push(walk, type, a, b);
}

static __always_inline bool leaves_equal(u8 kind, const struct array *a, const struct array *b,
					 u64 from, u64 to)
{
	while (from < to &&
	       leaf_equal(kind, array_get(a, sizeof(u64), from), array_get(b, sizeof(u64), from)))
		from++;
	return from == to;
}

/* Strings and floats are compared some at a step. */
static bool step_leaves(struct walk *walk, struct walk_frame *frame, u8 kind)
{
	const struct array *a = frame->object, *b = (const struct array *)frame->other;
	const u64 from = frame->position, to = min(from + LEAVES_A_STEP, a->length);

	frame->position = to;
	if (to == a->length)
		walk_pop(walk);
	return kind == KLO_KIND_STRING ? leaves_equal(KLO_KIND_STRING, a, b, from, to) :
					 leaves_equal(KLO_KIND_FLOAT64, a, b, from, to);
}

static bool step_array(struct walk *walk, struct walk_frame *frame)
{
	const struct array *a = frame->object, *b = (const struct array *)frame->other;
	const struct klo_type *element = type_member(frame->type, 0);
	u64 index;

	if (element->kind == KLO_KIND_STRING || element->kind == KLO_KIND_FLOAT64)
		return step_leaves(walk, frame, element->kind);
	index = frame->position++;

	if (index + 1 >= a->length)
		walk_pop(walk);
	return index >= a->length ||
	       enter(walk, element, part_borrow(array_part_at(frame->type, a, index)),
		     part_borrow(array_part_at(frame->type, b, index)));
}

static bool step_container(struct klo_task *task, struct walk *walk, struct walk_frame *frame)
{
	const u64 *other;
	struct item item;

	if (!walk_next_item(task, frame, &item)) {
		walk_pop(walk);
		return true;
	}
	other = container_ops(frame->type)->find(task, (const struct node *)frame->other, item.key);
	return other && enter(walk, container_value_type(frame->type), item.value, *other);
}

/* The frame goes before its last member is entered, so a list takes no room. */
static bool step_record(struct walk *walk, struct walk_frame *frame)
{
	const struct klo_type *type = frame->type;
	const void *a = frame->object, *b = (const void *)frame->other;
	const u64 index = frame->position++, length = record_length(type, a);
	struct part part;

	if (index + 1 >= length)
		walk_pop(walk);
	if (index >= length)
		return true;
	part = record_part(type, a, index);
	return enter(walk, part.member->type, part_borrow(part),
		     part_borrow(record_part(type, b, index)));
}

static noinline int deep_equal(struct klo_task *task, const struct klo_type *type, u64 a, u64 b)
{
	struct walk_frame *frame;
	struct walk walk;
	u64 steps = 0;
	int err = 0;
	bool equal;

	text_init(&walk.memory);
	equal = enter(&walk, type, a, b);
	while (equal && (frame = walk_top(&walk)) && !(err = walk_poll(task, &steps))) {
		if (frame->type->form == TYPE_ARRAY)
			equal = step_array(&walk, frame);
		else if (type_container(frame->type))
			equal = step_container(task, &walk, frame);
		else
			equal = step_record(&walk, frame);
	}
	text_free(&walk.memory);
	if (unlikely(walk.memory.failed))
		return task_fail_private_memory(task);
	return err ?: equal;
}

int value_equal(struct klo_task *task, const struct klo_type *type, u64 a, u64 b)
{
	if (type->form == TYPE_PRIMITIVE)
		return leaf_equal(type->kind, a, b);
	return deep_equal(task, type, a, b);
}

static struct builtin_result result_verdict(int verdict)
{
	return unlikely(verdict < 0) ? result_status(verdict) : result_value(verdict);
}

DEFINE_BUILTIN(builtin_equal)
{
	return result_verdict(value_equal(task, type, a, b));
}

DEFINE_BUILTIN(builtin_compare)
{
	return result_value(key_compare(type, a, b));
}

static __always_inline bool contains_bits(const struct array *array, unsigned int width, u64 bits)
{
#pragma GCC unroll 4
	for (u64 i = 0; i < array->length; i++) {
		if (array_get(array, width, i) == bits)
			return true;
	}
	return false;
}

DEFINE_BUILTIN(builtin_array_contains)
{
	const struct array *array = (const struct array *)a;
	const struct klo_type *element = type_member(type, 0);
	unsigned int width = kind_width(element->kind);
	int verdict = 0;
	u64 steps = 0;

	if (is_equal_by_bits(element->kind)) {
		if (width == 1)
			return result_value(!!memchr(array->elements, (int)b, array->length));
		return result_value(width == 8 ? contains_bits(array, 8, b) :
						 contains_bits(array, width, b));
	}
	for (u64 i = 0; i < array->length && !verdict; i++)
		verdict = walk_poll(task, &steps) ?:
						    value_equal(task, element,
								part_borrow(array_part_at(type, array, i)), b);
	return result_verdict(verdict);
}
