// SPDX-License-Identifier: MIT
/*
 * Processes look keys up in a full shared cache, and store each that is missing. The keys follow
 * Zipf's law, and there are ten times as many as fit. The figures are the time for one look-up, with
 * its store if it missed, and how many missed.
 */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/containers/rounds.h"

#define STEPS 1000000
#define TRACE_LENGTH (1 << 22)
#define ZIPF_EXPONENT 0.99
#define KEYS_AN_ENTRY 10

static const char script[] =
	"fn make_cache(trace: [int], bytes: int) -> fn(int, int, int) -> int {\n"
	"    var known: cache<int, int> = cache(bytes);\n"
	"    for key in trace { if !known.has(key) { known[key] = key; } }\n"
	"    let mask = trace.len() - 1;\n"
	"    |index, first, end| {\n"
	"        var misses = 0;\n"
	"        for step in first..end {\n"
	"            let key = trace[(step + index * (mask / 2)) & mask];\n"
	"            if known.get(key) != key { known[key] = key; misses += 1; }\n"
	"        }\n"
	"        misses\n"
	"    }\n"
	"}\n";

/* Chained hashing, and a list from the least recently used entry. 0 is no entry, and the head. */
static struct lru {
	pthread_mutex_t mutex;
	u32 capacity, count, bucket_bits;
	u32 *buckets;
	struct entry {
		s64 key, value;
		u32 chained, older, newer;
	} * entries;
} * lru;

static struct klo_value trace_value, cache;
static s64 *trace;
static s64 cache_bytes, capacity;

static void make_trace(s64 keys)
{
	double *below = calloc(keys, sizeof(*below)), total = 0;
	unsigned short seed[3] = { 1, 2, 3 };

	for (s64 rank = 0; rank < keys; rank++)
		below[rank] = total += pow((double)rank + 1, -ZIPF_EXPONENT);
	must(klo_buffer_new(task, klo_type_from(task, "[int]"), TRACE_LENGTH, &trace_value,
			    (void **)&trace));
	for (size_t i = 0; i < TRACE_LENGTH; i++) {
		const double drawn = erand48(seed) * total;
		s64 low = 0, high = keys - 1;

		while (low < high) {
			if (below[(low + high) / 2] < drawn)
				low = (low + high) / 2 + 1;
			else
				high = (low + high) / 2;
		}
		trace[i] = (s64)((u64)low * 0xd6e8feb86659fd93 >> 1);
	}
	free(below);
}

static __always_inline void look_up_all(unsigned int index, bool (*misses)(s64 key))
{
	const s64 mask = TRACE_LENGTH - 1;
	s64 sum = 0;

	session_start();
	for (s64 step = this_round.first; step < this_round.end; step++)
		sum += misses(trace[(step + index * (mask / 2)) & mask]);
	rounds_add(sum);
}

static void warm(bool (*misses)(s64 key))
{
	for (size_t i = 0; i < TRACE_LENGTH; i++)
		misses(trace[i]);
}

static void prepare_script(void)
{
	const struct klo_value args[] = { trace_value, klo_int(cache_bytes) };

	rounds_make_work("make_cache", args, ARRAY_SIZE(args));
}

static bool misses_from_c(s64 key)
{
	struct klo_value value;
	const int err = klo_get(task, cache, klo_int(key), &value);

	if (err != -ENOENT) {
		must(err);
		return false;
	}
	must(klo_set(task, &cache, klo_int(key), klo_int(key)));
	return true;
}

static void make_cache(s64 bytes)
{
	must(klo_container_new(task, klo_type_from(task, "cell<cache<int, int>>"), bytes, &cache));
}

static void prepare_c(void)
{
	make_cache(cache_bytes);
	must(klo_publish(task, "work", cache));
	warm(misses_from_c);
	klo_release(task, cache);
}

static void work_from_c(unsigned int index)
{
	cache = session_lookup("work");
	look_up_all(index, misses_from_c);
}

/* The link that leads to @key, or that ends its chain. */
static u32 *lru_link(s64 key)
{
	u32 *link = &lru->buckets[(u64)key * 0x9e3779b97f4a7c15 >> (64 - lru->bucket_bits)];

	while (*link && lru->entries[*link].key != key)
		link = &lru->entries[*link].chained;
	return link;
}

static void lru_unlist(u32 at)
{
	struct entry *entries = lru->entries;

	entries[entries[at].older].newer = entries[at].newer;
	entries[entries[at].newer].older = entries[at].older;
}

static void lru_list(u32 at)
{
	struct entry *entries = lru->entries;

	entries[at].older = entries[0].older;
	entries[at].newer = 0;
	entries[entries[0].older].newer = at;
	entries[0].older = at;
}

static void lru_put(s64 key, s64 value)
{
	u32 at = *lru_link(key);

	if (at) {
		lru->entries[at].value = value;
		return;
	}
	if (lru->count < lru->capacity) {
		at = ++lru->count;
	} else {
		at = lru->entries[0].newer;
		lru_unlist(at);
		*lru_link(lru->entries[at].key) = lru->entries[at].chained;
	}
	lru->entries[at] = (struct entry){ .key = key, .value = value };
	*lru_link(key) = at;
	lru_list(at);
}

/* As with ours, the lock is not held while a missing value would be computed. */
static bool misses_in_lru(s64 key)
{
	bool is_found;
	u32 at;

	pthread_mutex_lock(&lru->mutex);
	at = *lru_link(key);
	is_found = at && lru->entries[at].value == key;
	if (at) {
		lru_unlist(at);
		lru_list(at);
	}
	pthread_mutex_unlock(&lru->mutex);
	if (is_found)
		return false;
	pthread_mutex_lock(&lru->mutex);
	lru_put(key, key);
	pthread_mutex_unlock(&lru->mutex);
	return true;
}

static void prepare_lru(void)
{
	lru = measure_shared(sizeof(*lru));
	session_mutex_init(&lru->mutex, true);
	lru->capacity = capacity;
	lru->bucket_bits = 65 - __builtin_clzll(capacity);
	lru->buckets = measure_shared(sizeof(u32) << lru->bucket_bits);
	lru->entries = measure_shared((capacity + 1) * sizeof(struct entry));
	warm(misses_in_lru);
}

static void work_in_lru(unsigned int index)
{
	look_up_all(index, misses_in_lru);
}

static const struct contender {
	const char *who;
	void (*prepare)(void);
	void (*work)(unsigned int index);
} contenders[] = {
	{ "klosure (script)", prepare_script, rounds_work_in_script },
	{ "klosure (C)", prepare_c, work_from_c },
	{ "hash table and LRU list", prepare_lru, work_in_lru },
};

static void measure_row(char **argv, const char *size, unsigned int processes)
{
	char row[128], missed[144];

	snprintf(row, sizeof(row), "cache of %s, %s", size,
		 processes == 1 ? "1 process" : "2 processes");
	snprintf(missed, sizeof(missed), "%s: misses", row);
	for (const struct contender *c = contenders; c < contenders + ARRAY_SIZE(contenders); c++) {
		s64 misses;

		if (!rounds_wanted(argv, row, c->who))
			continue;
		c->prepare();
		misses = rounds_measure(row, c->who, processes, STEPS, 1, c->work);
		measure_report(missed, c->who,
			       100.0 * (double)misses / (double)(this_round.end * processes), "%");
		fflush(stdout);
	}
}

/* The peer gets as many entries as fit in ours. */
static void measure_size(char **argv, const char *size, s64 bytes)
{
	cache_bytes = bytes;
	make_cache(bytes);
	for (capacity = 0; klo_length(task, cache) == capacity; capacity++)
		misses_from_c(capacity);
	capacity = klo_length(task, cache);
	klo_release(task, cache);
	make_trace(KEYS_AN_ENTRY * capacity);
	measure_row(argv, size, 1);
	measure_row(argv, size, 2);
	klo_release(task, trace_value);
}

int main(int argc, char **argv)
{
	(void)argc;
	session_open();
	session_publish_function(script, "make_cache");
	measure_size(argv, "128 KB", 128 << 10);
	measure_size(argv, "16 MB", 16 << 20);
	klo_detach(task);
	return 0;
}
