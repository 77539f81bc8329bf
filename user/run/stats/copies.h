/* SPDX-License-Identifier: MIT */
/*
 * The run's table of the source lines that have copied most; see heap/copies.h. Tasks write it with no
 * lock. A race or a death can only lose or misplace some of a figure, and a reader trusts no byte.
 */
#ifndef KLO_RUN_STATS_COPIES_H
#define KLO_RUN_STATS_COPIES_H

#include "base/base.h"

#define COPY_SITES 64
#define COPY_SITE_FILE_BYTES 100

struct klo_task;

struct copy_site {
	u64 key; /* a hash of the file and the line, or 0 in an unused entry */
	u64 count;
	u64 bytes;
	u32 line;
	char file[COPY_SITE_FILE_BYTES]; /* the end of its path; empty for a call from C */
};

/* For heap_ops.copied. */
void copies_record(struct klo_task *task, u64 count, u64 bytes);

#endif
