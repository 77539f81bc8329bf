// SPDX-License-Identifier: MIT
#include "jit/assembler.h"

#define CACHE_LINE 64
#define MAX_LOOP_PADDING 40
#define MAX_PADDED_LOOP 256
/* From this pass on, jumps are sized for twice their distance, which soon ends any chain reaction. */
#define CAUTIOUS_PASS 6

void asm_grow(struct assembler *as)
{
	do
		as->bytes.items = vec_grow(as->arena, as->bytes.items, &as->bytes.capacity, 1);
	while (as->bytes.capacity < 256);
}

static struct mark current_mark(const struct assembler *as)
{
	return (struct mark){ as->bytes.count, as->jumps.count };
}

u32 asm_label(struct assembler *as)
{
	if (!as->labels.count)
		vec_push(as->arena, &as->labels, (struct mark){});
	vec_push(as->arena, &as->labels, (struct mark){});
	return as->labels.count - 1;
}

void asm_bind(struct assembler *as, u32 label)
{
	as->labels.items[label] = current_mark(as);
	as->last_mark = as->bytes.count;
}

u32 asm_here(struct assembler *as)
{
	u32 label = asm_label(as);

	asm_bind(as, label);
	return label;
}

void asm_jump(struct assembler *as, u32 condition, u32 label)
{
	vec_push(as->arena, &as->jumps,
		 (struct jump){ .bytes = as->bytes.count, .label = label, .condition = condition });
	as->last_mark = as->bytes.count;
}

void asm_refer(struct assembler *as, u8 kind, enum reference_to to, s64 what)
{
	vec_push(as->arena, &as->references,
		 (struct reference){
			 .mark = current_mark(as), .kind = kind, .to = to, .what = what });
}

void asm_note(struct assembler *as, struct frame_note note)
{
	const struct frame_note *last =
		as->notes.count ? &vec_last(&as->notes) : &(struct frame_note){ .base = NO_REG };

	if (last->base == note.base && last->link == note.link && last->depth == note.depth &&
	    last->return_below == note.return_below && last->saved == note.saved)
		return;
	note.label = asm_here(as);
	vec_push(as->arena, &as->notes, note);
}

static u32 mark_offset(const struct assembler *as, struct mark mark)
{
	return mark.bytes + (mark.jumps ? as->jumps.items[mark.jumps - 1].total : 0);
}

u32 asm_offset(const struct assembler *as, u32 label)
{
	return mark_offset(as, as->labels.items[label]);
}

static bool is_padding(const struct jump *jump)
{
	return jump->condition == PAD_TO_8 || jump->condition == PAD_LOOP;
}

static s64 distance(const struct assembler *as, const struct jump *jump)
{
	return (s64)asm_offset(as, jump->label) - (jump->bytes + jump->total - jump->size);
}

/* The loop's length is that of the previous pass, since @pad and what follows are not updated yet. */
static u32 loop_padding(const struct assembler *as, const struct jump *pad, u32 offset)
{
	u32 length = distance(as, pad) - pad->size, into_line = offset % CACHE_LINE;

	if (length > MAX_PADDED_LOOP || CACHE_LINE - into_line > MAX_LOOP_PADDING ||
	    DIV_ROUND_UP(into_line + length, CACHE_LINE) == DIV_ROUND_UP(length, CACHE_LINE))
		return 0;
	return CACHE_LINE - into_line;
}

static void add_up(struct assembler *as)
{
	u32 total = 0;

	vec_for_each(jump, &as->jumps) {
		if (jump->condition == PAD_TO_8)
			jump->size = -(jump->bytes + total) % 8;
		else if (jump->condition == PAD_LOOP)
			jump->size = loop_padding(as, jump, jump->bytes + total);
		total += jump->size;
		jump->total = total;
	}
}

/* Jumps only ever grow, so this ends. */
static bool grow_jumps(struct assembler *as, u32 pass)
{
	bool grown = false;

	vec_for_each(jump, &as->jumps) {
		u32 size;

		if (is_padding(jump))
			continue;
		size = as->target->jump_size(jump,
					     distance(as, jump) * (1 + (pass >= CAUTIOUS_PASS)));
		if (size > jump->size) {
			jump->size = size;
			grown = true;
		}
	}
	return grown;
}

u32 asm_finish(struct assembler *as)
{
	u32 pass = 0;

	vec_for_each(jump, &as->jumps)
		if (!is_padding(jump))
			jump->size = as->target->jump_size(jump, 0);
	add_up(as);
	do
		add_up(as);
	while (grow_jumps(as, pass++));
	vec_for_each(reference, &as->references)
		reference->offset = mark_offset(as, reference->mark);
	return mark_offset(as, current_mark(as));
}

static u8 *copy_bytes(const struct assembler *as, u8 *to, u32 from, u32 end)
{
	return end > from ? mempcpy(to, as->bytes.items + from, end - from) : to;
}

void asm_write(const struct assembler *as, u8 *code)
{
	u32 copied = 0;

	vec_for_each(jump, &as->jumps) {
		code = copy_bytes(as, code, copied, jump->bytes);
		copied = jump->bytes;
		if (is_padding(jump))
			as->target->write_padding(code, jump->size);
		else
			as->target->write_jump(code, jump, distance(as, jump));
		code += jump->size;
	}
	copy_bytes(as, code, copied, as->bytes.count);
}
