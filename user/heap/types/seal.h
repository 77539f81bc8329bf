/* SPDX-License-Identifier: MIT */
/*
 * A type never changes, and even code that trusts no object trusts the types. So each has a
 * checksum, by which whoever opens the file refuses damaged ones. Private to this folder.
 */
#ifndef KLO_HEAP_TYPES_SEAL_H
#define KLO_HEAP_TYPES_SEAL_H

#include "heap/heap.h"

/* Just before a type, in the type space. */
struct type_seal {
	u32 size; /* of the type with its variants, members and names */
	u32 checksum;
};

static inline struct type_seal *type_seal_of(const struct klo_type *type)
{
	return (struct type_seal *)type - 1;
}

/* For a finished type whose seal has its size. */
void type_seal(const struct klo_type *type);

/* Reads only the type table and the type space, whatever they hold. */
bool types_are_intact(const struct heap *heap);

#endif
