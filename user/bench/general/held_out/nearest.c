// SPDX-License-Identifier: MIT
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define SHOPS 30000

struct shop {
	long id, x, y;
};

struct best {
	long id, distance;
};

struct tree {
	struct tree *low, *high;
	struct shop shop;
};

static struct tree *build(const struct shop *shops, long count, bool by_x)
{
	if (!count)
		return NULL;

	struct tree *tree = malloc(sizeof(*tree));
	struct shop *low = malloc(count * sizeof(*low)), *high = malloc(count * sizeof(*high));
	long lows = 0, highs = 0;

	tree->shop = shops[0];
	for (long i = 1; i < count; i++) {
		long offset = by_x ? shops[i].x - shops[0].x : shops[i].y - shops[0].y;

		if (offset < 0)
			low[lows++] = shops[i];
		else
			high[highs++] = shops[i];
	}
	tree->low = build(low, lows, !by_x);
	tree->high = build(high, highs, !by_x);
	free(low);
	free(high);
	return tree;
}

static void search(const struct tree *tree, long x, long y, bool by_x, struct best *best)
{
	if (!tree)
		return;

	long dx = x - tree->shop.x, dy = y - tree->shop.y;
	long distance = dx * dx + dy * dy, offset = by_x ? dx : dy;

	if (distance < best->distance)
		*best = (struct best){ tree->shop.id, distance };
	search(offset < 0 ? tree->low : tree->high, x, y, !by_x, best);
	if (offset * offset < best->distance)
		search(offset < 0 ? tree->high : tree->low, x, y, !by_x, best);
}

static long draw(long *seed, long bound)
{
	*seed = *seed * 48271 % 2147483647;
	return *seed % bound;
}

int main(void)
{
	static struct shop shops[SHOPS];
	static long customers[SHOPS];
	static struct tree *tree;
	long seed = 1, total = 0, busiest = 0;

	for (long id = 0; id < SHOPS; id++) {
		long x = draw(&seed, 100000), y = draw(&seed, 100000);

		shops[id] = (struct shop){ id, x, y };
	}
	tree = build(shops, SHOPS, true);
	for (long i = 0; i < 500000; i++) {
		long x = draw(&seed, 100000), y = draw(&seed, 100000);
		struct best best = { 0, LONG_MAX };

		search(tree, x, y, true, &best);
		customers[best.id]++;
		total += best.distance;
	}
	for (long id = 0; id < SHOPS; id++)
		if (customers[id] > busiest)
			busiest = customers[id];
	printf("%ld %ld\n", total, busiest);
	return 0;
}
