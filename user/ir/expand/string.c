// SPDX-License-Identifier: MIT
/* Comparing strings and appending to them, where that is short; see value/string.h. */
#include "value/string.h"

#include "ir/expand/expand.h"
#include "value/builtin.h"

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

/* As builtin_str_append(): a tail of under a word is stored as one, which has its NUL. */
void expand_append(struct expansion *x, struct detour *detour)
{
	struct ir_builder *b = &x->b;
	struct ir_ins *string = ir_load(b, IR_INT, IR_W64, slot_address(x, x->ins->args[0]), 0);
	struct ir_ins *tail = x->ins->args[1], *more = ir_int(b, 1), *word = tail, *start, *last;
	const bool is_character = x->ins->imm == BUILTIN_STR_APPEND_CHAR;

	if (is_character) {
		fast_if(x, detour, IR_ULT, tail, ir_int(b, 0x80));
	} else {
		more = ir_load(b, IR_INT, IR_W64, tail, offsetof(struct string, length));
		word = ir_load(b, IR_INT, IR_W64, tail, offsetof(struct string, bytes));
		fast_if(x, detour, IR_ULT, more, ir_int(b, sizeof(u64)));
	}
	fast_if(x, detour, IR_EQ, load_count(x, string), ir_int(b, 1));
	start = ir_load(b, IR_INT, IR_W64, string, offsetof(struct string, length));
	last = ir_binary_imm(b, IR_ADD, start, is_character ? 1 : sizeof(u64) - 1);
	fast_if(x, detour, IR_ULE, last,
		ir_load(b, IR_INT, IR_W64, string, offsetof(struct string, capacity)));
	ir_store(b, is_character ? IR_U16 : IR_W64, ir_binary(b, IR_ADD, string, start),
		 offsetof(struct string, bytes), word);
	ir_store(b, IR_W64, string, offsetof(struct string, length),
		 is_character ? last : ir_binary(b, IR_ADD, start, more));
}
