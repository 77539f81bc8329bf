// SPDX-License-Identifier: MIT
/* What the optimiser believes of integers, beside the same arithmetic in C. */
#include "kselftest_harness.h"

#include "fixture.h"
#include "ir/opt/scalar/interval.h"

#define ROUNDS 200000

static u64 apply(enum ir_op op, u64 x, u64 y)
{
	switch (op) {
	case IR_ADD:
		return x + y;
	case IR_SUB:
		return x - y;
	case IR_MUL:
		return x * y;
	case IR_SMUL_HIGH:
		return (u64)((__int128)(s64)x * (s64)y >> 64);
	case IR_UMUL_HIGH:
		return (unsigned __int128)x * y >> 64;
	case IR_SDIV:
		return (s64)x / (s64)y;
	case IR_UDIV:
		return x / y;
	case IR_SREM:
		return (s64)x % (s64)y;
	case IR_UREM:
		return x % y;
	case IR_AND:
		return x & y;
	case IR_OR:
		return x | y;
	case IR_XOR:
		return x ^ y;
	case IR_SHL:
		return x << y;
	case IR_SHR:
		return x >> y;
	default:
		return (s64)x >> y;
	}
}

static u64 value_of(const struct ir_ins *ins)
{
	return ins->op == IR_CONST ? (u64)ins->imm :
				     apply(ins->op, value_of(ins->args[0]), value_of(ins->args[1]));
}

/* The largest dividend with the largest remainder is where a short reciprocal errs first. */
TEST(division_of_small_dividends)
{
	struct arena arena = {};

	for (u32 sizes = 0; sizes < 63 * 62 * 2; sizes++) {
		struct ir_builder b = test_function(&arena);
		s64 most = INT64_MAX >> sizes % 63;
		s64 y = (s64)BIT(sizes / 63 % 62 + 1) + (sizes < 63 * 62 ? 1 : -1);
		s64 x = most < y ? most : most - (most % y + 1) % y;
		struct ir_ins *division = ir_binary_imm(&b, IR_SDIV, ir_int(&b, x), y);

		ASSERT_EQ((u64)(x / y), value_of(ir_divide_by_constant(
						b.fn, division, (struct interval){ 0, most })));
		arena_free(&arena);
	}
}

TEST(division_by_constants)
{
	struct arena arena = {};
	u64 state = 1;

	for (u32 round = 0; round < ROUNDS; round++) {
		struct ir_builder b = test_function(&arena);
		s64 x = edge_number(&state), y = edge_number(&state) & INT64_MAX;
		enum ir_op op = IR_SDIV + round % 4;
		struct interval known = round % 8 < 4 ? (struct interval){ x, x } : ANY_INTEGER;
		struct ir_ins *cheap =
			ir_divide_by_constant(b.fn, ir_binary_imm(&b, op, ir_int(&b, x), y), known);

		ASSERT_EQ(!y, !cheap);
		if (cheap)
			ASSERT_EQ(apply(op, x, y), value_of(cheap));
		arena_free(&arena);
	}
}

static struct interval around(s64 x, u64 *state)
{
	s64 other = edge_number(state);

	return *state >> 40 & 3 ? (struct interval){ min(x, other), max(x, other) } :
				  (struct interval){ x, x };
}

static bool has(struct interval interval, s64 x)
{
	return interval.low <= x && x <= interval.high;
}

TEST(intervals_hold_the_result)
{
	static const u8 ops[] = { IR_ADD, IR_SUB, IR_MUL, IR_SDIV, IR_UDIV, IR_SREM, IR_UREM,
				  IR_AND, IR_OR,  IR_XOR, IR_SHL,  IR_SHR,  IR_SAR };
	u64 state = 2;

	for (u32 round = 0; round < 10 * ROUNDS; round++) {
		struct ir_ins ins = { .op = ops[round % ARRAY_SIZE(ops)] };
		s64 x = edge_number(&state), y = edge_number(&state);
		struct interval xs = around(x, &state), ys;

		if (ins.op >= IR_SHL)
			y &= 63;
		if (ins.op >= IR_SDIV && ins.op <= IR_UREM && (!y || y == -1))
			continue;
		ys = around(y, &state);
		ASSERT_TRUE(has(interval_of_result(&ins, xs, ys), (s64)apply(ins.op, x, y)));
	}
}

TEST(intervals_agree_with_tests)
{
	u64 state = 3;
	u32 decided = 0;

	for (u32 round = 0; round < 10 * ROUNDS; round++) {
		s64 x = edge_number(&state), y = round % 7 ? edge_number(&state) : x;
		struct interval xs = around(x, &state), ys = around(y, &state);
		const bool truths[] = { x == y,
					x != y,
					x<y, x >= y, x> y,
					x <= y,
					(u64)x<(u64)y, (u64)x >= (u64)y, (u64)x>(u64) y,
					(u64)x <= (u64)y };
		enum ir_cond cond = round % ARRAY_SIZE(truths);
		enum truth truth = interval_test(cond, xs, ys);

		decided += truth != SOMETIMES;
		ASSERT_NE(truth, truths[cond] ? NEVER : ALWAYS);
		ASSERT_TRUE(!truths[cond] || has(interval_given(cond, xs, ys), x));
	}
	EXPECT_GT(decided, ROUNDS);
}

TEST_HARNESS_MAIN
