// SPDX-License-Identifier: MIT
/* The walk, and calls to C. Each block is emptied and written anew, branching as it needs. */
#include "ir/expand/expand.h"

#include "ir/pack.h"
#include "ir/adaptor.h"
#include "ir/support.h"
#include "value/place.h"

static struct ir_value maybe(struct ir_ins *value)
{
	return (struct ir_value){ value != NULL, { value } };
}

void fast_if(struct expansion *x, struct detour *detour, enum ir_cond cond, struct ir_ins *a,
	     struct ir_ins *b)
{
	if (!detour->slow)
		detour->slow = ir_side_block(&x->b, true);
	ir_require(&x->b, cond, a, b, detour->slow);
}

void begin_slow_path(struct expansion *x, struct detour *detour, struct ir_ins *value)
{
	ir_join_from(&x->b, &detour->join, maybe(value));
	x->b.block = detour->slow;
}

struct ir_ins *end_slow_path(struct expansion *x, struct detour *detour, struct ir_ins *value)
{
	return ir_join_last(&x->b, &detour->join, maybe(value)).parts[0];
}

struct ir_ins *emit_c_call(struct expansion *x, const void *function, u32 argc,
			   struct ir_ins *const *args)
{
	struct ir_ins *call = ir_emit(&x->b, IR_CALL_C, IR_VOID, x->b.fn->task);

	for (u32 i = 0; i < argc; i++)
		ir_add_arg(x->b.fn, call, args[i]);
	call->imm = (s64)function;
	return call;
}

static void raise_unless(struct expansion *x, enum ir_cond cond, struct ir_ins *value)
{
	ir_check(&x->b, cond, value, ir_int(&x->b, 0), IR_FAIL_PENDING)->roots = x->ins->roots;
}

static struct ir_ins *call_fallible(struct expansion *x, const void *function, u32 argc,
				    struct ir_ins *const *args)
{
	struct ir_ins *call = emit_c_call(x, function, argc, args);

	call->roots = x->ins->roots;
	return ir_take_result(&x->b, call, 0, IR_INT);
}

void call_c(struct expansion *x, const void *function, u32 argc, struct ir_ins *const *args)
{
	emit_c_call(x, function, argc, args);
}

struct ir_ins *call_for_pointer(struct expansion *x, const void *function, u32 argc,
				struct ir_ins *const *args)
{
	struct ir_ins *pointer = call_fallible(x, function, argc, args);

	raise_unless(x, IR_NE, pointer);
	return pointer;
}

void call_for_status(struct expansion *x, const void *function, u32 argc,
		     struct ir_ins *const *args)
{
	raise_unless(x, IR_GE, ir_extend(&x->b, call_fallible(x, function, argc, args), IR_S32));
}

struct ir_ins *slot_address(struct expansion *x, struct ir_ins *base)
{
	s64 offset = ir_is(x->ins, IR_CALLS) ? 0 : x->ins->imm;

	return ir_offset(&x->b, base, x->ins->flags & IR_IN_CELL ? KLO_CELL_VALUE_OFFSET : offset);
}

/* Fills in a struct place for a built-in that changes it, and returns how many operands that took. */
static u32 describe_place(struct expansion *x, struct ir_ins *place)
{
	struct ir_ins *const *args = x->ins->args;
	bool is_held = x->ins->op == IR_HELD_CHANGE;
	struct ir_builder *b = &x->b;

	ir_store(b, IR_W64, place, offsetof(struct place, slot),
		 slot_address(x, args[is_held ? 2 : 0]));
	if (is_held) {
		expand_will_change(x, args[0]);
		ir_store(b, IR_W64, place, offsetof(struct place, owner), args[1]);
	}
	ir_store(b, IR_U8, place, offsetof(struct place, mode),
		 is_held ? held_mode(x, args[0]) : ir_int(b, PLACE_PLAIN));
	return is_held ? 3 : 1;
}

struct ir_ins *take_status(struct expansion *x, struct ir_ins *call)
{
	struct ir_ins *status = ir_take_result(&x->b, call, 1, IR_INT);

	raise_unless(x, IR_GE, status);
	return status;
}

void replace_results(struct expansion *x, struct ir_ins *const *results)
{
	for (struct ir_ins *result = x->ins->next; result->op == IR_RESULT; result = result->next)
		result->replacement = results[result->imm];
}

static struct ir_ins *expand_builtin(struct expansion *x, struct ir_ins *place)
{
	struct ir_ins *ins = x->ins, *results[2], *call;
	struct ir_ins *args[4] = { ir_address(&x->b, ins->of.type) };
	u32 argc = 1, next = 0;

	if (ins->op == IR_SLOT_CHANGE || ins->op == IR_HELD_CHANGE) {
		next = describe_place(x, place);
		args[argc++] = place;
	}
	while (next < ins->argc)
		args[argc++] = ins->args[next++];
	if (support_communicates(ins->imm))
		ir_end_busy_period(&x->b);
	call = emit_c_call(x, support_function(ins->imm), argc, args);
	call->roots = ins->roots;
	results[0] = ir_take_result(&x->b, call, 0, IR_INT);
	if (ins->op == IR_PURE_BUILTIN)
		return results[0];
	results[1] = take_status(x, call);
	replace_results(x, results);
	return NULL;
}

static bool appends_in_line(const struct expansion *x)
{
	const struct ir_ins *ins = x->ins;

	if (ins->imm != BUILTIN_STR_APPEND && ins->imm != BUILTIN_STR_APPEND_CHAR)
		return false;
	return !x->b.block->cold && ins->next->op != IR_RESULT;
}

/* A tail that is a string may well be long every time, so that call is not cold. */
static struct ir_ins *expand_slot_change(struct expansion *x, struct ir_ins *place)
{
	struct detour detour = {};

	if (!appends_in_line(x))
		return expand_builtin(x, place);
	detour.slow = ir_side_block(&x->b, x->ins->imm == BUILTIN_STR_APPEND_CHAR);
	expand_append(x, &detour);
	begin_slow_path(x, &detour, NULL);
	expand_builtin(x, place);
	return end_slow_path(x, &detour, NULL);
}

static void expand_quotient_check(struct expansion *x)
{
	struct ir_builder *b = &x->b;
	struct ir_ins *ins = x->ins;
	struct detour detour = {};

	fast_if(x, &detour, IR_NE, ins->args[1], ir_int(b, -1));
	begin_slow_path(x, &detour, NULL);
	ir_check(b, IR_NE, ins->args[0], ir_int(b, ins->imm), IR_FAIL_OVERFLOW)->roots = ins->roots;
	end_slow_path(x, &detour, NULL);
}

/* A closure that turns out to have other shares is called as any other is, and then released. */
static void expand_last_call(struct expansion *x)
{
	struct ir_ins *call = x->ins, *closure = call->args[0], *plain;
	struct ir_builder *b = &x->b;
	struct ir_block *shared = ir_side_block(b, false);
	struct ir_roots *roots = arena_alloc(
		b->fn->arena, sizeof(*roots) + (call->roots->count + 1) * sizeof(closure));
	struct ir_join join = {};
	struct ir_value value;
	u32 part = 0;

	for (; roots->count < call->roots->count; roots->count++)
		roots->values[roots->count] = call->roots->values[roots->count];
	roots->values[roots->count++] = closure;

	ir_require(b, IR_EQ, load_count(x, closure), ir_int(b, 1), shared);
	ir_copy_call(b, call, &value);
	ir_join_from(b, &join, value);
	b->block = shared;
	plain = ir_copy_call(b, call, &value);
	plain->flags &= ~IR_OWNED;
	plain->roots = roots;
	expand_release(x, closure, false);
	value = ir_join_last(b, &join, value);
	for (struct ir_ins *result = call->next; result->op == IR_RESULT; result = result->next)
		result->replacement = value.parts[part++];
}

static_assert(!offsetof(struct closure, code), "a call needs nothing else of a closure");

static void expand_osr_call(struct expansion *x)
{
	struct ir_ins *ins = x->ins, *const *args = ins->args, *code, *call;
	u32 count = ir_callee(ins)->fixed_operands;
	struct ir_builder *b = &x->b;
	struct ir_ins *request = ir_frame(b->fn, sizeof(struct osr_request) + count * sizeof(u64));
	struct ir_block *done = ir_side_block(b, false);

	ir_store(b, IR_W64, request, offsetof(struct osr_request, function),
		 ir_address(b, ins->of.function));
	ir_store(b, IR_W64, request, offsetof(struct osr_request, body), ir_int(b, ins->imm));
	ir_store(b, IR_W64, request, offsetof(struct osr_request, position), args[0]);
	ir_store(b, IR_W64, request, offsetof(struct osr_request, expected_rounds), args[1]);
	for (u32 i = 0; i < count; i++)
		ir_store(b, IR_W64, request,
			 offsetof(struct osr_request, operands) + i * sizeof(u64),
			 ir_is_float(args[2 + i]->type) ?
				 ir_emit(b, IR_BITCAST, IR_INT, args[2 + i]) :
				 args[2 + i]);
	code = ir_take_result(b, emit_c_call(x, b->fn->request_osr, IR_ARGS(request)), 0, IR_INT);
	code = ir_extend(b, code, IR_U32);
	ir_require(b, IR_NE, code, ir_int(b, 0), done);
	/* The request has served, and now stands in for a closure. */
	ir_store(b, IR_U32, request, offsetof(struct closure, code), code);
	call = ir_emit_args(b, IR_CALL_CLOSURE, IR_VOID, ins->argc - 1, args + 1);
	call->args[0] = request;
	call->roots = ins->roots;
	ir_jump(b, done);
	b->block = done;
}

static struct ir_ins *expand_ins(struct expansion *x, struct ir_ins *place)
{
	struct ir_ins *ins = x->ins;

	switch (ins->op) {
	case IR_SLOT_CHANGE:
		return expand_slot_change(x, place);
	case IR_HELD_CHANGE:
	case IR_BUILTIN:
		return expand_builtin(x, place);
	case IR_PURE_BUILTIN:
		return (ins->imm == SUPPORT_SAME_BYTES ? expand_same_bytes(x, ins->args[0], ins->args[1]) : NULL) ?:
			       expand_builtin(x, place);
	case IR_CALL_OSR:
		expand_osr_call(x);
		break;
	case IR_CELL_READ:
		expand_cell_read(x);
		break;
	case IR_CELL_IS_PLAIN:
		expand_cell_test(x);
		break;
	case IR_INSIDE:
	case IR_EXTRACT:
		return expand_inside(x);
	case IR_CHECK_QUOTIENT:
		expand_quotient_check(x);
		break;
	case IR_RETAIN:
		expand_retain(x, ins->args[0], ins->flags & IR_NULLABLE);
		break;
	case IR_RELEASE:
		if (ins->of.type)
			expand_free(x, ins->args[0],
				    &(struct dying_object){ ins->of.type, ins->imm, ins->imm >> 32,
							    ins->flags & IR_OWNED });
		else
			expand_release(x, ins->args[0], ins->flags & IR_NULLABLE);
		break;
	default:
		if (ir_is(ins, IR_ALLOCATES))
			return expand_new(x);
		if (ir_is(ins, IR_READS))
			return expand_read(x);
		if (ir_is(ins, IR_IN_PLACE | IR_ON_SLOT))
			return expand_change(x);
		if (ir_is(ins, IR_ON_LOCK))
			return expand_lock(x);
	}
	return NULL;
}

static void expand_block(struct ir_function *fn, struct ir_block *block, struct ir_ins *place)
{
	struct expansion x = { .b = { .fn = fn, .block = block } };
	struct ir_ins *next = block->first;
	ir_blocks succs = block->succs;

	block->first = block->last = NULL;
	block->succs = (ir_blocks){};
	while ((x.ins = next)) {
		next = x.ins->next;
		if (x.ins->replacement)
			continue;
		ir_resolve_args(x.ins);
		x.b.site = x.ins->site;
		if (x.ins->op == IR_CALL_BODY)
			x.ins->op = IR_CALL;
		if (x.ins->op == IR_CALL_CLOSURE && (x.ins->flags & IR_OWNED))
			expand_last_call(&x);
		else if (ir_is(x.ins, IR_MACHINE))
			ir_insert(x.b.block, NULL, x.ins);
		else
			x.ins->replacement = expand_ins(&x, place);
	}
	x.b.block->succs = succs;
	for (u32 i = 0; x.b.block != block && i < succs.count; i++)
		succs.items[i]->preds.items[ir_pred_index(succs.items[i], block)] = x.b.block;
}

bool ir_expand(struct ir_function *fn)
{
	struct ir_ins *place = ir_frame(fn, sizeof(struct place));
	u32 count = fn->blocks.count;

	for (u32 i = 0; i < count; i++)
		expand_block(fn, fn->blocks.items[i], place);
	ir_resolve(fn);
	return true;
}
