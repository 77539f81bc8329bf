// SPDX-License-Identifier: MIT
/* The runtime really uses what the module offers, as the domain's own counters show. */
#include <klosure.h>
#include <sys/eventfd.h>

#include "heap/heap.h"
#include "kmod/device.h"
#include "sync/cell.h"
#include "sync/event.h"

#include "kselftest_harness.h"

static struct klo_task *task;
static struct klo_value subject;
static struct device device;
static u32 *ready;

FIXTURE(runtime){};

FIXTURE_SETUP(runtime)
{
	ASSERT_EQ(0, klo_open(&(struct klo_options){ .backend = KLO_BACKEND_KMOD }, &task));
	device.fd = task->heap->backend.fd;
	ready = child_shared(sizeof(*ready));
	ASSERT_EQ(0, klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0), &subject));
	ASSERT_EQ(0, klo_publish(task, "subject", subject));
}

FIXTURE_TEARDOWN(runtime)
{
}

static pid_t fork_member(int (*body)(void))
{
	struct klo_run *run = klo_run_of(task);
	pid_t pid = child_fork();
	int err;

	if (pid)
		return pid;
	err = klo_rejoin(run, &task)					  ?:
		      klo_lookup(task, "subject", KLO_ANY_TYPE, &subject) ?:
									    body();
	klo_detach(task);
	_exit(-err);
}

static void tell_slot(void)
{
	store_release(ready, task->id.slot + 1);
}

static struct klo_task *last_member(void)
{
	return heap_task(task->heap, load_acquire(ready) - 1);
}

/* A member that holds the cell and spins, on the caller's CPUs. */
static int hold(void)
{
	struct klo_value value;
	int err = klo_cell_lock(task, subject, &value);

	if (err)
		return err;
	tell_slot();
	for (;;)
		cpu_relax();
}

/* Returns once @body has set *ready. */
static pid_t start_member(int (*body)(void))
{
	pid_t pid;

	*ready = 0;
	pid = fork_member(body);
	return eventually(load_acquire(ready)) ? pid : -1;
}

/* Fails unless it was the backend that told it of the holder's death. */
static int outlive_holder(void)
{
	return klo_cell_add(task, subject, 1, NULL) ?: sync_of(task)->waits.deaths ? 0 : -ETIME;
}

/* A waiter naps, so a death can find it awake or asleep. No nap may run out after it. */
TEST_F(runtime, a_holders_death_ends_the_wait_for_its_cell)
{
	for (int round = 0; round < 20; round++) {
		pid_t holder = start_member(hold), waiter;
		long sleeps = device_count(&device, "sleeps"), timed_out;

		waiter = fork_member(outlive_holder);
		ASSERT_TRUE(eventually(device_count(&device, "sleeps") > sleeps + 10));
		child_kill(holder);
		timed_out = device_count(&device, "timed-out");
		ASSERT_EQ(0, child_status(waiter));
		EXPECT_EQ(timed_out, device_count(&device, "timed-out"));
	}
	EXPECT_GT(device_count(&device, "owner-died"), 0);
	EXPECT_EQ(0, klo_verify(task));
}

TEST_F(runtime, in_a_full_domain_a_task_sleeps_and_an_event_loop_is_refused)
{
	const struct klo_wait_args crowd = wait_on(child_shared(sizeof(u32)));
	struct klo_value channel, message;
	struct klo_wait_args args;
	struct klo_watch *watch;
	struct io_uring_sqe sqe;
	long commands;

	ASSERT_EQ(0, klo_channel_new(task, klo_type_from(task, "chan<int>"), 1, &channel));
	ASSERT_EQ(KLO_MAX_WAITERS, device_fill(&device, crowd, eventfd(0, 0)));
	commands = device_count(&device, "commands");
	EXPECT_EQ(-ETIMEDOUT, klo_recv(task, channel, &message, 200 * NS_PER_MS));
	EXPECT_LT(device_count(&device, "commands") - commands, 10);
	EXPECT_EQ(-EDQUOT, klo_watch_open(task, channel, KLO_CAN_RECV, &watch));
	EXPECT_EQ(-EDQUOT, klo_prep_wait(task, &sqe, &args, channel, KLO_CAN_RECV));
}

TEST_F(runtime, a_waiter_yields_to_a_preempted_holder)
{
	pid_t holder;

	child_pin(0);
	holder = start_member(hold);
	EXPECT_TRUE(eventually(klo_begin(task, &subject, 1, NS_PER_MS) == -ETIMEDOUT &&
			       device_count(&device, "yields")));
	child_kill(holder);
}

TEST_F(runtime, a_waiter_spins_once_for_a_holder_that_is_off_its_cpu)
{
	pid_t holder;

	if (!backend_sees_cpus(task_backend(task)))
		SKIP(return, "needs track_cpu");
	child_pin(0);
	holder = start_member(hold);
	ASSERT_GT(holder, 0);
	ASSERT_EQ(0, kill(holder, SIGSTOP));
	ASSERT_EQ(holder, waitpid(holder, NULL, WUNTRACED));
	EXPECT_EQ(-ETIMEDOUT, klo_begin(task, &subject, 1, 100 * NS_PER_MS));
	EXPECT_GT(sync_of(task)->waits.sleeps, 0);
	EXPECT_LE(sync_of(task)->waits.spins, 1);
	child_kill(holder);
}

/* As a task does that is preempted between its unlock and its withdrawal. */
static int announce_and_sleep(void)
{
	store_relaxed(&sync_of(task)->announced, klo__cell_of(subject));
	tell_slot();
	return pause();
}

/* Outside a block, the cell does not name its holder. */
static int find_self_holding(void)
{
	struct klo_cell *cell = klo__cell_of(subject);
	int err = cell_lock(task, cell);

	if (err)
		return err;
	if (last_member()->id.slot > task->id.slot || cell_likely_holder(task->heap, cell) != task)
		err = -ESRCH;
	cell_unlock(task, cell);
	return err;
}

TEST_F(runtime, a_task_that_has_unlocked_is_not_taken_for_the_running_holder)
{
	pid_t leaver;

	if (!backend_sees_cpus(task_backend(task)))
		SKIP(return, "needs track_cpu");
	child_pin(0);
	leaver = start_member(announce_and_sleep);
	ASSERT_GT(leaver, 0);
	EXPECT_EQ(0, child_status(fork_member(find_self_holding)));
	child_kill(leaver);
}

static int add_one(void)
{
	tell_slot();
	return klo_cell_add(task, subject, 1, NULL);
}

static bool stays_asleep(const struct wait_counts *waits)
{
	const u64 sleeps = load_relaxed(&waits->sleeps);

	usleep(2 * EVENT_TICK_NS / NS_PER_US);
	return sleeps && load_relaxed(&waits->sleeps) == sleeps;
}

TEST_F(runtime, a_waiter_behind_a_hung_holder_stops_polling)
{
	pid_t waiter;

	ASSERT_EQ(0, klo_begin(task, &subject, 1, KLO_FOREVER));
	waiter = start_member(add_one);
	ASSERT_GT(waiter, 0);
	EXPECT_TRUE(eventually(stays_asleep(&sync_of(last_member())->waits)));
	ASSERT_EQ(0, klo_commit(task));
	EXPECT_EQ(0, child_status(waiter));
}

static int echo(void)
{
	struct klo_value replies, request;
	int err = klo_lookup(task, "replies", KLO_ANY_TYPE, &replies);

	tell_slot();
	while (!err)
		err = klo_recv(task, subject, &request, KLO_FOREVER) ?:
			      klo_send(task, replies, request, KLO_FOREVER);
	return err;
}

/* Makes requests until one's wake-up is posted, and leaves that one unanswered. */
static bool request_until_posted(struct klo_value replies)
{
	struct klo_value reply;

	for (int i = 0; i < 200; i++) {
		if (klo_send(task, subject, klo_int(i), KLO_FOREVER))
			return false;
		if (i >= 100 && load_relaxed(&task_backend(task)->posts->wakes[task->id.slot]))
			return true;
		if (klo_recv(task, replies, &reply, KLO_FOREVER) || klo_as_int(reply) != i)
			return false;
	}
	return false;
}

TEST_F(runtime, a_request_goes_with_the_wait_for_its_reply_or_else_by_itself)
{
	const struct klo_type *type = klo_type_from(task, "chan<int>");
	struct klo_value replies, reply;
	pid_t server;

	ASSERT_EQ(0, klo_channel_new(task, type, 1, &subject));
	ASSERT_EQ(0, klo_channel_new(task, type, 1, &replies));
	ASSERT_EQ(0, klo_publish(task, "subject", subject));
	ASSERT_EQ(0, klo_publish(task, "replies", replies));
	child_pin(0);
	/* So that no wake-up preempts the waker, which would then have no need to sleep. */
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }));
	server = start_member(echo);
	ASSERT_TRUE(eventually(request_until_posted(replies)));
	EXPECT_GT(device_count(&device, "hand-offs"), 0);
	EXPECT_TRUE(eventually(!klo_recv(task, replies, &reply, 0)));
	EXPECT_GT(device_count(&device, "late-posts"), 0);
	child_kill(server);
}

static int allocate_for_ever(void)
{
	struct klo_value text;
	int err = 0;

	tell_slot();
	while (!err)
		err = klo_to_str(task, klo_int(INT64_MAX), &text) ?: klo_release(task, text);
	return err;
}

TEST_F(runtime, a_pause_is_the_kernels_and_yields_to_stragglers)
{
	long transitions = device_count(&device, "transitions");
	pid_t straggler;

	child_pin(0);
	straggler = start_member(allocate_for_ever);
	ASSERT_GT(straggler, 0);
	EXPECT_TRUE(eventually(!klo_collect(task) && device_count(&device, "yields")));
	EXPECT_GE(device_count(&device, "transitions") - transitions, 6);
	/* Once it has stopped fencing, it cannot answer a collector that has its CPU. */
	EXPECT_TRUE(eventually(!klo_collect(task) && device_count(&device, "barriers")));
	child_kill(straggler);
}

/* Dies with the collector disabled, or else somewhere in a collection. */
static void leave_named_run(const struct klo_options *options, bool disabled)
{
	if (klo_open(options, &task) || klo_publish(task, "name", klo_str("kept")) ||
	    (disabled && klo_gc_disable(task)))
		_exit(1);
	store_release(ready, 1);
	for (;;)
		klo_collect(task);
}

/* The domain, and the GC status with it, ends with the last process. The heap does not. */
TEST(a_named_run_outlives_its_domain)
{
	const struct klo_options options = { .name = "outlives", .backend = KLO_BACKEND_KMOD };
	char folder[] = "/dev/shm/klosure-test-XXXXXX";

	ready = child_shared(sizeof(*ready));
	ASSERT_EQ(0, setenv("KLOSURE_DIR", mkdtemp(folder), 1));
	for (int round = 0; round < 20; round++) {
		pid_t last;

		*ready = 0;
		last = child_fork();
		if (!last)
			leave_named_run(&options, round % 2);
		ASSERT_TRUE(eventually(load_acquire(ready)));
		child_kill(last);
		ASSERT_EQ(0, klo_open(&options, &task));
		EXPECT_EQ(0, klo_collect(task));
		EXPECT_EQ(KLO_GC_NOT_IN_GC, klo_gc_status(task));
		EXPECT_EQ(0, klo_verify(task));
		EXPECT_EQ(0, klo_lookup(task, "name", KLO_ANY_TYPE, &subject));
		EXPECT_EQ(1, klo_equal(task, subject, klo_str("kept")));
		klo_detach(task);
	}
	EXPECT_EQ(0, klo_remove(options.name));
	EXPECT_EQ(0, rmdir(folder));
}

TEST_HARNESS_MAIN
