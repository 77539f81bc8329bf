/* SPDX-License-Identifier: MIT */
/* The names, flags and prototypes of the operations in builtin_list.h, which gives their rules. */
#ifndef KLO_VALUE_BUILTIN_H
#define KLO_VALUE_BUILTIN_H

#include <errno.h>

#include "base/base.h"

struct klo_task;
struct klo_type;

enum builtin {
#define BUILTIN(id, function, operands, flags) BUILTIN_##id,
#include "value/builtin_list.h"
#undef BUILTIN
	BUILTIN_COUNT
};

enum builtin_flag {
	BUILTIN_PURE = BIT(0), /* never fails, collects or changes anything */
	BUILTIN_OPTIONAL = BIT(1),
	BUILTIN_CHANGES = BIT(2),
	BUILTIN_TYPED_BY_RESULT = BIT(3),
	BUILTIN_NO_RETURN = BIT(4),
	/*
	 * It reads or affects more than its operands: other tasks, the clock, a file or the task's
	 * error. No constant may use it, and other tasks may notice when it runs.
	 */
	BUILTIN_EXTERNAL = BIT(5),
	/*
	 * Other tasks may reach its operands and its result. A cell that meets no such built-in
	 * takes no lock, so leaving this out of a row is a data race.
	 */
	BUILTIN_TRANSFERS = BIT(6),
	BUILTIN_WAITS = BIT(7), /* for another task, for input or for time */
	BUILTIN_SENDS =
		BIT(8), /* it is one that TRANSFERS in order to give a value to other tasks */
};

#define BUILTIN_NULL 1 /* the status of an OPTIONAL built-in that gives null */

/* Both supported ABIs return this in two registers. */
struct builtin_result {
	u64 value;
	s64 status;
};

typedef struct builtin_result builtin_fn(struct klo_task *task, const struct klo_type *type, u64 a,
					 u64 b, u64 c);

#define BUILTIN(id, function, operands, flags) builtin_fn function;
#include "value/builtin_list.h"
#undef BUILTIN

struct builtin_info {
	const char *name; /* of its C function, without "builtin_" */
	u8 operands;
	u16 flags;
};

extern const struct builtin_info builtin_info[BUILTIN_COUNT];

/* Does it have any of @flags? */
static inline bool builtin_is(enum builtin builtin, u32 flags)
{
	return builtin_info[builtin].flags & flags;
}

/* Does it give a value that lies in its container, and so may have been changed in place? */
static inline bool builtin_gets_entry(enum builtin builtin)
{
	return builtin == BUILTIN_CONTAINER_GET || builtin == BUILTIN_CONTAINER_GET_NOW;
}

/* Heads the body of a built-in, whose parameters are task, type, a, b and c. */
#define DEFINE_BUILTIN(function)                                                                \
	struct builtin_result function(struct klo_task *task __attribute__((__unused__)),       \
				       const struct klo_type *type __attribute__((__unused__)), \
				       u64 a __attribute__((__unused__)),                       \
				       u64 b __attribute__((__unused__)),                       \
				       u64 c __attribute__((__unused__)))

static inline struct builtin_result result_value(u64 value)
{
	return (struct builtin_result){ .value = value };
}

/* No value: 0, BUILTIN_NULL or a negative errno. */
static inline struct builtin_result result_status(int status)
{
	return (struct builtin_result){ .status = status };
}

/* For what an allocating call gave: NULL means that the task's error is `out_of_memory`. */
static inline struct builtin_result result_object(const void *object)
{
	return (struct builtin_result){ (u64)object, object ? 0 : -ENOMEM };
}

#endif
