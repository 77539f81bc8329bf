/* SPDX-License-Identifier: MIT */
/* Checks a GC status word against the specified table, written out apart from klo_gc_next(). */
#ifndef KLO_SELFTESTS_GC_TABLE_H
#define KLO_SELFTESTS_GC_TABLE_H

#include <linux/klosure.h>

#include "base/base.h"

/* The word under test. @transition is as backend_gc_transition(), and is called from several threads. */
struct gc_word {
	int (*transition)(void *arg, enum klo_gc_op op, u64 payload, u64 *status);
	u64 (*read)(void *arg);
	void *arg;
};

/* These print what is wrong, and return how many things were. */
int gc_check_every_pair(const struct gc_word *word);
int gc_check_racers(const struct gc_word *word);

#endif
