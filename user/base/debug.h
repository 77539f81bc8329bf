/* SPDX-License-Identifier: MIT */
/* Switches for testing, from KLOSURE_DEBUG: a list separated by commas, which is read once. */
#ifndef KLO_BASE_DEBUG_H
#define KLO_BASE_DEBUG_H

#include "base/base.h"

/* Is "@name" or "@name=N" listed? */
bool debug_enabled(const char *name);

/* N for "@name=N", 1 for "@name", and 0 if it is not listed. */
u64 debug_value(const char *name);

#endif
