/* SPDX-License-Identifier: MIT */
/*
 * What the writer and the reader of a saved run agree on. docs/saved-runs.md specifies the format,
 * and every later release must read what this one writes. Private to user/save.
 */
#ifndef KLO_SAVE_FORMAT_H
#define KLO_SAVE_FORMAT_H

#include "heap/kind.h"
#include "heap/type.h"
#include "save/cbor.h"

/* Each version has only added to the one before, so one reader serves them all. */
#define FORMAT_VERSION 2

/* The tag that marks CBOR, an open array, and the text that names the format. */
#define FORMAT_MAGIC           \
	"\xd9\xd9\xf7\x9f\x71" \
	"klosure saved run"
#define FORMAT_MAGIC_SIZE (sizeof(FORMAT_MAGIC) - 1)

/* The file's length, its checksum, and the end of the array. */
#define FORMAT_TRAILER_SIZE (2 * CBOR_HEAD_MAX + 1)

/* How a type that is not primitive is named in a file. A primitive has its kind's name. */
struct form_name {
	const char *name;
	u8 form;
	u8 kind; /* that of a nullable or an enum depends on its members */
	bool is_async;
	u8 members; /* 0 for any number */
};

/* NULL if there is none. */
const struct form_name *form_by_name(const char *name);
const struct form_name *form_of(const struct klo_type *type);

/* Cells, channels and broadcasts: all that can change, and all through which a cycle can pass. */
static inline bool type_is_reference(const struct klo_type *type)
{
	return type->kind == KLO_KIND_CELL || type->kind == KLO_KIND_CHANNEL ||
	       type->kind == KLO_KIND_BROADCAST;
}

/* Is a T? written as an array around the T? Otherwise a null T could not be told from no T. */
static inline bool nullable_is_wrapped(const struct klo_type *nullable)
{
	return type_member(nullable, 0)->form == TYPE_NULLABLE;
}

#endif
