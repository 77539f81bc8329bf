// SPDX-License-Identifier: MIT
#include "kill/storm.h"
#include "kill/survivor.h"
#include "kselftest_harness.h"

FIXTURE(storm)
{
	int kills;
};

FIXTURE_SETUP(storm)
{
	self->kills = test_is_full() ? 100000 : 1000;
}

FIXTURE_TEARDOWN(storm)
{
	(void)self;
	(void)_metadata;
}

KILL_TEST(storm, the_total_holds_and_memory_stays_flat)
{
	const char *fault = storm_run(self->kills);

	EXPECT_STREQ("", fault ?: "");
}

TEST_HARNESS_MAIN
