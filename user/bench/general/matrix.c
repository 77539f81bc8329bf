// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

static double **zeroes(long n)
{
	double **m = malloc(n * sizeof(*m));

	for (long i = 0; i < n; i++)
		m[i] = calloc(n, sizeof(**m));
	return m;
}

static void destroy(double **m, long n)
{
	for (long i = 0; i < n; i++)
		free(m[i]);
	free(m);
}

static double **matrix(long n, long salt)
{
	double **m = zeroes(n);

	for (long i = 0; i < n; i++)
		for (long j = 0; j < n; j++)
			m[i][j] = (double)((i * salt + j) % 17) / 16;
	return m;
}

static double **multiply(double **a, double **b, long n)
{
	double **product = zeroes(n);

	for (long i = 0; i < n; i++) {
		for (long j = 0; j < n; j++) {
			double sum = 0;

			for (long k = 0; k < n; k++)
				sum += a[i][k] * b[k][j];
			product[i][j] = sum;
		}
	}
	return product;
}

int main(void)
{
	double trace = 0;

	for (long round = 0; round < 40; round++) {
		long n = 200 + round;
		double **a = matrix(n, 3), **b = matrix(n, round), **product = multiply(a, b, n);

		for (long i = 0; i < n; i++)
			trace += product[i][i];
		destroy(a, n);
		destroy(b, n);
		destroy(product, n);
	}
	printf("%.4f\n", trace);
	return 0;
}
