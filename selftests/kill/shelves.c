// SPDX-License-Identifier: MIT
#include "api/types.h"
#include "kill/shelves.h"
#include "value/container.h"

/* Enough for a map to split. */
#define STOCK_MAX 200UL
#define CACHE_BYTES 8000

struct klo_cell *shelf_new(struct klo_task *task, enum shelf shelf)
{
	static const char *const types[] = { "map<int, [int]>", "sorted_map<int, [int]>",
					     "deque<[int]>", "cache<int, [int]>" };
	const struct klo_type *type = must_get(task, type_from_text(task, types[shelf]));

	return crew_cell(task, type,
			 (u64)must_get(task, container_ops(type)->create(task, type, CACHE_BYTES)));
}

void shelf_add(struct klo_task *task, struct klo_cell *cell, u64 box)
{
	struct array *array = crew_array(task, 1, box);
	ROOT_GUARD(task, array);
	struct place place;

	must(task, place_of_cell(task, cell, &place));
	must(task, container_add_item(task, &place, &(struct item){ box, (u64)array, 0 }));
	object_release(task, array);
}

void shelf_take(struct klo_task *task, struct klo_cell *cell, u64 box)
{
	const struct container_ops *ops;
	struct place place;

	must(task, place_of_cell(task, cell, &place));
	ops = container_ops_of(task, place_object(&place));
	must(task, (ops->pop ? ops->pop(task, &place, NULL, true) :
			       ops->remove(task, &place, box, NULL)) < 0);
}

s64 shelf_sum(const struct klo_task *task, u64 container)
{
	const struct container_ops *ops = container_ops_of(task, (const void *)container);
	const struct node *root = (const struct node *)container;
	struct cursor cursor = CURSOR_WHOLE;
	u64 count = 0;
	s64 sum = 0;

	for (struct item item; cursor_next(task, root, &cursor, &item); count++) {
		const s64 box = crew_array_fill((const struct array *)item.value);
		const u64 *slot = ops->find(task, root, item.key);

		if (!slot || *slot != item.value || (!ops->pop && box != (s64)item.key))
			return -1;
		sum += box;
	}
	return count == root->length ? sum : -1;
}

struct shelves shelves_open(struct klo_task *task)
{
	struct shelves shelves = { .moves = crew_cell(task, crew_int(task), 0) };

	for (enum shelf shelf = 0; shelf < SHELVES; shelf++)
		shelves.cells[shelf] = shelf_new(task, shelf);
	return shelves;
}

/* After so many moves, the boxes from @first up to @end are in stock. */
struct stock {
	u64 first;
	u64 end;
};

static struct stock stock_after(u64 moves)
{
	const u64 base = moves / (2 * STOCK_MAX) * STOCK_MAX, step = moves % (2 * STOCK_MAX);

	return (struct stock){ base + max(step, STOCK_MAX) - STOCK_MAX,
			       base + min(step, STOCK_MAX) };
}

/* Whoever holds a shelf holds the count of moves, so joining cannot deadlock. */
void shelves_move(struct klo_task *task, const struct shelves *shelves, int count)
{
	u64 kept = 0;
	ROOT_GUARD(task, kept);
	const int fate = count % 8;

	must(task, block_begin_one(task, shelves->moves));
	for (; count; count--) {
		const u64 moves = shelves->moves->value;
		const struct stock stock = stock_after(moves);

		for (enum shelf shelf = 0; shelf < SHELVES; shelf++) {
			if (moves % (2 * STOCK_MAX) < STOCK_MAX)
				shelf_add(task, shelves->cells[shelf], stock.end);
			else
				shelf_take(task, shelves->cells[shelf], stock.first);
		}
		crew_add(task, shelves->moves, 1);
	}
	if (fate == 1)
		must(task, cell_get(task, shelves->cells[shelves->moves->value % SHELVES], &kept));
	if (fate == 1 || fate == 2)
		block_unwind(task, 0);
	else
		block_commit(task);
	must_hold(!kept || shelf_sum(task, kept) >= 0);
	object_release(task, (void *)kept);
}

const char *shelves_audit(struct klo_task *task, const struct shelves *shelves)
{
	const char *fault = NULL;

	for (enum shelf shelf = 0; shelf < SHELVES && !fault; shelf++) {
		u64 snapshot = 0;
		ROOT_GUARD(task, snapshot);
		struct stock stock;
		s64 sum, expected;

		must(task, block_begin_one(task, shelves->moves));
		stock = stock_after(shelves->moves->value);
		must(task, cell_get(task, shelves->cells[shelf], &snapshot));
		block_commit(task);
		sum = shelf_sum(task, snapshot);
		expected = (s64)((stock.first + stock.end - 1) * (stock.end - stock.first) / 2);
		if (sum < 0 || (shelf == SHELF_CACHE ? sum > expected : sum != expected))
			fault = "a container has the wrong boxes";
		object_release(task, (void *)snapshot);
	}
	return fault;
}
