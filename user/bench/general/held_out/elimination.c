// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void solve(double **rows, long n, double *xs)
{
	for (long column = 0; column < n; column++) {
		long pivot = column;
		double *top;

		for (long r = column + 1; r < n; r++)
			if (fabs(rows[r][column]) > fabs(rows[pivot][column]))
				pivot = r;
		top = rows[pivot];
		rows[pivot] = rows[column];
		rows[column] = top;
		for (long r = column + 1; r < n; r++) {
			double factor = rows[r][column] / top[column];

			for (long c = column; c <= n; c++)
				rows[r][c] -= factor * top[c];
		}
	}
	for (long r = n - 1; r >= 0; r--) {
		double rest = rows[r][n];

		for (long c = r + 1; c < n; c++)
			rest -= rows[r][c] * xs[c];
		xs[r] = rest / rows[r][r];
	}
}

int main(void)
{
	double total = 0;
	long seed = 1;

	for (long round = 0; round < 400; round++) {
		long n = 100 + round % 100;
		double **rows = malloc(n * sizeof(*rows)), *xs = calloc(n, sizeof(*xs));

		for (long r = 0; r < n; r++) {
			rows[r] = malloc((n + 1) * sizeof(double));
			for (long c = 0; c <= n; c++) {
				seed = seed * 48271 % 2147483647;
				rows[r][c] = (seed % 2001 - 1000) / 100.0;
			}
		}
		solve(rows, n, xs);
		for (long r = 0; r < n; r++) {
			total += fabs(xs[r]);
			free(rows[r]);
		}
		free(rows);
		free(xs);
	}
	printf("%.3f\n", total);
	return 0;
}
