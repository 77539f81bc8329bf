// SPDX-License-Identifier: MIT
#include <stdio.h>

struct op {
	enum {
		PUSH,
		LOAD,
		STORE,
		ADD,
		MULTIPLY,
		REMAINDER,
		JUMP_IF_LESS,
		HALT
	} code;
	long operand;
};

static long run(const struct op *code)
{
	long stack[64] = { 0 }, slots[4] = { 0 }, depth = 2;

	for (long pc = 0;;) {
		struct op op = code[pc++];

		switch (op.code) {
		case PUSH:
			stack[depth++] = op.operand;
			break;
		case LOAD:
			stack[depth++] = slots[op.operand];
			break;
		case STORE:
			slots[op.operand] = stack[--depth];
			break;
		case ADD:
			depth--;
			stack[depth - 1] += stack[depth];
			break;
		case MULTIPLY:
			depth--;
			stack[depth - 1] *= stack[depth];
			break;
		case REMAINDER:
			depth--;
			stack[depth - 1] %= stack[depth];
			break;
		case JUMP_IF_LESS:
			depth -= 2;
			if (stack[depth] < stack[depth + 1])
				pc = op.operand;
			break;
		case HALT:
			return slots[1];
		}
	}
}

int main(void)
{
	static const struct op code[] = { { LOAD, 1 },	    { LOAD, 0 },	{ LOAD, 0 },
					  { MULTIPLY, 0 },  { ADD, 0 },		{ PUSH, 1000003 },
					  { REMAINDER, 0 }, { STORE, 1 },	{ LOAD, 0 },
					  { PUSH, 1 },	    { ADD, 0 },		{ STORE, 0 },
					  { LOAD, 0 },	    { PUSH, 12000000 }, { JUMP_IF_LESS, 0 },
					  { HALT, 0 } };

	printf("%ld\n", run(code));
	return 0;
}
