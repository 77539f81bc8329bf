// SPDX-License-Identifier: MIT
/* Batches, and their linking and publication as units. */
#include "jit/unit.h"

#include <stdlib.h>

#include "base/atomic.h"
#include "jit/debug/debugger.h"

struct jit_batch *jit_batch_new(struct jit *jit, struct arena *arena)
{
	struct jit_batch *batch = arena_new(arena, struct jit_batch);

	batch->jit = jit;
	batch->arena = arena;
	return batch;
}

u32 batch_append(struct jit_batch *batch, struct assembler *as, u32 alignment,
		 struct batch_function function, u32 code_end_label)
{
	u32 size = asm_finish(as), end = batch->code.count, offset = ALIGN_UP(end, alignment);

	while (batch->code.capacity < (u64)offset + size)
		batch->code.items =
			vec_grow(batch->arena, batch->code.items, &batch->code.capacity, 1);
	as->target->write_padding(batch->code.items + end, offset - end);
	asm_write(as, batch->code.items + offset);
	batch->code.count = offset + size;

	vec_for_each(reference, &as->references) {
		reference->offset += offset;
		if (reference->to == TO_LABEL)
			reference->what = offset + asm_offset(as, reference->what);
		vec_push(batch->arena, &batch->references, *reference);
	}
	function.name = arena_copy(batch->arena, function.name, strlen(function.name) + 1);
	function.offset = offset;
	function.code_size = asm_offset(as, code_end_label);
	dwarf_add_function(batch, as, &function);
	vec_push(batch->arena, &batch->functions, function);
	vec_push(batch->arena, &batch->tables.entries, offset);
	return offset;
}

static int by_symbol(const void *left, const void *right)
{
	const struct batch_function *a = left, *b = right;

	return (a->symbol > b->symbol) - (a->symbol < b->symbol);
}

/* Afterwards each reference is to an offset in the unit or to an address. */
static void resolve_symbols(struct jit_batch *batch, const struct jit_unit_spec *spec)
{
	u32 count = batch->functions.count;
	struct batch_function *sorted =
		arena_copy(batch->arena, batch->functions.items, count * sizeof(*sorted));

	qsort(sorted, count, sizeof(*sorted), by_symbol);
	vec_for_each(reference, &batch->references) {
		struct batch_function key = { .symbol = reference->what }, *own;

		if (reference->to != TO_SYMBOL)
			continue;
		own = bsearch(&key, sorted, count, sizeof(*sorted), by_symbol);
		assert(own || spec->resolve);
		reference->to = own ? TO_LABEL : TO_ADDRESS;
		reference->what =
			own ? own->offset : (intptr_t)spec->resolve(spec->data, key.symbol);
	}
}

static void link_code(const struct jit_batch *batch, u8 *code)
{
	memcpy(code, batch->code.items, batch->code.count);
	vec_for_each(reference, &batch->references) {
		uintptr_t to = reference->what + (reference->to == TO_LABEL ? (uintptr_t)code : 0);

		if (reference->kind == REFERENCE_ABSOLUTE)
			memcpy(code + reference->offset, &to, sizeof(to));
		else if (reference->kind != REFERENCE_NOTE)
			batch->jit->target->relocate(code + reference->offset, reference->kind, to);
	}
}

#define for_each_table(apply) \
	(apply(sites), apply(places), apply(constants), apply(sources), apply(entries))

static void *copy_table(char **to, const void *items, size_t size)
{
	void *copy = size ? memcpy(*to, items, size) : NULL;

	*to += ALIGN_UP(size, 8);
	return copy;
}

/* The unit and its tables are one allocation. */
static struct jit_unit *new_unit(const struct unit_tables *tables)
{
	size_t size = sizeof(struct jit_unit);
	struct jit_unit *unit;
	char *next;

#define TABLE_SIZE(name) (tables->name.count * sizeof(*tables->name.items))
#define ADD_SIZE(name) (size += ALIGN_UP(TABLE_SIZE(name), 8))
#define COPY(name) \
	(unit->tables.name.items = copy_table(&next, tables->name.items, TABLE_SIZE(name)))
	for_each_table(ADD_SIZE);
	unit = malloc(size);
	if (!unit)
		return NULL;
	*unit = (struct jit_unit){ .tables = *tables };
	next = (char *)(unit + 1);
	for_each_table(COPY);
	return unit;
}

int jit_publish(struct klo_task *task, struct jit_batch *batch, const struct jit_unit_spec *spec,
		struct jit_unit **result)
{
	struct jit_unit *unit;
	int err;

	resolve_symbols(batch, spec);
	unit = new_unit(&batch->tables);
	if (!unit)
		return task_fail_private_memory(task);
	unit->size = batch->code.count;
	unit->module = spec->module;
	err = code_memory_take(task, batch->jit, unit);
	if (err) {
		free(unit);
		return err;
	}
	link_code(batch, unit->code);
	err = code_memory_seal(task, batch->jit, unit) ?: perf_add_unit(task, batch, unit);
	if (err) {
		jit_unit_free(batch->jit, unit);
		return err;
	}
	gdb_add_unit(batch, unit);
	*result = unit;
	return 0;
}

const void *jit_unit_address(const struct jit_unit *unit, u32 index)
{
	return unit->code + unit->tables.entries.items[index];
}

size_t jit_unit_size(const struct jit_unit *unit)
{
	return unit->size;
}

void jit_unit_free(struct jit *jit, struct jit_unit *unit)
{
	gdb_remove_unit(unit);
	code_memory_give_back(jit, unit);
	free(unit);
}

/* They are the first unit, so STUB_COMPILE is at the very start of the code. */
static int publish_stubs(struct klo_task *task, struct jit *jit, struct arena *arena)
{
	struct assembler as = { .arena = arena, .target = jit->target };
	struct jit_batch *batch = jit_batch_new(jit, arena);
	u32 labels[STUBS];
	int err;

	for (u32 i = 0; i < STUBS; i++)
		labels[i] = asm_label(&as);
	jit->target->make_stubs(&as, jit, labels);
	batch_append(batch, &as, 1, (struct batch_function){ .name = "klosure stubs" },
		     asm_here(&as));
	err = jit_publish(task, batch, &(struct jit_unit_spec){}, &jit->stub_unit);
	for (u32 i = 0; !err && i < STUBS; i++)
		jit->stubs[i] = jit->code + asm_offset(&as, labels[i]);
	return err;
}

static int make_stubs(struct klo_task *task, struct jit *jit, struct arena *arena)
{
	jmp_buf exhausted;
	int err;

	arena->exhausted = &exhausted;
	if (setjmp(exhausted))
		err = task_fail_private_memory(task);
	else
		err = publish_stubs(task, jit, arena);
	arena_free(arena);
	arena->exhausted = NULL;
	return err;
}

int jit_open(struct klo_task *task, const struct target *target, const struct jit_hooks *hooks,
	     struct jit **result)
{
	struct jit *jit = malloc(sizeof(*jit));
	int err;

	if (!jit)
		return task_fail_private_memory(task);
	*jit = (struct jit){ .target = target, .hooks = *hooks, .lock = PTHREAD_MUTEX_INITIALIZER };
	err = code_memory_open(task, jit);
	if (err) {
		free(jit);
		return err;
	}
	err = make_stubs(task, jit, &(struct arena){});
	if (err) {
		jit_close(jit);
		return err;
	}
	*result = jit;
	return 0;
}

void jit_close(struct jit *jit)
{
	for (u32 page = 0; page < jit->page_limit;) {
		struct jit_unit *unit = jit->page_units[page];

		page += unit ? unit->page_count : 1;
		if (unit)
			gdb_remove_unit(unit);
		free(unit);
	}
	code_memory_close(jit);
	free(jit);
}

void jit_set_code(struct jit *jit, enum closure_call call, u32 code, const void *address)
{
	/* Pairs with jit_get_code(), and with the load in a closure call, on which its jump depends. */
	store_release(&jit->code_tables[call][code],
		      address ? (const u8 *)address - jit->stubs[STUB_COMPILE + call] : 0);
}

const void *jit_get_code(const struct jit *jit, enum closure_call call, u32 code)
{
	u32 offset = load_acquire(&jit->code_tables[call][code]); /* pairs with jit_set_code() */

	return offset ? jit->stubs[STUB_COMPILE + call] + offset : NULL;
}
