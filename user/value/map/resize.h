/* SPDX-License-Identifier: MIT */
/* Changing the shape of a map's tree. Private to user/value/map. */
#ifndef KLO_VALUE_MAP_RESIZE_H
#define KLO_VALUE_MAP_RESIZE_H

#include "value/map/map.h"

#define TABLE_SIZE_MIN 8U

/* The last steps of a path that has been made unique. */
struct map_path {
	struct place table;
	struct place branch; /* above the table; its slot is NULL if the table is the root */
};

static inline struct node table_shape(u8 key_kind, u8 value_kind, u32 size)
{
	struct node shape = leaf_shape(key_kind, value_kind, size + !kind_is_counted(key_kind));

	shape.mask = size - 1;
	return shape;
}

/* Linear probing slows down quickly above this load. */
static inline bool table_is_full(const struct node *table)
{
	return table->state.used >= (table->mask + 1) / 8 * 5;
}

static inline bool table_is_sparse(const struct node *table)
{
	return table->state.used <= (table->mask + 1) / 8 && table->mask >= 2 * TABLE_SIZE_MIN;
}

/* Takes one step towards making room in the full table. The path is then stale. */
int map_grow(struct klo_task *task, const struct map_path *path);

/* Merges or halves the sparse table, if it can. It then returns true, and the path is stale. */
bool map_shrink(struct klo_task *task, const struct map_path *path);

#endif
