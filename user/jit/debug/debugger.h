/* SPDX-License-Identifier: MIT */
/* Tells gdb and perf which function each address belongs to. Private to user/jit. */
#ifndef KLO_JIT_DEBUG_DEBUGGER_H
#define KLO_JIT_DEBUG_DEBUGGER_H

#include "jit/unit.h"

/* dwarf.c: from the notes of a finished @as. */
void dwarf_add_function(struct jit_batch *batch, const struct assembler *as,
			const struct batch_function *function);

/* gdb.c: with no memory to spare, the unit goes without. */
void gdb_add_unit(const struct jit_batch *batch, struct jit_unit *unit);
void gdb_remove_unit(struct jit_unit *unit);

/* perf.c: does nothing unless KLOSURE_DEBUG has "perf". */
int perf_add_unit(struct klo_task *task, const struct jit_batch *batch,
		  const struct jit_unit *unit);

#endif
