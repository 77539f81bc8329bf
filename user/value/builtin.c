// SPDX-License-Identifier: MIT
#include "value/builtin_flags.h"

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
