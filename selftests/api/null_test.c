// SPDX-License-Identifier: MIT
/* Every call refuses a NULL pointer that it cannot do without. */
#include "api/host.h"

#include "kselftest_harness.h"

#define EXPECT_REFUSED(call) EXPECT_ERROR(EINVAL, "is NULL", call)

HOST_FIXTURE(null)

TEST_F(null, a_new_value_needs_a_place)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(1)), map = new_map("map<int, int>");
	struct klo_value broadcast;

	must(klo_broadcast_new(task, type("broadcast<int>"), 1, KLO_SENDER_WAITS, &broadcast));
	EXPECT_REFUSED(klo_hold(task, cell, NULL));
	EXPECT_REFUSED(klo_to_str(task, cell, NULL));
	EXPECT_REFUSED(klo_decimal_new(task, "1", NULL));
	EXPECT_REFUSED(klo_record_new(task, type("enum E { A }"), 0, NULL, 0, NULL));
	EXPECT_REFUSED(klo_array_new(task, type("[int]"), klo_int(0), 1, NULL));
	EXPECT_REFUSED(klo_map_new(task, type("map<int, int>"), NULL));
	EXPECT_REFUSED(klo_keys(task, map, NULL));
	EXPECT_REFUSED(klo_cell_new(task, type("cell<int>"), klo_int(0), NULL));
	EXPECT_REFUSED(klo_cell_get(task, cell, NULL));
	EXPECT_REFUSED(klo_cell_lock(task, cell, NULL));
	EXPECT_REFUSED(klo_channel_new(task, type("chan<int>"), 1, NULL));
	EXPECT_REFUSED(klo_broadcast_new(task, type("broadcast<int>"), 1, KLO_SENDER_WAITS, NULL));
	EXPECT_REFUSED(klo_subscribe(task, broadcast, NULL));
	EXPECT_REFUSED(klo_watch_open(task, cell, KLO_CAN_LOCK, NULL));
	EXPECT_EQ(0, klo_cell_add(task, cell, 1, NULL));
}

TEST_F(null, containers_and_buffers)
{
	static const struct klo_handle_class sort = { "a thing", NULL };
	struct klo_value buffer, value;
	void *data;

	must(klo_buffer_new(task, type("[u8]"), 1, &buffer, &data));
	EXPECT_REFUSED(klo_view(task, buffer, NULL));
	EXPECT_REFUSED(klo_view(task, klo_str("text"), NULL));
	EXPECT_REFUSED(klo_edit(task, NULL, &data));
	EXPECT_REFUSED(klo_edit(task, &buffer, NULL));
	EXPECT_REFUSED(klo_set(task, NULL, klo_int(0), klo_int(0)));
	EXPECT_REFUSED(klo_add(task, NULL, klo_int(0), 1, NULL));
	EXPECT_REFUSED(klo_delete(task, NULL, klo_int(0), NULL));
	EXPECT_REFUSED(klo_push(task, NULL, klo_int(0)));
	EXPECT_REFUSED(klo_pop(task, NULL, NULL));
	EXPECT_REFUSED(klo_record_new(task, type("struct S { a: int }"), 0, NULL, 1, &value));
	must(klo_handle_new(task, &sort, NULL, &value));
	EXPECT_REFUSED(klo_handle_get(task, value, &sort, NULL));
}

TEST_F(null, text)
{
	struct klo_value map = new_map("map<str, int>"), record, value;
	const struct klo_value texts[] = { klo_str(NULL), klo_text(NULL, 5) };
	const void *data;

	must(klo_set(task, &map, klo_str("key"), klo_int(1)));
	must(klo_record_new(task, type("struct S { a: int }"), 0,
			    (struct klo_value[]){ klo_int(1) }, 1, &record));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		EXPECT_REFUSED(klo_hold(task, texts[i], &value));
		EXPECT_REFUSED(klo_view(task, texts[i], &data));
		EXPECT_REFUSED(klo_length(task, texts[i]));
		EXPECT_REFUSED(klo_get(task, map, texts[i], &value));
		EXPECT_REFUSED(klo_add(task, &map, texts[i], 1, NULL));
		EXPECT_REFUSED(klo_get(task, record, texts[i], &value));
	}
	must(klo_hold(task, klo_text(NULL, 0), &value));
	EXPECT_STREQ("", shown(value));
}

static int identity(struct klo_task *own, struct klo_frame *frame)
{
	(void)own;
	frame->result = frame->args[0];
	return 0;
}

TEST_F(null, closures)
{
	const struct klo_native native = { "identity", "fn(int) -> int", "|unused: int|", identity,
					   NULL };
	struct klo_value closures[2] = { scripted("fn f(x: int) -> int { x }", "f") }, result;
	const struct klo_function *function;
	struct klo_callable *callable;
	const uint64_t argument = 1;

	must(klo_register(task, &native, &function));
	EXPECT_REFUSED(klo_closure_new(task, function, NULL, 1, &result));
	EXPECT_REFUSED(
		klo_closure_new(task, function, (struct klo_value[]){ klo_int(0) }, 1, NULL));
	must(klo_closure_new(task, function, (struct klo_value[]){ klo_int(0) }, 1, &closures[1]));
	for (size_t i = 0; i < ARRAY_SIZE(closures); i++) {
		EXPECT_REFUSED(klo_call(task, closures[i], NULL, 1, &result));
		EXPECT_REFUSED(klo_closure_inspect(task, closures[i], NULL));
		EXPECT_REFUSED(klo_bind(task, closures[i], type(native.signature), NULL));
		must(klo_bind(task, closures[i], type(native.signature), &callable));
		EXPECT_REFUSED(klo_invoke(task, callable, NULL, &result));
		EXPECT_EQ(0, klo_invoke(task, callable, &argument, NULL));
		must(klo_unbind(task, callable));
	}
	EXPECT_REFUSED(klo_invoke(task, NULL, &argument, &result));
}

TEST_F(null, scripts_waits_and_statistics)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(1));
	struct klo_script *script;
	struct klo_wait_args args;
	uint64_t entry[16];

	must(klo_compile("empty.klo", "", 0, &script));
	EXPECT_REFUSED(klo_load(task, script, NULL));
	klo_script_free(script);
	EXPECT_REFUSED(klo_prep_wait(task, NULL, &args, cell, KLO_CAN_LOCK));
	EXPECT_REFUSED(klo_prep_wait(task, (void *)entry, NULL, cell, KLO_CAN_LOCK));
	EXPECT_REFUSED(klo_prep_gc_wait(task, NULL, &args, 0));
	EXPECT_REFUSED(klo_prep_gc_wait(task, (void *)entry, NULL, 0));
	EXPECT_REFUSED(klo_cancel_wait(task, NULL));
	EXPECT_REFUSED(klo_stat(task, NULL));
	klo_set_args(task, 1, NULL);
	EXPECT_TRUE(said("the list of arguments is NULL"));
}

TEST_F(null, calls_that_take_no_task)
{
	EXPECT_EQ(-EINVAL, klo_open(NULL, NULL));
	EXPECT_EQ(-EINVAL, klo_attach(klo_run_of(task), NULL));
	EXPECT_EQ(-EINVAL, klo_list(NULL, NULL));
	EXPECT_EQ(-EINVAL, klo_compile("empty.klo", "", 0, NULL));
	EXPECT_EQ(-EINVAL, klo_stat_named("run", NULL));
	klo_diagnose(NULL, NULL);
	klo_interrupt(NULL, 0);
}

TEST_HARNESS_MAIN
