/* SPDX-License-Identifier: MIT */
/* Keeping the address ranges of a machine's named runs apart. Private to user/run. */
#ifndef KLO_RUN_PLACE_H
#define KLO_RUN_PLACE_H

#include <sys/types.h>

#include "heap/heap.h"

/* The search for a new named run's place, from its start until the run has its name. */
struct place_search;

/* NULL if there is no memory. */
struct place_search *place_search_begin(void);

/* For heap_config.may_use. The last range that it allowed stays reserved until the search ends. */
bool place_reserve(const struct heap_range *range, void *search);

/* Makes the reservation last for as long as the file with @inode is at @path, if it can. */
bool place_claim(const struct place_search *search, const struct heap_range *range,
		 const char *path, ino_t inode);

/* Takes NULL. */
void place_search_end(struct place_search *search);

/* Drops the claims of runs that are gone. */
void places_sweep(void);

#endif
