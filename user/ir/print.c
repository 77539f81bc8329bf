// SPDX-License-Identifier: MIT
/* The IR as text. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "ir/ir.h"
#include "run/code.h"

static const char *const type_names[] = { "void", "int", "ref", "f64", "f32" };
static const char *const width_names[] = { "", ".u8", ".s8", ".u16", ".s16", ".u32", ".s32" };
static const char *const flag_names[] = { "ordered",  "catches", "address",  "owned",
					  "nullable", "resizes", "cell",     "interior",
					  "inout",    "lends",	 "writes",   "guarded",
					  "variable", "counted", "reenters", "resolved" };

static void print_constant(const struct ir_ins *value, FILE *out)
{
	union {
		s64 bits;
		double f64;
		float f32;
	} number = { value->imm };

	if (ir_is_float(value->type))
		fprintf(out, "%#g", value->type == IR_F64 ? number.f64 : number.f32);
	else if (value->imm && (value->type == IR_REF || (value->flags & IR_ADDRESS)))
		fprintf(out, "%#" PRIx64, value->imm);
	else
		fprintf(out, "%" PRId64, value->imm);
}

static void print_values(struct ir_ins *const *values, u32 count, FILE *out)
{
	for (u32 i = 0; i < count; i++) {
		fputs(i ? ", " : " ", out);
		if (values[i]->op == IR_CONST)
			print_constant(values[i], out);
		else if (values[i]->op == IR_TASK)
			fputs("task", out);
		else
			fprintf(out, values[i]->op == IR_FRAME ? "frame%u" : "v%u", values[i]->id);
	}
}

static void print_blocks(const char *label, const ir_blocks *blocks, FILE *out)
{
	for (u32 i = 0; i < blocks->count; i++)
		fprintf(out, "%s b%u", i ? "," : label, blocks->items[i]->id);
}

static void print_operation(const struct ir_ins *ins, FILE *out)
{
	for (const char *letter = ir_ops[ins->op].name; *letter; letter++)
		fputc(tolower(*letter), out);
	if (ir_is(ins, IR_TESTS))
		fprintf(out, ".%s", ir_conds[ins->cond].name);
	fputs(width_names[ins->width], out);
	for (u32 i = 0; i < ARRAY_SIZE(flag_names); i++)
		if (ins->flags & BIT(i))
			fprintf(out, ".%s", flag_names[i]);
}

static void print_ins(const struct ir_ins *ins, FILE *out)
{
	fputc('\t', out);
	if (ins->type != IR_VOID)
		fprintf(out, "v%u: %s = ", ins->id, type_names[ins->type]);
	print_operation(ins, out);
	if (ir_is(ins, IR_OF_TYPE) && ins->of.type)
		fprintf(out, " <%s>", ins->of.type->name);
	if (ir_is(ins, IR_OF_FUNCTION))
		fprintf(out, " <%s>", ins->of.function->name);
	print_values(ins->args, ins->argc, out);
	if (ins->scale && !ir_is(ins, IR_CALLS))
		fprintf(out, " << %u", ins->scale);
	if (ins->imm || ins->op == IR_PARAM || ins->op == IR_RESULT)
		fprintf(out, ins->op == IR_CALL_C ? " #%#" PRIx64 : " #%" PRId64, ins->imm);
	if (ir_is(ins, IR_ENDS))
		print_blocks(" ->", &ins->block->succs, out);
	if (ins->roots && ins->roots->count) {
		fputs("  ; owns", out);
		print_values(ins->roots->values, ins->roots->count, out);
	}
	fputc('\n', out);
}

void ir_print(const struct ir_function *fn, FILE *out)
{
	fprintf(out, "fn %s\n", fn->name);
	ir_for_each_block(block, fn) {
		fprintf(out, "b%u:%s", block->id, block->cold ? " cold" : "");
		print_blocks("  ; from", &block->preds, out);
		fputc('\n', out);
		ir_for_each_ins(ins, block)
			print_ins(ins, out);
	}
	fputc('\n', out);
}
