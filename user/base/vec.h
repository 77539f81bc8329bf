/* SPDX-License-Identifier: MIT */
/* Growable arrays in an arena. A zeroed vector is empty and valid. */
#ifndef KLO_BASE_VEC_H
#define KLO_BASE_VEC_H

#include "base/arena.h"

#define VEC(type)             \
	struct {              \
		type *items;  \
		u32 count;    \
		u32 capacity; \
	}

void *vec_grow(struct arena *arena, void *items, u32 *capacity, size_t item_size);

/* The item is evaluated first, so it may read or grow the same vector. */
#define vec_push(arena, vec, ...)                                                   \
	({                                                                          \
		__typeof__(*(vec)->items) _item = (__VA_ARGS__);                    \
		__auto_type _vec = (vec);                                           \
		if (unlikely(_vec->count == _vec->capacity))                        \
			_vec->items = vec_grow(arena, _vec->items, &_vec->capacity, \
					       sizeof(__typeof__(_item)));          \
		_vec->items[_vec->count++] = _item;                                 \
	})

#define vec_pop(vec) ((vec)->items[--(vec)->count])
#define vec_last(vec) ((vec)->items[(vec)->count - 1])

/* Declares @item as a pointer to each item in turn. The body must not grow the vector. */
#define vec_for_each(item, vec)                              \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)

#endif
