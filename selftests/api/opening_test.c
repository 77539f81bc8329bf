// SPDX-License-Identifier: MIT
/* Opening runs in a host that has closed descriptors, has forked, or has other runs open. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>

#include "api/host.h"

#include "kselftest_harness.h"
#include "base/asan.h"

#define FD_LIMIT 64
#define HANDFUL 8
#define THREADS 4

FIXTURE(opening)
{
	char folder[32];
};

FIXTURE_SETUP(opening)
{
	snprintf(self->folder, sizeof(self->folder), "/tmp/klosure-test-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->folder));
	ASSERT_EQ(0, chdir(self->folder));
	setenv("KLOSURE_DIR", self->folder, 1);
}

FIXTURE_TEARDOWN(opening)
{
	klo_detach(task);
	setenv("KLOSURE_DIR", self->folder, 1);
	klo_remove("run");
	EXPECT_EQ(0, rmdir(self->folder));
}

static int open_as(const char *name, struct klo_task **own)
{
	return klo_open(&(struct klo_options){ .name = name, .heap_size = 64 << 20 }, own);
}

static int give_data(struct klo_task *own, struct klo_frame *frame)
{
	(void)own;
	frame->result = klo_int((intptr_t)frame->data);
	return 0;
}

static int register_number(intptr_t number)
{
	return klo_register(
		task,
		&(struct klo_native){ "number", "fn() -> int", NULL, give_data, (void *)number },
		NULL);
}

static int64_t registered_number(void)
{
	struct klo_value result;

	must(klo_call(task, scripted("extern fn number() -> int; fn f() -> int { number() }", "f"),
		      NULL, 0, &result));
	return klo_as_int(result);
}

/* What a daemon does all along, from another thread. */
static void *log_until_told(void *stop)
{
	intptr_t successes = 0;

	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			successes += write(fd, "a log line\n", 11) >= 0;
	}
	return (void *)successes;
}

static bool use_without_streams(void)
{
	struct klo_watch *watch;
	pthread_t logger;
	bool stop = false, is_low = false;
	void *successes;

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	pthread_create(&logger, NULL, log_until_told, &stop);
	for (int i = 0; i < 10; i++) {
		must(open_as(i % 2 ? "run" : NULL, &task));
		must(klo_watch_open(task, new_channel("chan<int>", 1), KLO_CAN_RECV, &watch));
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			is_low |= fcntl(fd, F_GETFD) >= 0;
		must(klo_watch_close(task, watch));
		klo_detach(task);
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	pthread_join(logger, &successes);
	return !is_low && !successes;
}

TEST_F(opening, no_descriptor_takes_the_place_of_a_closed_stream)
{
	pid_t child = child_fork();

	if (!child)
		_exit(!use_without_streams());
	EXPECT_EQ(0, child_status(child));
	EXPECT_EQ(0, open_as("run", &task));
}

/* What a child gets that reuses every number and then rejoins; or 1 if it has lost a file. */
static int rejoin_with_own_files(struct klo_run *run)
{
	struct stat status;
	int err;

	for (int fd = STDERR_FILENO + 1; fd < FD_LIMIT; fd++)
		close(fd);
	while (open("/dev/null", O_RDWR) < FD_LIMIT - 1)
		;
	err = klo_rejoin(run, &task);
	if (!err) {
		must(klo_cell_add(task, found("cell"), 1, NULL));
		klo_detach(task);
	}
	for (int fd = STDERR_FILENO + 1; fd < FD_LIMIT; fd++) {
		if (fstat(fd, &status) || !S_ISCHR(status.st_mode))
			return 1;
	}
	return -err;
}

TEST_F(opening, a_child_may_close_every_descriptor_and_rejoin)
{
	for (int named = 0; named < 2; named++) {
		struct klo_value cell;
		pid_t child;

		klo_detach(task);
		must(open_as(named ? "run" : NULL, &task));
		cell = published("cell", new_cell("cell<int>", klo_int(0)));
		child = child_fork();
		if (!child)
			_exit(rejoin_with_own_files(klo_run_of(task)));
		EXPECT_EQ(0, child_status(child));
		EXPECT_EQ(1, int_in(cell));
	}
}

TEST_F(opening, once_its_parent_has_left_such_a_child_needs_a_name)
{
	bool *has_left = child_shared(sizeof(*has_left));

	for (int named = 0; named < 2; named++) {
		struct klo_run *run;
		pid_t child;

		*has_left = false;
		must(open_as(named ? "run" : NULL, &task));
		published("cell", new_cell("cell<int>", klo_int(0)));
		run = klo_run_of(task);
		child = child_fork();
		if (!child)
			_exit(eventually(__atomic_load_n(has_left, __ATOMIC_ACQUIRE)) ?
				      rejoin_with_own_files(run) :
				      1);
		klo_detach(task);
		task = NULL;
		__atomic_store_n(has_left, true, __ATOMIC_RELEASE);
		EXPECT_EQ(named ? 0 : EBADF, child_status(child));
	}
}

TEST_F(opening, two_parts_of_a_process_open_one_name)
{
	struct klo_task *first;
	struct klo_value cell;

	must(open_as("run", &first));
	must(klo_cell_new(first, klo_type_from(first, "cell<int>"), klo_int(1), &cell));
	must(klo_publish(first, "cell", cell));
	ASSERT_EQ(0, open_as("run", &task));
	EXPECT_NE(first, task);
	EXPECT_TRUE(klo_created(first));
	EXPECT_FALSE(klo_created(task));
	must(klo_cell_add(task, found("cell"), 1, NULL));
	must(klo_cell_add(first, cell, 1, NULL));
	EXPECT_EQ(-EEXIST,
		  klo_open(&(struct klo_options){ .name = "run", .mode = KLO_CREATE }, &first));
	klo_detach(first);
	EXPECT_EQ(3, int_in(found("cell")));
}

#define VISITS 50

static void *come_and_go(void *unused)
{
	struct klo_value cell, fresh;
	struct klo_task *own;

	for (int i = 0; i < VISITS; i++) {
		must(open_as("run", &own));
		must(klo_cell_new(own, klo_type_from(own, "cell<int>"), klo_int(0), &fresh));
		must(klo_publish_once(own, "cell", fresh, &cell));
		must(klo_cell_add(own, cell, 1, NULL));
		klo_detach(own);
	}
	return unused;
}

TEST_F(opening, threads_open_and_leave_at_once)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, come_and_go, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	must(open_as("run", &task));
	EXPECT_EQ(THREADS * VISITS, int_in(found("cell")));
}

TEST_F(opening, a_forked_child_opens_by_name)
{
	struct klo_task *rejoined;
	struct klo_value cell;
	struct klo_run *run;
	pid_t child;

	must(open_as("run", &task));
	must(register_number(1));
	cell = published("cell", new_cell("cell<int>", klo_int(0)));
	run = klo_run_of(task);
	child = child_fork();
	if (!child) {
		must(open_as("run", &task));
		must(klo_cell_add(task, found("cell"), registered_number(), NULL));
		must(register_number(10));
		must(klo_cell_add(task, found("cell"), registered_number(), NULL));
		_exit(register_number(100) != -EINVAL || klo_rejoin(run, &rejoined));
	}
	EXPECT_EQ(0, child_status(child));
	EXPECT_EQ(11, int_in(cell));
}

static void use_folder(const char *parent, int number)
{
	char folder[64];

	snprintf(folder, sizeof(folder), "%s/%d", parent, number);
	setenv("KLOSURE_DIR", folder, 1);
}

static int claims_under(const char *folder)
{
	DIR *directory = opendir("/dev/shm");
	char target[PATH_MAX];
	int count = 0;

	for (const struct dirent *entry; (entry = readdir(directory));)
		count += readlinkat(dirfd(directory), entry->d_name, target, sizeof(target)) >
				 (ssize_t)strlen(folder) &&
			 !strncmp(target, folder, strlen(folder));
	closedir(directory);
	return count;
}

/* Runs of the largest default size, of which the first few are made at the same time. */
TEST_F(opening, runs_of_different_directories_fit_in_one_process)
{
	const struct klo_options options = { .name = "run", .heap_size = 16ULL << 30 };
	struct klo_task *tasks[HANDFUL] = { 0 };
	pid_t creators[HANDFUL];

	for (int i = 0; i < HANDFUL; i++) {
		use_folder(self->folder, i);
		creators[i] = child_fork();
		if (!creators[i])
			_exit(-klo_open(&options, &task));
		if (i >= HANDFUL / 2)
			EXPECT_EQ(0, child_status(creators[i]));
	}
	for (int i = 0; i < HANDFUL / 2; i++)
		EXPECT_EQ(0, child_status(creators[i]));
	for (int i = 0; i < HANDFUL; i++) {
		use_folder(self->folder, i);
		EXPECT_EQ(0, klo_open(&options, &tasks[i]));
	}
	for (int i = 0; i < HANDFUL; i++) {
		use_folder(self->folder, i);
		klo_detach(tasks[i]);
		EXPECT_EQ(0, klo_remove("run"));
		EXPECT_EQ(0, rmdir(getenv("KLOSURE_DIR")));
	}
	EXPECT_EQ(0, claims_under(self->folder));
}

static void ignore_listing(const struct klo_listing *listing, void *data)
{
	(void)listing;
	(void)data;
}

/* Most of the library, short of waiting. It sets *@finished at its end. */
static void *use_much(void *finished)
{
	const struct klo_options options = { .name = "run",
					     .heap_size = 256 << 20,
					     .group = "no-such-group" };
	struct klo_value buffer, result;
	struct klo_watch *watch;
	struct klo_stats *stats;
	void *data;

	if (klo_open(&options, &task) != -EINVAL)
		return NULL;
	must(klo_open(&(struct klo_options){ .name = "run", .heap_size = 256 << 20 }, &task));
	must(klo_buffer_new(task, type("[u8]"), 100 << 20, &buffer, &data));
	must(klo_release(task, buffer));
	must(klo_collect(task));
	must(klo_verify(task));
	must(klo_watch_open(task, new_channel("chan<int>", 1), KLO_CAN_RECV, &watch));
	must(klo_watch_arm(task, watch));
	must(klo_watch_close(task, watch));
	must(klo_call_timed(task, scripted("fn f() -> str { f\"{[1.5, 2.5]}\" }", "f"), NULL, 0,
			    &result, 1000000 * MS));
	must(klo_stat(task, &stats));
	klo_stats_free(stats);
	must(klo_list(ignore_listing, NULL));
	klo_detach(task);
	task = NULL;
	must(klo_stat_named("run", &stats));
	klo_stats_free(stats);
	must(klo_remove("run"));
	*(bool *)finished = true;
	pthread_testcancel();
	return NULL;
}

static void *use_much_while_cancelled(void *finished)
{
	pthread_cancel(pthread_self());
	return use_much(finished);
}

TEST_F(opening, a_cancel_stays_pending_through_calls_that_do_not_wait)
{
	bool finished = false;
	pthread_t thread;
	void *result;

	ASSERT_EQ(0, pthread_create(&thread, NULL, use_much_while_cancelled, &finished));
	pthread_join(thread, &result);
	EXPECT_TRUE(finished);
	EXPECT_EQ(PTHREAD_CANCELED, result);
}

TEST_F(opening, a_small_stack_is_enough)
{
	pthread_attr_t attributes;
	bool finished = false;
	pthread_t thread;

	pthread_attr_init(&attributes);
	ASSERT_EQ(0,
		  pthread_attr_setstacksize(&attributes, max((long)PTHREAD_STACK_MIN,
							     HAS_ASAN ? 256L << 10 : 64L << 10)));
	ASSERT_EQ(0, pthread_create(&thread, &attributes, use_much, &finished));
	pthread_join(thread, NULL);
	EXPECT_TRUE(finished);
}

TEST_HARNESS_MAIN
