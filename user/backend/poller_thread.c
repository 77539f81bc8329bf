// SPDX-License-Identifier: MIT
/*
 * A futex cannot be polled, so a thread sleeps on it and then signals the poller's eventfd. Unlike
 * a named pipe or socket, that asks nothing of the waker, whatever namespaces it is in.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "backend/futex.h"

struct poller_thread {
	pthread_t id;
	u32 withdrawn; /* a futex, which ends the wait */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct backend_wait wait;
	bool waiting;
	bool ending;
};

static void *serve(void *argument)
{
	struct backend_poller *poller = argument;
	struct poller_thread *thread = poller->thread;

	pthread_mutex_lock(&thread->lock);
	while (!thread->ending) {
		if (!thread->waiting) {
			pthread_cond_wait(&thread->changed, &thread->lock);
			continue;
		}
		pthread_mutex_unlock(&thread->lock);
		if (futex_sleep(poller->backend, &thread->wait, &thread->withdrawn) != -EINTR)
			eventfd_write(poller->fd, 1);
		pthread_mutex_lock(&thread->lock);
		thread->waiting = false;
		pthread_cond_broadcast(&thread->changed);
	}
	pthread_mutex_unlock(&thread->lock);
	return NULL;
}

static int create(struct backend_poller *poller)
{
	struct poller_thread *thread = calloc(1, sizeof(*thread));
	sigset_t all, saved;
	int err;

	if (!thread)
		return -ENOMEM;
	pthread_mutex_init(&thread->lock, NULL);
	pthread_cond_init(&thread->changed, NULL);
	poller->thread = thread;

	/* The host's signals are for its own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	err = -pthread_create(&thread->id, NULL, serve, poller);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (err) {
		poller->thread = NULL;
		free(thread);
	}
	return err;
}

int poller_thread_start(struct backend_poller *poller, const struct backend_wait *wait)
{
	int err = poller->thread ? 0 : create(poller);
	struct poller_thread *thread = poller->thread;

	if (err)
		return err;
	pthread_mutex_lock(&thread->lock);
	store_relaxed(&thread->withdrawn, 0);
	thread->wait = *wait;
	thread->waiting = true;
	pthread_mutex_unlock(&thread->lock);
	pthread_cond_broadcast(&thread->changed);
	return 0;
}

void poller_thread_stop(struct backend_poller *poller)
{
	struct poller_thread *thread = poller->thread;

	pthread_mutex_lock(&thread->lock);
	if (thread->waiting) {
		store_relaxed(&thread->withdrawn, 1);
		futex_wake(&thread->withdrawn, 1);
	}
	while (thread->waiting)
		pthread_cond_wait(&thread->changed, &thread->lock);
	pthread_mutex_unlock(&thread->lock);
}

void poller_thread_end(struct backend_poller *poller)
{
	struct poller_thread *thread = poller->thread;

	if (!thread)
		return;
	pthread_mutex_lock(&thread->lock);
	thread->ending = true;
	pthread_mutex_unlock(&thread->lock);
	pthread_cond_broadcast(&thread->changed);
	pthread_join(thread->id, NULL);
}
