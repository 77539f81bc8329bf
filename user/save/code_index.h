/* SPDX-License-Identifier: MIT */
/*
 * Finds a module's functions by where they were written, which is how a file names them: their
 * numbers differ from one release of the compiler to the next. Private to user/save.
 */
#ifndef KLO_SAVE_CODE_INDEX_H
#define KLO_SAVE_CODE_INDEX_H

#include "base/arena.h"
#include "front/tree.h"
#include "run/code.h"

struct code_place {
	u32 position;
	const struct function *function;
};

/* Of the functions that can be closures. */
struct code_index {
	const struct module *module;
	struct code_place *places;
	u32 count;
};

struct code_index code_index_build(struct arena *arena, const struct module *module);

/*
 * The functions at one position with one signature, in the module's order. There are several only
 * where they are instances of generic code.
 */
struct code_index code_index_twins(const struct code_index *index, u32 position,
				   const struct klo_type *signature);

/*
 * For each function of @tree: one that it can reach, by calls and by making closures, and whose
 * meaning has changed since @release of the language; or NULL.
 */
const struct tree_function **code_find_changes(struct arena *arena, const struct tree *tree,
					       u32 release);

#endif
