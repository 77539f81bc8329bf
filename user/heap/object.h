/* SPDX-License-Identifier: MIT */
/*
 * The layout of heap objects. Machine code depends on everything here, through offsetof().
 *
 * A slot is 8 raw bytes, whose kind travels beside it. In slot form:
 *  - an integer, bool, char or f32 is zero-extended from its width, signed or not, and () is 0;
 *  - a T? is 0 for null. Otherwise it is the T itself where a T is a pointer that cannot be null,
 *    and else a box: a record whose one field is the T;
 *  - everything else points to an object, just after its header.
 */
#ifndef KLO_HEAP_OBJECT_H
#define KLO_HEAP_OBJECT_H

#include "base/atomic.h"
#include "base/base.h"

/*
 * @count > 0: that many shares, all held by one task, which changes the count plainly.
 * @count < 0: transferred; -@count shares, changed atomically.
 * @count = 0: uncounted (modules, their constants, singletons); only the collector frees it.
 * A shared or uncounted object points only to such objects.
 */
struct object_header {
	s32 count;
	u16 type;
	u16 variant;
};

static inline struct object_header *object_header(const void *object)
{
	return (struct object_header *)object - 1;
}

/* A header as one word. The id of a primitive type, a module or an internal block is its kind. */
#define HEADER_WORD(type, variant, count) \
	((u64)(u32)(count) | (u64)(type) << 32 | (u64)(variant) << 48)

static inline s32 object_count(const void *object)
{
	return load_relaxed(&object_header(object)->count);
}

/*
 * A struct that is not solid, an enum's variant or a box is a record: one slot for each member, and
 * nothing else. The type in a box's header is the T?. A solid object is just its type's bytes.
 *
 * In the header of a solid object or an array, the variant is 0, or else the log2 of an alignment
 * above 8 that its bytes or its elements have. Such an object may be inset: it starts past the start
 * of its block. The block then starts with a header of the same type, whose variant is INSET_MARK
 * plus the inset in words, so that whatever walks blocks sees an object with no pointers.
 */
#define INSET_MARK 0x8000U

static inline u32 object_alignment(const void *object)
{
	return max(1U << object_header(object)->variant, 8U);
}

/* Its header's type is its TYPE_CAPTURES. A captured var is a slot of kind KLO_KIND_CELL. */
struct closure {
	u32 code;  /* index in the run's code table */
	u32 calls; /* estimated from samples while it is private, for the JIT; starts as 0 */
	u64 captures[];
};

/* Elements are packed at their type's size. Those past @length mean nothing. */
struct array {
	u64 length;
	u64 capacity;
	u8 elements[];
};

/* Valid UTF-8, followed by a NUL that @length does not count. */
struct string {
	u64 length;
	u64 capacity;
	char bytes[];
};

#endif
