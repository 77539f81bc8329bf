// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long least(long a, long b)
{
	return a < b ? a : b;
}

static long distance(const char *a, const char *b)
{
	long height = strlen(a), width = strlen(b), result;
	long *previous = calloc(width + 1, sizeof(*previous));

	for (long j = 0; j <= width; j++)
		previous[j] = j;
	for (long i = 1; i <= height; i++) {
		long *row = malloc((width + 1) * sizeof(*row));

		row[0] = i;
		for (long j = 1; j <= width; j++)
			row[j] = least(least(previous[j] + 1, row[j - 1] + 1),
				       previous[j - 1] + (a[i - 1] != b[j - 1]));
		free(previous);
		previous = row;
	}
	result = previous[width];
	free(previous);
	return result;
}

static char *strand(long seed, long length)
{
	char *text = calloc(length + 1, 1);

	for (long i = 0; i < length; i++) {
		seed = seed * 48271 % 2147483647;
		text[i] = "acgt"[seed % 4];
	}
	return text;
}

int main(void)
{
	long total = 0;

	for (long round = 1; round <= 150; round++) {
		char *a = strand(round, 1000), *b = strand(round + 500, 900 + round);

		total += distance(a, b);
		free(a);
		free(b);
	}
	printf("%ld\n", total);
	return 0;
}
