// SPDX-License-Identifier: MIT
/*
 * arithmetic_prog FOLDER
 *
 * Writes a script for each number type, whose expected output is worked out here in 128-bit
 * integers and C's floats. Each operator meets its right operand both as a variable and as a
 * constant, since those compile to different instructions.
 */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/base.h"

typedef __int128 wide;

#define VALUES_MAX 32

static const struct integer_type {
	const char *name;
	int bits;
	bool is_signed;
} integer_types[] = {
	{ "i8", 8, true },     { "u8", 8, false },     { "i16", 16, true }, { "u16", 16, false },
	{ "i32", 32, true },   { "u32", 32, false },   { "int", 64, true }, { "u64", 64, false },
	{ "isize", 64, true }, { "usize", 64, false },
};

enum op {
	ADD,
	SUB,
	MUL,
	DIV,
	REM,
	WRAP_ADD,
	WRAP_SUB,
	WRAP_MUL,
	AND,
	OR,
	XOR,
	SHL,
	SHR,
	LT,
	LE,
	GT,
	GE,
	EQ,
	NE,
	OP_COUNT
};

static const char *const op_names[OP_COUNT] = { "+",  "-", "*",	 "/",  "%",  "+%", "-%",
						"*%", "&", "|",	 "^",  "<<", ">>", "<",
						"<=", ">", ">=", "==", "!=" };

static const char prelude[] =
	"// large: thousands of strings, and nothing else\n"
	"fn row<A, R>(values: [A], f: fn(A) -> R) {\n"
	"    print(values.map(|x| try { to_str(f(x)) } catch e { e.code }).join(\" \"));\n"
	"}\n";

static wide lowest(const struct integer_type *type)
{
	return type->is_signed ? -((wide)1 << (type->bits - 1)) : 0;
}

static wide highest(const struct integer_type *type)
{
	return ((wide)1 << (type->bits - type->is_signed)) - 1;
}

static bool fits(const struct integer_type *type, wide value)
{
	return value >= lowest(type) && value <= highest(type);
}

static wide wrapped(const struct integer_type *type, unsigned __int128 bits)
{
	wide value = (wide)(bits & (((wide)1 << type->bits) - 1));

	return value > highest(type) ? value - ((wide)1 << type->bits) : value;
}

static void print_wide(wide value)
{
	printf(" %s%llu", value < 0 ? "-" : "", (unsigned long long)(value < 0 ? -value : value));
}

static void print_checked(const struct integer_type *type, wide value, const char *error)
{
	if (fits(type, value))
		print_wide(value);
	else
		printf(" %s", error);
}

#define print_computed(type, value) print_checked(type, value, "overflow")
#define print_converted(type, value) print_checked(type, value, "out_of_range")

static void print_bool(bool value)
{
	printf(value ? " true" : " false");
}

#define COMPARE(op, a, b)          \
	((op) == LT ? (a) < (b) :  \
	 (op) == LE ? (a) <= (b) : \
	 (op) == GT ? (a) > (b) :  \
	 (op) == GE ? (a) >= (b) : \
		      ((a) == (b)) == ((op) == EQ))

static void print_result(const struct integer_type *type, enum op op, wide a, wide b)
{
	unsigned __int128 bits = a;
	wide product;

	if ((op == DIV || op == REM) && !b)
		printf(" divide_by_zero");
	else if ((op == MUL && __builtin_mul_overflow(a, b, &product)) ||
		 (op == REM && !fits(type, a / b)) ||
		 ((op == SHL || op == SHR) && (b < 0 || b >= type->bits)))
		printf(" overflow");
	else if (op <= REM)
		print_computed(type, op == ADD ? a + b :
				     op == SUB ? a - b :
				     op == MUL ? a * b :
				     op == DIV ? a / b :
						 a % b);
	else if (op <= WRAP_MUL)
		print_wide(wrapped(type, op == WRAP_ADD ? bits + b :
					 op == WRAP_SUB ? bits - b :
							  bits * b));
	else if (op <= XOR)
		print_wide(op == AND ? a & b : op == OR ? a | b : a ^ b);
	else if (op <= SHR)
		print_wide(op == SHL ? wrapped(type, bits << b) : a >> b);
	else
		print_bool(COMPARE(op, a, b));
}

static int boundary_values(const struct integer_type *type, wide *values)
{
	const wide high = highest(type), root = (wide)1 << (type->bits / 2);
	const wide candidates[] = { lowest(type),
				    lowest(type) + 1,
				    -root,
				    -7,
				    -2,
				    -1,
				    0,
				    1,
				    2,
				    3,
				    7,
				    10,
				    type->bits - 1,
				    type->bits,
				    4096,
				    root - 1,
				    root / 2,
				    root,
				    high / 2 + 1,
				    high - 1,
				    high };
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++) {
		bool wanted = fits(type, candidates[i]);

		for (int j = 0; j < count; j++)
			wanted &= values[j] != candidates[i];
		if (wanted)
			values[count++] = candidates[i];
	}
	return count;
}

static void write_binary(const struct integer_type *type, enum op op, const wide *values, int count)
{
	printf("for b in values { row(values, |a| a %s b); }\n", op_names[op]);
	for (int constant = 0; constant < 2; constant++) {
		for (int b = 0; b < count; b++) {
			if (constant)
				printf("row(values, |a| a %s V%d); ", op_names[op], b);
			printf("// expect:");
			for (int a = 0; a < count; a++)
				print_result(type, op, values[a], values[b]);
			printf("\n");
		}
	}
}

/* One line of the script: EXPRESSION of each value `a`, whose answer PRINT gives for values[a]. */
#define WRITE_ROW(print, ...)                   \
	do {                                    \
		printf("row(values, |a| ");     \
		printf(__VA_ARGS__);            \
		printf("); // expect:");        \
		for (int a = 0; a < count; a++) \
			print;                  \
		printf("\n");                   \
	} while (0)

static void write_integers(const struct integer_type *type)
{
	wide values[VALUES_MAX];
	int count = boundary_values(type, values);

	for (int i = 0; i < count; i++) {
		printf("const V%d: %s =", i, type->name);
		print_wide(values[i]);
		printf(";\n");
	}
	printf("let values = [");
	for (int i = 0; i < count; i++)
		printf("V%d, ", i);
	printf("];\n");
	for (enum op op = 0; op < OP_COUNT; op++)
		write_binary(type, op, values, count);
	WRITE_ROW(print_wide(wrapped(type, ~values[a])), "!a");
	WRITE_ROW(print_wide(max(values[a], 3)), "max(a, 3)");
	WRITE_ROW(print_wide(min(values[a], 3)), "min(a, 3)");
	WRITE_ROW(print_computed(type, 3 - values[a]), "3 - a");
	WRITE_ROW(printf(" %.1f", (double)values[a]), "f\"{a as float:.1}\"");
	WRITE_ROW(printf(" %.1f", (float)values[a]), "f\"{a as f32 as float:.1}\"");
	WRITE_ROW(print_wide(values[a]), "a as decimal as %s", type->name);
	if (type->is_signed) {
		WRITE_ROW(print_computed(type, -values[a]), "-a");
		WRITE_ROW(print_computed(type, max(values[a], -values[a])), "abs(a)");
	}
	for (size_t to = 0; to < ARRAY_SIZE(integer_types); to++)
		WRITE_ROW(print_converted(&integer_types[to], values[a]), "a as %s",
			  integer_types[to].name);
}

static void print_truncated(const struct integer_type *type, double value)
{
	print_converted(type, fabs(value) < 0x1p100 ? (wide)value : (wide)1 << 100);
}

/* As the script's exact() shows it. */
static void print_exact(double value)
{
	if (isnan(value))
		printf(" not_a_number");
	else if (isinf(value))
		printf(value < 0 ? " below_all" : " above_all");
	else
		printf(" %.30f", value);
}

/* An f32 sum, product or quotient is the same when worked out in doubles and then rounded. */
static double float_result(bool narrow, enum op op, double a, double b)
{
	double result = op == ADD ? a + b :
			op == SUB ? a - b :
			op == MUL ? a * b :
			op == DIV ? a / b :
				    fmod(a, b);

	return narrow ? (float)result : result;
}

static void write_floats(bool narrow)
{
	const char *name = narrow ? "f32" : "float";
	double values[] = { NAN,     INFINITY, -0.0,   0.0,	0.1,	  -0.9,	  -1.0,	   2.5,
			    -3.5,    127.9,    -128.9, -129.0,	255.5,	  256.0,  65535.5, 0x1p31,
			    -0x1p31, 0x1p32,   0x1p63, -0x1p63, 0x1.8p63, 0x1p64, 1e-20 };
	const int count = ARRAY_SIZE(values);

	printf("fn exact(x: %s) -> str {\n"
	       "    if x != x { \"not_a_number\" } else if x - x == 0.0 { f\"{x as float:.30}\" }\n"
	       "    else if x < 0.0 { \"below_all\" } else { \"above_all\" }\n"
	       "}\n"
	       "let values: [%s] = [0.0 / 0.0, 1.0 / 0.0",
	       name, name);
	for (int i = 2; i < count; i++) {
		values[i] = narrow ? (float)values[i] : values[i];
		printf(", %.17e", values[i]);
	}
	printf("];\n");
	for (int b = 0; b < count; b++) {
		for (enum op op = ADD; op <= REM; op++)
			WRITE_ROW(print_exact(float_result(narrow, op, values[a], values[b])),
				  "exact(a %s values[%d])", op_names[op], b);
		for (enum op op = LT; op <= NE; op++)
			WRITE_ROW(print_bool(COMPARE(op, values[a], values[b])), "a %s values[%d]",
				  op_names[op], b);
	}
	WRITE_ROW(print_exact(-values[a]), "exact(-a)");
	WRITE_ROW(print_exact(fabs(values[a])), "exact(abs(a))");
	WRITE_ROW(print_exact(floor(values[a])), "exact(floor(a))");
	WRITE_ROW(print_exact(ceil(values[a])), "exact(ceil(a))");
	WRITE_ROW(print_exact(round(values[a])), "exact(round(a))");
	WRITE_ROW(print_exact(narrow ? sqrtf((float)values[a]) : sqrt(values[a])),
		  "exact(sqrt(a))");
	for (size_t to = 0; to < ARRAY_SIZE(integer_types); to++)
		WRITE_ROW(print_truncated(&integer_types[to], values[a]), "a as %s",
			  integer_types[to].name);
}

static void start_script(const char *type)
{
	char path[32];

	snprintf(path, sizeof(path), "%s.klo", type);
	if (!freopen(path, "w", stdout))
		err(1, "%s", path);
	fputs(prelude, stdout);
}

int main(int argc, char **argv)
{
	if (argc != 2 || chdir(argv[1]))
		errx(2, "usage: arithmetic_prog FOLDER");
	for (size_t i = 0; i < ARRAY_SIZE(integer_types); i++) {
		start_script(integer_types[i].name);
		write_integers(&integer_types[i]);
	}
	start_script("float");
	write_floats(false);
	start_script("f32");
	write_floats(true);
	return fclose(stdout) != 0;
}
