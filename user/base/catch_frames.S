/* SPDX-License-Identifier: MIT */
/*
 * The two functions of catch.h. Each is a frame with a personality routine from catch.c, and with
 * the address of its landing pad in the place of a table. The routine sets both result registers.
 */

#define PC_RELATIVE_32 0x1b

.macro catcher name
	.text
	.globl	\name
	.hidden	\name
	.type	\name, %function
	.balign	16
\name:
	.cfi_startproc
	.cfi_personality PC_RELATIVE_32, \name\()_personality
	.cfi_lsda PC_RELATIVE_32, .L\name\()_landing
#if defined(__x86_64__)
	push	%rax
	.cfi_def_cfa_offset 16
	call	*%rdx
	xor	%edx, %edx
.L\name\()_landing:
	pop	%rcx
	.cfi_def_cfa_offset 8
	ret
#elif defined(__aarch64__)
	hint	#34	/* bti c */
	stp	x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov	x29, sp
	blr	x2
	mov	x1, xzr
.L\name\()_landing:
	hint	#36	/* bti j */
	ldp	x29, x30, [sp], #16
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	ret
#endif
	.cfi_endproc
	.size	\name, . - \name
.endm

	catcher	catch_exception
	catcher	catch_thread_exit

#include "base/object_notes.inc"
