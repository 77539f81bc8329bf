// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/vec.h"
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

typedef VEC(u32) function_list;

/* For each function, those that call it or make a closure of it. */
static function_list *find_users(struct arena *arena, const struct tree *tree)
{
	function_list *users = arena_array(arena, function_list, tree->functions.count);

	for (u32 i = 0; i < tree->functions.count; i++) {
		const struct tree_node *node = tree_body(tree, tree_function(tree, i));

		for (; node < tree_body_end(tree, i); node++)
			if (node->op == TREE_CALL || node->op == TREE_CLOSURE)
				vec_push(arena, &users[node->index], i);
	}
	return users;
}

const struct tree_function **code_find_changes(struct arena *arena, const struct tree *tree,
					       u32 release)
{
	const struct tree_function **changed =
		arena_array(arena, const struct tree_function *, tree->functions.count);
	function_list work = { 0 }, *users;

	for (u32 i = 0; i < tree->functions.count; i++) {
		if (tree_function(tree, i)->since <= release)
			continue;
		changed[i] = tree_function(tree, i);
		vec_push(arena, &work, i);
	}
	users = work.count ? find_users(arena, tree) : NULL;
	while (work.count) {
		const u32 used = vec_pop(&work);

		vec_for_each(user, &users[used]) {
			if (changed[*user])
				continue;
			changed[*user] = changed[used];
			vec_push(arena, &work, *user);
		}
	}
	return changed;
}
