// SPDX-License-Identifier: MIT
/* Waits as completions on the caller's own io_uring, which need the module. */
#include <liburing.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "api/host.h"

#include "kselftest_harness.h"

#define MESSAGES 200

static struct io_uring ring;
static struct klo_wait_args args;

/* Returns false if there is no module to use. */
static bool open_on_module(void)
{
	if (access("/dev/klosure", R_OK | W_OK))
		return false;
	must(klo_open(&(struct klo_options){ .backend = KLO_BACKEND_KMOD }, &task));
	must(io_uring_queue_init(4, &ring, 0));
	return true;
}

static int completion(void)
{
	struct io_uring_cqe *cqe;
	int result;

	do
		io_uring_submit_and_wait(&ring, 1);
	while (io_uring_peek_cqe(&ring, &cqe));
	result = cqe->res;
	io_uring_cqe_seen(&ring, cqe);
	return result;
}

static void submit_wait(struct klo_value source, enum klo_event event)
{
	must(klo_prep_wait(task, io_uring_get_sqe(&ring), &args, source, event));
	must(io_uring_submit(&ring));
}

/* From now on, any other system call is fatal. */
static void allow_only_the_ring(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_enter, 3, 0),
		/* The vDSO falls back to this with an emulator's clock. */
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		   &(struct sock_fprog){ ARRAY_SIZE(rules), rules }));
}

static void receive_through_ring(volatile int *received)
{
	struct klo_value channel = found("channel");

	must(io_uring_queue_init(4, &ring, 0));
	allow_only_the_ring();
	for (*received = 0; *received < MESSAGES;) {
		must(klo_prep_wait(task, io_uring_get_sqe(&ring), &args, channel, KLO_CAN_RECV));
		completion();
		while (!klo_recv(task, channel, NULL, 0))
			(*received)++;
	}
	_exit(0);
}

/* A folder of /proc has a link for each folder in it, and two more. */
static int thread_count(pid_t pid)
{
	struct stat status = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	stat(path, &status);
	return (int)status.st_nlink - 2;
}

TEST(a_channel_wait_takes_no_system_call_or_thread_of_its_own)
{
	volatile int *received = child_shared(sizeof(*received));
	struct klo_value channel;
	pid_t receiver;

	if (!open_on_module())
		SKIP(return, "needs the module");
	channel = published("channel", new_channel("chan<int>", MESSAGES));
	*received = -1;
	receiver = fork_member();
	if (!receiver)
		receive_through_ring(received);
	for (int i = 0; i < MESSAGES; i++) {
		ASSERT_TRUE(eventually(*received == i && child_asleep(receiver)));
		ASSERT_EQ(1, thread_count(receiver));
		must(klo_send(task, channel, klo_int(i), 0));
	}
	EXPECT_EQ(0, child_status(receiver));
}

TEST(a_wait_ends_at_once_if_its_event_has_come_and_can_be_cancelled)
{
	struct klo_value channel;

	if (!open_on_module())
		SKIP(return, "needs the module");
	channel = new_channel("chan<int>", 1);
	submit_wait(channel, KLO_CAN_SEND);
	EXPECT_EQ(-EAGAIN, completion());
	/* A wait also ends now and then by itself, to look for dead tasks. */
	for (submit_wait(channel, KLO_CAN_RECV); klo_cancel_wait(task, &args);) {
		ASSERT_EQ(-ETIMEDOUT, completion());
		submit_wait(channel, KLO_CAN_RECV);
	}
	EXPECT_EQ(-ECANCELED, completion());
}

TEST(one_entry_waits_for_a_whole_watch)
{
	struct klo_value sources[2];
	struct klo_watch *watch;

	if (!open_on_module())
		SKIP(return, "needs the module");
	sources[0] = new_channel("chan<int>", 1);
	sources[1] = new_cell("cell<int>", klo_int(0));
	must(klo_watch_new(task, &watch));
	must(klo_watch_add(task, watch, sources[0], KLO_CAN_RECV));
	must(klo_watch_add(task, watch, sources[1], KLO_CHANGED));
	for (int number = 0; number < 2; number++) {
		must(klo_prep_watch(task, io_uring_get_sqe(&ring), &args, watch));
		must(io_uring_submit(&ring));
		must(number ? klo_cell_add(task, sources[1], 1, NULL) :
			      klo_send(task, sources[0], klo_int(1), 0));
		EXPECT_EQ(0, completion());
		ASSERT_EQ(number, klo_watch_wait(task, watch, NULL, 0));
		klo_recv(task, sources[0], NULL, 0);
	}
	must(klo_prep_watch(task, io_uring_get_sqe(&ring), &args, watch));
	must(io_uring_submit(&ring));
	EXPECT_EQ(klo_cancel_wait(task, &args) ? -ETIMEDOUT : -ECANCELED, completion());
	EXPECT_ERROR(
		EINVAL, "klo_prep_watch()",
		klo_prep_wait(task, &(struct io_uring_sqe){ 0 }, &args, sources[1], KLO_CHANGED));
	must(klo_watch_close(task, watch));
}

TEST(a_lock_wait_ends_with_its_holder)
{
	volatile bool *holds = child_shared(sizeof(*holds));
	struct klo_value cell;
	pid_t holder;

	if (!open_on_module())
		SKIP(return, "needs the module");
	cell = published("cell", new_cell("cell<int>", klo_int(0)));
	holder = fork_member();
	if (!holder) {
		cell = found("cell");
		*holds = !klo_begin(task, &cell, 1, KLO_FOREVER);
		pause();
	}
	ASSERT_TRUE(eventually(*holds));
	must(klo_prep_wait(task, io_uring_get_sqe(&ring), &args, cell, KLO_CAN_LOCK));
	child_kill(holder);
	EXPECT_EQ(-EOWNERDEAD, completion());
	EXPECT_TRUE(eventually(!klo_begin(task, &cell, 1, 0)));
}

TEST(a_pause_ends_a_wait_on_the_status)
{
	if (!open_on_module())
		SKIP(return, "needs the module");
	must(klo_prep_gc_wait(task, io_uring_get_sqe(&ring), &args, klo_gc_status(task)));
	must(io_uring_submit(&ring));
	EXPECT_EQ(0U, io_uring_cq_ready(&ring));
	must(klo_collect(task));
	EXPECT_EQ(0, completion());
}

TEST(the_futex_backend_says_what_to_use_instead)
{
	struct io_uring_sqe sqe;

	must(klo_open(&(struct klo_options){ .backend = KLO_BACKEND_FUTEX }, &task));
	EXPECT_ERROR(EOPNOTSUPP, "klo_watch_fd()",
		     klo_prep_wait(task, &sqe, &args, new_channel("chan<int>", 1), KLO_CAN_RECV));
	klo_detach(task);
}

TEST_HARNESS_MAIN
