// SPDX-License-Identifier: MIT
/* The harness itself: it must find a fault that is one instruction wide. */
#include "base/atomic.h"
#include "kselftest_harness.h"
#include "lib/child.h"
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

TEST(finds_the_step_between_two_stores)
{
	struct pair *pair = child_shared(sizeof(*pair));
	struct step_test test = { .prepare = clear, .victim = store_both, .arg = pair };

	setenv("KLOSURE_TEST_FULL", "1", 1);
	test.check = count_torn;
	EXPECT_LT(2, step_kill_everywhere(&test));
	EXPECT_LT(0, pair->torn);
	test.check = refuse_torn;
	EXPECT_EQ(-1, step_kill_everywhere(&test));
}

#define LAPS 30

struct laps {
	int done;
	bool seen[LAPS + 1];
};

static void run_laps(void *arg)
{
	struct laps *laps = arg;

	laps->done = 0;
	step_begin();
	for (int i = 1; i <= LAPS; i++)
		store_release(&laps->done, i);
	step_end();
}

static const char *note_lap(void *arg, bool finished __attribute__((__unused__)))
{
	struct laps *laps = arg;

	laps->seen[laps->done] = true;
	return NULL;
}

TEST(reaches_each_round_of_a_loop)
{
	struct laps *laps = child_shared(sizeof(*laps));

	setenv("KLOSURE_TEST_FULL", "1", 1);
	EXPECT_LT(LAPS, step_kill_everywhere(&(struct step_test){
				.victim = run_laps, .check = note_lap, .arg = laps }));
	for (int i = 0; i <= LAPS; i++)
		EXPECT_TRUE(laps->seen[i]);
}

TEST_HARNESS_MAIN
