/* SPDX-License-Identifier: MIT */
/*
 * Numbered boxes, each of which is in every kind of container or in none. The stock rises and falls
 * by turns, so nodes keep splitting and merging, and the cache keeps evicting.
 */
#ifndef KLO_SELFTESTS_SHELVES_H
#define KLO_SELFTESTS_SHELVES_H

#include "lib/crew.h"

enum shelf {
	SHELF_MAP,
	SHELF_SORTED_MAP,
	SHELF_DEQUE,
	SHELF_CACHE,
	SHELVES
};

struct shelves {
	struct klo_cell *cells[SHELVES];
	struct klo_cell *moves;
};

/* A cell with an empty container from int, if it has keys, to [int]. */
struct klo_cell *shelf_new(struct klo_task *task, enum shelf shelf);

/* Each needs an open block. A deque takes the box at its back, and gives up its first. */
void shelf_add(struct klo_task *task, struct klo_cell *cell, u64 box);
void shelf_take(struct klo_task *task, struct klo_cell *cell, u64 box);

/* The sum of a container's boxes, or -1 if a walk, a search and its length do not agree. */
s64 shelf_sum(const struct klo_task *task, u64 container);

struct shelves shelves_open(struct klo_task *task);

/* In a block of its own, adds or takes @count boxes. Some counts undo it, with a snapshot or none. */
void shelves_move(struct klo_task *task, const struct shelves *shelves, int count);

/* Reads snapshots, so that the next change copies. Returns NULL, or what is wrong. */
const char *shelves_audit(struct klo_task *task, const struct shelves *shelves);

#endif
