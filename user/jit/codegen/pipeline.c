// SPDX-License-Identifier: MIT
/* The back end's passes. */
#include "jit/codegen/emit.h"

u32 jit_batch_add(struct jit_batch *batch, struct ir_function *fn, s64 symbol)
{
	struct machine m = { .arena = fn->arena, .target = batch->jit->target, .fn = fn };

	machine_prepare(&m);
	machine_select(&m);
	machine_find_ranges(&m);
	machine_join_webs(&m);
	machine_allocate(&m);
	machine_resolve_edges(&m);
	machine_place_spills(&m);
	machine_lay_out(&m);
	machine_emit(&m, batch, symbol);
	return batch->functions.count - 1;
}
