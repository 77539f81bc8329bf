// SPDX-License-Identifier: MIT
/* A process's way into a run and out of it. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cancellation.h"
#include "base/fd.h"
#include "heap/helper.h"
#include "run/board.h"
#include "run/native.h"
#include "run/place.h"
#include "run/process.h"

static bool read_boot_id(char id[BOOT_ID_LENGTH])
{
	int fd = fd_open("/proc/sys/kernel/random/boot_id", O_RDONLY);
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
	run->origin = (struct file_origin){ .id = file_id_of(fd), .opener = getpid() };
	run->shared = run->heap.upper;
	run->sync = (struct sync_process){ .shared = &run->shared->sync,
					   .recover = run_recover_if_due };
	run->settings.engines[BODY_NATIVE] = &native_engine;
	sched_getaffinity(0, sizeof(run->settings.cpus), &run->settings.cpus);
	pthread_mutex_init(&run->lock, NULL);
	pthread_mutex_init(&run->watch_lock, NULL);
	pthread_cond_init(&run->thread_ended, NULL);
	pthread_cond_init(&run->timer_wanted, NULL);
}

static int start_backend(struct klo_run *run, enum backend_kind kind)
{
	const int err = heap_start(&run->heap, kind);

	return err ? run_fail(err, "%s", run->heap.message) : 0;
}

/* With the list's lock. Takes over @config's file, also if it fails. */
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
	runs_add(run);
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
	place_search_end(run->place);
	runs_lock();
	runs_remove(run);
	backend_close(&run->heap.backend);
	heap_close(&run->heap);
	close(run->fd);
	runs_unlock();
	free(run->origin.path);
	free(run);
}

/* Closes the run if it fails. */
static int run_enter(struct klo_run *run, struct klo_task **task)
{
	int err = slot_attach(run, ROLE_HOST, task);

	if (err) {
		run_close(run);
		return err;
	}
	runs_offer(run);
	if (!run->created)
		run_recover(*task);
	return 0;
}

/* Detaches the task if it fails. */
static int prefault_if(bool is_wanted, struct klo_task **task)
{
	struct run_settings *settings = &run_of(*task)->settings;
	int err = is_wanted ? heap_prefault(*task) : 0;

	if (!err) {
		settings->prefaults |= is_wanted;
		return 0;
	}
	err = run_fail(err, "%s", (*task)->error.message);
	task_detach(*task);
	*task = NULL;
	return err;
}

static int default_backend(enum backend_kind *kind)
{
	const char *name = secure_getenv("KLOSURE_BACKEND");

	if (*kind != BACKEND_AUTO || !name || !*name)
		return 0;
	for (*kind = 0; *kind < BACKEND_KINDS; (*kind)++) {
		if (!strcmp(name, backend_name(*kind)))
			return 0;
	}
	return run_fail(-EINVAL, "KLOSURE_BACKEND must be auto, kmod or futex, not '%s'", name);
}

static int map_new(const struct run_options *options, struct klo_run **run)
{
	enum backend_kind backend = options->backend;
	struct place_search *place;
	struct heap_config config;
	int fd, err = default_backend(&backend);

	if (err)
		return err;
	fd = run_file_create(options->name, options->group);
	if (fd < 0)
		return fd;
	place = options->name ? place_search_begin() : NULL;
	config = config_for(fd);
	config.cap = options->heap_size;
	config.is_anonymous = !options->name;
	config.may_use = place ? place_reserve : NULL;
	config.may_use_data = place;
	runs_lock();
	err = run_map(&config, true, backend, run);
	runs_unlock();
	if (err)
		place_search_end(place);
	else
		(*run)->place = place;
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
	return prefault_if(options->prefault, task);
}

int run_publish(struct klo_task *task, const char *name)
{
	struct klo_run *run = run_of(task);
	int err;
	NO_CANCELLATION();

	read_boot_id(run->shared->boot_id);
	run->origin.path = run_file_path(name);
	err = run_file_publish(run->fd, name);
	if (!err && run->place)
		place_claim(run->place, &run->heap.range, run->origin.path, run->origin.id.inode);
	place_search_end(run->place);
	run->place = NULL;
	return err;
}

static int run_create(const struct run_options *options, struct klo_task **task)
{
	struct klo_task *first = NULL;
	int err = create_unpublished(options, &first);

	if (!first)
		return run_error(err);
	err = options->name ? run_publish(first, options->name) : 0;
	if (err)
		task_detach(first);
	else
		*task = first;
	return err;
}

/* Whether the parent's descriptor is still there: a forked child may close it, and reuse its number. */
static bool has_own_fd(const struct klo_run *inherited)
{
	return file_id_equal(file_id_of(inherited->fd), inherited->origin.id);
}

/* With the list's lock. Makes room for the child's own mapping, which is of the file @fd. */
static void give_up_inherited(struct klo_run *inherited, int fd)
{
	if (inherited->fd != fd && has_own_fd(inherited))
		close(inherited->fd);
	heap_close(&inherited->heap);
	inherited->is_unmapped = true;
}

/* What joining a run is asked for. */
struct joining {
	int fd;
	enum backend_kind backend;
	const char *name;	   /* if it is by name, */
	struct klo_run *inherited; /* and otherwise */
	bool prefault;
};

/*
 * With the list's lock. A forked child keeps its parent's settings. One that opens the run by name
 * may know nothing of the parent, so it may register the same functions again.
 */
static int map_joined(const struct joining *joining, struct klo_run **mapped)
{
	const struct heap_config config = config_for(joining->fd);
	struct klo_run *inherited = runs_find_inherited(file_id_of(joining->fd));
	int err;

	if (inherited)
		give_up_inherited(inherited, joining->fd);
	inherited = joining->inherited ?: inherited;
	err = run_map(&config, false, joining->backend, mapped);
	if (err)
		return err;
	if (joining->name)
		(*mapped)->origin.path = run_file_path(joining->name);
	else if (inherited->origin.path)
		(*mapped)->origin.path = strdup(inherited->origin.path);
	if (!inherited)
		return 0;
	(*mapped)->settings = inherited->settings;
	if (natives_copy(&(*mapped)->settings, &inherited->settings, joining->name))
		return run_fail(-ENOMEM, "out of memory");
	return 0;
}

/*
 * Attaches to a run from runs_share(). Its last host may have detached before it could see the new
 * task. That leaves *@task NULL, and the caller starts again.
 */
static int enter_shared(struct klo_run *run, enum backend_kind backend, struct klo_task **task)
{
	const enum backend_kind own = run->heap.backend.kind;
	bool is_closing;
	int err;

	if (backend != BACKEND_AUTO && backend != own)
		err = run_fail(-EINVAL, "the run uses the %s backend, and keeps it for life",
			       backend_name(own));
	else
		err = slot_attach(run, ROLE_HOST, task);
	if (!err)
		run_task(*task)->has_joined = true;
	pthread_mutex_lock(&run->lock);
	is_closing = run->closing;
	pthread_mutex_unlock(&run->lock);
	if (is_closing && !err)
		slot_release(*task);
	if (is_closing)
		*task = NULL;
	thread_end(run);
	return is_closing ? 0 : err;
}

/* A process is in a run once, however many parts of it open the run. Takes over the file. */
static int join(const struct joining *joining, struct klo_task **task)
{
	struct klo_task *own = NULL;
	struct klo_run *run;
	int err;

	for (;;) {
		runs_lock();
		run = runs_share(file_id_of(joining->fd));
		if (!run)
			break;
		runs_unlock();
		err = enter_shared(run, joining->backend, &own);
		if (!err && !own)
			continue;
		close(joining->fd);
		err = err ?: prefault_if(joining->prefault, &own);
		if (!err)
			*task = own;
		return err;
	}
	err = map_joined(joining, &run);
	runs_unlock();
	if (err && run)
		run_close(run);
	return err			    ?:
		       run_enter(run, task) ?:
		       prefault_if(joining->prefault || run->settings.prefaults, task);
}

static int explain_join(int err, const char *name)
{
	return err ? run_fail(err, "cannot join run '%s': %s", name, run_message()) : 0;
}

static int join_named(const struct run_options *options, struct klo_task **task)
{
	const struct joining joining = { run_file_open(options->name), options->backend,
					 options->name, NULL, options->prefault };

	return joining.fd < 0 ? joining.fd : explain_join(join(&joining, task), options->name);
}

static int open_named(const struct run_options *options, struct klo_task **task)
{
	int err;

	if (options->mode == RUN_CREATE)
		return run_create(options, task);
	/* Each further round means that another process has created the run and removed it. */
	do {
		err = join_named(options, task);
		if (err == -ENOENT && options->mode == RUN_JOIN_OR_CREATE)
			err = run_create(options, task);
	} while (err == -EEXIST);
	return err;
}

static int check_options(const struct run_options *options)
{
	if (options->mode >= RUN_MODES || options->backend >= BACKEND_KINDS)
		return run_fail(-EINVAL, "the mode or the backend is none that is known");
	if (!options->name && options->mode == RUN_JOIN)
		return run_fail(-EINVAL, "only a named run can be joined");
	if (!options->name && options->group)
		return run_fail(-EINVAL, "only a named run can have a group");
	return 0;
}

int run_open(const struct run_options *options, struct klo_task **task)
{
	NO_CANCELLATION();
	int err = check_options(options);

	if (err)
		return err;
	return options->name ? open_named(options, task) : run_create(options, task);
}

int run_draft(const struct run_options *options, struct klo_task **task)
{
	NO_CANCELLATION();
	int err = check_options(options);

	if (!err && options->name)
		err = run_file_check_free(options->name);
	return err ?: create_unpublished(options, task);
}

int run_observe(const char *name, struct klo_run **run)
{
	const struct heap_config config = config_for(run_file_open(name));
	int err;

	if (config.fd < 0)
		return config.fd;
	runs_lock();
	err = run_map(&config, false, BACKEND_AUTO, run);
	runs_unlock();
	return explain_join(err, name);
}

int run_rejoin(struct klo_run *inherited, struct klo_task **task)
{
	struct joining joining = { inherited->fd, BACKEND_AUTO, NULL, inherited };
	NO_CANCELLATION();

	if (!inherited->forked || inherited->has_rejoined)
		return run_fail(-EINVAL, "only a forked child can rejoin a run, and only once");
	if (inherited->is_unmapped || !has_own_fd(inherited))
		joining.fd = run_file_reopen(&inherited->origin, inherited->fd);
	if (joining.fd < 0)
		return joining.fd;
	inherited->has_rejoined = true;
	return join(&joining, task);
}

int run_remove(const char *name)
{
	NO_CANCELLATION();
	int err = run_file_remove(name);

	if (!err)
		places_sweep();
	return err;
}

static int fail_forked(void)
{
	return run_fail(-ECHILD, "a forked child cannot use what it inherited: it must rejoin");
}

int task_attach(struct klo_run *run, struct klo_task **task)
{
	NO_CANCELLATION();

	return run->forked ? fail_forked() : slot_attach(run, ROLE_HOST, task);
}

int task_check_owner(const struct klo_task *task)
{
	if (likely(task && thread_token && run_task(task)->thread_token == thread_token))
		return 0;
	if (task_is_inherited(task))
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
	helper_stop(&run->heap);
	threads_wait(task);
	pool_free(run);
	jobs_sweep(task);
	member_depart(task, task->member, false);
	slot_release(task);
	run_close(run);
}

void task_detach(struct klo_task *task)
{
	struct klo_run *run = run_of(task);
	bool is_last;
	NO_CANCELLATION();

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

bool task_created_run(const struct klo_task *task)
{
	return run_of(task)->created && !run_task(task)->has_joined;
}

void run_set_engine(struct klo_run *run, enum body_form body, const struct engine_ops *engine)
{
	store_release(&run->settings.engines[body], engine); /* pairs with run_engine() */
}

const struct engine_ops *run_engine(const struct klo_run *run, enum body_form body)
{
	return load_acquire(&run->settings.engines[body]); /* pairs with run_set_engine() */
}

enum member_engine run_engine_choice(const struct klo_run *run)
{
	return run->settings.engine;
}

void run_set_engine_choice(struct klo_run *run, enum member_engine choice)
{
	run->member->engine = run->settings.engine = choice;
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
