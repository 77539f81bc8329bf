// SPDX-License-Identifier: MIT
#include <stdio.h>

struct complex {
	double re, im;
};

static struct complex step(struct complex z, struct complex c)
{
	return (struct complex){ z.re * z.re - z.im * z.im + c.re, 2 * z.re * z.im + c.im };
}

static long escape_time(struct complex c)
{
	struct complex z = { 0, 0 };

	for (long n = 0; n < 200; n++) {
		if (z.re * z.re + z.im * z.im > 4)
			return n;
		z = step(z, c);
	}
	return 200;
}

int main(void)
{
	long total = 0;

	for (int y = 0; y < 1200; y++)
		for (int x = 0; x < 1200; x++)
			total += escape_time((struct complex){ x / 480.0 - 2, y / 480.0 - 1.25 });
	printf("%ld\n", total);
	return 0;
}
