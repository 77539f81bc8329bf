/* SPDX-License-Identifier: MIT */
/*
 * Collects the bytes of one function. A jump takes no room until the end, when each gets the
 * shortest form that reaches; so a place in the code is known by a label until then.
 *
 * Private to user/jit.
 */
#ifndef KLO_JIT_ASSEMBLER_H
#define KLO_JIT_ASSEMBLER_H

#include <string.h>

#include "base/vec.h"
#include "jit/target.h"

/* A jump's condition is the target's own, with the opposite one in the lowest bit; or one of these. */
#define JUMP_ALWAYS UINT32_MAX
#define PAD_TO_8 (UINT32_MAX - 1)
#define PAD_LOOP \
	(UINT32_MAX - 2) /* keeps the loop that ends at the label in the fewest cache lines */

struct mark {
	u32 bytes; /* before it, without the jumps */
	u32 jumps;
};

struct jump {
	u32 bytes;
	u32 label;
	u32 condition;
	u32 size;
	u32 total; /* the size of the jumps up to and with this one */
};

enum reference_to {
	TO_LABEL, /* once the function is in a batch: to that offset in the unit */
	TO_SYMBOL,
	TO_ADDRESS,
};

/* Other kinds are the target's. */
#define REFERENCE_ABSOLUTE 0xff /* the whole address, in 8 bytes */
#define REFERENCE_NOTE 0xfe	/* nothing: it tells a listing where the next instruction leads */

/* Filled in once the unit has its address. */
struct reference {
	struct mark mark;
	u32 offset;
	u8 kind;
	u8 to;
	s64 what;
};

/* How a debugger finds the caller, from a label on. Distances are down from its stack pointer. */
struct frame_note {
	u32 label;
	u8 base; /* a register that is @depth below */
	u8 link; /* the register with the return address, or NO_REG if that is @return_below */
	u32 depth;
	u32 return_below;
	u32 saved_below; /* of the first of the caller's registers that are @saved */
	regset saved;
};

typedef VEC(u8) byte_list;

struct assembler {
	struct arena *arena;
	const struct target *target;
	byte_list bytes;
	VEC(struct mark) labels; /* label 0 is none */
	VEC(struct jump) jumps;
	VEC(struct reference) references;
	VEC(struct frame_note) notes;
	u32 last_mark; /* only the bytes from here on may still be rewritten */
};

void asm_grow(struct assembler *as);

/* Little-endian, and up to 8 bytes. */
static inline void asm_put(struct assembler *as, u64 value, u32 size)
{
	if (unlikely(as->bytes.capacity - as->bytes.count < sizeof(value)))
		asm_grow(as);
	memcpy(as->bytes.items + as->bytes.count, &value, sizeof(value));
	as->bytes.count += size;
}

u32 asm_label(struct assembler *as);
void asm_bind(struct assembler *as, u32 label);
u32 asm_here(struct assembler *as);
void asm_jump(struct assembler *as, u32 condition, u32 label);
/* Of the bytes that come next. */
void asm_refer(struct assembler *as, u8 kind, enum reference_to to, s64 what);

/* From here on; its label is filled in. */
void asm_note(struct assembler *as, struct frame_note note);

/* Sizes the jumps. Only then have labels and references their offsets. */
u32 asm_finish(struct assembler *as);
u32 asm_offset(const struct assembler *as, u32 label);
void asm_write(const struct assembler *as, u8 *code);

#endif
