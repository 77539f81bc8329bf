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
OP(NEW, ANY, FAILS | OF_TYPE | ALLOCATES) /* a record of variant imm, from each ir_leaf() */
OP(NEW_CLOSURE, ANY, FAILS | OF_FUNCTION | ALLOCATES)
OP(NEW_ARRAY, ANY, FAILS | OF_TYPE | ALLOCATES)
OP(NEW_CELL, 1, FAILS | OF_TYPE | ALLOCATES)
/*
 * A copy of the solid value at operand 0 + operand 1 + imm, which it only borrows. With IR_INTERIOR
 * those bytes may change afterwards.
 */
OP(EXTRACT, 2, FAILS | OF_TYPE)

/* Reading values. A reference that is read is borrowed from operand 0. */
/* For imm, see ir_field_key(). It has no type if the object may be undone. */
OP(FIELD, 1, PURE | PINNED | OF_TYPE | READS)
OP(CAPTURE, 1, PURE | PINNED | OF_FUNCTION | READS) /* capture imm */
OP(VARIANT, 1, PURE | PINNED | READS)
OP(CODE, 1, PURE | PINNED | READS) /* of a closure */
OP(LENGTH, 1, PURE | PINNED | READS)
OP(ELEMENT, 2, PURE | PINNED | READS) /* array, index */
OP(PART, 2, PURE | PINNED | READS) /* a scalar in a solid value, at operand 0 + operand 1 + imm */
/* Of a container and a key in slot form: the value's address, or 0. */
OP(FIND, 2, PURE | PINNED | OF_TYPE | READS)
OP(ENTRY, 2, PURE | PINNED | READS) /* map, what FIND gave */

/* Changing a value that is in a register */
OP(UNIQUE, 1, FAILS | IN_PLACE)
OP(CHANGED, 1, EFFECT | CLOBBERS | IN_PLACE)
OP(APPEND, 2, EFFECT | IN_PLACE) /* an array that has room, the element */
/* Of a unique container and a key: makes the path to that unique, and gives the value's address. */
OP(OPEN_ENTRY, 2, FAILS | EFFECT | OF_TYPE | IN_PLACE)
/* The same, logged. Then come the cell, and a word of the frame that receives the leaf. */
OP(HELD_OPEN_ENTRY, 4, FAILS | EFFECT | OF_TYPE | IN_PLACE)

/*
 * Slots, at operand 0 + imm: a variable, an inout parameter, part of a unique object, or with
 * IR_IN_CELL the value of the cell that is operand 0.
 */
/*
 * Operand 0 + operand 1, as the base of slots in a solid value. It is no ADD, since that would pass for
 * the address of an array's scalar. It has no type if operand 0 is an array.
 */
OP(INSIDE, 2, PURE | OF_TYPE)
OP(SLOT_LOAD, 1, PINNED | ON_SLOT)	      /* borrowed until the slot may be clobbered */
OP(SLOT_INIT, 2, EFFECT | CLOBBERS | ON_SLOT) /* into a slot that holds nothing */
/* Typed as a RELEASE of the old value would be. */
OP(SLOT_STORE, 2, EFFECT | CLOBBERS | OF_TYPE | ON_SLOT)
OP(SLOT_TAKE, 1, EFFECT | CLOBBERS | ON_SLOT)		/* leaves it holding nothing */
OP(SLOT_UNIQUE, 1, FAILS | EFFECT | CLOBBERS | ON_SLOT) /* gives the object's address */
OP(SLOT_CHANGED, 1, EFFECT | CLOBBERS | ON_SLOT)
/* As BUILTIN, on a slot whose offset is 0. */
OP(SLOT_CHANGE, ANY, FAILS | EFFECT | CALLS | CLOBBERS | OF_TYPE | ON_SLOT)

/* Cells and lock blocks; see sync/cell.h and sync/block.h */
/* To successor 0 if it is, else 1. With imm, the test is to look at the mirror if that is open. */
OP(CELL_IS_PLAIN, 1, ENDS | ON_LOCK)
OP(CELL_ENTER, 1, FAILS | EFFECT | CLOBBERS | ON_LOCK) /* one that is not plain */
OP(CELL_LEAVE, 1, EFFECT | CLOBBERS | ON_LOCK)
/* As a BUILTIN of path_read(): the cell, which is not plain, and the keys. For imm, see ir_read_key(). */
OP(CELL_READ, ANY, FAILS | EFFECT | OF_TYPE | ON_LOCK)
OP(BLOCK_BEGIN, ANY, FAILS | EFFECT | CLOBBERS | ON_LOCK) /* imm: its cells may repeat */
OP(BLOCK_COMMIT, ANY, EFFECT | CLOBBERS | ON_LOCK)	  /* the cells that it began with */
OP(CELL_WILL_CHANGE, 1, EFFECT | OF_TYPE | ON_LOCK) /* through an address that a call is given */
OP(BLOCK_DEPTH, 0, PINNED | ON_LOCK)
OP(BLOCK_WANTS_ROOM, 0, PINNED | ON_LOCK)
/* No code. It stands on both sides of a call that may change the cell through an address. */
OP(CELL_IS_LENT, 1, EFFECT | CLOBBERS)
/*
 * The slot operations, logged. The operands start with the cell, the slot's object and its base.
 * With IR_HAS_INOUT, a cell that is no IR_REF may be 0, and nothing is logged then.
 */
OP(HELD_UNIQUE, 3, FAILS | EFFECT | CLOBBERS | OF_TYPE | ON_LOCK)
OP(HELD_STORE, 4, FAILS | EFFECT | CLOBBERS | OF_TYPE | ON_LOCK) /* borrows the value */
OP(HELD_CHANGE, ANY, FAILS | EFFECT | CALLS | CLOBBERS | OF_TYPE | ON_LOCK)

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
