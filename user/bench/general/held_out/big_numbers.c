// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#define BASE 1000000000

struct number {
	long *limbs;
	long length, capacity;
};

static void push(struct number *number, long limb)
{
	if (number->length == number->capacity) {
		number->capacity = 2 * number->capacity + 4;
		number->limbs = realloc(number->limbs, number->capacity * sizeof(long));
	}
	number->limbs[number->length++] = limb;
}

static void scale(struct number *number, long factor)
{
	long carry = 0;

	for (long i = 0; i < number->length; i++) {
		long product = number->limbs[i] * factor + carry;

		number->limbs[i] = product % BASE;
		carry = product / BASE;
	}
	if (carry > 0)
		push(number, carry);
}

static struct number multiply(struct number a, struct number b)
{
	long length = a.length + b.length;
	long *result = calloc(length, sizeof(*result));

	for (long i = 0; i < a.length; i++) {
		long carry = 0;

		for (long j = 0; j < b.length; j++) {
			long sum = result[i + j] + a.limbs[i] * b.limbs[j] + carry;

			result[i + j] = sum % BASE;
			carry = sum / BASE;
		}
		result[i + b.length] = carry;
	}
	return (struct number){ result, length, length };
}

static long digit_sum(struct number number)
{
	long sum = 0;

	for (long i = 0; i < number.length; i++)
		for (long rest = number.limbs[i]; rest > 0; rest /= 10)
			sum += rest % 10;
	return sum;
}

int main(void)
{
	struct number factorial = { 0 }, square;

	push(&factorial, 1);
	for (long n = 2; n <= 17000; n++)
		scale(&factorial, n);
	square = multiply(factorial, factorial);
	printf("%ld %ld\n", digit_sum(factorial), digit_sum(square));
	free(factorial.limbs);
	free(square.limbs);
	return 0;
}
