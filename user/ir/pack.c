// SPDX-License-Identifier: MIT
/*
 * A body's code is a struct packed_code, its instructions, its blocks, and then words: the types
 * of its parameters and results, each instruction's operands, and each block's edges.
 */
#include "ir/pack.h"

#include <stdlib.h>
#include <string.h>

#include "front/tree.h"
#include "ir/shape.h"

struct packed_ins {
	u8 op, type, cond, width;
	u16 flags;
	u8 scale, family;
	u32 position;
	u32 argc;
	s64 imm;
	union {
		const struct klo_type *type; /* the run's, and so the same in every process */
		u64 function;
	} of;
};

struct packed_block {
	u32 ins_count, pred_count, succ_count, cold;
};

/* The instructions of the blocks come first, and then the values that are in none. */
struct packed_code {
	u32 ins_count, block_count, param_count, result_count;
	struct packed_ins ins[];
};

struct numbering {
	ir_values values;
	u32 *number; /* by id: 1 + its index in @values */
	size_t size; /* of the packed code */
};

static void give_number(struct ir_function *fn, struct numbering *n, struct ir_ins *value)
{
	vec_push(fn->arena, &n->values, value);
	n->number[value->id] = n->values.count;
}

static struct numbering number_values(struct ir_function *fn)
{
	struct numbering n = { .number = arena_array(fn->arena, u32, fn->value_count) };
	size_t words = fn->params.count + fn->results.count;

	ir_for_each_block(block, fn) {
		words += block->preds.count + block->succs.count;
		ir_for_each_ins(ins, block)
			give_number(fn, &n, ins);
	}
	for (u32 i = 0; i < n.values.count; i++) {
		const struct ir_ins *ins = n.values.items[i];

		words += ins->argc;
		for (u32 arg = 0; arg < ins->argc; arg++)
			if (!n.number[ins->args[arg]->id])
				give_number(fn, &n, ins->args[arg]);
	}
	n.size = sizeof(struct packed_code) + n.values.count * sizeof(struct packed_ins) +
		 fn->blocks.count * sizeof(struct packed_block) + ALIGN_UP(words * sizeof(u32), 8);
	return n;
}

static void pack_ins(struct packed_ins *packed, const struct ir_ins *ins)
{
	*packed = (struct packed_ins){ ins->op,	   ins->type,  ins->cond,	ins->width,
				       ins->flags, ins->scale, ins->family,	ins->site,
				       ins->argc,  ins->imm,   { ins->of.type } };
	if (ir_is(ins, IR_OF_FUNCTION))
		packed->of.function = ins->of.function->index;
}

static void pack_code(struct packed_code *code, const struct ir_function *fn,
		      const struct numbering *n)
{
	struct packed_block *blocks = (struct packed_block *)&code->ins[n->values.count];
	u32 *word = (u32 *)&blocks[fn->blocks.count];

	*code = (struct packed_code){ n->values.count, fn->blocks.count, fn->params.count,
				      fn->results.count };
	vec_for_each(type, &fn->params)
		*word++ = *type;
	vec_for_each(type, &fn->results)
		*word++ = *type;
	for (u32 i = 0; i < n->values.count; i++) {
		const struct ir_ins *ins = n->values.items[i];

		pack_ins(&code->ins[i], ins);
		for (u32 arg = 0; arg < ins->argc; arg++)
			*word++ = n->number[ins->args[arg]->id] - 1;
	}
	ir_for_each_block(block, fn) {
		u32 length = n->number[block->last->id] - n->number[block->first->id] + 1;

		*blocks++ = (struct packed_block){ length, block->preds.count, block->succs.count,
						   block->cold };
		vec_for_each(pred, &block->preds)
			*word++ = (*pred)->order;
		vec_for_each(succ, &block->succs)
			*word++ = (*succ)->order;
	}
}

/* Returns the offset of @bytes more, which are zero. */
static u32 extend(struct ir_packer *packer, struct arena *arena, size_t bytes)
{
	size_t offset = packer->size ?: sizeof(struct ir_module);

	packer->size = offset + bytes;
	if (packer->size > packer->capacity) {
		void *larger =
			packer->size <= UINT32_MAX ? realloc(packer->ir, 2 * packer->size) : NULL;

		if (!larger)
			longjmp(*arena->exhausted, 1);
		packer->ir = larger;
		packer->capacity = 2 * packer->size;
	}
	memset((char *)packer->ir + offset, 0, bytes);
	return offset;
}

u32 ir_pack_code(struct ir_packer *packer, struct ir_function *fn)
{
	struct numbering numbering = number_values(fn);
	u32 offset = extend(packer, fn->arena, numbering.size);

	pack_code((struct packed_code *)((char *)packer->ir + offset), fn, &numbering);
	return offset;
}

void ir_pack_bodies(struct ir_packer *packer, struct arena *arena, const struct ir_body *bodies,
		    u32 count)
{
	u32 offset = extend(packer, arena, count * sizeof(*bodies));

	memcpy((char *)packer->ir + offset, bodies, count * sizeof(*bodies));
	*packer->ir = (struct ir_module){ count, offset };
}

static const struct packed_code *code_of(const struct module *module, u32 body)
{
	return (const void *)((const char *)module->ir + ir_body_of(module, body)->offset);
}

static const struct packed_block *blocks_of(const struct packed_code *code)
{
	return (const struct packed_block *)&code->ins[code->ins_count];
}

static const u32 *words_of(const struct packed_code *code)
{
	return (const u32 *)&blocks_of(code)[code->block_count];
}

static struct ir_ins *unpack_ins(struct ir_function *fn, const struct packed_ins *packed,
				 struct ir_site site)
{
	const struct module *module = site.function->module;
	struct ir_ins *ins;

	if (packed->op == IR_TASK)
		return fn->task;
	if (packed->op == IR_CONSTANT)
		return ir_const(fn, IR_REF, (s64)module->constants[packed->imm]);
	if (packed->op == IR_TEXT)
		return ir_const(fn, IR_INT, (s64)tree_string(module->tree, packed->imm));

	ins = ir_ins_new(fn, packed->op, packed->type, packed->argc, NULL);
	ins->cond = packed->cond;
	ins->width = packed->width;
	ins->flags = packed->flags;
	ins->scale = packed->scale;
	ins->family = packed->family;
	ins->imm = packed->imm;
	ins->of.type = packed->of.type;
	if (ir_is(ins, IR_OF_FUNCTION))
		ins->of.function = &module->functions[packed->of.function];
	if (ir_is(ins, IR_FAILS | IR_ENDS)) {
		site.position = packed->position;
		ins->site = fn->sites.count;
		vec_push(fn->arena, &fn->sites, site);
	}
	return ins;
}

struct ir_block *ir_unpack_into(struct ir_function *fn, const struct module *module, u32 body,
				u32 caller)
{
	const struct packed_code *code = code_of(module, body);
	const struct packed_block *packed = blocks_of(code);
	const u32 *word = words_of(code) + code->param_count + code->result_count;
	struct ir_site site = { &module->functions[ir_body_of(module, body)->function], 0, caller };
	struct ir_ins **values = arena_array(fn->arena, struct ir_ins *, code->ins_count);
	struct ir_block **blocks;

	for (u32 i = 0; i < code->ins_count; i++)
		values[i] = unpack_ins(fn, &code->ins[i], site);
	for (u32 i = 0; i < code->ins_count; i++)
		for (u32 arg = 0; arg < values[i]->argc; arg++)
			values[i]->args[arg] = values[*word++];

	for (u32 i = 0; i < code->block_count; i++)
		ir_block_new(fn);
	blocks = &fn->blocks.items[fn->blocks.count - code->block_count];
	for (u32 i = 0; i < code->block_count; i++) {
		blocks[i]->cold = packed[i].cold;
		for (u32 n = 0; n < packed[i].ins_count; n++, values++)
			if ((*values)->op != IR_CONST)
				ir_insert(blocks[i], NULL, *values);
		for (u32 n = 0; n < packed[i].pred_count; n++)
			vec_push(fn->arena, &blocks[i]->preds, blocks[*word++]);
		for (u32 n = 0; n < packed[i].succ_count; n++)
			vec_push(fn->arena, &blocks[i]->succs, blocks[*word++]);
	}
	return blocks[0];
}

void ir_own_params(struct ir_block *entry, u64 owned)
{
	ir_for_each_ins(ins, entry)
		if (ins->op == IR_PARAM && ins->imm < IR_OWNABLE_PARAMS && (owned & BIT(ins->imm)))
			ins->flags |= IR_OWNED;
}

struct ir_function *ir_unpack(struct arena *arena, const struct module *module, u32 body)
{
	const struct ir_body *header = ir_body_of(module, body);
	const struct packed_code *code = code_of(module, body);
	struct ir_function *fn = ir_function_new(arena, module->functions[header->function].name);
	const u32 *word = words_of(code);

	for (u32 i = 0; i < code->param_count; i++)
		vec_push(arena, &fn->params, *word++);
	for (u32 i = 0; i < code->result_count; i++)
		vec_push(arena, &fn->results, *word++);
	fn->module = module;
	if (header->returns_parts)
		fn->parted_result = signature_result(module->functions[header->function].signature);
	ir_own_params(ir_unpack_into(fn, module, body, 0), header->owned);
	return fn;
}
