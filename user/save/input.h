/* SPDX-License-Identifier: MIT */
/* A saved run's file, in memory, and reading items from it. Private to user/save. */
#ifndef KLO_SAVE_INPUT_H
#define KLO_SAVE_INPUT_H

#include "save/attempt.h"
#include "save/format.h"

/* The trailer follows @end, so a head that starts before it can be decoded. */
struct input {
	struct attempt *attempt;
	u8 *start; /* from malloc() */
	const u8 *next;
	const u8 *end;
	u64 heap_cap;
};

/*
 * Reads the file, checks its version, length and checksum, and leaves @next at the names. It needs
 * no run; see run_message(). Free @start afterwards, also after a failure.
 */
int input_load(struct input *in, const char *path);

/* The file has its checksum, yet something in it is not as the format says. */
_Noreturn void input_fail(struct input *in, const char *expected) __cold;

static inline struct cbor_head get_head(struct input *in)
{
	struct cbor_head head;
	const u8 *next = cbor_decode(in->next, &head);

	if (unlikely(!next || next > in->end))
		input_fail(in, "an item");
	in->next = next;
	return head;
}

/* Takes an item that is only its initial byte, if that comes next. */
static inline bool get_if(struct input *in, u8 initial)
{
	const bool found = in->next < in->end && *in->next == initial;

	in->next += found;
	return found;
}

/* The length of a string, an array or a map, which is never more than the bytes that are left. */
static inline u64 get_length(struct input *in, enum cbor_major major)
{
	const struct cbor_head head = get_head(in);

	if (unlikely(cbor_major(head.initial) != major ||
		     head.argument > (u64)(in->end - in->next)))
		input_fail(in, "a value of another kind or length");
	return head.argument;
}

static inline const u8 *get_string(struct input *in, enum cbor_major major, u64 *length)
{
	*length = get_length(in, major);
	in->next += *length;
	return in->next - *length;
}

void get_array_of(struct input *in, u64 length);
u64 get_below(struct input *in, u64 limit);
bool get_bool(struct input *in);
/* Text or bytes. */
const char *get_name(struct input *in, u64 *length);
/* The same, copied into the arena with a NUL. It may hold none of its own. */
const char *get_c_name(struct input *in);
void skip_item(struct input *in);

typedef VEC(const u8 *) item_list;

/* Passes over an array, which may be open, and gives where each of its items starts. */
item_list get_items(struct input *in);

#endif
