// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

static unsigned char *step(const unsigned char *grid, long size)
{
	unsigned char *next = calloc(size, size);

	for (long y = 0; y < size; y++) {
		const unsigned char *up = grid + (y == 0 ? size - 1 : y - 1) * size;
		const unsigned char *down = grid + (y == size - 1 ? 0 : y + 1) * size;
		const unsigned char *row = grid + y * size;

		for (long x = 0; x < size; x++) {
			long left = x == 0 ? size - 1 : x - 1;
			long right = x == size - 1 ? 0 : x + 1;
			int around = up[left] + up[x] + up[right] + row[left] + row[right] +
				     down[left] + down[x] + down[right];

			if (around == 3 || (around == 2 && row[x] == 1))
				next[y * size + x] = 1;
		}
	}
	return next;
}

int main(void)
{
	long size = 200, seed = 1, alive = 0;
	unsigned char *grid = calloc(size, size);

	for (long i = 0; i < size * size; i++) {
		seed = seed * 48271 % 2147483647;
		grid[i] = seed % 3 == 0;
	}
	for (long generation = 0; generation < 2500; generation++) {
		unsigned char *next = step(grid, size);

		free(grid);
		grid = next;
	}
	for (long i = 0; i < size * size; i++)
		alive += grid[i];
	printf("%ld\n", alive);
	free(grid);
	return 0;
}
