// SPDX-License-Identifier: MIT
/*
 * A string that each round of a loop joins to more text, as `fold("", |all, x| all + x)` does, is
 * appended to in place. The loop then takes linear time.
 */
#include "ir/opt/opt.h"
#include "value/builtin.h"

/* The join that gives @value, or NULL. */
static struct ir_ins *join_of(const struct ir_ins *value)
{
	struct ir_ins *call = value->op == IR_RESULT ? value->args[0] : NULL;

	return call && call->op == IR_BUILTIN && call->imm == BUILTIN_STR_JOIN_TWO ? call : NULL;
}

static bool grows_from(const struct ir_ins *value, const struct ir_ins *phi)
{
	while (join_of(value))
		value = join_of(value)->args[0];
	return value == phi;
}

/* Returns the string that was joined to. */
static struct ir_ins *append_instead(struct ir_function *fn, struct ir_ins *result)
{
	struct ir_ins *call = join_of(result), *start = call->args[0],
		      *frame = ir_frame(fn, sizeof(u64));
	struct ir_builder b = ir_before(fn, call);

	frame->flags = IR_VARIABLE | IR_COUNTED;
	ir_emit(&b, IR_SLOT_INIT, IR_VOID, frame, start)->flags = IR_LENDS;
	call->op = IR_SLOT_CHANGE;
	call->imm = BUILTIN_STR_APPEND;
	call->args[0] = frame;
	result->op = IR_SLOT_TAKE;
	result->args[0] = frame;
	return start;
}

bool ir_append_in_place(struct ir_function *fn)
{
	bool changed = false;

	ir_for_each_block(block, fn) {
		ir_for_each_phi(phi, block) {
			for (u32 i = 0; i < phi->argc; i++) {
				struct ir_ins *value =
					grows_from(phi->args[i], phi) ? phi->args[i] : phi;

				changed |= value != phi;
				while (value != phi)
					value = append_instead(fn, value);
			}
		}
	}
	return changed;
}
