// SPDX-License-Identifier: MIT
#include "jit/engine/compile.h"

#include <stdlib.h>

#include "ir/opt/opt.h"
#include "ir/support.h"
#include "run/side_stack.h"

#define NO_SYMBOL (-1)

/* A function of the batch, and where its address goes. */
struct result {
	u32 index;
	const void **address;
};

struct compilation {
	struct klo_task *task;
	const struct unit_request *request;
	struct arena arena;   /* lasts for the unit */
	struct arena scratch; /* lasts for one function */
	struct jit_batch *batch;
	VEC(u32) bodies; /* all that the unit will hold */
	u8 *is_queued;	 /* a bit for each body */
	VEC(struct result) results;
	s64 next_symbol; /* above those of the bodies */
	const char *problem;
};

static void queue_body(struct compilation *c, u64 body)
{
	if (c->request->code->bodies[body] || (c->is_queued[body / 8] & BIT(body % 8)))
		return;
	c->is_queued[body / 8] |= BIT(body % 8);
	vec_push(&c->arena, &c->bodies, body);
}

static void generate(struct compilation *c, struct ir_function *fn, s64 symbol,
		     const void **address)
{
	u32 index = jit_batch_add(c->batch, fn, symbol);

	if (fn->problem)
		c->problem = arena_printf(&c->arena, "%s", fn->problem);
	else if (address)
		vec_push(&c->arena, &c->results, (struct result){ index, address });
}

static struct ir_function *optimized(const struct compilation *c, struct ir_function *fn)
{
	fn->compiler = c->task;
	fn->request_osr = c->request->request_osr;
	ir_optimize(fn, c->request->ir);
	return fn;
}

static void add_optimized(struct compilation *c, struct ir_function *fn, s64 symbol,
			  const void **address)
{
	ir_for_each_block(block, fn)
		ir_for_each_ins(ins, block)
			if (ins->op == IR_CALL && !fn->is_entry)
				queue_body(c, ins->imm);
	generate(c, fn, symbol, address);
	arena_clear(&c->scratch);
}

static void add_function(struct compilation *c, struct ir_function *fn, s64 symbol,
			 const void **address)
{
	add_optimized(c, optimized(c, fn), symbol, address);
}

static void add_ways_from_c(struct compilation *c, struct wanted *wanted)
{
	const struct function *function = wanted->function;
	struct ir_function *fn = optimized(c, ir_slot_adaptor(&c->scratch, function));
	const bool is_pure = !fn->problem && ir_is_pure(fn);
	const s64 symbol = c->next_symbol++;

	add_optimized(c, fn, symbol, NULL);
	add_function(c, ir_entry_adaptor(&c->scratch, function, symbol), NO_SYMBOL, &wanted->for_c);
	if (!is_pure)
		return;
	fn = optimized(c, ir_slot_adaptor(&c->scratch, function));
	ir_make_pure_entry(fn);
	add_optimized(c, fn, NO_SYMBOL, &wanted->pure);
}

static void add_bridge(struct compilation *c, struct wanted *wanted)
{
	struct module *module = wanted->function->module;

	add_function(c, ir_bridge(&c->scratch, module, wanted->bridged, false), NO_SYMBOL,
		     &wanted->for_closure_call);
	add_function(c, ir_bridge(&c->scratch, module, wanted->bridged, true), NO_SYMBOL,
		     &wanted->for_last_call);
}

static void add_wanted(struct compilation *c, struct wanted *wanted)
{
	const struct function *function = wanted->function;
	bool is_direct = wanted->ways & FROM_DIRECT_CALL;

	if (wanted->ways & FROM_C)
		add_ways_from_c(c, wanted);
	if (wanted->ways & FROM_CLOSURE_CALL) {
		struct ir_function *adaptor =
			wanted->only ? ir_special_adaptor(&c->scratch, function, wanted->only) :
				       ir_closure_adaptor(&c->scratch, function, wanted->pattern,
							  c->request->sample);

		if (adaptor)
			add_function(c, adaptor, NO_SYMBOL, &wanted->for_closure_call);
		is_direct |= !adaptor;
	}
	if (wanted->ways & FROM_LAST_CALL)
		add_function(c, ir_last_call_adaptor(&c->scratch, function), NO_SYMBOL,
			     &wanted->for_last_call);
	if (wanted->ways & FROM_OSR)
		add_function(c, ir_osr_body(&c->scratch, wanted->osr, wanted->pattern), NO_SYMBOL,
			     &wanted->for_closure_call);
	if (is_direct)
		queue_body(c, function->index);
}

static const void *resolve(void *data, s64 symbol)
{
	return ((struct module_code *)data)->bodies[symbol];
}

static int publish(struct compilation *c)
{
	const struct unit_request *request = c->request;
	struct jit_unit_spec spec = { .module = (void *)request->module,
				      .resolve = resolve,
				      .data = request->code };
	struct unit_link *link = malloc(sizeof(*link));
	int err;

	if (!link)
		return task_fail_private_memory(c->task);
	err = jit_publish(c->task, c->batch, &spec, &link->unit);
	if (err) {
		free(link);
		return err;
	}
	link->next = request->code->units;
	request->code->units = link;
	vec_for_each(result, &c->results)
		*result->address = jit_unit_address(link->unit, result->index);
	if (request->machine_code)
		return jit_disassemble(c->task, c->batch, link->unit, support_name,
				       request->machine_code);
	return 0;
}

static int compile(struct compilation *c)
{
	const struct unit_request *request = c->request;
	const struct ir_module *ir = request->module->ir;
	int err = 0;

	c->next_symbol = ir ? (s64)ir->body_count : 0;
	c->is_queued = arena_array(&c->arena, u8, DIV_ROUND_UP(c->next_symbol, 8));
	c->batch = jit_batch_new(request->jit, &c->arena);
	for (u32 i = 0; i < request->count; i++)
		(request->wanted[i].bridged ? add_bridge : add_wanted)(c, &request->wanted[i]);
	for (u32 i = 0; i < c->bodies.count; i++) {
		u32 body = c->bodies.items[i];

		add_function(c, ir_unpack(&c->scratch, request->module, body), body,
			     &request->code->bodies[body]);
	}
	if (c->problem)
		return task_fail(c->task, ERROR_CORRUPT, "the compiler made bad IR: %s",
				 c->problem);
	if (c->results.count)
		err = publish(c);
	for (struct wanted *wanted = request->wanted;
	     !err && wanted < &request->wanted[request->count]; wanted++)
		if ((wanted->ways & FROM_CLOSURE_CALL) && !wanted->for_closure_call)
			wanted->for_closure_call = request->code->bodies[wanted->function->index];
	return err;
}

static int compile_in_arenas(void *data)
{
	struct compilation *c = data;

	if (setjmp(*c->arena.exhausted))
		return task_fail_private_memory(c->task);
	return compile(c);
}

int compile_unit(struct klo_task *task, const struct unit_request *request)
{
	jmp_buf exhausted;
	struct compilation c = { .task = task,
				 .request = request,
				 .arena.exhausted = &exhausted,
				 .scratch.exhausted = &exhausted };
	STALL(task, STALL_COMPILING);
	/* A task's own stack has a margin for the compiler. A host's may have none. */
	int err = task_is_on_own_stack(task) ? compile_in_arenas(&c) :
					       side_stack_call(task, compile_in_arenas, &c);

	arena_free(&c.scratch);
	arena_free(&c.arena);
	return err;
}
