// SPDX-License-Identifier: MIT
/*
 * One stage of a pipeline: receive a number, add it to a shared total, and send it on; in one lock
 * block, and as three steps. Another process, on its own CPU, keeps the stage's input filled and its
 * output empty. Each way reports its median. stage_bench.sh has the same on Redis.
 */
#include <err.h>

#include "bench/api/session.h"

#define MESSAGES (1 << 21)
#define CAPACITY 1024
#define BATCH 256
#define ROUNDS 5

static const char script[] =
	"fn stage(in_block: bool, count: int) {\n"
	"    shared var total: int = 0;\n"
	"    let input: chan<int> = lookup(\"input\");\n"
	"    let output: chan<int> = lookup(\"output\");\n"
	"    if in_block {\n"
	"        for _ in 0..count { lock { let n = input.recv()!; total += n; output.send(n); } }\n"
	"    } else {\n"
	"        for _ in 0..count { let n = input.recv()!; total += n; output.send(n); }\n"
	"    }\n"
	"}\n";

static struct way {
	const char *who;
	bool in_script;
	bool in_block;
	double times[ROUNDS];
} ways[] = {
	{ "klosure (C)", .in_block = true },
	{ "klosure (script)", .in_script = true, .in_block = true },
	{ .who = "no block (C)" },
	{ "no block (script)", .in_script = true },
}, *way;

static void feed(struct klo_value input, struct klo_value output)
{
	struct klo_value messages[BATCH];
	s64 sent = 0, count;

	session_start();
	for (s64 received = 0; received < MESSAGES; received += count) {
		for (; sent < MESSAGES && sent + BATCH <= received + CAPACITY; sent += BATCH) {
			for (s64 k = 0; k < BATCH; k++)
				messages[k] = klo_int(sent + k);
			must(klo_send_many(task, input, messages, BATCH, KLO_FOREVER));
		}
		must(count = klo_recv_many(task, output, messages, BATCH, KLO_FOREVER));
		for (s64 k = 0; k < count; k++)
			if (klo_as_int(messages[k]) != received + k)
				errx(1, "message %ld is wrong", received + k);
	}
}

static void stage_in_c(struct klo_value input, struct klo_value output)
{
	const struct klo_value total = session_lookup("total");
	const bool in_block = way->in_block;
	struct klo_value message;

	session_start();
	for (int i = 0; i < MESSAGES; i++) {
		if (in_block)
			must(klo_begin(task, NULL, 0, KLO_FOREVER));
		must(klo_recv(task, input, &message, KLO_FOREVER));
		must(klo_cell_add(task, total, klo_as_int(message), NULL));
		must(klo_send(task, output, message, KLO_FOREVER));
		if (in_block)
			must(klo_commit(task));
	}
}

static void stage_in_script(void)
{
	const struct klo_value stage = session_lookup("stage");
	struct klo_value arguments[] = { klo_bool(way->in_block), klo_int(0) };

	must(klo_call(task, stage, arguments, 2, NULL));
	arguments[1] = klo_int(MESSAGES);
	session_start();
	must(klo_call(task, stage, arguments, 2, NULL));
}

static void work(unsigned int side)
{
	if (side && way->in_script)
		stage_in_script();
	else
		(side ? stage_in_c : feed)(session_lookup("input"), session_lookup("output"));
}

static void publish_channel(const char *name)
{
	struct klo_value channel;

	must(klo_channel_new(task, klo_type_from(task, "chan<int>"), CAPACITY, &channel));
	must(klo_publish(task, name, channel));
}

int main(void)
{
	session_open();
	session_publish_function(script, "stage");
	session_run("shared var total: int = 0;");
	publish_channel("input");
	publish_channel("output");
	for (int round = 0; round < ROUNDS; round++)
		for (way = ways; way < ways + ARRAY_SIZE(ways); way++)
			way->times[round] = session_race(2, work) / MESSAGES;
	for (way = ways; way < ways + ARRAY_SIZE(ways); way++) {
		measure_sort(way->times, ROUNDS);
		measure_report("receive, change a cell, send", way->who, way->times[ROUNDS / 2],
			       "ns");
	}
	klo_detach(task);
	return 0;
}
