// SPDX-License-Identifier: MIT
#include "base/hash.h"

#include <errno.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/debug.h"

static void repeat_seed(struct hash_seed *seed, u64 number)
{
	static const struct hash_seed digits_of_pi = {
		.offset = 0x243f6a8885a308d3,
		.factors = { 0x13198a2e03707345, 0xa4093822299f31d1 },
	};
	u64 *words = (u64 *)seed;

	for (size_t i = 0; i < sizeof(*seed) / sizeof(u64); i++)
		words[i] = number = hash_word(&digits_of_pi, number);
}

/*
 * GRND_INSECURE gives the same bytes as any other read once the kernel's pool is ready, and does
 * not hang a program that starts earlier in a boot. The C library's wrapper is a cancellation point.
 */
int hash_seed_draw(struct hash_seed *seed)
{
	const u64 chosen = debug_value("hash-seed");

	if (chosen)
		repeat_seed(seed, chosen);
	else if (syscall(SYS_getrandom, seed, sizeof(*seed), GRND_INSECURE) < 0)
		return -errno;
	for (size_t i = 0; i < ARRAY_SIZE(seed->factors); i++)
		seed->factors[i] |= 1;
	for (size_t i = 0; i < ARRAY_SIZE(seed->point); i++)
		seed->point[i] >>= 4;
	return 0;
}
