/* SPDX-License-Identifier: MIT */
/* Comparing and hashing keys. A key's type has a bounded depth, so these recurse and never fail. */
#ifndef KLO_VALUE_TREE_KEY_H
#define KLO_VALUE_TREE_KEY_H

#include "base/hash.h"
#include "heap/type.h"

/* Below, at or above 0. Structs go field by field, and enums by variant and then by field. */
int key_compare(const struct klo_type *type, u64 a, u64 b);

/* A word that is never lower for a higher key, and that tells most keys apart. */
u64 key_prefix(const struct klo_type *type, u64 key);

/* Takes the key into a state of base/hash.h. Keys that are equal, as 1.0 and 1.00 are, hash alike. */
u64 key_hash(const struct hash_seed *seed, u64 state, const struct klo_type *type, u64 key);

#endif
