// SPDX-License-Identifier: MIT
/* Allocating and freeing, beside mimalloc. Each figure is the best of a few turns, per object. */
#include <err.h>
#include <mimalloc.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/measure.h"
#include "heap/ops.h"
#include "heap/safepoint.h"
#include "heap/share.h"
#include "nodes.h"

#define OBJECTS (1U << 21)
#define TURNS 5
#define BATCH 1024
#define LIVE 65536
#define SIZE_MAX_MIXED 512
#define TREE_DEPTH 17
#define BYTES_HEADER HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_BYTES, 1)

/* With no task, the work is mimalloc's. */
static __always_inline void *take(struct klo_task *task, size_t bytes)
{
	u64 *block = task ? heap_alloc_inline(task, bytes, BYTES_HEADER) : mi_malloc(bytes);

	if (!block)
		errx(1, "out of memory");
	*block = bytes;
	return block;
}

static __always_inline void give(struct klo_task *task, void *block)
{
	if (task)
		heap_free(task, block);
	else
		mi_free(block);
}

static __always_inline void batches(struct klo_task *task)
{
	static void *blocks[BATCH];

	for (u32 done = 0; done < OBJECTS; done += BATCH) {
		for (u32 i = 0; i < BATCH; i++)
			blocks[i] = take(task, 32);
		for (u32 i = 0; i < BATCH; i++)
			give(task, blocks[i]);
	}
}

static __always_inline void mixed_sizes(struct klo_task *task)
{
	static void *blocks[LIVE];
	u64 random = 1;

	for (u32 i = 0; i < LIVE; i++)
		blocks[i] = take(task, 8);
	for (u32 done = LIVE; done < OBJECTS; done++) {
		void **slot;

		random = random * 6364136223846793005 + 1442695040888963407;
		slot = &blocks[(random >> 40) % LIVE];
		give(task, *slot);
		*slot = take(task, 8 + (random >> 20) % (SIZE_MAX_MIXED >> (random >> 62)));
	}
	for (u32 i = 0; i < LIVE; i++)
		give(task, blocks[i]);
}

static void peer_grow(struct node **slot, u32 depth)
{
	struct node *node = take(NULL, sizeof(*node));

	*node = (struct node){ 0 };
	*slot = node;
	if (depth) {
		peer_grow(&node->left, depth - 1);
		peer_grow(&node->right, depth - 1);
	}
}

static void peer_free(struct node *node)
{
	if (node->left) {
		peer_free(node->left);
		peer_free(node->right);
	}
	mi_free(node);
}

static __always_inline void trees(struct klo_task *task)
{
	for (u32 done = 0; done < OBJECTS; done += 2U << TREE_DEPTH) {
		struct node *tree;

		if (task) {
			object_release(task, tree_new(task, node_type(task), TREE_DEPTH));
		} else {
			peer_grow(&tree, TREE_DEPTH);
			peer_free(tree);
		}
	}
	if (task)
		heap_drain(task);
}

/* Compiles the work once for each allocator. */
#define SPECIALISE(work)                              \
	static void run_##work(struct klo_task *task) \
	{                                             \
		if (task)                             \
			work(task);                   \
		else                                  \
			work(NULL);                   \
	}

SPECIALISE(batches)
SPECIALISE(mixed_sizes)
SPECIALISE(trees)

struct race {
	u32 arrived;
	double ns[2];
};

static void compete(struct klo_task *task, void (*work)(struct klo_task *), struct race *race,
		    u32 index, u32 processes)
{
	measure_pin(index);
	race->ns[index] = 1e9;
	for (u32 turn = 1; turn <= TURNS; turn++) {
		u64 start;

		fetch_add(&race->arrived, 1, RELAXED);
		while (load_relaxed(&race->arrived) < turn * processes)
			sched_yield();
		start = measure_now_ns();
		work(task);
		race->ns[index] =
			min(race->ns[index], (double)(measure_now_ns() - start) / OBJECTS);
	}
}

/* Gives the slower process's time. */
static double measure(struct klo_run *run, void (*work)(struct klo_task *), u32 processes)
{
	struct race *race = measure_shared(sizeof(*race));
	int status;

	for (u32 i = 0; i < processes; i++) {
		if (!fork()) {
			struct klo_task *task = run ? rejoin_run(run) : NULL;

			compete(task, work, race, i, processes);
			if (task)
				task_detach(task);
			_exit(0);
		}
	}
	while (wait(&status) > 0) {
		if (status)
			errx(1, "a process failed");
	}
	return max(race->ns[0], race->ns[1]);
}

int main(void)
{
	static const struct {
		const char *name;
		void (*work)(struct klo_task *task);
	} works[] = { { "batches of 32 bytes", run_batches },
		      { "mixed sizes at random", run_mixed_sizes },
		      { "trees", run_trees } };
	struct klo_task *task = open_run();

	task_park(task);
	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		for (u32 processes = 1; processes <= 2; processes++) {
			char row[80];

			snprintf(row, sizeof(row), "allocate and free, %s, %u process%s",
				 works[i].name, processes, processes > 1 ? "es" : "");
			measure_report(row, "klosure",
				       measure(task_run(task), works[i].work, processes), "ns");
			measure_report(row, "mimalloc", measure(NULL, works[i].work, processes),
				       "ns");
		}
	}
	task_unpark(task);
	task_detach(task);
	return 0;
}
