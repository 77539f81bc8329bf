/* SPDX-License-Identifier: MIT */
/*
 * A type never changes, and even code that trusts no object trusts the types. So each group has a
 * checksum, by which whoever opens the file refuses damaged ones. Private to user/heap.
 */
#ifndef KLO_HEAP_TYPES_SEAL_H
#define KLO_HEAP_TYPES_SEAL_H

#include "heap/types/space.h"

/* For a group that is finished. */
void group_seal(struct type_group *group);

/* Reads only the type table and the type space, whatever they hold. It needs no task. */
bool types_are_intact(const struct heap *heap);

#endif
