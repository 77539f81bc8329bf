/* SPDX-License-Identifier: MIT */
/* Small functions that join one calling convention to another. None has a site of its own. */
#ifndef KLO_IR_ADAPTOR_H
#define KLO_IR_ADAPTOR_H

#include "ir/build.h"
#include "ir/pack.h"
#include "ir/pattern.h"

/* Calls @closure, which has no inout parameter, on slots: by SUPPORT_FOREIGN or SUPPORT_INTERPRET. */
struct ir_value ir_call_engine(struct ir_builder *b, u32 support_call,
			       const struct klo_type *signature, struct ir_ins *closure,
			       const struct ir_value *params);

/* Told of each call that brings task->busy_calls to a multiple of SAMPLED_CALLS, which it may change. */
typedef void sample_fn(struct klo_task *task, struct closure *closure);
#define SAMPLED_CALLS (1U << 9)

/*
 * Clears task->busy_calls. Code does so wherever the task may take a request or give an answer: at
 * each call from C or to C, and at each built-in that waits or deals with other tasks.
 */
void ir_end_busy_period(struct ir_builder *b);

/*
 * What CALL_CLOSURE runs for @function: the closure first, and the rest as ir_body says. NULL if
 * the function's own body is that already. Calls are counted only where ir_body.calls_captures.
 * With a @pattern, it serves only closures that have it.
 */
struct ir_function *ir_closure_adaptor(struct arena *arena, const struct function *function,
				       const struct closure_pattern *pattern, sample_fn *sample);

/* The same for @closure alone, whose captures are then constants. */
struct ir_function *ir_special_adaptor(struct arena *arena, const struct function *function,
				       const struct closure *closure);

/* The same for a call with IR_OWNED, which gives it the closure to free. */
struct ir_function *ir_last_call_adaptor(struct arena *arena, const struct function *function);

/*
 * What CALL_CLOSURE may run for any closure of @signature that ir_suits_bridge(): it calls the closure
 * through its engine. With @is_last_call it frees the closure. @module knows the type.
 */
struct ir_function *ir_bridge(struct arena *arena, struct module *module,
			      const struct klo_type *signature, bool is_last_call);
bool ir_suits_bridge(const struct function *function);

/* The copy of a loop, for any operands that have @pattern; or with none, for those of @request alone. */
struct ir_function *ir_osr_body(struct arena *arena, const struct osr_request *request,
				const struct closure_pattern *pattern);

/* Takes the closure, the address of the arguments' slots, and the address of the result's slot. */
struct ir_function *ir_slot_adaptor(struct arena *arena, const struct function *function);

/* C's way into a slot adaptor, which is known as @symbol. Gives 1 after an error, else 0. */
struct ir_function *ir_entry_adaptor(struct arena *arena, const struct function *function,
				     s64 symbol);

/* Whether an optimised slot adaptor has no poll, call or store but that of its result. */
bool ir_is_pure(const struct ir_function *fn);
/* Turns such a one into a pure_entry. */
void ir_make_pure_entry(struct ir_function *fn);

#endif
