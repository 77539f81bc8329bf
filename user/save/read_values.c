// SPDX-License-Identifier: MIT
/*
 * Builds values from a file, checking each against its saved type and converting it. Objects whose
 * members are still to come are on a stack of frames, so a value may be of any depth. A cell or a
 * channel is made empty and filled later, which is what breaks cycles.
 */
#include "heap/alloc.h"
#include "heap/share.h"
#include "heap/transfer.h"
#include "save/reader.h"
#include "sync/block.h"
#include "sync/broadcast.h"
#include "sync/cell.h"
#include "value/array.h"
#include "value/container.h"
#include "value/decimal.h"
#include "value/string.h"

#define STEPS_PER_REPORT 65536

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

u64 read_scalar(struct input *in, const struct klo_type *type)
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

static void *share(struct reader *reader, void *object)
{
	attempt_check(&reader->attempt, object_retain_many(reader->attempt.task, object, 1));
	return object;
}

static const struct conversion *member_conversion(const struct conversion *conversion, u32 member)
{
	return conversion->variants->members[member].conversion;
}

/* With the members that the file lacks. */
static u64 *new_record(struct reader *reader, const struct klo_type *type,
		       const struct variant_plan *plan)
{
	struct attempt *attempt = &reader->attempt;
	u64 *record = type->variants[plan->number].singleton ?:
			      attempt_need(attempt, record_new(attempt->task, type, plan->number));

	for (u32 i = 0; i < plan->added_count; i++) {
		if (kind_is_counted(plan->added[i].kind))
			share(reader, (void *)plan->added[i].value);
		part_fill(attempt->task, record_part(type, record, plan->added[i].slot),
			  plan->added[i].value);
	}
	return record;
}

/* For a @slot whose saved type is not counted. It recurses only through the new type's `?`s. */
static u64 convert_scalar(struct reader *reader, const struct conversion *conversion, u64 slot)
{
	const struct klo_type *to = conversion->to;
	u64 *box;

	if (likely(conversion->from == to))
		return slot;
	if (to->form == TYPE_PRIMITIVE)
		return slot_from_int(to->kind, slot_to_int(conversion->from->kind, slot));
	if (to->form == TYPE_ENUM)
		return to->kind == KLO_KIND_ENUM ?
			       conversion->variants[slot].number :
			       (u64)new_record(reader, to, &conversion->variants[slot]);
	slot = convert_scalar(reader, member_conversion(conversion, 0), slot);
	if (!kind_needs_box(type_member(to, 0)->kind))
		return slot;
	box = new_record(reader, to, conversion->variants);
	*box = slot;
	return (u64)box;
}

/* What comes before the elements of an array that was given an alignment; 0 for any other. */
static size_t read_alignment(struct input *in, const struct klo_type *type)
{
	size_t alignment;

	if (type->form != TYPE_ARRAY || !get_if(in, CBOR_INITIAL(CBOR_MAP, 1)))
		return 0;
	alignment = get_below(in, ALIGNMENT_MAX + 1);
	if (!alignment || (alignment & (alignment - 1)))
		input_fail(in, "an alignment that is a power of two");
	return alignment;
}

/*
 * An array or a fixed array, whose elements are still to be filled. One that has been converted to
 * hold pointers is no buffer any more, and loses its @alignment.
 */
static void *new_array(struct reader *reader, const struct klo_type *type, u64 length,
		       size_t alignment)
{
	struct attempt *attempt = &reader->attempt;

	if (type->form == TYPE_ARRAY)
		return attempt_need(attempt,
				    array_new_aligned(attempt->task, type, length,
						      type->variants->counted ? 0 : alignment));
	if (length != type->extent)
		input_fail(&reader->in, "as many elements as the fixed array has");
	return attempt_need(attempt, solid_new(attempt->task, type));
}

static struct part element_of(const struct klo_type *type, void *array, u64 index)
{
	return type->form == TYPE_ARRAY ? array_part_at(type, array, index) :
					  record_part(type, array, index);
}

/* The release pairs with the collector's load of the length. */
static void note_length(const struct klo_type *type, struct array *array, u64 length)
{
	if (type->form == TYPE_ARRAY)
		store_release(&array->length, length);
}

/* Takes over the share of @slot. Elements come in order. */
static void add_element(struct reader *reader, const struct klo_type *type, void *array, u64 index,
			u64 slot)
{
	part_fill(reader->attempt.task, element_of(type, array, index), slot);
	note_length(type, array, index + 1);
}

static void *read_packed(struct reader *reader, const struct conversion *conversion,
			 size_t alignment)
{
	const struct conversion *element = member_conversion(conversion, 0);
	const u8 kind = element->from->kind;
	const unsigned int width = kind_width(kind);
	u64 size;
	const u8 *bytes = get_string(&reader->in, CBOR_BYTES, &size);
	void *array = new_array(reader, conversion->to, size / width, alignment);

	if (size % width)
		input_fail(&reader->in, "whole elements");
	if (element->from == element->to && (kind_is_integer(kind) || kind_is_float(kind))) {
		memcpy(element_of(conversion->to, array, 0).address, bytes, size);
		note_length(conversion->to, array, size / width);
		return array;
	}
	for (u64 i = 0; i < size / width; i++) {
		u64 slot = 0;

		memcpy(&slot, bytes + i * width, width);
		if (!scalar_is_valid(element->from, slot))
			input_fail(&reader->in, "elements of the array's type");
		add_element(reader, conversion->to, array, i,
			    convert_scalar(reader, element, slot));
	}
	return array;
}

/* Its members come next in the file. */
static void open_frame(struct reader *reader, struct read_frame frame)
{
	vec_push(&reader->attempt.arena, &reader->frames, frame);
}

static void open_record(struct reader *reader, const struct conversion *conversion, u32 variant)
{
	const struct variant_plan *plan = &conversion->variants[variant];
	u64 *record = new_record(reader, conversion->to, plan);

	open_frame(reader, (struct read_frame){ conversion, plan->members, record, record,
						conversion->to->variants[plan->number].members,
						.count = plan->member_count });
}

static void open_variant(struct reader *reader, const struct conversion *conversion)
{
	const u64 length = get_length(&reader->in, CBOR_ARRAY);
	const u32 variant = get_below(&reader->in, conversion->from->variant_count);

	if (length != 1 + conversion->variants[variant].member_count)
		input_fail(&reader->in, "a variant with other fields");
	open_record(reader, conversion, variant);
}

static void open_closure(struct reader *reader, const struct conversion *conversion)
{
	const u64 length = get_length(&reader->in, CBOR_ARRAY);
	const struct saved_function *saved = get_function(reader);
	const struct function *function = saved->function;
	const u32 count = saved->captures->member_count;
	struct closure *closure = function->closure;

	if (saved->signature != conversion->from || length != 1 + count)
		input_fail(&reader->in, "a closure of another type");
	if (count) {
		closure = new_object(reader, function->captures, 0,
				     sizeof(*closure) + count * sizeof(u64));
		*closure = (struct closure){ .code = function->code };
		memset(closure->captures, 0, count * sizeof(u64));
	}
	open_frame(reader, (struct read_frame){
				   conversion, saved->captures->members, closure, closure->captures,
				   function->captures->variants->members, .count = count });
}

/* As open_object(). */
static void *open_array(struct reader *reader, const struct conversion *conversion)
{
	const size_t alignment = read_alignment(&reader->in, conversion->from);
	u64 length;

	if (!kind_is_counted(type_member(conversion->from, 0)->kind))
		return read_packed(reader, conversion, alignment);
	length = get_length(&reader->in, CBOR_ARRAY);
	open_frame(reader,
		   (struct read_frame){ conversion, conversion->variants->members,
					new_array(reader, conversion->to, length, alignment),
					.count = length });
	return NULL;
}

/* Of a container: are its items pairs, whose key comes next? */
static bool key_is_next(const struct read_frame *frame)
{
	return form_has(frame->conversion->to->form, CONTAINER_KEYED) && frame->done % 2 == 0;
}

static void open_container(struct reader *reader, const struct conversion *conversion)
{
	const struct klo_type *type = conversion->to;
	u64 count, max_bytes = 0;
	void *container;

	if (form_has(type->form, CONTAINER_EVICTS)) {
		count = get_length(&reader->in, CBOR_ARRAY);
		if (count % 3 != 1)
			input_fail(&reader->in, "a size and whole entries");
		count /= 3;
		max_bytes = get_below(&reader->in, BIT(63));
	} else {
		count = get_length(&reader->in,
				   form_has(type->form, CONTAINER_KEYED) ? CBOR_MAP : CBOR_ARRAY);
	}
	container = container_ops(type)->create(reader->attempt.task, type, max_bytes);
	open_frame(reader,
		   (struct read_frame){ conversion, conversion->variants->members,
					attempt_need(&reader->attempt, container),
					.count = count * container_members(type->form),
					.starts = order_entries(reader, conversion, count) });
}

/* What follows its capacity and whether it is closed. Only one with a history has messages. */
static struct broadcast *read_broadcast(struct reader *reader, const struct klo_type *type,
					s64 capacity, bool has_history)
{
	const bool is_lossy = get_bool(&reader->in);
	const s64 history = has_history ? (s64)get_below(&reader->in, capacity + 1) : 0;

	if (has_history && !(is_lossy && history))
		input_fail(&reader->in, "a lossy broadcast and its history");
	return broadcast_new(reader->attempt.task, type, capacity, is_lossy, history);
}

static void *read_reference(struct reader *reader, const struct conversion *conversion)
{
	const struct klo_type *type = conversion->to;
	struct attempt *attempt = &reader->attempt;
	struct unfilled made = { .conversion = conversion };
	struct input *in = &reader->in;
	s64 capacity;

	if (type->form == TYPE_CELL) {
		made.reference = attempt_need(attempt, cell_new(attempt->task, type, 0));
	} else {
		const bool has_history =
			type->kind == KLO_KIND_BROADCAST && get_if(in, CBOR_INITIAL(CBOR_ARRAY, 5));

		if (!has_history)
			get_array_of(in, 3);
		capacity = (s64)get_below(in, CHANNEL_MAX_CAPACITY + 1);
		made.is_closed = get_bool(in);
		made.reference = attempt_need(
			attempt, type->kind == KLO_KIND_CHANNEL ?
					 (void *)channel_new(attempt->task, type, capacity) :
					 read_broadcast(reader, type, capacity, has_history));
	}
	made.content = in->next;
	vec_push(&attempt->arena, &reader->unfilled, made);
	return made.reference;
}

/* Gives the object if it has no members to read. Otherwise it opens a frame, and gives NULL. */
static void *open_object(struct reader *reader, const struct conversion *conversion)
{
	const struct klo_type *type = conversion->from;

	switch (type->form == TYPE_FIXED ? KLO_KIND_ARRAY : type->kind) {
	case KLO_KIND_STRING:
		return read_string(reader);
	case KLO_KIND_DECIMAL:
		return read_decimal(reader, type);
	case KLO_KIND_STRUCT:
	case KLO_KIND_NULLABLE:
		get_array_of(&reader->in, type->variants->member_count);
		open_record(reader, conversion, 0);
		return NULL;
	case KLO_KIND_VARIANT:
		open_variant(reader, conversion);
		return NULL;
	case KLO_KIND_CLOSURE:
		open_closure(reader, conversion);
		return NULL;
	case KLO_KIND_ARRAY:
		return open_array(reader, conversion);
	default:
		if (!type_container(type))
			input_fail(&reader->in, "a value that can be saved");
		open_container(reader, conversion);
		return NULL;
	}
}

/* The entry as it has been made by @conversion, or a place for that. */
static struct saved_object *find_entry(struct reader *reader, struct saved_object *entry,
				       const struct conversion *conversion)
{
	for (; entry->conversion && entry->conversion != conversion; entry = entry->next) {
		if (type_is_reference(conversion->from))
			attempt_fail(&reader->attempt, ERROR_TYPE_MISMATCH,
				     "%s: one %s would have to become both a %s and a %s",
				     reader->name, conversion->from->name,
				     entry->conversion->to->name, conversion->to->name);
		entry->next = entry->next ?: arena_new(&reader->attempt.arena, struct saved_object);
	}
	return entry;
}

/* As open_object(), for an entry of the table of objects. */
static void *open_entry(struct reader *reader, const struct conversion *conversion)
{
	struct input *in = &reader->in;
	const u32 number = get_below(in, reader->object_items.count);
	struct saved_object *entry = &reader->objects[number];
	const u8 *resume;

	if (entry->conversion && entry->conversion->from != conversion->from)
		input_fail(in, "an object of another type");
	entry = find_entry(reader, entry, conversion);
	if (entry->conversion && !entry->object)
		input_fail(in, "an object that is not part of itself");
	if (entry->object)
		return share(reader, entry->object);
	resume = reader_seek(reader, reader->object_items.items[number]);
	get_array_of(in, 2);
	if (get_type(reader) != conversion->from)
		input_fail(in, "an object of another type");
	entry->conversion = conversion;
	entry->object = type_is_reference(conversion->from) ? read_reference(reader, conversion) :
							      open_object(reader, conversion);
	if (entry->object) {
		reader_seek(reader, resume);
		return share(reader, entry->object);
	}
	vec_last(&reader->frames).entry = entry;
	vec_last(&reader->frames).resume = resume;
	return NULL;
}

/* Returns true with the whole value, or false if it has opened a frame. */
static inline bool open_value(struct reader *reader, const struct conversion *conversion, u64 *slot)
{
	const struct klo_type *from = conversion->from, *to = conversion->to;
	struct input *in = &reader->in;

	*slot = 0;
	if (!kind_is_counted(from->kind)) {
		*slot = convert_scalar(reader, conversion, read_scalar(in, from));
		return true;
	}
	if (from->form == TYPE_NULLABLE && get_if(in, CBOR_NULL))
		return true;
	/* What the file has next is the T in the new T?, and not a box around it. */
	if (to->form == TYPE_NULLABLE &&
	    (from->form != TYPE_NULLABLE || !nullable_is_wrapped(from))) {
		if (!kind_needs_box(type_member(to, 0)->kind))
			return open_value(reader, member_conversion(conversion, 0), slot);
		open_record(reader, conversion, 0);
		return false;
	}
	*slot = (u64)(cbor_major(*in->next) == CBOR_UNSIGNED ? open_entry(reader, conversion) :
							       open_object(reader, conversion));
	return *slot;
}

static const struct conversion *next_member(const struct read_frame *frame)
{
	if (frame->fields)
		return frame->members[frame->done].conversion;
	return frame->members[frame->done % container_members(frame->conversion->to->form)]
		.conversion;
}

/*
 * Releases what a container has just been given. Publishing would transfer that anyway, but by then
 * it is in no cache, and the walk would need a queue with room for the whole container.
 */
static void hand_over(struct reader *reader, u8 kind, u64 slot)
{
	attempt_check(&reader->attempt, value_transfer(reader->attempt.task, kind, slot));
	value_release(reader->attempt.task, kind, slot);
}

static void add_item(struct reader *reader, struct read_frame *frame)
{
	const struct place place = place_of_local((u64 *)&frame->object);
	const struct klo_type *type = frame->conversion->to;
	struct klo_task *task = reader->attempt.task;

	if (form_has(type->form, CONTAINER_EVICTS))
		frame->item.expiry = get_below(&reader->in, UINT64_MAX);
	attempt_check(&reader->attempt, container_add_item(task, &place, &frame->item));
	hand_over(reader, container_key_type(task, type)->kind, frame->item.key);
	hand_over(reader, container_value_type(type)->kind, frame->item.value);
	if (frame->starts)
		order_advance(reader, &frame->starts);
}

/* Takes over the share of @slot. */
static void add_member(struct reader *reader, struct read_frame *frame, u64 slot)
{
	if (frame->fields) {
		const struct type_member *field = &frame->layout[frame->members[frame->done].slot];

		part_fill(reader->attempt.task,
			  (struct part){ field, (char *)frame->fields + field->offset }, slot);
	} else if (!type_container(frame->conversion->to)) {
		add_element(reader, frame->conversion->to, frame->object, frame->done, slot);
	} else if (key_is_next(frame)) {
		frame->item.key = slot;
	} else {
		frame->item.value = slot;
		add_item(reader, frame);
	}
	frame->done++;
}

static u64 close_frame(struct reader *reader)
{
	const struct read_frame *frame = &vec_pop(&reader->frames);

	if (frame->entry) {
		frame->entry->object = share(reader, frame->object);
		reader_seek(reader, frame->resume);
	}
	return (u64)frame->object;
}

u64 read_value(struct reader *reader, const struct conversion *conversion)
{
	u64 slot;

	for (bool is_whole = open_value(reader, conversion, &slot);;) {
		struct read_frame *frame;

		if (unlikely(!(++reader->steps % STEPS_PER_REPORT)))
			report_progress(reader);
		if (!reader->frames.count)
			return slot;
		frame = &vec_last(&reader->frames);
		if (is_whole)
			add_member(reader, frame, slot);
		is_whole = frame->done == frame->count;
		if (is_whole)
			slot = close_frame(reader);
		else
			is_whole = open_value(reader, next_member(frame), &slot);
	}
}

/* As a block does it, so that it may go past the capacity. */
static int send_regardless(struct klo_task *task, struct channel *channel, u64 message)
{
	int err = channel_send(task, channel, message, DEADLINE_NOW);

	if (err != -ETIMEDOUT)
		return err;
	block_begin_empty(task);
	err = channel_send(task, channel, message, DEADLINE_NEVER);
	block_commit(task);
	block_await_room(task, DEADLINE_NOW);
	return err;
}

static void fill_channel(struct reader *reader, struct channel *channel,
			 const struct conversion *message)
{
	struct attempt *attempt = &reader->attempt;
	u64 left = get_length(&reader->in, CBOR_ARRAY);

	if (left && !channel_capacity(channel))
		input_fail(&reader->in, "no messages in a channel of capacity 0");
	for (; left; left--)
		attempt_check(attempt,
			      send_regardless(attempt->task, channel, read_value(reader, message)));
}

static void fill_history(struct reader *reader, struct broadcast *broadcast,
			 const struct conversion *message)
{
	struct attempt *attempt = &reader->attempt;
	const u64 history = broadcast_state(broadcast).history;
	u64 left = history ? get_length(&reader->in, CBOR_ARRAY) : 0;

	if (left > history)
		input_fail(&reader->in, "no more messages than the broadcast's history");
	for (; left; left--)
		attempt_check(attempt, broadcast_send(attempt->task, broadcast,
						      read_value(reader, message), DEADLINE_NEVER));
}

void fill_references(struct reader *reader)
{
	struct attempt *attempt = &reader->attempt;
	struct klo_task *task = attempt->task;

	while (reader->unfilled.count) {
		const struct unfilled next = vec_pop(&reader->unfilled);
		const struct conversion *content = member_conversion(next.conversion, 0);
		const u8 kind = next.conversion->to->kind;

		reader_seek(reader, next.content);
		if (kind == KLO_KIND_CELL) {
			get_array_of(&reader->in, 1);
			attempt_check(attempt,
				      cell_set(task, next.reference, read_value(reader, content)));
		} else if (kind == KLO_KIND_CHANNEL) {
			fill_channel(reader, next.reference, content);
		} else {
			fill_history(reader, next.reference, content);
		}
		if (next.is_closed)
			attempt_check(attempt, kind == KLO_KIND_CHANNEL ?
						       channel_close(task, next.reference) :
						       broadcast_close(task, next.reference));
	}
}
