/* SPDX-License-Identifier: MIT */
/*
 * How the run's names are stored, for names.c and for the statistics.
 * Private to user/run.
 */
#ifndef KLO_RUN_NAME_TABLE_H
#define KLO_RUN_NAME_TABLE_H

#include "run/layout.h"

/* Immutable: publishing again makes a new one. */
struct name {
	u64 value;
	const struct klo_type *type;
	u64 hash;
	u32 length;
	bool is_counted;
	char text[];
};

/* In a table's slot: a name was here, so a search goes on. */
#define NAME_REMOVED ((struct name *)1)

/* Linear probing, at most half full. Each change is one store, so a kill leaves it whole. */
struct name_table {
	u64 size;   /* a power of two */
	u64 filled; /* at least as many as the slots that are not NULL */
	struct name *slots[];
};

static inline bool name_is_present(const struct name *name)
{
	return name && name != NAME_REMOVED;
}

extern const struct object_ops name_ops;
extern const struct object_ops name_table_ops;

#endif
