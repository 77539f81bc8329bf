// SPDX-License-Identifier: MIT
/* The same calls through <klosure.hpp> and from C. The two take turns, and each reports its best. */
#include <err.h>

#include "bench/api/session.h"
#include "bench/api/wrapped.h"

#define CALLS 100000
#define ROUNDS 15
#define TICK "struct Tick { words: [int; 8] } "

static struct klo_value new_cell(void)
{
	struct klo_value cell;

	must(klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0), &cell));
	return cell;
}

static struct klo_value new_channel(const char *type)
{
	struct klo_value channel;

	must(klo_channel_new(task, klo_type_from(task, type), 64, &channel));
	return channel;
}

static s64 add(struct klo_task *own, s64 count)
{
	const struct klo_value cell = new_cell();
	s64 sum = 0, total;

	for (s64 i = 0; i < count; i++, sum += total)
		must(klo_cell_add(own, cell, 1, &total));
	return sum;
}

static s64 use_map(struct klo_task *own, s64 count)
{
	struct klo_value map, found;
	s64 sum = 0;

	must(klo_shared(own, "map", "map<int, int>", klo_null(), &map));
	for (s64 i = 0; i < count; i++, sum += klo_as_int(found)) {
		must(klo_set(own, &map, klo_int(i % WRAPPED_KEYS), klo_int(i)));
		must(klo_get(own, map, klo_int(i % WRAPPED_KEYS), &found));
	}
	return sum;
}

static s64 block(struct klo_task *own, s64 count)
{
	const struct klo_value cells[] = { new_cell(), new_cell() };
	s64 sum = 0, total;

	for (s64 i = 0; i < count; i++, sum += total) {
		must(klo_begin(own, cells, 2, KLO_FOREVER));
		must(klo_cell_add(own, cells[0], -1, &total));
		must(klo_cell_add(own, cells[1], 1, &total));
		must(klo_commit(own));
	}
	return sum;
}

static s64 numbers(struct klo_task *own, s64 count)
{
	const struct klo_value channel = new_channel("chan<int>");
	struct klo_value message;
	s64 sum = 0;

	for (s64 i = 0; i < count; i++, sum += klo_as_int(message)) {
		must(klo_send(own, channel, klo_int(i), KLO_FOREVER));
		must(klo_recv(own, channel, &message, KLO_FOREVER));
	}
	return sum;
}

static s64 structs(struct klo_task *own, s64 count)
{
	const struct klo_value channel = new_channel(TICK "chan<Tick>");
	const struct klo_type *type = klo_type_from(own, TICK);
	struct klo_value message;
	struct Tick *tick;
	s64 sum = 0;

	for (s64 i = 0; i < count; i++) {
		must(klo_plain_new(own, type, sizeof(*tick), &message, (void **)&tick));
		tick->words[7] = i;
		must(klo_send(own, channel, message, KLO_FOREVER));
		must(klo_recv(own, channel, &message, KLO_FOREVER));
		must(klo_view(own, message, (const void **)&tick));
		sum += tick->words[7];
		must(klo_release(own, message));
	}
	return sum;
}

static s64 copies(struct klo_task *own, s64 count)
{
	const struct klo_value channel = new_channel(TICK "chan<Tick>");
	struct Tick tick = { 0 }, received;
	s64 sum = 0;

	for (s64 i = 0; i < count; i++, sum += received.words[7]) {
		tick.words[7] = i;
		must(klo_send_plain(own, channel, &tick, sizeof(tick), 1, KLO_FOREVER));
		must(klo_recv_plain(own, channel, &received, sizeof(tick), 1, KLO_FOREVER));
	}
	return sum;
}

static s64 call(struct klo_task *own, s64 count)
{
	const struct klo_value twice = session_lookup("twice");
	struct klo_value argument, result;
	s64 sum = 0;

	for (s64 i = 0; i < count; i++, sum += klo_as_int(result)) {
		argument = klo_int(i);
		must(klo_call(own, twice, &argument, 1, &result));
	}
	return sum;
}

static const struct pair {
	const char *row;
	s64 (*loops[2])(struct klo_task *own, s64 count);
} pairs[] = {
	{ "C++: add to a cell", { wrapped_add, add } },
	{ "C++: set and get in a shared map", { wrapped_map, use_map } },
	{ "C++: transfer in a lock block", { wrapped_block, block } },
	{ "C++: send and receive a number", { wrapped_numbers, numbers } },
	{ "C++: lend, send and view a struct", { wrapped_structs, structs } },
	{ "C++: send and receive a struct by copy", { wrapped_copies, copies } },
	{ "C++: call a closure", { wrapped_call, call } },
};

static void compare(const struct pair *pair)
{
	u64 best[2] = { UINT64_MAX, UINT64_MAX };
	s64 sums[2];

	for (int round = 0; round < 2 * ROUNDS; round++) {
		const u64 start = measure_now_ns();

		sums[round % 2] = pair->loops[round % 2](task, CALLS);
		best[round % 2] = min(best[round % 2], measure_now_ns() - start);
	}
	if (sums[0] != sums[1])
		errx(1, "%s: the two disagree", pair->row);
	measure_report(pair->row, "klosure (C++)", (double)best[0] / CALLS, "ns");
	measure_report(pair->row, "the same in C", (double)best[1] / CALLS, "ns");
}

int main(void)
{
	session_open();
	session_publish_function("fn twice(n: int) -> int { 2 * n }", "twice");
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		compare(&pairs[i]);
	klo_detach(task);
	return 0;
}
