// SPDX-License-Identifier: MIT
/* Under a policy that denies executable memory, as systemd's MemoryDenyWriteExecute does. */
#include "kselftest_harness.h"

#include "jit/jit.h"
#include "lib/child.h"
#include "lib/command.h"
#include "run/run.h"

TEST(the_error_says_why)
{
	struct klo_task *task;
	struct jit *jit;

	ASSERT_EQ(0, run_open(&(struct run_options){}, &task));
	child_deny_executable_memory();
	EXPECT_EQ(-EOPNOTSUPP, jit_open(task, jit_host(), &(struct jit_hooks){}, &jit));
	EXPECT_STREQ("executable memory is denied: Operation not permitted", task->error.message);
	task_detach(task);
}

TEST(scripts_still_run)
{
	const char *const argv[] = { command_klosure(), "eval", "print(await submit(|| 6 * 7));",
				     NULL };
	struct command_result result;
	struct arena arena = {};

	child_deny_executable_memory();
	result = command_run(&arena, &(struct command){ .argv = argv, .timeout_s = 60 });
	EXPECT_STREQ("42\n", result.out);
	EXPECT_EQ(0, result.status);
	arena_free(&arena);
}

TEST_HARNESS_MAIN
