/* SPDX-License-Identifier: MIT */
/* What every assembly file ends with. */

#if defined(__aarch64__)
/* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI. One object without it turns BTI off for a program. */
	.section .note.gnu.property, "a"
	.balign	8
	.long	4, 16, 5
	.asciz	"GNU"
	.long	0xc0000000, 4, 1, 0
#endif

	.section .note.GNU-stack, "", %progbits
