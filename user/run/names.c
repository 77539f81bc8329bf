// SPDX-License-Identifier: MIT
/*
 * The run's names. Nothing allocates or fails under their lock, and only changes take it: they are
 * read as a cell's value is. The table is changed in place unless a listing has a share of it.
 */
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "run/name_table.h"
#include "run/names.h"
#include "sync/block.h"
#include "sync/read.h"

#define FIRST_TABLE_SIZE 8

static void name_trace(struct visitor *visitor,
		       const struct klo_type *type __attribute__((__unused__)), void *object,
		       size_t bytes)
{
	const struct name *name = object;

	if (bytes < offsetof(struct name, text))
		return;
	visit_object(visitor, name->type);
	if (*(const u8 *)&name->is_counted)
		visit_object(visitor, (void *)name->value);
}

static void table_trace(struct visitor *visitor,
			const struct klo_type *type __attribute__((__unused__)), void *object,
			size_t bytes)
{
	struct name_table *table = object;
	u64 size = 0;

	if (bytes >= sizeof(*table))
		size = min(table->size, (bytes - sizeof(*table)) / sizeof(table->slots[0]));
	for (u64 i = 0; i < size; i++) {
		struct name *name = load_relaxed(&table->slots[i]);

		if (name_is_present(name))
			visit_object(visitor, name);
	}
}

const struct object_ops name_ops = { .trace = name_trace };
const struct object_ops name_table_ops = { .trace = table_trace };

/* The name's slot, or else the one that it would take. */
static struct name **find_slot(struct name_table *table, const char *text, size_t length, u64 hash)
{
	struct name **vacant = NULL;

	for (u64 i = hash;; i++) {
		struct name **slot = &table->slots[i & (table->size - 1)], *name = *slot;

		if (!name)
			return vacant ?: slot;
		if (name == NAME_REMOVED)
			vacant = vacant ?: slot;
		else if (name->hash == hash && name->length == length &&
			 !memcmp(name->text, text, length))
			return slot;
	}
}

struct search {
	const char *text;
	size_t length;
	u64 hash;
	struct name *found; /* with a share */
};

static struct name_table *peek_table(const struct read *read)
{
	return load_relaxed(&run_of(read->task)->shared->names);
}

/* find_slot(), by the rules of sync/read.h. A name never changes, so a share of it is enough. */
static int attempt_search(const struct read *read, void *data)
{
	struct search *search = data;
	const struct name_table *table = peek_table(read);
	u64 mask;

	if (!read_follow(read, table))
		return READ_STALE;
	if (!table)
		return READ_MISSING;
	mask = peek_load(&table->size) - 1;
	for (u64 i = search->hash; read_follow(read, &table->slots[i & mask]); i++) {
		struct name *name = (struct name *)peek_load((const u64 *)&table->slots[i & mask]);

		if (!name)
			return read_holds(read) ? READ_MISSING : READ_STALE;
		if (name == NAME_REMOVED)
			continue;
		if (!read_follow(read, name))
			break;
		if (peek_load(&name->hash) != search->hash)
			continue;
		if (!read_take(read, name))
			break;
		search->found = name;
		if (name->length == search->length &&
		    !memcmp(name->text, search->text, name->length))
			return 0;
		object_release(read->task, name);
	}
	return READ_STALE;
}

static int lock(struct klo_task *task)
{
	return cell_lock_embedded_in_time(task, names_lock(task));
}

static void unlock(struct klo_task *task)
{
	cell_unlock(task, &run_of(task)->shared->names_lock);
}

/* The fence orders the count before the free, for the statistics, which take no lock. */
static void note_change(struct klo_task *task)
{
	u64 *changes = &run_of(task)->shared->name_changes;

	store_release(changes, *changes + 1);
	fence(RELEASE);
}

/* Returns the name that was there, or NULL. Its share is the caller's. */
static struct name *replace(struct klo_task *task, struct name **slot, struct name *name)
{
	struct name *old = name_is_present(*slot) ? *slot : NULL;

	cell_settle_readers(task, names_lock(task));
	gc_barrier(task, old);
	store_release(slot, name); /* pairs with readers that take no lock */
	note_change(task);
	return old;
}

static u64 size_needed(const struct name_table *table)
{
	u64 count = 1, size = FIRST_TABLE_SIZE;

	for (u64 i = 0; table && i < table->size; i++)
		count += name_is_present(table->slots[i]);
	while (size < 3 * count)
		size *= 2;
	return size;
}

/* Returns the old table, whose share is the caller's. */
static struct name_table *move_names(struct klo_task *task, struct name_table *table)
{
	struct run_shared *shared = run_of(task)->shared;
	struct name_table *old = shared->names;

	for (u64 i = 0; old && i < old->size; i++) {
		struct name *name = old->slots[i];

		if (!name_is_present(name))
			continue;
		object_retain(name);
		*find_slot(table, name->text, name->length, name->hash) = name;
		table->filled++;
	}
	cell_settle_readers(task, names_lock(task));
	gc_barrier(task, old);
	store_release(&shared->names, table); /* as in replace() */
	note_change(task);
	return old;
}

static int rebuild(struct klo_task *task, u64 size)
{
	struct run_shared *shared = run_of(task)->shared;
	size_t bytes = sizeof(struct name_table) + size * sizeof(struct name *);
	struct name_table *table =
		heap_alloc(task, bytes, HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_NAME_TABLE, -1));
	ROOT_GUARD(task, table);
	int err;

	if (!table)
		return task_errno(task);
	memset(table, 0, bytes);
	table->size = size;
	err = lock(task);
	if (!err) {
		if (size_needed(shared->names) <= size)
			table = move_names(task, table);
		unlock(task);
	}
	object_release(task, table);
	return err;
}

/* Gives the lock up. Returns a size to grow to, or 0 with the name that lost, if any, left in *@name. */
static u64 try_insert(struct klo_task *task, struct name **name, bool replaces)
{
	struct run_shared *shared = run_of(task)->shared;
	struct name_table *table;
	struct name **slot = NULL;
	u64 size = 0;

	table = shared->names;
	if (table)
		slot = find_slot(table, (*name)->text, (*name)->length, (*name)->hash);
	if (!slot || !shared_is_unique(table) || (!*slot && table->filled >= table->size / 2)) {
		size = size_needed(table);
	} else if (replaces || !name_is_present(*slot)) {
		table->filled += !*slot;
		*name = replace(task, slot, *name);
	}
	unlock(task);
	return size;
}

static int publish(struct klo_task *task, const char *text, size_t length,
		   const struct klo_type *type, u64 value, bool replaces)
{
	struct name *name = NULL;
	ROOT_GUARD(task, name);
	u64 size;
	int err;

	if (length > NAME_LENGTH_MAX)
		return task_fail(task, ERROR_LIMIT, "a name has at most %d bytes, not %zu",
				 NAME_LENGTH_MAX, length);
	err = block_forbid(task, "publish a name") ?: value_transfer(task, type->kind, value);
	if (err)
		return err;
	name = heap_alloc(task, sizeof(*name) + length,
			  HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_NAME, -1));
	if (!name)
		return task_errno(task);
	value_retain(type->kind, value);
	*name = (struct name){ value, type, hash_of_text(&task->seed, text, length), length,
			       kind_is_counted(type->kind) };
	memcpy(name->text, text, length);
	while (!err && !(err = lock(task)) && (size = try_insert(task, &name, replaces)))
		err = rebuild(task, size);
	object_release(task, name);
	return err;
}

int name_publish(struct klo_task *task, const char *text, size_t length,
		 const struct klo_type *type, u64 value)
{
	return publish(task, text, length, type, value, true);
}

/* The name may be removed between the two steps, and then this publishes again. */
int name_publish_once(struct klo_task *task, const char *text, size_t length,
		      const struct klo_type *type, u64 value, u64 *winner)
{
	for (;;) {
		int err = publish(task, text, length, type, value, false) ?:
				  name_lookup(task, text, length, &type, winner);

		if (err != -ENOENT)
			return err;
		task_error_clear(task);
	}
}

int name_lookup(struct klo_task *task, const char *text, size_t length,
		const struct klo_type **type, u64 *value)
{
	struct search search = { text, length, hash_of_text(&task->seed, text, length), NULL };
	const int outcome = cell_read(task, names_lock(task), attempt_search, &search);
	struct name *name = outcome ? NULL : search.found;
	const struct klo_type *found = name ? name->type : NULL;
	bool matches = found && (!*type || *type == found);
	int shown = (int)min(length, (size_t)NAME_LENGTH_MAX);

	if (outcome < 0)
		return outcome;
	if (matches) {
		*type = found;
		*value = name->value;
		value_retain(found->kind, *value);
	}
	object_release(task, name);
	if (matches)
		return 0;
	if (!found)
		return task_fail(task, ERROR_NOT_FOUND, "nothing is published as \"%.*s\"", shown,
				 text);
	return task_fail_mismatch(task, *type, found, "\"%.*s\" is published as %s, not as %s",
				  shown, text, found->name, (*type)->name);
}

/* Gives the lock up. Returns a size to copy the table to, or 0 with the name, if there was one, in *@old. */
static u64 try_remove(struct klo_task *task, const char *text, size_t length, struct name **old)
{
	const u64 hash = hash_of_text(&task->seed, text, length);
	struct run_shared *shared = run_of(task)->shared;
	struct name **slot;
	u64 size = 0;

	slot = shared->names ? find_slot(shared->names, text, length, hash) : NULL;
	if (slot && name_is_present(*slot) && !shared_is_unique(shared->names))
		size = size_needed(shared->names);
	else if (slot && name_is_present(*slot))
		*old = replace(task, slot, NAME_REMOVED);
	unlock(task);
	return size;
}

int name_unpublish(struct klo_task *task, const char *text, size_t length)
{
	int err = block_forbid(task, "unpublish a name");
	struct name *old = NULL;
	u64 size;

	while (!err && !(err = lock(task)) && (size = try_remove(task, text, length, &old)))
		err = rebuild(task, size);
	object_release(task, old);
	return err ?: !!old;
}

struct klo_cell *names_lock(const struct klo_task *task)
{
	return &run_of(task)->shared->names_lock;
}

static int copy_entries(struct klo_task *task, const struct name_table *table,
			struct name_entry **entries, size_t *count)
{
	*count = 0;
	*entries = calloc(table ? table->filled + 1 : 1, sizeof(**entries));
	if (!*entries)
		return task_fail_private_memory(task);
	for (u64 i = 0; table && i < table->size; i++) {
		struct name *name = table->slots[i];

		if (!name_is_present(name))
			continue;
		object_retain(name);
		(*entries)[(*count)++] = (struct name_entry){ name->text, name->length, name->type,
							      name->value, name };
	}
	return 0;
}

static int attempt_snapshot(const struct read *read, void *data)
{
	struct name_table **table = data;

	*table = peek_table(read);
	return read_take(read, *table) ? 0 : READ_STALE;
}

int names_copy(struct klo_task *task, struct name_entry **entries, size_t *count)
{
	struct name_table *table;
	int err;

	if (load_relaxed(&names_lock(task)->holder) == sync_of(task)->holder)
		return copy_entries(task, run_of(task)->shared->names, entries, count);
	err = cell_read(task, names_lock(task), attempt_snapshot, &table);
	if (err)
		return err;
	err = copy_entries(task, table, entries, count);
	object_release(task, table);
	return err;
}
