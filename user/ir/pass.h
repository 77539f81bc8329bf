/* SPDX-License-Identifier: MIT */
/*
 * What the optimiser's passes and the back end's have in common: a name, a switch that turns the
 * pass off, and the verifier and the dump that can follow it.
 */
#ifndef KLO_IR_PASS_H
#define KLO_IR_PASS_H

#include "ir/ir.h"

struct pass_info {
	const char *name;
	const char *off_switch; /* in KLOSURE_DEBUG; NULL if code would be wrong without the pass */
};

// clang-format off
#define REQUIRED_PASS(name) { name, NULL }
#define OPTIONAL_PASS(name) { name, "no-" name }
// clang-format on

/* False if its own switch or "no-opt" has turned it off. */
bool pass_is_on(const struct pass_info *pass);

/* For a step within a pass, which has a switch and a row in the table but no function there. */
#define pass_step_is_on(name) pass_is_on(&(struct pass_info)OPTIONAL_PASS(name))

/* Call this when the pass @name has changed @fn. With "verify-ir", it may set @fn->problem. */
void pass_check(struct ir_function *fn, const char *name);

#endif
