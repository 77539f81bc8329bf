// SPDX-License-Identifier: MIT
#include "base/asan.h"
#include "base/cancellation.h"
#include "run/process.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct klo_run *runs;
static u64 serial;

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
	for (struct klo_run *run = runs; run; run = run->next) {
		if (!run->forked)
			heap_expect_members(&run->heap);
	}
	threads_before_fork();
}

static void after_fork(void)
{
	threads_after_fork();
	runs_unlock();
}

/* The threads that waited for a change are not in the child. */
static void after_fork_in_child(void)
{
	NO_CANCELLATION();

	thread_token = 0;
	for (struct klo_run *run = runs; run; run = run->next) {
		backend_after_fork(&run->heap.backend);
		run->forked = true;
	}
	pthread_cond_init(&changed, NULL);
	after_fork();
}

static void watch_forks(void)
{
	asan_watch_forks();
	pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

void runs_lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&lock);
}

void runs_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

void runs_add(struct klo_run *run)
{
	run->serial = ++serial;
	run->next = runs;
	runs = run;
}

void runs_remove(struct klo_run *run)
{
	struct klo_run **link = &runs;

	while (*link != run)
		link = &(*link)->next;
	*link = run->next;
	pthread_cond_broadcast(&changed);
}

void runs_offer(struct klo_run *run)
{
	runs_lock();
	run->is_offered = true;
	pthread_cond_broadcast(&changed);
	runs_unlock();
}

static struct klo_run *find(struct file_id id, bool forked)
{
	struct klo_run *run = runs;

	while (run &&
	       (run->forked != forked || run->is_unmapped || !file_id_equal(run->origin.id, id)))
		run = run->next;
	return run;
}

static bool keep_open(struct klo_run *run)
{
	bool is_open;

	pthread_mutex_lock(&run->lock);
	is_open = !run->closing;
	run->threads += is_open;
	pthread_mutex_unlock(&run->lock);
	return is_open;
}

struct klo_run *runs_share(struct file_id id)
{
	struct klo_run *run;

	while ((run = find(id, false)) && !(run->is_offered && keep_open(run)))
		pthread_cond_wait(&changed, &lock);
	return run;
}

struct klo_run *runs_find_inherited(struct file_id id)
{
	return find(id, true);
}

bool task_is_inherited(const struct klo_task *task)
{
	bool found = false;

	runs_lock();
	for (const struct klo_run *run = runs; run; run = run->next)
		found |= run->forked && (u64)task - run->heap.range.base < run->heap.range.size;
	runs_unlock();
	return found;
}
