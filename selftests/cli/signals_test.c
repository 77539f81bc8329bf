// SPDX-License-Identifier: MIT
/* SIGINT and SIGTERM end a program cleanly. A shell cannot test the first on a background job. */
#include <fcntl.h>
#include <signal.h>

#include "kselftest_harness.h"
#include "lib/child.h"
#include "lib/command.h"

FIXTURE(signals)
{
	char directory[32];
	FILE *out;
	pid_t pid;
};

FIXTURE_VARIANT(signals)
{
	int signal;
	bool to_group;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(signals, terminal) { SIGINT, true };
FIXTURE_VARIANT_ADD(signals, kill) { SIGTERM, false };
FIXTURE_VARIANT_ADD(signals, service) { SIGTERM, true };
/* clang-format on */

FIXTURE_SETUP(signals)
{
	strcpy(self->directory, "/tmp/klosure-test-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
	setenv("KLOSURE_DIR", self->directory, 1);
}

FIXTURE_TEARDOWN(signals)
{
	char path[64];

	snprintf(path, sizeof(path), "%s/r", self->directory);
	unlink(path);
	EXPECT_EQ(0, rmdir(self->directory));
}

/* Both of its streams go to self->out. It leads a process group, which its workers share. */
static void start(FIXTURE_DATA(signals) * self, const char *option, const char *source)
{
	const char *command = command_klosure();
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		abort();
	self->pid = child_fork();
	if (!self->pid) {
		setpgid(0, 0);
		signal(SIGINT, SIG_DFL);
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		execl(command, command, "eval", "--workers=2", option, source, NULL);
		_exit(127);
	}
	close(ends[1]);
	self->out = fdopen(ends[0], "r");
}

static bool await_line(FILE *out, const char *wanted)
{
	char line[256];

	while (fgets(line, sizeof(line), out)) {
		if (!strcmp(line, wanted))
			return true;
	}
	return false;
}

static void interrupt(struct __test_metadata *_metadata, FIXTURE_DATA(signals) * self,
		      const FIXTURE_VARIANT(signals) * variant)
{
	int status;

	ASSERT_EQ(0, kill(variant->to_group ? -self->pid : self->pid, variant->signal));
	ASSERT_EQ(self->pid, waitpid(self->pid, &status, 0));
	EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == variant->signal);
}

TEST_F_TIMEOUT(signals, end_loops_and_waits_and_leave_the_run_in_order, 120)
{
	const char *argv[] = { command_klosure(), "stat", "r", NULL };
	struct arena arena = { 0 };
	const char *stat;

	start(self, "--name=r",
	      "let ready: chan<int> = chan(2);"
	      "var n = 0;"
	      "submit(|| { ready.send(1); while true {} });"
	      "spawn(|| { ready.send(1); while true { try { sleep_ms(99999); } catch e {} } });"
	      "ready.recv(); ready.recv();"
	      "lock n { n = 1; print(\"ready\"); while true {} }");
	ASSERT_TRUE(await_line(self->out, "ready\n"));
	interrupt(_metadata, self, variant);
	/* The pipe ends when the last worker has. */
	EXPECT_EQ(EOF, fgetc(self->out));
	stat = command_run(&arena, &(struct command){ .argv = argv, .timeout_s = 60 }).out;
	EXPECT_NE(NULL, strstr(stat, "0 members"));
	EXPECT_NE(NULL, strstr(stat, "deaths    0 tasks"));
	arena_free(&arena);
	fclose(self->out);
}

TEST_F_TIMEOUT(signals, end_a_task_that_is_stuck_on_a_full_pipe, 120)
{
	start(self, "--heap=64M",
	      "spawn(|| { print(f\"ready\\n{[0; 100000]}\"); }); while true { sleep_ms(1000); }");
	ASSERT_TRUE(await_line(self->out, "ready\n"));
	interrupt(_metadata, self, variant);
	EXPECT_FALSE(await_line(self->out, "ready\n"));
	fclose(self->out);
}

TEST_HARNESS_MAIN
