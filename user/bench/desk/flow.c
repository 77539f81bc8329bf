// SPDX-License-Identifier: MIT
/*
 * The flow of orders. Each follows from its id alone, so a gateway that restarts goes on with the
 * same flow. The first million rest far and wide in the book. From then on new orders and cancels
 * alternate: most orders come within a few ticks of a wandering price, and each that has not traded
 * is cancelled some hundreds of orders later.
 */
#include <sched.h>

#include "bench/desk/tape.h"

#define RESTING 1000000
#define MIDDLE 100000
#define DEPTH 5000
#define SWING 16
#define ORDERS_A_TICK 20000
#define LIFE 256
#define FAR_PERCENT 5
#define CROSSING_PERCENT 5

/* The finaliser of SplitMix64. */
static u64 scramble(u64 bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static u32 draw(u64 *bits, u32 below)
{
	const u32 drawn = (u32)(*bits % below);

	*bits /= below;
	return drawn;
}

static struct order new_order(int64_t id)
{
	const int64_t phase = id / ORDERS_A_TICK % (2L * SWING);
	const s32 price = MIDDLE + (s32)(phase < SWING ? phase : 2L * SWING - phase);
	u64 bits = scramble((u64)id);
	struct order order = { .id = id, .target = id, .buys = draw(&bits, 2) };
	const u32 percent = draw(&bits, 100);
	s32 ticks;

	order.trader = (s32)draw(&bits, TRADERS);
	order.quantity = 1 + (s32)draw(&bits, 1000);
	if (id < RESTING || percent < FAR_PERCENT)
		ticks = SWING + 1 + (s32)draw(&bits, DEPTH);
	else if (percent < FAR_PERCENT + CROSSING_PERCENT)
		ticks = -2;
	else
		ticks = 1 + __builtin_ctzll(bits | BIT(SWING));
	order.price = order.buys ? price - ticks : price + ticks;
	return order;
}

static struct order order_at(int64_t id)
{
	const int64_t pair = (id - RESTING) / 2;
	struct order order;

	if (id < RESTING || !(id % 2) || pair < LIFE)
		return new_order(id);
	/* An odd factor visits each of the last batch of orders once. */
	order = new_order(RESTING + 2 * (pair - pair % LIFE - LIFE + pair * 97 % LIFE));
	order.id = id;
	return order;
}

size_t orders_due(const struct session *session, int64_t first, struct order orders[BATCH])
{
	const double period = session->rate ? 1e9 / (double)session->rate : 0;
	struct tape *tape = session->tape;
	size_t count = 0;
	u64 now;

	if (!tape->began) {
		while (!load_acquire(&tape->is_ready)) /* pairs with session_ready() */
			sched_yield();
		tape->first = first;
		tape->began = measure_now_ns();
	}
	for (now = measure_now_ns(); count < BATCH && first + (s64)count < session->until;) {
		const int64_t id = first + (s64)count;
		const u64 due = tape->began + (u64)((double)(id - tape->first) * period);

		if (due <= now) {
			orders[count] = order_at(id);
			orders[count++].due = (s64)(period ? due : now);
			continue;
		}
		if (count)
			break;
		if (!session->is_paired)
			sched_yield();
		now = measure_now_ns();
	}
	return count;
}
