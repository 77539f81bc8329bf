// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stdio.h>

#define ORDERS 1000

enum side {
	BUY,
	SELL
};

struct order {
	long id;
	enum side side;
	long price, quantity;
};

/* The best order stands last. */
struct orders {
	struct order items[ORDERS];
	long count;
};

struct book {
	struct orders bids, asks;
	long volume, turnover;
};

static bool better(struct order a, struct order b)
{
	return a.side == BUY ? a.price > b.price : a.price < b.price;
}

static void rest(struct orders *orders, struct order order)
{
	long at = orders->count++;

	for (; at > 0 && !better(order, orders->items[at - 1]); at--)
		orders->items[at] = orders->items[at - 1];
	orders->items[at] = order;
}

static void place(struct book *book, struct order order)
{
	struct orders *own = order.side == BUY ? &book->bids : &book->asks;
	struct orders *other = order.side == BUY ? &book->asks : &book->bids;

	while (order.quantity > 0 && other->count > 0) {
		struct order *best = &other->items[other->count - 1];
		long quantity = order.quantity < best->quantity ? order.quantity : best->quantity;

		if (order.side == BUY ? best->price > order.price : best->price < order.price)
			break;
		order.quantity -= quantity;
		book->volume += quantity;
		book->turnover += quantity * best->price;
		best->quantity -= quantity;
		if (!best->quantity)
			other->count--;
	}
	if (order.quantity > 0)
		rest(own, order);
}

int main(void)
{
	static struct book book;
	long seed = 1;

	for (long day = 0; day < 8000; day++) {
		book.bids.count = 0;
		book.asks.count = 0;
		for (long id = 0; id < ORDERS; id++) {
			seed = seed * 48271 % 2147483647;
			place(&book, (struct order){ id, seed % 2 ? SELL : BUY, 990 + seed % 21,
						     1 + seed % 97 });
		}
	}
	printf("%ld %ld\n", book.volume, book.turnover);
	return 0;
}
