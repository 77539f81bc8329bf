// SPDX-License-Identifier: MIT
/*
 * One process sends numbers and another checks them, each on its own CPU, beside ck_ring's queue for
 * one producer and one consumer, which has as many slots. The ways take turns, and each reports its
 * median, since the host may move the two CPUs nearer or further apart meanwhile.
 */
#include <ck_ring.h>
#include <err.h>

#include "base/atomic.h"
#include "bench/api/session.h"

#define MESSAGES (1 << 22)
#define CAPACITY 1024
#define BATCH 64
#define ROUNDS 5

static const char script[] = "fn stream(numbers: chan<int>, side: int, count: int) {\n"
			     "    if side == 0 { for i in 0..count { numbers.send(i); } return; }\n"
			     "    for i in 0..count { assert(numbers.recv()! == i); }\n"
			     "}\n";

static struct {
	struct ck_ring ring;
	ck_ring_buffer_t slots[CAPACITY] __cacheline_aligned;
} * peer;

static void expect(u64 found, u64 wanted)
{
	if (unlikely(found != wanted))
		errx(1, "message %lu came as %lu", wanted, found);
}

static void by_ck_ring(unsigned int side)
{
	void *message;

	session_start();
	for (u64 i = 0; !side && i < MESSAGES; i++)
		while (!ck_ring_enqueue_spsc(&peer->ring, peer->slots, (void *)i))
			cpu_relax();
	for (u64 i = 0; side && i < MESSAGES; i++) {
		while (!ck_ring_dequeue_spsc(&peer->ring, peer->slots, &message))
			cpu_relax();
		expect((u64)message, i);
	}
}

static void by_calls(unsigned int side)
{
	const struct klo_value numbers = session_lookup("numbers");
	struct klo_value message;

	session_start();
	for (s64 i = 0; !side && i < MESSAGES; i++)
		must(klo_send(task, numbers, klo_int(i), KLO_FOREVER));
	for (u64 i = 0; side && i < MESSAGES; i++) {
		must(klo_recv(task, numbers, &message, KLO_FOREVER));
		expect(message.bits, i);
	}
}

static void by_batches(unsigned int side)
{
	const struct klo_value numbers = session_lookup("numbers");
	struct klo_value messages[BATCH];
	s64 count;

	session_start();
	for (s64 i = 0; !side && i < MESSAGES; i += BATCH) {
		for (s64 k = 0; k < BATCH; k++)
			messages[k] = klo_int(i + k);
		must(klo_send_many(task, numbers, messages, BATCH, KLO_FOREVER));
	}
	for (s64 i = 0; side && i < MESSAGES; i += count) {
		must(count = klo_recv_many(task, numbers, messages, BATCH, KLO_FOREVER));
		for (s64 k = 0; k < count; k++)
			expect(messages[k].bits, i + k);
	}
}

static void by_script(unsigned int side)
{
	const struct klo_value stream = session_lookup("stream");
	struct klo_value arguments[] = { session_lookup("numbers"), klo_int(side), klo_int(0) };

	must(klo_call(task, stream, arguments, 3, NULL));
	arguments[2] = klo_int(MESSAGES);
	session_start();
	must(klo_call(task, stream, arguments, 3, NULL));
}

static struct way {
	const char *row;
	const char *who;
	void (*work)(unsigned int side);
	double times[ROUNDS];
} ways[] = {
	{ "stream 8 bytes", "klosure (C)", .work = by_calls },
	{ "stream 8 bytes", "klosure (script)", .work = by_script },
	{ "stream 8 bytes", "klosure (C, batches of 64)", .work = by_batches },
	{ "stream 8 bytes", "ck_ring", .work = by_ck_ring },
};

int main(void)
{
	struct klo_value numbers;

	session_open();
	session_publish_function(script, "stream");
	must(klo_channel_new(task, klo_type_from(task, "chan<int>"), CAPACITY, &numbers));
	must(klo_publish(task, "numbers", numbers));
	peer = measure_shared(sizeof(*peer));
	ck_ring_init(&peer->ring, CAPACITY);
	for (int round = 0; round < ROUNDS; round++)
		for (struct way *way = ways; way < ways + ARRAY_SIZE(ways); way++)
			way->times[round] = session_race(2, way->work) / MESSAGES;
	for (struct way *way = ways; way < ways + ARRAY_SIZE(ways); way++) {
		measure_sort(way->times, ROUNDS);
		measure_report(way->row, way->who, way->times[ROUNDS / 2], "ns");
	}
	klo_detach(task);
	return 0;
}
