// SPDX-License-Identifier: MIT
/* Native closures and the three ways to call, with no script. */
#include "api/host.h"

#include "kselftest_harness.h"

HOST_FIXTURE(natives)

/* Adds step * argument to a cell. */
static int tally(struct klo_task *own, struct klo_frame *frame)
{
	int64_t amount = klo_as_int(frame->captures[0]) * klo_as_int(frame->args[0]), total = 0;
	int err = klo_cell_add(own, frame->captures[1], amount, &total);

	frame->result = klo_int(total);
	return err;
}

static struct klo_value new_tally(int64_t step, struct klo_value cell)
{
	static const struct klo_function *function;
	struct klo_value closure;

	if (!function)
		must(klo_register(task,
				  &(struct klo_native){ "tally", "fn(int) -> int",
							"|step: int, total: cell<int>|", tally,
							NULL },
				  &function));
	must(klo_closure_new(task, function, (struct klo_value[]){ klo_int(step), cell }, 2,
			     &closure));
	return closure;
}

static struct klo_value plain(const char *name, const char *signature,
			      int (*body)(struct klo_task *, struct klo_frame *), void *data)
{
	const struct klo_function *function;
	struct klo_value closure;

	must(klo_register(task, &(struct klo_native){ name, signature, NULL, body, data },
			  &function));
	must(klo_closure_new(task, function, NULL, 0, &closure));
	return closure;
}

static int echo(struct klo_task *own, struct klo_frame *frame)
{
	(void)own;
	frame->result = frame->args[0];
	return 0;
}

static int own_pid(struct klo_task *own, struct klo_frame *frame)
{
	(void)own;
	frame->result = klo_int(getpid());
	return 0;
}

static int die(struct klo_task *own, struct klo_frame *frame)
{
	(void)own;
	(void)frame;
	return raise(SIGKILL);
}

static int wait_for_message(struct klo_task *own, struct klo_frame *frame)
{
	return klo_recv(own, *(struct klo_value *)frame->data, NULL, KLO_FOREVER);
}

enum misdeed {
	FAILS,
	RETURNS_ERRNO,
	WRONG_RESULT,
	RELEASES_LENT,
	LEAVES_BLOCK,
	ENDS_OUTER_BLOCK
};

static int misbehave(struct klo_task *own, struct klo_frame *frame)
{
	struct klo_value cell = frame->args[1];

	switch (klo_as_int(frame->args[0])) {
	case FAILS:
		return klo_hold(own, klo_str("dropped"), &frame->result) ?:
									   klo_fail(own, "no %d", 7);
	case RETURNS_ERRNO:
		return -EACCES;
	case WRONG_RESULT:
		return klo_hold(own, klo_str("text"), &frame->result);
	case RELEASES_LENT:
		return klo_release(own, cell);
	case LEAVES_BLOCK:
		return klo_begin(own, &cell, 1, KLO_FOREVER) ?: klo_cell_add(own, cell, 1, NULL);
	default:
		return klo_commit(own);
	}
}

TEST_F(natives, a_closure_is_called_in_each_way_and_looked_into)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(0)), closure = new_tally(10, cell);
	struct klo_context *context = klo_context_of(task);
	struct klo_closure_info info;
	struct klo_callable *callable;
	struct klo_value result;
	const char *name;

	must(klo_call(task, closure, (struct klo_value[]){ klo_int(1) }, 1, &result));
	EXPECT_EQ(10, klo_as_int(result));
	must(klo_bind(task, closure, type("fn(int) -> int"), &callable));
	must(klo_invoke(task, callable, (uint64_t[]){ 2 }, &result));
	EXPECT_EQ(30, klo_as_int(result));
	must(klo_unbind(task, callable));
	must(klo_context_push(context, KLO_ANY_TYPE, closure));
	must(klo_context_push(context, KLO_ANY_TYPE, klo_int(3)));
	must(klo_context_push(context, KLO_ANY_TYPE, klo_int(1)));
	must(klo_call_value(context));
	must(klo_context_pop(context, &result));
	EXPECT_EQ(60, klo_as_int(result));
	EXPECT_EQ(0U, context->sp);

	must(klo_closure_inspect(task, closure, &info));
	EXPECT_STREQ("tally", info.name);
	EXPECT_TRUE(info.body == KLO_BODY_NATIVE && info.arity == 1 && info.capture_count == 2);
	must(klo_capture(task, closure, 1, &name, &result));
	EXPECT_STREQ("total", name);
	EXPECT_EQ(60, int_in(result));
	EXPECT_EQ(-ERANGE, klo_capture(task, closure, 2, NULL, NULL));
}

TEST_F(natives, a_call_that_cannot_be_made_says_why)
{
	struct klo_value closure = new_tally(1, new_cell("cell<int>", klo_int(0))),
			 text = klo_str("x");
	struct klo_callable *callable;

	EXPECT_ERROR(EPROTOTYPE, "takes 1 argument, not 0", klo_call(task, closure, NULL, 0, NULL));
	EXPECT_ERROR(EPROTOTYPE, "argument 1 of 'tally': expected int, found str",
		     klo_call(task, closure, &text, 1, NULL));
	EXPECT_ERROR(EPROTOTYPE, "found str", klo_call(task, text, NULL, 0, NULL));
	EXPECT_ERROR(EPROTOTYPE, "found fn(int) -> int",
		     klo_bind(task, closure, type("fn(int)"), &callable));
	EXPECT_ERROR(EPROTOTYPE, "takes no arguments", klo_submit(task, closure, &text));
	EXPECT_ERROR(
		EPROTOTYPE, "not a signature",
		klo_register(task, &(struct klo_native){ "f", "int", NULL, echo, NULL }, NULL));
}

TEST_F(natives, the_context_goes_by_kinds_and_pops_on_every_path)
{
	static const uint8_t bad_kinds[] = { KLO_KIND_SENTINEL, 99, KLO_KIND_FLOAT64 };
	struct klo_value closure = plain("echo", "fn(int?) -> int?", echo, NULL), result;
	struct klo_context *context = klo_context_of(task);
	struct klo_closure_info info;

	must(klo_closure_inspect(task, closure, &info));
	must(klo_context_push(context, KLO_ANY_TYPE,
			      klo_scalar(KLO_KIND_UINT64, info.function_id)));
	must(klo_context_push(context, type("int?"), klo_int(0)));
	must(klo_context_push(context, KLO_ANY_TYPE, klo_int(1)));
	must(klo_call_value(context));
	must(klo_context_pop(context, &result));
	EXPECT_EQ(1, klo_equal(task, result, klo_int(0)));

	for (size_t i = 0; i < ARRAY_SIZE(bad_kinds); i++) {
		must(klo_context_push(context, KLO_ANY_TYPE, closure));
		context->stack[context->sp] = 4096;
		context->stack_kinds[context->sp++] = bad_kinds[i];
		must(klo_context_push(context, KLO_ANY_TYPE, klo_int(1)));
		EXPECT_ERROR(EPROTOTYPE, "argument 1", klo_call_value(context));
		EXPECT_EQ(0U, context->sp);
	}
	EXPECT_EQ(-EINVAL, klo_context_pop(context, &result));
	for (int i = 0; i < KLO_CONTEXT_SLOTS; i++)
		must(klo_context_push(context, KLO_ANY_TYPE, klo_str("filler")));
	EXPECT_EQ(-E2BIG, klo_context_push(context, KLO_ANY_TYPE, klo_int(0)));
	while (context->sp)
		must(klo_context_pop(context, NULL));
}

TEST_F(natives, misdeeds_are_errors_that_leave_nothing_behind)
{
	static const char *const messages[] = { "no 7",
						"returned -13",
						"expected (), found str",
						"not the caller's own",
						"with a lock held",
						"no lock block open" };
	struct klo_value closure = plain("misbehave", "fn(int, cell<int>)", misbehave, NULL);
	struct klo_value cell = new_cell("cell<int>", klo_int(0));

	must(klo_begin(task, &cell, 1, KLO_FOREVER));
	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		EXPECT_GT(0, klo_call(task, closure, (struct klo_value[]){ klo_int(i), cell }, 2,
				      NULL));
		EXPECT_TRUE(said(messages[i]));
	}
	must(klo_commit(task));
	EXPECT_EQ(0, int_in(cell));
}

TEST_F(natives, jobs_run_in_workers_and_on_threads)
{
	struct klo_value channel = new_channel("chan<int>", 1), job, result;
	struct klo_value where = plain("pid", "fn() -> int", own_pid, NULL);
	struct klo_value fatal = plain("die", "fn()", die, NULL);
	struct klo_value waiter = plain("wait", "fn()", wait_for_message, &channel);

	must(klo_start_workers(task, 1));
	must(klo_submit(task, fatal, &job));
	EXPECT_EQ(-EOWNERDEAD, klo_await(task, job, NULL, KLO_FOREVER));
	must(klo_submit(task, where, &job));
	must(klo_await(task, job, &result, KLO_FOREVER));
	EXPECT_NE(getpid(), klo_as_int(result));
	must(klo_spawn(task, where, &job));
	must(klo_await(task, job, &result, KLO_FOREVER));
	EXPECT_EQ(getpid(), klo_as_int(result));

	must(klo_spawn(task, waiter, &job));
	EXPECT_EQ(-EAGAIN, klo_await(task, job, NULL, 0));
	EXPECT_EQ(-ETIMEDOUT, klo_await(task, job, NULL, MS));
	must(klo_cancel(task, job));
	EXPECT_EQ(-ECANCELED, klo_await(task, job, NULL, KLO_FOREVER));
	must(klo_collect(task));
}

TEST_HARNESS_MAIN
