// SPDX-License-Identifier: MIT
#include "value/builtin.h"

#define PURE BUILTIN_PURE
#define OPTIONAL BUILTIN_OPTIONAL
#define CHANGES BUILTIN_CHANGES
#define TYPED_BY_RESULT BUILTIN_TYPED_BY_RESULT
#define NO_RETURN BUILTIN_NO_RETURN
#define EXTERNAL BUILTIN_EXTERNAL
#define TRANSFERS BUILTIN_TRANSFERS
#define WAITS BUILTIN_WAITS

#define BUILTIN(id, function, operands, flags)                                                \
	_Static_assert((flags)&EXTERNAL ? !((flags)&PURE) : !((flags) & (TRANSFERS | WAITS)), \
		       #id ": what transfers or waits is external, and what is pure is not");
#include "value/builtin_list.h"
#undef BUILTIN

const struct builtin_info builtin_info[BUILTIN_COUNT] = {
#define BUILTIN(id, function, operands, flags) \
	{ &(#function)[sizeof("builtin_") - 1], operands, flags },
#include "value/builtin_list.h"
#undef BUILTIN
};
