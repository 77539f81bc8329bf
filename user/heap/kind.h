/* SPDX-License-Identifier: MIT */
/* The one table of kinds. */
#ifndef KLO_HEAP_KIND_H
#define KLO_HEAP_KIND_H

#include <linux/klosure.h>

#include "base/base.h"

enum kind_flags {
	KIND_VALID = 1 << 0,
	KIND_COUNTED = 1 << 1,
	KIND_INTEGER = 1 << 2,
	KIND_SIGNED = 1 << 3,
	KIND_FLOAT = 1 << 4,
	KIND_NULLABLE = 1 << 5,
	KIND_LOCAL = 1 << 6,	 /* never crosses to another task */
	KIND_PRIMITIVE = 1 << 7, /* says all of its type, so only one type has it */
};

struct kind_info {
	u8 width;
	u8 flags;
	u8 nullable; /* the kind of T? */
	char name[13];
};

extern const struct kind_info kind_table[256];

/* In place of the kind of a member whose bytes lie within its owner. It has no flags and no width. */
#define KIND_IN_LINE KLO_KIND_SENTINEL

/* As a program spells it, where the kind says all: "int", "u8?", "str"; else "array", "struct". */
const char *kind_name(u8 kind);

/* Bytes of an array's element. */
static inline u32 kind_width(u8 kind)
{
	return kind_table[kind].width;
}

/* False for KLO_KIND_SENTINEL, and for codes that are free or reserved. */
static inline bool kind_is_valid(u8 kind)
{
	return kind_table[kind].flags & KIND_VALID;
}

/* Is a slot of this kind 0 or a pointer that holds a share? */
static inline bool kind_is_counted(u8 kind)
{
	return kind_table[kind].flags & KIND_COUNTED;
}

static inline bool kind_is_integer(u8 kind)
{
	return kind_table[kind].flags & KIND_INTEGER;
}

static inline bool kind_is_signed(u8 kind)
{
	return kind_table[kind].flags & KIND_SIGNED;
}

static inline bool kind_is_float(u8 kind)
{
	return kind_table[kind].flags & KIND_FLOAT;
}

static inline bool kind_is_nullable(u8 kind)
{
	return kind_table[kind].flags & KIND_NULLABLE;
}

static inline bool kind_is_primitive(u8 kind)
{
	return kind_table[kind].flags & KIND_PRIMITIVE;
}

/* The kind of T?, from that of T. */
static inline u8 kind_nullable(u8 kind)
{
	return kind_table[kind].nullable;
}

/* Is a T? that is not null a box around the T, and not the T itself? @kind is T's. */
static inline bool kind_needs_box(u8 kind)
{
	return !kind_is_counted(kind) || kind_is_nullable(kind);
}

/* Extends the sign of a signed kind. */
static inline s64 slot_to_int(u8 kind, u64 slot)
{
	u32 unused = 64 - 8 * kind_width(kind);

	return kind_is_signed(kind) ? (s64)(slot << unused) >> unused : (s64)slot;
}

/* Drops the bits above the kind's width. */
static inline u64 slot_from_int(u8 kind, s64 value)
{
	return (u64)value & (UINT64_MAX >> (64 - 8 * kind_width(kind)));
}

#endif
