// SPDX-License-Identifier: MIT
/* Reading and changing arrays, maps and records, whether C holds them or a cell does. */
#include "api/containers.h"
#include "heap/transfer.h"
#include "sync/channel.h"
#include "value/array.h"
#include "value/builtin.h"
#include "value/map.h"
#include "value/walk.h"

/* A container that is being read or changed. */
struct access {
	const struct klo_type *type;
	struct klo_cell *cell; /* that holds it, if any */
	struct root *root;     /* otherwise, for a change */
	struct place place;
	bool is_shared;
};

/* What a key selects: the index of a member or an element, or a map's own slot. */
struct selection {
	const struct klo_type *type;
	u64 index;
	const void *address;
};

static bool is_record(const struct klo_type *type)
{
	return type->kind == KLO_KIND_STRUCT || type->kind == KLO_KIND_VARIANT ||
	       (type->form == TYPE_NULLABLE && type_member(type, 0)->form == TYPE_NULLABLE);
}

static int fail_not_a(struct klo_task *task, const char *wanted, const struct klo_type *type)
{
	task_fail(task, ERROR_TYPE_MISMATCH, "expected %s, found %s", wanted, type->name);
	return -EPROTOTYPE;
}

/* With ANY_KIND, what a cell holds is not checked. */
static int access_find(struct klo_task *task, struct klo_value container, u8 kind,
		       struct access *access)
{
	*access = (struct access){ .type = value_type(task, container) };
	if (!access->type)
		return task_errno(task);
	if (access->type->form == TYPE_CELL) {
		access->cell = klo__cell_of(container);
		access->type = type_member(access->type, 0);
	}
	if (kind != ANY_KIND && access->type->kind != kind)
		return fail_not_a(task, kind_name(kind), access->type);
	return 0;
}

static int select_member(struct klo_task *task, const struct klo_type *type, const u64 *record,
			 struct klo_value key, struct selection *selection)
{
	const struct type_variant *variant = record_variant(type, record);
	u64 index = key.bits;

	if (value_is_text(key)) {
		const char *name = (const char *)key.bits;
		size_t length = value_detail(key);

		for (index = 0; index < variant->member_count; index++) {
			const char *own = variant->members[index].name;

			if (length && strlen(own) == length && !memcmp(own, name, length))
				break;
		}
		if (index == variant->member_count)
			return task_fail(task, ERROR_NOT_FOUND, "%s has no member `%.*s`",
					 type->name, (int)min(length, 200UL), name);
	} else if (key.ticket != KLO_KIND_INT64) {
		return value_fail_type(task, "a member's number, or its name as C text", key);
	} else if (index >= variant->member_count) {
		return task_fail_index(task, (s64)index, variant->member_count);
	}
	*selection = (struct selection){ variant->members[index].type, index, record + index };
	return 0;
}

static int select_element(struct klo_task *task, const struct klo_type *type,
			  const struct array *array, struct klo_value key,
			  struct selection *selection)
{
	const struct klo_type *element = type_member(type, 0);

	if (key.ticket != KLO_KIND_INT64)
		return value_fail_type(task, "an int as the index", key);
	if (key.bits >= array->length)
		return task_fail_index(task, (s64)key.bits, array->length);
	*selection = (struct selection){ element, key.bits,
					 array->elements + key.bits * kind_width(element->kind) };
	return 0;
}

/* The address is NULL for a missing key. Only C text would need an allocation, and has none here. */
static int select_entry(struct klo_task *task, const struct klo_type *type, const struct map *map,
			struct klo_value key, struct selection *selection)
{
	int err = 0;

	selection->type = type_member(type, 1);
	if (value_is_text(key) && map->key_kind == KLO_KIND_STRING) {
		selection->address = map_find_text(map, (const char *)key.bits, value_detail(key));
	} else {
		err = value_import(task, type_member(type, 0), key, &selection->index);
		selection->address = err ? NULL : map_find(map, selection->index);
	}
	return err;
}

/* Never collects. */
static int select_any(struct klo_task *task, const struct klo_type *type, u64 container,
		      struct klo_value key, struct selection *selection)
{
	if (type->form == TYPE_MAP)
		return select_entry(task, type, (const struct map *)container, key, selection);
	if (type->form == TYPE_ARRAY)
		return select_element(task, type, (const struct array *)container, key, selection);
	if (is_record(type) && container)
		return select_member(task, type, (const u64 *)container, key, selection);
	return fail_not_a(task, "an array, a map, a struct or a variant", type);
}

static u64 selection_load(const struct selection *selection)
{
	return packed_load(selection->address, kind_width(selection->type->kind));
}

/* Gives the container, borrowed until read_end(). */
static int read_begin(struct klo_task *task, struct klo_value container, struct access *access,
		      u64 *object)
{
	int err = access_find(task, container, ANY_KIND, access);

	*object = container.bits;
	if (err || !access->cell)
		return err;
	err = cell_enter(task, access->cell, false);
	if (!err)
		*object = access->cell->value;
	return err;
}

static void read_end(struct klo_task *task, const struct access *access)
{
	if (access->cell)
		cell_leave(task, access->cell);
}

static int get(struct klo_task *task, struct klo_value container, struct klo_value key,
	       struct klo_value *value)
{
	struct selection selection = { 0 };
	struct access access;
	u64 slot;
	int err = read_begin(task, container, &access, &slot);

	if (err)
		return err;
	err = select_any(task, access.type, slot, key, &selection);
	if (!err && selection.address) {
		slot = selection_load(&selection);
		if (access.cell && block_depth(task))
			err = block_share(task, selection.type->kind, slot, &slot);
		else
			value_retain(selection.type->kind, slot);
	}
	read_end(task, &access);
	if (!err && !selection.address)
		return api_fail_lightly(task, ERROR_NOT_FOUND, NO_SUCH_KEY);
	return err ?: value_give(task, selection.type, slot, value);
}

int container_get(struct klo_task *task, struct klo_value container, struct klo_value key,
		  struct klo_value *value)
{
	return API_CALL(task, get(task, container, key, value));
}

static int count_items(struct klo_task *task, struct klo_value container, s64 *length)
{
	struct access access;
	u64 object;
	int err = read_begin(task, container, &access, &object);
	u8 kind;

	if (err)
		return err;
	kind = access.type->kind;
	if (value_form(container) == KLO__TEXT)
		*length = (s64)value_detail(container);
	else if (kind == KLO_KIND_ARRAY || kind == KLO_KIND_MAP || kind == KLO_KIND_STRING)
		*length = *(const s64 *)object; /* each starts with its length */
	else if (kind == KLO_KIND_CHANNEL)
		*length = (s64)channel_length((const struct channel *)object);
	else if (is_record(access.type) && object)
		*length = record_variant(access.type, (const void *)object)->member_count;
	else
		err = fail_not_a(task, "something with a length", access.type);
	read_end(task, &access);
	return err;
}

int64_t klo_length(struct klo_task *task, struct klo_value container)
{
	s64 length = 0;
	int err = API_CALL(task, count_items(task, container, &length));

	return err ? err : length;
}

static int list_keys(struct klo_task *task, struct klo_value map, struct klo_value *keys)
{
	const struct klo_type *type;
	struct access access;
	OPERAND(task, snapshot);
	int err = access_find(task, map, KLO_KIND_MAP, &access);

	snapshot.slot = map.bits;
	if (!err && access.cell)
		err = cell_get(task, access.cell, &snapshot.slot);
	if (err)
		return err;
	if (access.cell)
		snapshot.made = (void *)snapshot.slot;
	type = type_array(task, type_member(access.type, 0));
	if (!type)
		return task_errno(task);
	return value_give_new(
		task, type, (void *)builtin_map_keys(task, type, snapshot.slot, 0, 0).value, keys);
}

int klo_keys(struct klo_task *task, struct klo_value map, struct klo_value *keys)
{
	return API_MAKE(task, keys, list_keys(task, map, keys));
}

/* A change to a cell's content is a block of its own, so it is undone alone if it fails. */
static int change_begin(struct klo_task *task, const struct klo_value *container, u8 kind,
			struct access *access)
{
	int err = api_need(task, container, "the container") ?:
			  access_find(task, *container, kind, access);

	if (err)
		return err;
	if (access->cell) {
		err = block_begin_one(task, access->cell);
		if (!err && (err = place_of_cell(task, access->cell, &access->place)))
			block_unwind(task, block_depth(task) - 1);
		return err;
	}
	if (!kind_is_counted(access->type->kind))
		return fail_not_a(task, "an array, a map, a struct or a variant", access->type);
	access->root = value_root(task, *container);
	if (!access->root)
		return -EINVAL;
	access->place = place_of_local(&access->root->slot);
	access->is_shared = object_count((void *)container->bits) <= 0;
	return 0;
}

/* Reads a value that is about to be stored. Its own share keeps it from changing meanwhile. */
static int change_read(struct klo_task *task, struct access *access, struct operand *operand,
		       const struct klo_type *type, struct klo_value value)
{
	int err = access->cell ? operand_read(operand, type, value) :
				 operand_own(operand, type, value);

	if (!err && access->is_shared)
		access->is_shared = value_try_transfer(task, type->kind, operand->slot);
	return err;
}

/*
 * A change through a root takes the object's mark away. If all that it holds is still shared, the
 * mark is put back with no walk.
 */
static int change_end(struct klo_task *task, const struct access *access,
		      struct klo_value *container, int err)
{
	if (access->cell && err) {
		block_unwind(task, block_depth(task) - 1);
	} else if (access->cell) {
		block_commit(task);
	} else {
		void *object = (void *)access->root->slot;

		if (access->is_shared && object_count(object) == 1)
			store_relaxed(&object_header(object)->count, -1);
		value_stamp(task, access->root, container);
	}
	return err;
}

static int store_selected(struct klo_task *task, struct access *access, struct klo_value key,
			  const struct selection *selection, struct klo_value value)
{
	struct place place = access->place;
	OPERAND(task, stored);
	OPERAND(task, new_key);
	int err = change_read(task, access, &stored, selection->type, value);

	if (err)
		return err;
	if (access->type->form == TYPE_MAP)
		return change_read(task, access, &new_key, type_member(access->type, 0), key) ?:
			       map_insert(task, &place, new_key.slot, stored.slot);
	if (access->type->form == TYPE_ARRAY)
		err = place_element(task, &place, (s64)selection->index);
	else
		err = place_field(task, &place, selection->index);
	return err ?: place_store(task, &place, selection->type->kind, stored.slot);
}

static int add_selected(struct klo_task *task, struct access *access, struct klo_value key,
			const struct selection *selection, s64 *amount)
{
	if (selection->type->kind != KLO_KIND_INT64)
		return fail_not_a(task, "an int to add to", selection->type);
	if (selection->address &&
	    __builtin_add_overflow((s64)selection_load(selection), *amount, amount))
		return task_fail_overflow(task);
	return store_selected(task, access, key, selection, klo_int(*amount));
}

/* Stores @value; or with @amount adds that, and leaves the sum there. */
static int update(struct klo_task *task, struct klo_value *container, struct klo_value key,
		  struct klo_value value, s64 *amount)
{
	struct selection selection = { 0 };
	struct access access;
	int err = change_begin(task, container, ANY_KIND, &access);

	if (err)
		return err;
	err = select_any(task, access.type, *access.place.slot, key, &selection);
	if (!err && selection.type)
		err = amount ? add_selected(task, &access, key, &selection, amount) :
			       store_selected(task, &access, key, &selection, value);
	return change_end(task, &access, container, err);
}

int container_set(struct klo_task *task, struct klo_value *container, struct klo_value key,
		  struct klo_value value)
{
	return API_CALL(task, update(task, container, key, value, NULL));
}

int container_add(struct klo_task *task, struct klo_value *container, struct klo_value key,
		  s64 amount, s64 *sum)
{
	int err = API_CALL(task, update(task, container, key, klo_null(), &amount));

	if (!err && sum)
		*sum = amount;
	return err;
}

static int push_value(struct klo_task *task, struct access *access, struct klo_value value)
{
	const struct klo_type *element = type_member(access->type, 0);
	OPERAND(task, stored);

	return change_read(task, access, &stored, element, value) ?:
		       array_push(task, &access->place, element->kind, stored.slot);
}

int container_push(struct klo_task *task, struct klo_value *array, struct klo_value value)
{
	struct access access;

	return API_CALL(task,
			change_begin(task, array, KLO_KIND_ARRAY, &access) ?:
				change_end(task, &access, array, push_value(task, &access, value)));
}

/* From a map by @key, or else from the end of an array. */
static int take_value(struct klo_task *task, const struct access *access, struct klo_value key,
		      struct klo_value *value)
{
	bool is_map = access->type->form == TYPE_MAP;
	const struct klo_type *type = type_member(access->type, is_map);
	builtin_fn *take = is_map ? builtin_map_remove : builtin_array_pop;
	struct builtin_result taken;
	OPERAND(task, operand);
	int err = is_map ? operand_read(&operand, type_member(access->type, 0), key) : 0;

	if (err || (err = value_expect(task, type)))
		return err;
	taken = take(task, access->type, (u64)&access->place, operand.slot, 0);
	if (taken.status == BUILTIN_NULL)
		return api_fail_lightly(task, ERROR_NOT_FOUND,
					is_map ? NO_SUCH_KEY : "the array is empty");
	return (int)taken.status ?: value_give(task, type, taken.value, value);
}

static int take(struct klo_task *task, struct klo_value *container, u8 kind, struct klo_value key,
		struct klo_value *value)
{
	struct access access;

	return change_begin(task, container, kind, &access) ?:
		       change_end(task, &access, container, take_value(task, &access, key, value));
}

int klo_delete(struct klo_task *task, struct klo_value *map, struct klo_value key,
	       struct klo_value *value)
{
	return API_CALL(task, take(task, map, KLO_KIND_MAP, key, value));
}

int container_pop(struct klo_task *task, struct klo_value *array, struct klo_value *value)
{
	return API_CALL(task, take(task, array, KLO_KIND_ARRAY, klo_null(), value));
}

static int make_map(struct klo_task *task, const struct klo_type *type, struct klo_value *map)
{
	const struct klo_type *content;
	OPERAND(task, fresh);
	int err = type_expect(task, type, ANY_KIND);

	if (err)
		return err;
	content = type->form == TYPE_CELL ? type_member(type, 0) : type;
	err = type_expect(task, content, KLO_KIND_MAP);
	if (err || content == type)
		return err ?: value_give_new(task, type, map_new(task, type), map);
	fresh.made = map_new(task, content);
	fresh.slot = (u64)fresh.made;
	return fresh.made ? cell_give_new(task, type, &fresh, map) : task_errno(task);
}

int klo_map_new(struct klo_task *task, const struct klo_type *type, struct klo_value *map)
{
	return API_MAKE(task, map, make_map(task, type, map));
}
