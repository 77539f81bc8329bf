// SPDX-License-Identifier: MIT
/* What each operation of op_list.h means, in the plainest C. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "heap/safepoint.h"
#include "heap/share.h"
#include "jit/program.h"

#define MAX_ARGS 32
#define FRAME_WORDS 8

struct frame {
	struct root_frame link;
	const struct program *program;
	struct klo_task *task;
	const struct frame *caller;
	const struct ir_ins *at;
	const u64 *params;
	u64 *values;
	u64 results[IR_MAX_RESULTS]; /* of the last call */
	u64 object[FRAME_WORDS];     /* a function has at most one IR_FRAME */
};

static u64 get(const struct frame *f, const struct ir_ins *value)
{
	if (value->op == IR_CONST)
		return value->imm;
	if (value->op == IR_TASK)
		return (uintptr_t)f->task;
	return value->op == IR_FRAME ? (uintptr_t)f->object : f->values[value->id];
}

static u64 arg(const struct frame *f, u32 index)
{
	return index < f->at->argc ? get(f, f->at->args[index]) : 0;
}

union bits {
	u64 u64;
	u32 u32;
	double f64;
	float f32;
};

static double float_arg(const struct frame *f, u32 index)
{
	union bits bits = { arg(f, index) };

	return f->at->args[index]->type == IR_F32 ? bits.f32 : bits.f64;
}

/* Rounding twice is exact for the basic operations, as a double has over twice a float's digits. */
static u64 float_bits(enum ir_type type, double value)
{
	return type == IR_F32 ? (union bits){ .f32 = value }.u32 : (union bits){ .f64 = value }.u64;
}

static u64 root(const struct frame *f, u32 index)
{
	const struct ir_ins *value = f->at->roots->values[index];

	return value->op == IR_FRAME ? f->object[0] : get(f, value);
}

static u32 root_count(const struct frame *f)
{
	return f->at->roots ? f->at->roots->count : 0;
}

static void publish(struct klo_task *task, struct root_frame *link)
{
	for (const struct frame *f = container_of(link, struct frame, link); f; f = f->caller)
		for (u32 i = 0; i < root_count(f); i++)
			roots_add(task, (void *)root(f, i));
}

#define COMPARE(cond, a, b) \
	((bool[]){ (a) == (b), (a) != (b), (a) < (b), (a) >= (b), (a) > (b), (a) <= (b) }[cond])

static bool holds(const struct frame *f)
{
	u32 cond = f->at->cond;

	if (ir_is_float(f->at->args[0]->type))
		return COMPARE(cond, float_arg(f, 0), float_arg(f, 1));
	if (cond >= IR_ULT)
		return COMPARE(cond - IR_ULT + IR_LT, arg(f, 0), arg(f, 1));
	return COMPARE(cond, (s64)arg(f, 0), (s64)arg(f, 1));
}

static u64 extend(u64 x, enum ir_width width)
{
	return (u64[]){ x, (u8)x, (s8)x, (u16)x, (s16)x, (u32)x, (s32)x }[width];
}

static size_t access_size(enum ir_type type, enum ir_width width)
{
	return ir_is_float(type) ? (type == IR_F32 ? 4 : 8) : (u8[]){ 8, 1, 1, 2, 2, 4, 4 }[width];
}

static void *address(const struct frame *f, u32 base)
{
	return (void *)(arg(f, base) + f->at->imm + (arg(f, base + 1) << f->at->scale));
}

static u64 float_result(const struct frame *f)
{
	enum ir_type type = f->at->type;
	double x = float_arg(f, 0), y = f->at->argc > 1 ? float_arg(f, 1) : 0;
	u64 a = arg(f, 0);

	switch (f->at->op) {
	case IR_ADD:
		return float_bits(type, x + y);
	case IR_SUB:
		return float_bits(type, x - y);
	case IR_MUL:
		return float_bits(type, x * y);
	case IR_FDIV:
		return float_bits(type, x / y);
	case IR_NEG:
		return float_bits(type, -x);
	case IR_FABS:
		return float_bits(type, fabs(x));
	case IR_FSQRT:
		return float_bits(type, sqrt(x));
	case IR_FFLOOR:
		return float_bits(type, floor(x));
	case IR_FCEIL:
		return float_bits(type, ceil(x));
	case IR_FRESIZE:
		return float_bits(type, x);
	case IR_SINT_TO_FLOAT:
		return float_bits(type, type == IR_F32 ? (float)(s64)a : (double)(s64)a);
	case IR_UINT_TO_FLOAT:
		return float_bits(type, type == IR_F32 ? (float)a : (double)a);
	default:
		return type == IR_F32 ? (u32)a : a;
	}
}

static u64 int_result(const struct frame *f)
{
	u64 a = arg(f, 0), b = arg(f, 1);

	switch (f->at->op) {
	case IR_ADD:
		return a + b;
	case IR_SUB:
		return a - b;
	case IR_MUL:
		return a * b;
	case IR_NEG:
		return -a;
	case IR_SMUL_HIGH:
		return (__int128)(s64)a * (s64)b >> 64;
	case IR_MUL_FOLD:
		return (u64)((unsigned __int128)a * b >> 64) ^ a * b;
	case IR_UMUL_HIGH:
		return (unsigned __int128)a * b >> 64;
	case IR_SDIV:
		return b ? (s64)a / (s64)b : 0;
	case IR_UDIV:
		return b ? a / b : 0;
	case IR_SREM:
		return b ? (s64)a % (s64)b : 0;
	case IR_UREM:
		return b ? a % b : 0;
	case IR_AND:
		return a & b;
	case IR_OR:
		return a | b;
	case IR_XOR:
		return a ^ b;
	case IR_SHL:
		return a << b;
	case IR_SHR:
		return a >> b;
	case IR_SAR:
		return (s64)a >> b;
	case IR_EXTEND:
		return extend(a, f->at->width);
	case IR_COMPARE:
		return holds(f);
	case IR_SELECT:
		return arg(f, holds(f) ? 2 : 3);
	case IR_FLOAT_TO_SINT:
		return fabs(float_arg(f, 0)) < 0x1p63 ? (s64)float_arg(f, 0) : 0;
	case IR_FLOAT_TO_UINT:
		return float_arg(f, 0) > -1 && float_arg(f, 0) < 0x1p64 ? (u64)float_arg(f, 0) : 0;
	default:
		return a;
	}
}

static bool overflows(const struct frame *f, u64 *result)
{
	u64 a = arg(f, 0), b = arg(f, 1);

	switch (f->at->op) {
	case IR_SADD_CHECKED:
		return __builtin_add_overflow((s64)a, (s64)b, (s64 *)result);
	case IR_SSUB_CHECKED:
		return __builtin_sub_overflow((s64)a, (s64)b, (s64 *)result);
	case IR_SMUL_CHECKED:
		return __builtin_mul_overflow((s64)a, (s64)b, (s64 *)result);
	case IR_UADD_CHECKED:
		return __builtin_add_overflow(a, b, result);
	case IR_USUB_CHECKED:
		return __builtin_sub_overflow(a, b, result);
	default:
		return __builtin_mul_overflow(a, b, result);
	}
}

static int fail(const struct frame *f)
{
	switch (f->at->imm) {
	case IR_FAIL_DIVIDE:
		return task_fail_divide(f->task);
	case IR_FAIL_SHIFT:
		return task_fail_shift(f->task);
	case IR_FAIL_NULL:
		return task_fail_null(f->task);
	case IR_FAIL_INDEX:
		return task_fail_index(f->task, arg(f, 0), arg(f, 1));
	default:
		return task_fail_overflow(f->task);
	}
}

static void call_c(struct frame *f)
{
	void *function = (void *)f->at->imm;
	struct pair pair;

	if (function == world_mix) {
		pair = world_mix(arg(f, 0), arg(f, 1), arg(f, 2), arg(f, 3), arg(f, 4), arg(f, 5));
		memcpy(f->results, &pair, sizeof(pair));
	} else if (function == world_blend) {
		f->results[0] = float_bits(
			IR_F64, world_blend(arg(f, 1), float_arg(f, 0), float_arg(f, 2)));
	} else if (function == world_interrupt) {
		world_interrupt(f->task, arg(f, 1));
	} else {
		((void (*)(struct klo_task *))function)(f->task);
	}
}

static int run(struct frame *caller, u32 function, const u64 *params);

static int call(struct frame *f)
{
	u32 function = f->at->op == IR_CALL ? f->at->imm :
					      ((struct closure *)get(f, f->at->args[0]))->code;
	u64 args[MAX_ARGS];
	int err;

	for (u32 i = 0; i < MAX_ARGS; i++)
		args[i] = arg(f, i);
	err = run(f, function, args);
	if (!(f->at->flags & IR_CATCHES))
		return err;
	f->results[0] = err != 0;
	return 0;
}

static int execute(struct frame *f)
{
	const struct ir_ins *ins = f->at;
	u64 *value = &f->values[ins->id], stored = arg(f, 0);

	switch (ins->op) {
	case IR_PHI:
		return 0;
	case IR_PARAM:
		*value = f->params[ins->imm];
		return 0;
	case IR_RESULT:
		*value = f->results[ins->imm];
		return 0;
	case IR_SADD_CHECKED ... IR_UMUL_CHECKED:
		return overflows(f, value) ? task_fail_overflow(f->task) : 0;
	case IR_CHECK:
		return holds(f) ? 0 : fail(f);
	case IR_RAISE:
		return fail(f);
	case IR_POLL:
		return task_check(f->task);
	case IR_LOAD:
		*value = 0;
		memcpy(value, address(f, 0), access_size(ins->type, ins->width));
		*value = extend(*value, ir_is_float(ins->type) ? IR_W64 : ins->width);
		return 0;
	case IR_STORE:
		memcpy(address(f, 1), &stored, access_size(ins->args[0]->type, ins->width));
		return 0;
	case IR_CALL:
	case IR_CALL_CLOSURE:
		return call(f);
	case IR_CALL_C:
		call_c(f);
		return 0;
	default:
		if (!ir_is(ins, IR_ENDS))
			*value = ir_is_float(ins->type) ? float_result(f) : int_result(f);
		return 0;
	}
}

static u32 successor(const struct frame *f)
{
	switch (f->at->op) {
	case IR_BRANCH:
		return !holds(f);
	case IR_SWITCH:
		return min(arg(f, 0), (u64)f->at->block->succs.count - 1);
	case IR_TRY_LOCK:
		return __sync_val_compare_and_swap((u8 *)arg(f, 0), 0, 1);
	default:
		return 0;
	}
}

/* The second half of the values is room for the phis' new ones. */
static const struct ir_block *follow_edge(struct frame *f, u32 value_count)
{
	const struct ir_block *to = f->at->block->succs.items[successor(f)];
	u32 index = ir_pred_index(to, f->at->block);

	ir_for_each_phi(phi, to)
		f->values[value_count + phi->id] = get(f, phi->args[index]);
	ir_for_each_phi(phi, to)
		f->values[phi->id] = f->values[value_count + phi->id];
	assert(to->first);
	return to;
}

static int run(struct frame *caller, u32 function, const u64 *params)
{
	const struct ir_function *fn = caller->program->functions[function];
	struct frame f = {
		.program = caller->program,
		.task = caller->task,
		.caller = caller->at ? caller : NULL,
		.at = fn->blocks.items[0]->first,
		.params = params,
		.values = calloc(2 * fn->value_count, sizeof(u64)),
	};
	int err;

	root_frame_push(f.task, &f.link, publish);
	while (!(err = execute(&f)) && f.at->op != IR_RETURN)
		f.at = f.at->next ?: follow_edge(&f, fn->value_count)->first;
	for (u32 i = 0; !err && i < f.at->argc; i++)
		caller->results[i] = arg(&f, i);
	if (err)
		world_note(fn->sites.items[f.at->site].position);
	for (u32 i = 0; err && i < root_count(&f); i++)
		object_release(f.task, (void *)root(&f, i));
	root_frame_pop(f.task, &f.link);
	free(f.values);
	return err;
}

s64 program_evaluate(const struct program *program, struct klo_task *task, const u64 args[3])
{
	struct frame outside = { .program = program, .task = task };

	run(&outside, PROGRAM_FUNCTIONS - 1, args);
	return outside.results[0];
}
