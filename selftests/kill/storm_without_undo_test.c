// SPDX-License-Identifier: MIT
/* The storm must fail where recovery drops a dead task's log. build.mk links it so. */
#include "kill/storm.h"
#include "kselftest_harness.h"
#include "sync/log.h"

bool forget_log(struct klo_task *task, struct sync_task *dead) __asm__("__wrap_log_recover");

bool forget_log(struct klo_task *task, struct sync_task *dead)
{
	const bool had_entries = dead->undo_top != dead->undo_base;

	(void)task;
	log_reset(dead);
	return had_entries;
}

TEST(the_storm_finds_it)
{
	const char *fault = storm_run(3000);

	ASSERT_NE(NULL, fault);
	TH_LOG("%s", fault);
	EXPECT_STRNE("no kill fell inside a block", fault);
}

TEST_HARNESS_MAIN
