// SPDX-License-Identifier: MIT
/* Watches: sets that C waits on itself, or through a descriptor, or on an io_uring. */
#include <stdlib.h>
#include <string.h>

#include "api/value.h"
#include "base/cancellation.h"
#include "heap/heap.h"
#include "run/job.h"
#include "run/waiting/endpoint.h"
#include "sync/block.h"
#include "sync/set/cell_watch.h"

/* What a source needs beside it. A vacant one is on a list, so that its number is used again. */
struct watched {
	struct klo_value held;
	struct cell_watch *cells;
	enum klo_event event;
	u32 next_vacant;
};

#define NO_NUMBER UINT32_MAX

struct klo_watch {
	struct set set;
	struct watched *members; /* as many as the set has sources */
	u32 capacity;
	u32 first_vacant;
	struct backend_poller *poller; /* NULL until its descriptor is asked for */
	struct set_sleep sleep;
};

static int backend_status(struct klo_task *task, int err, const char *action)
{
	if (err == -EOPNOTSUPP)
		return task_fail(
			task, ERROR_UNSUPPORTED,
			"waits on an io_uring need the kmod backend; poll the descriptor from klo_watch_fd() instead");
	if (err == -EDQUOT)
		task_fail(task, ERROR_LIMIT,
			  "cannot %s: the run's event loops have %d waits pending", action,
			  KLO_MAX_WAITERS);
	else if (err < 0)
		task_fail(task, err == -ENOENT ? ERROR_NOT_FOUND : ERROR_SYSTEM, "cannot %s: %s",
			  action, strerrordesc_np(-err));
	return err;
}

static int cell_source(struct klo_task *task, struct klo_value value, source_poll_fn *poll,
		       struct source *source, struct cell_watch **cells)
{
	struct klo_cell *cell = value_object(task, value, KLO_KIND_CELL);

	if (!cell)
		return task_errno(task);
	*cells = malloc(cell_watch_bytes(1));
	if (!*cells)
		return task_fail_private_memory(task);
	(*cells)->count = 1;
	(*cells)->cells[0] = cell;
	cell_watch_mark(*cells);
	*source = cells_source(*cells, poll);
	return 0;
}

static int message_source(struct klo_task *task, struct klo_value value, bool to_send,
			  struct source *source)
{
	const u8 other = to_send ? KLO_KIND_BROADCAST : KLO_KIND_SUBSCRIPTION;
	void *endpoint =
		value_object(task, value, klo_kind(value) == other ? other : KLO_KIND_CHANNEL);

	if (!endpoint)
		return task_errno(task);
	return endpoint_source(task, object_type(task, endpoint), endpoint, to_send, source);
}

/* *@cells is memory of the source's, which the caller frees. */
static int make_source(struct klo_task *task, struct klo_value value, enum klo_event event,
		       struct source *source, struct cell_watch **cells)
{
	struct job_handle *job;

	*cells = NULL;
	switch (event) {
	case KLO_CAN_RECV:
	case KLO_CAN_SEND:
		return message_source(task, value, event == KLO_CAN_SEND, source);
	case KLO_CAN_LOCK:
		return cell_source(task, value, cells_poll_unlocked, source, cells);
	case KLO_CHANGED:
		return cell_source(task, value, cells_poll_changed, source, cells);
	case KLO_CAN_AWAIT:
		job = value_object(task, value, KLO_KIND_TASK);
		return job ? job_source(task, job, source) : task_errno(task);
	default:
		return task_fail(task, ERROR_INVALID, "%d is no enum klo_event", event);
	}
}

static int check_watch(struct klo_task *task, const struct klo_watch *watch)
{
	return api_check(task) ?: api_need(task, watch, "the watch");
}

int klo_watch_new(struct klo_task *task, struct klo_watch **watch)
{
	const int err = api_check(task) ?: api_need_place(task, watch);
	struct klo_watch *fresh = err ? NULL : calloc(1, sizeof(*fresh));

	if (!fresh)
		return err ?: task_fail_private_memory(task);
	fresh->first_vacant = NO_NUMBER;
	*watch = fresh;
	return 0;
}

static bool grow(struct klo_watch *watch)
{
	const u32 capacity = 2 * watch->capacity + 1;
	void *larger = capacity <= INT_MAX ?
			       reallocarray(watch->members, capacity, sizeof(*watch->members)) :
			       NULL;

	if (!larger)
		return false;
	watch->members = larger;
	larger = reallocarray(watch->set.sources, capacity, sizeof(*watch->set.sources));
	if (!larger)
		return false;
	watch->set.sources = larger;
	watch->capacity = capacity;
	return true;
}

static int make_vacancy(struct klo_task *task, struct klo_watch *watch)
{
	if (watch->first_vacant != NO_NUMBER)
		return 0;
	if (watch->set.count == watch->capacity && !grow(watch))
		return task_fail_private_memory(task);
	watch->first_vacant = watch->set.count++;
	watch->members[watch->first_vacant] = (struct watched){ .next_vacant = NO_NUMBER };
	watch->set.sources[watch->first_vacant] = (struct source){ 0 };
	return 0;
}

int klo_watch_add(struct klo_task *task, struct klo_watch *watch, struct klo_value source,
		  enum klo_event event)
{
	struct watched member = { .event = event };
	struct source made;
	u32 number;
	int err = check_watch(task, watch) ?: make_vacancy(task, watch);

	err = err									     ?:
		      API_CALL(task, make_source(task, source, event, &made, &member.cells)) ?:
		      klo_hold(task, source, &member.held);
	if (err) {
		free(member.cells);
		return err;
	}
	number = watch->first_vacant;
	watch->first_vacant = watch->members[number].next_vacant;
	watch->members[number] = member;
	watch->set.sources[number] = made;
	return (int)number;
}

static bool has_member(const struct klo_watch *watch, s64 number)
{
	return number >= 0 && number < watch->set.count && watch->set.sources[number].poll;
}

/* No wait may be armed, since the memory that it sleeps on can go with the share. */
static int vacate(struct klo_task *task, struct klo_watch *watch, u32 number)
{
	const struct watched member = watch->members[number];

	free(member.cells);
	watch->members[number] = (struct watched){ .next_vacant = watch->first_vacant };
	watch->set.sources[number] = (struct source){ 0 };
	watch->first_vacant = number;
	return klo_release(task, member.held);
}

int klo_watch_remove(struct klo_task *task, struct klo_watch *watch, int number)
{
	NO_CANCELLATION();
	int err = check_watch(task, watch);

	if (err)
		return err;
	if (!has_member(watch, number))
		return task_fail(task, ERROR_NOT_FOUND, "the watch has no source %d", number);
	err = value_may_drop(task, watch->members[number].held);
	if (err)
		return err;
	if (watch->poller)
		backend_poller_disarm(watch->poller);
	return vacate(task, watch, number);
}

static int end_watch(struct klo_task *task, struct klo_watch *watch)
{
	NO_CANCELLATION();
	int err = 0;

	if (watch->poller)
		backend_poller_close(watch->poller);
	for (u32 i = 0; i < watch->set.count; i++)
		err = (has_member(watch, i) ? vacate(task, watch, i) : 0) ?: err;
	free(watch->set.sources);
	free(watch->members);
	free(watch);
	return err;
}

int klo_watch_close(struct klo_task *task, struct klo_watch *watch)
{
	int err;

	if (!watch)
		return 0;
	err = api_check(task);
	for (u32 i = 0; !err && i < watch->set.count; i++)
		err = has_member(watch, i) ? value_may_drop(task, watch->members[i].held) : 0;
	return err ?: end_watch(task, watch);
}

/*
 * The mark of a scalar is the very value that the caller is given, since its changes have no count.
 * Any other mark is made before the read, so that a change between the two is reported again.
 */
static int take_change(struct klo_task *task, struct cell_watch *cells, struct klo_value *content)
{
	struct klo_cell *cell = cells->cells[0];
	const struct klo_type *type = type_member(object_type(task, cell), 0);
	struct cell_mark *mark = cell_watch_marks(cells), before = *mark;
	u64 slot;
	int err;

	cell_watch_mark(cells);
	if (!content)
		return 0;
	err = value_expect(task, type) ?: cell_get(task, cell, &slot);
	if (err) {
		*mark = before;
		return err;
	}
	mark->value = slot;
	return value_give(task, type, slot, content);
}

static int wait_for_member(struct klo_task *task, struct klo_watch *watch,
			   struct klo_value *content, u64 timeout_ns)
{
	int number = set_wait(task, &watch->set, WAIT_SELECT, DEADLINE_NOW);

	if (number == -ETIMEDOUT && timeout_ns) {
		if (block_holds_anything(task))
			return block_refuse(task, "wait on a watch");
		number = API_INTERRUPTIBLY(
			task, set_wait(task, &watch->set, WAIT_SELECT, api_deadline(timeout_ns)));
	}
	if (number < 0)
		return api_wait_failed(task, number, timeout_ns);
	if (watch->members[number].event == KLO_CHANGED)
		return take_change(task, watch->members[number].cells, content) ?: number;
	if (content)
		*content = klo_null();
	return number;
}

int klo_watch_wait(struct klo_task *task, struct klo_watch *watch, struct klo_value *content,
		   uint64_t timeout_ns)
{
	return check_watch(task, watch) ?:
		       API_WAIT(task, wait_for_member(task, watch, content, timeout_ns));
}

static int arm(struct klo_task *task, struct set *set, struct set_sleep *sleep)
{
	set_arm(task, set, sleep);
	return 0;
}

int klo_watch_arm(struct klo_task *task, struct klo_watch *watch)
{
	NO_CANCELLATION();
	int err = check_watch(task, watch);

	if (!err && !watch->poller)
		err = backend_status(task, backend_poller_open(task_backend(task), &watch->poller),
				     "open a watch");
	if (err)
		return err;
	backend_poller_disarm(
		watch->poller); /* its wait reads the words that are about to change */
	return API_CALL(task, arm(task, &watch->set, &watch->sleep)) ?:
		       backend_status(task, backend_poller_arm(watch->poller, &watch->sleep.wait),
				      "arm a watch");
}

int klo_watch_fd(struct klo_task *task, struct klo_watch *watch)
{
	return klo_watch_arm(task, watch) ?: backend_poller_fd(watch->poller);
}

int klo_watch_open(struct klo_task *task, struct klo_value source, enum klo_event event,
		   struct klo_watch **watch)
{
	struct klo_watch *fresh = NULL;
	int fd = api_check(task) ?: api_need_place(task, watch) ?: klo_watch_new(task, &fresh);

	if (!fresh)
		return fd;
	fd = klo_watch_add(task, fresh, source, event) ?: klo_watch_fd(task, fresh);
	if (fd >= 0)
		*watch = fresh;
	else
		end_watch(task, fresh);
	return fd;
}

static int need_entry(struct klo_task *task, const struct io_uring_sqe *sqe,
		      const struct klo_wait_args *args)
{
	return api_need(task, sqe, "the submission queue entry") ?:
		       api_need(task, args, "the place for the wait's arguments");
}

static int prepare_entry(struct klo_task *task, struct io_uring_sqe *sqe,
			 struct klo_wait_args *args, const struct set_sleep *sleep)
{
	return backend_status(task, backend_ring_wait(task_backend(task), sqe, args, &sleep->wait),
			      "prepare a wait");
}

int klo_prep_watch(struct klo_task *task, struct io_uring_sqe *sqe, struct klo_wait_args *args,
		   struct klo_watch *watch)
{
	const int err = check_watch(task, watch) ?: need_entry(task, sqe, args);

	if (err)
		return err;
	if (watch->poller)
		return task_fail(task, ERROR_INVALID,
				 "the watch has a descriptor: have the ring poll that");
	return API_CALL(task, arm(task, &watch->set, &watch->sleep)) ?:
		       prepare_entry(task, sqe, args, &watch->sleep);
}

/* One source has one word, so the entry refers to nothing in @sleep. */
static int arm_one(struct klo_task *task, struct klo_value value, enum klo_event event,
		   struct set_sleep *sleep)
{
	struct cell_watch *cells;
	struct source source;
	int err;

	if (event == KLO_CHANGED)
		return task_fail(task, ERROR_INVALID,
				 "only a watch remembers what a cell held: use klo_prep_watch()");
	err = make_source(task, value, event, &source, &cells) ?:
		      arm(task, &(struct set){ &source, .count = 1 }, sleep);
	free(cells);
	return err;
}

int klo_prep_wait(struct klo_task *task, struct io_uring_sqe *sqe, struct klo_wait_args *args,
		  struct klo_value source, enum klo_event event)
{
	struct set_sleep sleep;

	return API_CALL(task, need_entry(task, sqe, args) ?: arm_one(task, source, event, &sleep)) ?:
		       prepare_entry(task, sqe, args, &sleep);
}

int klo_prep_gc_wait(struct klo_task *task, struct io_uring_sqe *sqe, struct klo_wait_args *args,
		     uint64_t seen)
{
	const struct backend_wait wait = { .timeout_ns = KLO_FOREVER };

	return api_check(task)			   ?:
		       need_entry(task, sqe, args) ?:
						     backend_status(
							     task,
							     backend_ring_gc_wait(task_backend(task), sqe, args, seen, &wait),
							     "prepare a wait");
}

int klo_cancel_wait(struct klo_task *task, const struct klo_wait_args *args)
{
	return api_check(task)				?:
		       api_need(task, args, "the wait") ?:
		       backend_status(task, backend_ring_cancel(task_backend(task), args),
				      "cancel a wait");
}
