// SPDX-License-Identifier: MIT
#include "ir/pass.h"

#include "base/debug.h"

bool pass_is_on(const struct pass_info *pass)
{
	return !pass->off_switch || !(debug_enabled(pass->off_switch) || debug_enabled("no-opt"));
}

void pass_check(struct ir_function *fn, const char *name)
{
	const char *problem = debug_enabled("verify-ir") ? ir_verify(fn) : NULL;

	if (problem)
		fn->problem = arena_printf(fn->arena, "after %s, %s", name, problem);
	if (debug_enabled("dump-ir")) {
		fprintf(stderr, "; after %s\n", name);
		ir_print(fn, stderr);
	}
}
