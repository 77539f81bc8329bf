// SPDX-License-Identifier: MIT
#include "value/builtin.h"

#define PURE BUILTIN_PURE
#define OPTIONAL BUILTIN_OPTIONAL
#define CHANGES BUILTIN_CHANGES
#define TYPED_BY_RESULT BUILTIN_TYPED_BY_RESULT
#define NO_RETURN BUILTIN_NO_RETURN

const struct builtin_info builtin_info[BUILTIN_COUNT] = {
#define BUILTIN(id, function, operands, flags) \
	{ &(#function)[sizeof("builtin_") - 1], operands, flags },
#include "value/builtin_list.h"
#undef BUILTIN
};
