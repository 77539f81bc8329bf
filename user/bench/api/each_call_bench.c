// SPDX-License-Identifier: MIT
/*
 * The public calls, one by one, in one process. A call that gives a value is timed with its release.
 * One whose work could depend on a size runs on a large input, beside itself on a small one.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "bench/api/session.h"

#define SMALL 16
#define LARGE 100000
#define BATCH_NS (2 * NS_PER_MS)
#define ROUNDS 5

static const char script[] = "fn add(a: int, b: int) -> int { a + b }\n"
			     "fn one() -> int { 1 }\n";

static struct klo_value value, adder, one, number, text, point, closure, handle;
static struct klo_value counter, flag, boxed, channel, texts, broadcast, subscription;
static const struct klo_type *ints, *bytes, *counts, *point_type, *counter_type, *adder_type;
static const struct klo_type *channel_type, *broadcast_type;
static const struct klo_handle_class handle_class = { .name = "nothing" };
static const struct klo_function *function;
static struct klo_context *context;
static struct klo_script *compiled;
static struct klo_module *module;

/* What has a size. Each container is there by itself and in a cell. */
static s64 size;
static struct klo_value array, twin, array_cell, map, map_cell, words_cell, buffer;
static char *letters;

static int do_nothing(struct klo_task *caller __attribute__((unused)),
		      struct klo_frame *frame __attribute__((unused)))
{
	return 0;
}

static int released(int err)
{
	return err ?: klo_release(task, value);
}

static int fails(int err)
{
	return err ? 0 : -1;
}

static int make_stats(void)
{
	struct klo_stats *stats = NULL;
	const int err = klo_stat(task, &stats);

	klo_stats_free(stats);
	return err;
}

static int open_watch(void)
{
	struct klo_watch *watch;

	must(klo_watch_open(task, channel, KLO_CAN_RECV, &watch));
	return klo_watch_close(task, watch);
}

static int compile(void)
{
	struct klo_script *fresh;

	must(klo_compile("bench.klo", script, strlen(script), &fresh));
	klo_script_free(fresh);
	return 0;
}

static int load(void)
{
	struct klo_module *fresh;

	must(klo_load(task, compiled, &fresh));
	klo_module_release(task, fresh);
	return 0;
}

static void *attach(void *run)
{
	struct klo_task *other;

	must(klo_attach(run, &other));
	klo_detach(other);
	return NULL;
}

static int attach_thread(void)
{
	pthread_t thread;

	return -(pthread_create(&thread, NULL, attach, klo_run_of(task)) ?:
			 pthread_join(thread, NULL));
}

static int bind_adder(void)
{
	struct klo_callable *callable;

	return klo_bind(task, adder, adder_type, &callable) ?: klo_unbind(task, callable);
}

static int call_value(void)
{
	must(klo_context_push(context, KLO_ANY_TYPE, adder));
	for (int i = 0; i < 3; i++)
		must(klo_context_push(context, KLO_ANY_TYPE, klo_int(2)));
	return klo_call_value(context) ?: klo_context_pop(context, &value);
}

static int in_block(u64 timeout_ns, int (*end)(struct klo_task *task))
{
	return klo_begin(task, &counter, 1, timeout_ns)	    ?:
		       klo_cell_add(task, counter, 1, NULL) ?:
							      end(task);
}

static int send_text(void)
{
	return klo_hold(task, text, &value)			 ?:
		       klo_send(task, texts, value, KLO_FOREVER) ?:
		       released(klo_recv(task, texts, &value, KLO_FOREVER));
}

static int pass(struct klo_value to, struct klo_value from)
{
	return klo_send(task, to, number, KLO_FOREVER) ?: klo_recv(task, from, &value, KLO_FOREVER);
}

static int run_job(int (*start)(struct klo_task *, struct klo_value, struct klo_value *))
{
	return start(task, one, &value) ?: released(klo_await(task, value, NULL, KLO_FOREVER));
}

static int push_and_pop(struct klo_value *target)
{
	return klo_push(task, target, number) ?: klo_pop(task, target, &value);
}

static int set_and_delete(struct klo_value *target, struct klo_value key)
{
	return klo_set(task, target, key, number) ?: klo_delete(task, target, key, &value);
}

/* clang-format off */
#define FIXED_CALLS(X)									\
	X(hold, "klo_hold", released(klo_hold(task, text, &value)))			\
	X(type_from, "klo_type_from", fails(!!klo_type_from(task, "map<str, [int]>")))	\
	X(type_of, "klo_type_of", fails(!!klo_type_of(task, point)))			\
	X(to_str, "klo_to_str of an int", released(klo_to_str(task, number, &value)))	\
	X(decimal, "klo_decimal_new", released(klo_decimal_new(task, "19.99", &value)))	\
	X(record, "klo_record_new", released(klo_record_new(task, point_type, 0,	\
		(struct klo_value[]){ number, number }, 2, &value)))			\
	X(member, "klo_get by a member's name", klo_get(task, point, klo_str("y"), &value)) \
	X(set_member, "klo_set by a member's name", klo_set(task, &point, klo_str("y"), number)) \
	X(handle, "klo_handle_new", released(klo_handle_new(task, &handle_class, NULL, &value))) \
	X(pointer, "klo_handle_get", klo_handle_get(task, handle, &handle_class, &(void *){ 0 })) \
	X(map_new, "klo_map_new", released(klo_map_new(task, counts, &value)))		\
	X(cell_new, "klo_cell_new", released(klo_cell_new(task, counter_type, number, &value))) \
	X(cell_get, "klo_cell_get of an int", klo_cell_get(task, counter, &value))	\
	X(cell_set, "klo_cell_set of an int", klo_cell_set(task, counter, number))	\
	X(flag_get, "klo_cell_get of a bool", klo_cell_get(task, flag, &value))		\
	X(flag_set, "klo_cell_set of a bool", klo_cell_set(task, flag, klo_bool(true)))	\
	X(text_get, "klo_cell_get of a str", released(klo_cell_get(task, boxed, &value))) \
	X(text_set, "klo_cell_set of a str", klo_cell_set(task, boxed, text))		\
	X(lock, "klo_cell_lock and klo_cell_unlock", klo_cell_lock(task, counter, &value) ?: \
		klo_cell_unlock(task, counter, value))					\
	X(commit, "klo_begin, an add and klo_commit", in_block(KLO_FOREVER, klo_commit)) \
	X(timed, "the same with a time-out", in_block(NS_PER_SECOND, klo_commit))	\
	X(rollback, "klo_begin, an add and klo_rollback", in_block(KLO_FOREVER, klo_rollback)) \
	X(channel, "klo_channel_new", released(klo_channel_new(task, channel_type, 16, &value))) \
	X(send, "klo_send and klo_recv of an int", pass(channel, channel))		\
	X(send_timed, "the same with time-outs", klo_send(task, channel, number, NS_PER_SECOND) ?: \
		klo_recv(task, channel, &value, NS_PER_SECOND))				\
	X(send_text, "klo_hold, klo_send and klo_recv of a str", send_text())		\
	X(poll, "klo_recv of nothing", fails(klo_recv(task, channel, &value, 0)))	\
	X(broadcast_new, "klo_broadcast_new", released(klo_broadcast_new(task, broadcast_type, \
		16, KLO_SENDER_WAITS, &value)))						\
	X(subscribe, "klo_subscribe", released(klo_subscribe(task, broadcast, &value)))	\
	X(broadcast, "klo_send and klo_recv on a broadcast", pass(broadcast, subscription)) \
	X(watch, "klo_watch_open and klo_watch_close", open_watch())			\
	X(closure, "klo_closure_new", released(klo_closure_new(task, function, &number, 1, &value))) \
	X(inspect, "klo_closure_inspect", klo_closure_inspect(task, closure,		\
		&(struct klo_closure_info){ 0 }))					\
	X(capture, "klo_capture", klo_capture(task, closure, 0, NULL, &value))		\
	X(export, "klo_export", released(klo_export(task, module, "add", &value)))	\
	X(bind, "klo_bind and klo_unbind", bind_adder())				\
	X(call_value, "klo_call_value, with its pushes and pop", call_value())		\
	X(fail, "klo_fail", fails(klo_fail(task, "no %s", "luck")))			\
	X(compile, "klo_compile of two lines", compile())				\
	X(load, "klo_load of two lines", load())					\
	X(disable, "klo_gc_disable and klo_gc_enable", klo_gc_disable(task) ?: klo_gc_enable(task)) \
	X(attach, "a thread, klo_attach and klo_detach", attach_thread())		\
	X(spawn, "klo_spawn and klo_await", run_job(klo_spawn))				\
	X(submit, "klo_submit and klo_await", run_job(klo_submit))

#define SIZED_CALLS(X)									\
	X(length, "klo_length", klo_length(task, array))				\
	X(get, "klo_get from an array", klo_get(task, array, number, &value))		\
	X(set, "klo_set in an array", klo_set(task, &array, number, number))		\
	X(push, "klo_push and klo_pop", push_and_pop(&array))				\
	X(push_cell, "klo_push and klo_pop in a cell", push_and_pop(&array_cell))	\
	X(add, "klo_add in a map", klo_add(task, &map, number, 1, NULL))		\
	X(miss, "klo_get of a missing key", fails(klo_get(task, map_cell, klo_int(-1), &value))) \
	X(insert, "klo_set and klo_delete", set_and_delete(&map, klo_int(-1)))		\
	X(insert_cell, "klo_set and klo_delete in a cell", set_and_delete(&map_cell, klo_int(-1))) \
	X(word, "klo_get by text in a cell", klo_get(task, words_cell, klo_str("name 7"), &value)) \
	X(new_word, "klo_set and klo_delete by text in a cell",				\
		set_and_delete(&words_cell, klo_str("none")))				\
	X(buffer, "klo_buffer_new", released(klo_buffer_new(task, bytes, size, &value,	\
		&(void *){ 0 })))							\
	X(view, "klo_view", klo_view(task, buffer, &(const void *){ 0 }))		\
	X(edit, "klo_edit", klo_edit(task, &buffer, &(void *){ 0 }))			\
	X(publish, "klo_publish and klo_unpublish", klo_publish(task, "one more", number) ?: \
		klo_unpublish(task, "one more"))					\
	X(once, "klo_publish_once", klo_publish_once(task, "name 7", number, &value))	\
	X(lookup, "klo_lookup", klo_lookup(task, "name 7", KLO_ANY_TYPE, &value))

/* These are reported for each item. */
#define LINEAR_CALLS(X)									\
	X(copy_text, "klo_hold of C text", released(klo_hold(task, klo_text(letters, size), &value))) \
	X(array, "klo_array_new", released(klo_array_new(task, ints, number, size, &value))) \
	X(equal, "klo_equal of arrays", fails(klo_equal(task, array, twin) == 1))	\
	X(keys, "klo_keys", released(klo_keys(task, map_cell, &value)))			\
	X(stat, "klo_stat", make_stats())						\
	X(collect, "klo_collect", klo_collect(task))					\
	X(verify, "klo_verify", klo_verify(task))
/* clang-format on */

#define DEFINE_LOOP(id, row, call)         \
	static void loop_##id(u64 times)   \
	{                                  \
		while (times--)            \
			must((int)(call)); \
	}
#define LIST_LOOP(id, row, call) { row, loop_##id },

FIXED_CALLS(DEFINE_LOOP)
SIZED_CALLS(DEFINE_LOOP)
LINEAR_CALLS(DEFINE_LOOP)

struct work {
	const char *row;
	void (*loop)(u64 times);
};

static double time_of(const struct work *work)
{
	double samples[ROUNDS];
	u64 times = 1;

	for (int round = 0; round < ROUNDS;) {
		const u64 start = measure_now_ns();
		u64 ns;

		work->loop(times);
		ns = measure_now_ns() - start;
		if (ns < BATCH_NS)
			times *= 2, round = 0;
		else
			samples[round++] = (double)ns / (double)times;
	}
	measure_sort(samples, ROUNDS);
	return samples[ROUNDS / 2];
}

static void measure(const struct work *works, size_t count, const char *who, s64 items)
{
	for (size_t i = 0; i < count; i++)
		measure_report(works[i].row, who, time_of(&works[i]) / (double)items,
			       items > 1 ? "ns an item" : "ns");
}

static struct klo_value cell_of(const char *type, struct klo_value content)
{
	struct klo_value cell;

	must(klo_cell_new(task, klo_type_from(task, type), content, &cell));
	return cell;
}

static void prepare_values(void)
{
	const struct klo_native native = { .name = "nothing",
					   .signature = "fn()",
					   .captures = "|n: int|",
					   .function = do_nothing };

	ints = klo_type_from(task, "[int]");
	bytes = klo_type_from(task, "[u8]");
	counts = klo_type_from(task, "map<int, int>");
	point_type = klo_type_from(task, "struct Point { x: int, y: int }");
	counter_type = klo_type_from(task, "cell<int>");
	adder_type = klo_type_from(task, "fn(int, int) -> int");
	channel_type = klo_type_from(task, "chan<int>");
	broadcast_type = klo_type_from(task, "broadcast<int>");
	context = klo_context_of(task);
	number = klo_int(7);
	must(klo_hold(task, klo_str("some text"), &text));
	must(klo_record_new(task, point_type, 0, (struct klo_value[]){ number, number }, 2,
			    &point));
	must(klo_handle_new(task, &handle_class, NULL, &handle));
	counter = cell_of("cell<int>", number);
	flag = cell_of("cell<bool>", klo_bool(false));
	boxed = cell_of("cell<str>", text);
	must(klo_channel_new(task, channel_type, 16, &channel));
	must(klo_channel_new(task, klo_type_from(task, "chan<str>"), 16, &texts));
	must(klo_broadcast_new(task, broadcast_type, 16, KLO_SENDER_WAITS, &broadcast));
	must(klo_subscribe(task, broadcast, &subscription));
	must(klo_register(task, &native, &function));
	must(klo_closure_new(task, function, &number, 1, &closure));
	must(klo_compile("bench.klo", script, strlen(script), &compiled));
	must(klo_load(task, compiled, &module));
	must(klo_export(task, module, "add", &adder));
	must(klo_export(task, module, "one", &one));
}

static void prepare_containers(s64 items)
{
	char name[32];

	size = items;
	must(klo_array_new(task, ints, number, size, &array));
	must(klo_array_new(task, ints, number, size, &twin));
	must(klo_array_new(task, ints, number, size, &value));
	array_cell = cell_of("cell<[int]>", value);
	must(klo_release(task, value));
	must(klo_buffer_new(task, bytes, size, &buffer, (void **)&letters));
	memset(letters, 'a', size);
	must(klo_map_new(task, counts, &map));
	must(klo_map_new(task, klo_type_from(task, "cell<map<int, int>>"), &map_cell));
	must(klo_map_new(task, klo_type_from(task, "cell<map<str, int>>"), &words_cell));
	for (s64 i = 0; i < size; i++) {
		snprintf(name, sizeof(name), "name %ld", i);
		must(klo_set(task, &map, klo_int(i), number));
		must(klo_set(task, &map_cell, klo_int(i), number));
		must(klo_set(task, &words_cell, klo_str(name), number));
		must(klo_publish(task, name, number));
	}
}

int main(void)
{
	static const struct work fixed[] = { FIXED_CALLS(LIST_LOOP) };
	static const struct work sized[] = { SIZED_CALLS(LIST_LOOP) };
	static const struct work linear[] = { LINEAR_CALLS(LIST_LOOP) };

	session_open();
	prepare_values();
	measure(fixed, ARRAY_SIZE(fixed), "klosure", 1);
	for (int is_large = 0; is_large <= 1; is_large++) {
		const char *who = is_large ? "klosure" : "small input";

		prepare_containers(is_large ? LARGE : SMALL);
		measure(sized, ARRAY_SIZE(sized), who, 1);
		measure(linear, ARRAY_SIZE(linear), who, size);
	}
	klo_script_free(compiled);
	klo_detach(task);
	return 0;
}
