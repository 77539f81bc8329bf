// SPDX-License-Identifier: MIT
/* Plain structs, which C and scripts lay out alike. */
#include "api/value.h"
#include "sync/read.h"
#include "value/read/path.h"
#include "value/record.h"

/* Names the first field that is in the way, if there is one. */
static __cold int fail_not_plain(struct klo_task *task, const struct klo_type *type)
{
	for (u32 i = 0; type->form == TYPE_STRUCT && i < type->variants->member_count; i++) {
		const struct type_member *field = &type->variants->members[i];

		if (!field->type->is_plain)
			return task_fail(task, ERROR_TYPE_MISMATCH,
					 "%s is no plain struct, since its field `%s` is a %s",
					 type->name, field->name, field->type->name);
	}
	return task_fail(task, ERROR_TYPE_MISMATCH, "%s is no plain struct", type->name);
}

int plain_check(struct klo_task *task, const struct klo_type *type, size_t size)
{
	if (unlikely(!type->is_plain || !type_is_solid(type)))
		return fail_not_plain(task, type);
	if (unlikely(size != type->size))
		return task_fail(task, ERROR_TYPE_MISMATCH, "a %s has %u bytes, not %zu",
				 type->name, type->size, size);
	return 0;
}

static int make_plain(struct klo_task *task, const struct klo_type *type, size_t size,
		      struct klo_value *value, void **data)
{
	const int err = type_expect(task, type, ANY_KIND)			  ?:
				api_need(task, data, "the place for its address") ?:
				plain_check(task, type, size)			  ?:
				value_give_new(task, type, record_new(task, type, 0), value);

	if (likely(!err))
		*data = (void *)value->bits;
	return err;
}

int klo_plain_new(struct klo_task *task, const struct klo_type *type, size_t size,
		  struct klo_value *value, void **data)
{
	return API_MAKE(task, value, make_plain(task, type, size, value, data));
}

/* One attempt, for which the task stays parked. */
static bool read_at_once(struct klo_task *task, struct klo_value value, void *bytes, size_t size)
{
	struct klo_cell *cell = klo__cell_of(value);
	struct read read;
	bool is_done = klo__cell_is_free_to_use(task, value) && read_begin(task, cell, &read) &&
		       !read_bytes(&read, bytes, (const void *)load_relaxed(&cell->value), size);

	read_end(task);
	return is_done;
}

int klo_plain_read(struct klo_task *task, struct klo_value value, void *bytes, size_t size)
{
	const bool is_cell = klo_kind(value) == KLO_KIND_CELL;
	int err = api_check(task) ?: api_need(task, bytes, "the place for the struct");
	const struct klo_type *type;
	void *object;

	if (unlikely(err))
		return err;
	object = value_object(task, value, is_cell ? KLO_KIND_CELL : KLO_KIND_STRUCT);
	if (unlikely(!object))
		return task_errno(task);
	type = object_type(task, object);
	err = plain_check(task, is_cell ? type_member(type, 0) : type, size);
	if (unlikely(err))
		return err;
	if (!is_cell)
		memcpy(bytes, object, size);
	else if (!read_at_once(task, value, bytes, size))
		return API_CALL(task, path_read_bytes(task, object, bytes));
	return 0;
}

static int check_described(struct klo_task *task, const struct klo_type *type, const void *place)
{
	return api_check(task)				 ?:
		       type_expect(task, type, ANY_KIND) ?:
		       api_need_place(task, place)	 ?:
		       (type->is_plain ? 0 : fail_not_plain(task, type));
}

int klo_type_layout(struct klo_task *task, const struct klo_type *type, struct klo_layout *layout)
{
	const int err = check_described(task, type, layout);

	if (err)
		return err;
	*layout = (struct klo_layout){ type->size, type->alignment, .kind = type->kind };
	if (type->form == TYPE_STRUCT)
		layout->count = type->variants->member_count;
	if (type->form == TYPE_FIXED) {
		layout->count = type->extent;
		layout->element = type_member(type, 0);
		type_pin(layout->element);
	}
	return 0;
}

int klo_type_field(struct klo_task *task, const struct klo_type *type, size_t index,
		   struct klo_field *field)
{
	const int err = check_described(task, type, field);
	const struct type_member *member;

	if (err)
		return err;
	if (type->form != TYPE_STRUCT)
		return task_fail(task, ERROR_TYPE_MISMATCH, "%s has no fields", type->name);
	if (index >= type->variants->member_count)
		return task_fail_index(task, (s64)index, type->variants->member_count);
	member = &type->variants->members[index];
	type_pin(member->type);
	*field = (struct klo_field){ member->name, member->type, member->offset };
	return 0;
}
