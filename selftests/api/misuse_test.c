// SPDX-License-Identifier: MIT
/* Mistakes that a host can make, and uses that are near to one. */
#include "api/host.h"

#include "kselftest_harness.h"

HOST_FIXTURE(misuse)

static const struct klo_function *
registered(const char *signature, int (*body)(struct klo_task *, struct klo_frame *), void *data)
{
	const struct klo_function *function;

	must(klo_register(task, &(struct klo_native){ "body", signature, NULL, body, data },
			  &function));
	return function;
}

static struct klo_value closure_of(const struct klo_function *function)
{
	struct klo_value closure;

	must(klo_closure_new(task, function, NULL, 0, &closure));
	return closure;
}

static struct klo_module *loaded(const char *source)
{
	struct klo_script *script;
	struct klo_module *module;

	must(klo_compile("misuse.klo", source, strlen(source), &script));
	must(klo_load(task, script, &module));
	klo_script_free(script);
	return module;
}

/* By klo_call() or by klo_invoke(), which goes another way. */
static int call_with_nothing(struct klo_value closure, bool bound, struct klo_value *result)
{
	struct klo_callable *callable;
	int err;

	if (!bound)
		return klo_call(task, closure, NULL, 0, result);
	must(klo_bind(task, closure, klo_type_of(task, closure), &callable));
	err = klo_invoke(task, callable, NULL, result);
	must(klo_unbind(task, callable));
	return err;
}

TEST_F(misuse, null_is_refused_where_something_is_needed)
{
	static const struct klo_handle_class nameless;
	struct klo_module *module = loaded("fn one() -> int { 1 }");
	struct klo_value value, handle;
	struct klo_task *other;
	void *pointer;

	EXPECT_ERROR(EINVAL, "the name is NULL", klo_publish(task, NULL, klo_int(1)));
	EXPECT_ERROR(EINVAL, "the name is NULL", klo_publish_once(task, NULL, klo_int(1), &value));
	EXPECT_ERROR(EINVAL, "the name is NULL", klo_lookup(task, NULL, KLO_ANY_TYPE, &value));
	EXPECT_ERROR(EINVAL, "the name is NULL", klo_unpublish(task, NULL));
	EXPECT_ERROR(EINVAL, "the name is NULL", klo_export(task, module, NULL, &value));
	EXPECT_ERROR(EINVAL, "the stream is NULL", klo_dump(task, module, KLO_DUMP_IR, NULL));
	EXPECT_ERROR(EINVAL, "the text is NULL", klo_decimal_new(task, NULL, &value));
	EXPECT_ERROR(EINVAL, "needs a name", klo_register(task, NULL, NULL));
	EXPECT_ERROR(EINVAL, "the watch is NULL", klo_watch_arm(task, NULL));
	EXPECT_ERROR(EINVAL, "the list of cells is NULL", klo_begin(task, NULL, 1, KLO_FOREVER));
	EXPECT_ERROR(EINVAL, "is NULL", klo_buffer_new(task, type("[u8]"), 1, NULL, &pointer));
	EXPECT_ERROR(EINVAL, "no enum klo_engine", klo_use_engine(task, 7));
	must(klo_handle_new(task, &nameless, NULL, &handle));
	EXPECT_ERROR(EINVAL, "the class is NULL", klo_handle_get(task, handle, NULL, &pointer));
	EXPECT_EQ(-EINVAL, klo_attach(NULL, &other));
	EXPECT_EQ(-EINVAL, klo_rejoin(NULL, &other));
	EXPECT_EQ(NULL, klo_run_of(NULL));
	must(klo_release(task, handle));
	klo_module_release(task, module);
}

TEST_F(misuse, a_released_module_is_not_taken_for_the_next)
{
	struct klo_module *first = loaded("fn one() -> int { 1 }"), *second;
	struct klo_value closure;

	klo_module_release(task, first);
	second = loaded("fn one() -> int { 2 }");
	EXPECT_ERROR(EINVAL, "released", klo_export(task, first, "one", &closure));
	klo_module_release(task, first);
	EXPECT_EQ(0, klo_export(task, second, "one", NULL));
	klo_module_release(task, second);
}

TEST_F(misuse, a_child_cannot_release_its_parents_module)
{
	struct klo_module *module = loaded("fn one() -> int { 1 }");
	const pid_t pid = fork_member();

	if (!pid) {
		klo_module_release(task, module);
		klo_detach(task);
		_exit(0);
	}
	EXPECT_EQ(0, child_status(pid));
	EXPECT_EQ(0, klo_export(task, module, "one", NULL));
	klo_module_release(task, module);
}

static int give_seven(struct klo_task *own, struct klo_frame *frame)
{
	(void)own;
	frame->result = klo_int(7);
	return 0;
}

/* As a daemon does: the process that registered the function leaves, and its child carries on. */
TEST(a_function_outlives_the_parent_that_registered_it)
{
	const struct klo_function *function;
	struct klo_value joined, result;
	int left[2];
	pid_t pid;

	must(klo_open(NULL, &task));
	function = registered("fn() -> int", give_seven, NULL);
	joined = published("joined", new_channel("chan<int>", 1));
	ASSERT_EQ(0, pipe(left));
	pid = fork_member();
	if (!pid) {
		close(left[1]);
		must(klo_send(task, found("joined"), klo_int(0), KLO_FOREVER));
		must(read(left[0], &result, 1));
		must(klo_collect(task));
		must(klo_collect(task));
		must(klo_call(task, closure_of(function), NULL, 0, &result));
		_exit(klo_as_int(result) != 7 || klo_verify(task));
	}
	must(klo_recv(task, joined, NULL, KLO_FOREVER));
	klo_detach(task);
	close(left[1]);
	EXPECT_EQ(0, child_status(pid));
}

static int detach(struct klo_task *own, struct klo_frame *frame)
{
	klo_detach(own);
	frame->result = klo_bool(said("inside a call"));
	return 0;
}

TEST_F(misuse, a_native_function_cannot_end_its_task)
{
	struct klo_value closure = closure_of(registered("fn() -> bool", detach, NULL)), refused;

	for (int bound = 0; bound <= 1; bound++) {
		ASSERT_EQ(0, call_with_nothing(closure, bound, &refused));
		EXPECT_TRUE(klo_as_int(refused));
	}
	must(klo_release(task, closure));
}

TEST_F(misuse, detaching_gives_up_a_locked_cell)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(3)), content;
	struct klo_task *first = task;

	must(klo_attach(klo_run_of(first), &task));
	must(klo_cell_lock(task, cell, &content));
	klo_detach(task);
	task = first;
	ASSERT_EQ(0, klo_begin(task, &cell, 1, 0));
	must(klo_commit(task));
	must(klo_release(task, cell));
}

static int miss_then_fail(struct klo_task *own, struct klo_frame *frame)
{
	klo_lookup(own, "optional", KLO_ANY_TYPE, &frame->result);
	return -EIO;
}

TEST_F(misuse, a_functions_own_errno_is_not_hidden_by_an_error_that_it_handled)
{
	struct klo_value closure = closure_of(registered("fn()", miss_then_fail, NULL)), result;

	for (int bound = 0; bound <= 1; bound++)
		EXPECT_ERROR(EPROTO, "'body' returned -5",
			     call_with_nothing(closure, bound, &result));
	must(klo_release(task, closure));
}

static int receive_briefly(struct klo_task *own, struct klo_frame *frame)
{
	const struct klo_value *values = frame->data;

	return klo_recv(own, values[0], NULL, klo_as_int(values[1]));
}

/* Or a loop that polls it would never end. */
TEST_F(misuse, a_job_that_failed_for_want_of_time_is_not_taken_for_one_that_still_runs)
{
	struct klo_value values[] = { new_channel("chan<int>", 1), klo_null() }, job;
	struct klo_value closure = closure_of(registered("fn()", receive_briefly, values));

	for (int timeout_ns = 0; timeout_ns <= 1; timeout_ns++) {
		values[1] = klo_int(timeout_ns);
		must(klo_spawn(task, closure, &job));
		EXPECT_ERROR(EPROTO, "the job failed", klo_await(task, job, NULL, KLO_FOREVER));
		EXPECT_ERROR(EPROTO, "the job failed", klo_await(task, job, NULL, 0));
		must(klo_release(task, job));
	}
	must(klo_release(task, closure));
	must(klo_release(task, values[0]));
}

TEST_F(misuse, a_watch_that_cannot_be_closed_stays_open)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(0));
	struct klo_watch *watch;

	must(klo_watch_open(task, cell, KLO_CAN_LOCK, &watch));
	must(klo_begin(task, &cell, 1, 0));
	EXPECT_ERROR(EBUSY, "lock block", klo_watch_close(task, watch));
	must(klo_commit(task));
	EXPECT_EQ(0, klo_watch_close(task, watch));
	must(klo_release(task, cell));
}

static int leave_a_block_open(struct klo_task *own, struct klo_frame *frame)
{
	const struct klo_value *cell = frame->data;

	frame->result = klo_int(0);
	return klo_begin(own, cell, 1, KLO_FOREVER) ?: klo_cell_add(own, *cell, 1, NULL);
}

TEST_F(misuse, a_block_that_a_bound_function_leaves_open_is_undone)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(0)), result;
	struct klo_value closure = closure_of(registered("fn() -> int", leave_a_block_open, &cell));

	EXPECT_ERROR(EINVAL, "with a lock held", call_with_nothing(closure, true, &result));
	EXPECT_EQ(0, int_in(cell));
	must(klo_release(task, closure));
	must(klo_release(task, cell));
}

TEST_F(misuse, a_bound_functions_result_is_checked)
{
	struct klo_value closure = closure_of(registered("fn() -> float", give_seven, NULL)),
			 result;

	EXPECT_ERROR(EPROTOTYPE, "the result of 'body'", call_with_nothing(closure, true, &result));
	must(klo_release(task, closure));
}

TEST_F(misuse, a_broadcast_is_read_through_a_subscription)
{
	struct klo_value broadcast;

	must(klo_broadcast_new(task, type("broadcast<int>"), 1, KLO_SENDER_WAITS, &broadcast));
	EXPECT_ERROR(EPROTOTYPE, "klo_subscribe()", klo_recv(task, broadcast, NULL, 0));
	must(klo_release(task, broadcast));
}

TEST_F(misuse, a_subscriber_that_detaches_holds_up_no_sender)
{
	struct klo_value broadcast, subscription;
	struct klo_task *first = task;

	must(klo_broadcast_new(task, type("broadcast<int>"), 1, KLO_SENDER_WAITS, &broadcast));
	must(klo_attach(klo_run_of(first), &task));
	must(klo_subscribe(task, broadcast, &subscription));
	klo_detach(task);
	task = first;
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(0, klo_send(task, broadcast, klo_int(i), 0));
	must(klo_release(task, broadcast));
}

TEST_F(misuse, a_declaration_names_each_member_once)
{
	EXPECT_EQ(NULL, type("struct Twice { a: int, a: float }"));
	EXPECT_TRUE(said("already a member or variant a"));
	EXPECT_EQ(NULL, type("enum Twice { A, A }"));
	EXPECT_TRUE(said("already a member or variant A"));
	EXPECT_EQ(NULL, type("|a: int, a: int|"));
}

TEST_F(misuse, a_type_may_be_used_before_its_declaration)
{
	const struct klo_type *early = type("enum E { A, B } struct S { e: E? } S");

	ASSERT_NE(NULL, early);
	EXPECT_EQ(early, type("struct S { e: E? } enum E { A, B } S"));
}

TEST_F(misuse, every_result_of_a_bound_call_is_a_value)
{
	static const char *const cases[][2] = {
		{ "fn f() {}", "null" },
		{ "fn f() -> bool { 2 > 1 }", "true" },
		{ "fn f() -> f32 { 0.5 }", "0.5" },
		{ "fn f() -> i8 { -3 }", "-3" },
		{ "fn f() -> u8 { 200 }", "200" },
		{ "fn f() -> char { 'x' }", "x" },
		{ "fn f() -> int? { -1 }", "-1" },
		{ "enum E { A, B } fn f() -> E { E::B }", "B" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct klo_value closure = scripted(cases[i][0], "f"), checked, bound;

		must(call_with_nothing(closure, false, &checked));
		must(call_with_nothing(closure, true, &bound));
		EXPECT_EQ(0, memcmp(&checked, &bound, sizeof(bound)));
		EXPECT_NE(NULL, strstr(shown(bound), cases[i][1]));
		must(klo_release(task, closure));
	}
}

TEST_F(misuse, every_sort_of_value_can_be_shown_and_compared)
{
	static const struct klo_handle_class sort = { .name = "nothing" };
	struct klo_value values[6] = { new_cell("cell<int>", klo_int(0)),
				       new_channel("chan<int>", 1),
				       closure_of(registered("fn() -> int", give_seven, NULL)) };

	must(klo_broadcast_new(task, type("broadcast<int>"), 1, KLO_SENDER_WAITS, &values[3]));
	must(klo_handle_new(task, &sort, NULL, &values[4]));
	must(klo_spawn(task, values[2], &values[5]));
	must(klo_await(task, values[5], NULL, KLO_FOREVER));
	for (int i = 0; i < 6; i++) {
		EXPECT_LT(0, strlen(shown(values[i])));
		EXPECT_EQ(1, klo_equal(task, values[i], values[i]));
		must(klo_release(task, values[i]));
	}
}

TEST_HARNESS_MAIN
