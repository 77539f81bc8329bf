// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define TOWNS 20000
#define ROADS (5 * TOWNS)

struct road {
	long from, to, length;
};

struct sets {
	long parent[TOWNS], size[TOWNS];
};

static long find(struct sets *sets, long at)
{
	while (sets->parent[at] != at) {
		sets->parent[at] = sets->parent[sets->parent[at]];
		at = sets->parent[at];
	}
	return at;
}

static bool join(struct sets *sets, long a, long b)
{
	long x = find(sets, a), y = find(sets, b);
	long small = sets->size[x] < sets->size[y] ? x : y, large = x + y - small;

	if (x == y)
		return false;
	sets->parent[small] = large;
	sets->size[large] += sets->size[small];
	return true;
}

static int by_length(const void *first, const void *second)
{
	const struct road *a = first, *b = second;

	return (a->length > b->length) - (a->length < b->length);
}

int main(void)
{
	static struct road roads[ROADS];
	static struct sets sets;
	long seed = 1, total = 0;

	for (long round = 0; round < 12; round++) {
		for (long i = 0; i < ROADS; i++) {
			seed = seed * 48271 % 2147483647;
			roads[i] = (struct road){ i % TOWNS, seed % TOWNS, seed % 99991 };
		}
		qsort(roads, ROADS, sizeof(*roads), by_length);
		for (long town = 0; town < TOWNS; town++) {
			sets.parent[town] = town;
			sets.size[town] = 1;
		}
		for (long i = 0; i < ROADS; i++)
			if (join(&sets, roads[i].from, roads[i].to))
				total += roads[i].length;
	}
	printf("%ld\n", total);
	return 0;
}
