/* SPDX-License-Identifier: MIT */
/*
 * Each entry of a container has a position, a number that rises in the order of a walk. Positions
 * are those of one value: a change to the container moves its entries to others.
 */
#ifndef KLO_VALUE_TREE_POSITION_H
#define KLO_VALUE_TREE_POSITION_H

#include "base/base.h"

#define POSITION_BITS 62
#define POSITION_END BIT(POSITION_BITS)

#endif
