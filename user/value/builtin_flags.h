/* SPDX-License-Identifier: MIT */
/* The short names of the flags in builtin_list.h, for a file that builds a table from them. */
#ifndef KLO_VALUE_BUILTIN_FLAGS_H
#define KLO_VALUE_BUILTIN_FLAGS_H

#include "value/builtin.h"

#define PURE BUILTIN_PURE
#define OPTIONAL BUILTIN_OPTIONAL
#define CHANGES BUILTIN_CHANGES
#define TYPED_BY_RESULT BUILTIN_TYPED_BY_RESULT
#define NO_RETURN BUILTIN_NO_RETURN
#define EXTERNAL BUILTIN_EXTERNAL
#define TRANSFERS BUILTIN_TRANSFERS
#define SENDS (BUILTIN_SENDS | BUILTIN_TRANSFERS)
#define WAITS BUILTIN_WAITS

#endif
