// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void exchange(double *a, double *b)
{
	double first = *a;

	*a = *b;
	*b = first;
}

static void transform(double *re, double *im, long n)
{
	for (long i = 1, j = 0; i < n; i++) {
		long bit = n >> 1;

		for (; j & bit; bit >>= 1)
			j ^= bit;
		j ^= bit;
		if (i < j) {
			exchange(&re[i], &re[j]);
			exchange(&im[i], &im[j]);
		}
	}
	for (long half = 1; half < n; half *= 2) {
		double angle = -M_PI / half, turn_re = cos(angle), turn_im = sin(angle);

		for (long start = 0; start < n; start += 2 * half) {
			double w_re = 1, w_im = 0;

			for (long a = start; a < start + half; a++) {
				long b = a + half;
				double t_re = re[b] * w_re - im[b] * w_im;
				double t_im = re[b] * w_im + im[b] * w_re;
				double next = w_re * turn_re - w_im * turn_im;

				re[b] = re[a] - t_re;
				im[b] = im[a] - t_im;
				re[a] += t_re;
				im[a] += t_im;
				w_im = w_re * turn_im + w_im * turn_re;
				w_re = next;
			}
		}
	}
}

int main(void)
{
	long n = 4096, seed = 1;
	double peaks = 0;

	for (long round = 0; round < 2500; round++) {
		double *re = calloc(n, sizeof(*re)), *im = calloc(n, sizeof(*im));
		double peak = 0;

		for (long i = 0; i < n; i++) {
			seed = seed * 48271 % 2147483647;
			re[i] = (seed % 2001 - 1000) / 1000.0;
		}
		transform(re, im, n);
		for (long i = 0; i < n / 2; i++) {
			double power = re[i] * re[i] + im[i] * im[i];

			if (power > peak)
				peak = power;
		}
		peaks += sqrt(peak);
		free(re);
		free(im);
	}
	printf("%.4f\n", peaks);
	return 0;
}
