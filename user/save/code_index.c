// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "save/code_index.h"

static u64 place_key(u32 position, const struct klo_type *signature)
{
	return (u64)position << 32 | signature->id;
}

static u64 key_of(const struct code_place *place)
{
	return place_key(place->position, place->function->signature);
}

static int compare_places(const void *a, const void *b)
{
	const struct code_place *left = a, *right = b;

	if (key_of(left) != key_of(right))
		return key_of(left) < key_of(right) ? -1 : 1;
	return (left->function > right->function) - (left->function < right->function);
}

struct code_index code_index_build(struct arena *arena, const struct module *module)
{
	const struct tree *tree = module->tree;
	const struct tree_symbol *exports = tree_section(tree, exports, struct tree_symbol);
	bool *is_exported = arena_array(arena, bool, module->function_count);
	struct code_index index = { module,
				    arena_array(arena, struct code_place, module->function_count),
				    0 };

	for (u32 i = 0; i < tree->exports.count; i++)
		is_exported[exports[i].function] = true;
	for (u32 i = 0; i < module->function_count; i++) {
		const struct tree_function *function = tree_function(tree, i);

		if (is_exported[i] || function->flags & TREE_AS_VALUE)
			index.places[index.count++] =
				(struct code_place){ function->position, &module->functions[i] };
	}
	qsort(index.places, index.count, sizeof(*index.places), compare_places);
	return index;
}

/* How many places have a key below @key. */
static u32 count_below(const struct code_index *index, u64 key)
{
	u32 low = 0, high = index->count;

	while (low < high) {
		const u32 middle = low + (high - low) / 2;

		if (key_of(&index->places[middle]) < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct code_index code_index_twins(const struct code_index *index, u32 position,
				   const struct klo_type *signature)
{
	const u64 key = place_key(position, signature);
	const u32 first = count_below(index, key);

	return (struct code_index){ index->module, index->places + first,
				    count_below(index, key + 1) - first };
}
