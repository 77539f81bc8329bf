// SPDX-License-Identifier: MIT
/*
 * The sleep that a host can end from outside, as it can end a read(): with a signal or with
 * pthread_cancel().
 *
 * glibc wakes a sleeping thread for a cancel only if that is asynchronous, so it is for the length
 * of the sleep. That is safe, since the task is parked and holds no mutex. The unwinding stops just
 * above the sleep. The task then fails as a cancelled one does, which undoes its blocks and takes
 * back what it offered, and its thread ends when the public call is about to return.
 */
#include "base/asan.h"
#include "base/catch.h"
#include "heap/safepoint.h"
#include "sync/event.h"
#include "sync/wait.h"

/* More than the frames that a cancel unwinds, which keep ASan's poison since they never return. */
#define UNWOUND_BYTES (16 << 10)

static int wait_cancellably(struct backend *backend, const struct backend_wait *wait)
{
	int type, err;

	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type); /* NOLINT(cert-pos47-c) */
	err = backend_wait(backend, wait);
	pthread_setcanceltype(type, NULL);
	return err;
}

int sync_call_cancellably(struct klo_task *task, void *a, void *b, const void *function)
{
	struct outcome outcome;

	task_park(task);
	task_tell_sleep(task);
	outcome = catch_thread_exit(a, b, function);
	if (unlikely(outcome.exception)) {
		ASAN_UNPOISON_MEMORY_REGION((char *)__builtin_frame_address(0) - UNWOUND_BYTES,
					    UNWOUND_BYTES);
		sync_of(task)->thread_is_ending = true;
		task_request_poll(task);
	}
	task_unpark(task);
	return outcome.exception ? -EINTR : outcome.status;
}

/* A cancel may come just after a wake-up, so it counts as one, which the caller then passes on. */
int sync_sleep_interruptibly(struct klo_task *task, struct backend_wait *wait)
{
	int err;

	wait->self = task->id;
	wait->tell_signals = sync_of(task)->signals_end_waits;
	err = sync_call_cancellably(task, task_backend(task), wait, wait_cancellably);
	return sync_of(task)->thread_is_ending ? 0 : err;
}
