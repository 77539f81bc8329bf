// SPDX-License-Identifier: MIT
/*
 * Structured random code over a set of variables, from a few to more than any target has registers.
 * Expressions are small trees, which gives instruction selection its patterns to fold.
 */
#include <string.h>

#include "ir/build.h"
#include "jit/program.h"

#define MAX_VARIABLES 96
#define MAX_PARAMS 30
#define MAX_NESTING 4
#define MAX_PATHS 16

struct variables {
	struct ir_ins *values[MAX_VARIABLES];
};

/* Paths that will meet in one block. */
struct meeting {
	u32 count;
	struct ir_block *from[MAX_PATHS];
	struct variables variables[MAX_PATHS];
};

struct generator {
	struct ir_builder b;
	struct program *program;
	u32 index; /* of the function */
	u64 random;
	u32 variable_count;
	u32 call_odds; /* one statement in this many calls */
	u32 nesting;
	struct variables now;
	struct ir_ins *frame;
	struct meeting *breaks, *continues;
};

static u64 draw(struct generator *g)
{
	u64 x = g->random += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

static u32 below(struct generator *g, u32 limit)
{
	return (draw(g) >> 32) * limit >> 32;
}

static bool one_in(struct generator *g, u32 odds)
{
	return !below(g, odds);
}

static enum ir_type variable_type(u32 index)
{
	static const u8 types[] = {
		IR_INT, IR_F64, IR_REF, IR_F32, IR_INT, IR_INT, IR_F64, IR_INT
	};

	return types[index % ARRAY_SIZE(types)];
}

static struct ir_ins **variable(struct generator *g, enum ir_type type)
{
	for (;;) {
		u32 index = below(g, g->variable_count);

		if (variable_type(index) == type)
			return &g->now.values[index];
	}
}

static s64 int_constant(struct generator *g)
{
	u64 power = BIT(below(g, 64));

	switch (below(g, 8)) {
	case 0:
		return 0;
	case 1:
		return draw(g);
	case 2:
		return power - below(g, 2);
	case 3:
		return -power - below(g, 2);
	case 4:
		return (s64[]){
			127, 128, 255, 4095, 4096, 65535, INT32_MAX, INT32_MIN
		}[below(g, 8)];
	default:
		return (s64)below(g, 16) - 4;
	}
}

static struct ir_ins *constant(struct generator *g, enum ir_type type)
{
	union {
		double f64;
		float f32;
		s64 bits;
	} number = { .bits = 0 };

	if (type == IR_INT)
		return ir_int(&g->b, int_constant(g));
	if (type == IR_REF && !one_in(g, 8))
		number.bits = (intptr_t)&world.objects[below(g, WORLD_OBJECTS)].closure;
	else if (type == IR_F64)
		number.f64 = (double)int_constant(g) / (1 + below(g, 4));
	else if (type == IR_F32)
		number.f32 = (float)int_constant(g) / (1 + below(g, 4));
	return ir_const(g->b.fn, type, number.bits);
}

/* These bypass the builder's own simplifications. */
static struct ir_ins *binary(struct generator *g, enum ir_op op, struct ir_ins *x, struct ir_ins *y)
{
	return ir_emit(&g->b, op, x->type, x, y);
}

static struct ir_ins *masked(struct generator *g, struct ir_ins *x, s64 mask)
{
	return binary(g, IR_AND, x, ir_int(&g->b, mask));
}

static struct ir_ins *with_cond(struct ir_ins *ins, enum ir_cond cond)
{
	ins->cond = cond;
	return ins;
}

static struct ir_ins *with_roots(struct generator *g, struct ir_ins *ins)
{
	struct ir_function *fn = g->b.fn;
	u32 count = below(g, 4);
	struct ir_roots *roots = arena_alloc(fn->arena, sizeof(*roots) + count * sizeof(void *));

	while (roots->count < count)
		roots->values[roots->count++] =
			g->frame && one_in(g, 8) ? g->frame : *variable(g, IR_REF);
	ins->roots = roots;
	ins->site = fn->sites.count;
	vec_push(fn->arena, &fn->sites, (struct ir_site){ .position = draw(g) });
	return ins;
}

static struct ir_ins *expression(struct generator *g, enum ir_type type, u32 depth);

/* A LOAD, with no operands yet, of a place that is safe for its type. */
static struct ir_ins *random_load(struct generator *g, enum ir_type type)
{
	const void *area = type == IR_F64 ? (void *)world.doubles :
			   type == IR_F32 ? (void *)world.floats :
					    world.words;
	u32 unit = type == IR_F32 ? 2 : 3, scale = ir_is_float(type) ? unit : below(g, 4);
	s64 offset = (s64)below(g, 8) << unit, far = one_in(g, 4) ? 8 * (s16)draw(g) : 0;
	struct ir_ins *args[2] = { ir_int(&g->b, (intptr_t)area - far) }, *load;

	if (type == IR_INT && g->frame && one_in(g, 3)) {
		args[0] = g->frame;
		offset = 8 + offset % 32;
		far = scale = 0;
	} else if (one_in(g, 3)) {
		args[0] = binary(g, IR_ADD, args[0], masked(g, *variable(g, IR_INT), 8));
	}
	if (one_in(g, 4))
		args[0] = binary(g, IR_ADD, args[0], ir_int(&g->b, 8));
	if (one_in(g, 2)) {
		args[1] = one_in(g, 8) ? ir_int(&g->b, 2) : masked(g, expression(g, IR_INT, 0), 3);
		if (one_in(g, 4))
			args[1] = binary(g, one_in(g, 2) ? IR_SHL : IR_ADD, args[1],
					 ir_int(&g->b, 1));
	}
	load = ir_ins_new(g->b.fn, IR_LOAD, type, args[1] ? 2 : 1, args);
	load->imm = offset + far;
	load->scale = scale;
	load->width = type == IR_INT && one_in(g, 2) ? below(g, IR_S32 + 1) : IR_W64;
	/* An ordered access must be aligned. */
	if (type == IR_INT && !args[1] && one_in(g, 8))
		load->flags = IR_ORDERED;
	return load;
}

static struct ir_ins *comparison(struct generator *g, enum ir_op op, u32 depth)
{
	enum ir_type type = one_in(g, 4) ? IR_F64 + below(g, 2) : IR_INT;
	struct ir_ins *args[4] = { expression(g, type, depth), expression(g, type, below(g, 2)) };
	enum ir_cond cond = below(g, (type == IR_INT ? IR_ULE : IR_LE) + 1);

	for (u32 i = 0; type == IR_INT && i < 2; i++)
		if (args[i]->op == IR_LOAD && one_in(g, 2))
			args[i]->width = IR_S32;
	if (type == IR_INT && one_in(g, 3))
		args[1] = ir_int(&g->b, 0);
	if (type == IR_INT && one_in(g, 6))
		args[0] = binary(g, IR_AND, args[0], expression(g, IR_INT, 0));
	return with_cond(ir_ins_new(g->b.fn, op, IR_VOID, op == IR_SELECT ? 4 : 2, args), cond);
}

static struct ir_ins *put(struct generator *g, struct ir_ins *ins, enum ir_type type)
{
	ins->type = type;
	return ir_insert(g->b.block, NULL, ins);
}

static struct ir_ins *selection(struct generator *g, enum ir_type type, u32 depth)
{
	struct ir_ins *select = comparison(g, IR_SELECT, depth);

	select->args[2] = expression(g, type, depth);
	select->args[3] = expression(g, type, 0);
	return put(g, select, type);
}

/* Gives 0 where the outcome is not defined: out of range, or the bits of a NaN. */
static struct ir_ins *from_float(struct generator *g, u32 depth)
{
	struct ir_ins *x = expression(g, IR_F64 + below(g, 2), depth), *limit = x;
	enum ir_op op = (u8[]){ IR_BITCAST, IR_FLOAT_TO_SINT, IR_FLOAT_TO_UINT }[below(g, 3)];
	struct ir_ins *size = op == IR_BITCAST ? x : ir_emit(&g->b, IR_FABS, x->type, x);
	struct ir_ins *result = ir_emit(&g->b, op, IR_INT, op == IR_FLOAT_TO_UINT ? size : x);
	s64 exponent = 63 + (op == IR_FLOAT_TO_UINT);

	if (op != IR_BITCAST)
		limit = ir_const(g->b.fn, x->type,
				 x->type == IR_F32 ? (127 + exponent) << 23 :
						     (1023 + exponent) << 52);
	return with_cond(ir_emit(&g->b, IR_SELECT, IR_INT, size, limit, result, ir_int(&g->b, 0)),
			 op == IR_BITCAST ? IR_EQ : IR_LT);
}

static struct ir_ins *checked(struct generator *g, struct ir_ins *x, struct ir_ins *y)
{
	enum ir_op op = IR_SADD_CHECKED + below(g, 6);

	if (!one_in(g, 10)) {
		x = binary(g, IR_OR, masked(g, x, INT32_MAX), ir_int(&g->b, 4096));
		y = one_in(g, 2) ? ir_int(&g->b, below(g, 4096)) : masked(g, y, 4095);
	}
	return with_roots(g, binary(g, op, x, y));
}

static struct ir_ins *int_operation(struct generator *g, u32 depth)
{
	static const u8 plain[] = {
		IR_ADD, IR_ADD, IR_ADD, IR_SUB,	      IR_SUB,	    IR_MUL,
		IR_AND, IR_OR,	IR_XOR, IR_SMUL_HIGH, IR_UMUL_HIGH, IR_MUL_FOLD
	};
	struct ir_ins *x = expression(g, IR_INT, depth), *y = expression(g, IR_INT, depth);

	switch (below(g, 12)) {
	case 0:
		return binary(g, IR_SHL + below(g, 3), x, masked(g, y, one_in(g, 2) ? 63 : 31));
	case 1:
	case 2:
		return binary(g, IR_SHL + below(g, 3), x,
			      ir_int(&g->b, below(g, one_in(g, 2) ? 4 : 64)));
	case 3:
		y = binary(g, IR_OR, masked(g, y, ~2), ir_int(&g->b, 1));
		return binary(g, IR_SDIV + below(g, 4), x, one_in(g, 4) ? ir_int(&g->b, 7) : y);
	case 4:
		x = ir_emit(&g->b, one_in(g, 4) ? IR_NEG : IR_EXTEND, IR_INT, x);
		x->width = 1 + below(g, IR_S32);
		return x;
	case 5:
		if (!g->b.fn->is_entry)
			return checked(g, x, y);
		fallthrough;
	default:
		return binary(g, plain[below(g, ARRAY_SIZE(plain))], x, y);
	}
}

static struct ir_ins *float_operation(struct generator *g, enum ir_type type, u32 depth)
{
	static const u8 unary[] = { IR_NEG, IR_FABS, IR_FSQRT, IR_FFLOOR, IR_FCEIL };
	static const u8 from_int[] = { IR_SINT_TO_FLOAT, IR_UINT_TO_FLOAT, IR_BITCAST };
	u32 choice = below(g, 60);
	struct ir_ins *x;

	if (choice < 12)
		return ir_emit_args(&g->b, unary[choice % 5], type, 1,
				    (struct ir_ins *[]){ expression(g, type, depth) });
	if (choice < 24)
		return ir_emit_args(&g->b, from_int[choice % 3], type, 1,
				    (struct ir_ins *[]){ expression(g, IR_INT, depth) });
	if (choice < 28)
		return ir_emit_args(
			&g->b, IR_FRESIZE, type, 1,
			(struct ir_ins *[]){ expression(g, IR_F64 + IR_F32 - type, depth) });
	x = expression(g, type, depth);
	return binary(g, (u8[]){ IR_ADD, IR_SUB, IR_MUL, IR_FDIV }[choice % 4], x,
		      expression(g, type, depth));
}

static struct ir_ins *expression(struct generator *g, enum ir_type type, u32 depth)
{
	if (!depth--) {
		if (one_in(g, 4))
			return constant(g, type);
		return type != IR_REF && one_in(g, 6) ? put(g, random_load(g, type), type) :
							*variable(g, type);
	}
	depth = below(g, depth + 1);
	if (ir_is_float(type))
		return float_operation(g, type, depth);
	if (type == IR_REF || one_in(g, 12))
		return selection(g, type, depth);
	if (one_in(g, 16))
		return put(g, comparison(g, IR_COMPARE, depth), IR_INT);
	return one_in(g, 12) ? from_float(g, depth) : int_operation(g, depth);
}

static void store(struct generator *g, enum ir_type type)
{
	static const u8 updates[] = { IR_ADD, IR_SUB, IR_AND, IR_OR, IR_XOR };
	struct ir_ins *value = expression(g, type, below(g, 2)), *load = random_load(g, type), *ins;

	if (type == IR_INT && one_in(g, 2))
		value = binary(g, updates[below(g, 5)], put(g, load, type), value);
	ins = ir_emit_args(&g->b, IR_STORE, IR_VOID, load->argc + 1,
			   (struct ir_ins *[]){ value, load->args[0], load->args[load->argc - 1] });
	ins->imm = load->imm;
	ins->scale = load->scale;
	ins->width = load->width;
	ins->flags = load->flags;
}

static struct ir_ins *call_c(struct generator *g, const void *function, u32 argc,
			     struct ir_ins *const *args)
{
	struct ir_ins *call = ir_emit_args(&g->b, IR_CALL_C, IR_VOID, argc, args);

	call->imm = (intptr_t)function;
	return call;
}

static struct ir_ins *result(struct generator *g, struct ir_ins *call, u32 index, enum ir_type type)
{
	struct ir_ins *ins = ir_emit(&g->b, IR_RESULT, type, call);

	ins->imm = index;
	return ins;
}

static void call_world(struct generator *g)
{
	struct ir_ins *args[6], *call;
	u32 choice = below(g, 4);

	for (u32 i = 0; i < 6; i++)
		args[i] = expression(g, choice == 1 && i != 1 ? IR_F64 : IR_INT, 0);
	if (choice == 0) {
		call = call_c(g, world_mix, 6, args);
		for (u32 i = below(g, 3); i < 2; i++)
			*variable(g, IR_INT) = result(g, call, i, IR_INT);
	} else if (choice == 1) {
		call = result(g, call_c(g, world_blend, 3, args), 0, IR_F64);
		*variable(g, IR_F64) = call;
	} else if (choice == 2) {
		with_roots(g, call_c(g, world_observe, IR_ARGS(g->b.fn->task)));
	} else {
		call_c(g, world_interrupt, IR_ARGS(g->b.fn->task, args[0]));
	}
}

static void call_script(struct generator *g, u32 index)
{
	const struct ir_function *callee = g->program->functions[index];
	bool catches = !callee->results.count && (g->b.fn->is_entry || one_in(g, 2));
	bool by_closure = callee->params.count && callee->params.items[0] == IR_REF && one_in(g, 2);
	struct ir_ins *args[MAX_PARAMS + 1], *call;
	u32 argc = callee->params.count;

	for (u32 i = 0; i < argc; i++)
		args[i] = expression(g, callee->params.items[i], 0);
	if (by_closure)
		args[0] = ir_const(g->b.fn, IR_REF, (intptr_t)&world.objects[index].closure);
	args[argc] = one_in(g, 2) ? ir_int(&g->b, 0) : masked(g, *variable(g, IR_INT), 0);
	call = ir_emit_args(&g->b, by_closure ? IR_CALL_CLOSURE : IR_CALL, IR_VOID, argc + catches,
			    args);
	call->imm = index;
	call->flags = (catches ? IR_CATCHES : 0) | (by_closure && one_in(g, 2) ? IR_OWNED : 0);
	with_roots(g, call);
	for (u32 i = 0; i < callee->results.count; i++)
		if (!one_in(g, 4))
			*variable(g, callee->results.items[i]) =
				result(g, call, i, callee->results.items[i]);
	if (catches) {
		*variable(g, IR_INT) = result(g, call, 0, IR_INT);
		call_c(g, world_recover, IR_ARGS(g->b.fn->task));
	}
}

static void leave_for(struct generator *g, struct meeting *meeting)
{
	meeting->from[meeting->count] = g->b.block;
	meeting->variables[meeting->count++] = g->now;
}

static void link_to(struct generator *g, struct ir_block *from, struct ir_block *to)
{
	if (!from->last || !ir_is(from->last, IR_ENDS))
		ir_insert(from, NULL, ir_ins_new(g->b.fn, IR_JUMP, IR_VOID, 0, NULL));
	ir_add_edge(g->b.fn, from, to);
}

static void meet(struct generator *g, const struct meeting *meeting)
{
	g->b.block = ir_block_new(g->b.fn);
	for (u32 i = 0; i < meeting->count; i++)
		link_to(g, meeting->from[i], g->b.block);
	for (u32 v = 0; v < g->variable_count; v++) {
		struct ir_ins *args[MAX_PATHS] = {};
		bool differ = false;

		for (u32 i = 0; i < meeting->count; i++) {
			args[i] = meeting->variables[i].values[v];
			differ |= args[i] != args[0];
		}
		g->now.values[v] = differ ? ir_emit_args(&g->b, IR_PHI, variable_type(v),
							 meeting->count, args) :
					    args[0];
	}
}

static void statements(struct generator *g, u32 count);

static void return_now(struct generator *g)
{
	struct ir_ins *values[IR_MAX_RESULTS];

	for (u32 i = 0; i < g->b.fn->results.count; i++)
		values[i] = *variable(g, g->b.fn->results.items[i]);
	ir_emit_args(&g->b, IR_RETURN, IR_VOID, g->b.fn->results.count, values);
}

static void end_arm(struct generator *g, struct meeting *after)
{
	struct meeting *loop = one_in(g, 2) ? g->breaks : g->continues;

	if (loop && loop->count < MAX_PATHS - 2 && one_in(g, 4))
		leave_for(g, loop);
	else if (one_in(g, 24))
		return_now(g);
	else if (!g->b.fn->is_entry && one_in(g, 32))
		with_roots(g, ir_emit_args(&g->b, IR_RAISE, IR_VOID, 0, NULL))->imm =
			1 + below(g, IR_FAIL_NULL);
	else
		leave_for(g, after);
}

static void choice(struct generator *g)
{
	struct meeting after = {};
	struct variables before = g->now;
	struct ir_block *fork = g->b.block;
	u32 arms = 2;

	if (one_in(g, 6)) {
		arms += below(g, 7);
		ir_emit_args(&g->b, IR_SWITCH, IR_VOID, 1,
			     (struct ir_ins *[]){
				     masked(g, *variable(g, IR_INT), one_in(g, 4) ? -1 : 7) });
	} else if (one_in(g, 12)) {
		ir_emit_args(&g->b, IR_TRY_LOCK, IR_VOID, 1,
			     (struct ir_ins *[]){ ir_address(&g->b, &world.locks[below(g, 8)]) });
	} else {
		put(g, comparison(g, IR_BRANCH, below(g, 2)), IR_VOID);
	}
	for (u32 i = 0; i < arms; i++) {
		g->now = before;
		g->b.block = fork;
		/* The last edge may go straight to the meeting. */
		if (i == arms - 1 && one_in(g, 2)) {
			leave_for(g, &after);
			break;
		}
		g->b.block = ir_block_new(g->b.fn);
		g->b.block->cold = one_in(g, 4);
		link_to(g, fork, g->b.block);
		if (g->b.block->cold && one_in(g, 2))
			call_world(g);
		statements(g, below(g, 4));
		if (i == arms - 1)
			leave_for(g, &after);
		else
			end_arm(g, &after);
	}
	meet(g, &after);
}

static void leave_unless_below(struct generator *g, struct ir_ins *round, struct ir_ins *rounds)
{
	struct ir_block *body = ir_block_new(g->b.fn);

	with_cond(ir_emit(&g->b, IR_BRANCH, IR_VOID, round, rounds), IR_LT);
	link_to(g, g->b.block, body);
	leave_for(g, g->breaks);
	g->b.block = body;
}

static void loop(struct generator *g)
{
	struct meeting breaks = {}, continues = {};
	struct meeting *outer_breaks = g->breaks, *outer_continues = g->continues;
	struct ir_ins *rounds = masked(g, *variable(g, IR_INT), 3), *round, *next;
	struct ir_block *header = ir_block_new(g->b.fn);
	struct variables phis = {};
	bool tests_first = one_in(g, 2);

	link_to(g, g->b.block, header);
	g->b.block = header;
	round = ir_emit_args(&g->b, IR_PHI, IR_INT, 1, (struct ir_ins *[]){ ir_int(&g->b, 0) });
	for (u32 v = 0, odds = 1 + below(g, 4); v < g->variable_count; v++)
		if (one_in(g, odds))
			g->now.values[v] = phis.values[v] =
				ir_emit(&g->b, IR_PHI, variable_type(v), g->now.values[v]);
	g->breaks = &breaks;
	g->continues = &continues;
	if (tests_first)
		leave_unless_below(g, round, rounds);
	statements(g, 1 + below(g, 8));
	leave_for(g, &continues);
	meet(g, &continues);
	next = binary(g, IR_ADD, round, ir_int(&g->b, 1));
	if (!tests_first)
		leave_unless_below(g, next, rounds);

	link_to(g, g->b.block, header);
	ir_add_arg(g->b.fn, round, next);
	for (u32 v = 0; v < g->variable_count; v++)
		if (phis.values[v])
			ir_add_arg(g->b.fn, phis.values[v], g->now.values[v]);
	g->breaks = outer_breaks;
	g->continues = outer_continues;
	meet(g, &breaks);
}

static void check(struct generator *g)
{
	struct ir_ins *ins;

	if (one_in(g, 2)) {
		with_roots(g, ir_emit_args(&g->b, IR_POLL, IR_VOID, 0, NULL));
		return;
	}
	ins = comparison(g, IR_CHECK, below(g, 2));
	if (!one_in(g, 4))
		ins->cond = IR_NE;
	ins->imm = ir_is_float(ins->args[0]->type) ? IR_FAIL_SHIFT : IR_FAIL_INDEX;
	with_roots(g, put(g, ins, IR_VOID));
}

static void statement(struct generator *g)
{
	enum ir_type type = variable_type(below(g, 8));
	struct ir_ins *value;

	if (g->call_odds && one_in(g, g->call_odds)) {
		if (g->index && !g->b.fn->is_entry && one_in(g, 2))
			return call_script(g, below(g, g->index));
		return call_world(g);
	}
	if (g->nesting < MAX_NESTING && one_in(g, 3 + 2 * g->nesting)) {
		g->nesting++;
		(one_in(g, 3) ? loop : choice)(g);
		g->nesting--;
	} else if (one_in(g, 6) && type != IR_REF) {
		store(g, type);
	} else if (one_in(g, 12) && !g->b.fn->is_entry) {
		check(g);
	} else {
		value = expression(g, type, below(g, 4));
		*variable(g, type) = value;
	}
}

static void statements(struct generator *g, u32 count)
{
	while (count--)
		statement(g);
}

static void store_at(struct generator *g, struct ir_ins *base, s64 offset, struct ir_ins *value)
{
	ir_emit(&g->b, IR_STORE, IR_VOID, value, base)->imm = offset;
}

static void start_function(struct generator *g, struct arena *arena)
{
	struct ir_function *fn = ir_function_new(arena, arena_printf(arena, "f%u", g->index));
	u32 params = below(g, one_in(g, 4) ? MAX_PARAMS : 5);

	g->b = (struct ir_builder){ .fn = fn, .block = ir_block_new(fn) };
	g->program->functions[g->index] = fn;
	g->variable_count = 4 + below(g, (u32[]){ 4, 16, 32, MAX_VARIABLES - 4 }[below(g, 4)]);
	g->call_odds = (u32[]){ 0, 3, 6, 20 }[below(g, 4)];
	fn->is_entry = g->index == PROGRAM_FUNCTIONS - 1;
	for (u32 v = 0; v < g->variable_count; v++)
		g->now.values[v] = constant(g, variable_type(v));
	for (u32 i = 0; i < (fn->is_entry ? 3 : params); i++) {
		enum ir_type type = fn->is_entry       ? IR_INT :
				    !i && one_in(g, 2) ? IR_REF :
							 variable_type(below(g, 8));

		*variable(g, type) = ir_param(&g->b, type);
	}
	/* The entry can call only a function with no results, as it must catch. */
	if (fn->is_entry)
		vec_push(arena, &fn->results, IR_INT);
	else if (g->index < PROGRAM_FUNCTIONS - 2)
		for (u32 i = below(g, IR_MAX_RESULTS + 1); i--;)
			vec_push(arena, &fn->results, variable_type(below(g, 8)));

	g->frame = one_in(g, 3) ? ir_frame(fn, one_in(g, 8) ? 64 << below(g, 12) : 64) : NULL;
	for (u32 i = 0; g->frame && i < 8; i++)
		store_at(g, g->frame, 8 * i, *variable(g, i ? IR_INT : IR_REF));
	for (u32 v = 0; v < g->variable_count; v++)
		if (one_in(g, 2))
			g->now.values[v] = expression(g, variable_type(v), 1);
}

/* Keeps most variables live to the end, and shows their values. */
static void finish_function(struct generator *g)
{
	for (u32 v = 0; v < g->variable_count; v++) {
		enum ir_type type = variable_type(v);
		void *place = type == IR_F64 ? (void *)&world.doubles[v % WORLD_WORDS] :
			      type == IR_F32 ? (void *)&world.floats[v % WORLD_WORDS] :
					       &world.words[v % WORLD_WORDS];

		if (!one_in(g, 4))
			store_at(g, ir_address(&g->b, place), 0, g->now.values[v]);
	}
	return_now(g);
}

void program_generate(struct program *program, struct arena *arena, u64 seed)
{
	struct generator g = { .program = program, .random = seed << 20 };

	for (; g.index < PROGRAM_FUNCTIONS; g.index++) {
		start_function(&g, arena);
		statements(&g, below(&g, 8));
		if (g.index)
			call_script(&g, g.index - 1);
		statements(&g, below(&g, 12));
		finish_function(&g);
	}
}
