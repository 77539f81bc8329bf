/* SPDX-License-Identifier: MIT */
/*
 * The operations that only the optimiser sees, in the form of op_list.h.
 *
 * A reference names a value, which never changes, so reading through one is pure. A change in place
 * is a bracket: UNIQUE gives up the old value for an object that nobody else has, stores go into
 * that object, and CHANGED names the new value. Nothing here keeps counts: opt/count/own.c adds them.
 *
 * A scalar is held in a register of its type. "Stored form" is that, or the reference in its slot.
 */

/* Made into a CONST by unpacking */
OP(CONSTANT, 0, PURE) /* the module's constant imm */
OP(TEXT, 0, PURE)     /* the address of the tree's string imm */

/* Variables, between a pass that needs them and ir_build_ssa() */
OP(VAR_GET, 0, PINNED) /* variable imm */
OP(VAR_SET, 1, EFFECT)

/* New objects, from operands in stored form, whose shares they take */
OP(NEW, ANY, FAILS | OF_TYPE) /* a record of variant imm */
OP(NEW_CLOSURE, ANY, FAILS | OF_FUNCTION)
OP(NEW_ARRAY, ANY, FAILS | OF_TYPE)
OP(NEW_CELL, 1, FAILS | OF_TYPE)

/* Reading values. A reference that is read is borrowed from operand 0. */
OP(FIELD, 1, PURE | PINNED | OF_TYPE) /* see ir_field_key(); no type if the object may be undone */
OP(CAPTURE, 1, PURE | PINNED | OF_FUNCTION) /* capture imm */
OP(VARIANT, 1, PURE | PINNED)
OP(CODE, 1, PURE | PINNED) /* of a closure */
OP(LENGTH, 1, PURE | PINNED)
OP(ELEMENT, 2, PURE | PINNED)	     /* array, index */
OP(FIND, 2, PURE | PINNED | OF_TYPE) /* map, key in slot form: the value's address, or 0 */
OP(ENTRY, 2, PURE | PINNED)	     /* map, what FIND gave */

/* Changing a value that is in a register */
OP(UNIQUE, 1, FAILS)
OP(CHANGED, 1, EFFECT | CLOBBERS)
OP(APPEND, 2, EFFECT) /* an array that has room, the element */

/*
 * Slots, at operand 0 + imm: a variable, an inout parameter, part of a unique object, or with
 * IR_IN_CELL the value of the cell that is operand 0.
 */
OP(SLOT_LOAD, 1, PINNED)		       /* borrowed until the slot may be clobbered */
OP(SLOT_INIT, 2, EFFECT | CLOBBERS)	       /* into a slot that holds nothing */
OP(SLOT_STORE, 2, EFFECT | CLOBBERS | OF_TYPE) /* typed as a RELEASE of the old value would be */
OP(SLOT_TAKE, 1, EFFECT | CLOBBERS)	       /* leaves it holding nothing */
OP(SLOT_UNIQUE, 1, FAILS | EFFECT | CLOBBERS)  /* gives the object's address */
OP(SLOT_CHANGED, 1, EFFECT | CLOBBERS)
OP(SLOT_CHANGE, ANY, FAILS | EFFECT | CALLS | CLOBBERS | OF_TYPE) /* as BUILTIN; the offset is 0 */

/* Cells and lock blocks; see sync/cell.h and sync/block.h */
OP(CELL_IS_PLAIN, 1, ENDS)		     /* to successor 0 if it is, else 1 */
OP(CELL_ENTER, 1, FAILS | EFFECT | CLOBBERS) /* one that is not plain */
OP(CELL_LEAVE, 1, EFFECT | CLOBBERS)
OP(BLOCK_BEGIN, ANY, FAILS | EFFECT | CLOBBERS)
OP(BLOCK_COMMIT, ANY, EFFECT | CLOBBERS) /* the cells that it began with */
OP(BLOCK_DEPTH, 0, PINNED)
/* The slot operations, logged. The operands start with the cell, the slot's object and its base. */
OP(HELD_UNIQUE, 3, FAILS | EFFECT | CLOBBERS)
OP(HELD_STORE, 4, FAILS | EFFECT | CLOBBERS | OF_TYPE) /* borrows the value */
OP(HELD_CHANGE, ANY, FAILS | EFFECT | CALLS | CLOBBERS | OF_TYPE)

/* Calls. Operands are borrowed, but for those that a body's ir_body.owned names. */
OP(CALL_BODY, ANY, FAILS | EFFECT | CALLS | CLOBBERS | OF_FUNCTION) /* body imm of its module */
/*
 * Perhaps calls body imm, the copy of a loop. The loop's position and the rounds that it is expected
 * to have left come first, then the copy's ir_body.fixed_operands, and then addresses.
 */
OP(CALL_OSR, ANY, FAILS | EFFECT | CALLS | CLOBBERS | OF_FUNCTION)
OP(OSR_IS_DUE, 1, PINNED) /* for that, at this position */
/* Built-in or support call imm, on slots. Result 0 is its value, and 1 its status. */
OP(BUILTIN, ANY, FAILS | EFFECT | CALLS | OF_TYPE)
OP(PURE_BUILTIN, ANY, PURE | PINNED | OF_TYPE)

OP(CHECK_QUOTIENT, 2, PURE | FAILS) /* fails with an overflow if a is imm and b is -1 */

/* Counts */
OP(KEEP, ANY, EFFECT) /* its operands live until here */
OP(RETAIN, 1, EFFECT)
/*
 * Typed where the layout is known and this is likely to be the last share. The low half of imm is
 * then the variant, and each member with its ir_moved_bit() there gets a share first.
 */
OP(RELEASE, 1, EFFECT | OF_TYPE)
