// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
	const char *word;
	long count;
};

struct table {
	struct entry *entries;
	size_t capacity;
	size_t used;
};

static struct entry *find(const struct table *table, const char *word)
{
	size_t at = 14695981039346656037UL;

	for (const char *c = word; *c; c++)
		at = (at ^ *c) * 1099511628211UL;
	for (;; at++) {
		struct entry *entry = &table->entries[at & (table->capacity - 1)];

		if (!entry->word || !strcmp(entry->word, word))
			return entry;
	}
}

static void grow(struct table *table)
{
	struct table old = *table;

	table->capacity = old.capacity ? 2 * old.capacity : 16;
	table->entries = calloc(table->capacity, sizeof(*table->entries));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].word)
			*find(table, old.entries[i].word) = old.entries[i];
	free(old.entries);
}

static void count_word(struct table *table, const char *word)
{
	struct entry *entry;

	if (2 * table->used >= table->capacity)
		grow(table);
	entry = find(table, word);
	table->used += !entry->word;
	*entry = (struct entry){ word, entry->count + 1 };
}

int main(void)
{
	static const char *const syllables[] = { "ka",	"lo", "mi", "ne",  "su", "tra", "vo",
						 "wen", "xi", "yu", "zor", "ba", "che" };
	long seed = 1, distinct = 0, commonest = 0;

	for (long round = 0; round < 60; round++) {
		char *text = malloc(50000 * 13 + 1), *end = text;
		struct table counts = { 0 };

		for (long i = 0; i < 50000; i++) {
			for (long part = 0; part <= i % 4; part++) {
				seed = seed * 48271 % 2147483647;
				end = stpcpy(end, syllables[seed % 13]);
			}
			end = stpcpy(end, " ");
		}
		for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
			count_word(&counts, word);
		distinct += counts.used;
		for (size_t i = 0; i < counts.capacity; i++)
			if (counts.entries[i].count > commonest)
				commonest = counts.entries[i].count;
		free(counts.entries);
		free(text);
	}
	printf("%ld %ld\n", distinct, commonest);
	return 0;
}
