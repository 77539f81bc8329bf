// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A code of 0 marks a free entry. */
struct entry {
	long key, code;
};

struct dictionary {
	struct entry *entries;
	long size, used;
};

static struct entry *find(const struct dictionary *codes, long key)
{
	unsigned long at = key * 0x9e3779b97f4a7c15UL >> 32;

	for (;; at++) {
		struct entry *entry = &codes->entries[at & (codes->size - 1)];

		if (!entry->code || entry->key == key)
			return entry;
	}
}

static void grow(struct dictionary *codes)
{
	struct dictionary old = *codes;

	codes->size *= 2;
	codes->entries = calloc(codes->size, sizeof(struct entry));
	for (long i = 0; i < old.size; i++)
		if (old.entries[i].code)
			*find(codes, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

static long compress(const char *text, long *output)
{
	struct dictionary codes = { calloc(16, sizeof(struct entry)), 16, 0 };
	long prefix = (unsigned char)*text, count = 0;

	while (*++text) {
		long c = (unsigned char)*text, key = prefix * 256 + c;
		struct entry *entry = find(&codes, key);

		if (entry->code) {
			prefix = entry->code;
			continue;
		}
		output[count++] = prefix;
		*entry = (struct entry){ key, 256 + codes.used++ };
		if (2 * codes.used > codes.size)
			grow(&codes);
		prefix = c;
	}
	output[count++] = prefix;
	free(codes.entries);
	return count;
}

int main(void)
{
	static const char *const words[] = { "the ",   "river ", "runs ",    "past ",
					     "a ",     "quiet ", "mill ",    "and ",
					     "under ", "old ",	 "bridges. " };
	long seed = 1, count = 0, checksum = 0;

	for (long round = 0; round < 100; round++) {
		char *text = malloc(30000 * 9 + 1), *end = text;
		long *output, length;

		for (long i = 0; i < 30000; i++) {
			seed = seed * 48271 % 2147483647;
			end = stpcpy(end, words[seed % 11]);
		}
		output = malloc((end - text) * sizeof(*output));
		length = compress(text, output);
		count += length;
		for (long i = 0; i < length; i++)
			checksum = (checksum * 31 + output[i]) % 1000003;
		free(output);
		free(text);
	}
	printf("%ld %ld\n", count, checksum);
	return 0;
}
