// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <utf8proc.h>

#include "heap/share.h"
#include "value/array.h"
#include "value/builtin.h"
#include "value/container.h"
#include "value/decimal.h"
#include "value/format.h"
#include "value/number.h"
#include "value/string.h"
#include "value/walk.h"

/* The letter that stands for @byte after a backslash, or 0. */
static char short_escape(char byte, char quote)
{
	switch (byte) {
	case '\0':
		return '0';
	case '\t':
		return 't';
	case '\n':
		return 'n';
	case '\r':
		return 'r';
	default:
		return byte == quote || byte == '\\' ? byte : '\0';
	}
}

static void add_quoted(struct text *text, const char *bytes, size_t length, char quote)
{
	text_add_byte(text, quote);
	for (size_t i = 0; i < length; i++) {
		u8 byte = bytes[i];
		char escape[8] = { '\\', short_escape(bytes[i], quote) };
		/* U+0080 to U+009F are controls too; their second byte is their number. */
		bool wide_control = byte == 0xc2 && (u8)bytes[i + 1] < 0xa0;

		if (wide_control)
			byte = bytes[++i];
		if (escape[1])
			text_add(text, escape, 2);
		else if (wide_control || byte < ' ' || byte == 0x7f)
			text_add(text, escape, snprintf(escape, sizeof(escape), "\\u{%x}", byte));
		else
			text_add_byte(text, bytes[i]);
	}
	text_add_byte(text, quote);
}

static inline void add_primitive(struct text *text, u8 kind, u64 value, bool quoted)
{
	const struct string *string = (const struct string *)value;
	char bytes[UTF8_SIZE_MAX];
	bool negative;

	switch (kind) {
	case KLO_KIND_STRING:
		if (quoted)
			add_quoted(text, string->bytes, string->length, '"');
		else
			text_add(text, string->bytes, string->length);
		break;
	case KLO_KIND_CHAR:
		if (quoted)
			add_quoted(text, bytes, utf8proc_encode_char((s32)value, (u8 *)bytes),
				   '\'');
		else
			text_add_char(text, (s32)value);
		break;
	case KLO_KIND_FLOAT64:
	case KLO_KIND_FLOAT32:
		text_add_float(text, slot_to_double(kind, value), kind == KLO_KIND_FLOAT32);
		break;
	case KLO_KIND_DECIMAL:
		text_add_decimal(text, (const struct decimal *)value, FORMAT_NO_PRECISION);
		break;
	case KLO_KIND_BOOL:
		text_add_str(text, value ? "true" : "false");
		break;
	case KLO_KIND_NULL:
		text_add_str(text, "()");
		break;
	case KLO_KIND_HANDLE:
		text_add_str(text, "<handle>");
		break;
	default:
		value = slot_to_int(kind, value);
		negative = (s64)value < 0 && kind_is_signed(kind);
		text_add_integer(text, negative ? -value : value, negative);
	}
}

/* Adds the name. Returns whether there are members to come. */
static bool open_record(struct text *text, const struct klo_type *type, u64 value)
{
	const struct type_variant *variant = type->kind == KLO_KIND_ENUM ?
						     &type->variants[value] :
						     record_variant(type, (const void *)value);

	if (type_is_tuple(type)) {
		text_add_byte(text, '(');
		return true;
	}
	/* As in a literal, an instance of a generic type goes without its arguments. */
	text_add(text, type->name, strcspn(type->name, "<"));
	if (type->form == TYPE_ENUM) {
		text_add_str(text, "::");
		text_add_str(text, variant->name);
	}
	if (variant->member_count)
		text_add_str(text, type->form == TYPE_ENUM ? "(" : " { ");
	return variant->member_count;
}

/* Adds a value, or the start of a container, whose members it leaves to the walk. */
static void enter(struct text *text, struct walk *walk, const struct klo_type *type, u64 value)
{
	for (; type->form == TYPE_NULLABLE; type = type_member(type, 0)) {
		if (!value) {
			text_add_str(text, "null");
			return;
		}
		value = nullable_content(type, value);
	}
	switch (type->form) {
	case TYPE_PRIMITIVE:
		add_primitive(text, type->kind, value, walk_top(walk));
		return;
	case TYPE_ARRAY:
	case TYPE_FIXED:
		text_add_byte(text, '[');
		break;
	case TYPE_STRUCT:
	case TYPE_ENUM:
		if (open_record(text, type, value))
			break;
		return;
	default:
		if (type_container(type)) {
			text_add_byte(text, form_has(type->form, CONTAINER_KEYED) ? '{' : '[');
			break;
		}
		text_add_byte(text, '<');
		text_add_str(text, type->name);
		text_add_byte(text, '>');
		return;
	}
	text->failed |= !walk_push(walk, type, value, 0);
}

/* Each step adds the next member of the container, or returns the text that closes it. */
static const char *step_array(struct text *text, struct walk *walk, struct walk_frame *frame)
{
	const struct klo_type *element = type_member(frame->type, 0);
	const struct array *array = frame->object;
	u64 index = frame->position++;

	if (index == array->length)
		return "]";
	if (index)
		text_add_str(text, ", ");
	enter(text, walk, element, part_borrow(array_part_at(frame->type, array, index)));
	return NULL;
}

/* A key may have parts of its own, so its value waits for the next step. */
static const char *step_container(const struct klo_task *task, struct text *text, struct walk *walk,
				  struct walk_frame *frame)
{
	const struct klo_type *type = frame->type;
	const bool is_keyed = form_has(type->form, CONTAINER_KEYED), is_first = !frame->position;
	struct item item;

	if (frame->has_pending) {
		frame->has_pending = false;
		text_add_str(text, ": ");
		enter(text, walk, container_value_type(type), frame->other);
		return NULL;
	}
	if (!walk_next_item(task, frame, &item))
		return is_keyed ? "}" : "]";
	if (!is_first)
		text_add_str(text, ", ");
	frame->has_pending = is_keyed;
	frame->other = item.value;
	enter(text, walk, type_member(type, 0), is_keyed ? item.key : item.value);
	return NULL;
}

static const char *step_record(struct text *text, struct walk *walk, struct walk_frame *frame)
{
	bool is_struct = frame->type->form == TYPE_STRUCT && !type_is_tuple(frame->type);
	u64 index = frame->position++;
	struct part part;

	if (index == record_length(frame->type, frame->object))
		return is_struct ? " }" : frame->type->form == TYPE_FIXED ? "]" : ")";
	part = record_part(frame->type, frame->object, index);
	if (index)
		text_add_str(text, ", ");
	if (is_struct) {
		text_add_str(text, part.member->name);
		text_add_str(text, ": ");
	}
	enter(text, walk, part.member->type, part_borrow(part));
	return NULL;
}

static noinline int add_composite(struct klo_task *task, struct text *text,
				  const struct klo_type *type, u64 value)
{
	struct walk_frame *frame;
	struct walk walk;
	u64 steps = 0;
	int err = 0;

	text_init(&walk.memory);
	enter(text, &walk, type, value);
	while (!text->failed && (frame = walk_top(&walk)) && !(err = walk_poll(task, &steps))) {
		const char *closer;

		if (frame->type->form == TYPE_ARRAY)
			closer = step_array(text, &walk, frame);
		else if (type_container(frame->type))
			closer = step_container(task, text, &walk, frame);
		else
			closer = step_record(text, &walk, frame);
		if (closer) {
			text_add_str(text, closer);
			walk_pop(&walk);
		}
	}
	text_free(&walk.memory);
	return err;
}

int text_add_quoted(struct klo_task *task, struct text *text, const struct klo_type *type,
		    u64 value)
{
	if (type->form != TYPE_PRIMITIVE)
		return add_composite(task, text, type, value);
	add_primitive(text, type->kind, value, true);
	return 0;
}

static inline int add_part(struct klo_task *task, struct text *text, const struct format_part *part)
{
	u8 kind = part->type->kind;

	if (unlikely(part->type->form != TYPE_PRIMITIVE))
		return add_composite(task, text, part->type, part->value);
	if (likely(part->precision < 0))
		add_primitive(text, kind, part->value, false);
	else if (kind == KLO_KIND_DECIMAL)
		text_add_decimal(text, (const struct decimal *)part->value, part->precision);
	else
		text_add_fixed(text, slot_to_double(kind, part->value), part->precision);
	return 0;
}

static noinline struct string *format_any(struct klo_task *task, const struct format_part *parts,
					  size_t count)
{
	struct text text;

	text_init(&text);
	/* A small value may share its parts so widely that no heap could hold its text. */
	text.heap = task->heap;
	for (size_t i = 0; i < count; i++) {
		if (unlikely(add_part(task, &text, &parts[i]))) {
			text_free(&text);
			return NULL;
		}
	}
	return text_finish(task, &text);
}

static inline size_t int_length(u64 value)
{
	return (s64)value < 0 ? 1 + digit_count(-value) : digit_count(value);
}

static inline char *int_write(char *to, u64 value)
{
	unsigned int count;

	if (unlikely((s64)value < 0)) {
		*to++ = '-';
		value = -value;
	}
	count = digit_count(value);
	digits_write(to, value, count);
	return to + count;
}

/* Most parts are strings and ints, which can be measured first and then written in their place. */
struct string *format_parts(struct klo_task *task, const struct format_part *parts, size_t count)
{
	const struct format_part *end = parts + count;
	struct string *joined;
	size_t length = 0;
	char *to;

	for (const struct format_part *part = parts; part < end; part++) {
		if (part->type->kind == KLO_KIND_STRING)
			length += ((const struct string *)part->value)->length;
		else if (part->type->kind == KLO_KIND_INT64)
			length += int_length(part->value);
		else
			return format_any(task, parts, count);
	}
	joined = string_alloc(task, length);
	if (unlikely(!joined))
		return NULL;
	for (to = joined->bytes; parts < end; parts++) {
		if (parts->type->kind == KLO_KIND_STRING)
			to = string_write(to, (const struct string *)parts->value);
		else
			to = int_write(to, parts->value);
	}
	return joined;
}

DEFINE_BUILTIN(builtin_to_str)
{
	const struct format_part part = { type, a, FORMAT_NO_PRECISION };
	struct string *text;

	if (type->kind == KLO_KIND_STRING) {
		object_retain((void *)a);
		return result_value(a);
	}
	if (type->kind != KLO_KIND_INT64) {
		text = format_any(task, &part, 1);
		return text ? result_object(text) : result_status(task_errno(task));
	}
	text = string_alloc(task, int_length(a));
	if (likely(text))
		int_write(text->bytes, a);
	return result_object(text);
}

int fail_cast(struct klo_task *task, u8 from, u64 value, u8 to)
{
	struct text text;
	int err;

	text_init(&text);
	err = text_add_quoted(task, &text, type_primitive(task, from), value) ?:
		      task_fail(task, ERROR_OUT_OF_RANGE, "%.*s does not fit in `%s`",
				(int)text.length, text.bytes, kind_name(to));
	text_free(&text);
	return err;
}
