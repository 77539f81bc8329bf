// SPDX-License-Identifier: MIT
#include "expect.h"

TEST(every_code_has_its_own_name_and_errno)
{
	for (enum error_code code = ERROR_FAILED; code < ERROR_CODES; code++) {
		for (enum error_code other = ERROR_FAILED; other < code; other++)
			EXPECT_NE(error_errno(other), error_errno(code));
		EXPECT_EQ(code, error_from_name(error_name(code), strlen(error_name(code))));
	}
	EXPECT_EQ(ERROR_NONE, error_from_name("nul", 3));
}

TEST(a_message_can_grow_from_itself_to_any_length)
{
	struct klo_task *task = test_open(8 * MB);

	task_fail(task, ERROR_FAILED, "ab");
	for (int i = 0; i < 16; i++)
		task_fail(task, ERROR_FAILED, "%s%s", task->error.message, task->error.message);
	EXPECT_EQ(2U << 16, task->error.length);
	EXPECT_EQ(2U << 16, strspn(task->error.message, "ab"));
	test_close(task);
}

TEST(a_trace_keeps_its_ends_and_can_be_raised_again)
{
	struct klo_task *task = test_open(8 * MB);
	char saved[4096];

	task_fail_text(task, ERROR_CLOSED, "a\0b", 3);
	for (u32 line = 1; line <= 100; line++)
		task_trace_add(task, "f", "main.klo", line, 2, "f(); and more", 4);
	ASSERT_LE(task_error_save(task, NULL, 0), sizeof(saved));
	task_error_save(task, saved, sizeof(saved));
	task_fail_divide(task);
	EXPECT_EQ(0U, task->error.frame_count);

	EXPECT_EQ(-EPIPE, task_error_restore(task, saved));
	EXPECT_EQ(0, memcmp(task->error.message, "a\0b", 4));
	ASSERT_EQ(32U, task->error.frame_count);
	EXPECT_EQ(68U, task->error.omitted);
	EXPECT_EQ(16U, task->error.frames[15].line);
	EXPECT_EQ(85U, task->error.frames[16].line);
	EXPECT_STREQ("f();", task->error.frames[31].source_line);
	test_close(task);
}

TEST(a_poll_fails_on_a_cancel_or_a_deep_stack)
{
	struct klo_task *task = test_open(8 * MB);

	EXPECT_EQ(0, task_check(task));
	task_cancel(&test.heap, task);
	EXPECT_EQ(-ECANCELED, task_check(task));
	EXPECT_EQ(-ECANCELED, task_check(task));
	task_clear_cancel(task);
	EXPECT_EQ(0, task_check(task));
	task_set_stack_limit(task, (u64)__builtin_frame_address(0) + 64);
	EXPECT_EQ(-ELOOP, task_check(task));
	test_close(task);
}

TEST_HARNESS_MAIN
