// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "run/fixture.h"

static char directory[64];

void directory_enter(void)
{
	strcpy(directory, "/tmp/klosure-test-XXXXXX");
	if (!mkdtemp(directory) || setenv("KLOSURE_DIR", directory, 1))
		err(1, "%s", directory);
}

static int visit_files(bool remove)
{
	DIR *files = opendir(directory);
	int count = 0;

	if (!files)
		err(1, "%s", directory);
	for (struct dirent *entry; (entry = readdir(files));) {
		if (entry->d_type == DT_DIR)
			continue;
		count++;
		if (remove)
			unlinkat(dirfd(files), entry->d_name, 0);
	}
	closedir(files);
	return count;
}

int directory_count(void)
{
	return visit_files(false);
}

void directory_leave(void)
{
	visit_files(true);
	rmdir(directory);
}

static struct klo_task *open_run(const char *name)
{
	struct klo_task *task;

	if (run_open(&(struct run_options){ .name = name, .heap_size = 64 << 20 }, &task))
		errx(1, "%s", run_message());
	return task;
}

struct klo_task *open_named(void)
{
	return open_run(RUN_NAME);
}

struct klo_task *open_anonymous(void)
{
	return open_run(NULL);
}

struct klo_task *rejoin(struct klo_run *run)
{
	struct klo_task *task;

	if (run_rejoin(run, &task))
		errx(1, "%s", run_message());
	return task;
}

void must(struct klo_task *task, int err)
{
	if (err)
		errx(1, "%s", task->error.message);
}

const struct klo_type *int_type(struct klo_task *task)
{
	return type_primitive(task, KLO_KIND_INT64);
}

const struct klo_type *job_signature(struct klo_task *task)
{
	struct type_member result = { .type = int_type(task) };
	struct type_variant variant = { .members = &result, .member_count = 1 };

	return type_intern(task, &(struct klo_type){ .form = TYPE_FUNCTION,
						     .kind = KLO_KIND_CLOSURE,
						     .variants = &variant,
						     .variant_count = 1 });
}

static int call_body(struct klo_task *task, const struct native *native,
		     struct closure *closure __attribute__((__unused__)),
		     const u64 *args __attribute__((__unused__)), u64 *result)
{
	return ((job_body *)native->function)(task, native->data, result);
}

struct closure *make_job(struct klo_task *task, const char *name, job_body *body, void *data)
{
	struct native native = { .call = call_body,
				 .function = body,
				 .data = data,
				 .signature = job_signature(task),
				 .name = name };
	const struct function *function;

	must(task, native_register(task, &native));
	function = native_function(task, name, native.signature, NULL);
	must(task, !function);
	return function->closure;
}

static struct root *start(struct klo_task *task, struct closure *closure,
			  __typeof__(job_spawn) *starter)
{
	struct root *root = root_new(task, KLO_KIND_TASK, 0);

	must(task, !root);
	must(task, starter(task, type_task(task, int_type(task)), closure,
			   (struct job_handle **)&root->slot));
	return root;
}

struct root *submit(struct klo_task *task, struct closure *closure)
{
	return start(task, closure, job_submit);
}

struct root *spawn(struct klo_task *task, struct closure *closure)
{
	return start(task, closure, job_spawn);
}

void drop(struct klo_task *task, struct root *root)
{
	object_release(task, (void *)root_take(task, root));
}

static int take_nothing(struct klo_task *task __attribute__((__unused__)),
			struct condition *condition __attribute__((__unused__)))
{
	return -EAGAIN;
}

bool serve_one(struct klo_task *task)
{
	int err;

	while ((err = board_take(task, &board_of(task)->submitted)) == -EINPROGRESS)
		run_recover(task);
	if (!err)
		job_run_taken(task, &(struct condition){ .attempt = take_nothing });
	return !err;
}

u32 member_count(const struct klo_run *run)
{
	u32 count = 0;

	for_each_slot(task, run)
		count += !!load_relaxed(&run_task(task)->member.word);
	return count;
}

/* A dead process's last thread may still be on its way out, and a monitor may be the recoverer. */
const char *check_heap(struct klo_task *task)
{
	if (!eventually((run_recover(task), member_count(run_of(task)) == 1)))
		return "a dead member stays";
	if (heap_verify(task) || gc_collect(task) || heap_verify(task))
		return task->error.message;
	return NULL;
}
