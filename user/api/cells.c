// SPDX-License-Identifier: MIT
/* Cells and lock blocks. Each call first tries a path that leaves the task parked. */
#include <stdlib.h>

#include "api/cells.h"
#include "api/natives.h"
#include "heap/transfer.h"

#define CELLS_ON_STACK 16

int cell_give_new(struct klo_task *task, const struct klo_type *type, struct operand *content,
		  struct klo_value *cell)
{
	struct klo_cell *fresh;
	int err = value_transfer(task, type_member(type, 0)->kind, content->slot);

	if (err)
		return err;
	fresh = cell_new(task, type, content->slot);
	if (fresh)
		operand_take(content);
	return value_give_new(task, type, fresh, cell);
}

static int make_cell(struct klo_task *task, const struct klo_type *type, struct klo_value content,
		     struct klo_value *cell)
{
	OPERAND(task, operand);

	return type_expect(task, type, KLO_KIND_CELL)			    ?:
		       operand_own(&operand, type_member(type, 0), content) ?:
		       cell_give_new(task, type, &operand, cell);
}

int klo_cell_new(struct klo_task *task, const struct klo_type *type, struct klo_value content,
		 struct klo_value *cell)
{
	return API_MAKE(task, cell, make_cell(task, type, content, cell));
}

static int get_content(struct klo_task *task, struct klo_value value, struct klo_value *content)
{
	struct klo_cell *cell = value_object(task, value, KLO_KIND_CELL);
	u64 slot;

	if (!cell)
		return task_errno(task);
	return cell_get(task, cell, &slot) ?:
		       value_give(task, cell_content_type(task, cell), slot, content);
}

static noinline int get_call(struct klo_task *task, struct klo_value cell,
			     struct klo_value *content)
{
	return API_MAKE(task, content, get_content(task, cell, content));
}

int klo__cell_get_slowly(struct klo_task *task, struct klo_value cell, struct klo_value *content)
{
	const struct klo_cell *raw = klo__cell_of(cell);
	u64 slot;

	if (!content)
		return get_call(task, cell, content);
	if (cell_is_held(task, cell) && !kind_is_counted(raw->kind))
		slot = raw->value;
	else if (!klo__cell_is_free_to_use(task, cell) || kind_is_counted(raw->kind) ||
		 !klo__thread.loads_pairs || !klo__cell_peek(raw, &slot))
		return get_call(task, cell, content);
	*content = likely(klo__is_word(raw->kind)) ? klo_scalar(raw->kind, slot) :
						     value_lend(cell_content_type(task, raw), slot);
	return 0;
}

static noinline int set_content(struct klo_task *task, struct klo_value value,
				struct klo_value content)
{
	struct klo_cell *cell = value_object(task, value, KLO_KIND_CELL);
	OPERAND(task, operand);
	int err;

	if (!cell)
		return task_errno(task);
	err = operand_own(&operand, cell_content_type(task, cell), content) ?:
		      cell_set(task, cell, operand.slot);
	if (!err)
		operand_take(&operand);
	return err;
}

int klo_cell_set(struct klo_task *task, struct klo_value cell, struct klo_value content)
{
	struct klo_cell *raw = klo__cell_of(cell);

	if (likely(value_is_slot(content) && klo__cell_enter(task, cell))) {
		bool fits = raw->kind == content.ticket;

		if (likely(fits))
			raw->value = content.bits;
		klo__cell_leave(task, raw);
		if (likely(fits))
			return 0;
	} else if (value_is_slot(content) && cell_is_held(task, cell) &&
		   raw->kind == content.ticket) {
		held_store(task, raw, (u64 *)&raw->value, content.bits);
		return 0;
	}
	return API_CALL(task, set_content(task, cell, content));
}

/*
 * If the wait fails, the caller's slow path waits again and meets the same error. So a wait with a
 * time-out is left to that.
 */
bool klo__cell_wait(struct klo_task *task, struct klo_cell *cell)
{
	if (unlikely(sync_of(task)->patience_ns != KLO_FOREVER)) {
		klo__cell_withdraw(&sync_of(task)->announced);
		return false;
	}
	api_resume(task);
	return !api_leave(task, cell_lock_slow(task, cell));
}

int klo_set_lock_timeout(struct klo_task *task, uint64_t timeout_ns)
{
	const int err = api_check(task);

	if (!err)
		sync_of(task)->patience_ns = timeout_ns;
	return err;
}

void klo__cell_wake(struct klo_task *task, struct klo_cell *cell)
{
	cell_unlock_slow(task, cell);
}

static noinline int add(struct klo_task *task, struct klo_value value, s64 amount, s64 *sum)
{
	struct klo_cell *cell = value_object(task, value, KLO_KIND_CELL);
	bool fits;
	s64 total = 0;
	int err;

	if (unlikely(!cell))
		return task_errno(task);
	if (unlikely(cell->kind != KLO_KIND_INT64))
		return value_fail_type(task, "cell<int>", value);
	err = cell_enter(task, cell, true);
	if (unlikely(err))
		return err;
	fits = klo__cell_sum(cell, amount, &total);
	if (likely(fits))
		cell->value = total;
	cell_leave(task, cell);
	if (unlikely(!fits))
		return task_fail_overflow(task);
	if (sum)
		*sum = total;
	return 0;
}

static noinline int add_call(struct klo_task *task, struct klo_value cell, s64 amount, s64 *sum)
{
	return API_CALL(task, add(task, cell, amount, sum));
}

int klo__cell_add(struct klo_task *task, struct klo_value cell, int64_t amount, int64_t *sum)
{
	struct klo_cell *raw = klo__cell_of(cell);
	s64 total;

	if (unlikely(!cell_is_held(task, cell) || !klo__cell_sum(raw, amount, &total)))
		return add_call(task, cell, amount, sum);
	held_store(task, raw, (u64 *)&raw->value, total);
	if (sum)
		*sum = total;
	return 0;
}

static int lock_scalar(struct klo_task *task, struct klo_value value, struct klo_value *content)
{
	struct klo_cell *cell = value_object(task, value, KLO_KIND_CELL);
	int err;

	if (!cell)
		return task_errno(task);
	if (kind_is_counted(cell->kind))
		return task_fail(
			task, ERROR_TYPE_MISMATCH,
			"klo_cell_lock() is for a number, a bool or a char; update a %s between klo_begin() and klo_commit()",
			object_type(task, cell)->name);
	err = sync_of(task)->block_state ? block_join(task, cell) : cell_lock(task, cell);
	if (!err)
		*content = value_lend(cell_content_type(task, cell), cell->value);
	return err;
}

int klo__cell_lock(struct klo_task *task, struct klo_value cell, struct klo_value *content)
{
	return API_MAKE(task, content, lock_scalar(task, cell, content));
}

static int unlock_in_block(struct klo_task *task, struct klo_value value, struct klo_value content)
{
	const struct klo_cell *cell = value_object(task, value, KLO_KIND_CELL);

	if (!cell)
		return task_errno(task);
	if (load_relaxed(&cell->holder) != sync_of(task)->holder)
		return task_fail(task, ERROR_INVALID, "the task has not locked this cell");
	return set_content(task, value, content);
}

int klo__cell_unlock(struct klo_task *task, struct klo_value cell, struct klo_value content)
{
	struct klo_cell *raw = klo__cell_of(cell);
	u64 slot;
	int err = api_check_owner(task);

	if (err)
		return err;
	if (!raw || sync_of(task)->announced != raw)
		return API_CALL(task, unlock_in_block(task, cell, content));
	api_select(task);
	err = value_import(task, cell_content_type(task, raw), content, &slot);
	if (!err)
		raw->value = slot;
	klo__cell_leave(task, raw);
	return err;
}

static noinline int begin_any(struct klo_task *task, const struct klo_value *values, size_t count,
			      u64 timeout_ns)
{
	struct klo_cell *few[CELLS_ON_STACK];
	struct klo_cell **cells = count > CELLS_ON_STACK ? calloc(count, sizeof(void *)) : few;
	int err = 0;

	if (!cells)
		return task_fail_private_memory(task);
	for (size_t i = 0; i < count && !err; i++) {
		cells[i] = value_object(task, values[i], KLO_KIND_CELL);
		if (!cells[i])
			err = task_errno(task);
	}
	if (!err)
		err = block_begin_until(task, cells, count, api_deadline(timeout_ns));
	if (cells != few)
		free(cells);
	return api_wait_failed(task, err, timeout_ns);
}

static noinline int begin_call(struct klo_task *task, const struct klo_value *cells, size_t count,
			       u64 timeout_ns)
{
	return API_CALL(task, api_need_list(task, cells, count, "the list of cells") ?:
				      begin_any(task, cells, count, timeout_ns));
}

static noinline int begin_contended(struct klo_task *task, struct klo_cell *high, u64 timeout_ns)
{
	const u64 deadline = api_deadline(timeout_ns);

	api_resume(task);
	return api_leave(
		task, api_wait_failed(task, block_finish_begin(task, high, deadline), timeout_ns));
}

int klo_begin(struct klo_task *task, const struct klo_value *cells, size_t count,
	      uint64_t timeout_ns)
{
	struct klo_cell *low, *high;

	if (unlikely(!task || klo__thread.outside_block != task || sync_of(task)->announced))
		return begin_call(task, cells, count, timeout_ns);
	if (!count) {
		block_begin_empty(task);
		klo__thread.outside_block = NULL;
		return 0;
	}
	if (unlikely(count > BLOCK_NAMED_CELLS || !cells ||
		     !klo__is_good(cells[0], KLO_KIND_CELL) ||
		     !klo__is_good(cells[count - 1], KLO_KIND_CELL)))
		return begin_call(task, cells, count, timeout_ns);
	low = min(klo__cell_of(cells[0]), klo__cell_of(cells[count - 1]));
	high = max(klo__cell_of(cells[0]), klo__cell_of(cells[count - 1]));
	if (unlikely(!block_try_begin(task, low, high)))
		return begin_contended(task, high, timeout_ns);
	klo__thread.outside_block = NULL;
	return 0;
}

static int check_open(struct klo_task *task)
{
	if (unlikely(block_depth(task) <= api_callers_depth(task)))
		return task_fail(task, ERROR_INVALID, "the caller has no lock block open");
	return 0;
}

static int commit(struct klo_task *task, u64 timeout_ns)
{
	block_commit(task);
	if (likely(!block_wants_room(task)))
		return 0;
	return !!API_INTERRUPTIBLY(task, block_await_room(task, api_deadline(timeout_ns)));
}

noinline int klo_commit_within(struct klo_task *task, uint64_t timeout_ns)
{
	return API_WAIT(task, check_open(task) ?: commit(task, timeout_ns));
}

int klo_commit(struct klo_task *task)
{
	/* Only an outermost block that has released nothing and joined nothing has this state. */
	if (unlikely(!task || klo__thread.task != task || sync_of(task)->block_state != 1 ||
		     api_callers_depth(task)))
		return klo_commit_within(task, KLO_FOREVER);
	undo_commit(task);
	block_close(task);
	klo__thread.outside_block = task;
	return 0;
}

static int roll_back(struct klo_task *task)
{
	block_unwind(task, block_depth(task) - 1);
	return 0;
}

int klo_rollback(struct klo_task *task)
{
	return API_CALL(task, check_open(task) ?: roll_back(task));
}
