// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

/* A count of 0 marks a free slot. */
struct slot {
	long square, count;
};

struct visits {
	struct slot *slots;
	long bits, used;
};

static struct slot *slot_for(const struct visits *visits, long square)
{
	unsigned long at = square * 0x9e3779b97f4a7c15UL >> (64 - visits->bits);

	while (visits->slots[at].count && visits->slots[at].square != square)
		at = (at + 1) & ((1L << visits->bits) - 1);
	return &visits->slots[at];
}

static long visit(struct visits *visits, long square)
{
	struct slot *slot;

	if (2 * visits->used >= 1L << visits->bits) {
		struct slot *old = visits->slots;

		visits->slots = calloc(2L << visits->bits++, sizeof(*old));
		for (long i = 0; i < 1L << (visits->bits - 1); i++)
			if (old[i].count)
				*slot_for(visits, old[i].square) = old[i];
		free(old);
	}
	slot = slot_for(visits, square);
	visits->used += !slot->count;
	slot->square = square;
	return ++slot->count;
}

int main(void)
{
	long seed = 1, squares = 0, busiest = 0;

	for (long walk = 0; walk < 100; walk++) {
		struct visits visits = { calloc(16, sizeof(struct slot)), 4, 0 };
		long x = 0, y = 0;

		for (long step = 0; step < 150000; step++) {
			long count;

			seed = seed * 48271 % 2147483647;
			switch (seed / 256 % 4) {
			case 0:
				x++;
				break;
			case 1:
				x--;
				break;
			case 2:
				y++;
				break;
			default:
				y--;
			}
			count = visit(&visits, x * 1000000 + y);
			if (count > busiest)
				busiest = count;
		}
		squares += visits.used;
		free(visits.slots);
	}
	printf("%ld %ld\n", squares, busiest);
	return 0;
}
