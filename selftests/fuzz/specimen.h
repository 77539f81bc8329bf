/* SPDX-License-Identifier: MIT */
/* A named run that is made once, and after each damage is put back as it was. */
#ifndef KLO_SELFTESTS_FUZZ_SPECIMEN_H
#define KLO_SELFTESTS_FUZZ_SPECIMEN_H

#include "heap/heap.h"

#define SPECIMEN_PARTS_MAX 64

enum part_kind {
	PART_IDENTITY,
	PART_BOOKKEEPING, /* what members change as they go, and a joiner has to trust */
	PART_TYPES,
	PART_OBJECTS, /* and the descriptors of their pages */
};

/* The words of one part of the file that are in use, by their offsets. */
struct part {
	enum part_kind kind;
	u32 *offsets;
	u32 count;
};

struct specimen {
	const char *name;
	int fd;
	size_t size;
	char *bytes; /* the file, mapped at an address of its own */
	char *good;  /* a private copy */
	struct heap_range *extents;
	u32 extent_count;
	struct part parts[SPECIMEN_PARTS_MAX]; /* up to one that is empty */
	u32 part_count;
};

/*
 * Makes a run in $KLOSURE_DIR that holds a value of each kind. With @crashed, its members were
 * killed while they held locks, waited for them and had jobs queued; otherwise they left.
 */
void specimen_make(struct specimen *specimen, const char *name, bool crashed);
void specimen_restore(const struct specimen *specimen);

/* Copies what the file holds now into @copy, which specimen_buffer() gave, or compares the two. */
char *specimen_buffer(const struct specimen *specimen);
void specimen_save(const struct specimen *specimen, char *copy);
bool specimen_equals(const struct specimen *specimen, const char *copy);

#endif
