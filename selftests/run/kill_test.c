// SPDX-License-Identifier: MIT
/* A kill after every instruction of creating, joining, submitting, serving, naming and recovering. */
#include "heap/helper.h"
#include "kselftest_harness.h"
#include "run/fixture.h"
#include "run/names.h"
#include "value/string.h"

#define NAMES 4

/* Two jobs of the survivor's: the first gives 7 and the second fails. */
enum {
	GOOD,
	BAD,
	JOBS
};

struct world {
	struct klo_task *task;
	struct klo_run *run;
	struct closure *closures[JOBS];
	struct closure *stray;
	struct root *jobs[JOBS];
	u32 *starts; /* of each, and then of the victim's own jobs */
};

static int succeed(struct klo_task *task __attribute__((__unused__)), void *starts, u64 *result)
{
	fetch_add((u32 *)starts, 1, RELAXED);
	*result = 7;
	return 0;
}

static int fail(struct klo_task *task, void *starts, u64 *result __attribute__((__unused__)))
{
	fetch_add((u32 *)starts, 1, RELAXED);
	return task_fail(task, ERROR_OVERFLOW, "as planned");
}

static void ignore_report(const char *text __attribute__((__unused__)),
			  void *data __attribute__((__unused__)))
{
}

FIXTURE(kills)
{
	struct world world;
};

/* No monitors, so that only the test recovers. The survivor is parked between its checks. */
FIXTURE_SETUP(kills)
{
	struct world *world = &self->world;

	if (!step_supported())
		SKIP(return, "no ptrace");
	directory_enter();
	world->task = open_named();
	world->run = task_run(world->task);
	world->run->has_monitor = true;
	helper_stop(&world->run->heap);
	world->starts = child_shared((JOBS + 1) * sizeof(u32));
	world->closures[GOOD] = make_job(world->task, "good", succeed, &world->starts[GOOD]);
	world->closures[BAD] = make_job(world->task, "bad", fail, &world->starts[BAD]);
	world->stray = make_job(world->task, "stray", succeed, &world->starts[JOBS]);
	run_set_reporter(world->run, ignore_report, NULL);
	task_park(world->task);
}

FIXTURE_TEARDOWN(kills)
{
	if (!self->world.task)
		return;
	task_unpark(self->world.task);
	task_detach(self->world.task);
	directory_leave();
}

static struct klo_task *join_as_victim(struct world *world)
{
	struct klo_task *task = rejoin(world->run);

	run_of(task)->has_monitor = true;
	helper_stop(&run_of(task)->heap);
	return task;
}

/* The allocator's slow paths are long, and have kill tests of their own. */
static struct klo_task *join_with_full_bins(struct world *world)
{
	struct klo_task *task = join_as_victim(world);
	u64 header = HEADER_WORD(KLO_KIND_INTERNAL, INTERNAL_BYTES, 1);

	for (size_t bytes = 8; bytes <= 512; bytes += 8)
		heap_free(task, heap_alloc(task, bytes, header));
	root_take(task, root_new(task, KLO_KIND_TASK, 0));
	return task;
}

static const char *finish_check(struct world *world, const char *fault)
{
	fault = fault ?: check_heap(world->task);
	/* The helper has a slot while it works. */
	if (!fault && !eventually(slots_in_use(world->run) == 1))
		fault = "a slot stays in use";
	task_park(world->task);
	return fault;
}

static void create(void *arg __attribute__((__unused__)))
{
	struct klo_task *task;

	step_begin();
	run_open(&(struct run_options){ .name = "new", .heap_size = 1 << 20 }, &task);
	step_end();
}

static const char *check_created(void *arg __attribute__((__unused__)), bool finished)
{
	struct run_options options = { .name = "new", .heap_size = 1 << 20 };
	bool exists = directory_count() == 2;
	struct klo_task *task;
	const char *fault;

	if (run_open(&options, &task))
		return run_message();
	fault = check_heap(task) ? "the heap is not whole" : NULL;
	if (task_created_run(task) == exists || (finished && !exists) || directory_count() != 2)
		fault = "there is not exactly one run";
	task_detach(task);
	run_file_remove("new");
	return fault;
}

TEST_F_TIMEOUT(kills, creating, 3600)
{
	EXPECT_LT(0, step_kill_everywhere(
			     &(struct step_test){ .victim = create, .check = check_created }));
}

static void join_and_leave(void *arg)
{
	step_begin();
	task_detach(join_as_victim(arg));
	step_end();
}

static const char *check_members(void *arg, bool finished __attribute__((__unused__)))
{
	struct world *world = arg;

	task_unpark(world->task);
	return finish_check(world, NULL);
}

TEST_F_TIMEOUT(kills, joining_and_leaving, 3600)
{
	EXPECT_LT(0,
		  step_kill_everywhere(&(struct step_test){
			  .victim = join_and_leave, .check = check_members, .arg = &self->world }));
}

static void queue_jobs(void *arg)
{
	struct world *world = arg;

	memset(world->starts, 0, (JOBS + 1) * sizeof(u32));
	task_unpark(world->task);
	for (int i = 0; i < JOBS; i++)
		world->jobs[i] = submit(world->task, world->closures[i]);
	task_park(world->task);
}

static bool is_listed_as_failed(struct klo_task *task, const struct job *job)
{
	int count = 0;

	for (struct job *other = board_of(task)->failed.head; other;
	     other = other->links[LINK_FAILED])
		count += other == job;
	return count == 1;
}

static const char *check_job(struct world *world, int which, int *deaths)
{
	struct job_handle *handle = handle_of(world->jobs[which]);
	struct klo_task *task = world->task;
	u64 result = 0;
	int err;

	if (job_has_failed(handle->job->state) && !is_listed_as_failed(task, handle->job))
		return "a failure would go unreported";
	err = job_await(task, handle, 0, &result);
	drop(task, world->jobs[which]);
	if (err == -EOWNERDEAD)
		return ++*deaths > 1 || world->starts[which] > 1 ? "a death hit a second job" :
								   NULL;
	if (world->starts[which] != 1)
		return "a job was lost, or ran twice";
	if (which == GOOD ? err || result != 7 : err != -EOVERFLOW)
		return "a job ended wrongly";
	return NULL;
}

/* Serves what is left of the queue. Each job ran once, unless it died, and a dead member's never. */
static const char *check_jobs(void *arg, bool finished __attribute__((__unused__)))
{
	struct world *world = arg;
	const char *fault = NULL;
	int deaths = 0;

	task_unpark(world->task);
	run_recover(world->task);
	while (serve_one(world->task))
		;
	for (int i = 0; i < JOBS; i++)
		fault = check_job(world, i, &deaths) ?: fault;
	failures_flush(world->task);
	if (world->starts[JOBS])
		fault = "a dead submitter's job ran";
	return finish_check(world, fault);
}

static void expect_jobs_survive(struct __test_metadata *_metadata, struct world *world,
				void (*prepare)(void *), void (*victim)(void *))
{
	EXPECT_LT(
		0,
		step_kill_everywhere(&(struct step_test){
			.prepare = prepare, .victim = victim, .check = check_jobs, .arg = world }));
}

static void submit_and_cancel(void *arg)
{
	struct world *world = arg;
	struct klo_task *task = join_as_victim(world);
	struct root *first = submit(task, world->stray);

	step_begin();
	submit(task, world->stray);
	job_cancel(task, handle_of(first));
	jobs_sweep(task);
	step_end();
}

TEST_F_TIMEOUT(kills, submitting, 3600)
{
	expect_jobs_survive(_metadata, &self->world, queue_jobs, submit_and_cancel);
}

static void serve(void *arg)
{
	struct klo_task *task = join_with_full_bins(arg);

	step_begin();
	serve_one(task);
	serve_one(task);
	step_end();
}

TEST_F_TIMEOUT(kills, serving, 3600)
{
	expect_jobs_survive(_metadata, &self->world, queue_jobs, serve);
	EXPECT_LT(0U, self->world.run->shared->jobs_lost);
}

static int await_good(struct klo_task *task, void *arg, u64 *result)
{
	struct world *world = arg;

	world->jobs[GOOD] = submit(task, world->closures[GOOD]);
	return job_await(task, handle_of(world->jobs[GOOD]), KLO_FOREVER, result);
}

/* A worker's slot names the queue's head before it looks at it, and recovery follows @outer. */
TEST_F(kills, a_job_run_within_an_await_keeps_no_link_to_its_freed_awaiter)
{
	struct world *world = &self->world;
	struct klo_task *task = world->task;
	struct job *inner;

	task_unpark(task);
	world->run->servers = 1;
	world->run->job_threads = JOB_TASK_LIMIT;
	drop(task, submit(task, make_job(task, "outer", await_good, world)));
	EXPECT_TRUE(serve_one(task));
	inner = handle_of(world->jobs[GOOD])->job;
	EXPECT_EQ(JOB_DONE, job_phase(inner->state));
	EXPECT_EQ(NULL, inner->outer);
	task_park(task);
}

/* A member with a job of its own queued, and one of the survivor's taken, dies when told. */
static void recover(void *arg)
{
	struct world *world = arg;
	struct klo_task *task = join_as_victim(world);
	struct klo_run *run = task_run(task);
	pid_t child = child_fork();

	if (!child) {
		task = rejoin(run);
		run_of(task)->has_monitor = true;
		helper_stop(&run_of(task)->heap);
		submit(task, world->stray);
		_exit(board_take(task, &board_of(task)->submitted));
	}
	child_status(child);
	step_begin();
	run_recover(task);
	step_end();
}

TEST_F_TIMEOUT(kills, recovering, 3600)
{
	expect_jobs_survive(_metadata, &self->world, queue_jobs, recover);
	EXPECT_LT(0U, self->world.run->shared->jobs_lost);
}

static void publish_text(struct klo_task *task, char name, const char *text)
{
	struct string *string = string_new(task, text, strlen(text));
	ROOT_GUARD(task, string);

	must(task,
	     name_publish(task, &name, 1, type_primitive(task, KLO_KIND_STRING), (u64)string));
	object_release(task, string);
}

/* Starts from no table, so that the victim's new name always makes it grow. */
static void publish_old(void *arg)
{
	struct world *world = arg;

	task_unpark(world->task);
	world->run->shared->names = NULL;
	for (char name = 0; name < NAMES; name++)
		publish_text(world->task, name, "old");
	task_park(world->task);
}

static void change_names(void *arg)
{
	struct klo_task *task = join_with_full_bins(arg);

	step_begin();
	publish_text(task, NAMES, "new");
	publish_text(task, 0, "new");
	name_unpublish(task, "\1", 1);
	step_end();
}

static char first_letter(struct klo_task *task, char name)
{
	const struct klo_type *type = NULL;
	u64 value;
	char letter;

	if (name_lookup(task, &name, 1, &type, &value))
		return '-';
	letter = ((struct string *)value)->bytes[0];
	object_release(task, (void *)value);
	return letter;
}

static const char *check_names(void *arg, bool finished)
{
	struct world *world = arg;
	char state[NAMES + 2] = "";

	task_unpark(world->task);
	for (int name = 0; name <= NAMES; name++)
		state[name] = first_letter(world->task, (char)name);
	return finish_check(world,
			    strstr(finished ? "n-oon" : "oooo- oooon nooon n-oon", state) ?
				    NULL :
				    "the names are in no state that the victim went through");
}

TEST_F_TIMEOUT(kills, publishing, 3600)
{
	EXPECT_LT(0, step_kill_everywhere(&(struct step_test){ .prepare = publish_old,
							       .victim = change_names,
							       .check = check_names,
							       .arg = &self->world }));
}

static void add_module(void *arg)
{
	struct klo_task *task = join_with_full_bins(arg);
	const struct klo_type *signature = job_signature(task);

	step_begin();
	native_function(task, "added", signature, NULL);
	step_end();
}

static const char *check_code(void *arg, bool finished)
{
	struct world *world = arg;
	const char *fault = check_members(arg, finished);

	return fault ?: code_module(world->task, JOBS + 1) ? "a dead member's module stays" : NULL;
}

TEST_F_TIMEOUT(kills, adding_a_module, 3600)
{
	EXPECT_LT(0, step_kill_everywhere(&(struct step_test){
			     .victim = add_module, .check = check_code, .arg = &self->world }));
}

TEST_HARNESS_MAIN
