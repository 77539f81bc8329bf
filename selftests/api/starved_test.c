// SPDX-License-Identifier: MIT
/* Each allocation that the C API makes fails once. Every call says so, and no share is lost. */
#include "api/host.h"
#include "heap/alloc.h"

#include "kselftest_harness.h"

#define ITEM "struct Item { name: str, count: int?, tags: [str]? }"
#define VALUES 16

static const struct klo_function *function;
static struct klo_value v[VALUES];

static int greet(struct klo_task *own, struct klo_frame *frame)
{
	return klo_to_str(own, frame->captures[0], &frame->result);
}

static int use_containers(void)
{
	struct klo_value fields[] = { klo_str("name"), klo_int(1), klo_null() };
	int err = klo_record_new(task, type(ITEM), 0, fields, 3, &v[0])		      ?:
			  klo_map_new(task, type(ITEM "cell<map<str, Item>>"), &v[1]) ?:
			  klo_array_new(task, type("[str]"), klo_str("a"), 1, &v[2])  ?:
			  klo_hold(task, v[2], &v[3])				      ?:
			  klo_push(task, &v[2], klo_str("b"))			      ?:
			  klo_set(task, &v[0], klo_str("tags"), v[2]);

	for (const char *key = "abcdefg"; !err && *key; key++)
		err = klo_set(task, &v[1], klo_text(key, 1), v[0]);
	return err						    ?:
		       klo_keys(task, v[1], &v[4])		    ?:
		       klo_cell_get(task, v[1], &v[5])		    ?:
		       klo_delete(task, &v[1], klo_str("a"), &v[6]) ?:
								      klo_pop(task, &v[2], &v[7]);
}

static int use_messages(void)
{
	struct klo_value capture = klo_str("captured"),
			 arguments[] = { klo_str("text"), klo_int(1) };

	return klo_closure_new(task, function, &capture, 1, &v[8])	    ?:
		       klo_call(task, v[8], arguments, 2, &v[9])	    ?:
		       klo_channel_new(task, type("chan<int?>"), 1, &v[10]) ?:
		       klo_send(task, v[10], klo_int(1), 0)		    ?:
		       klo_broadcast_new(task, type("broadcast<str>"), 1, KLO_SENDER_WAITS, &v[11]) ?:
		       klo_subscribe(task, v[11], &v[12])			   ?:
		       klo_send(task, v[11], klo_str("news"), 0)		   ?:
		       klo_recv(task, v[12], &v[13], 0)				   ?:
		       klo_decimal_new(task, "1.5", &v[14])			   ?:
		       klo_cell_new(task, type("cell<str>"), klo_str("a"), &v[15]) ?:
		       klo_publish(task, "name", klo_str("value"));
}

TEST(every_allocation_fails_once)
{
	const struct klo_native native = { "greet", "fn(str, int?) -> str", "|who: str|", greet,
					   NULL };
	uint64_t nth = 0;
	int err;

	must(klo_open(NULL, &task));
	must(klo_register(task, &native, &function));
	do {
		heap_fail_allocation(task, ++nth);
		err = use_containers() ?: use_messages();
		heap_fail_allocation(task, 0);
		ASSERT_TRUE(!err || err == -ENOMEM)
		TH_LOG("allocation %lu: %s", nth, klo_error_message(task));
		for (size_t i = 0; i < VALUES; i++) {
			must(klo_release(task, v[i]));
			v[i] = klo_null();
		}
		ASSERT_EQ(0, host_audit())
		TH_LOG("allocation %lu", nth);
	} while (err);
	EXPECT_GT(nth, 30U);
	klo_detach(task);
}

TEST_HARNESS_MAIN
