// SPDX-License-Identifier: MIT
#include <math.h>

#include "heap/error.h"
#include "value/array.h"
#include "value/format.h"
#include "value/json.h"
#include "value/number.h"
#include "value/string.h"
#include "value/walk.h"

#define FLUSH_BYTES 65536

struct json {
	struct klo_task *task;
	struct text text;
	struct walk walk;
	int err;
};

/* JSON needs only the first of these escaped. The others would act on a terminal. */
static bool needs_escape(u32 c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

/* @bytes are valid UTF-8. */
static void add_string(struct json *json, const char *bytes, size_t length)
{
	size_t plain = 0;

	text_add_byte(&json->text, '"');
	for (size_t next = 0; next < length;) {
		const size_t at = next;
		const u32 c = utf8_next(bytes, &next);
		char escape[16] = { '\\', (char)c };

		if (needs_escape(c))
			snprintf(escape, sizeof(escape), c == '\n' ? "\\n" : "\\u%04x", c);
		else if (c != '"' && c != '\\')
			continue;
		text_add(&json->text, bytes + plain, at - plain);
		text_add_str(&json->text, escape);
		plain = next;
	}
	text_add(&json->text, bytes + plain, length - plain);
	text_add_byte(&json->text, '"');
}

static void add_name(struct json *json, const char *name)
{
	add_string(json, name, strlen(name));
}

/* A string of what print() shows. It serves for keys too, which JSON allows no other type. */
static void add_as_string(struct json *json, const struct klo_type *type, u64 value)
{
	const struct string *string = (const struct string *)value;
	struct text shown;

	if (type->kind == KLO_KIND_STRING) {
		add_string(json, string->bytes, string->length);
		return;
	}
	if (type->kind == KLO_KIND_ENUM) {
		add_name(json, type->variants[value].name);
		return;
	}
	text_init(&shown);
	if (type->kind == KLO_KIND_CHAR)
		text_add_char(&shown, (s32)value);
	else
		json->err = text_add_quoted(json->task, &shown, type, value);
	json->text.failed |= shown.failed;
	if (!shown.failed)
		add_string(json, shown.bytes, shown.length);
	text_free(&shown);
}

/* Does print() show it as JSON does? */
static bool is_literal(u8 kind, u64 value)
{
	return kind_is_integer(kind) || kind == KLO_KIND_BOOL || kind == KLO_KIND_DECIMAL ||
	       (kind_is_float(kind) && isfinite(slot_to_double(kind, value)));
}

static void open_frame(struct json *json, const struct klo_type *type, u64 value,
		       const char *opener)
{
	text_add_str(&json->text, opener);
	json->text.failed |= !walk_push(&json->walk, type, value, 0);
}

static void enter_variant(struct json *json, const struct klo_type *type, u64 value)
{
	const struct type_variant *variant = record_variant(type, (const void *)value);

	if (variant->member_count)
		text_add_byte(&json->text, '{');
	add_name(json, variant->name);
	if (variant->member_count)
		open_frame(json, type, value, ": [");
}

static bool is_object(const struct klo_type *type)
{
	return (type->form == TYPE_STRUCT && !type_is_tuple(type)) ||
	       form_has(type->form, CONTAINER_KEYED);
}

/* Adds a value, or the start of one whose members it leaves to the walk. */
static void enter(struct json *json, const struct klo_type *type, u64 value)
{
	for (; type->form == TYPE_NULLABLE && value; type = type_member(type, 0))
		value = nullable_content(type, value);
	if (type->form == TYPE_NULLABLE || type->kind == KLO_KIND_NULL)
		text_add_str(&json->text, "null");
	else if (is_literal(type->kind, value))
		json->err = text_add_quoted(json->task, &json->text, type, value);
	else if (type->kind == KLO_KIND_VARIANT)
		enter_variant(json, type, value);
	else if (type->kind == KLO_KIND_STRUCT || type->form == TYPE_ARRAY || type_container(type))
		open_frame(json, type, value, is_object(type) ? "{" : "[");
	else
		add_as_string(json, type, value);
}

/* Gives the type of the frame's next member, or NULL at its end. */
static const struct klo_type *next_member(const struct json *json, struct walk_frame *frame,
					  struct item *item)
{
	const struct klo_type *type = frame->type;
	const struct array *array = frame->object;
	const bool is_array = type->form == TYPE_ARRAY;
	struct part part;

	if (type_container(type))
		return walk_next_item(json->task, frame, item) ?
			       type_member(type, type->variants->member_count - 1) :
			       NULL;
	item->key = frame->position++;
	if (item->key == (is_array ? array->length : record_length(type, frame->object)))
		return NULL;
	part = is_array ? array_part_at(type, array, item->key) :
			  record_part(type, frame->object, item->key);
	item->value = part_borrow(part);
	return part.member->type;
}

static void step(struct json *json, struct walk_frame *frame)
{
	const struct klo_type *type = frame->type;
	struct item item;
	const struct klo_type *member = next_member(json, frame, &item);

	if (!member) {
		text_add_str(&json->text, type->form == TYPE_ENUM ? "]}" :
					  is_object(type)	  ? "}" :
								    "]");
		walk_pop(&json->walk);
		return;
	}
	if (frame->other++)
		text_add_str(&json->text, ", ");
	if (type->form == TYPE_STRUCT && is_object(type))
		add_name(json, type->variants->members[item.key].name);
	else if (is_object(type))
		add_as_string(json, type_member(type, 0), item.key);
	if (is_object(type))
		text_add_str(&json->text, ": ");
	if (!json->err)
		enter(json, member, item.value);
}

static int flush(struct json *json, FILE *out)
{
	const size_t length = json->text.length;
	int error;

	if (json->text.failed)
		return task_fail_private_memory(json->task);
	CALL_PARKED(json->task,
		    error = fwrite(json->text.bytes, 1, length, out) == length ? 0 : errno);
	json->text.length = 0;
	if (error)
		return task_fail(json->task, ERROR_IO, "cannot write: %s", strerror(error));
	return task_poll_in_loop(json->task);
}

int value_write_json(struct klo_task *task, const struct klo_type *type, u64 value, FILE *out)
{
	struct json json = { .task = task };

	text_init(&json.text);
	text_init(&json.walk.memory);
	enter(&json, type, value);
	while (!json.err && walk_top(&json.walk)) {
		step(&json, walk_top(&json.walk));
		if (!json.err && (json.text.length >= FLUSH_BYTES || json.text.failed))
			json.err = flush(&json, out);
	}
	json.err = json.err ?: flush(&json, out);
	text_free(&json.walk.memory);
	text_free(&json.text);
	return json.err;
}
