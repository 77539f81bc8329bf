/* SPDX-License-Identifier: MIT */
/*
 * The heads of CBOR items (RFC 8949, section 3), which are all that a reader or a writer needs when
 * types say what comes next. Debian has libcbor only as a shared library, and the command and static
 * hosts cannot link that. Private to user/save.
 */
#ifndef KLO_SAVE_CBOR_H
#define KLO_SAVE_CBOR_H

#include <endian.h>
#include <string.h>

#include "base/base.h"

enum cbor_major {
	CBOR_UNSIGNED,
	CBOR_NEGATIVE, /* the number is -1 - argument */
	CBOR_BYTES,
	CBOR_TEXT,
	CBOR_ARRAY,
	CBOR_MAP,
	CBOR_TAG,
	CBOR_SIMPLE,
};

#define CBOR_INITIAL(major, info) ((u8)((major) << 5 | (info)))

/* An initial byte's low five bits: below this they are the argument, and from it up give its size. */
#define CBOR_ONE_BYTE 24
#define CBOR_EIGHT_BYTES 27

#define CBOR_FALSE CBOR_INITIAL(CBOR_SIMPLE, 20)
#define CBOR_TRUE CBOR_INITIAL(CBOR_SIMPLE, 21)
#define CBOR_NULL CBOR_INITIAL(CBOR_SIMPLE, 22)
#define CBOR_FLOAT32 CBOR_INITIAL(CBOR_SIMPLE, 26)
#define CBOR_FLOAT64 CBOR_INITIAL(CBOR_SIMPLE, 27)
#define CBOR_UINT64 CBOR_INITIAL(CBOR_UNSIGNED, CBOR_EIGHT_BYTES)
/* An array of no stated length, and its end. */
#define CBOR_OPEN_ARRAY CBOR_INITIAL(CBOR_ARRAY, 31)
#define CBOR_BREAK CBOR_INITIAL(CBOR_SIMPLE, 31)

/* Each call here may touch this many bytes, however few of them the head has. */
#define CBOR_HEAD_MAX 9

struct cbor_head {
	u64 argument;
	u8 initial;
};

static inline enum cbor_major cbor_major(u8 initial)
{
	return initial >> 5;
}

/* For an @initial that is followed by its argument. Returns the head's end. */
static inline u8 *cbor_encode_sized(u8 *out, u8 initial, u64 argument)
{
	const unsigned int size = 1U << (initial & 3);
	const u64 bytes = htobe64(argument << (64 - 8 * size));

	*out = initial;
	memcpy(out + 1, &bytes, sizeof(bytes));
	return out + 1 + size;
}

/* In the shortest form. */
static inline u8 *cbor_encode(u8 *out, enum cbor_major major, u64 argument)
{
	const u8 info = CBOR_ONE_BYTE + (argument > UINT8_MAX) + (argument > UINT16_MAX) +
			(argument > UINT32_MAX);

	if (argument >= CBOR_ONE_BYTE)
		return cbor_encode_sized(out, CBOR_INITIAL(major, info), argument);
	*out = CBOR_INITIAL(major, argument);
	return out + 1;
}

/* Returns the head's end, or NULL for one with no argument: an open array, or what is malformed. */
static inline const u8 *cbor_decode(const u8 *in, struct cbor_head *head)
{
	const unsigned int info = *in & 31, size = 1U << (info & 3);
	u64 bytes;

	*head = (struct cbor_head){ info, *in };
	if (info < CBOR_ONE_BYTE)
		return in + 1;
	memcpy(&bytes, in + 1, sizeof(bytes));
	head->argument = be64toh(bytes) >> (64 - 8 * size);
	return info <= CBOR_EIGHT_BYTES ? in + 1 + size : NULL;
}

#endif
