/* SPDX-License-Identifier: MIT */
/* prelude.klo, as a C string. */
	.section .rodata
	.globl prelude_text
	.hidden prelude_text
	.type prelude_text, %object
prelude_text:
	.incbin "user/front/check/prelude.klo"
	.byte 0
	.size prelude_text, . - prelude_text

#include "base/object_notes.inc"
