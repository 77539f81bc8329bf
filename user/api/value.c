// SPDX-License-Identifier: MIT
#include "api/value.h"
#include "heap/alloc.h"
#include "heap/transfer.h"
#include "run/code.h"
#include "sync/cell.h"
#include "value/string.h"
#include "value/walk.h"

#define SERIAL_MASK (BIT(KLO__ROOT_SHIFT - KLO__DETAIL_SHIFT) - 1)
#define CHAR_MAX_VALUE 0x10ffff
#define IS_SURROGATE(character) (((character) & ~0x7ffUL) == 0xd800)

/* A root's user has the word of its type field. */
static u64 *stamp_of(struct root *root)
{
	return (u64 *)&root->type;
}

static u64 stamp_for(const struct klo_task *task, struct klo_value value, bool for_any_thread)
{
	u64 identity = (u64)task->id.generation << 32 | task->id.slot;

	return value.bits ^ value.ticket ^ klo__thread.cookie ^
	       (for_any_thread ? 0 : identity * API_SCATTER);
}

void value_stamp(struct klo_task *task, struct root *root, struct klo_value *value)
{
	bool is_shared = object_count((void *)root->slot) <= 0;

	value->bits = root->slot;
	store_relaxed(stamp_of(root), stamp_for(task, *value, is_shared));
}

static __cold void fail_root(struct klo_task *task, struct klo_value value)
{
	if (value_form(value) != KLO__HELD)
		task_fail(task, ERROR_INVALID,
			  "this %s is not the caller's own; klo_hold() takes a share",
			  kind_name(klo_kind(value)));
	else
		task_fail(
			task, ERROR_INVALID,
			"this %s was released, sent or changed, or belongs to another process, run or task",
			kind_name(klo_kind(value)));
}

static struct root *root_of(struct klo_value value)
{
	return container_of(klo__thread.heap + (value.ticket >> KLO__ROOT_SHIFT), struct root,
			    type);
}

/* The heap may have grown since the thread last looked, in which case only a fast path has failed. */
static bool is_in_heap(const struct klo_task *task, u64 index)
{
	if (unlikely(index >= klo__thread.heap_words))
		klo__thread.heap_words = heap_extent(task->heap) / sizeof(u64);
	return index && index < klo__thread.heap_words;
}

struct klo_value value_of_ticket(const struct klo_task *task, u64 ticket)
{
	struct klo_value value = { 0, ticket };
	const u64 index = ticket >> KLO__ROOT_SHIFT;

	if (is_in_heap(task, index))
		value.bits = load_relaxed(&root_of(value)->slot);
	return value;
}

bool value_is_good(const struct klo_task *task, struct klo_value value)
{
	u64 index = value.ticket >> KLO__ROOT_SHIFT, stamp;

	if (unlikely(value_form(value) != KLO__HELD || !is_in_heap(task, index)))
		return false;
	stamp = load_relaxed(stamp_of(root_of(value)));
	return likely(stamp == stamp_for(task, value, true)) ||
	       stamp == stamp_for(task, value, false);
}

inline struct root *value_root(struct klo_task *task, struct klo_value value)
{
	if (likely(value_is_good(task, value)))
		return root_of(value);
	fail_root(task, value);
	return NULL;
}

const struct klo_type *object_value_type(struct klo_task *task, const void *object)
{
	const struct klo_type *type = object_type(task, object);

	if (type->kind == KLO_KIND_CLOSURE)
		return code_function(task, ((const struct closure *)object)->code)->signature;
	return type;
}

const struct klo_type *value_type(struct klo_task *task, struct klo_value value)
{
	u8 kind = klo_kind(value);

	if (value_form(value) == KLO__HELD && !value_root(task, value))
		return NULL;
	if (value_form(value) == KLO__HELD || value_form(value) == KLO__LENT)
		return object_value_type(task, (const void *)value.bits);
	if (value_form(value) == KLO__TEXT && !value_is_text(value)) {
		api_need(task, NULL, "the text");
		return NULL;
	}
	if (kind == KLO_KIND_ENUM && value_detail(value))
		return task->types[(u16)value_detail(value)];
	if (value_form(value) == KLO__TEXT ? kind == KLO_KIND_STRING : !kind_is_counted(kind)) {
		const struct klo_type *type = type_primitive(task, kind);

		if (type)
			return type;
	}
	if (value_is_c_struct(value)) {
		task_fail(task, ERROR_INVALID,
			  "klo_plain() has no type, and this call wants none; use klo_plain_new()");
		return NULL;
	}
	task_fail(task, ERROR_INVALID, "bare bits of the kind %s (%u) are no value",
		  kind_name(kind), kind);
	return NULL;
}

int value_fail_type(struct klo_task *task, const char *wanted, struct klo_value found)
{
	const struct klo_type *type = value_type(task, found);

	if (!type)
		return task_errno(task);
	return task_fail(task, ERROR_TYPE_MISMATCH, "expected %s, found %s", wanted,
			 type->kind == KLO_KIND_NULL ? "null" : type->name);
}

int value_fail_mismatch(struct klo_task *task, const struct klo_type *wanted,
			struct klo_value found)
{
	const struct klo_type *type = value_type(task, found);

	if (!type || type->kind == KLO_KIND_NULL)
		return value_fail_type(task, wanted->name, found);
	return task_fail_mismatch(task, wanted, type, "expected %s, found %s", wanted->name,
				  type->name);
}

void *value_object_slow(struct klo_task *task, struct klo_value value, u8 kind)
{
	if (klo_kind(value) == kind && value_form(value) == KLO__HELD)
		return value_root(task, value) ? (void *)value.bits : NULL;
	value_fail_type(task, kind_name(kind), value);
	return NULL;
}

int type_expect(struct klo_task *task, const struct klo_type *type, u8 kind)
{
	if (!type && task->error.code != ERROR_NONE)
		return task_errno(task);
	if (!type || type == KLO_ANY_TYPE)
		return task_fail(task, ERROR_INVALID, "the call needs a type");
	if ((uintptr_t)type - (uintptr_t)klo__thread.heap >= klo__thread.heap_words * sizeof(u64))
		return task_fail(task, ERROR_INVALID, "the type belongs to another run");
	if (kind != ANY_KIND && type->kind != kind)
		return task_fail(task, ERROR_TYPE_MISMATCH, "%s is no %s type", type->name,
				 kind_name(kind));
	return 0;
}

static bool scalar_is_valid(const struct klo_type *type, u64 bits)
{
	switch (type->kind) {
	case KLO_KIND_BOOL:
		return bits <= 1;
	case KLO_KIND_CHAR:
		return bits <= CHAR_MAX_VALUE && !IS_SURROGATE(bits);
	case KLO_KIND_ENUM:
		return bits < type->variant_count;
	case KLO_KIND_NULL:
		return !bits;
	default:
		return bits == (u64)slot_to_int(type->kind, slot_from_int(type->kind, (s64)bits));
	}
}

static int import_text(struct klo_task *task, struct klo_value value, u64 *slot)
{
	const char *bytes = (const char *)value.bits;
	size_t length = value_detail(value), valid = utf8_valid_prefix(bytes, length);

	if (valid < length)
		return task_fail(task, ERROR_INVALID,
				 "the text is not UTF-8 at byte %zu; a [u8] holds any bytes",
				 valid);
	*slot = (u64)string_new(task, bytes, length);
	return *slot ? VALUE_MADE : task_errno(task);
}

static int import_c_struct(struct klo_task *task, const struct klo_type *type,
			   struct klo_value value, u64 *slot)
{
	const int err = api_need(task, (const void *)value.bits, "the struct") ?:
				plain_check(task, type, value_detail(value));

	if (unlikely(err))
		return err;
	*slot = (u64)solid_copy(task, type, (const void *)value.bits);
	return *slot ? VALUE_MADE : task_errno(task);
}

static int import_exact(struct klo_task *task, const struct klo_type *type, struct klo_value value,
			u64 *slot)
{
	/* An enum that came off the context has lost its type. */
	bool is_bare_enum = value.ticket == KLO_KIND_ENUM && type->kind == KLO_KIND_ENUM;

	if (value_is_c_struct(value))
		return import_c_struct(task, type, value, slot);
	if (!is_bare_enum && value_type(task, value) != type)
		return value_fail_mismatch(task, type, value);
	if (value_form(value) == KLO__TEXT)
		return import_text(task, value, slot);
	if (kind_is_counted(type->kind))
		*slot = value.bits;
	else if (scalar_is_valid(type, value.bits))
		*slot = slot_from_int(type->kind, (s64)value.bits);
	else
		return task_fail(task, ERROR_OUT_OF_RANGE, "%ld is out of range for %s",
				 (s64)value.bits, type->name);
	return 0;
}

/* Puts a box around a content that was imported with @status. */
static int import_box(struct klo_task *task, const struct klo_type *type, int status, u64 *slot)
{
	u8 kind = type_member(type, 0)->kind;
	void *content = kind_is_counted(kind) ? (void *)*slot : NULL;
	ROOT_GUARD(task, content);
	u64 *box;

	if (status != VALUE_MADE)
		object_retain(content);
	box = object_new(task, type, 0, sizeof(*box));
	if (!box) {
		object_release(task, content);
		return task_errno(task);
	}
	*box = *slot;
	*slot = (u64)box;
	return VALUE_MADE;
}

/* It recurses once for each ? of the type. */
int value_import_slow(struct klo_task *task, const struct klo_type *type, struct klo_value value,
		      u64 *slot)
{
	const struct klo_type *content;
	int status;

	if (type->form != TYPE_NULLABLE)
		return import_exact(task, type, value, slot);
	if (klo_kind(value) == KLO_KIND_NULL) {
		*slot = 0;
		return 0;
	}
	if (klo_kind(value) == type->kind && value_type(task, value) == type)
		return import_exact(task, type, value, slot);
	content = type_member(type, 0);
	status = value_import_slow(task, content, value, slot);
	if (status < 0 || !kind_needs_box(content->kind))
		return status;
	return import_box(task, type, status, slot);
}

int value_import_owned(struct klo_task *task, const struct klo_type *type, struct klo_value value,
		       u64 *slot)
{
	u64 imported;
	int status = value_import(task, type, value, &imported);

	if (unlikely(status < 0))
		return status;
	if (status != VALUE_MADE)
		value_retain(type->kind, imported);
	store_release(slot, imported); /* pairs with the collector's load, if it is in the heap */
	return 0;
}

int value_import_members(struct klo_task *task, const struct type_variant *variant,
			 const struct klo_value *values, void *members)
{
	for (u32 i = 0; i < variant->member_count; i++) {
		const struct type_member *member = &variant->members[i];
		u64 slot;
		int err = value_import_owned(task, member->type, values[i], &slot);

		if (unlikely(err) && *member->name)
			return task_fail(task, task->error.code, "%s: %s", member->name,
					 task->error.message);
		if (unlikely(err))
			return task_fail(task, task->error.code, "value %u: %s", i + 1,
					 task->error.message);
		part_fill(task, (struct part){ member, (char *)members + member->offset }, slot);
	}
	return 0;
}

/* C sees a T? as null or the T. A box around another nullable stays, so that the nulls differ. */
static const struct klo_type *unwrap(const struct klo_type *type, u64 *slot)
{
	if (type->form != TYPE_NULLABLE || !*slot || type_member(type, 0)->form == TYPE_NULLABLE)
		return type;
	*slot = nullable_content(type, *slot);
	return type_member(type, 0);
}

struct klo_value value_lend(const struct klo_type *type, u64 slot)
{
	if (type->form == TYPE_NULLABLE && !slot)
		return klo_null();
	type = unwrap(type, &slot);
	if (kind_is_counted(type->kind))
		return (struct klo_value){ slot, KLO__LENT | type->kind };
	if (type->kind == KLO_KIND_ENUM) {
		type_pin(type); /* C may keep such a value for ever, and never releases it. */
		return (struct klo_value){ slot, (u64)type->id << KLO__DETAIL_SHIFT | type->kind };
	}
	return klo_scalar(type->kind, slot_to_int(type->kind, slot));
}

bool value_try_transfer(struct klo_task *task, u8 kind, u64 slot)
{
	if (kind_table[kind].flags & KIND_LOCAL)
		return false;
	if (!kind_is_counted(kind) || !slot || object_count((void *)slot) <= 0 ||
	    likely(!object_transfer(task, (void *)slot)))
		return true;
	task_error_clear(task);
	return false;
}

int value_give_slow(struct klo_task *task, const struct klo_type *type, u64 slot,
		    struct klo_value *value)
{
	struct klo_value lent = value_lend(type, slot);
	void *object = value_form(lent) ? (void *)slot : NULL;
	struct root *root;

	if (!value || !object) {
		value_release(task, type->kind, slot);
		if (value)
			*value = lent;
		return 0;
	}
	root = root_new(task, klo_kind(lent), slot);
	if (unlikely(!root)) {
		object_release(task, object);
		return task_errno(task);
	}
	value->ticket = (u64)(stamp_of(root) - klo__thread.heap) << KLO__ROOT_SHIFT |
			(root->generation / 2 & SERIAL_MASK) << KLO__DETAIL_SHIFT | KLO__HELD |
			klo_kind(lent);
	value_try_transfer(task, klo_kind(lent), slot);
	value_stamp(task, root, value);
	return 0;
}

/* A root that has just been freed is the task's next. */
int value_expect_slow(struct klo_task *task)
{
	struct root *root = root_new(task, KLO_KIND_NULL, 0);

	if (unlikely(!root))
		return task_errno(task);
	root_take(task, root);
	return 0;
}

static inline bool has_no_share(struct klo_value value)
{
	return !value_form(value) || value_form(value) == KLO__TEXT;
}

inline int value_may_drop(struct klo_task *task, struct klo_value value)
{
	if (has_no_share(value))
		return 0;
	if (unlikely(!value_root(task, value)))
		return task_errno(task);
	/* A block counts on its caller to keep the cells that it names alive. */
	if (klo_kind(value) == KLO_KIND_CELL && sync_of(task)->block_state &&
	    (load_relaxed(&klo__cell_of(value)->holder) & ~CELL_LENT) == sync_of(task)->holder)
		return task_fail(task, ERROR_IN_LOCK,
				 "a cell cannot be released while a lock block holds it");
	return 0;
}

int value_drop(struct klo_task *task, struct klo_value value)
{
	const int err = value_may_drop(task, value);

	if (likely(!err && !has_no_share(value)))
		object_release(task, (void *)root_take(task, root_of(value)));
	return err;
}

int klo_release(struct klo_task *task, struct klo_value value)
{
	return value_form(value) ? API_CALL(task, value_drop(task, value)) : 0;
}

static int hold(struct klo_task *task, struct klo_value value, struct klo_value *held)
{
	const struct klo_type *type = value_type(task, value);
	u64 slot;

	if (!type)
		return task_errno(task);
	return value_import_owned(task, type, value, &slot) ?: value_give(task, type, slot, held);
}

int klo_hold(struct klo_task *task, struct klo_value value, struct klo_value *held)
{
	return API_MAKE(task, held, hold(task, value, held));
}

const struct klo_type *klo_type_of(struct klo_task *task, struct klo_value value)
{
	const struct klo_type *type = api_check(task) ? NULL : value_type(task, value);

	if (type)
		type_pin(type);
	return type;
}

int api_wait_failed(struct klo_task *task, int err, u64 timeout_ns)
{
	if (err == -EINTR)
		task_fail(task, ERROR_SYSTEM, "a signal handler interrupted the wait");
	if (err != -ETIMEDOUT)
		return err;
	if (!timeout_ns)
		return api_fail_lightly(task, ERROR_WOULD_BLOCK, "the call would have had to wait");
	return api_fail_lightly(task, ERROR_TIMED_OUT, "the time-out passed");
}
