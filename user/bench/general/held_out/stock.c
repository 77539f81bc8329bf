// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define BUCKETS 8191

struct lot {
	long units, cost;
	struct lot *next;
};

struct product {
	long code, units, profit;
	struct lot *oldest, *newest;
	struct product *next;
};

static struct product *stock[BUCKETS];

static struct product **link_to(long code)
{
	struct product **link = &stock[code % BUCKETS];

	while (*link && (*link)->code != code)
		link = &(*link)->next;
	return link;
}

static void receive(struct product *product, long units, long cost)
{
	struct lot *lot = malloc(sizeof(*lot));

	*lot = (struct lot){ units, cost, NULL };
	if (product->oldest)
		product->newest->next = lot;
	else
		product->oldest = lot;
	product->newest = lot;
	product->units += units;
}

static bool sell(struct product *product, long units, long price)
{
	if (units > product->units)
		return false;
	product->units -= units;
	while (units > 0 && product->oldest) {
		struct lot *lot = product->oldest;
		long taken = units < lot->units ? units : lot->units;

		product->profit += taken * (price - lot->cost);
		units -= taken;
		lot->units -= taken;
		if (!lot->units) {
			product->oldest = lot->next;
			free(lot);
		}
	}
	return true;
}

int main(void)
{
	long seed = 1, products = 0, refused = 0, profit = 0, worth = 0;

	for (long i = 0; i < 6000000; i++) {
		seed = seed * 48271 % 2147483647;

		long code = 4000000 + seed % 5000 * 37;
		struct product **link = link_to(code);

		seed = seed * 48271 % 2147483647;
		if (seed % 3 == 0) {
			if (!*link) {
				*link = calloc(1, sizeof(**link));
				(*link)->code = code;
				products++;
			}
			receive(*link, 1 + seed / 4 % 40, 100 + seed / 256 % 50);
		} else if (!*link || !sell(*link, 1 + seed / 4 % 20, 130 + seed / 256 % 50)) {
			refused++;
		}
	}
	for (long i = 0; i < BUCKETS; i++) {
		for (struct product *product = stock[i]; product; product = product->next) {
			profit += product->profit;
			for (struct lot *lot = product->oldest; lot; lot = lot->next)
				worth += lot->units * lot->cost;
		}
	}
	printf("%ld %ld %ld %ld\n", products, refused, profit, worth);
	return 0;
}
