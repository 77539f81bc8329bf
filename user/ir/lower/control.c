// SPDX-License-Identifier: MIT
/* Conditions, switches, loops and jumps. */
#include <stdlib.h>

#include "heap/kind.h"
#include "ir/lower/outline.h"

/* Fewer cases than this are tested one by one. */
#define TABLE_CASES 5
#define TABLE_SPARSENESS 3

struct switch_case {
	s64 value;
	struct ir_block *target;
};

typedef VEC(struct switch_case) case_list;

static void leave_block(struct lowering *l)
{
	l->b.block = ir_side_block(&l->b, false);
}

void lower_dead_end(struct lowering *l)
{
	ir_emit_args(&l->b, IR_RAISE, IR_VOID, 0, NULL)->imm = IR_FAIL_PENDING;
	leave_block(l);
}

static void lower_condition(struct lowering *l, const struct tree_node *node, struct ir_block *then,
			    struct ir_block *otherwise)
{
	if (node->op == TREE_UNARY) {
		lower_condition(l, tree_operand(node, 0), otherwise, then);
		return;
	}
	if (node->op != TREE_AND && node->op != TREE_OR) {
		struct ir_ins *value = lower_scalar(l, node);

		ir_branch(&l->b, IR_NE, value, ir_int(&l->b, 0), then, otherwise);
		return;
	}
	for (u32 i = 0; i + 1 < node->count; i++) {
		struct ir_block *next = ir_side_block(&l->b, false);

		lower_condition(l, tree_operand(node, i), node->op == TREE_AND ? next : then,
				node->op == TREE_AND ? otherwise : next);
		l->b.block = next;
	}
	lower_condition(l, tree_last_operand(node), then, otherwise);
}

/* Goes on where @condition holds, and returns the block for when it does not. */
static struct ir_block *lower_guard(struct lowering *l, const struct tree_node *condition)
{
	struct ir_block *then = ir_side_block(&l->b, false);
	struct ir_block *otherwise = ir_side_block(&l->b, false);

	lower_condition(l, condition, then, otherwise);
	l->b.block = then;
	return otherwise;
}

struct ir_value lower_logic(struct lowering *l, const struct tree_node *node)
{
	struct ir_block *otherwise = lower_guard(l, node);
	struct ir_join join = {};

	ir_join_from(&l->b, &join, ir_single(ir_int(&l->b, 1)));
	l->b.block = otherwise;
	return ir_join_last(&l->b, &join, ir_single(ir_int(&l->b, 0)));
}

struct ir_value lower_if(struct lowering *l, const struct tree_node *node)
{
	struct ir_join join = {};

	for (u32 i = 0; i + 1 < node->count; i += 2) {
		struct ir_block *otherwise = lower_guard(l, tree_operand(node, i));

		ir_join_from(&l->b, &join, lower(l, tree_operand(node, i + 1)));
		l->b.block = otherwise;
	}
	return ir_join_last(&l->b, &join, lower(l, tree_last_operand(node)));
}

static int compare_cases(const void *a, const void *b)
{
	s64 x = ((const struct switch_case *)a)->value, y = ((const struct switch_case *)b)->value;

	return (x > y) - (x < y);
}

/* Each entry gets a block of its own, since no two edges may join the same blocks. */
static void jump_by_table(struct ir_builder *b, struct ir_ins *value,
			  const struct switch_case *cases, u32 span, struct ir_block *otherwise)
{
	struct ir_block *from = b->block;
	s64 first = cases->value;

	ir_emit(b, IR_SWITCH, IR_VOID, ir_binary_imm(b, IR_SUB, value, first));
	for (u32 i = 0; i <= span; i++) {
		b->block = ir_side_block(b, false);
		ir_add_edge(b->fn, from, b->block);
		ir_jump(b, cases->value == first + i ? cases++->target : otherwise);
	}
	ir_add_edge(b->fn, from, otherwise);
}

static void dispatch(struct ir_builder *b, struct ir_ins *value, const struct switch_case *cases,
		     u32 count, struct ir_block *otherwise)
{
	struct ir_block *upper;
	u64 span;

	if (count < TABLE_CASES) {
		for (u32 i = 0; i < count; i++)
			ir_require(b, IR_NE, value, ir_int(b, cases[i].value), cases[i].target);
		ir_jump(b, otherwise);
		return;
	}
	span = (u64)cases[count - 1].value - (u64)cases->value;
	if (span < (u64)count * TABLE_SPARSENESS) {
		jump_by_table(b, value, cases, span, otherwise);
		return;
	}
	upper = ir_side_block(b, false);
	ir_require(b, IR_LT, value, ir_int(b, cases[count / 2].value), upper);
	dispatch(b, value, cases, count / 2, otherwise);
	b->block = upper;
	dispatch(b, value, &cases[count / 2], count - count / 2, otherwise);
}

/* With a case for each of an enum's variants, a table needs no test of its range. */
static bool add_other_variants(struct lowering *l, const struct tree_node *node, case_list *cases,
			       struct ir_block *otherwise)
{
	const struct tree_node *subject = tree_operand(node, 0);
	u32 count = subject->op == TREE_VARIANT ?
			    type_of(l, tree_operand(subject, 0))->variant_count :
			    0;
	bool *has_case;

	if (!count || count > cases->count * TABLE_SPARSENESS)
		return false;
	has_case = arena_array(l->module->arena, bool, count);
	vec_for_each(each, cases)
		has_case[each->value] = true;
	for (u32 variant = 0; variant < count; variant++)
		if (!has_case[variant])
			vec_push(l->module->arena, cases,
				 (struct switch_case){ variant, otherwise });
	return true;
}

struct ir_value lower_switch(struct lowering *l, const struct tree_node *node)
{
	struct ir_block **arms = arena_array(l->module->arena, struct ir_block *, node->count);
	struct ir_ins *value = lower_scalar(l, tree_operand(node, 0));
	const struct ir_block *from = l->b.block;
	case_list cases = {};
	bool is_whole;
	u32 last = node->count - 1;
	struct ir_join join = {};

	for (u32 i = 1; i <= last; i++) {
		const struct tree_node *arm = tree_operand(node, i);

		arms[i] = ir_side_block(&l->b, false);
		for (u32 n = 0; i < last && n + 1 < arm->count; n++)
			vec_push(l->module->arena, &cases,
				 (struct switch_case){ constant_bits(l, tree_operand(arm, n)),
						       arms[i] });
	}
	is_whole = cases.count >= TABLE_CASES && add_other_variants(l, node, &cases, arms[last]);
	if (cases.count)
		qsort(cases.items, cases.count, sizeof(*cases.items), compare_cases);
	/* Where the cases are all that there can be, the last needs no test. */
	if (cases.count && tree_last_operand(node)->op == TREE_UNREACHABLE &&
	    cases.count < TABLE_CASES)
		dispatch(&l->b, value, cases.items, cases.count - 1, vec_last(&cases).target);
	else
		dispatch(&l->b, value, cases.items, cases.count, arms[last]);
	if (from->last->op == IR_SWITCH)
		from->last->imm = is_whole;

	for (u32 i = 1; i < last; i++) {
		l->b.block = arms[i];
		ir_join_from(&l->b, &join, lower(l, tree_last_operand(tree_operand(node, i))));
	}
	l->b.block = arms[last];
	return ir_join_last(&l->b, &join, lower(l, tree_last_operand(node)));
}

static struct scope loop_scope(struct lowering *l)
{
	return (struct scope){
		l->scope, ir_side_block(&l->b, false), ir_side_block(&l->b, false), {}
	};
}

/* Goes on in the scope's next block, so that each loop has one back edge. */
static void lower_loop_body(struct lowering *l, struct scope *scope, const struct tree_node *body)
{
	l->scope = scope;
	lower(l, body);
	l->scope = scope->outer;
	ir_jump(&l->b, scope->next);
	l->b.block = scope->next;
}

void lower_loop(struct lowering *l, const struct tree_node *node)
{
	struct ir_block *header = ir_side_block(&l->b, false);
	struct osr_loop *hot = osr_begin_loop(l, node, false);
	struct scope scope = loop_scope(l);

	ir_jump(&l->b, header);
	l->b.block = header;
	lower_loop_body(l, &scope, tree_operand(node, 0));
	if (hot)
		osr_emit_point(l, hot, NULL, NULL, scope.exit);
	ir_jump(&l->b, header);
	l->b.block = scope.exit;
}

/* Whether a register is sure to hold @value + 1. */
static bool has_successor(const struct ir_ins *value, u8 kind)
{
	if (value->op == IR_CONST && value->imm >= 0 && value->imm < INT64_MAX)
		return true;
	return kind_width(kind) < 8 || value->op == IR_LENGTH;
}

/* The step is checked, so that the optimiser knows the count to rise; it then drops the check. */
void lower_count(struct lowering *l, const struct tree_node *node, struct ir_ins *from,
		 struct ir_ins *to, bool tests_last)
{
	struct ir_builder *b = &l->b;
	u8 kind = type_of(l, tree_operand(node, 0))->kind;
	bool is_unsigned = kind_width(kind) == 8 && !kind_is_signed(kind);
	enum ir_cond below = is_unsigned ? IR_ULT : IR_LT;
	struct osr_loop *hot = osr_begin_loop(l, node, tests_last);
	struct scope scope = loop_scope(l);
	struct ir_join header = {};
	struct ir_ins *count;

	if (tests_last)
		ir_require(b, ir_cond_negated(below), to, from, scope.exit);
	count = ir_join_last(b, &header, ir_single(from)).parts[0];
	if (!tests_last)
		ir_require(b, below, count, to, scope.exit);

	l->locals[node->index] = (struct variable){ .value = ir_single(count), .is_bound = true };
	lower_loop_body(l, &scope, tree_operand(node, 2));
	if (tests_last)
		ir_require(b, below, count, to, scope.exit);
	count = ir_binary_imm(b, is_unsigned ? IR_UADD_CHECKED : IR_SADD_CHECKED, count, 1);
	if (hot)
		osr_emit_point(l, hot, count, to, scope.exit);
	ir_join_from(b, &header, ir_single(count));
	b->block = scope.exit;
}

void lower_range(struct lowering *l, const struct tree_node *node)
{
	struct ir_ins *from = lower_scalar(l, tree_operand(node, 0));
	struct ir_ins *to = lower_scalar(l, tree_operand(node, 1));
	bool is_inclusive = node->flags & TREE_INCLUSIVE;

	if (is_inclusive && has_successor(to, type_of(l, tree_operand(node, 0))->kind))
		lower_count(l, node, from, ir_binary_imm(&l->b, IR_ADD, to, 1), false);
	else
		lower_count(l, node, from, to, is_inclusive);
}

/* Commits the lock blocks inside loop *@depth. NULL if this body has too few, which it deducts. */
static const struct scope *leave_scopes(struct lowering *l, u32 *depth)
{
	for (const struct scope *scope = l->scope; scope; scope = scope->outer) {
		if (!scope->exit)
			lower_commit(l, scope);
		else if (!(*depth)--)
			return scope;
	}
	return NULL;
}

void lower_jump(struct lowering *l, u32 depth, bool is_continue)
{
	const struct scope *loop = leave_scopes(l, &depth);

	if (loop)
		ir_jump(&l->b, is_continue ? loop->next : loop->exit);
	else
		outline_leave(l, OUTCOME_JUMP + 2 * depth + is_continue);
	leave_block(l);
}

void lower_return(struct lowering *l, struct ir_value value)
{
	u32 depth = UINT32_MAX;

	if (l->outline)
		spot_init(l, &l->outline->returned, value);
	leave_scopes(l, &depth);
	if (l->outline)
		outline_leave(l, OUTCOME_RETURN);
	else
		ir_emit_args(&l->b, IR_RETURN, IR_VOID, value.count, value.parts);
	leave_block(l);
}
