/* SPDX-License-Identifier: MIT */
/* Published code, and the records that say what its frames hold. Private to user/jit. */
#ifndef KLO_JIT_UNIT_H
#define KLO_JIT_UNIT_H

#include <pthread.h>

#include "jit/assembler.h"
#include "jit/jit.h"

/* The code tables end where the stubs begin. An entry is a function's distance from its stub. */
#define CODE_TABLE_BYTES (4U << 20)

/* Beside enum ir_failure: the function's frame does not fit on the stack. */
#define FAIL_STACK 0xff

enum site_flag {
	SITE_CATCHES = 1 << 0,
	SITE_IN_ENTRY = 1 << 1,
};

/*
 * A frame while it waits at one return address. Each of its values is known by a place: an even one
 * is an offset from the stack pointer, where a stub's saved registers lie just below; an odd one is
 * twice the index of a constant of the unit, plus one.
 */
struct site {
	u32 offset;    /* of the return address, in the unit */
	u32 depth;     /* from its stack pointer up to its caller's */
	s32 return_at; /* where its own return address is */
	u32 places;    /* an index: the roots, then a depth to catch at, or a check's operands */
	u32 root_count;
	u32 sources; /* where its function's struct ir_site begin, in the unit's */
	u32 source;
	u32 failure : 24;
	u32 flags : 8;
};

/* The arrays that a batch gathers and its unit keeps. */
struct unit_tables {
	VEC(struct site) sites; /* in order of offset */
	VEC(s32) places;
	VEC(s64) constants;
	VEC(struct ir_site) sources;
	VEC(u32) entries; /* the functions' offsets */
};

struct jit_unit {
	u8 *code;
	u32 size;
	u32 first_page, page_count;
	void *module;
	struct gdb_entry *gdb_entry;
	struct unit_tables tables;
};

struct batch_function {
	const char *name;
	s64 symbol;
	u32 offset;
	u32 code_size; /* its data follows */
};

struct jit_batch {
	struct jit *jit;
	struct arena *arena;
	byte_list code;
	VEC(struct reference) references;
	VEC(struct batch_function) functions;
	byte_list frame_info; /* for a debugger */
	struct unit_tables tables;
};

struct jit {
	const struct target *target;
	struct jit_hooks hooks;
	u32 *code_tables[CLOSURE_CALLS];
	u8 *code;		    /* of @page_count pages, which begin with the stubs */
	struct jit_unit *stub_unit; /* also here, where a leak checker looks in a forked child */
	const u8 *stubs[STUBS];
	u32 page_size, page_count;

	pthread_mutex_t lock; /* for changes to the rest */
	struct jit_unit **page_units;
	u32 page_limit; /* no page from here up has been used */
	u32 first_free; /* nor is any before this one free */
};

/* memory.c */
int code_memory_open(struct klo_task *task, struct jit *jit);
void code_memory_close(struct jit *jit);
/* Gives @unit->size writable bytes at @unit->code. */
int code_memory_take(struct klo_task *task, struct jit *jit, struct jit_unit *unit);
/* Makes them executable instead, for every thread. */
int code_memory_seal(struct klo_task *task, const struct jit *jit, const struct jit_unit *unit);
void code_memory_give_back(struct jit *jit, const struct jit_unit *unit);

static inline const struct jit_unit *unit_at(const struct jit *jit, const u8 *address)
{
	return jit->page_units[(size_t)(address - jit->code) >> __builtin_ctz(jit->page_size)];
}

/* unit.c: appends a finished function, and returns its offset. */
u32 batch_append(struct jit_batch *batch, struct assembler *as, u32 alignment,
		 struct batch_function function, u32 code_end_label);

/* Where a catching call goes on. */
struct resumption {
	const u8 *stack;
	const u8 *return_address;
};

/* unwind.c: for the stubs, with the task's anchor at the site that failed. */
struct resumption jit_unwind(struct klo_task *task, const struct jit *jit);

#endif
