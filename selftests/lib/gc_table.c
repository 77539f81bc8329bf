// SPDX-License-Identifier: MIT
#include "lib/gc_table.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#include "base/atomic.h"

#define OLD 0x123456789abcdefULL
#define NEW KLO_GC_PAYLOAD_MAX
#define NO (~0ULL)
#define WORD(tag, payload) ((u64)(payload) << 3 | (tag))
#define RACERS 4
#define ROUNDS 200

static const struct {
	u64 status;
	int steps; /* from 0 */
	enum klo_gc_op path[4];
	/* initialized, uninitialized, request, pause, concurrent, not in GC, disable, enable */
	u64 after[KLO_GC_OP_COUNT];
} table[] = {
	{ 0, 0, { 0 }, { 1, NO, NO, NO, NO, NO, NO, NO } },
	{ 1, 1, { KLO_GC_SET_INITIALIZED }, { NO, 0, WORD(4, NEW), NO, NO, NO, WORD(5, 1), NO } },
	{ WORD(4, OLD),
	  2,
	  { KLO_GC_SET_INITIALIZED, KLO_GC_TRY_REQUEST_PAUSE },
	  { NO, 0, NO, WORD(3, NEW), NO, NO, NO, NO } },
	{ WORD(3, OLD),
	  3,
	  { KLO_GC_SET_INITIALIZED, KLO_GC_TRY_REQUEST_PAUSE, KLO_GC_SET_IN_PAUSE },
	  { NO, 0, NO, NO, WORD(2, NEW), 1, NO, NO } },
	{ WORD(2, OLD),
	  4,
	  { KLO_GC_SET_INITIALIZED, KLO_GC_TRY_REQUEST_PAUSE, KLO_GC_SET_IN_PAUSE,
	    KLO_GC_SET_IN_CONCURRENT_GC },
	  { NO, 0, WORD(4, NEW), NO, NO, NO, NO, NO } },
	{ WORD(5, 1),
	  2,
	  { KLO_GC_SET_INITIALIZED, KLO_GC_DISABLE },
	  { NO, 0, NO, NO, NO, NO, WORD(5, 2), 1 } },
	{ WORD(5, 2),
	  3,
	  { KLO_GC_SET_INITIALIZED, KLO_GC_DISABLE, KLO_GC_DISABLE },
	  { NO, 0, NO, NO, NO, NO, WORD(5, 3), WORD(5, 1) } },
};

static void apply(const struct gc_word *word, enum klo_gc_op op)
{
	u64 status = KLO_GC_ANY;

	word->transition(word->arg, op, OLD, &status);
}

static int check_pair(const struct gc_word *word, size_t row, enum klo_gc_op op, u64 expected)
{
	u64 from = table[row].status, found = expected, after = table[row].after[op];
	bool allowed = after != NO && (expected == KLO_GC_ANY || expected == from);
	int result;

	apply(word, KLO_GC_SET_UNINITIALIZED);
	for (int i = 0; i < table[row].steps; i++)
		apply(word, table[row].path[i]);
	result = word->transition(word->arg, op, NEW, &found);
	if (result == (allowed ? 0 : -EBUSY) && found == from &&
	    word->read(word->arg) == (allowed ? after : from))
		return 0;
	printf("# from %#lx, operation %d expecting %#lx: result %d, found %#lx, now %#lx\n", from,
	       op, expected, result, found, word->read(word->arg));
	return 1;
}

int gc_check_every_pair(const struct gc_word *word)
{
	int wrong = 0;

	for (size_t row = 0; row < ARRAY_SIZE(table); row++) {
		for (int op = 0; op < KLO_GC_OP_COUNT; op++) {
			wrong += check_pair(word, row, op, KLO_GC_ANY);
			wrong += check_pair(word, row, op, table[row].status);
			wrong += check_pair(word, row, op, table[row].status + WORD(0, 1));
		}
	}
	return wrong;
}

/* Each leads to a status from which it is refused. */
static const enum klo_gc_op cycle[] = {
	KLO_GC_SET_INITIALIZED,	     KLO_GC_TRY_REQUEST_PAUSE, KLO_GC_SET_IN_PAUSE,
	KLO_GC_SET_IN_CONCURRENT_GC, KLO_GC_TRY_REQUEST_PAUSE, KLO_GC_SET_IN_PAUSE,
	KLO_GC_SET_NOT_IN_GC,	     KLO_GC_SET_UNINITIALIZED,
};

struct race {
	const struct gc_word *word;
	pthread_barrier_t start;
	int winners[ROUNDS];
};

static void *race(void *argument)
{
	struct race *race = argument;

	for (int round = 0; round < ROUNDS; round++) {
		u64 status = KLO_GC_ANY;

		pthread_barrier_wait(&race->start);
		if (!race->word->transition(race->word->arg, cycle[round % ARRAY_SIZE(cycle)],
					    round, &status))
			fetch_add(&race->winners[round], 1, RELAXED);
	}
	return NULL;
}

int gc_check_racers(const struct gc_word *word)
{
	struct race shared = { .word = word };
	pthread_t threads[RACERS];
	int wrong = 0;

	apply(word, KLO_GC_SET_UNINITIALIZED);
	pthread_barrier_init(&shared.start, NULL, RACERS);
	for (int i = 0; i < RACERS; i++)
		pthread_create(&threads[i], NULL, race, &shared);
	for (int i = 0; i < RACERS; i++)
		pthread_join(threads[i], NULL);
	for (int round = 0; round < ROUNDS; round++) {
		if (shared.winners[round] == 1)
			continue;
		printf("# round %d had %d winners\n", round, shared.winners[round]);
		wrong++;
	}
	return wrong;
}
