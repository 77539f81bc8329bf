/* SPDX-License-Identifier: MIT */
/*
 * Sorted maps, as B+trees.
 *
 * A node has SORTED_SIZE entries, which stay where they were put. One word lists them by rank, and
 * after them the unused ones, as in Masstree. So adding or removing a key logs the same few words
 * at any rank, and moves no pointer.
 *
 * A branch's entry has a link and a key that is no higher than any below that link, and higher than
 * all below the link before. The first entry of a branch repeats its parent's key for it, or has
 * the tag 0 at the tree's low end. An unused entry has that tag too, so a search can count the tags
 * above its own without looking at the order.
 *
 * A change whose leaf is full or sparse splits each full node, or evens out each sparse one with a
 * neighbour, on its way down. Every such step leaves a sound tree, so a failure between two loses nothing.
 */
#ifndef KLO_VALUE_SORTED_MAP_SORTED_MAP_H
#define KLO_VALUE_SORTED_MAP_SORTED_MAP_H

#include "value/container.h"

#define SORTED_SIZE 16U

/* An empty sorted map of these kinds. Only a counted key's type need be the one that @type says. */
struct node *sorted_map_new(struct klo_task *task, const struct klo_type *type, u8 key_kind,
			    u8 value_kind);

/*
 * For a map whose keys are u64: the leaf in which those from *@key up begin, and at which *@rank.
 * *@key becomes one from which the next leaf's begin, or 0 after the last leaf.
 */
const struct node *sorted_map_seek(const struct node *node, u64 *key, u32 *rank);

#endif
