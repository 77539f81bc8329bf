// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define SIDE 150

struct link {
	long from, to, cost;
};

struct town {
	long parent, size;
};

static long root(struct town *towns, long at)
{
	while (towns[at].parent != at) {
		towns[at].parent = towns[towns[at].parent].parent;
		at = towns[at].parent;
	}
	return at;
}

static bool merge(struct town *towns, long a, long b)
{
	long first = root(towns, a), second = root(towns, b), small, large;

	if (first == second)
		return false;
	small = towns[first].size < towns[second].size ? first : second;
	large = small == first ? second : first;
	towns[small].parent = large;
	towns[large].size += towns[small].size;
	return true;
}

static struct link survey(long *seed, long from, long to)
{
	*seed = *seed * 48271 % 2147483647;
	return (struct link){ from, to, 100 + *seed % 100000 };
}

static int by_cost(const void *left, const void *right)
{
	const struct link *a = left, *b = right;

	return (a->cost > b->cost) - (a->cost < b->cost);
}

int main(void)
{
	static struct town towns[SIDE * SIDE];
	static struct link links[3 * SIDE * SIDE];
	long seed = 1, total = 0, dearest = 0;

	for (long plan = 0; plan < 15; plan++) {
		long count = 0;

		for (long town = 0; town < SIDE * SIDE; town++) {
			bool has_east = town % SIDE < SIDE - 1, has_south = town / SIDE < SIDE - 1;

			towns[town] = (struct town){ town, 1 };
			if (has_east)
				links[count++] = survey(&seed, town, town + 1);
			if (has_south)
				links[count++] = survey(&seed, town, town + SIDE);
			if (has_east && has_south)
				links[count++] = survey(&seed, town, town + SIDE + 1);
		}
		qsort(links, count, sizeof(*links), by_cost);
		for (long i = 0; i < count; i++) {
			if (merge(towns, links[i].from, links[i].to)) {
				total += links[i].cost;
				if (links[i].cost > dearest)
					dearest = links[i].cost;
			}
		}
	}
	printf("%ld %ld\n", total, dearest);
	return 0;
}
