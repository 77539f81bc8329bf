/* SPDX-License-Identifier: MIT */
/* A saved run's checksum: the 64-bit XXH3. Private to user/save. */
#ifndef KLO_SAVE_CHECKSUM_H
#define KLO_SAVE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

struct checksum;

/* NULL if memory has run out. checksum_free() takes NULL. */
struct checksum *checksum_new(void);
void checksum_add(struct checksum *checksum, const void *bytes, size_t size);
uint64_t checksum_value(const struct checksum *checksum);
void checksum_free(struct checksum *checksum);

uint64_t checksum_of(const void *bytes, size_t size);

#endif
