// SPDX-License-Identifier: MIT
/* Computes the scalars, strings and tables of scalars in a constant expression. */
#include <string.h>

#include "front/check/check.h"
#include "front/scalar.h"

/* A longer `[value; count]` is made when the program runs. */
#define LARGEST_REPEATED_TABLE (1 << 20)

static struct builder builder_for(struct checker *checker, const struct node *node)
{
	return (struct builder){ checker->program, checker->frame->routine, node->position };
}

static bool all_operands_are(const struct node *node, enum tree_op op)
{
	for (u32 i = 0; i < node->count; i++)
		if (node->operands[i]->op != op)
			return false;
	return true;
}

static char *reserve_bytes(struct checker *checker, const struct node *node, u64 size)
{
	checker->constant_bytes += size;
	if (checker->constant_bytes > LIMIT_CONSTANT_BYTES)
		report_limit(checker->compiler, (struct span){ node->position, node->position },
			     "bytes in constants", LIMIT_CONSTANT_BYTES);
	return arena_alloc(&checker->compiler->arena, size);
}

static struct node *fold_scalar(struct checker *checker, struct node *node)
{
	static const char *const faults[] = {
		[SCALAR_OVERFLOW] = "overflows",
		[SCALAR_DIVIDE_BY_ZERO] = "divides by zero",
		[SCALAR_WIDE_SHIFT] = "shifts by too much",
		[SCALAR_BAD_CAST] = "converts a value that is out of range",
	};
	const struct node *x = node->operands[0], *y = node->operands[node->count - 1];
	enum scalar_fault fault = SCALAR_OK;
	u64 bits = 0;

	if (node->op == TREE_UNARY)
		fault = scalar_unary(node->sub, x->type->kind, x->bits, &bits);
	else if (node->op == TREE_BINARY)
		fault = scalar_binary(node->sub, x->type->kind, x->bits, y->type->kind, y->bits,
				      &bits);
	else if (node->flags & TREE_WRAPS)
		bits = scalar_wrap(x->type->kind, x->bits, node->type->kind);
	else
		fault = scalar_cast(x->type->kind, x->bits, node->type->kind, &bits);
	if (fault) {
		report_at(checker->compiler, (struct span){ node->position, node->position },
			  "this constant expression %s", faults[fault]);
		report_help(checker->compiler, "change the operands, or use a wider type");
	}
	return build_constant(builder_for(checker, node), node->type, bits);
}

static struct node *fold_join(struct checker *checker, struct node *node)
{
	u64 length = 0;
	char *text, *end;

	for (u32 i = 0; i < node->count; i++)
		length += node->operands[i]->text->length;
	end = text = reserve_bytes(checker, node, length);
	for (u32 i = 0; i < node->count; i++)
		end = mempcpy(end, node->operands[i]->text->text, node->operands[i]->text->length);
	return build_string(builder_for(checker, node),
			    intern_text(checker->compiler, text, length));
}

/* Takes its elements from @node's operands, or with a @stride of 0 repeats the first. */
static struct node *fold_table(struct checker *checker, struct node *node, u64 count, u32 stride)
{
	u64 width = kind_width(inner_type(node->type)->kind);
	struct node *table = build_leaf(builder_for(checker, node), TREE_TABLE, node->type);
	char *bytes = reserve_bytes(checker, node, count * width);

	for (u64 i = 0; i < count; i++)
		memcpy(bytes + i * width, &node->operands[i * stride]->bits, width);
	table->text = intern_text(checker->compiler, bytes, count * width);
	return table;
}

static struct node *fold_builtin(struct checker *checker, struct node *node)
{
	const struct node *first = node->count ? node->operands[0] : node;

	if (node->sub == BUILTIN_ARRAY_REPEAT && all_operands_are(node, TREE_CONST) &&
	    node->operands[1]->bits <= LARGEST_REPEATED_TABLE)
		return fold_table(checker, node, node->operands[1]->bits, 0);
	if (node->sub == BUILTIN_LENGTH && first->op == TREE_STRING)
		return build_constant(builder_for(checker, node), node->type, first->text->length);
	if (node->sub == BUILTIN_LENGTH && first->op == TREE_TABLE)
		return build_constant(builder_for(checker, node), node->type,
				      first->text->length /
					      kind_width(inner_type(first->type)->kind));
	return node;
}

/* What is not reached is not folded, so it cannot fail. */
static struct node *fold_choice(struct checker *checker, struct node *node)
{
	u32 last = node->count - 1, step = node->op == TREE_IF ? 2 : 1;

	for (u32 i = 0; i < last; i += step) {
		struct node *test = node->operands[i] = fold_constant(checker, node->operands[i]);

		if (test->op != TREE_CONST)
			return node;
		if (test->bits != (node->op == TREE_AND))
			return node->op == TREE_IF ? fold_constant(checker, node->operands[i + 1]) :
						     test;
	}
	return fold_constant(checker, node->operands[last]);
}

static struct node *fold_block(struct node *node)
{
	for (u32 i = 0; i + 1 < node->count; i++)
		if (node->operands[i]->op != TREE_LET ||
		    !is_literal(node->operands[i]->operands[0]))
			return node;
	return node->count && is_literal(node->operands[node->count - 1]) ?
		       node->operands[node->count - 1] :
		       node;
}

struct node *fold_constant(struct checker *checker, struct node *node)
{
	if (node->op == TREE_IF || node->op == TREE_AND || node->op == TREE_OR)
		return fold_choice(checker, node);
	if (node->op == TREE_SWITCH)
		return node;
	for (u32 i = 0; i < node->count; i++)
		node->operands[i] = fold_constant(checker, node->operands[i]);
	switch (node->op) {
	case TREE_LET:
		node->variable->value = is_literal(node->operands[0]) && !node->variable->flags ?
						node->operands[0] :
						NULL;
		return node;
	case TREE_LOCAL:
		return node->variable->value ?: node;
	case TREE_BLOCK:
		return fold_block(node);
	case TREE_UNARY:
	case TREE_BINARY:
	case TREE_CAST:
	case TREE_FORMAT:
		if (node->type == checker->types->string)
			return all_operands_are(node, TREE_STRING) ? fold_join(checker, node) :
								     node;
		if (node->type != checker->types->decimal && all_operands_are(node, TREE_CONST))
			return fold_scalar(checker, node);
		return node;
	case TREE_MAKE_ARRAY:
		if (node->count && all_operands_are(node, TREE_CONST))
			return fold_table(checker, node, node->count, 1);
		return node;
	case TREE_BUILTIN:
		return fold_builtin(checker, node);
	default:
		return node;
	}
}
