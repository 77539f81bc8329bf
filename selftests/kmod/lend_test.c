// SPDX-License-Identifier: MIT
/* Priority lending: who gets a loan, that it ends, and that nobody can keep one. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "kmod/device.h"

#include "kselftest_harness.h"

#define TASK(slot) ((struct klo_task_id){ slot, 1 })
#define HOLDER 0
#define LENT (SCHED_FIFO | SCHED_RESET_ON_FORK)
#define OVERSEER_PRIORITY 50

static struct device device;
/* What the holder is to do next; it clears this when it has. */
static int (**errand)(void);
static int *errand_result;
/* Joining one waits for RCU, which on PREEMPT_RT a busy borrower starves, so it comes first. */
static const char *lenders_cgroup;

static int priority_of(pid_t pid)
{
	struct sched_param param;

	return sched_getparam(pid, &param) ? -1 : param.sched_priority;
}

static bool is_ordinary(pid_t pid)
{
	return sched_getscheduler(pid) == SCHED_OTHER;
}

/* It never sleeps, so a lender on its CPU cannot run until the loan has ended. */
static pid_t fork_holder(void)
{
	const pid_t pid = child_fork();

	if (pid)
		return eventually(device_task_is(&device, TASK(HOLDER), KLO_TASK_LIVE)) ? pid : -1;
	child_set_priority(0);
	device_register(&device, HOLDER);
	for (;; cpu_relax()) {
		if (load_acquire(errand)) {
			*errand_result = (*errand)();
			store_release(errand, NULL);
		}
	}
}

static int in_holder(int (*what)(void))
{
	store_release(errand, what);
	return eventually(!load_acquire(errand)) ? *errand_result : -ETIME;
}

/* A wait on the word of @owner's slot. */
static struct klo_wait_args lending_wait(u32 slot, u32 owner)
{
	struct klo_wait_args args = wait_on(&device.words[owner]);

	args.self = TASK(slot);
	args.owner = TASK(owner);
	args.flags = KLO_WAIT_LEND;
	return args;
}

/* The child is in the wait when this returns, and its status is the wait's errno. */
static pid_t fork_lender(struct klo_wait_args args, int priority)
{
	const long sleeps = device_count(&device, "sleeps");
	const pid_t pid = child_fork();
	int err;

	if (pid)
		return eventually(device_count(&device, "sleeps") > sleeps) ? pid : -1;
	if (lenders_cgroup && !write_text(lenders_cgroup, "0"))
		_exit(errno);
	child_set_priority(priority);
	/* This fails for an impostor, whose slot is another's. */
	device_ioctl(device.fd, KLO_IOC_REGISTER, &(struct klo_task_id){ args.self.slot, 0 });
	/* A death wakes every waiter that names an owner. */
	while (!(err = device_ioctl(device.fd, KLO_IOC_WAIT, &args)) &&
	       !load_acquire(&device.words[HOLDER]))
		;
	_exit(-err);
}

FIXTURE(lend)
{
	pid_t holder;
};

/* All share one CPU, on which the test itself outranks the rest. */
FIXTURE_SETUP(lend)
{
	device_create(&device);
	errand = child_shared(sizeof(*errand));
	errand_result = child_shared(sizeof(*errand_result));
	child_pin(0);
	ASSERT_TRUE(child_set_priority(OVERSEER_PRIORITY));
	self->holder = fork_holder();
	ASSERT_GT(self->holder, 0);
}

FIXTURE_TEARDOWN(lend)
{
	if (self->holder > 0)
		kill(self->holder, SIGKILL);
}

#define LEND(slot, priority)                                                          \
	({                                                                            \
		const pid_t _pid = fork_lender(lending_wait(slot, HOLDER), priority); \
		ASSERT_TRUE(eventually(priority_of(self->holder) == (priority)));     \
		_pid;                                                                 \
	})

static int unlock(void)
{
	store_release(&device.words[HOLDER], 1);
	return device_wake(&device, &device.words[HOLDER], 1);
}

static int timer_slack(void)
{
	return prctl(PR_GET_TIMERSLACK);
}

static int set_timer_slack(void)
{
	return prctl(PR_SET_TIMERSLACK, 12345);
}

TEST_F(lend, an_unlock_wakes_every_lender_and_restores_the_holder)
{
	pid_t ordinary, low, high;

	ASSERT_EQ(0, sched_setscheduler(self->holder, SCHED_BATCH, &(struct sched_param){ 0 }));
	ASSERT_EQ(0, setpriority(PRIO_PROCESS, self->holder, 3));
	ASSERT_EQ(0, in_holder(set_timer_slack));
	ordinary = fork_lender(lending_wait(1, HOLDER), 0);
	EXPECT_EQ(SCHED_BATCH, sched_getscheduler(self->holder));
	low = LEND(2, 5);
	high = LEND(3, 7);
	EXPECT_EQ(LENT, sched_getscheduler(self->holder));
	EXPECT_EQ(2, in_holder(unlock));
	EXPECT_EQ(0, child_status(low));
	EXPECT_EQ(0, child_status(high));
	EXPECT_EQ(SCHED_BATCH, sched_getscheduler(self->holder));
	EXPECT_EQ(3, getpriority(PRIO_PROCESS, self->holder));
	EXPECT_EQ(12345, in_holder(timer_slack));
	child_kill(ordinary);
}

/*
 * The test preempts the low lender on its way to sleep, at a different point each round. The holder
 * then comes down from the high one's priority to the head of the low one's queue.
 */
TEST_F(lend, a_lender_is_never_left_runnable_behind_its_own_loan)
{
	for (u32 slot = 1; slot < 100; slot += 2) {
		const pid_t low = fork_lender(lending_wait(slot, HOLDER), 5);
		const pid_t high = fork_lender(lending_wait(slot + 1, HOLDER), 7);

		ASSERT_EQ(2, in_holder(unlock));
		ASSERT_EQ(0, child_status(low));
		ASSERT_EQ(0, child_status(high));
		ASSERT_TRUE(is_ordinary(self->holder));
		store_release(&device.words[HOLDER], 0);
	}
}

TEST_F(lend, a_time_out_ends_it)
{
	struct klo_wait_args args = lending_wait(1, HOLDER);

	args.timeout_ns = 300 * NS_PER_MS;
	EXPECT_EQ(ETIMEDOUT, child_status(fork_lender(args, 5)));
	EXPECT_EQ(1, device_count(&device, "loans"));
	EXPECT_TRUE(is_ordinary(self->holder));
}

TEST_F(lend, each_lenders_end_leaves_the_next_ones_loan)
{
	const pid_t killed = LEND(1, 4), stopped = LEND(2, 5), interrupted = LEND(3, 6);

	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_INTERRUPT, &TASK(3)));
	EXPECT_TRUE(eventually(priority_of(self->holder) == 5));
	kill(stopped, SIGSTOP);
	ASSERT_EQ(stopped, waitpid(stopped, NULL, WUNTRACED));
	EXPECT_TRUE(eventually(priority_of(self->holder) == 4));
	child_kill(killed);
	EXPECT_TRUE(is_ordinary(self->holder));
	EXPECT_EQ(EINTR, child_status(interrupted));
	child_kill(stopped);
}

/* The first version of cgroups freezes a sleeper where it lies, as a suspend does. */
TEST_F(lend, a_wake_up_of_a_frozen_lender_ends_it_at_the_thaw)
{
	pid_t lender;

	ASSERT_EQ(0, unshare(CLONE_NEWNS) ?: mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount("freezer", "/tmp", "cgroup", 0, "freezer"));
	ASSERT_TRUE(!mkdir("/tmp/lender", 0700) || errno == EEXIST);
	lenders_cgroup = "/tmp/lender/tasks";
	lender = LEND(1, 5);
	ASSERT_TRUE(write_text("/tmp/lender/freezer.state", "FROZEN"));
	EXPECT_EQ(1, in_holder(unlock));
	ASSERT_TRUE(write_text("/tmp/lender/freezer.state", "THAWED"));
	ASSERT_TRUE(eventually(is_ordinary(self->holder)));
	EXPECT_EQ(0, child_status(lender));
	EXPECT_EQ(0, rmdir("/tmp/lender"));
}

static int call_exec(void)
{
	child_exec_sleep();
}

TEST_F(lend, the_holders_exec_ends_it)
{
	const pid_t lender = LEND(1, 5);

	store_release(errand, call_exec);
	EXPECT_EQ(EOWNERDEAD, child_status(lender));
	EXPECT_TRUE(eventually(is_ordinary(self->holder)));
}

TEST_F(lend, detaching_ends_it)
{
	const pid_t lender = LEND(1, 5);

	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_DETACH, NULL));
	EXPECT_TRUE(is_ordinary(self->holder));
	EXPECT_EQ(ECANCELED, child_status(lender));
}

TEST_F(lend, it_goes_along_a_chain)
{
	const pid_t near = fork_lender(lending_wait(1, HOLDER), 0);
	const pid_t far = fork_lender(lending_wait(2, 1), 0);
	const pid_t lender = fork_lender(lending_wait(3, 2), 9);

	EXPECT_TRUE(eventually(priority_of(self->holder) == 9));
	EXPECT_EQ(9, priority_of(near));
	child_kill(lender);
	EXPECT_TRUE(is_ordinary(self->holder) && is_ordinary(near) && is_ordinary(far));
}

static int wait_for_task_1(void)
{
	const struct klo_wait_args args = lending_wait(HOLDER, 1);

	return device_ioctl(device.fd, KLO_IOC_WAIT, &args);
}

TEST_F(lend, a_cycle_does_not_keep_it)
{
	const pid_t partner = fork_lender(lending_wait(1, HOLDER), 0);
	pid_t lender;

	store_release(errand, wait_for_task_1);
	ASSERT_TRUE(eventually(device_count(&device, "waiters") == 2));
	lender = LEND(2, 5);
	EXPECT_TRUE(eventually(priority_of(partner) == 5));
	kill(lender, SIGSTOP);
	ASSERT_EQ(lender, waitpid(lender, NULL, WUNTRACED));
	EXPECT_TRUE(is_ordinary(self->holder) && is_ordinary(partner));
	child_kill(lender);
}

static int fork_and_ask_policy(void)
{
	const pid_t child = child_fork();

	if (!child)
		_exit(sched_getscheduler(0));
	return child_status(child);
}

TEST_F(lend, a_child_does_not_inherit_it)
{
	const pid_t lender = LEND(1, 5);

	EXPECT_EQ(SCHED_OTHER, in_holder(fork_and_ask_policy));
	child_kill(lender);
}

static int choose_round_robin(void)
{
	return sched_setscheduler(0, SCHED_RR, &(struct sched_param){ 2 });
}

TEST_F(lend, the_holders_own_change_is_kept)
{
	const pid_t lender = LEND(1, 5);

	EXPECT_EQ(0, in_holder(choose_round_robin));
	child_kill(lender);
	EXPECT_EQ(SCHED_RR, sched_getscheduler(self->holder));
	EXPECT_EQ(2, priority_of(self->holder));
}

static int choose_priority(void)
{
	return sched_setparam(0, &(struct sched_param){ 3 });
}

TEST_F(lend, a_change_of_priority_alone_keeps_the_holders_policy)
{
	pid_t lender;

	ASSERT_EQ(0, in_holder(choose_round_robin));
	lender = LEND(1, 5);
	EXPECT_EQ(0, in_holder(choose_priority));
	child_kill(lender);
	EXPECT_EQ(SCHED_RR, sched_getscheduler(self->holder));
	EXPECT_EQ(3, priority_of(self->holder));
}

static int lower_without_rights(void)
{
	become_user(NOBODY);
	return sched_setparam(0, &(struct sched_param){ 4 });
}

TEST_F(lend, lowering_a_loan_does_not_make_it_the_holders)
{
	const pid_t lender = LEND(1, 5);

	EXPECT_EQ(0, in_holder(lower_without_rights));
	child_kill(lender);
	EXPECT_TRUE(is_ordinary(self->holder));
}

static int stop_idling_without_rights(void)
{
	become_user(NOBODY);
	return sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){ 0 });
}

TEST_F(lend, it_is_no_way_out_of_the_idle_policy)
{
	pid_t lender;

	ASSERT_EQ(0, sched_setscheduler(self->holder, SCHED_IDLE, &(struct sched_param){ 0 }));
	lender = LEND(1, 5);
	EXPECT_EQ(0, in_holder(stop_idling_without_rights));
	child_kill(lender);
	EXPECT_EQ(SCHED_IDLE, sched_getscheduler(self->holder));
}

TEST_F(lend, only_a_sleeping_task_lends_and_only_for_itself)
{
	struct klo_wait_args args = lending_wait(1, HOLDER);
	pid_t impostor;

	device_register(&device, 1);
	impostor = fork_lender(args, 5);
	args.timeout_ns = 20 * NS_PER_MS;
	EXPECT_EQ(-ETIMEDOUT, ring_command(device.fd, KLO_IOC_WAIT, &args));
	args.flags = 0;
	EXPECT_EQ(-ETIMEDOUT, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
	EXPECT_EQ(0, device_count(&device, "loans"));
	child_kill(impostor);
}

TEST_HARNESS_MAIN
