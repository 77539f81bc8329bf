/* SPDX-License-Identifier: MIT */
/* Comparing and hashing keys. A key's type has a bounded depth, so these recurse and never fail. */
#ifndef KLO_VALUE_TREE_KEY_H
#define KLO_VALUE_TREE_KEY_H

#include "base/hash.h"
#include "sync/read.h"
#include "value/string.h"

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

/* Texts of 8 bytes up to this many are compared in line. */
#define KEY_IN_LINE_MAX 64

/* The same, for a key that is likely to be equal. Gives 0 if it is, READ_MISSING or READ_STALE. */
static __always_inline int key_peek_match(const struct read *read, u64 stored,
					  const struct sought *sought)
{
	const struct string *string = (const struct string *)stored;
	const size_t last = sought->length - sizeof(u64);
	u64 difference, word;
	int order;

	if (stored == sought->key)
		return 0;
	if (unlikely(!sought->text || last > KEY_IN_LINE_MAX - sizeof(u64))) {
		/* Copies, so that the caller's own can stay in registers. */
		const struct read same_read = *read;
		const struct sought same_sought = *sought;

		if (!key_peek_order(&same_read, stored, &same_sought, &order))
			return READ_STALE;
		return order ? READ_MISSING : 0;
	}
	if (!read_follow(read, string))
		return READ_STALE;
	if (unlikely(peek_load(&string->length) != sought->length))
		return READ_MISSING;
	if (!read_holds(read))
		return READ_STALE;
	peek_bytes(&word, string->bytes + last, sizeof(word));
	difference = word ^ word_at(sought->text + last);
	for (size_t at = 0; at < last; at += sizeof(word)) {
		peek_bytes(&word, string->bytes + at, sizeof(word));
		difference |= word ^ word_at(sought->text + at);
	}
	return unlikely(difference) ? READ_MISSING : 0;
}

#endif
