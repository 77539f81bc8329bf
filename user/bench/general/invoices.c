// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUCKETS 2048
#define LINES 10000

struct total {
	struct total *next;
	char *customer;
	long orders, cents;
};

static struct total *buckets[BUCKETS];

static struct total *total_for(const char *customer)
{
	unsigned long hash = 5381;
	struct total **link;

	for (const char *c = customer; *c; c++)
		hash = hash * 33 + *c;
	for (link = &buckets[hash % BUCKETS]; *link; link = &(*link)->next)
		if (!strcmp((*link)->customer, customer))
			return *link;
	*link = calloc(1, sizeof(**link));
	(*link)->customer = strdup(customer);
	return *link;
}

static void add_line(char *line)
{
	struct total *total;
	char *fields[4];

	for (int i = 0; i < 4; i++)
		fields[i] = strsep(&line, ",");
	if (!strcmp(fields[1], "soap"))
		return;
	total = total_for(fields[0]);
	total->orders++;
	total->cents += strtol(fields[2], NULL, 10) * strtol(fields[3], NULL, 10);
}

int main(void)
{
	static const char *const products[] = { "tea",	"coffee", "flour",  "olive oil",
						"rice", "soap",	  "candles" };
	static char text[LINES * 40];
	long seed = 1, customers = 0, orders = 0, most = 0;

	for (long batch = 0; batch < 100; batch++) {
		char *end = text, *rest = text;

		for (long i = 0; i < LINES; i++) {
			seed = seed * 48271 % 2147483647;
			end += sprintf(end, "customer-%ld,%s,%ld,%ld\n", seed % 997,
				       products[seed % 7], 1 + seed % 12, seed % 5003);
		}
		while (rest) {
			char *line = strsep(&rest, "\n");

			if (*line)
				add_line(line);
		}
	}
	for (long i = 0; i < BUCKETS; i++) {
		for (const struct total *total = buckets[i]; total; total = total->next) {
			customers++;
			orders += total->orders;
			if (total->cents > most)
				most = total->cents;
		}
	}
	printf("%ld %ld %ld\n", customers, orders, most);
	return 0;
}
