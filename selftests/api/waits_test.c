// SPDX-License-Identifier: MIT
/* How a host ends a call from outside: with a time-out, a signal or pthread_cancel(). */
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#include "api/host.h"

#include "kselftest_harness.h"

#define LONG_NS (1000000 * MS)

ENGINES_FIXTURE(timed)

static bool waits_work(struct klo_task *own)
{
	struct klo_value channel;

	must(klo_channel_new(own, klo_type_from(own, "chan<int>"), 1, &channel));
	return klo_recv(own, channel, NULL, MS) == -ETIMEDOUT;
}

TEST_F(timed, loops_and_waits_end_and_the_task_goes_on)
{
	static const char *const sources[] = {
		"fn f() { while true {} }",
		"fn f() { while true { try { while true {} } catch e {} } }",
		"fn f() { let c: chan<int> = chan(1); c.recv(); }",
		"fn f() { let c: chan<int> = chan(0); c.send(1); }",
		"fn f() { sleep_ms(1000000); }",
	};
	struct klo_value sum =
		scripted("fn f(n: int) -> int { var s = 0; for i in 0..n { s += i; } s }", "f");
	struct klo_value count = klo_int(100000), result;

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		struct klo_value closure = scripted(sources[i], "f");

		EXPECT_ERROR(ETIMEDOUT, "time-out",
			     klo_call_timed(task, closure, NULL, 0, NULL, 5 * MS));
		EXPECT_STREQ("timed_out", klo_error_code(task));
		EXPECT_ERROR(ETIMEDOUT, "time-out",
			     klo_call_timed(task, closure, NULL, 0, NULL, 0));
		EXPECT_TRUE(waits_work(task));
		must(klo_call_timed(task, sum, &count, 1, &result, i % 2 ? LONG_NS : KLO_FOREVER));
		EXPECT_EQ(4999950000, klo_as_int(result));
	}
}

TEST_F(timed, open_blocks_are_undone)
{
	struct klo_value make = scripted(
		"fn make() -> fn() { var n = 1; || { lock n { n += 1; while true {} } } }", "make");
	struct klo_value closure, cell;
	char *report;

	must(klo_call(task, make, NULL, 0, &closure));
	must(klo_capture(task, closure, 0, NULL, &cell));
	EXPECT_EQ(-ETIMEDOUT, klo_call_timed(task, closure, NULL, 0, NULL, 20 * MS));
	report = klo_error_report(task);
	EXPECT_NE(NULL, strstr(report, "while true"));
	free(report);
	EXPECT_EQ(1, int_in(cell));
	EXPECT_EQ(-EINVAL, klo_rollback(task));
}

/* Gives the status of a timed call of its first argument. */
static int limit(struct klo_task *own, struct klo_frame *frame)
{
	frame->result = klo_int(
		klo_call_timed(own, frame->args[0], NULL, 0, NULL, klo_as_int(frame->args[1])));
	return 0;
}

TEST_F(timed, calls_nest)
{
	const struct klo_native native = { "limit", "fn(fn(), int) -> int", NULL, limit, NULL };
	struct klo_value args[] = { klo_int(MS), klo_bool(false) }, outer, result;

	must(klo_register(task, &native, NULL));
	outer = scripted("extern fn limit(f: fn(), ns: int) -> int;"
			 "fn outer(ns: int, spins: bool) -> int {"
			 "    let status = limit(|| { while true {} }, ns);"
			 "    sleep_ms(1);"
			 "    while spins {}"
			 "    status"
			 "}",
			 "outer");
	must(klo_call_timed(task, outer, args, 2, &result, LONG_NS));
	EXPECT_EQ(-ETIMEDOUT, klo_as_int(result));
	args[1] = klo_bool(true);
	EXPECT_EQ(-ETIMEDOUT, klo_call_timed(task, outer, args, 2, NULL, 30 * MS));
	args[0] = klo_int(LONG_NS);
	EXPECT_EQ(-ETIMEDOUT, klo_call_timed(task, outer, args, 2, NULL, 5 * MS));
}

TEST_F(timed, an_interrupt_is_not_taken_back)
{
	struct klo_value closure = scripted("fn f() { while true {} }", "f");

	klo_interrupt(task, 3);
	EXPECT_EQ(-ECANCELED, klo_call_timed(task, closure, NULL, 0, NULL, 0));
	EXPECT_EQ(3, klo_serve(task));
}

HOST_FIXTURE(outside)

/* A thread that makes one call which waits. */
static struct waiter {
	int (*wait)(struct klo_task *own);
	struct klo_value value;
	struct klo_task *own;
	pthread_t thread;
	pid_t tid;
	int status;
	bool has_returned;
	bool could_clean_up;
} waiter;

static void clean_up(void *own)
{
	waiter.could_clean_up = waits_work(own);
	klo_detach(own);
}

static void *run_waiter(void *run)
{
	must(klo_attach(run, &waiter.own));
	pthread_cleanup_push(clean_up, waiter.own);
	__atomic_store_n(&waiter.tid, gettid(), __ATOMIC_RELEASE);
	waiter.status = waiter.wait(waiter.own);
	__atomic_store_n(&waiter.has_returned, true, __ATOMIC_RELEASE);
	pthread_cleanup_pop(true);
	return NULL;
}

static bool waiter_sleeps(void)
{
	pid_t tid = __atomic_load_n(&waiter.tid, __ATOMIC_ACQUIRE);

	return tid && child_asleep(tid);
}

static bool start_waiter(int (*wait)(struct klo_task *own), struct klo_value value)
{
	waiter = (struct waiter){ .wait = wait, .value = value };
	return !pthread_create(&waiter.thread, NULL, run_waiter, klo_run_of(task)) &&
	       eventually(waiter_sleeps());
}

static int receive(struct klo_task *own)
{
	return klo_recv(own, waiter.value, NULL, KLO_FOREVER);
}

static int send_text(struct klo_task *own)
{
	return klo_send(own, waiter.value, klo_str("text"), LONG_NS);
}

static int await_spawned(struct klo_task *own)
{
	struct klo_value job;
	int err;

	must(klo_spawn(own, waiter.value, &job));
	err = klo_await(own, job, NULL, KLO_FOREVER);
	must(klo_release(own, job));
	return err;
}

static int call(struct klo_task *own)
{
	return klo_call(own, waiter.value, NULL, 0, NULL);
}

static int signals_seen;

static void count_signal(int number)
{
	(void)number;
	__atomic_fetch_add(&signals_seen, 1, __ATOMIC_RELAXED);
}

static void handle(int number, int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = count_signal, .sa_flags = flags },
		  NULL);
}

/* As with read(), a signal that comes before the sleep does not end it. */
static bool signal_ends_wait(void)
{
	return eventually(__atomic_load_n(&waiter.has_returned, __ATOMIC_ACQUIRE) ||
			  (pthread_kill(waiter.thread, SIGUSR1), false));
}

/* Lets the waiter's clean-up sleep in peace. */
static int joined_status(void)
{
	signal(SIGUSR1, SIG_IGN);
	pthread_join(waiter.thread, NULL);
	return waiter.status;
}

static bool survives_signals(void)
{
	for (int i = 0; i < 5; i++) {
		const int before = __atomic_load_n(&signals_seen, __ATOMIC_RELAXED);

		pthread_kill(waiter.thread, SIGUSR1);
		if (!eventually(__atomic_load_n(&signals_seen, __ATOMIC_RELAXED) > before &&
				waiter_sleeps()))
			return false;
	}
	return true;
}

TEST_F(outside, a_signal_ends_a_wait)
{
	struct klo_value channel = new_channel("chan<str>", 0);
	const struct {
		int (*wait)(struct klo_task *own);
		struct klo_value value;
	} waits[] = {
		{ receive, channel },
		{ send_text, channel },
		{ await_spawned, scripted("fn f() { sleep_ms(1000000); }", "f") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		handle(SIGUSR1, 0);
		ASSERT_TRUE(start_waiter(waits[i].wait, waits[i].value));
		ASSERT_TRUE(signal_ends_wait());
		EXPECT_EQ(-EINTR, joined_status());
		EXPECT_EQ(-EAGAIN, klo_recv(task, channel, NULL, 0));
	}
	must(klo_collect(task));
}

/* The test harness's own handlers would make a guess at the signal go wrong. */
static void reset_handlers(void)
{
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, SIG_DFL);
}

static bool restarts(void)
{
	struct klo_value channel = new_channel("chan<int>", 1);

	reset_handlers();
	handle(SIGUSR1, SA_RESTART);
	return start_waiter(receive, channel) && survives_signals() &&
	       !klo_send(task, channel, klo_int(1), 0) && !joined_status();
}

TEST_F(outside, a_wait_goes_on_after_a_handler_with_sa_restart)
{
	EXPECT_TRUE(restarts());
}

TEST_F(outside, both_hold_without_futex_waitv)
{
	child_deny(SYS_futex_waitv, ENOSYS);
	ASSERT_TRUE(restarts());
	handle(SIGUSR1, 0);
	ASSERT_TRUE(start_waiter(receive, waiter.value));
	ASSERT_TRUE(signal_ends_wait());
	EXPECT_EQ(-EINTR, joined_status());
}

TEST_F(outside, a_script_does_not_see_signals)
{
	struct klo_value channel = published("c", new_channel("chan<int>", 1));

	handle(SIGUSR1, 0);
	ASSERT_TRUE(start_waiter(
		call, scripted("fn f() { let c: chan<int> = lookup(\"c\"); c.recv()!; }", "f")));
	EXPECT_TRUE(survives_signals());
	must(klo_send(task, channel, klo_int(1), 0));
	EXPECT_EQ(0, joined_status());
}

static bool cancel_ends_waiter(void)
{
	void *result;

	return !pthread_cancel(waiter.thread) && !pthread_join(waiter.thread, &result) &&
	       result == PTHREAD_CANCELED && !waiter.has_returned && waiter.could_clean_up;
}

TEST_F(outside, a_cancelled_thread_leaves_in_good_order)
{
	struct klo_value make = scripted(
		"fn make() -> fn() { var n = 1; || { lock n { n += 1; sleep_ms(1000000); } } }",
		"make");
	struct klo_value channel = new_channel("chan<str>", 0), closure, cell;
	struct klo_stats *stats;

	ASSERT_TRUE(start_waiter(receive, channel));
	EXPECT_TRUE(cancel_ends_waiter());
	ASSERT_TRUE(start_waiter(send_text, channel));
	EXPECT_TRUE(cancel_ends_waiter());
	EXPECT_EQ(-EAGAIN, klo_recv(task, channel, NULL, 0));
	ASSERT_TRUE(start_waiter(klo_serve, klo_null()));
	EXPECT_TRUE(cancel_ends_waiter());

	must(klo_call(task, make, NULL, 0, &closure));
	must(klo_capture(task, closure, 0, NULL, &cell));
	ASSERT_TRUE(start_waiter(call, closure));
	EXPECT_TRUE(cancel_ends_waiter());
	EXPECT_EQ(1, int_in(cell));

	must(klo_stat(task, &stats));
	EXPECT_EQ(0, stats->deaths);
	klo_stats_free(stats);
}

TEST_F(outside, a_cancel_in_read_line_leaves_the_input_to_others)
{
	struct klo_value reader = scripted("fn f() -> str { read_line()! }", "f"), line;
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(STDIN_FILENO, dup2(ends[0], STDIN_FILENO));
	ASSERT_TRUE(start_waiter(call, reader));
	ASSERT_TRUE(cancel_ends_waiter());
	ASSERT_EQ(5, write(ends[1], "line\n", 5));
	must(klo_call_timed(task, reader, NULL, 0, &line, 20000 * MS));
	EXPECT_STREQ("line", shown(line));
}

TEST_F(outside, a_forked_child_cannot_interrupt_its_parent)
{
	pid_t child = child_fork();

	if (!child) {
		klo_interrupt(task, 1);
		_exit(0);
	}
	EXPECT_EQ(0, child_status(child));
	EXPECT_TRUE(waits_work(task));
}

TEST_HARNESS_MAIN
