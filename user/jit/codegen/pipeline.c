// SPDX-License-Identifier: MIT
/* The back end's passes. */
#include "jit/codegen/emit.h"

/* In order. None but the first changes the graph, which the nodes describe from then on. */
const struct machine_pass machine_passes[] = { { REQUIRED_PASS("prepare"), machine_prepare },
					       { OPTIONAL_PASS("address"), machine_sink_to_cold },
					       { OPTIONAL_PASS("index"), machine_simplify_indexes },
					       { OPTIONAL_PASS("pair"), machine_pair_loads },
					       { REQUIRED_PASS("unused"), machine_remove_unused },
					       { OPTIONAL_PASS("reassociate"),
						 machine_reassociate },
					       {} };

u32 jit_batch_add(struct jit_batch *batch, struct ir_function *fn, s64 symbol)
{
	struct machine m = { .arena = fn->arena, .target = batch->jit->target, .fn = fn };

	for (const struct machine_pass *pass = machine_passes; pass->run && !fn->problem; pass++) {
		if (!pass_is_on(&pass->info))
			continue;
		pass->run(&m);
		pass_check(fn, pass->info.name);
	}
	if (fn->problem)
		return 0;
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
