// SPDX-License-Identifier: MIT
/* Comparing a string with a short constant; see value/string.h. */
#include "value/string.h"

#include "ir/expand/expand.h"

#define MOST_WORDS 3

struct ir_ins *expand_same_bytes(struct expansion *x, struct ir_ins *string, struct ir_ins *other)
{
	struct ir_builder *b = &x->b;
	struct ir_ins *differences = NULL;
	const struct string *constant;

	if (string->op == IR_CONST)
		swap(string, other);
	constant = other->op == IR_CONST ? (const struct string *)other->imm : NULL;
	if (!constant || constant->length > MOST_WORDS * sizeof(u64))
		return NULL;
	for (size_t at = 0; at < constant->length; at += sizeof(u64)) {
		size_t bytes = min(constant->length - at, sizeof(u64));
		struct ir_ins *word =
			ir_load(b, IR_INT, IR_W64, string, offsetof(struct string, bytes) + at);
		u64 wanted = 0;

		memcpy(&wanted, constant->bytes + at, bytes);
		word = ir_binary_imm(b, IR_XOR, word, (s64)wanted);
		if (bytes < sizeof(u64))
			word = ir_binary_imm(b, IR_SHL, word, 8 * (sizeof(u64) - bytes));
		differences = differences ? ir_binary(b, IR_OR, differences, word) : word;
	}
	return differences ? ir_compare(b, IR_EQ, differences, ir_int(b, 0)) : ir_int(b, 1);
}
