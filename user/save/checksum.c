// SPDX-License-Identifier: MIT
/*
 * xxHash is compiled in line, so that a static host has no further library to name. It has this
 * file to itself because it spells attributes with words that base.h defines.
 */
#undef fallthrough
#undef noinline
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "save/checksum.h"

struct checksum *checksum_new(void)
{
	XXH3_state_t *state = XXH3_createState();

	if (state)
		XXH3_64bits_reset(state);
	return (struct checksum *)state;
}

void checksum_add(struct checksum *checksum, const void *bytes, size_t size)
{
	XXH3_64bits_update((XXH3_state_t *)checksum, bytes, size);
}

uint64_t checksum_value(const struct checksum *checksum)
{
	return XXH3_64bits_digest((const XXH3_state_t *)checksum);
}

void checksum_free(struct checksum *checksum)
{
	XXH3_freeState((XXH3_state_t *)checksum);
}

uint64_t checksum_of(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}
