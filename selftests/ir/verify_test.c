// SPDX-License-Identifier: MIT
/* The verifier accepts a sound function, and names each way in which the tests damage it. */
#include "kselftest_harness.h"

#include "fixture.h"

/* fn(x) { (if x < 0 { x + 1 } else { x }) } */
FIXTURE(diamond)
{
	struct arena arena;
	struct ir_function *fn;
	struct ir_ins *sum, *phi;
};

FIXTURE_SETUP(diamond)
{
	struct ir_builder b = test_function(&self->arena);
	struct ir_ins *x = ir_param(&b, IR_INT);
	struct ir_block *otherwise = ir_side_block(&b, false);
	struct ir_join join = {};

	vec_push(&self->arena, &b.fn->results, IR_INT);
	ir_require(&b, IR_LT, x, ir_int(&b, 0), otherwise);
	self->sum = ir_binary_imm(&b, IR_ADD, x, 1);
	ir_join_from(&b, &join, ir_single(self->sum));
	b.block = otherwise;
	self->phi = ir_join_last(&b, &join, ir_single(x)).parts[0];
	ir_emit(&b, IR_RETURN, IR_VOID, self->phi);
	self->fn = b.fn;
	ASSERT_EQ(NULL, ir_verify(self->fn));
}

FIXTURE_TEARDOWN(diamond)
{
	arena_free(&self->arena);
}

#define EXPECT_PROBLEM(text) EXPECT_NE(NULL, strstr(ir_verify(self->fn) ?: "", text))

TEST_F(diamond, use_without_dominance)
{
	self->phi->next->args[0] = self->sum;
	EXPECT_PROBLEM("does not dominate");
}

TEST_F(diamond, use_of_removed_value)
{
	ir_remove(self->sum);
	EXPECT_PROBLEM("does not dominate");
}

TEST_F(diamond, phi_lacks_operand)
{
	self->phi->argc = 1;
	EXPECT_PROBLEM("lacks an operand");
}

TEST_F(diamond, mixed_types)
{
	self->sum->args[1] = ir_const(self->fn, IR_F64, 0);
	EXPECT_PROBLEM("another type");
}

TEST_F(diamond, wrong_result_count)
{
	self->fn->results.count = 0;
	EXPECT_PROBLEM("wrong number of values");
}

TEST_F(diamond, branch_with_one_edge)
{
	struct ir_block *entry = self->fn->blocks.items[0];

	ir_remove_edge(entry, entry->succs.items[1]);
	EXPECT_PROBLEM("wrong number of successors");
}

TEST_HARNESS_MAIN
