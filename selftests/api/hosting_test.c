// SPDX-License-Identifier: MIT
/* What a host program does around the library: forks, priorities, mounts, users and filters. */
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "api/host.h"

#include "kselftest_harness.h"

#define READERS 16
#define LARGE 50000
#define NOBODY 65534

HOST_FIXTURE(hosting)

static bool child_is_refused(struct klo_value cell)
{
	struct klo_run *run = klo_run_of(task);
	pid_t child = child_fork();

	if (child)
		return child_status(child) == 0;
	if (klo_cell_add(task, cell, 1, NULL) >= 0 || !said("fork") || klo_commit(task) >= 0 ||
	    klo_cell_unlock(task, cell, klo_int(-1)) >= 0 || klo_release(task, cell) >= 0)
		_exit(1);
	klo_detach(task);
	must(klo_rejoin(run, &task));
	_exit(klo_cell_add(task, cell, 1, NULL) != -EINVAL || klo_release(task, cell) != -EINVAL);
}

static void *collect_until_told(void *argument)
{
	bool *stop = argument;
	struct klo_task *own;

	must(klo_attach(klo_run_of(task), &own));
	while (!__atomic_load_n(stop, __ATOMIC_RELAXED))
		klo_collect(own);
	klo_detach(own);
	return NULL;
}

TEST_F(hosting, a_fork_at_any_moment_leaves_the_parent_unharmed)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(0)), content;
	pthread_t collector;
	bool stop = false;

	ASSERT_EQ(0, pthread_create(&collector, NULL, collect_until_told, &stop));
	for (int i = 0; i < 20; i++) {
		EXPECT_TRUE(child_is_refused(cell));
		must(klo_cell_lock(task, cell, &content));
		EXPECT_TRUE(child_is_refused(cell));
		must(klo_cell_unlock(task, cell, klo_int(klo_as_int(content) + 1)));
		must(klo_begin(task, &cell, 1, KLO_FOREVER));
		must(klo_cell_add(task, cell, 1, NULL));
		EXPECT_TRUE(child_is_refused(cell));
		EXPECT_EQ(0, system("exit 0")); /* NOLINT(cert-env33-c) */
		must(klo_commit(task));
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	pthread_join(collector, NULL);
	EXPECT_EQ(40, int_in(cell));
}

TEST_F(hosting, a_death_is_noticed_while_a_forked_child_lives)
{
	struct klo_value cell = published("cell", new_cell("cell<int>", klo_int(0)));
	int lifeline[2];
	pid_t holder;
	char byte;

	ASSERT_EQ(0, pipe(lifeline));
	holder = fork_member();
	if (!holder) {
		cell = found("cell");
		must(klo_begin(task, &cell, 1, KLO_FOREVER));
		must(klo_cell_add(task, cell, 1, NULL));
		close(lifeline[1]);
		if (!fork())
			_exit(read(lifeline[0], &byte, 1) != 0);
		raise(SIGKILL);
	}
	EXPECT_EQ(128 + SIGKILL, child_status(holder));
	EXPECT_EQ(0, int_in(cell));
	close(lifeline[1]);
}

/* Exits with 0 once it has seen several versions, each of them whole. */
static void read_large_values(void)
{
	struct klo_value cell = found("large"), array;
	const int64_t *items;
	int64_t last = -1;

	for (int versions = 0; versions < 5;) {
		must(klo_cell_get(task, cell, &array));
		if (must(klo_view(task, array, (const void **)&items)) != LARGE ||
		    items[0] < last || memcmp(items, items + 1, (LARGE - 1) * sizeof(*items)) != 0)
			_exit(1);
		versions += items[0] != last;
		last = items[0];
		must(klo_release(task, array));
	}
	_exit(0);
}

TEST_F(hosting, many_readers_of_a_large_value_see_nothing_torn)
{
	struct klo_value array, cell;
	int status, running = READERS;

	must(klo_array_new(task, type("[int]"), klo_int(0), LARGE, &array));
	cell = published("large", new_cell("cell<[int]>", array));
	for (int i = 0; i < READERS; i++) {
		if (!fork_member())
			read_large_values();
	}
	for (int64_t version = 1; running; version++) {
		must(klo_release(task, array));
		must(klo_array_new(task, type("[int]"), klo_int(version), LARGE, &array));
		must(klo_cell_set(task, cell, array));
		for (; running && waitpid(-1, &status, WNOHANG) > 0; running--)
			EXPECT_EQ(0, status);
	}
}

/* It wakes often, and so often finds that the ordinary task was preempted with the cell held. */
static void update_at_real_time_priority(void)
{
	struct klo_value cell = found("cell"), channel = found("channel");

	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		_exit(KSFT_SKIP);
	for (int i = 0; i < 300; i++) {
		usleep(50);
		must(klo_cell_add(task, cell, 1, NULL));
		must(klo_recv(task, channel, NULL, KLO_FOREVER));
	}
	_exit(0);
}

TEST_F(hosting, real_time_and_ordinary_tasks_share_one_cpu)
{
	struct klo_value cell = published("cell", new_cell("cell<int>", klo_int(0))), content;
	struct klo_value channel = published("channel", new_channel("chan<int>", 1));
	struct rusage usage;
	pid_t urgent;
	int status;

	child_pin(0);
	urgent = fork_member();
	if (!urgent)
		update_at_real_time_priority();
	while (!wait4(urgent, &status, WNOHANG, &usage)) {
		must(klo_cell_lock(task, cell, &content));
		for (volatile int i = 0; i < 10000; i++)
			;
		must(klo_cell_unlock(task, cell, content));
		klo_send(task, channel, klo_int(0), 0);
	}
	if (WEXITSTATUS(status) == KSFT_SKIP)
		SKIP(return, "needs the right to real-time priority");
	EXPECT_EQ(300, int_in(cell));
	/* Unbounded spinning would take the 950 ms that the kernel allows, each time. */
	EXPECT_EQ(0, usage.ru_utime.tv_sec);
}

FIXTURE(named)
{
	char folder[32];
};

FIXTURE_SETUP(named)
{
	snprintf(self->folder, sizeof(self->folder), "/tmp/klosure-test-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->folder));
	ASSERT_EQ(0, chmod(self->folder, 01777));
	ASSERT_EQ(0, chdir(self->folder));
	setenv("KLOSURE_DIR", self->folder, 1);
}

FIXTURE_TEARDOWN(named)
{
	klo_detach(task);
	EXPECT_EQ(0, system("rm -f ./*")); /* NOLINT(cert-env33-c) */
	umount2(self->folder, MNT_DETACH);
	EXPECT_EQ(0, rmdir(self->folder));
}

static int open_named(const char *name, enum klo_mode mode, const char *group)
{
	const struct klo_options options = { name, mode, KLO_BACKEND_FUTEX, 256 << 20, group };

	task = NULL;
	return klo_open(&options, &task);
}

TEST_F(named, a_full_file_system_is_out_of_memory)
{
	struct klo_value buffers[64];
	int status = 0, count = 0;
	void *data;

	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("small", self->folder, "tmpfs", 0, "size=16m"))
		SKIP(return, "needs the right to mount");
	must(open_named("run", KLO_CREATE, NULL));
	for (; count < 64; count++) {
		status = klo_buffer_new(task, type("[u8]"), 1 << 20, &buffers[count], &data);
		if (status)
			break;
		memset(data, 1, 1 << 20);
	}
	EXPECT_EQ(-ENOMEM, status);
	ASSERT_GT(count, 4);
	while (count)
		must(klo_release(task, buffers[--count]));
	EXPECT_EQ(0, klo_buffer_new(task, type("[u8]"), 4 << 20, buffers, &data));

	/* Small objects meet the end in a page that is backed a block at a time. */
	buffers[1] = new_map("map<int, str>");
	for (count = 0, status = 0; !status; count++)
		status = klo_set(task, &buffers[1], klo_int(count),
				 klo_str("some forty bytes, to go with each of the keys"));
	EXPECT_EQ(-ENOMEM, status);
	EXPECT_GT(count, 20000);
	must(klo_release(task, buffers[0]));
	EXPECT_EQ(0, klo_set(task, &buffers[1], klo_int(count), klo_str("one more")));
	EXPECT_EQ(0, klo_verify(task));

	/* There is room for only a part of what an attendant keeps backed. */
	EXPECT_EQ(0, klo_set_real_time(task, true));
}

TEST_F(named, a_removed_run_stays_with_its_members)
{
	struct klo_task *old;

	must(open_named("run", KLO_CREATE, NULL));
	must(klo_publish(task, "age", klo_str("old")));
	klo_detach(task);
	must(open_named("run", KLO_JOIN, NULL));
	old = task;
	EXPECT_EQ(0, klo_remove("run"));
	EXPECT_EQ(-ENOENT, open_named("run", KLO_JOIN, NULL));
	must(open_named("run", KLO_CREATE, NULL));
	EXPECT_EQ(-ENOENT, klo_lookup(task, "age", KLO_ANY_TYPE, NULL));
	klo_detach(task);
	task = old;
	EXPECT_STREQ("old", shown(found("age")));
}

/* What joining gives another user, as a positive errno. */
static int join_as(const char *name, uid_t user, gid_t group)
{
	pid_t child = child_fork();

	if (child)
		return child_status(child);
	if (setgroups(0, NULL) || setgid(group) || setuid(user))
		_exit(255);
	_exit(-(open_named(name, KLO_JOIN, NULL) ?: klo_publish(task, "visitor", klo_int(user))));
}

TEST_F(named, only_the_owner_and_a_named_group_get_in)
{
	if (geteuid())
		SKIP(return, "needs root");
	must(open_named("private", KLO_CREATE, NULL));
	klo_detach(task);
	must(open_named("shared", KLO_CREATE, "4242"));
	klo_detach(task);
	EXPECT_EQ(EACCES, join_as("private", NOBODY, NOBODY));
	EXPECT_EQ(EACCES, join_as("shared", NOBODY, NOBODY));
	EXPECT_EQ(0, join_as("shared", NOBODY, 4242));
	must(open_named("shared", KLO_JOIN, NULL));
	EXPECT_EQ(NOBODY, klo_as_int(found("visitor")));
}

/* As process 1 of a namespace of its own. */
static int die_with_a_cell_held(void)
{
	struct klo_value cell;

	must(open_named("run", KLO_JOIN, NULL));
	cell = found("cell");
	must(klo_cell_add(task, cell, getpid(), NULL));
	must(klo_begin(task, &cell, 1, KLO_FOREVER));
	return klo_cell_add(task, cell, 100, NULL);
}

TEST_F(named, members_may_be_in_other_pid_namespaces)
{
	must(open_named("run", KLO_CREATE, NULL));
	published("cell", new_cell("cell<int>", klo_int(0)));
	klo_detach(task);
	task = NULL;
	for (int i = 0; i < 2; i++) {
		pid_t child = child_fork();

		if (!child && unshare(CLONE_NEWPID))
			_exit(KSFT_SKIP);
		if (!child) {
			child = fork();
			_exit(child ? child_status(child) : die_with_a_cell_held());
		}
		if (child_status(child) == KSFT_SKIP)
			SKIP(return, "needs the right to make a PID namespace");
	}
	must(open_named("run", KLO_JOIN, NULL));
	EXPECT_EQ(2, int_in(found("cell")));
}

/* For this process's children. */
static bool put_clock_ahead(void)
{
	static const char offset[] = "monotonic 86400 0\n";
	const int fd = unshare(CLONE_NEWTIME) ? -1 : open("/proc/self/timens_offsets", O_WRONLY);

	return fd >= 0 && write(fd, offset, strlen(offset)) > 0;
}

static int collect_and_die(void)
{
	struct klo_value cell;

	must(open_named("run", KLO_JOIN, NULL));
	cell = found("cell");
	must(klo_collect(task));
	return klo_begin(task, &cell, 1, KLO_FOREVER);
}

/* A collection that is due starts when something large is allocated. */
static uint64_t collections_after_allocating(void)
{
	struct klo_stats *stats;
	struct klo_value array;
	uint64_t collections;

	must(klo_array_new(task, type("[int]"), klo_int(0), LARGE, &array));
	must(klo_release(task, array));
	must(klo_stat(task, &stats));
	collections = stats->collections;
	klo_stats_free(stats);
	return collections;
}

TEST_F(named, members_may_be_in_other_time_namespaces)
{
	pid_t child;

	must(open_named("run", KLO_CREATE, NULL));
	published("cell", new_cell("cell<int>", klo_int(0)));
	klo_detach(task);
	task = NULL;
	child = child_fork();
	if (!child && !put_clock_ahead())
		_exit(KSFT_SKIP);
	if (!child) {
		child = fork();
		_exit(child ? child_status(child) : collect_and_die());
	}
	if (child_status(child) == KSFT_SKIP)
		SKIP(return, "needs the right to make a time namespace");
	must(open_named("run", KLO_JOIN, NULL));
	EXPECT_TRUE(eventually(collections_after_allocating() > 1));
}

static int own_pid(struct klo_task *own, struct klo_frame *frame)
{
	(void)own;
	frame->result = klo_int(getpid());
	return 0;
}

TEST_F(named, a_job_waits_for_a_c_program_to_serve_it)
{
	const struct klo_native native = { "pid", "fn() -> int", NULL, own_pid, NULL };
	const struct klo_function *function;
	struct klo_value closure, job, result;
	pid_t server;

	must(open_named("run", KLO_CREATE, NULL));
	must(klo_register(task, &native, &function));
	must(klo_closure_new(task, function, NULL, 0, &closure));
	must(klo_submit(task, closure, &job));
	EXPECT_EQ(-ETIMEDOUT, klo_await(task, job, NULL, MS));
	server = fork_member();
	if (!server)
		_exit(klo_serve(task));
	must(klo_await(task, job, &result, KLO_FOREVER));
	EXPECT_EQ(server, klo_as_int(result));
	child_kill(server);
}

TEST_F(named, a_name_is_no_path)
{
	static const char *const names[] = { "", "a/b", "..", "../run", "/run" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_ERROR(EINVAL, "name", open_named(names[i], KLO_JOIN_OR_CREATE, NULL));
}

TEST_F(named, a_taken_address_range_is_named)
{
	void *page;

	must(open_named("run", KLO_CREATE, NULL));
	page = (void *)((uintptr_t)task & -(uintptr_t)getpagesize());
	klo_detach(task);
	ASSERT_EQ(page, mmap(page, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	EXPECT_ERROR(EADDRINUSE, "address", open_named("run", KLO_JOIN, NULL));
	munmap(page, 1);
	EXPECT_EQ(0, open_named("run", KLO_JOIN, NULL));
}

TEST_F(named, it_runs_with_membarrier_and_io_uring_denied)
{
	struct klo_value cell;
	pid_t child;

	must(open_named("relies", KLO_CREATE, NULL));
	klo_detach(task);
	child_deny(SYS_membarrier, EPERM);
	child_deny(SYS_io_uring_setup, EPERM);
	EXPECT_GT(0, open_named("relies", KLO_JOIN, NULL));
	EXPECT_TRUE(said("membarrier"));

	must(open_named("plain", KLO_CREATE, NULL));
	published("cell", new_cell("cell<int>", klo_int(0)));
	child = fork_member();
	cell = found("cell");
	for (int i = 0; i < 100000; i++)
		must(klo_cell_add(task, cell, 1, NULL));
	must(klo_collect(task));
	if (!child)
		_exit(0);
	EXPECT_EQ(0, child_status(child));
	EXPECT_EQ(200000, int_in(cell));
}

TEST_HARNESS_MAIN
