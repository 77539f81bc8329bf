// SPDX-License-Identifier: MIT
/*
 * Plain structs between two processes, each on its own CPU. Every word of a struct is written and read.
 *
 * A stream is beside ck_ring's queue for one producer and one consumer, with as many slots of the same
 * size. A read of a cell is beside a seqlock, while a writer stores a new value each microsecond. The
 * ways take turns, and each reports its median.
 */
#include <ck_ring.h>
#include <ck_sequence.h>
#include <err.h>

#include "base/atomic.h"
#include "bench/api/session.h"

#define MESSAGES (1 << 19)
#define CAPACITY 1024
#define BATCH 64
#define ROUNDS 5
#define WRITE_INTERVAL_NS 1000

struct small {
	u64 words[8];
};

struct large {
	u64 words[32];
};

CK_RING_PROTOTYPE(small, small)
CK_RING_PROTOTYPE(large, large)

static struct {
	struct ck_ring ring;
	struct large slots[CAPACITY] __cacheline_aligned;
	struct ck_sequence sequence __cacheline_aligned;
	struct large latest;
	bool is_over __cacheline_aligned;
} * peer;

/* Each loop is compiled for each size. */
#define FOR_BOTH_SIZES(loop)                          \
	static void loop##_small(unsigned int side)   \
	{                                             \
		loop(side, sizeof(struct small) / 8); \
	}                                             \
	static void loop##_large(unsigned int side)   \
	{                                             \
		loop(side, sizeof(struct large) / 8); \
	}

static __always_inline void fill(u64 *words, size_t count, u64 number)
{
	for (size_t i = 0; i < count; i++)
		words[i] = number;
}

static __always_inline void expect(const u64 *words, size_t count, u64 number)
{
	u64 wrong = 0;

	for (size_t i = 0; i < count; i++)
		wrong |= words[i] ^ number;
	if (unlikely(wrong))
		errx(1, "struct %lu is wrong", number);
}

static const struct klo_type *type_of(const char *before, const char *after, size_t count)
{
	char text[100];

	snprintf(text, sizeof(text), "struct S { words: [u64; %zu] } %sS%s", count, before, after);
	return klo_type_from(task, text);
}

static struct klo_value channel_of(size_t count, bool is_batched)
{
	const char name[] = { 'a' + is_batched, 'a' + count / 8, '\0' };
	struct klo_value channel;

	must(klo_channel_new(
		task, is_batched ? type_of("chan<[", "]>", count) : type_of("chan<", ">", count),
		is_batched ? CAPACITY / BATCH : CAPACITY, &channel));
	must(klo_publish_once(task, name, channel, &channel));
	return channel;
}

static __always_inline void by_ck_ring(unsigned int side, size_t count)
{
	struct large message;
	void *slots = peer->slots, *own = &message;

	session_start();
	for (u64 i = 0; !side && i < MESSAGES; i++) {
		fill(message.words, count, i);
		while (!(count == 8 ? ck_ring_enqueue_spsc_small(&peer->ring, slots, own) :
				      ck_ring_enqueue_spsc_large(&peer->ring, slots, own)))
			cpu_relax();
	}
	for (u64 i = 0; side && i < MESSAGES; i++) {
		while (!(count == 8 ? ck_ring_dequeue_spsc_small(&peer->ring, slots, own) :
				      ck_ring_dequeue_spsc_large(&peer->ring, slots, own)))
			cpu_relax();
		expect(message.words, count, i);
	}
}

/* @per is how many structs each call moves. */
static __always_inline void by_copies(unsigned int side, size_t count, s64 per)
{
	const struct klo_value channel = channel_of(count, false);
	u64 words[BATCH * sizeof(struct large) / 8];
	s64 got;

	session_start();
	for (s64 i = 0; !side && i < MESSAGES; i += per) {
		for (s64 k = 0; k < per; k++)
			fill(words + k * count, count, i + k);
		must(per == 1 ? klo_send(task, channel, klo_plain(words, count * 8), KLO_FOREVER) :
				klo_send_plain(task, channel, words, count * 8, per, KLO_FOREVER));
	}
	for (s64 i = 0; side && i < MESSAGES; i += got) {
		must(got = klo_recv_plain(task, channel, words, count * 8, per, KLO_FOREVER));
		for (s64 k = 0; k < got; k++)
			expect(words + k * count, count, i + k);
	}
}

static __always_inline void by_calls(unsigned int side, size_t count)
{
	by_copies(side, count, 1);
}

static __always_inline void by_batches(unsigned int side, size_t count)
{
	by_copies(side, count, BATCH);
}

static __always_inline void by_buffers(unsigned int side, size_t count)
{
	const struct klo_value channel = channel_of(count, true);
	const struct klo_type *type = type_of("[", "]", count);
	struct klo_value message;
	u64 *words;

	session_start();
	for (u64 i = 0; !side && i < MESSAGES; i += BATCH) {
		must(klo_buffer_new(task, type, BATCH, &message, (void **)&words));
		for (u64 k = 0; k < BATCH; k++)
			fill(words + k * count, count, i + k);
		must(klo_send(task, channel, message, KLO_FOREVER));
	}
	for (u64 i = 0; side && i < MESSAGES; i += BATCH) {
		must(klo_recv(task, channel, &message, KLO_FOREVER));
		must(klo_view(task, message, (const void **)&words));
		for (u64 k = 0; k < BATCH; k++)
			expect(words + k * count, count, i + k);
		must(klo_release(task, message));
	}
}

FOR_BOTH_SIZES(by_ck_ring)
FOR_BOTH_SIZES(by_calls)
FOR_BOTH_SIZES(by_batches)
FOR_BOTH_SIZES(by_buffers)

/* Waits for the writer's next turn, and fills in its value. False once the reader has finished. */
static bool next_write(struct large *value)
{
	const u64 due = measure_now_ns() + WRITE_INTERVAL_NS;

	while (measure_now_ns() < due)
		cpu_relax();
	fill(value->words, ARRAY_SIZE(value->words), due);
	return !exchange(&peer->is_over, false, RELAXED);
}

static void read_seqlock(unsigned int side)
{
	struct large value;
	unsigned int version;

	session_start();
	while (!side && next_write(&value)) {
		ck_sequence_write_begin(&peer->sequence);
		peer->latest = value;
		ck_sequence_write_end(&peer->sequence);
	}
	for (u64 i = 0; side && i < MESSAGES; i++) {
		CK_SEQUENCE_READ(&peer->sequence, &version)
		value = peer->latest;
		expect(value.words, ARRAY_SIZE(value.words), value.words[0]);
	}
	store_relaxed(&peer->is_over, side);
}

static void read_cell(unsigned int side)
{
	struct klo_value cell;
	struct large value;

	must(klo_shared(task, "latest", "struct S { words: [u64; 32] }", klo_null(), &cell));
	session_start();
	while (!side && next_write(&value))
		must(klo_cell_set(task, cell, klo_plain(&value, sizeof(value))));
	for (u64 i = 0; side && i < MESSAGES; i++) {
		must(klo_plain_read(task, cell, &value, sizeof(value)));
		expect(value.words, ARRAY_SIZE(value.words), value.words[0]);
	}
	store_relaxed(&peer->is_over, side);
}

static struct way {
	const char *row;
	const char *who;
	void (*work)(unsigned int side);
	double times[ROUNDS];
} ways[] = {
	{ "stream 64-byte structs", "klosure (C)", .work = by_calls_small },
	{ "stream 64-byte structs", "klosure (C, batches of 64)", .work = by_batches_small },
	{ "stream 64-byte structs", "klosure (C, arrays of 64)", .work = by_buffers_small },
	{ "stream 64-byte structs", "ck_ring", .work = by_ck_ring_small },
	{ "stream 256-byte structs", "klosure (C)", .work = by_calls_large },
	{ "stream 256-byte structs", "klosure (C, batches of 64)", .work = by_batches_large },
	{ "stream 256-byte structs", "klosure (C, arrays of 64)", .work = by_buffers_large },
	{ "stream 256-byte structs", "ck_ring", .work = by_ck_ring_large },
	{ "read 256 bytes beside a writer", "klosure (C)", .work = read_cell },
	{ "read 256 bytes beside a writer", "seqlock", .work = read_seqlock },
};

int main(void)
{
	session_open();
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
