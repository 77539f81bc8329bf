// SPDX-License-Identifier: MIT
/* Waits that an event loop makes on the library's behalf: by a descriptor, or on an io_uring. */
#include <stdlib.h>
#include <string.h>

#include "api/channels.h"
#include "base/cancellation.h"
#include "heap/heap.h"
#include "sync/cell.h"

struct klo_watch {
	struct backend_poller *poller;
	struct klo_value source;
	enum klo_event event;
};

static int backend_status(struct klo_task *task, int err, const char *action)
{
	if (err == -EOPNOTSUPP)
		return task_fail(
			task, ERROR_UNSUPPORTED,
			"waits on an io_uring need the kmod backend; poll the descriptor from klo_watch_open() instead");
	if (err == -EDQUOT)
		task_fail(task, ERROR_LIMIT,
			  "cannot %s: the run's event loops have %d waits pending", action,
			  KLO_MAX_WAITERS);
	else if (err < 0)
		task_fail(task, err == -ENOENT ? ERROR_NOT_FOUND : ERROR_SYSTEM, "cannot %s: %s",
			  action, strerrordesc_np(-err));
	return err;
}

/* Returns 1 with @wait filled in, 0 if the event has come, or an error. */
static int arm(struct klo_task *task, struct klo_value source, enum klo_event event,
	       struct backend_wait *wait)
{
	const struct subscription *subscription;
	void *object;

	if (event == KLO_CAN_LOCK) {
		object = value_object(task, source, KLO_KIND_CELL);
		return object ? cell_arm(task, object, wait) : task_errno(task);
	}
	if (event == KLO_CAN_RECV && klo_kind(source) == KLO_KIND_HANDLE) {
		subscription = subscription_of(task, source);
		return subscription ? broadcast_arm(&subscription->reader, wait) : task_errno(task);
	}
	if (event != KLO_CAN_RECV && event != KLO_CAN_SEND)
		return task_fail(task, ERROR_INVALID, "%d is no enum klo_event", event);
	object = value_object(task, source, KLO_KIND_CHANNEL);
	return object ? channel_arm(task, object, event == KLO_CAN_SEND, wait) : task_errno(task);
}

/* If the event has come, the wait is for a value that its word never has, and so ends at once. */
static int prepare(struct klo_task *task, struct klo_value source, enum klo_event event,
		   struct backend_wait *wait)
{
	int must_wait = arm(task, source, event, wait);

	if (!must_wait)
		*wait = (struct backend_wait){ .addr = &task->id.slot,
					       .size = sizeof(task->id.slot),
					       .value = UINT32_MAX,
					       .timeout_ns = KLO_FOREVER };
	return min(must_wait, 0);
}

int klo_watch_arm(struct klo_task *task, struct klo_watch *watch)
{
	struct backend_wait wait;
	NO_CANCELLATION();

	return API_CALL(task, api_need(task, watch, "the watch") ?: prepare(task, watch->source, watch->event, &wait)) ?:
		       backend_status(task, backend_poller_arm(watch->poller, &wait),
				      "arm a watch");
}

static int close_watch(struct klo_task *task, struct klo_watch *watch)
{
	const struct klo_value source = watch->source;
	NO_CANCELLATION();

	/* The wait must end before the memory that it waits on is freed. */
	if (watch->poller)
		backend_poller_close(watch->poller);
	free(watch);
	return klo_release(task, source);
}

int klo_watch_close(struct klo_task *task, struct klo_watch *watch)
{
	if (!watch)
		return 0;
	return api_check(task) ?: value_may_drop(task, watch->source) ?: close_watch(task, watch);
}

int klo_watch_open(struct klo_task *task, struct klo_value source, enum klo_event event,
		   struct klo_watch **watch)
{
	struct klo_watch *fresh;
	NO_CANCELLATION();
	int err = api_check(task) ?: api_need_place(task, watch);

	if (err)
		return err;
	fresh = calloc(1, sizeof(*fresh));
	if (!fresh)
		return task_fail_private_memory(task);
	fresh->event = event;
	err = klo_hold(task, source, &fresh->source) ?:
		      backend_status(task, backend_poller_open(task_backend(task), &fresh->poller), "open a watch") ?:
		      klo_watch_arm(task, fresh);
	if (err) {
		close_watch(task, fresh);
		return err;
	}
	*watch = fresh;
	return backend_poller_fd(fresh->poller);
}

static int need_entry(struct klo_task *task, const struct io_uring_sqe *sqe,
		      const struct klo_wait_args *args)
{
	return api_need(task, sqe, "the submission queue entry") ?:
		       api_need(task, args, "the place for the wait's arguments");
}

int klo_prep_wait(struct klo_task *task, struct io_uring_sqe *sqe, struct klo_wait_args *args,
		  struct klo_value source, enum klo_event event)
{
	struct backend_wait wait;

	return API_CALL(task, need_entry(task, sqe, args) ?: prepare(task, source, event, &wait)) ?:
		       backend_status(task, backend_ring_wait(task_backend(task), sqe, args, &wait),
				      "prepare a wait");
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
