// SPDX-License-Identifier: MIT
#include <stdio.h>

#define CARDS_MAX 16

static long most_flips(long n)
{
	long order[CARDS_MAX], deck[CARDS_MAX], turns[CARDS_MAX] = { 0 }, most = 0, level = 1;

	for (long i = 0; i < n; i++)
		order[i] = i;
	while (level < n) {
		long flips = 0;

		for (long i = 0; i < n; i++)
			deck[i] = order[i];
		for (; deck[0]; flips++) {
			for (long low = 0, high = deck[0]; low < high; low++, high--) {
				long card = deck[low];

				deck[low] = deck[high];
				deck[high] = card;
			}
		}
		if (flips > most)
			most = flips;

		for (level = 1; level < n; level++) {
			long first = order[0];

			for (long i = 0; i < level; i++)
				order[i] = order[i + 1];
			order[level] = first;
			if (++turns[level] <= level)
				break;
			turns[level] = 0;
		}
	}
	return most;
}

int main(void)
{
	printf("%ld %ld\n", most_flips(9), most_flips(10));
	return 0;
}
