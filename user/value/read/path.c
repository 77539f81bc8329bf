// SPDX-License-Identifier: MIT
#include "value/read/path.h"

#include "heap/alloc.h"
#include "value/container.h"
#include "value/record.h"

/* Writers stand aside for a reader that keeps failing, so one that still does is a long one. */
#define STALE_BEFORE_SNAPSHOT 32

struct walk {
	const struct cell_path *path;
	const struct klo_type *content;
	bool is_own; /* the cell is private or held, so nothing changes */
	u32 stale_count;
	void *copy; /* if not NULL, receives the bytes of the solid value that the path ends at */

	/* Where it has come to. */
	u32 step;
	const struct klo_type *type;
	u64 value;
	u64 length;	  /* of the sequence in which an index is missing */
	bool is_snapshot; /* the query is still to be made, on @value */
};

static int peek_entry(const struct read *read, struct walk *walk, u64 key, const char *text)
{
	const struct node *container = (const struct node *)walk->value;
	const struct klo_type *key_type = container_key_type(read->task, walk->type);
	const struct sought sought =
		text ? (struct sought){ key_type, 0, text, walk->path->length } :
		       sought_key(key_type, key);

	walk->length = peek_load(&container->length);
	return container_ops(walk->type)->peek(read, container, &sought, &walk->value);
}

static_assert(offsetof(struct string, bytes) == offsetof(struct array, elements), "read alike");

/* Steps to a value of @width bytes. */
static int peek_at(const struct read *read, struct walk *walk, const void *address, u32 width)
{
	if (!read_follow(read, address))
		return READ_STALE;
	walk->value = width == 8 ? peek_load((const u64 *)address) :
		      width == 4 ? peek_load((const u32 *)address) :
		      width == 2 ? peek_load((const u16 *)address) :
				   peek_load((const u8 *)address);
	return 0;
}

/* The address of what lies in line stands for it. */
static int peek_part(const struct read *read, struct walk *walk, struct part part)
{
	if (!part_is_in_line(part))
		return peek_at(read, walk, part.address, kind_width(part.member->kind));
	walk->value = (u64)part.address;
	return 0;
}

/* Of an array or a string that has been followed. */
static bool peek_has_index(struct walk *walk, u64 index)
{
	walk->length = peek_load(&((const struct array *)walk->value)->length);
	return index < walk->length;
}

static int peek_step(const struct read *read, struct walk *walk, u64 key)
{
	const struct klo_type *type = walk->type;
	const void *whole = (const void *)walk->value;

	walk->length = type->extent;
	if ((type->form == TYPE_FIXED && key >= type->extent) ||
	    (type->form == TYPE_NULLABLE && !whole))
		return READ_MISSING;
	if (type->kind == KLO_KIND_STRUCT)
		return peek_part(read, walk, record_part(type, whole, key));
	if (type->form == TYPE_NULLABLE)
		return kind_needs_box(type_member(type, 0)->kind) ?
			       peek_at(read, walk, whole, sizeof(u64)) :
			       0;
	if (!read_follow(read, whole))
		return READ_STALE;
	if (type->form != TYPE_ARRAY)
		return peek_entry(read, walk, key, NULL);
	return peek_has_index(walk, key) ? peek_part(read, walk, array_part_at(type, whole, key)) :
					   READ_MISSING;
}

static int peek_nearest(const struct read *read, struct walk *walk, const u64 *bound, bool upward)
{
	const struct klo_type *key_type = type_member(walk->type, 0);
	const struct sought sought = bound ? sought_key(key_type, *bound) : (struct sought){ 0 };

	return container_ops(walk->type)
		->peek_nearest(read, (const struct node *)walk->value, bound ? &sought : NULL,
			       upward, &walk->value);
}

/* Leaves the answer in the walk, and its kind in *@kind. */
static int peek_query(const struct read *read, struct walk *walk, u8 *kind)
{
	const struct cell_path *path = walk->path;
	const u64 *operand = &path->keys[path->steps];
	int outcome;

	if (!read_follow(read, (const void *)walk->value))
		return READ_STALE;
	*kind = KLO_KIND_INT64;
	switch (path->query) {
	case BUILTIN_LENGTH:
		walk->value = peek_load((const u64 *)walk->value);
		return 0;
	case BUILTIN_STR_BYTE:
		if (!peek_has_index(walk, *operand))
			return READ_TOO_FAR;
		return peek_at(read, walk, ((const struct string *)walk->value)->bytes + *operand,
			       sizeof(char));
	case BUILTIN_CONTAINER_HAS:
	case BUILTIN_CONTAINER_HAS_NOW:
		outcome = peek_entry(read, walk, *operand, path->text);
		walk->value = !outcome;
		return outcome == READ_MISSING ? 0 : outcome;
	case BUILTIN_CONTAINER_GET:
	case BUILTIN_CONTAINER_GET_NOW:
		*kind = container_value_type(walk->type)->kind;
		return peek_entry(read, walk, *operand, path->text);
	case BUILTIN_CONTAINER_FIRST_KEY:
	case BUILTIN_CONTAINER_LAST_KEY:
		*kind = type_member(walk->type, 0)->kind;
		return peek_nearest(read, walk, NULL, path->query == BUILTIN_CONTAINER_FIRST_KEY);
	case BUILTIN_CONTAINER_CEILING_KEY:
	case BUILTIN_CONTAINER_FLOOR_KEY:
		*kind = type_member(walk->type, 0)->kind;
		return peek_nearest(read, walk, operand,
				    path->query == BUILTIN_CONTAINER_CEILING_KEY);
	default:
		return READ_TOO_FAR;
	}
}

static int walk_path(const struct read *read, struct walk *walk)
{
	const struct cell_path *path = walk->path;
	int outcome = 0;
	u8 kind;

	walk->type = walk->content;
	walk->value = load_relaxed(&read->cell->value);
	for (walk->step = 0; walk->step < path->steps; walk->step++) {
		outcome = peek_step(read, walk, path->keys[walk->step]);
		if (outcome)
			break;
		walk->type = path_step_type(walk->type, path->keys[walk->step]);
	}
	kind = walk->type->kind;
	if (!outcome && path->query != QUERY_VALUE) {
		const u64 whole = walk->value;

		outcome = peek_query(read, walk, &kind);
		walk->is_snapshot = outcome == READ_TOO_FAR;
		if (walk->is_snapshot) {
			walk->value = whole;
			kind = walk->type->kind;
			outcome = 0;
		}
	}
	if (outcome)
		return read_holds(read) ? outcome : READ_STALE;
	if (walk->copy)
		return read_bytes(read, walk->copy, (const void *)walk->value, walk->type->size);
	if (!walk->is_own)
		return read_give(read, kind, walk->value);
	value_retain(kind, walk->value);
	return 0;
}

/* Walks a value that nothing can change, through a cell of its own that nobody locks. */
static int walk_value(struct klo_task *task, struct walk *walk, u64 value)
{
	struct klo_cell cell = { .value = value };

	return walk_path(&(struct read){ task, &cell, 0 }, walk);
}

static int attempt_path(const struct read *read, void *data)
{
	struct walk *walk = data;
	void *snapshot;
	int outcome;

	if (likely(walk->stale_count++ < STALE_BEFORE_SNAPSHOT))
		return walk_path(read, walk);
	snapshot = (void *)load_relaxed(&read->cell->value);
	if (!read_take(read, snapshot))
		return READ_STALE;
	outcome = walk_value(read->task, walk, (u64)snapshot);
	object_release(read->task, snapshot);
	return outcome;
}

static __cold struct builtin_result fail_step(struct klo_task *task, const struct walk *walk)
{
	const u64 key = walk->path->keys[walk->step];

	assert(walk->type);
	if (walk->type->form == TYPE_NULLABLE)
		task_fail_null(task);
	else if (!type_container(walk->type))
		task_fail_index(task, (s64)key, walk->length);
	else
		container_fail_key(task, walk->type, walk->length, key);
	return result_status(PATH_FAILED + (int)walk->step);
}

static struct builtin_result query_snapshot(struct klo_task *task, const struct walk *walk)
{
	const struct cell_path *path = walk->path;
	void *snapshot = (void *)walk->value;
	ROOT_GUARD(task, snapshot);
	const u64 operand = builtin_info[path->query].operands > 1 ? path->keys[path->steps] : 0;
	const struct builtin_result result =
		path->function(task, walk->type, walk->value, operand, 0);

	object_release(task, snapshot);
	return result;
}

static struct builtin_result walk_cell(struct klo_task *task, struct klo_cell *cell,
				       struct walk *walk)
{
	const struct cell_path *path = walk->path;
	int outcome;

	if (!path->steps && path->query == QUERY_VALUE && !walk->copy) {
		outcome = cell_get(task, cell, &walk->value);
	} else if (likely(cell_is_read_freely(task, cell))) {
		outcome = cell_read(task, cell, attempt_path, walk);
	} else {
		walk->is_own = true;
		outcome = cell_enter(task, cell, false) ?: walk_value(task, walk, cell->value);
		read_end(task);
	}
	if (likely(!outcome))
		return walk->is_snapshot ? query_snapshot(task, walk) : result_value(walk->value);
	if (outcome < 0)
		return result_status(outcome);
	return walk->step < path->steps ? fail_step(task, walk) : result_status(BUILTIN_NULL);
}

/* What lies in line has no object to share. An attempt may not allocate, so its copy is made first. */
static noinline struct builtin_result copy_out(struct klo_task *task, struct klo_cell *cell,
					       struct walk *walk, const struct klo_type *type)
{
	void *copy = walk->copy = solid_new(task, type);
	ROOT_GUARD(task, copy);
	const struct builtin_result result =
		copy ? walk_cell(task, cell, walk) : result_object(NULL);

	if (likely(!result.status))
		return result_object(copy);
	object_release(task, copy);
	return result;
}

struct builtin_result path_read(struct klo_task *task, struct klo_cell *cell,
				const struct cell_path *path)
{
	struct walk walk = { .path = path, .content = type_member(object_type(task, cell), 0) };
	const struct klo_type *owner = NULL, *type = walk.content;

	for (u32 i = 0; path->query == QUERY_VALUE && i < path->steps; i++) {
		owner = type;
		type = path_step_type(type, path->keys[i]);
	}
	if (owner && type_holds_in_line(owner, type))
		return copy_out(task, cell, &walk, type);
	return walk_cell(task, cell, &walk);
}

int path_read_bytes(struct klo_task *task, struct klo_cell *cell, void *bytes)
{
	struct walk walk = { .path = &(struct cell_path){ .query = QUERY_VALUE },
			     .content = type_member(object_type(task, cell), 0),
			     .copy = bytes };

	return (int)walk_cell(task, cell, &walk).status;
}
