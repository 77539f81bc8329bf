// SPDX-License-Identifier: MIT
/* Under a policy that denies executable memory, as systemd's MemoryDenyWriteExecute does. */
#include "kselftest_harness.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "jit/jit.h"
#include "lib/command.h"
#include "run/run.h"

static int deny_executable_memory(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ?:
							prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
							      &(struct sock_fprog){ ARRAY_SIZE(filter), filter });
}

TEST(the_error_says_why)
{
	struct klo_task *task;
	struct jit *jit;

	ASSERT_EQ(0, run_open(&(struct run_options){}, &task));
	ASSERT_EQ(0, deny_executable_memory());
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

	ASSERT_EQ(0, deny_executable_memory());
	result = command_run(&arena, &(struct command){ .argv = argv, .timeout_s = 60 });
	EXPECT_STREQ("42\n", result.out);
	EXPECT_EQ(0, result.status);
	arena_free(&arena);
}

TEST_HARNESS_MAIN
