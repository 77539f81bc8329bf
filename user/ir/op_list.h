/* SPDX-License-Identifier: MIT */
/*
 * The IR's operations: OP(NAME, operand count or ANY, traits). See ir.h for the traits.
 * Nothing depends on the order of the rows.
 *
 * Integers are 64 bits wide; a narrower one is kept extended by its signedness. Arithmetic marked
 * "or float" follows the instruction's type.
 */

/* Values with no code of their own */
OP(CONST, 0, PURE | FREE) /* imm, a float's being its bits. In no block: each use makes it anew. */
OP(TASK, 0, PURE | FREE)  /* the task's slot, which stays in a register. In no block. */
OP(FRAME, 0, FREE)	  /* the address of imm bytes, 8-aligned, of this frame. In no block. */
OP(PARAM, 0, PINNED | FREE)	      /* parameter imm; these open the entry block */
OP(RESULT, 1, PINNED | FREE)	      /* result imm of a call; these follow it directly */
OP(PHI, ANY, PINNED | FREE | UNIFORM) /* an operand for each predecessor; these open their block */

/* Arithmetic. Integers wrap, and a shift count is below 64. */
OP(ADD, 2, PURE | COMMUTES | UNIFORM) /* or float */
OP(SUB, 2, PURE | UNIFORM)	      /* or float */
OP(MUL, 2, PURE | COMMUTES | UNIFORM) /* or float */
OP(NEG, 1, PURE | UNIFORM)	      /* or float */
OP(SMUL_HIGH, 2, PURE | COMMUTES | UNIFORM)
OP(UMUL_HIGH, 2, PURE | COMMUTES | UNIFORM)
OP(MUL_FOLD, 2, PURE | COMMUTES | UNIFORM)     /* the halves of the unsigned product, by xor */
OP(SDIV, 2, PURE | PINNED | UNIFORM | DIVIDES) /* these four are never given operands that trap */
OP(UDIV, 2, PURE | PINNED | UNIFORM | DIVIDES)
OP(SREM, 2, PURE | PINNED | UNIFORM | DIVIDES)
OP(UREM, 2, PURE | PINNED | UNIFORM | DIVIDES)
OP(AND, 2, PURE | COMMUTES | UNIFORM | BITWISE)
OP(OR, 2, PURE | COMMUTES | UNIFORM | BITWISE)
OP(XOR, 2, PURE | COMMUTES | UNIFORM | BITWISE)
OP(SHL, 2, PURE | UNIFORM | SHIFTS)
OP(SHR, 2, PURE | UNIFORM | SHIFTS)
OP(SAR, 2, PURE | UNIFORM | SHIFTS)
OP(EXTEND, 1, PURE | UNIFORM) /* from the low bits, by width */
OP(COMPARE, 2, PURE | TESTS)  /* 1 if a cond b, else 0 */
OP(SELECT, 4, PURE | TESTS)   /* a cond b ? c : d, where c and d are integers */
OP(FDIV, 2, PURE | UNIFORM)
OP(FABS, 1, PURE | UNIFORM)
OP(FSQRT, 1, PURE | UNIFORM)
OP(FFLOOR, 1, PURE | UNIFORM)
OP(FCEIL, 1, PURE | UNIFORM)
OP(FRESIZE, 1, PURE) /* between the two float types */
OP(SINT_TO_FLOAT, 1, PURE)
OP(UINT_TO_FLOAT, 1, PURE)
OP(FLOAT_TO_SINT, 1, PURE) /* truncates; any result where it does not fit */
OP(FLOAT_TO_UINT, 1, PURE)
OP(BITCAST, 1, PURE) /* between an integer and a float; an f32's bits are zero-extended */

/* Checks. One that fails raises the error for its ir_failure, and unwinds. */
OP(SADD_CHECKED, 2,
   PURE | FAILS | COMMUTES | CHECKS_SIGNED) /* these six fail with IR_FAIL_OVERFLOW */
OP(SSUB_CHECKED, 2, PURE | FAILS | CHECKS_SIGNED)
OP(SMUL_CHECKED, 2, PURE | FAILS | COMMUTES | CHECKS_SIGNED)
OP(UADD_CHECKED, 2, PURE | FAILS | COMMUTES | CHECKS_UNSIGNED)
OP(USUB_CHECKED, 2, PURE | FAILS | CHECKS_UNSIGNED)
OP(UMUL_CHECKED, 2, PURE | FAILS | COMMUTES | CHECKS_UNSIGNED)
OP(CHECK, 2, PURE | FAILS | TESTS) /* fails with imm unless a cond b */
/* If the stack pointer is below task->poll: task_poll(). With imm 1, it may leave the stack untested. */
OP(POLL, 0, FAILS | EFFECT)

/* Memory, at base + imm + (index << scale), by width. Accesses keep their order. */
OP(LOAD, ANY, PINNED)  /* base, [index] */
OP(STORE, ANY, EFFECT) /* value, base, [index] */
/* Loads two aligned words at a, in one step that acquires. Gives the second, or imm if the first is not 0. */
OP(LOAD_UNLOCKED, 1, PINNED)

/* Calls. Each result is an IR_RESULT, and an unused one may be missing. */
OP(CALL, ANY, FAILS | EFFECT | CALLS) /* the function that the linker knows as symbol imm */
/* The code of the closure that is operand 0. For imm, see IR_NO_OTHER_CALLEE. */
OP(CALL_CLOSURE, ANY, FAILS | EFFECT | CALLS | CLOBBERS)
/*
 * The C function at imm, with up to 6 integers and 2 floats, for one float or up to two integers.
 * It never unwinds. If it has roots it may collect or run scripts, so the task's anchor is set.
 */
OP(CALL_C, ANY, EFFECT | CALLS)

/* Each block ends with one of these. */
OP(JUMP, 0, ENDS | FREE)
OP(BRANCH, 2, ENDS | TESTS) /* to successor 0 if a cond b, else 1 */
/* To successor a, or to the last if a is not below their number, which imm 1 rules out. */
OP(SWITCH, 1, ENDS)
/* A CAS of the byte at a, 0 to 1, acquire and release; to successor 0 if it won. */
OP(TRY_LOCK, 1, ENDS)
OP(RETURN, ANY, ENDS | FREE)
OP(RAISE, 0, ENDS | FAILS) /* fails with imm */
