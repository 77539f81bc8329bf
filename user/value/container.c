// SPDX-License-Identifier: MIT
/* What all containers do alike, and the built-ins on them. */
#include "value/container.h"

#include "base/clock.h"
#include "value/builtin.h"
#include "value/format.h"
#include "value/string.h"

const struct container_ops *const container_ops_by_form[TYPE_FORMS] = {
#define CONTAINER(id, name, example, traits) [TYPE_##id] = &name##_ops,
#include "heap/container_list.h"
#undef CONTAINER
};

const struct klo_type *container_key_type(const struct klo_task *task, const struct klo_type *type)
{
	return form_has(type->form, CONTAINER_KEYED) ? type_member(type, 0) :
						       type_primitive(task, KLO_KIND_INT64);
}

int container_fail_missing(struct klo_task *task, const struct node *container, u64 key)
{
	return container_fail_key(task, object_type(task, container), container->length, key);
}

int container_fail_key(struct klo_task *task, const struct klo_type *type, u64 length, u64 key)
{
	struct text text;
	int err;

	if (form_has(type->form, CONTAINER_SEQUENCE))
		return task_fail_index(task, (s64)key, length);
	text_init(&text);
	err = text_add_quoted(task, &text, type_member(type, 0), key) ?:
		      task_fail(task, ERROR_NOT_FOUND, "the map has no key %.*s",
				(int)min(text.length, (size_t)INT32_MAX), text.bytes);
	text_free(&text);
	return err;
}

int container_add_item(struct klo_task *task, const struct place *place, const struct item *item)
{
	const struct container_ops *ops = container_ops_of(task, place_object(place));

	if (ops->put)
		return ops->put(task, place, item);
	if (ops->push)
		return ops->push(task, place, item->value, false);
	return ops->insert(task, place, item->key, item->value);
}

int container_clear(struct klo_task *task, const struct place *place)
{
	const struct node *old = place_object(place);
	const struct klo_type *type = object_type(task, old);
	const struct container_ops *ops = container_ops(type);
	struct node *fresh;

	if (!old->length)
		return 0;
	fresh = ops->create(task, type, ops->max_bytes ? ops->max_bytes(old) : 0);
	return likely(fresh) ? place_move(task, place, type->kind, (u64)fresh) : -ENOMEM;
}

int container_put(struct klo_task *task, const struct place *place, u64 key, u64 value, u64 ttl_ns)
{
	struct item item = { key, value, 0 };

	if (ttl_ns < INT64_MAX)
		item.expiry = stamp_now() + ttl_ns;
	return container_ops_of(task, place_object(place))->put(task, place, &item);
}

/* A null comes with the value 0. */
static struct builtin_result result_taken(int status, const u64 *value)
{
	return (struct builtin_result){ status ? 0 : *value, status };
}

static_assert(CONTAINER_MISSING == BUILTIN_NULL, "what finds nothing to take gives null");

DEFINE_BUILTIN(builtin_container_new)
{
	return result_object(container_ops(type)->create(task, type, 0));
}

DEFINE_BUILTIN(builtin_container_bounded)
{
	if (unlikely((s64)a <= 0))
		return result_status(task_fail(task, ERROR_OUT_OF_RANGE,
					       "a %s needs a size above 0 bytes, not %ld",
					       type_container(type)->name, (s64)a));
	return result_object(container_ops(type)->create(task, type, a));
}

DEFINE_BUILTIN(builtin_container_has)
{
	return result_value(!!container_ops(type)->find(task, (const struct node *)a, b));
}

DEFINE_BUILTIN(builtin_container_get)
{
	const u64 *slot = container_ops(type)->find(task, (const struct node *)a, b);

	if (!slot)
		return result_status(BUILTIN_NULL);
	value_retain(container_value_type(type)->kind, *slot);
	return result_value(*slot);
}

DEFINE_BUILTIN(builtin_container_insert)
{
	return result_status(container_ops(type)->insert(task, (const struct place *)a, b, c));
}

DEFINE_BUILTIN(builtin_container_ensure)
{
	const struct place *place = (const struct place *)a;
	const struct container_ops *ops = container_ops(type);

	if (ops->find(task, place_object(place), b))
		return result_status(0);
	return result_status(ops->insert(task, place, b, c));
}

DEFINE_BUILTIN(builtin_container_remove)
{
	return result_taken(container_ops(type)->remove(task, (const struct place *)a, b, &c), &c);
}

DEFINE_BUILTIN(builtin_container_clear)
{
	return result_status(container_clear(task, (const struct place *)a));
}

DEFINE_BUILTIN(builtin_container_put)
{
	const u64 *key_and_ttl = (const u64 *)b;
	u64 ttl_ns;

	if (unlikely((s64)key_and_ttl[1] < 0))
		return result_status(task_fail(task, ERROR_OUT_OF_RANGE,
					       "an entry cannot live for %ld ms",
					       (s64)key_and_ttl[1]));
	if (__builtin_mul_overflow(key_and_ttl[1], NS_PER_MS, &ttl_ns))
		ttl_ns = UINT64_MAX;
	return result_status(
		container_put(task, (const struct place *)a, key_and_ttl[0], c, ttl_ns));
}

DEFINE_BUILTIN(builtin_container_push)
{
	return result_status(container_ops(type)->push(task, (const struct place *)a, b, false));
}

DEFINE_BUILTIN(builtin_container_push_front)
{
	return result_status(container_ops(type)->push(task, (const struct place *)a, b, true));
}

DEFINE_BUILTIN(builtin_container_pop)
{
	return result_taken(container_ops(type)->pop(task, (const struct place *)a, &c, false), &c);
}

DEFINE_BUILTIN(builtin_container_pop_front)
{
	return result_taken(container_ops(type)->pop(task, (const struct place *)a, &c, true), &c);
}

/* A walk from the position @start to @stop, which goes backward if that is lower. */
static struct cursor cursor_between(u64 start, u64 stop)
{
	return (struct cursor){ .from = min(start, stop),
				.to = max(start, stop),
				.backward = start > stop };
}

static struct builtin_result first_key(struct klo_task *task, u64 container, u64 start, u64 stop)
{
	const struct node *root = (const struct node *)container;
	struct cursor cursor = cursor_between(start, stop);
	struct item item;

	if (!cursor_next(task, root, &cursor, &item))
		return result_status(BUILTIN_NULL);
	value_retain(root->key_kind, item.key);
	return result_value(item.key);
}

/* The best price of an order book, so it takes the shortest way. */
static __always_inline struct builtin_result edge_key(struct klo_task *task, u64 container,
						      bool last)
{
	const struct node *root = (const struct node *)container;
	const u64 *entry = node_edge_entry(root, last);
	u64 key;

	if (unlikely(!entry))
		return first_key(task, container, last ? POSITION_END : 0, last ? 0 : POSITION_END);
	key = entry_key(root, entry);
	value_retain(root->key_kind, key);
	return result_value(key);
}

DEFINE_BUILTIN(builtin_container_first_key)
{
	return edge_key(task, a, false);
}

DEFINE_BUILTIN(builtin_container_last_key)
{
	return edge_key(task, a, true);
}

DEFINE_BUILTIN(builtin_container_floor_key)
{
	return first_key(task, a, container_ops(type)->position(task, (void *)a, b, true), 0);
}

DEFINE_BUILTIN(builtin_container_ceiling_key)
{
	return first_key(task, a, container_ops(type)->position(task, (void *)a, b, false),
			 POSITION_END);
}

DEFINE_BUILTIN(builtin_container_position)
{
	return result_value(container_ops(type)->position(task, (const struct node *)a, b, false));
}

DEFINE_BUILTIN(builtin_container_edge)
{
	return result_value(cursor_edge(task, (const struct node *)a, cursor_between(b, c)));
}

DEFINE_BUILTIN(builtin_container_keys_between)
{
	return result_object(cursor_gather(task, type, (void *)a, cursor_between(b, c), true));
}

DEFINE_BUILTIN(builtin_container_values_between)
{
	return result_object(cursor_gather(task, type, (void *)a, cursor_between(b, c), false));
}

DEFINE_BUILTIN(builtin_container_keys)
{
	return result_object(cursor_gather(task, type, (void *)a, CURSOR_WHOLE, true));
}

DEFINE_BUILTIN(builtin_container_values)
{
	return result_object(cursor_gather(task, type, (void *)a, CURSOR_WHOLE, false));
}
