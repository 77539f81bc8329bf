/* SPDX-License-Identifier: MIT */
/* Comparing and hashing keys. A key's type has a bounded depth, so these recurse and never fail. */
#ifndef KLO_VALUE_TREE_KEY_H
#define KLO_VALUE_TREE_KEY_H

#include "base/hash.h"
#include "sync/read.h"

/* Below, at or above 0. Structs go field by field, and enums by variant and then by field. */
int key_compare(const struct klo_type *type, u64 a, u64 b);

/* A word that is never lower for a higher key, and that tells most keys apart. */
u64 key_prefix(const struct klo_type *type, u64 key);

/* Takes the key into a state of base/hash.h. Keys that are equal, as 1.0 and 1.00 are, hash alike. */
u64 key_hash(const struct hash_seed *seed, u64 state, const struct klo_type *type, u64 key);

/* A key that a read with no lock looks for. */
struct sought {
	const struct klo_type *type;
	u64 key;
	/* Of a string, which need not be in the heap, and then has no @key; otherwise NULL. */
	const char *text;
	size_t length;
};

static inline struct sought sought_key(const struct klo_type *type, u64 key)
{
	const struct string *string = (const struct string *)key;

	if (type->kind != KLO_KIND_STRING)
		return (struct sought){ type, key, NULL, 0 };
	return (struct sought){ type, key, string->bytes, string->length };
}

/*
 * key_compare() of a counted key that @read has just loaded, and @sought. Returns false if the read
 * is stale, and otherwise it is following something else. A task may stay parked if @sought is text
 * of at most READ_REACH bytes.
 */
bool key_peek_order(const struct read *read, u64 stored, const struct sought *sought, int *order);

#endif
