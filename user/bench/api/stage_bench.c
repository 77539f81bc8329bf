// SPDX-License-Identifier: MIT
/*
 * One stage of a pipeline: receive a message, add its number to a shared total, and send it on; in a
 * lock block, and as three steps. A message is an int or a plain struct. Another process, on its own
 * CPU, keeps the stage's input filled and its output empty. Each way reports its median.
 * stage_bench.sh has the same on Redis.
 */
#include <err.h>

#include "bench/api/session.h"

#define MESSAGES (1 << 20)
#define CAPACITY 1024
#define BATCH 256
#define ROUNDS 5

#define ORDER "struct Order { number: int, rest: [int; 5] }"

struct order {
	s64 number;
	s64 rest[5];
};

/* A block takes up to `most` messages, of those that are there. With 0 there is no block. */
#define STAGE(type, number)                                                                     \
	"fn stage(input: chan<" type ">, output: chan<" type ">, most: int, count: int) {\n"    \
	"    shared var total: int = 0;\n"                                                      \
	"    var left = count;\n"                                                               \
	"    while left > 0 && most == 0 {\n"                                                   \
	"        let m = input.recv()!; total += " number "; output.send(m); left -= 1;\n"      \
	"    }\n"                                                                               \
	"    while left > 0 {\n"                                                                \
	"        lock {\n"                                                                      \
	"            for i in 0..most {\n"                                                      \
	"                let next = if i == 0 { input.recv() } else { input.try_recv() };\n"    \
	"                if let m = next { total += " number "; output.send(m); left -= 1; }\n" \
	"                else { break; }\n"                                                     \
	"            }\n"                                                                       \
	"        }\n"                                                                           \
	"    }\n"                                                                               \
	"}\n"

static struct way {
	const char *who;
	bool has_structs;
	bool in_script;
	int most;
	double times[ROUNDS];
} ways[] = {
	{ "klosure (C)", .most = 1 },
	{ "klosure (script)", .in_script = true, .most = 1 },
	{ "klosure (script, 32 to a block)", .in_script = true, .most = 32 },
	{ .who = "no block (C)" },
	{ "no block (script)", .in_script = true },
	{ "klosure (C)", true, .most = 1 },
	{ "klosure (script)", true, .in_script = true, .most = 1 },
	{ "klosure (script, 32 to a block)", true, .in_script = true, .most = 32 },
	{ "no block (C)", true, .most = 0 },
	{ "no block (script)", true, .in_script = true },
}, *way;

static struct klo_value input, output, stage;

static void send_batch(s64 first)
{
	static struct klo_value numbers[BATCH];
	static struct order orders[BATCH];

	for (s64 k = 0; k < BATCH; k++) {
		numbers[k] = klo_int(first + k);
		orders[k].number = first + k;
	}
	must(way->has_structs ?
		     klo_send_plain(task, input, orders, sizeof(*orders), BATCH, KLO_FOREVER) :
		     klo_send_many(task, input, numbers, BATCH, KLO_FOREVER));
}

static s64 check_batch(s64 first)
{
	static struct klo_value numbers[BATCH];
	static struct order orders[BATCH];
	const s64 count =
		way->has_structs ?
			klo_recv_plain(task, output, orders, sizeof(*orders), BATCH, KLO_FOREVER) :
			klo_recv_many(task, output, numbers, BATCH, KLO_FOREVER);

	must(count);
	for (s64 k = 0; k < count; k++)
		if ((way->has_structs ? orders[k].number : klo_as_int(numbers[k])) != first + k)
			errx(1, "message %ld is wrong", first + k);
	return count;
}

static void feed(void)
{
	session_start();
	for (s64 sent = 0, received = 0; received < MESSAGES; received += check_batch(received))
		for (; sent < MESSAGES && sent + BATCH <= received + CAPACITY; sent += BATCH)
			send_batch(sent);
}

static void stage_in_c(void)
{
	const struct klo_value total = session_lookup("total");
	const bool in_block = way->most, has_structs = way->has_structs;
	struct order order = { 0 };
	struct klo_value message = klo_plain(&order, sizeof(order));

	session_start();
	for (int i = 0; i < MESSAGES; i++) {
		if (in_block)
			must(klo_begin(task, NULL, 0, KLO_FOREVER));
		must(has_structs ?
			     klo_recv_plain(task, input, &order, sizeof(order), 1, KLO_FOREVER) :
			     klo_recv(task, input, &message, KLO_FOREVER));
		must(klo_cell_add(task, total, has_structs ? order.number : klo_as_int(message),
				  NULL));
		must(klo_send(task, output, message, KLO_FOREVER));
		if (in_block)
			must(klo_commit(task));
	}
}

static void stage_in_script(void)
{
	struct klo_value arguments[] = { input, output, klo_int(way->most), klo_int(0) };

	must(klo_call(task, stage, arguments, 4, NULL));
	arguments[3] = klo_int(MESSAGES);
	session_start();
	must(klo_call(task, stage, arguments, 4, NULL));
}

static void work(unsigned int side)
{
	input = session_lookup(way->has_structs ? "orders in" : "numbers in");
	output = session_lookup(way->has_structs ? "orders out" : "numbers out");
	stage = session_lookup(way->has_structs ? "order stage" : "stage");
	if (!side)
		feed();
	else if (way->in_script)
		stage_in_script();
	else
		stage_in_c();
}

static void publish_channel(const char *name, const char *type)
{
	struct klo_value channel;

	must(klo_channel_new(task, klo_type_from(task, type), CAPACITY, &channel));
	must(klo_publish(task, name, channel));
}

int main(void)
{
	session_open();
	session_run(STAGE("int", "m") "shared var total: int = 0; publish(\"stage\", stage);");
	session_run(ORDER STAGE("Order", "m.number") "publish(\"order stage\", stage);");
	publish_channel("numbers in", "chan<int>");
	publish_channel("numbers out", "chan<int>");
	publish_channel("orders in", ORDER "chan<Order>");
	publish_channel("orders out", ORDER "chan<Order>");
	for (int round = 0; round < ROUNDS; round++)
		for (way = ways; way < ways + ARRAY_SIZE(ways); way++)
			way->times[round] = session_race(2, work) / MESSAGES;
	for (way = ways; way < ways + ARRAY_SIZE(ways); way++) {
		measure_sort(way->times, ROUNDS);
		measure_report(way->has_structs ? "the same with a 48-byte struct" :
						  "receive, change a cell, send",
			       way->who, way->times[ROUNDS / 2], "ns");
	}
	klo_detach(task);
	return 0;
}
