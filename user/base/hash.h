/* SPDX-License-Identifier: MIT */
#ifndef KLO_BASE_HASH_H
#define KLO_BASE_HASH_H

#include "base/base.h"

/* FNV-1a with its high half folded in, for short names. The same in every process. */
static inline u64 hash_name(const char *bytes, size_t length)
{
	u64 hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (u8)bytes[i]) * 0x100000001b3;
	return hash ^ hash >> 32;
}

#endif
