/* SPDX-License-Identifier: MIT */
/* The file that a save writes, which takes its name only once it is whole. Private to user/save. */
#ifndef KLO_SAVE_OUTPUT_H
#define KLO_SAVE_OUTPUT_H

#include <klosure.h>

#include "save/attempt.h"
#include "save/checksum.h"
#include "save/format.h"

struct output {
	struct attempt *attempt;
	const struct klo_save_options *options;
	u8 *buffer;
	u8 *next;
	u8 *end; /* CBOR_HEAD_MAX before that of the buffer */
	u64 written;
	struct checksum *checksum;

	const char *path;
	const char *name; /* in @directory */
	const char *temporary_name;
	bool has_temporary_name;
	int directory;
	int fd;
};

/* Call this first, and output_close() last, whatever comes between. */
void output_init(struct output *out, struct attempt *attempt,
		 const struct klo_save_options *options);
void output_open(struct output *out, const char *path);
/* Adds the trailer, and makes the file durable under its name. */
void output_commit(struct output *out);
void output_close(struct output *out);

/* These may park the task. */
void output_flush(struct output *out);
void output_raw(struct output *out, const void *bytes, size_t size);

static inline u8 *output_room(struct output *out)
{
	if (unlikely(out->next >= out->end))
		output_flush(out);
	return out->next;
}

static inline void put_head(struct output *out, enum cbor_major major, u64 argument)
{
	out->next = cbor_encode(output_room(out), major, argument);
}

static inline void put_sized(struct output *out, u8 initial, u64 argument)
{
	out->next = cbor_encode_sized(output_room(out), initial, argument);
}

static inline void put_initial(struct output *out, u8 initial)
{
	*output_room(out) = initial;
	out->next++;
}

static inline void put_unsigned(struct output *out, u64 number)
{
	put_head(out, CBOR_UNSIGNED, number);
}

static inline void put_bool(struct output *out, bool truth)
{
	put_initial(out, truth ? CBOR_TRUE : CBOR_FALSE);
}

/* @major is CBOR_BYTES or CBOR_TEXT. */
static inline void put_string(struct output *out, enum cbor_major major, const void *bytes,
			      size_t size)
{
	put_head(out, major, size);
	output_raw(out, bytes, size);
}

/* As text if it is UTF-8, which a path or a name from C need not be. */
void put_name(struct output *out, const char *name, size_t length);

static inline void put_c_name(struct output *out, const char *name)
{
	put_name(out, name, strlen(name));
}

#endif
