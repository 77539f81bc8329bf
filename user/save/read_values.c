// SPDX-License-Identifier: MIT
/*
 * Builds values from a file, checking each against its type. Objects whose members are still to
 * come are on a stack of frames, so a value may be of any depth. A cell or a channel is made empty
 * and filled later, which is what breaks cycles.
 */
#include "heap/alloc.h"
#include "heap/share.h"
#include "save/reader.h"
#include "sync/broadcast.h"
#include "sync/cell.h"
#include "value/array.h"
#include "value/decimal.h"
#include "value/map.h"
#include "value/string.h"

static bool scalar_is_valid(const struct klo_type *type, u64 slot)
{
	switch (type->kind) {
	case KLO_KIND_NULL:
		return !slot;
	case KLO_KIND_BOOL:
		return slot <= 1;
	case KLO_KIND_CHAR:
		return slot < 0xd800 || (slot >= 0xe000 && slot <= 0x10ffff);
	case KLO_KIND_ENUM:
		return slot < type->variant_count;
	default:
		return true;
	}
}

static u64 read_scalar(struct input *in, const struct klo_type *type)
{
	const u8 kind = type->kind;
	const u64 largest = slot_from_int(kind, -1) >> kind_is_signed(kind);
	struct cbor_head head;

	if (kind == KLO_KIND_BOOL)
		return get_bool(in);
	head = get_head(in);
	if (kind_is_float(kind)) {
		if (head.initial == (kind == KLO_KIND_FLOAT32 ? CBOR_FLOAT32 : CBOR_FLOAT64))
			return head.argument;
	} else if (head.argument <= largest) {
		if (cbor_major(head.initial) == CBOR_UNSIGNED &&
		    scalar_is_valid(type, head.argument))
			return head.argument;
		if (cbor_major(head.initial) == CBOR_NEGATIVE && kind_is_signed(kind))
			return slot_from_int(kind, (s64)~head.argument);
	}
	input_fail(in, arena_printf(&in->attempt->arena, "a value of type %s", type->name));
}

static void *new_object(struct reader *reader, const struct klo_type *type, u32 variant,
			size_t bytes)
{
	return attempt_need(&reader->attempt,
			    object_new(reader->attempt.task, type, variant, bytes));
}

static void *read_string(struct reader *reader)
{
	u64 length;
	const char *bytes = (const char *)get_string(&reader->in, CBOR_TEXT, &length);

	if (utf8_valid_prefix(bytes, length) != length)
		input_fail(&reader->in, "text in UTF-8");
	return attempt_need(&reader->attempt, string_new(reader->attempt.task, bytes, length));
}

static void *read_decimal(struct reader *reader, const struct klo_type *type)
{
	u64 length;
	const u8 *bytes = get_string(&reader->in, CBOR_BYTES, &length);
	struct decimal *decimal = new_object(reader, type, 0, sizeof(*decimal));

	if (length != sizeof(*decimal) || !decimal_is_valid(memcpy(decimal, bytes, length)))
		input_fail(&reader->in, "a decimal");
	return decimal;
}

static void *read_packed(struct reader *reader, const struct klo_type *type)
{
	const struct klo_type *element = type_member(type, 0);
	const unsigned int width = kind_width(element->kind);
	u64 size;
	const u8 *bytes = get_string(&reader->in, CBOR_BYTES, &size);
	struct array *array =
		attempt_need(&reader->attempt, array_new(reader->attempt.task, type, size / width));

	if (size % width)
		input_fail(&reader->in, "whole elements");
	memcpy(array->elements, bytes, size);
	array->length = size / width;
	if (kind_is_integer(element->kind) || kind_is_float(element->kind))
		return array;
	for (u64 i = 0; i < array->length; i++)
		if (!scalar_is_valid(element, array_get(array, width, i)))
			input_fail(&reader->in, "elements of the array's type");
	return array;
}

/* Its members come next in the file. */
static void open_frame(struct reader *reader, struct read_frame frame)
{
	vec_push(&reader->attempt.arena, &reader->frames, frame);
}

static void open_record(struct reader *reader, const struct klo_type *type, u32 number)
{
	const struct type_variant *variant = &type->variants[number];
	u64 *record = variant->singleton ?:
			      new_object(reader, type, number, variant->member_count * sizeof(u64));

	open_frame(reader, (struct read_frame){ type, record, variant->members, record,
						.count = variant->member_count });
}

static void open_variant(struct reader *reader, const struct klo_type *type)
{
	const u64 length = get_length(&reader->in, CBOR_ARRAY);
	const u32 number = get_below(&reader->in, type->variant_count);

	if (length != 1 + type->variants[number].member_count)
		input_fail(&reader->in, "a variant with other fields");
	open_record(reader, type, number);
}

static void open_closure(struct reader *reader, const struct klo_type *type)
{
	const u64 length = get_length(&reader->in, CBOR_ARRAY);
	const struct saved_function *saved = get_function(reader);
	const struct function *function = saved->function;
	const u32 count = saved->captures->member_count;
	struct closure *closure = function->closure;

	if (function->signature != type || length != 1 + count)
		input_fail(&reader->in, "a closure of another type");
	if (count) {
		closure = new_object(reader, function->captures, 0,
				     sizeof(*closure) + count * sizeof(u64));
		*closure = (struct closure){ .code = function->code };
	}
	open_frame(reader,
		   (struct read_frame){ type, closure, saved->captures->members, closure->captures,
					saved->capture_slots, .count = count });
}

static void open_array(struct reader *reader, const struct klo_type *type)
{
	const u64 length = get_length(&reader->in, CBOR_ARRAY);
	struct array *array =
		attempt_need(&reader->attempt, array_new(reader->attempt.task, type, length));

	array->length = length;
	open_frame(reader, (struct read_frame){ type, array, type->variants->members,
						(u64 *)array->elements, .count = length });
}

static void open_map(struct reader *reader, const struct klo_type *type)
{
	const u64 length = get_length(&reader->in, CBOR_MAP);
	struct map *map = attempt_need(&reader->attempt, map_new(reader->attempt.task, type));

	open_frame(reader,
		   (struct read_frame){ type, map, type->variants->members, .count = 2 * length });
}

static void *read_reference(struct reader *reader, const struct klo_type *type)
{
	struct attempt *attempt = &reader->attempt;
	struct input *in = &reader->in;
	struct unfilled made = { 0 };
	s64 capacity;

	if (type->form == TYPE_CELL) {
		made.reference = attempt_need(attempt, cell_new(attempt->task, type, 0));
	} else {
		get_array_of(in, 3);
		capacity = (s64)get_below(in, CHANNEL_MAX_CAPACITY + 1);
		made.is_closed = get_bool(in);
		made.reference = attempt_need(
			attempt,
			type->kind == KLO_KIND_CHANNEL ?
				(void *)channel_new(attempt->task, type, capacity) :
				broadcast_new(attempt->task, type, capacity, get_bool(in)));
	}
	made.content = in->next;
	vec_push(&attempt->arena, &reader->unfilled, made);
	return made.reference;
}

/* Gives the object if it has no members to read. Otherwise it opens a frame, and gives NULL. */
static void *open_object(struct reader *reader, const struct klo_type *type)
{
	switch (type->kind) {
	case KLO_KIND_STRING:
		return read_string(reader);
	case KLO_KIND_DECIMAL:
		return read_decimal(reader, type);
	case KLO_KIND_STRUCT:
	case KLO_KIND_NULLABLE:
		get_array_of(&reader->in, type->variants->member_count);
		open_record(reader, type, 0);
		return NULL;
	case KLO_KIND_VARIANT:
		open_variant(reader, type);
		return NULL;
	case KLO_KIND_CLOSURE:
		open_closure(reader, type);
		return NULL;
	case KLO_KIND_ARRAY:
		if (!kind_is_counted(type_member(type, 0)->kind))
			return read_packed(reader, type);
		open_array(reader, type);
		return NULL;
	case KLO_KIND_MAP:
		open_map(reader, type);
		return NULL;
	default:
		input_fail(&reader->in, "a value that can be saved");
	}
}

static void *share(struct reader *reader, void *object)
{
	attempt_check(&reader->attempt, object_retain_many(reader->attempt.task, object, 1));
	return object;
}

/* As open_object(), for an entry of the table of objects. */
static void *open_entry(struct reader *reader, const struct klo_type *type)
{
	struct input *in = &reader->in;
	const u32 number = get_below(in, reader->object_items.count);
	struct saved_object *entry = &reader->objects[number];
	const u8 *resume = in->next;

	in->next = reader->object_items.items[number];
	get_array_of(in, 2);
	if (get_type(reader) != type || entry->is_being_read)
		input_fail(in, "an object of another type, or one that is not part of itself");
	if (!entry->object)
		entry->object = type_is_reference(type) ? read_reference(reader, type) :
							  open_object(reader, type);
	if (entry->object) {
		in->next = resume;
		return share(reader, entry->object);
	}
	entry->is_being_read = true;
	vec_last(&reader->frames).entry = entry;
	vec_last(&reader->frames).resume = resume;
	return NULL;
}

/* Returns true with the whole value, or false if it has opened a frame. */
static bool open_value(struct reader *reader, const struct klo_type *type, u64 *slot)
{
	struct input *in = &reader->in;

	*slot = 0;
	if (!kind_is_counted(type->kind)) {
		*slot = read_scalar(in, type);
		return true;
	}
	if (type->form == TYPE_NULLABLE && get_if(in, CBOR_NULL))
		return true;
	if (type->form == TYPE_NULLABLE && !nullable_is_wrapped(type)) {
		if (kind_needs_box(type_member(type, 0)->kind)) {
			open_record(reader, type, 0);
			return false;
		}
		type = type_member(type, 0);
	}
	*slot = (u64)(cbor_major(*in->next) == CBOR_UNSIGNED ? open_entry(reader, type) :
							       open_object(reader, type));
	return *slot;
}

static const struct klo_type *next_member(const struct read_frame *frame)
{
	if (frame->type->form == TYPE_ARRAY)
		return frame->members[0].type;
	return frame->members[frame->type->form == TYPE_MAP ? frame->done % 2 : frame->done].type;
}

/* Takes over the share of @slot. */
static void add_member(struct reader *reader, struct read_frame *frame, u64 slot)
{
	struct klo_task *task = reader->attempt.task;

	if (frame->slots) {
		frame->slots[frame->slot_order ? frame->slot_order[frame->done] : frame->done] =
			slot;
	} else if (frame->done % 2) {
		const struct place place = place_of_local((u64 *)&frame->object);

		attempt_check(&reader->attempt, map_insert(task, &place, frame->key, slot));
		value_release(task, frame->members[0].kind, frame->key);
		value_release(task, frame->members[1].kind, slot);
	} else {
		frame->key = slot;
	}
	frame->done++;
}

static u64 close_frame(struct reader *reader)
{
	const struct read_frame *frame = &vec_pop(&reader->frames);

	if (frame->entry) {
		*frame->entry = (struct saved_object){ .object = share(reader, frame->object) };
		reader->in.next = frame->resume;
	}
	return (u64)frame->object;
}

u64 read_value(struct reader *reader, const struct klo_type *type)
{
	u64 slot;

	for (bool is_whole = open_value(reader, type, &slot); reader->frames.count;) {
		struct read_frame *frame = &vec_last(&reader->frames);

		if (is_whole)
			add_member(reader, frame, slot);
		is_whole = frame->done == frame->count;
		if (is_whole)
			slot = close_frame(reader);
		else
			is_whole = open_value(reader, next_member(frame), &slot);
	}
	return slot;
}

static void fill_channel(struct reader *reader, struct channel *channel,
			 const struct klo_type *message)
{
	struct attempt *attempt = &reader->attempt;
	u64 left = get_length(&reader->in, CBOR_ARRAY);

	if (left > channel_capacity(channel))
		input_fail(&reader->in, "no more messages than the channel holds");
	for (; left; left--)
		attempt_check(attempt, channel_send(attempt->task, channel,
						    read_value(reader, message), DEADLINE_NOW));
}

void fill_references(struct reader *reader)
{
	struct attempt *attempt = &reader->attempt;
	struct klo_task *task = attempt->task;

	while (reader->unfilled.count) {
		const struct unfilled next = vec_pop(&reader->unfilled);
		const struct klo_type *type = object_type(task, next.reference);

		reader->in.next = next.content;
		if (type->form == TYPE_CELL) {
			get_array_of(&reader->in, 1);
			attempt_check(attempt, cell_set(task, next.reference,
							read_value(reader, type_member(type, 0))));
		} else if (type->kind == KLO_KIND_CHANNEL) {
			fill_channel(reader, next.reference, type_member(type, 0));
		}
		if (next.is_closed)
			attempt_check(attempt, type->kind == KLO_KIND_CHANNEL ?
						       channel_close(task, next.reference) :
						       broadcast_close(task, next.reference));
	}
}
