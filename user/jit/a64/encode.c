// SPDX-License-Identifier: MIT
#include "jit/a64/encode.h"

#define FLIP_ADD_SUB 0x40000000U
#define OPERATION_BITS 0xe0000000U
#define ADD_IMM 0x11000000U
#define LOGIC_IMM 0x12000000U
#define FMOV_IMM 0x1e201000U
#define SCALED_OFFSET 0x01000000U
#define B 0x14000000U
#define BL 0x94000000U
#define ADR 0x10000000U
#define ADRP 0x90000000U
#define MAX_ADD_IMM 0xfff000

static void put(struct assembler *as, u32 word)
{
	asm_put(as, word, 4);
}

static u32 regs(u8 d, u8 n, u8 m)
{
	return (m & 31) << 16 | (n & 31) << 5 | (d & 31);
}

static u32 field(s64 value, u32 bits, u32 position)
{
	return (value & (BIT(bits) - 1)) << position;
}

void a64_op(struct assembler *as, u32 opcode, u8 d, u8 n, u8 m)
{
	put(as, opcode | regs(d, n, m));
}

void a64_op4(struct assembler *as, u32 opcode, u8 d, u8 n, u8 m, u8 fourth)
{
	bool is_condition = opcode == A64_CSEL || opcode == A64_CSINC;

	a64_op(as, opcode | fourth << (is_condition ? 12 : 10), d, n, m);
}

void a64_shifted(struct assembler *as, u32 opcode, u8 d, u8 n, u8 m, enum a64_shift shift, u8 count)
{
	a64_op(as, opcode | shift << 22 | count << 10, d, n, m);
}

void a64_bitfield(struct assembler *as, u32 opcode, u8 d, u8 n, u8 rotation, u8 top)
{
	a64_op(as, opcode | rotation << 16 | top << 10, d, n, 0);
}

void a64_shift_imm(struct assembler *as, enum a64_shift shift, u8 d, u8 n, u8 count)
{
	if (shift == A64_LSL)
		a64_bitfield(as, A64_UBFM, d, n, -count & 63, 63 - count);
	else
		a64_bitfield(as, shift == A64_LSR ? A64_UBFM : A64_SBFM, d, n, count, 63);
}

void a64_move_wide(struct assembler *as, u32 opcode, u8 d, u16 imm, u8 quarter)
{
	put(as, opcode | quarter << 21 | imm << 5 | d);
}

static u64 magnitude(s64 value)
{
	return value < 0 ? -(u64)value : (u64)value;
}

bool a64_is_add_imm(s64 imm)
{
	return magnitude(imm) < 4096 || !(magnitude(imm) & ~(u64)MAX_ADD_IMM);
}

static u32 add_imm(u32 opcode, u8 d, u8 n, s64 imm)
{
	u32 size = magnitude(imm), bits = size < 4096 ? size << 10 : 1 << 22 | size >> 2;

	return ((opcode & OPERATION_BITS) ^ (imm < 0 ? FLIP_ADD_SUB : 0)) | ADD_IMM | bits |
	       regs(d, n, 0);
}

void a64_add_imm(struct assembler *as, u32 opcode, u8 d, u8 n, s64 imm)
{
	put(as, add_imm(opcode, d, n, imm));
}

static u64 rotate_right(u64 value, u32 count)
{
	return value >> (count & 63) | value << (-count & 63);
}

/* Such an immediate repeats an element of 2 to 64 bits, which is one run of ones, rotated. */
static bool encode_logic_imm(u64 imm, u32 *bits)
{
	u32 start, ones, size;
	u64 turned;

	if (!imm || !~imm)
		return false;
	start = __builtin_ctzll(imm & ~rotate_right(imm, 63));
	turned = rotate_right(imm, start);
	ones = __builtin_ctzll(~turned);
	size = ones + __builtin_clzll(turned);
	if (size & (size - 1) || rotate_right(imm, size) != imm)
		return false;
	*bits = (size == 64) << 22 | (-start & (size - 1)) << 16 |
		((-2 * size | (ones - 1)) & 63) << 10;
	return true;
}

bool a64_is_logic_imm(u64 imm)
{
	u32 bits;

	return encode_logic_imm(imm, &bits);
}

void a64_logic_imm(struct assembler *as, u32 opcode, u8 d, u8 n, u64 imm)
{
	u32 bits = 0;

	encode_logic_imm(imm, &bits);
	a64_op(as, (opcode & OPERATION_BITS) | LOGIC_IMM | bits, d, n, 0);
}

/* Eight bits: the sign, an exponent near 0 whose second bit is repeated, and four of the fraction. */
static bool try_fmov_imm(struct assembler *as, u8 d, u64 bits, u32 width, u32 repeats)
{
	u32 rest = width - 8 - repeats, imm = (bits >> (width - 1)) << 7 | (bits >> rest & 0x7f);
	u64 exponent = bits >> (rest + 6) & (BIT(repeats + 1) - 1);

	if (imm > UINT8_MAX || bits & (BIT(rest) - 1) ||
	    (exponent != BIT(repeats) && exponent != BIT(repeats) - 1))
		return false;
	put(as, FMOV_IMM | (width == 64 ? A64_DOUBLE : 0) | imm << 13 | (d & 31));
	return true;
}

bool a64_fmov_imm(struct assembler *as, u8 d, u64 bits)
{
	if (!bits)
		a64_op(as, A64_MOVI_ZERO, d, 0, 0);
	return !bits ||
	       (bits >> 32 ? try_fmov_imm(as, d, bits, 64, 8) : try_fmov_imm(as, d, bits, 32, 5));
}

static u32 count_quarters(u64 imm)
{
	return !!(u16)imm + !!(u16)(imm >> 16) + !!(u16)(imm >> 32) + !!(imm >> 48);
}

u32 a64_mov_imm_count(u64 imm)
{
	return a64_is_logic_imm(imm) ? 1 : min(count_quarters(imm), count_quarters(~imm)) ?: 1;
}

void a64_mov_imm(struct assembler *as, u8 d, u64 imm)
{
	bool inverts = count_quarters(~imm) < count_quarters(imm);
	u64 differs = inverts ? ~imm : imm;
	u32 first = differs ? __builtin_ctzll(differs) / 16 : 0;

	if (count_quarters(differs) > 1 && a64_is_logic_imm(imm))
		return a64_logic_imm(as, A64_ORR, d, ZR, imm);
	a64_move_wide(as, inverts ? A64_MOVN : A64_MOVZ, d, differs >> 16 * first, first);
	for (u32 quarter = first + 1; quarter < 4; quarter++)
		if ((u16)(differs >> 16 * quarter))
			a64_move_wide(as, A64_MOVK, d, imm >> 16 * quarter, quarter);
}

void a64_add_any(struct assembler *as, u8 d, u8 n, s32 imm)
{
	if (a64_is_add_imm(imm))
		return a64_add_imm(as, A64_ADD, d, n, imm);
	a64_mov_imm(as, X17, imm);
	a64_op(as, A64_ADD_TO_SP, d, n, X17);
}

static bool is_scaled_offset(u32 access, s64 offset)
{
	u32 size = access >> 30;

	return offset >= 0 && !(offset & (BIT(size) - 1)) && offset >> size < 4096;
}

bool a64_is_offset(u32 access, s64 offset)
{
	return is_scaled_offset(access, offset) || (offset >= -256 && offset < 256);
}

/*
 * Stores to the heap stay apart: a kill must find them done in order, and half of a pair may fault.
 * Both words of a pair are still accessed whole.
 */
static bool join_previous(struct assembler *as, u32 access, u8 t, u8 base, s64 offset)
{
	bool loads = (access & ~A64_FLOAT_ACCESS) == (A64_LOAD | A64_SIZE(3));
	bool is_float = access & A64_FLOAT_ACCESS;
	u32 word, pair = (is_float ? 0x6d000000 : 0xa9000000) | loads << 22;
	s64 previous;
	u8 other;

	if (access >> 30 != 3 || (!loads && base != SP) || as->bytes.count < as->last_mark + 4)
		return false;
	memcpy(&word, as->bytes.items + as->bytes.count - 4, sizeof(word));
	other = word & 31;
	previous = (word >> 10 & 0xfff) * 8;
	if ((word & 0xffc003e0) != (access | SCALED_OFFSET | base << 5) ||
	    magnitude(offset - previous) != 8 || min(offset, previous) >= 512 ||
	    (loads && (other == (t & 31) || (other == base && !is_float))))
		return false;
	if (offset < previous)
		swap(t, other);
	as->bytes.count -= 4;
	put(as,
	    pair | field(min(offset, previous) / 8, 7, 15) | (t & 31) << 10 | regs(other, base, 0));
	return true;
}

void a64_access(struct assembler *as, u32 access, u8 t, u8 base, s64 offset)
{
	if (join_previous(as, access, t, base, offset))
		return;
	if (is_scaled_offset(access, offset))
		a64_op(as, access | SCALED_OFFSET | offset >> (access >> 30) << 10, t, base, 0);
	else
		a64_op(as, access | field(offset, 9, 12), t, base, 0);
}

void a64_access_indexed(struct assembler *as, u32 access, u8 t, u8 base, u8 index, bool scaled)
{
	a64_op(as, access | 0x206800 | scaled << 12, t, base, index);
}

void a64_access_moving(struct assembler *as, u32 access, u8 t, u8 base, s32 offset)
{
	bool loads = access & (A64_LOAD ^ A64_STORE);

	a64_op(as, access | field(offset, 9, 12) | (loads ? 0x400 : 0xc00), t, base, 0);
}

void a64_call(struct assembler *as, enum reference_to to, s64 what)
{
	asm_refer(as, A64_CALL_REFERENCE, to, what);
	put(as, BL);
}

void a64_page_address(struct assembler *as, u8 d, const void *address)
{
	asm_refer(as, A64_PAGE_REFERENCE, TO_ADDRESS, (intptr_t)address);
	put(as, ADRP | d);
}

static u32 address_bits(s64 offset)
{
	return field(offset, 2, 29) | field(offset >> 2, 19, 5);
}

void a64_relocate(u8 *at, u8 kind, uintptr_t to)
{
	u32 word;

	memcpy(&word, at, sizeof(word));
	if (kind == A64_CALL_REFERENCE)
		word |= field((s64)(to - (uintptr_t)at) / 4, 26, 0);
	else
		word |= address_bits((to >> 12) - ((uintptr_t)at >> 12));
	memcpy(at, &word, sizeof(word));
}

static enum a64_jump_kind kind_of(const struct jump *jump)
{
	return jump->condition >> 4 & 15;
}

static u32 reach_bits(const struct jump *jump)
{
	return kind_of(jump) == IF_BIT_CLEAR ? 14 : 19;
}

u32 a64_jump_size(const struct jump *jump, s64 distance)
{
	s64 reach = BIT(reach_bits(jump) + 1);

	if (jump->condition == JUMP_ALWAYS || (distance >= -reach && distance < reach))
		return 4;
	/* Data always comes after the code. */
	return kind_of(jump) < LOAD_FROM ? 8 : 8 + 4 * DIV_ROUND_UP(distance, MAX_ADD_IMM);
}

static u8 *write_word(u8 *at, u32 word)
{
	return mempcpy(at, &word, sizeof(word));
}

static u32 near_form(const struct jump *jump, u32 condition, s64 distance)
{
	u32 reg = condition >> 8 & 63, bit = condition >> 16, negated = (condition & 1) << 24;
	u32 offset = field(distance / 4, reach_bits(jump), 5);

	switch (kind_of(jump)) {
	case IF_FLAGS:
		return 0x54000000 | offset | (condition & 15);
	case IF_ZERO:
		return 0xb4000000 | negated | offset | reg;
	case IF_BIT_CLEAR:
		return 0x36000000 | (bit >> 5) << 31 | negated | (bit & 31) << 19 | offset | reg;
	case LOAD_FROM:
		return (reg >= V0 ? 0x5c000000 : 0x58000000) | offset | (reg & 31);
	default:
		return ADR | address_bits(distance) | reg;
	}
}

static void write_far_data(u8 *at, const struct jump *jump, s64 distance)
{
	u32 reg = jump->condition >> 8 & 63;
	u32 load = A64_LOAD | A64_SIZE(3) | SCALED_OFFSET | (reg >= V0 ? A64_FLOAT_ACCESS : 0);

	at = write_word(at, ADR | address_bits(distance & 0xfff) | X17);
	distance &= ~0xfff;
	for (u32 adds = jump->size / 4 - 2; adds--; distance -= min(distance, (s64)MAX_ADD_IMM))
		at = write_word(at, add_imm(A64_ADD, X17, X17, min(distance, (s64)MAX_ADD_IMM)));
	write_word(at, kind_of(jump) == LOAD_FROM ? load | regs(reg, X17, 0) :
						    add_imm(A64_ADD, reg, X17, 0));
}

void a64_write_jump(u8 *at, const struct jump *jump, s64 distance)
{
	if (jump->condition == JUMP_ALWAYS) {
		write_word(at, B | field(distance / 4, 26, 0));
	} else if (jump->size == 4) {
		write_word(at, near_form(jump, jump->condition, distance));
	} else if (kind_of(jump) < LOAD_FROM) {
		at = write_word(at, near_form(jump, jump->condition ^ 1, 8));
		write_word(at, B | field(distance / 4 - 1, 26, 0));
	} else {
		write_far_data(at, jump, distance);
	}
}

void a64_write_padding(u8 *at, u32 size)
{
	for (; size; size -= 4)
		at = write_word(at, A64_NOP);
}
