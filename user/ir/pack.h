/* SPDX-License-Identifier: MIT */
/*
 * A module's IR as it lies in the run: one block of memory, which holds no address of a process.
 *
 * It is a list of bodies. The first are the module's functions, by index, and the rest are the
 * outlined bodies of their `try` blocks, copies of their loops, and their logging forms. A body takes
 * its closure first if it has captures.
 */
#ifndef KLO_IR_PACK_H
#define KLO_IR_PACK_H

#include "ir/ir.h"
#include "run/code.h"

#define IR_OWNABLE_PARAMS 64

struct ir_body {
	u64 owned;	   /* a bit for each parameter whose share the caller hands over */
	u64 closure_owned; /* the same for a call of its closure, by operand */
	u32 offset;	   /* of its code, from the start of the module's IR */
	u32 function;	   /* the one that it is, or is part of */
	u32 weight;	   /* roughly, its machine instructions outside cold blocks */
	/* 1 + the next function that the closure calls which reach this one can reach, or 0. */
	u32 next_callee;
	u32 logging_form; /* of a function: the body that logs its changes through `inout`, or 0 */
	/* Its record comes back in parts from a direct call; and from a call of its closure. */
	bool returns_parts, closure_returns_parts;
	/* Of a loop's copy: the operands that it never changes, and a bit for each that is a closure. */
	u32 closure_operands;
	u8 fixed_operands;
	bool hides_closures; /* in the others */
	bool wants_constants; /* it divides, or calls closures that are not its captures themselves */
	bool has_loop;
	bool calls_itself;
	bool calls_captures; /* it would gain from being compiled for one closure */
};

/* The code of the bodies follows, and then the bodies. */
struct ir_module {
	u32 body_count;
	u32 bodies_offset;
};

static inline const struct ir_body *ir_body_of(const struct module *module, u64 index)
{
	const struct ir_module *ir = module->ir;

	return (const struct ir_body *)((const char *)ir + ir->bodies_offset) + index;
}

/* Declares @callee as each function on the list that @first starts. */
#define for_each_callee(callee, bodies, first)             \
	for (u32 callee = (first)-1; callee != UINT32_MAX; \
	     callee = (bodies)[callee].next_callee - 1)

/* For a CALL_CLOSURE: one that it can reach, whose convention is that of them all; or NULL. */
static inline const struct ir_body *ir_any_callee(const struct module *module,
						  const struct ir_ins *call)
{
	return (u32)call->imm ? ir_body_of(module, (u32)call->imm - 1) : NULL;
}

static inline const struct ir_body *ir_callee(const struct ir_ins *call)
{
	return ir_body_of(call->of.function->module, call->imm);
}

static inline bool ir_takes_closure(const struct function *function)
{
	return function->captures && function->captures->variants[0].member_count;
}

/* A module's IR as it grows. It starts as zeros, and its owner frees @ir. */
struct ir_packer {
	struct ir_module *ir;
	size_t size, capacity;
};

/*
 * Adds @fn, which has been analysed and has source positions for sites, and returns its offset.
 * When memory runs out, both calls fail as the arena does.
 */
u32 ir_pack_code(struct ir_packer *packer, struct ir_function *fn);
void ir_pack_bodies(struct ir_packer *packer, struct arena *arena, const struct ir_body *bodies,
		    u32 count);

/*
 * Adds the blocks of a body to @fn, as called from site @caller, and returns the first. They are
 * the last blocks of @fn, and still start with the body's PARAMs and end with its RETURNs.
 */
struct ir_block *ir_unpack_into(struct ir_function *fn, const struct module *module, u32 body,
				u32 caller);

/* Flags the parameters that have a bit in @owned. */
void ir_own_params(struct ir_block *entry, u64 owned);
struct ir_function *ir_unpack(struct arena *arena, const struct module *module, u32 body);

#endif
