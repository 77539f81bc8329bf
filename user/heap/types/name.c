// SPDX-License-Identifier: MIT
/* Spelling a type as a program does, from the names of its members. */
#include <stdio.h>
#include <string.h>

#include "heap/kind.h"
#include "heap/types/group.h"

static void append(char *buffer, const char *text)
{
	size_t used = strlen(buffer);
	size_t room = TYPE_NAME_SIZE - sizeof("...") - min(used, TYPE_NAME_SIZE - sizeof("..."));
	size_t length = strnlen(text, room + 1);

	if (length <= room) {
		memcpy(buffer + used, text, length + 1);
	} else if (used < 3 || strcmp(buffer + used - 3, "...") != 0) {
		while (room && (text[room] & 0xc0) == 0x80)
			room--;
		memcpy(mempcpy(buffer + used, text, room), "...", sizeof("..."));
	}
}

static void append_members(char *buffer, const char *open, const struct klo_type *type, u32 count,
			   const char *close)
{
	append(buffer, open);
	for (u32 i = 0; i < count; i++) {
		const struct type_member *member = &type->variants[0].members[i];

		append(buffer, i ? ", " : "");
		append(buffer, member->is_inout ? "inout " : "");
		if (type->form == TYPE_CAPTURES && member->name) {
			append(buffer, member->name);
			append(buffer, ": ");
		}
		append(buffer, member->type->name);
	}
	append(buffer, close);
}

static void spell_function(char *buffer, const struct klo_type *type, u32 count)
{
	const struct klo_type *result = type_member(type, count - 1);

	append_members(buffer, type->is_async ? "async fn(" : "fn(", type, count - 1, ")");
	if (result->kind != KLO_KIND_NULL) {
		append(buffer, " -> ");
		append(buffer, result->name);
	}
}

static void spell_container(char *buffer, const struct klo_type *type, u32 count)
{
	append(buffer, type_container(type)->name);
	append_members(buffer, "<", type, count, ">");
}

static void spell_fixed(char *buffer, const struct klo_type *type)
{
	char close[16];

	snprintf(close, sizeof(close), "; %u]", type->extent);
	append_members(buffer, "[", type, 1, close);
}

const char *type_spell(const struct klo_type *type, char *buffer)
{
	static const char *const brackets[][2] = {
		[TYPE_NULLABLE] = { "", "?" },		[TYPE_ARRAY] = { "[", "]" },
		[TYPE_CAPTURES] = { "closure {", "}" }, [TYPE_CELL] = { "cell<", ">" },
		[TYPE_CHANNEL] = { "chan<", ">" },	[TYPE_TASK] = { "task<", ">" },
	};
	u32 count;

	if (type_is_nominal(type))
		return type->name ? type->name : "";
	count = type->variants[0].member_count;
	buffer[0] = '\0';
	if (type_container(type))
		spell_container(buffer, type, count);
	else if (type->form == TYPE_FIXED)
		spell_fixed(buffer, type);
	else if (type->form == TYPE_FUNCTION)
		spell_function(buffer, type, count);
	else if (type->form == TYPE_NULLABLE && type_member(type, 0)->form == TYPE_FUNCTION)
		append_members(buffer, "(", type, count, ")?");
	else if (type->kind == KLO_KIND_BROADCAST)
		append_members(buffer, "broadcast<", type, count, ">");
	else if (type->kind == KLO_KIND_SUBSCRIPTION)
		append_members(buffer, "subscription<", type, count, ">");
	else
		append_members(buffer, brackets[type->form][0], type, count,
			       brackets[type->form][1]);
	return buffer;
}
