/* SPDX-License-Identifier: MIT */
/*
 * Hashing. A table whose keys may come from outside uses the run's secret seed, so that nobody can
 * choose keys which collide.
 *
 * Text and records are first reduced to one word. They are the coefficients of a polynomial over
 * the prime 2^61 - 1, which is evaluated at a secret point. Two different keys of n bytes are
 * different polynomials, and so give one word under at most n / 16 + 3 of each 2^60 seeds, however
 * they were chosen. hash_word() then spreads a word over 64 bits.
 */
#ifndef KLO_BASE_HASH_H
#define KLO_BASE_HASH_H

#include "base/base.h"

#define HASH_PRIME (BIT(61) - 1)
#define HASH_LIMB_BITS 56
#define HASH_LIMB_MASK (BIT(HASH_LIMB_BITS) - 1)
/* A state that is not 0, so that leading zeros count. */
#define HASH_START 1

struct hash_seed {
	u64 offset;
	u64 factors[2]; /* odd */
	u64 point[3];	/* below 2^60, which keeps a state below 2^63 with no full reduction */
};

/* From the kernel, or from KLOSURE_DEBUG=hash-seed=N. Returns 0 or a negative errno. */
int hash_seed_draw(struct hash_seed *seed);

/*
 * The last step is multiply-shift hashing, under which two different words agree in their top n
 * bits for at most 2 of each 2^n factors. The folded product before it breaks up arithmetic
 * progressions, which multiplying alone keeps, and which linear probing suffers from.
 */
static inline u64 hash_word(const struct hash_seed *seed, u64 word)
{
	const u64 x = word ^ seed->offset, factor = seed->factors[0];

	/* Given both halves of one product, GCC passes them through the stack. */
	return (x * factor ^ (u64)((unsigned __int128)x * factor >> 64)) * seed->factors[1];
}

/* Takes in three coefficients, each below 2^56. */
static inline u64 hash_add_three(const struct hash_seed *seed, u64 state, u64 first, u64 second,
				 u64 third)
{
	const unsigned __int128 sum = (unsigned __int128)(state + first) * seed->point[0] +
				      (unsigned __int128)second * seed->point[1] +
				      (unsigned __int128)third * seed->point[2];

	return ((u64)sum & HASH_PRIME) + (u64)(sum >> 61);
}

static inline u64 hash_add_limbs(const struct hash_seed *seed, u64 state, u64 first, u64 second)
{
	return hash_add_three(seed, state, first, second, 0);
}

static inline u64 hash_add_two_words(const struct hash_seed *seed, u64 state, u64 first, u64 second)
{
	return hash_add_three(seed, state, first & HASH_LIMB_MASK, second & HASH_LIMB_MASK,
			      first >> HASH_LIMB_BITS | (second & ~HASH_LIMB_MASK) >> 8);
}

static inline u64 hash_add_word(const struct hash_seed *seed, u64 state, u64 word)
{
	return hash_add_limbs(seed, state, word >> 32, (u32)word);
}

/*
 * Takes in 8 bytes or more, but not their number. The last words overlap the ones before. The others
 * lie as a copy would have stored them, so that a key which has just been made loads with no stall.
 */
static inline u64 hash_add_bytes(const struct hash_seed *seed, u64 state, const char *bytes,
				 size_t length)
{
	const char *last = bytes + length - min(length, 2 * sizeof(u64));

	for (const char *at = bytes; at < last; at += 2 * sizeof(u64))
		state = hash_add_two_words(seed, state, word_at(at), word_at(at + sizeof(u64)));
	return hash_add_two_words(seed, state, word_at(last),
				  word_at(bytes + length - sizeof(u64)));
}

/* Fewer than 8 bytes as one word, with the first of them lowest. */
static inline u64 short_text_word(const char *bytes, size_t length)
{
	u64 word = 0;

	while (length)
		word = word << 8 | (u8)bytes[--length];
	return word;
}

/* Takes in text of any length, and where it ends. */
static inline u64 hash_add_text(const struct hash_seed *seed, u64 state, const char *bytes,
				size_t length)
{
	if (length < sizeof(u64))
		return hash_add_limbs(seed, state, length, short_text_word(bytes, length));
	return hash_add_bytes(seed, hash_add_limbs(seed, state, length, 0), bytes, length);
}

/* Ends a state for a table that takes the low bits, which hash_word() mixes least. */
static inline u64 hash_finish(const struct hash_seed *seed, u64 state)
{
	return __builtin_bswap64(hash_word(seed, state));
}

static inline u64 hash_of_text(const struct hash_seed *seed, const char *bytes, size_t length)
{
	return hash_finish(seed, hash_add_text(seed, HASH_START, bytes, length));
}

/* FNV-1a with its high half folded in. It has no seed: for checksums and the host's own names. */
static inline u64 hash_name(const char *bytes, size_t length)
{
	u64 hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (u8)bytes[i]) * 0x100000001b3;
	return hash ^ hash >> 32;
}

#endif
