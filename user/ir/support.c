// SPDX-License-Identifier: MIT
#include "ir/support.h"

#include "heap/alloc.h"
#include "heap/safepoint.h"
#include "heap/share.h"
#include "interp/interp.h"
#include "run/builtins.h"
#include "run/native.h"
#include "sync/block.h"
#include "value/array.h"
#include "value/format.h"
#include "value/map/peek.h"
#include "value/read/path.h"
#include "value/string.h"

static struct builtin_result result_of(int err, const u64 *value)
{
	return err ? result_status(err) : result_value(*value);
}

static DEFINE_BUILTIN(support_format)
{
	return result_object(format_parts(task, (const struct format_part *)a, b));
}

static DEFINE_BUILTIN(support_extern)
{
	return result_of(native_call(task, (const char *)a, type, (const u64 *)b, &c), &c);
}

static DEFINE_BUILTIN(support_foreign)
{
	return result_of(closure_call(task, (struct closure *)a, (const u64 *)b, &c), &c);
}

static DEFINE_BUILTIN(support_interpret)
{
	struct closure *closure = (struct closure *)a;

	return result_of(interp_engine.call(task, code_function(task, closure->code), closure,
					    (const u64 *)b, &c),
			 &c);
}

static DEFINE_BUILTIN(support_missing_key)
{
	return result_status(container_fail_missing(task, (const struct node *)a, b));
}

static DEFINE_BUILTIN(support_lend)
{
	return result_status(block_lend(task, (struct klo_cell *)a));
}

static DEFINE_BUILTIN(support_end_loan)
{
	block_end_loan(task);
	return result_status(0);
}

static DEFINE_BUILTIN(support_spare_loans)
{
	block_spare_loans(task);
	return result_status(0);
}

static DEFINE_BUILTIN(support_await_room)
{
	return result_status(block_await_room(task, DEADLINE_NEVER));
}

static struct builtin_result store_entry(struct klo_task *task, const struct klo_type *type,
					 u64 cell, u64 key, u64 value, bool adds)
{
	const int status = block_depth(task) ?
				   0 :
				   map_store_shared(task, (struct klo_cell *)cell,
						    type_member(type, 0)->kind, key, value, adds);

	return status < 0 ? result_status(status) : result_value(status);
}

static DEFINE_BUILTIN(support_store_entry)
{
	return store_entry(task, type, a, b, c, false);
}

static DEFINE_BUILTIN(support_add_to_entry)
{
	return store_entry(task, type, a, b, c, true);
}

static DEFINE_BUILTIN(support_same_bytes)
{
	return result_value(a == b ||
			    string_equal((const struct string *)a, (const struct string *)b));
}

builtin_fn *support_function(u32 id)
{
	static builtin_fn *const functions[] = {
		support_format,	     support_extern,	  support_foreign,	support_interpret,
		support_missing_key, support_lend,	  support_end_loan,	support_spare_loans,
		support_await_room,  support_store_entry, support_add_to_entry, support_same_bytes
	};

	static_assert(ARRAY_SIZE(functions) == SUPPORT_END - SUPPORT_FORMAT, "one for each");
	return id < BUILTIN_COUNT ? builtin_table[id] : functions[id - SUPPORT_FORMAT];
}

bool support_communicates(u32 id)
{
	if (id < BUILTIN_COUNT)
		return builtin_is(id, BUILTIN_TRANSFERS | BUILTIN_WAITS);
	return id == SUPPORT_EXTERN || id == SUPPORT_FOREIGN;
}

void *support_slot_unique(struct klo_task *task, u64 *slot, bool with_room)
{
	struct place place = place_of_local(slot);

	return with_room ? array_reserve(task, &place, 1) : place_unique(task, &place);
}

void *support_unique(struct klo_task *task, void *object, bool with_room)
{
	return support_slot_unique(task, &(u64){ (u64)object }, with_room);
}

void support_retain(struct klo_task *task __attribute__((__unused__)), void *object)
{
	object_retain(object);
}

void support_release(struct klo_task *task, void *object)
{
	object_release(task, object);
}

struct builtin_result support_read(struct klo_task *task, struct klo_cell *cell, const u64 *keys,
				   u32 steps, u32 query)
{
	const struct cell_path path = { keys, steps, query,
					query == QUERY_VALUE ? NULL : builtin_table[query] };

	return path_read(task, cell, &path);
}

struct builtin_result support_peek_entry(struct klo_task *task, struct klo_cell *cell, u64 version,
					 const struct klo_type *type, const struct node *container,
					 u64 key)
{
	const struct sought sought = sought_key(container_key_type(task, type), key);
	u64 value = 0;
	const int outcome = container_ops(type)->peek(&(struct read){ task, cell, version },
						      container, &sought, &value);

	return (struct builtin_result){ value, outcome };
}

struct builtin_result support_peek_text(struct klo_task *task, struct klo_cell *cell, u64 version,
					const struct klo_type *type, const struct node *map,
					u64 key)
{
	const struct string *string = (const struct string *)key;
	const struct sought sought = { type_member(type, 0), key, string->bytes, string->length };
	u64 value = 0;
	const int outcome =
		map_peek_text(&(struct read){ task, cell, version }, map, &sought, &value);

	return (struct builtin_result){ value, outcome };
}

void support_close_mirror(struct klo_task *task __attribute__((__unused__)), struct klo_cell *cell)
{
	mirror_close(cell);
}

int support_cell_enter(struct klo_task *task, struct klo_cell *cell, bool for_write)
{
	return cell_enter(task, cell, for_write);
}

int support_block_begin(struct klo_task *task, struct klo_cell *first, struct klo_cell *second)
{
	int err = block_begin_two(task, first, second);

	/* A commit in line would unlock that cell twice. */
	if (!err && first == second)
		sync_of(task)->block_state |= BLOCK_SLOW;
	return err;
}

void support_block_commit(struct klo_task *task)
{
	block_commit(task);
}

void *support_held_unique(struct klo_task *task, struct klo_cell *cell, void *owner, u64 *slot)
{
	struct place place = place_under(cell, owner, slot);

	return place_unique(task, &place);
}

u64 *support_open_entry(struct klo_task *task, void *container, u64 key)
{
	struct place place = place_of_local((u64 *)&container);

	return unlikely(place_entry(task, &place, key)) ? NULL : place.slot;
}

u64 *support_held_open_entry(struct klo_task *task, void *container, u64 key, struct klo_cell *cell,
			     void **leaf)
{
	struct place place = place_under(cell, NULL, (u64 *)&container);

	if (unlikely(place_entry(task, &place, key)))
		return NULL;
	*leaf = place.owner;
	return place.slot;
}

int support_held_store(struct klo_task *task, struct klo_cell *cell, void *owner, u64 *slot,
		       u8 kind, u64 value)
{
	struct place place = place_under(cell, owner, slot);

	return place_store(task, &place, kind, value);
}

#define NAMED(function)             \
	{                           \
		function, #function \
	}

const char *support_name(const void *address)
{
	static const struct {
		const void *address;
		const char *name;
	} names[] = {
		NAMED(support_format),
		NAMED(support_extern),
		NAMED(support_foreign),
		NAMED(support_interpret),
		NAMED(support_missing_key),
		NAMED(support_lend),
		NAMED(support_end_loan),
		NAMED(support_spare_loans),
		NAMED(support_store_entry),
		NAMED(support_add_to_entry),
		NAMED(support_same_bytes),
		NAMED(support_slot_unique),
		NAMED(support_unique),
		NAMED(support_retain),
		NAMED(support_release),
		NAMED(support_read),
		NAMED(support_peek_entry),
		NAMED(support_peek_text),
		NAMED(support_close_mirror),
		NAMED(support_cell_enter),
		NAMED(support_block_begin),
		NAMED(support_block_commit),
		NAMED(support_held_unique),
		NAMED(support_held_store),
		NAMED(heap_alloc),
		NAMED(object_new_inset),
		NAMED(solid_copy),
		NAMED(object_release_slow),
		NAMED(gc_record),
		NAMED(map_find),
		NAMED(map_find_counted),
		NAMED(support_open_entry),
		NAMED(support_held_open_entry),
		NAMED(cell_new),
		NAMED(cell_lock_slow),
		NAMED(cell_serve_waiters),
		NAMED(block_begin),
		NAMED(block_take_slow),
		NAMED(block_wake),
		NAMED(block_commit_slow),
	};

	for (u32 i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].address == address)
			return names[i].name;
	for (u32 i = 0; i < BUILTIN_COUNT; i++)
		if (builtin_table[i] == address)
			return builtin_info[i].name;
	return NULL;
}
