/* SPDX-License-Identifier: MIT */
/* stack_call(), for call.c: the sixth argument is a function, and the seventh its stack. */

	.text
	.globl	stack_call
	.hidden	stack_call
	.type	stack_call, %function
	.balign	16
stack_call:
	.cfi_startproc
#if defined(__x86_64__)
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov	16(%rbp), %rsp
	call	*%r9
	leave
	.cfi_def_cfa %rsp, 8
	ret
#elif defined(__aarch64__)
	hint	#34	/* bti c */
	stp	x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov	x29, sp
	.cfi_def_cfa_register x29
	mov	sp, x6
	blr	x5
	mov	sp, x29
	.cfi_def_cfa_register sp
	ldp	x29, x30, [sp], #16
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	ret
#endif
	.cfi_endproc
	.size	stack_call, . - stack_call

#include "base/object_notes.inc"
