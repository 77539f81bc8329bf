// SPDX-License-Identifier: MIT
/* The harness itself: it must find a fault that is one instruction wide. */
#include <sys/mman.h>

#include "base/atomic.h"
#include "kselftest_harness.h"
#include "lib/stepper.h"

struct pair {
	int first;
	int second;
	int torn;
};

static void clear(void *arg)
{
	struct pair *pair = arg;

	pair->first = pair->second = 0;
}

static void store_both(void *arg)
{
	struct pair *pair = arg;

	step_begin();
	store_release(&pair->first, 1);
	store_release(&pair->second, 1);
	step_end();
}

static const char *count_torn(void *arg, bool finished)
{
	struct pair *pair = arg;

	pair->torn += pair->first != pair->second;
	return finished && !pair->second ? "finished early" : NULL;
}

static const char *refuse_torn(void *arg, bool finished)
{
	struct pair *pair = arg;

	return !finished && pair->first != pair->second ? "torn, as this test expects" : NULL;
}

static u64 fingerprint(void *arg)
{
	const struct pair *pair = arg;

	return pair->first + 2 * pair->second;
}

TEST(finds_the_step_between_two_stores)
{
	struct pair *pair = mmap(NULL, sizeof(*pair), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct step_test test = { .prepare = clear, .victim = store_both, .arg = pair };

	ASSERT_NE(MAP_FAILED, pair);
	test.check = count_torn;
	EXPECT_LT(2, step_kill_everywhere(&test));
	EXPECT_LT(0, pair->torn);
	pair->torn = 0;
	test.fingerprint = fingerprint;
	EXPECT_LT(2, step_kill_everywhere(&test));
	EXPECT_EQ(1, pair->torn);
	test.check = refuse_torn;
	EXPECT_EQ(-1, step_kill_everywhere(&test));
}

TEST_HARNESS_MAIN
