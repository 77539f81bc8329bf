// SPDX-License-Identifier: MIT
/*
 * random() and random_float(). The generator is SplitMix64: a counter that is scrambled. It passes
 * the usual statistical tests, but one of its numbers gives away the rest.
 */
#include <string.h>

#include "base/hash.h"
#include "run/layout.h"
#include "value/builtin.h"
#include "value/number.h"

/* Each task starts at a point of its own, so threads and forked workers never repeat each other. */
static noinline __cold int seed_task(struct klo_task *task)
{
	struct hash_seed seed;
	const int err = hash_seed_draw(&seed);

	if (err)
		return task_fail(task, ERROR_SYSTEM, "cannot get random bytes: %s", strerror(-err));
	/* KLOSURE_DEBUG can make the seed the same for all. */
	run_task(task)->random = seed.offset + task->id.slot;
	return 0;
}

static inline int need_seed(struct klo_task *task)
{
	return likely(run_task(task)->random) ? 0 : seed_task(task);
}

static inline u64 next_word(struct klo_task *task)
{
	u64 word = run_task(task)->random += 0x9e3779b97f4a7c15;

	word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
	word = (word ^ word >> 27) * 0x94d049bb133111eb;
	return word ^ word >> 31;
}

/*
 * The result is the high half of a word times the bound. To give each result equally many words,
 * the 2^64 % bound lowest low halves are drawn again. Only a low half under the bound can be one.
 */
DEFINE_BUILTIN(builtin_random)
{
	const int err = (s64)a > 0 ?
				need_seed(task) :
				task_fail(task, ERROR_OUT_OF_RANGE,
					  "`random` needs a bound of 1 or more, not %ld", (s64)a);
	unsigned __int128 product;

	if (unlikely(err))
		return result_status(err);
	do
		product = (unsigned __int128)next_word(task) * a;
	while (unlikely((u64)product < a) && (u64)product < -a % a);
	return result_value(product >> 64);
}

DEFINE_BUILTIN(builtin_random_float)
{
	const int err = need_seed(task);

	if (unlikely(err))
		return result_status(err);
	return result_value(
		slot_from_double(KLO_KIND_FLOAT64, (double)(next_word(task) >> 11) * 0x1p-53));
}
