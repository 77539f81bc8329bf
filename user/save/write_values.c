// SPDX-License-Identifier: MIT
/*
 * Writes a snapshot's names, and the objects that they lead to. A value is written where it is used,
 * unless it has to be an entry of the table of objects: it has an identity, may be used again, or
 * lies so deep that writing it here would take much of the stack.
 */
#include <stdlib.h>

#include "run/code.h"
#include "save/writer.h"
#include "sync/broadcast.h"
#include "value/array.h"
#include "value/container.h"
#include "value/decimal.h"
#include "value/walk.h"

#define DEPTH_MAX 16
#define BATCH_ITEMS 32

static void write_value(struct writer *writer, const struct klo_type *type, u64 slot, u32 depth);

static void write_scalar(struct output *out, u8 kind, u64 slot)
{
	const s64 number = slot_to_int(kind, slot);

	if (kind_is_float(kind))
		put_sized(out, kind == KLO_KIND_FLOAT32 ? CBOR_FLOAT32 : CBOR_FLOAT64, slot);
	else if (kind == KLO_KIND_BOOL)
		put_bool(out, slot);
	else if (kind_is_signed(kind) && number < 0)
		put_head(out, CBOR_NEGATIVE, ~number);
	else
		put_unsigned(out, slot);
}

static void write_object(struct writer *writer, const struct klo_type *type, const void *object,
			 u32 depth);

/* What lies in line is written as an object that has no other user would be. */
static void write_part(struct writer *writer, struct part part, u32 depth)
{
	if (part_is_in_line(part))
		write_object(writer, part.member->type, part.address, depth);
	else
		write_value(writer, part.member->type, part_borrow(part), depth);
}

static void write_members(struct writer *writer, const struct type_variant *variant,
			  const void *members, u32 depth)
{
	for (u32 i = 0; i < variant->member_count; i++)
		write_part(writer,
			   (struct part){ &variant->members[i],
					  (char *)members + variant->members[i].offset },
			   depth);
}

static void write_record(struct writer *writer, const struct klo_type *type, const void *record,
			 u32 depth)
{
	const struct type_variant *variant = record_variant(type, record);

	put_head(&writer->out, CBOR_ARRAY, variant->member_count + (type->form == TYPE_ENUM));
	if (type->form == TYPE_ENUM)
		put_unsigned(&writer->out, variant - type->variants);
	write_members(writer, variant, record, depth);
}

static void write_closure(struct writer *writer, const struct closure *closure, u32 depth)
{
	const struct function *function =
		code_function(writer->attempt.task, load_relaxed(&closure->code));

	put_head(&writer->out, CBOR_ARRAY, 1 + function->captures->variants->member_count);
	put_number(writer, &writer->functions, function);
	write_members(writer, function->captures->variants, closure->captures, depth);
}

static void write_slots(struct writer *writer, const struct klo_type *type, const u64 *slots,
			u64 count, u32 depth)
{
	put_head(&writer->out, CBOR_ARRAY, count);
	for (u64 i = 0; i < count; i++)
		write_value(writer, type, slots[i], depth);
}

/* Of an array or a fixed array. */
static void write_elements(struct writer *writer, const struct klo_type *type, const u8 *elements,
			   u64 count, u32 depth)
{
	const struct type_member *element = type->variants->members;
	const size_t size = element->type->size;

	if (!kind_is_counted(element->type->kind)) {
		put_string(&writer->out, CBOR_BYTES, elements, count * size);
		return;
	}
	put_head(&writer->out, CBOR_ARRAY, count);
	for (u64 i = 0; i < count; i++)
		write_part(writer, (struct part){ element, (u8 *)elements + i * size }, depth);
}

/* C may use instructions on a buffer that need its alignment, so that is part of its value. */
static void write_array(struct writer *writer, const struct klo_type *type,
			const struct array *array, u32 depth)
{
	if (object_alignment(array) > max(type_member(type, 0)->alignment, sizeof(u64))) {
		put_head(&writer->out, CBOR_MAP, 1);
		put_unsigned(&writer->out, object_alignment(array));
	}
	write_elements(writer, type, array->elements, array->length, depth);
}

/* Out of line, gcc would take it for a function with no effect. */
static __always_inline void prefetch_value(const struct klo_type *type, u64 slot)
{
	if (kind_is_counted(type->kind) && slot) {
		__builtin_prefetch(object_header((void *)slot));
		__builtin_prefetch((const u64 *)slot + 2);
	}
}

/* Keys and values lie all over the heap, so a batch lets their cache misses overlap. */
static u32 next_batch(const struct klo_task *task, const struct node *container,
		      struct cursor *cursor, struct item *batch)
{
	const struct klo_type *type = object_type(task, container);
	const struct klo_type *key = container_key_type(task, type);
	u32 count = 0;

	for (; count < BATCH_ITEMS && cursor_next(task, container, cursor, &batch[count]);
	     count++) {
		prefetch_value(key, batch[count].key);
		prefetch_value(container_value_type(type), batch[count].value);
	}
	return count;
}

static void write_container(struct writer *writer, const struct klo_type *type,
			    const struct node *container, u32 depth)
{
	const bool is_keyed = form_has(type->form, CONTAINER_KEYED);
	const bool evicts = form_has(type->form, CONTAINER_EVICTS);
	struct cursor cursor = { .to = POSITION_END, .gives_expired = true };
	struct item batch[BATCH_ITEMS];

	if (evicts) {
		put_head(&writer->out, CBOR_ARRAY, 1 + 3 * container->length);
		put_unsigned(&writer->out, container_ops(type)->max_bytes(container));
	} else {
		put_head(&writer->out, is_keyed ? CBOR_MAP : CBOR_ARRAY, container->length);
	}
	for (u32 count; (count = next_batch(writer->attempt.task, container, &cursor, batch));) {
		for (const struct item *item = batch; item < batch + count; item++) {
			if (is_keyed)
				write_value(writer, type_member(type, 0), item->key, depth);
			write_value(writer, container_value_type(type), item->value, depth);
			if (evicts)
				put_unsigned(&writer->out, item->expiry);
		}
	}
}

static void write_reference(struct writer *writer, const struct klo_type *type, const void *object)
{
	struct output *out = &writer->out;
	const struct content *content = snapshot_content(&writer->snapshot, object);
	const u64 *slots = content->count ? &writer->snapshot.slots.items[content->first] : NULL;

	if (type->kind == KLO_KIND_BROADCAST) {
		const struct broadcast_state state = broadcast_state(object);

		put_head(out, CBOR_ARRAY, state.history ? 5 : 3);
		put_unsigned(out, state.capacity);
		put_bool(out, content->view.is_closed);
		put_bool(out, state.is_lossy);
		if (!state.history)
			return;
		put_unsigned(out, state.history);
	} else if (type->kind == KLO_KIND_CHANNEL) {
		put_head(out, CBOR_ARRAY, 3);
		put_unsigned(out, channel_capacity(object));
		put_bool(out, content->view.is_closed);
	}
	write_slots(writer, type_member(type, 0), slots, content->count, 0);
}

/* The object itself, and not its number. */
static void write_object(struct writer *writer, const struct klo_type *type, const void *object,
			 u32 depth)
{
	const struct string *string = object;

	switch (type->kind) {
	case KLO_KIND_STRING:
		put_string(&writer->out, CBOR_TEXT, string->bytes, string->length);
		break;
	case KLO_KIND_DECIMAL:
		put_string(&writer->out, CBOR_BYTES, object, sizeof(struct decimal));
		break;
	case KLO_KIND_STRUCT:
	case KLO_KIND_VARIANT:
	case KLO_KIND_NULLABLE:
		if (type->form == TYPE_FIXED)
			write_elements(writer, type, object, type->extent, depth);
		else
			write_record(writer, type, object, depth);
		break;
	case KLO_KIND_CLOSURE:
		write_closure(writer, object, depth);
		break;
	case KLO_KIND_ARRAY:
		write_array(writer, type, object, depth);
		break;
	default:
		if (type_container(type)) {
			write_container(writer, type, object, depth);
			break;
		}
		if (!type_is_reference(type))
			attempt_fail(&writer->attempt, ERROR_NOT_TRANSFERABLE,
				     "a %s cannot outlive its process", type->name);
		write_reference(writer, type, object);
	}
}

/* The snapshot's own shares keep an object that it reaches twice from ever looking unique. */
static bool needs_number(const struct klo_type *type, const void *object)
{
	if (type->kind == KLO_KIND_VARIANT && record_variant(type, object)->singleton)
		return false;
	return type_is_reference(type) || type->form == TYPE_FUNCTION ||
	       abs(object_count(object)) != 1;
}

static void write_value(struct writer *writer, const struct klo_type *type, u64 slot, u32 depth)
{
	if (!kind_is_counted(type->kind))
		write_scalar(&writer->out, type->kind, slot);
	else if (!slot)
		put_initial(&writer->out, CBOR_NULL);
	else if (type->form == TYPE_NULLABLE && !nullable_is_wrapped(type))
		write_value(writer, type_member(type, 0), nullable_content(type, slot), depth);
	else if (depth == DEPTH_MAX || needs_number(type, (void *)slot))
		put_number(writer, &writer->objects, (void *)slot);
	else
		write_object(writer, type, (void *)slot, depth + 1);
}

static int compare_names(const void *a, const void *b)
{
	const struct name_entry *left = a, *right = b;

	return memcmp(left->text, right->text, min(left->length, right->length)) ?:
		       (int)left->length - (int)right->length;
}

void write_names(struct writer *writer)
{
	struct snapshot *snapshot = &writer->snapshot;

	qsort(snapshot->names, snapshot->name_count, sizeof(*snapshot->names), compare_names);
	put_head(&writer->out, CBOR_ARRAY, snapshot->name_count);
	for (size_t i = 0; i < snapshot->name_count; i++) {
		const struct name_entry *name = &snapshot->names[i];

		put_head(&writer->out, CBOR_ARRAY, 3);
		put_name(&writer->out, name->text, name->length);
		put_number(writer, &writer->types, name->type);
		write_value(writer, name->type, name->value, 0);
	}
}

void write_objects(struct writer *writer)
{
	struct klo_task *task = writer->attempt.task;

	put_initial(&writer->out, CBOR_OPEN_ARRAY);
	for (u32 i = 0; i < writer->objects.addresses.count; i++) {
		const void *object = writer->objects.addresses.items[i];
		const struct klo_type *type = object_type(task, object);

		if (type->form == TYPE_CAPTURES)
			type = code_function(task, ((const struct closure *)object)->code)
				       ->signature;
		put_head(&writer->out, CBOR_ARRAY, 2);
		put_number(writer, &writer->types, type);
		write_object(writer, type, object, 0);
	}
	put_initial(&writer->out, CBOR_BREAK);
}
