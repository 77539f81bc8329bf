/* SPDX-License-Identifier: MIT */
/* The peers of hash_bench.c, and the load that all share. */
#ifndef KLO_BENCH_CONTAINERS_HASH_MAPS_H
#define KLO_BENCH_CONTAINERS_HASH_MAPS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEY_TEXT_SIZE 16

/* One step of a process: which key it uses, and whether it stores. The script does the same. */
struct step {
	uint64_t number;
	int is_write;
};

struct load {
	uint64_t keys;
	uint64_t write_percent;
	int has_texts;
};

static inline struct step load_step(const struct load *load, uint64_t process, uint64_t nth)
{
	uint64_t bits = (nth * 2 + process) * 0x9e3779b97f4a7c15;
	struct step step;

	bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
	step.number = (bits >> 32) * load->keys >> 32;
	step.is_write = (bits >> 8 & 0xffff) * 100 >> 16 < load->write_percent;
	return step;
}

static inline int64_t key_of_number(uint64_t number)
{
	return (int64_t)(number * 0x2545f4914f6cdd1d);
}

/* The text of a key, as it would lie in a request that has just been read. */
static inline void text_of_number(uint64_t number, char text[KEY_TEXT_SIZE])
{
	const uint64_t bits = (uint64_t)key_of_number(number);
	const uint64_t letters[2] = { (bits & 0x0f0f0f0f0f0f0f0f) + 0x6161616161616161,
				      (bits >> 4 & 0x0f0f0f0f0f0f0f0f) + 0x6161616161616161 };

	__builtin_memcpy(text, letters, KEY_TEXT_SIZE);
}

/**
 * struct hash_peer - a concurrent map from ints, or from texts, to ints
 * @name: as the table shows it
 * @fill: makes a map in which each of the load's keys has its number
 * @run: does the steps from @first up to @end, and returns the sum of what it read
 * @needs_threads: the map is in private memory, so processes cannot share it
 */
struct hash_peer {
	const char *name;
	void (*fill)(const struct load *load);
	int64_t (*run)(const struct load *load, uint64_t process, uint64_t first, uint64_t end);
	int needs_threads;
};

#define HASH_PEERS_MAX 2

/* Ends with one that has no name. */
extern const struct hash_peer hash_peers[HASH_PEERS_MAX + 1];

#ifdef __cplusplus
}
#endif

#endif
