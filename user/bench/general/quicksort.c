// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#define COUNT 200000

static void quicksort(long *xs, long low, long high)
{
	long pivot, i = low, j = high;

	if (low >= high)
		return;
	pivot = xs[(low + high) / 2];
	while (i <= j) {
		while (xs[i] < pivot)
			i++;
		while (xs[j] > pivot)
			j--;
		if (i <= j) {
			long held = xs[i];

			xs[i++] = xs[j];
			xs[j--] = held;
		}
	}
	quicksort(xs, low, j);
	quicksort(xs, i, high);
}

int main(void)
{
	long seed = 1, medians = 0;

	for (long round = 0; round < 15; round++) {
		long *xs = malloc(COUNT * sizeof(*xs));

		for (long i = 0; i < COUNT; i++)
			xs[i] = seed = seed * 48271 % 2147483647;
		quicksort(xs, 0, COUNT - 1);
		medians += xs[COUNT / 2];
		free(xs);
	}
	printf("%ld\n", medians);
	return 0;
}
