// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static long count_primes(long limit)
{
	bool *composite = calloc(limit + 1, sizeof(*composite));
	long count = 0;

	for (long i = 2; i <= limit; i++) {
		if (composite[i])
			continue;
		count++;
		for (long multiple = i * i; multiple <= limit; multiple += i)
			composite[multiple] = true;
	}
	free(composite);
	return count;
}

int main(void)
{
	long total = 0;

	for (long round = 0; round < 200; round++)
		total += count_primes(500000 + round);
	printf("%ld\n", total);
	return 0;
}
