// SPDX-License-Identifier: MIT
/* A process's way into a run and out of it. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run/board.h"
#include "run/native.h"

/* Every run that this process has open or has inherited, for the fork handlers. */
static pthread_mutex_t runs_lock = PTHREAD_MUTEX_INITIALIZER;
static struct klo_run *runs;
static u64 serial;

static void before_fork(void)
{
	pthread_mutex_lock(&runs_lock);
	for (struct klo_run *run = runs; run; run = run->next) {
		if (!run->forked)
			heap_expect_members(&run->heap);
	}
}

static void after_fork_in_parent(void)
{
	pthread_mutex_unlock(&runs_lock);
}

static void after_fork_in_child(void)
{
	thread_token = 0;
	for (struct klo_run *run = runs; run; run = run->next) {
		backend_after_fork(&run->heap.backend);
		run->forked = true;
	}
	pthread_mutex_unlock(&runs_lock);
}

static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* The backend opens and closes under the lock, so that no child inherits a part of it unawares. */
static int start_backend(struct klo_run *run, enum backend_kind kind)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&runs_lock);
	err = heap_start(&run->heap, kind);
	if (!err) {
		run->serial = ++serial;
		run->next = runs;
		runs = run;
	}
	pthread_mutex_unlock(&runs_lock);
	return err ? run_fail(err, "%s", run->heap.message) : 0;
}

static void stop_backend(struct klo_run *run)
{
	struct klo_run **link = &runs;

	pthread_mutex_lock(&runs_lock);
	while (*link != run)
		link = &(*link)->next;
	*link = run->next;
	backend_close(&run->heap.backend);
	pthread_mutex_unlock(&runs_lock);
}

static bool read_boot_id(char id[BOOT_ID_LENGTH])
{
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	bool known = fd >= 0 && read(fd, id, BOOT_ID_LENGTH) == BOOT_ID_LENGTH;

	if (fd >= 0)
		close(fd);
	return known;
}

/* On a disk, a file outlives the kernel that would have reported its members' deaths. */
static int check_boot(const struct run_shared *shared)
{
	char id[BOOT_ID_LENGTH];

	if (shared->boot_id[0] && read_boot_id(id) && memcmp(id, shared->boot_id, sizeof(id)) != 0)
		return run_fail(-EPROTO, "the run is from before the last boot; remove it");
	return 0;
}

static struct heap_config config_for(int fd)
{
	return (struct heap_config){
		.fd = fd,
		.ops = &run_heap_ops,
		.header_size = sizeof(struct run_shared),
		.reserve_size = CODE_TABLE_SIZE * sizeof(struct function *),
		.task_size = sizeof(struct run_task),
	};
}

static void run_init(struct klo_run *run, int fd)
{
	run->fd = fd;
	run->shared = run->heap.upper;
	run->sync = (struct sync_process){ .shared = &run->shared->sync,
					   .recover = run_recover_if_due };
	run->settings.engines[BODY_NATIVE] = &native_engine;
	pthread_mutex_init(&run->lock, NULL);
	pthread_mutex_init(&run->watch_lock, NULL);
	pthread_cond_init(&run->thread_ended, NULL);
	pthread_cond_init(&run->timer_wanted, NULL);
}

/* Takes over @config's file, also if it fails. */
static int run_map(const struct heap_config *config, bool create, enum backend_kind backend,
		   struct klo_run **mapped)
{
	struct klo_run *run = calloc(1, sizeof(*run));
	int err;

	if (!run) {
		err = run_fail(-ENOMEM, "out of memory");
		goto close_file;
	}
	err = create ? heap_create(&run->heap, config) : heap_open(&run->heap, config);
	if (err) {
		err = run_fail(err, "%s", run->heap.message);
		goto free_run;
	}
	run_init(run, config->fd);
	run->created = create;
	run->settings.is_named = !config->is_anonymous;
	err = check_boot(run->shared) ?: start_backend(run, backend);
	if (err)
		goto close_heap;
	*mapped = run;
	return 0;

close_heap:
	heap_close(&run->heap);
free_run:
	free(run);
close_file:
	close(config->fd);
	return err;
}

void run_close(struct klo_run *run)
{
	code_close(run);
	natives_free(run);
	stop_backend(run);
	heap_close(&run->heap);
	close(run->fd);
	free(run);
}

/* Closes the run if it fails. */
static int run_enter(struct klo_run *run, struct klo_task **task)
{
	int err = slot_attach(run, ROLE_HOST, task);

	if (err)
		run_close(run);
	else if (!run->created)
		run_recover(*task);
	return err;
}

static int default_backend(enum backend_kind *kind)
{
	const char *name = secure_getenv("KLOSURE_BACKEND");

	if (*kind != BACKEND_AUTO || !name || !*name)
		return 0;
	for (*kind = BACKEND_AUTO; *kind <= BACKEND_KMOD; (*kind)++) {
		if (!strcmp(name, backend_name(*kind)))
			return 0;
	}
	return run_fail(-EINVAL, "KLOSURE_BACKEND must be auto, kmod or futex, not '%s'", name);
}

static void avoid_range(const char *name __attribute__((__unused__)),
			const struct statx *status __attribute__((__unused__)),
			const struct heap_range *range, void *data)
{
	struct heap_config *config = data;
	struct heap_range *ranges = NULL;

	if (range)
		ranges = reallocarray((void *)config->avoid, config->avoid_count + 1,
				      sizeof(*range));
	if (!ranges)
		return;
	ranges[config->avoid_count++] = *range;
	config->avoid = ranges;
}

static int map_new(const struct run_options *options, struct klo_run **run)
{
	enum backend_kind backend = options->backend;
	struct heap_config config;
	int fd, err = default_backend(&backend);

	if (err)
		return err;
	fd = run_file_create(options->name, options->group);
	if (fd < 0)
		return fd;
	config = config_for(fd);
	config.cap = options->heap_size;
	config.is_anonymous = !options->name;
	if (options->name)
		run_file_list(avoid_range, &config);
	err = run_map(&config, true, backend, run);
	free((void *)config.avoid);
	return err;
}

static int create_unpublished(const struct run_options *options, struct klo_task **task)
{
	struct klo_run *run = NULL;
	int err = map_new(options, &run);

	if (!run)
		return run_error(err);
	err = run_enter(run, task);
	if (err)
		return err;
	cell_init_embedded(&run->shared->board.lock);
	cell_init_embedded(&run->shared->names_lock);
	return 0;
}

int run_publish(struct klo_task *task, const char *name)
{
	struct klo_run *run = run_of(task);

	read_boot_id(run->shared->boot_id);
	return run_file_publish(run->fd, name);
}

static int run_create(const struct run_options *options, struct klo_task **task)
{
	int err = create_unpublished(options, task);

	if (err || !options->name)
		return err;
	err = run_publish(*task, options->name);
	if (err)
		task_detach(*task);
	return err;
}

static int map_named(const char *name, enum backend_kind backend, struct klo_run **run)
{
	int fd = run_file_open(name), err;
	struct heap_config config = config_for(fd);

	if (fd < 0)
		return fd;
	err = run_map(&config, false, backend, run);
	return err ? run_fail(err, "cannot join run '%s': %s", name, run_message()) : 0;
}

static int open_named(const struct run_options *options, struct klo_task **task)
{
	struct klo_run *run;
	int err;

	if (options->mode == RUN_CREATE)
		return run_create(options, task);
	/* Each further round means that another process has created the run and removed it. */
	do {
		err = map_named(options->name, options->backend, &run);
		if (!err)
			return run_enter(run, task);
		if (err == -ENOENT && options->mode == RUN_JOIN_OR_CREATE)
			err = run_create(options, task);
	} while (err == -EEXIST);
	return err;
}

static int check_options(const struct run_options *options)
{
	if (options->mode > RUN_CREATE || options->backend > BACKEND_KMOD)
		return run_fail(-EINVAL, "the mode or the backend is none that is known");
	if (!options->name && options->mode == RUN_JOIN)
		return run_fail(-EINVAL, "only a named run can be joined");
	if (!options->name && options->group)
		return run_fail(-EINVAL, "only a named run can have a group");
	return 0;
}

static int note_cpus(struct klo_task *task)
{
	struct run_settings *settings = &run_of(task)->settings;

	sched_getaffinity(0, sizeof(settings->cpus), &settings->cpus);
	return 0;
}

int run_open(const struct run_options *options, struct klo_task **task)
{
	int err = check_options(options);

	if (!err)
		err = options->name ? open_named(options, task) : run_create(options, task);
	return err ?: note_cpus(*task);
}

int run_draft(const struct run_options *options, struct klo_task **task)
{
	int err = check_options(options);

	if (!err && options->name)
		err = run_file_check_free(options->name);
	return err ?: create_unpublished(options, task) ?: note_cpus(*task);
}

int run_observe(const char *name, struct klo_run **run)
{
	return map_named(name, BACKEND_AUTO, run);
}

int run_rejoin(struct klo_run *inherited, struct klo_task **task)
{
	struct heap_config config = config_for(inherited->fd);
	struct klo_run *run;
	int err;

	if (!inherited->forked || inherited->fd < 0)
		return run_fail(-EINVAL, "only a forked child can rejoin a run, and only once");
	heap_close(&inherited->heap);
	inherited->fd = -1;
	err = run_map(&config, false, BACKEND_AUTO, &run);
	if (err)
		return err;
	run->settings = inherited->settings;
	if (natives_copy(&run->settings, &inherited->settings)) {
		run_close(run);
		return run_fail(-ENOMEM, "out of memory");
	}
	return run_enter(run, task);
}

static int fail_forked(void)
{
	return run_fail(-ECHILD, "a forked child cannot use what it inherited: it must rejoin");
}

int task_attach(struct klo_run *run, struct klo_task **task)
{
	return run->forked ? fail_forked() : slot_attach(run, ROLE_HOST, task);
}

static bool is_inherited(const struct klo_task *task)
{
	bool found = false;

	pthread_mutex_lock(&runs_lock);
	for (const struct klo_run *run = runs; run; run = run->next)
		found |= run->forked && (u64)task - run->heap.range.base < run->heap.range.size;
	pthread_mutex_unlock(&runs_lock);
	return found;
}

int task_check_owner(const struct klo_task *task)
{
	if (likely(task && thread_token && run_task(task)->thread_token == thread_token))
		return 0;
	if (is_inherited(task))
		return fail_forked();
	return run_fail(-EPERM, "the task is not this thread's: each thread attaches for itself");
}

static bool has_live_host(const struct klo_run *run)
{
	for_each_slot(other, run) {
		if (slot_in_use(other) && slot_member_key(other) == run->member_key &&
		    load_relaxed(&run_task(other)->is_host) && !key_is_dead(run, slot_key(other)))
			return true;
	}
	return false;
}

/* Other hosts' tasks of the process may still be on their way out, and count among its threads. */
static void run_leave(struct klo_task *task)
{
	struct klo_run *run = run_of(task);

	jobs_close(task);
	threads_wait(task);
	pool_free(run);
	jobs_sweep(task);
	member_end(task, task->member);
	slot_release(task);
	run_close(run);
}

void task_detach(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	bool is_last;

	program_abandon(task);
	pthread_mutex_lock(&run->lock);
	store_relaxed(&run_task(task)->is_host, false);
	is_last = !has_live_host(run);
	if (is_last)
		__atomic_store_n(&run->closing, true, SEQ_CST); /* pairs with job_check_cancel() */
	else
		run->threads++;
	pthread_mutex_unlock(&run->lock);
	if (is_last) {
		run_leave(task);
		return;
	}
	slot_release(task);
	thread_end(run);
}

struct klo_run *task_run(const struct klo_task *task)
{
	return run_of(task);
}

int task_run_fd(const struct klo_task *task)
{
	return run_of(task)->fd;
}

bool run_has_other_members(const struct klo_task *task)
{
	const struct klo_run *run = run_of(task);

	for_each_slot(other, run) {
		if (slot_in_use(other) && slot_member_key(other) != run->member_key &&
		    !key_is_dead(run, slot_key(other)))
			return true;
	}
	return false;
}

const char *task_describe(const struct klo_task *task, const struct klo_task *other,
			  char text[TASK_DESCRIPTION_SIZE])
{
	const struct member *member = &run_slot(run_of(task), load_relaxed(&other->member))->member;

	snprintf(text, TASK_DESCRIPTION_SIZE, "process %u (%.*s, thread %u)", member->pid,
		 (int)sizeof(member->command), member->command, run_task(other)->tid);
	return text;
}

u64 run_serial(const struct klo_run *run)
{
	return run->serial;
}

bool run_created(const struct klo_run *run)
{
	return run->created;
}

void run_set_engine(struct klo_run *run, enum body_form body, const struct engine_ops *engine)
{
	store_release(&run->settings.engines[body], engine); /* pairs with run_engine() */
}

const struct engine_ops *run_engine(const struct klo_run *run, enum body_form body)
{
	return load_acquire(&run->settings.engines[body]);
}

void run_set_args(struct klo_run *run, int count, char *const *args)
{
	run->settings.args = args;
	run->settings.arg_count = count;
}

void run_set_reporter(struct klo_run *run, void (*report)(const char *text, void *data), void *data)
{
	run->settings.report_data = data;
	run->settings.report = report;
}
