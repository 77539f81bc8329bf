// SPDX-License-Identifier: MIT
/* Reading and changing arrays, containers and records, whether C holds them or a cell does. */
#include "api/containers.h"
#include "heap/transfer.h"
#include "sync/channel.h"
#include "value/array.h"
#include "value/builtin.h"
#include "value/container.h"
#include "value/read/path.h"
#include "value/walk.h"

/* A container that is being read or changed. */
struct access {
	const struct klo_type *type;
	struct klo_cell *cell; /* that holds it, if any */
	struct root *root;     /* otherwise, for a change */
	struct place place;
	bool has_block; /* of its own */
};

/* What a key selects: the index of a member or an element, or a container's own slot. */
struct selection {
	const struct klo_type *type;
	u64 index; /* for a container, the key that read_key() gave */
	const void *address;
	bool is_in_line;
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

/* What a call needs a container to be. */
struct need {
	const char *what;
	u8 traits;
	bool takes_array;
};

static const struct need a_map = { "a map", CONTAINER_KEYED | CONTAINER_STABLE, false };
static const struct need with_keys = { "a map or a cache", CONTAINER_KEYED, false };
static const struct need with_order = { "a sorted_map", CONTAINER_ORDERED, false };
static const struct need with_an_end = { "an array or a deque", CONTAINER_SEQUENCE, true };
static const struct need with_a_front = { "a deque", CONTAINER_SEQUENCE, false };
static const struct need with_expiry = { "a cache", CONTAINER_EVICTS, false };
static const struct need a_container = { "a map, a deque or a cache", 0, false };

static __always_inline int check_need(struct klo_task *task, const struct need *need,
				      const struct klo_type *type)
{
	if (type_container(type) ? form_has(type->form, need->traits) :
				   need->takes_array && type->form == TYPE_ARRAY)
		return 0;
	return fail_not_a(task, need->what, type);
}

/* With no @need, what a cell holds is not checked. */
static __always_inline int access_find(struct klo_task *task, struct klo_value container,
				       const struct need *need, struct access *access)
{
	*access = (struct access){ .type = likely(klo__is_good(container, KLO_KIND_CELL)) ?
						   object_type(task, klo__cell_of(container)) :
						   value_type(task, container) };
	if (!access->type)
		return task_errno(task);
	if (access->type->form == TYPE_CELL) {
		access->cell = klo__cell_of(container);
		access->type = type_member(access->type, 0);
	}
	return need ? check_need(task, need, access->type) : 0;
}

static struct selection selection_of(struct part part, u64 index)
{
	return (struct selection){ part.member->type, index, part.address, part_is_in_line(part) };
}

static int find_member(struct klo_task *task, const struct klo_type *type,
		       const struct type_variant *variant, struct klo_value key, u64 *found)
{
	const u32 count = type->form == TYPE_FIXED ? type->extent : variant->member_count;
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
	} else if (index >= count) {
		return task_fail_index(task, (s64)index, count);
	}
	*found = index;
	return 0;
}

static int select_member(struct klo_task *task, const struct klo_type *type, const u64 *record,
			 struct klo_value key, struct selection *selection)
{
	const struct type_variant *variant = record_variant(type, record);
	u64 index = 0;
	const int err = find_member(task, type, variant, key, &index);

	if (!err)
		*selection = selection_of(record_part(type, record, index), index);
	return err;
}

static int check_index(struct klo_task *task, struct klo_value key)
{
	return key.ticket == KLO_KIND_INT64 ? 0 : value_fail_type(task, "an int as the index", key);
}

static int select_element(struct klo_task *task, const struct klo_type *type,
			  const struct array *array, struct klo_value key,
			  struct selection *selection)
{
	if (check_index(task, key))
		return task_errno(task);
	if (key.bits >= array->length)
		return task_fail_index(task, (s64)key.bits, array->length);
	*selection = selection_of(array_part_at(type, array, key.bits), key.bits);
	return 0;
}

static bool is_found_as_text(const struct klo_type *type, struct klo_value key)
{
	return value_is_text(key) && container_ops(type)->find_text &&
	       type_member(type, 0)->kind == KLO_KIND_STRING;
}

/* Reads the key for select_entry(). That may allocate, and so comes before a read takes its lock. */
static int read_key(struct klo_task *task, const struct klo_type *type, struct klo_value key,
		    struct operand *operand, struct selection *selection)
{
	int err = 0;

	if (type_container(type) && !is_found_as_text(type, key))
		err = operand_read(operand, container_key_type(task, type), key);
	selection->index = operand->slot;
	return err;
}

/* The address is NULL for a missing key. */
static int select_entry(struct klo_task *task, const struct klo_type *type,
			const struct node *container, struct klo_value key,
			struct selection *selection)
{
	const struct container_ops *ops = container_ops(type);

	selection->type = container_value_type(type);
	if (is_found_as_text(type, key))
		selection->address =
			ops->find_text(task, container, (const char *)key.bits, value_detail(key));
	else
		selection->address = ops->find(task, container, selection->index);
	if (!selection->address && form_has(type->form, CONTAINER_SEQUENCE))
		return container_fail_missing(task, container, selection->index);
	return 0;
}

/* Never collects. */
static int select_any(struct klo_task *task, const struct klo_type *type, u64 container,
		      struct klo_value key, struct selection *selection)
{
	if (type_container(type))
		return select_entry(task, type, (const struct node *)container, key, selection);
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

/* Gives the cell's content, with a share that @snapshot then owns; or else the container itself. */
static int find_whole(struct klo_task *task, struct klo_value container,
		      const struct access *access, struct operand *snapshot)
{
	int err;

	snapshot->slot = container.bits;
	if (!access->cell)
		return 0;
	err = cell_get(task, access->cell, &snapshot->slot);
	if (!err && kind_is_counted(access->type->kind))
		snapshot->made = (void *)snapshot->slot;
	return err;
}

/* Reads through a cell, and gives C what it finds there, which is of @type. */
static int give_part(struct klo_task *task, struct klo_cell *cell, const struct cell_path *path,
		     const struct klo_type *type, struct klo_value *value)
{
	const struct builtin_result found = path_read(task, cell, path);

	if (found.status == BUILTIN_NULL)
		return api_fail_lightly(task, ERROR_NOT_FOUND, NO_SUCH_KEY);
	return found.status ? task_errno(task) : value_give(task, type, found.value, value);
}

/* @selection has what read_key() gave. */
static int get_in_cell(struct klo_task *task, const struct access *access, struct klo_value key,
		       struct selection *selection, struct klo_value *value)
{
	const struct klo_type *type = access->type;
	struct cell_path path = { .keys = &selection->index, .steps = 1, .query = QUERY_VALUE };
	int err = 0;

	if (type->form == TYPE_STRUCT) {
		err = find_member(task, type, type->variants, key, &selection->index);
	} else if (type->form == TYPE_ARRAY) {
		err = check_index(task, key);
		selection->index = key.bits;
	} else if (form_has(type->form, CONTAINER_KEYED)) {
		path = (struct cell_path){ .keys = path.keys, .query = BUILTIN_CONTAINER_GET };
		if (is_found_as_text(type, key)) {
			path.text = (const char *)key.bits ?: "";
			path.length = value_detail(key);
		}
	}
	return err   ?:
		       give_part(task, access->cell, &path, path_step_type(type, selection->index),
				 value);
}

static bool has_parts(const struct klo_type *type)
{
	return type_container(type) || type->form == TYPE_ARRAY || type->form == TYPE_STRUCT;
}

int container_part_type(struct klo_task *task, struct klo_value cell, struct klo_value key,
			const struct klo_type **type)
{
	const struct klo_type *whole = cell_content_type(task, klo__cell_of(cell));
	u64 index = 0;

	*type = NULL;
	if (!has_parts(whole))
		return fail_not_a(task, "an array, a map or a struct", whole);
	if (whole->form == TYPE_STRUCT && find_member(task, whole, whole->variants, key, &index))
		return task_errno(task);
	*type = path_step_type(whole, index);
	return 0;
}

static int get(struct klo_task *task, struct klo_value container, struct klo_value key,
	       struct klo_value *value)
{
	struct selection selection = { 0 };
	struct access access;
	OPERAND(task, sought);
	OPERAND(task, whole);
	u64 slot;
	int err = access_find(task, container, NULL, &access) ?:
			  read_key(task, access.type, key, &sought, &selection);

	if (err)
		return err;
	if (access.cell && has_parts(access.type))
		return get_in_cell(task, &access, key, &selection, value);
	err = find_whole(task, container, &access, &whole) ?:
		      select_any(task, access.type, whole.slot, key, &selection);
	if (err)
		return err;
	if (!selection.address)
		return api_fail_lightly(task, ERROR_NOT_FOUND, NO_SUCH_KEY);
	if (selection.is_in_line)
		return value_give_new(task, selection.type,
				      solid_copy(task, selection.type, selection.address), value);
	slot = selection_load(&selection);
	value_retain(selection.type->kind, slot);
	return value_give(task, selection.type, slot, value);
}

int container_get(struct klo_task *task, struct klo_value container, struct klo_value key,
		  struct klo_value *value)
{
	return API_CALL(task, get(task, container, key, value));
}

static bool starts_with_length(const struct klo_type *type)
{
	return type->kind == KLO_KIND_ARRAY || type->kind == KLO_KIND_STRING ||
	       type_container(type);
}

static int count_items(struct klo_task *task, struct klo_value container, s64 *length)
{
	struct builtin_result found;
	struct access access;
	OPERAND(task, whole);
	int err = access_find(task, container, NULL, &access);

	if (err)
		return err;
	if (access.cell && starts_with_length(access.type)) {
		found = path_read(task, access.cell,
				  &(struct cell_path){ .query = BUILTIN_LENGTH });
		*length = (s64)found.value;
		return (int)found.status;
	}
	err = find_whole(task, container, &access, &whole);
	if (err)
		return err;
	if (value_form(container) == KLO__TEXT)
		*length = (s64)value_detail(container);
	else if (starts_with_length(access.type))
		*length = *(const s64 *)whole.slot;
	else if (access.type->kind == KLO_KIND_CHANNEL)
		*length = (s64)channel_length((const struct channel *)whole.slot);
	else if (is_record(access.type) && whole.slot)
		*length = record_length(access.type, (const void *)whole.slot);
	else
		err = fail_not_a(task, "something with a length", access.type);
	return err;
}

int64_t klo_length(struct klo_task *task, struct klo_value container)
{
	s64 length = 0;
	int err = API_CALL(task, count_items(task, container, &length));

	return err ? err : length;
}

static int take_snapshot(struct klo_task *task, struct klo_value container, const struct need *need,
			 struct operand *snapshot)
{
	struct access access;
	int err = access_find(task, container, need, &access);

	if (err)
		return err;
	if (!access.cell)
		return operand_own(snapshot, access.type, container);
	return find_whole(task, container, &access, snapshot);
}

int container_snapshot(struct klo_task *task, struct klo_value container, struct operand *snapshot)
{
	return take_snapshot(task, container, &a_container, snapshot);
}

static int list_column(struct klo_task *task, struct klo_value map, bool of_keys,
		       struct klo_value *column)
{
	const struct klo_type *type;
	OPERAND(task, snapshot);
	const int err = take_snapshot(task, map, &a_map, &snapshot);

	if (err)
		return err;
	type = type_array(task, type_member(object_type(task, snapshot.made), !of_keys));
	if (!type)
		return task_errno(task);
	return value_give_new(task, type,
			      cursor_gather(task, type, snapshot.made, CURSOR_WHOLE, of_keys),
			      column);
}

int klo_keys(struct klo_task *task, struct klo_value map, struct klo_value *keys)
{
	return API_MAKE(task, keys, list_column(task, map, true, keys));
}

int klo_values(struct klo_task *task, struct klo_value map, struct klo_value *values)
{
	return API_MAKE(task, values, list_column(task, map, false, values));
}

/* Runs one of the built-ins that give a sorted map's key. They neither fail nor collect. */
static __always_inline int find_key(struct klo_task *task, struct klo_value map, enum builtin query,
				    builtin_fn *find, const struct klo_value *near,
				    struct klo_value *key)
{
	struct builtin_result found;
	struct access access;
	OPERAND(task, sought);
	int err = access_find(task, map, &with_order, &access);

	if (!err && near)
		err = operand_read(&sought, type_member(access.type, 0), *near);
	if (err)
		return err;
	if (access.cell)
		return give_part(task, access.cell,
				 &(struct cell_path){
					 .keys = &sought.slot, .query = query, .function = find },
				 type_member(access.type, 0), key);
	found = find(task, access.type, map.bits, sought.slot, 0);
	if (found.status)
		return api_fail_lightly(task, ERROR_NOT_FOUND, NO_SUCH_KEY);
	return value_give(task, type_member(access.type, 0), found.value, key);
}

int klo_first_key(struct klo_task *task, struct klo_value map, struct klo_value *key)
{
	return API_CALL(task, find_key(task, map, BUILTIN_CONTAINER_FIRST_KEY,
				       builtin_container_first_key, NULL, key));
}

int klo_last_key(struct klo_task *task, struct klo_value map, struct klo_value *key)
{
	return API_CALL(task, find_key(task, map, BUILTIN_CONTAINER_LAST_KEY,
				       builtin_container_last_key, NULL, key));
}

int klo_floor_key(struct klo_task *task, struct klo_value map, struct klo_value limit,
		  struct klo_value *key)
{
	return API_CALL(task, find_key(task, map, BUILTIN_CONTAINER_FLOOR_KEY,
				       builtin_container_floor_key, &limit, key));
}

int klo_ceiling_key(struct klo_task *task, struct klo_value map, struct klo_value limit,
		    struct klo_value *key)
{
	return API_CALL(task, find_key(task, map, BUILTIN_CONTAINER_CEILING_KEY,
				       builtin_container_ceiling_key, &limit, key));
}

/* A change to a cell's content needs a block. One that fails changes nothing, so any will do. */
static __always_inline int change_begin(struct klo_task *task, const struct klo_value *container,
					const struct need *need, struct access *access)
{
	int err = api_need(task, container, "the container") ?:
			  access_find(task, *container, need, access);

	if (err)
		return err;
	if (access->cell) {
		access->has_block = !block_depth(task);
		err = access->has_block ? block_begin_one(task, access->cell) :
					  block_join(task, access->cell);
		if (unlikely(err))
			return err;
		cell_will_change(access->cell);
		access->place.slot = (u64 *)&access->cell->value;
		access->place.owner = access->cell;
		access->place.mode = place_mode_under(access->cell);
		return 0;
	}
	if (!kind_is_counted(access->type->kind))
		return fail_not_a(task, "an array, a map, a struct or a variant", access->type);
	access->root = value_root(task, *container);
	if (!access->root)
		return -EINVAL;
	access->place = place_of_local(&access->root->slot);
	if (object_count((void *)container->bits) <= 0)
		access->place.mode = PLACE_SHARED;
	return 0;
}

/* Reads a value that is about to be stored. Its own share keeps it from changing meanwhile. */
static __always_inline int change_read(struct klo_task *task, struct access *access,
				       struct operand *operand, const struct klo_type *type,
				       struct klo_value value)
{
	int err = access->cell ? operand_read(operand, type, value) :
				 operand_own(operand, type, value);

	/* A container that takes in a job or a handle is its task's alone from then on. */
	if (!err && access->place.mode == PLACE_SHARED &&
	    !value_try_transfer(task, type->kind, operand->slot))
		access->place.mode = PLACE_PLAIN;
	return err;
}

static __always_inline int change_end(struct klo_task *task, const struct access *access,
				      struct klo_value *container, int err)
{
	if (!access->cell)
		value_stamp(task, access->root, container);
	else if (access->has_block && unlikely(err))
		block_unwind(task, 0);
	else if (access->has_block)
		block_commit(task);
	return err;
}

static __always_inline int store_selected(struct klo_task *task, struct access *access,
					  struct klo_value key, const struct selection *selection,
					  struct klo_value value)
{
	OPERAND(task, stored);
	OPERAND(task, new_key);
	int err = change_read(task, access, &stored, selection->type, value);
	struct place place = access->place;

	if (err)
		return err;
	if (type_container(access->type))
		return change_read(task, access, &new_key, container_key_type(task, access->type), key) ?:
			       container_ops(access->type)
				       ->insert(task, &access->place, new_key.slot, stored.slot);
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
static __always_inline int update(struct klo_task *task, struct klo_value *container,
				  struct klo_value key, struct klo_value value, s64 *amount)
{
	struct selection selection = { 0 };
	struct access access;
	OPERAND(task, sought);
	int err = change_begin(task, container, NULL, &access);

	if (err)
		return err;
	if (!amount && type_container(access.type))
		selection.type = container_value_type(access.type);
	else
		err = read_key(task, access.type, key, &sought, &selection) ?:
			      select_any(task, access.type, *access.place.slot, key, &selection);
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

static __always_inline int push_value(struct klo_task *task, struct access *access,
				      struct klo_value value, bool at_front)
{
	const struct klo_type *element = type_member(access->type, 0);
	OPERAND(task, stored);
	const int err = change_read(task, access, &stored, element, value);

	if (err)
		return err;
	if (access->type->form == TYPE_ARRAY)
		return array_push(task, &access->place, access->type->variants->members->kind,
				  stored.slot);
	return container_ops(access->type)->push(task, &access->place, stored.slot, at_front);
}

static __always_inline int push(struct klo_task *task, struct klo_value *container,
				struct klo_value value, bool at_front)
{
	struct access access;

	return change_begin(task, container, at_front ? &with_a_front : &with_an_end, &access) ?:
		       change_end(task, &access, container,
				  push_value(task, &access, value, at_front));
}

int container_push(struct klo_task *task, struct klo_value *array, struct klo_value value)
{
	return API_CALL(task, push(task, array, value, false));
}

int klo_push_front(struct klo_task *task, struct klo_value *deque, struct klo_value value)
{
	return API_CALL(task, push(task, deque, value, true));
}

static int put_value(struct klo_task *task, struct access *access, struct klo_value key,
		     struct klo_value value, u64 ttl_ns)
{
	OPERAND(task, stored);
	OPERAND(task, new_key);
	const int err =
		change_read(task, access, &stored, type_member(access->type, 1), value) ?:
			change_read(task, access, &new_key, type_member(access->type, 0), key);

	return err ?: container_put(task, &access->place, new_key.slot, stored.slot, ttl_ns);
}

int klo_put(struct klo_task *task, struct klo_value *cache, struct klo_value key,
	    struct klo_value value, uint64_t ttl_ns)
{
	struct access access;

	return API_CALL(task, change_begin(task, cache, &with_expiry, &access) ?:
				      change_end(task, &access, cache,
						 put_value(task, &access, key, value, ttl_ns)));
}

int klo_clear(struct klo_task *task, struct klo_value *container)
{
	struct access access;

	return API_CALL(task, change_begin(task, container, &a_container, &access) ?:
				      change_end(task, &access, container,
						 container_clear(task, &access.place)));
}

/* Runs a built-in that takes a value out: by @key, or else from one end. */
static __always_inline int take_value(struct klo_task *task, const struct access *access,
				      builtin_fn *take_out, const struct klo_value *key,
				      struct klo_value *value)
{
	const struct klo_type *type = container_value_type(access->type);
	struct builtin_result taken;
	OPERAND(task, operand);
	int err = key ? operand_read(&operand, type_member(access->type, 0), *key) : 0;

	if (err || (err = value_expect(task, type)))
		return err;
	if (access->type->form == TYPE_ARRAY)
		take_out = builtin_array_pop;
	taken = take_out(task, access->type, (u64)&access->place, operand.slot, 0);
	if (taken.status == BUILTIN_NULL)
		return api_fail_lightly(task, ERROR_NOT_FOUND,
					key				 ? NO_SUCH_KEY :
					access->type->form == TYPE_ARRAY ? "the array is empty" :
									   "the deque is empty");
	return (int)taken.status ?: value_give(task, type, taken.value, value);
}

static __always_inline int take(struct klo_task *task, struct klo_value *container,
				const struct need *need, builtin_fn *take_out,
				const struct klo_value *key, struct klo_value *value)
{
	struct access access;

	return change_begin(task, container, need, &access) ?:
							      change_end(task, &access, container,
									 take_value(task, &access, take_out, key, value));
}

int klo_delete(struct klo_task *task, struct klo_value *map, struct klo_value key,
	       struct klo_value *value)
{
	return API_CALL(task, take(task, map, &with_keys, builtin_container_remove, &key, value));
}

int container_pop(struct klo_task *task, struct klo_value *array, struct klo_value *value)
{
	return API_CALL(task, take(task, array, &with_an_end, builtin_container_pop, NULL, value));
}

int klo_pop_front(struct klo_task *task, struct klo_value *deque, struct klo_value *value)
{
	return API_CALL(task,
			take(task, deque, &with_a_front, builtin_container_pop_front, NULL, value));
}

static int make(struct klo_task *task, const struct klo_type *type, const struct need *need,
		u64 max_bytes, struct klo_value *container)
{
	const struct klo_type *content;
	OPERAND(task, fresh);
	int err = type_expect(task, type, ANY_KIND);

	if (err)
		return err;
	content = type->form == TYPE_CELL ? type_member(type, 0) : type;
	err = check_need(task, need, content);
	if (err)
		return err;
	if (form_has(content->form, CONTAINER_EVICTS) != !!max_bytes || max_bytes > INT64_MAX)
		return task_fail(task, ERROR_INVALID, "a %s cannot have a size of %lu bytes",
				 type_container(content)->name, max_bytes);
	fresh.made = container_ops(content)->create(task, content, max_bytes);
	fresh.slot = (u64)fresh.made;
	if (content == type)
		return value_give_new(task, type, operand_take(&fresh), container);
	return fresh.made ? cell_give_new(task, type, &fresh, container) : task_errno(task);
}

int klo_container_new(struct klo_task *task, const struct klo_type *type, size_t max_bytes,
		      struct klo_value *container)
{
	return API_MAKE(task, container, make(task, type, &a_container, max_bytes, container));
}

int klo_map_new(struct klo_task *task, const struct klo_type *type, struct klo_value *map)
{
	return API_MAKE(task, map, make(task, type, &a_map, 0, map));
}
