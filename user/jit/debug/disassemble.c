// SPDX-License-Identifier: MIT
/* Lists a unit's machine code. Addresses are offsets in the unit, so listings can be compared. */
#include <capstone.h>
#include <elf.h>
#include <inttypes.h>

#include "jit/unit.h"

/* Capstone 6 renamed the architecture. */
#if CS_API_MAJOR < 6
#define CS_ARCH_AARCH64 CS_ARCH_ARM64
#endif

struct listing {
	const struct jit_batch *batch;
	const struct jit_unit *unit;
	const char *(*name_of)(const void *address);
	FILE *out;
	csh capstone;
	cs_insn *instruction;
	const struct reference *reference; /* the next one */
};

static const char *name_in_unit(const struct listing *listing, u32 offset)
{
	vec_for_each(function, &listing->batch->functions)
		if (function->offset == offset)
			return function->name;
	return NULL;
}

static const char *name_elsewhere(const struct listing *listing, const void *address)
{
	static const char *const stub_names[STUBS] = { "the code table", "the table of last calls",
						       "fail", "poll" };
	const struct jit *jit = listing->batch->jit;

	for (u32 call = 0; call < CLOSURE_CALLS; call++)
		if (address == jit->code_tables[call])
			return stub_names[STUB_COMPILE + call];
	for (u32 i = 0; i < STUBS; i++)
		if (address == jit->stubs[i])
			return stub_names[i];
	return listing->name_of ? listing->name_of(address) : NULL;
}

static void print_note(struct listing *listing, const struct reference *reference)
{
	const void *address = (const void *)reference->what;
	const char *name;
	u64 data;

	if (reference->to == TO_LABEL) {
		name = name_in_unit(listing, reference->what);
		if (!name) {
			memcpy(&data, listing->unit->code + reference->what, sizeof(data));
			fprintf(listing->out, "\t; %#" PRIx64, data);
			return;
		}
	} else {
		name = name_elsewhere(listing, address);
	}
	if (name)
		fprintf(listing->out, "\t; %s", name);
	else
		fprintf(listing->out, "\t; %p", address);
}

/* Capstone 4 knows nothing after Armv8.0, and would show BTI as a hint. */
static bool print_newer_a64(const struct listing *listing, const u8 *code)
{
	u32 word;

	if (listing->batch->jit->target->elf_machine != EM_AARCH64)
		return false;
	memcpy(&word, code, sizeof(word));
	if ((word & 0xffe0fc00) == 0x08e0fc00)
		fprintf(listing->out, "casalb w%u, w%u, [x%u]", word >> 16 & 31, word & 31,
			word >> 5 & 31);
	else if (word == 0xd503245f || word == 0xd503249f)
		fprintf(listing->out, "bti %c", word == 0xd503245f ? 'c' : 'j');
	else
		return false;
	return true;
}

/* Returns the offset of the next instruction. */
static u64 print_instruction(struct listing *listing, u64 offset, u32 end)
{
	const struct jit_batch *batch = listing->batch;
	const u8 *code = listing->unit->code + offset;
	const cs_insn *instruction = listing->instruction;
	size_t left = end - offset;
	bool noted = false;

	fprintf(listing->out, "%6" PRIx64 "  ", offset);
	if (print_newer_a64(listing, code)) {
		offset += 4;
	} else if (cs_disasm_iter(listing->capstone, &code, &left, &offset, listing->instruction)) {
		fprintf(listing->out, "%s%s%s", instruction->mnemonic,
			*instruction->op_str ? " " : "", instruction->op_str);
	} else {
		fprintf(listing->out, "(unknown)");
		offset += batch->jit->target->elf_machine == EM_AARCH64 ? 4 : 1;
	}
	for (; listing->reference != batch->references.items + batch->references.count &&
	       listing->reference->offset < offset;
	     listing->reference++) {
		if (noted || listing->reference->kind == REFERENCE_ABSOLUTE)
			continue;
		print_note(listing, listing->reference);
		noted = true;
	}
	fputc('\n', listing->out);
	return offset;
}

int jit_disassemble(struct klo_task *task, const struct jit_batch *batch,
		    const struct jit_unit *unit, const char *(*name_of)(const void *address),
		    FILE *out)
{
	struct listing listing = { batch, unit, name_of, out,
				   .reference = batch->references.items };
	bool is_a64 = batch->jit->target->elf_machine == EM_AARCH64;
	cs_err err = cs_open(is_a64 ? CS_ARCH_AARCH64 : CS_ARCH_X86,
			     is_a64 ? CS_MODE_LITTLE_ENDIAN : CS_MODE_64, &listing.capstone);

	if (err)
		return task_fail(task, ERROR_UNSUPPORTED, "Capstone: %s", cs_strerror(err));
	listing.instruction = cs_malloc(listing.capstone);
	if (!listing.instruction) {
		cs_close(&listing.capstone);
		return task_fail_private_memory(task);
	}
	vec_for_each(function, &batch->functions) {
		u32 end = function->offset + function->code_size;

		fprintf(out, "%s:\n", function->name);
		for (u64 offset = function->offset; offset < end;)
			offset = print_instruction(&listing, offset, end);
		fputc('\n', out);
	}
	cs_free(listing.instruction, 1);
	cs_close(&listing.capstone);
	return 0;
}
