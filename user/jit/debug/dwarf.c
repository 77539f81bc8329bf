// SPDX-License-Identifier: MIT
/* Call frame information, in the form of an .eh_frame section, with which a debugger unwinds. */
#include "jit/debug/debugger.h"

enum {
	DW_CFA_nop = 0x00,
	DW_CFA_advance_loc4 = 0x04,
	DW_CFA_restore_extended = 0x06,
	DW_CFA_register = 0x09,
	DW_CFA_def_cfa = 0x0c,
	DW_CFA_advance_loc = 0x40,
	DW_CFA_offset = 0x80,
	DW_EH_PE_udata4 = 0x03,
	DW_EH_PE_textrel = 0x20,
};

struct writer {
	struct jit_batch *batch;
	const struct target *target;
};

static u32 position(const struct writer *w)
{
	return w->batch->frame_info.count;
}

static void put(struct writer *w, u32 value, u32 size)
{
	for (; size--; value >>= 8)
		vec_push(w->batch->arena, &w->batch->frame_info, value);
}

static void put_leb128(struct writer *w, u32 value)
{
	for (; value > 0x7f; value >>= 7)
		put(w, 0x80 | value, 1);
	put(w, value, 1);
}

static u32 begin_entry(struct writer *w)
{
	put(w, 0, 4);
	return position(w);
}

static void end_entry(struct writer *w, u32 start)
{
	u32 length;

	put(w, DW_CFA_nop, -position(w) % 4);
	length = position(w) - start;
	memcpy(w->batch->frame_info.items + start - sizeof(length), &length, sizeof(length));
}

static void put_common_entry(struct writer *w)
{
	/* Its id and version; addresses have an encoding; code is counted in bytes and data in -8s. */
	static const u8 head[] = { 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78 };
	u32 start = begin_entry(w);

	for (u32 i = 0; i < sizeof(head); i++)
		put(w, head[i], 1);
	put(w, w->target->dwarf_return, 1);
	put(w, 1, 1);
	put(w, DW_EH_PE_textrel | DW_EH_PE_udata4, 1);
	end_entry(w, start);
}

static u8 column(const struct writer *w, u8 reg)
{
	return w->target->dwarf_numbers ? w->target->dwarf_numbers[reg] : reg;
}

static void put_saved(struct writer *w, u8 number, u32 below)
{
	put(w, DW_CFA_offset | number, 1);
	put_leb128(w, below / 8);
}

static void put_note(struct writer *w, const struct frame_note *note, const struct frame_note *last)
{
	put(w, DW_CFA_def_cfa, 1);
	put(w, column(w, note->base), 1);
	put_leb128(w, note->depth);
	if (note->link != NO_REG) {
		put(w, DW_CFA_register | w->target->dwarf_return << 8 | column(w, note->link) << 16,
		    3);
	} else if (note->return_below != last->return_below || last->link != NO_REG) {
		put_saved(w, w->target->dwarf_return, note->return_below);
	}
	if (note->saved == last->saved && note->saved_below == last->saved_below)
		return;
	for_each_reg(reg, last->saved & ~note->saved)
		put(w, DW_CFA_restore_extended | column(w, reg) << 8, 2);
	for_each_reg(reg, note->saved)
		put_saved(w, column(w, reg), note->saved_below - 8 * rank_of(note->saved, reg));
}

void dwarf_add_function(struct jit_batch *batch, const struct assembler *as,
			const struct batch_function *function)
{
	struct writer w = { batch, as->target };
	const struct frame_note *last = &(struct frame_note){};
	u32 start, reached = 0;

	if (!position(&w))
		put_common_entry(&w);
	start = begin_entry(&w);
	put(&w, start, 4);
	put(&w, function->offset, 4);
	put(&w, function->code_size, 4);
	put(&w, 0, 1);
	vec_for_each(note, &as->notes) {
		u32 advance = asm_offset(as, note->label) - reached;

		put(&w, advance < 64 ? DW_CFA_advance_loc | advance : DW_CFA_advance_loc4, 1);
		put(&w, advance, advance < 64 ? 0 : 4);
		put_note(&w, note, last);
		reached += advance;
		last = note;
	}
	end_entry(&w, start);
}
