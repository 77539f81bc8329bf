// SPDX-License-Identifier: MIT
/* Task slots: registering, death notice, the on-CPU state, yielding and the barrier. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "kmod/device.h"

#include "kselftest_harness.h"

#define VICTIM ((struct klo_task_id){ 1, 1 })
#define GO 16
#define RUNS 17

static struct device device;

static void await_go(void)
{
	if (!eventually(load_acquire(&device.words[GO])))
		_exit(1);
}

/* Returns 0 in a child that is VICTIM, through its parent's file. */
static pid_t fork_victim(void)
{
	pid_t pid = child_fork();

	if (pid)
		return eventually(load_acquire(&device.status->tasks[VICTIM.slot].life)) ? pid : -1;
	device_register(&device, VICTIM.slot);
	return 0;
}

TEST(generations_count_on_from_the_callers)
{
	struct klo_task_id id = { 5, UINT32_MAX - 1 }, again = { 5, 0 };

	device_create(&device);
	ASSERT_EQ(0, ring_command(device.fd, KLO_IOC_REGISTER, &id));
	EXPECT_EQ(UINT32_MAX, id.generation);
	EXPECT_EQ(-EBUSY, device_ioctl(device.fd, KLO_IOC_REGISTER, &again));
	EXPECT_TRUE(device_task_is(&device, id, KLO_TASK_LIVE));
	EXPECT_EQ(0, ring_command(device.fd, KLO_IOC_UNREGISTER, &id));
	EXPECT_EQ(-ESRCH, device_ioctl(device.fd, KLO_IOC_UNREGISTER, &id));
	EXPECT_EQ(1, device_register(&device, 5).generation);
	EXPECT_EQ(-EFAULT, device_ioctl(device.fd, KLO_IOC_REGISTER, &device.status->tasks[9]));
	EXPECT_EQ(1, device_count(&device, "tasks"));
}

TEST(only_its_own_thread_unregisters_a_task)
{
	pid_t victim;

	device_create(&device);
	victim = fork_victim();
	if (!victim)
		_exit(pause());
	EXPECT_EQ(-EPERM, device_ioctl(device.fd, KLO_IOC_UNREGISTER, &VICTIM));
	EXPECT_TRUE(device_task_is(&device, VICTIM, KLO_TASK_LIVE));
	child_kill(victim);
	EXPECT_TRUE(device_task_is(&device, VICTIM, KLO_TASK_GONE));
}

enum ending {
	KILLED,
	EXITS,
	CALLS_EXEC,
	THREAD_EXITS,
	THREAD_CALLS_EXEC
};

FIXTURE(death){};

FIXTURE_VARIANT(death)
{
	enum ending ending;
};

FIXTURE_VARIANT_ADD(death, kill){ KILLED };
FIXTURE_VARIANT_ADD(death, exit){ EXITS };
FIXTURE_VARIANT_ADD(death, exec){ CALLS_EXEC };
FIXTURE_VARIANT_ADD(death, thread_exit){ THREAD_EXITS };
FIXTURE_VARIANT_ADD(death, thread_exec){ THREAD_CALLS_EXEC };

FIXTURE_SETUP(death)
{
	device_create(&device);
}

FIXTURE_TEARDOWN(death)
{
}

static void *live_and_end(void *argument)
{
	enum ending ending = *(const enum ending *)argument;

	device_register(&device, VICTIM.slot);
	await_go();
	if (ending == KILLED)
		raise(SIGKILL);
	if (ending == EXITS)
		_exit(0);
	if (ending != THREAD_EXITS)
		child_exec_sleep();
	return NULL;
}

static void be_victim(const enum ending *ending)
{
	pthread_t thread;

	if (*ending < THREAD_EXITS)
		live_and_end((void *)ending);
	pthread_create(&thread, NULL, live_and_end, (void *)ending);
	_exit(pause());
}

/* The victim uses the file that this process keeps open, so no release can tell of its end. */
TEST_F(death, wakes_those_who_named_an_owner)
{
	struct klo_wait_args of_victim = wait_on(device.words), of_other = of_victim;
	pid_t victim = child_fork(), sleeper, guesser, bystander;
	struct io_uring ring;

	if (!victim)
		be_victim(&variant->ending);
	ASSERT_TRUE(eventually(device_task_is(&device, VICTIM, KLO_TASK_LIVE)));
	bystander = device_fork_sleeper(&device, KLO_IOC_WAIT, &of_other);
	of_victim.owner = VICTIM;
	of_other.owner = device_register(&device, 2);
	sleeper = device_fork_sleeper(&device, KLO_IOC_WAIT, &of_victim);
	guesser = device_fork_sleeper(&device, KLO_IOC_WAIT, &of_other);
	ring_open(&ring, 0);
	ring_prepare(&ring, device.fd, KLO_IOC_WAIT, &of_victim);
	ASSERT_EQ(1, io_uring_submit(&ring));

	store_release(&device.words[GO], 1);
	EXPECT_EQ(EOWNERDEAD, child_status(sleeper));
	EXPECT_EQ(0, child_status(guesser));
	if (device_count(&device, "timed-out")) {
		EXPECT_FALSE(device.status->features & KLO_FEATURE_RING_CANCEL);
	} else {
		EXPECT_EQ(-EOWNERDEAD, ring_result(&ring, 20 * NS_PER_SECOND));
	}
	EXPECT_TRUE(device_task_is(&device, VICTIM, KLO_TASK_GONE));
	EXPECT_EQ(-EOWNERDEAD, device_ioctl(device.fd, KLO_IOC_WAIT, &of_victim));
	EXPECT_EQ(1, device_count(&device, "deaths"));
	EXPECT_EQ(1, device_wake(&device, device.words, 10));
	EXPECT_EQ(0, child_status(bystander));
	child_kill(victim);
}

/*
 * A file cannot be sealed while it is mapped for writing, which shows whether the victim's memory is
 * still there. The waiter is a real-time task on its CPU, so it runs as soon as it is woken.
 */
TEST_F(death, is_told_before_the_memory_is_freed)
{
	const int file = memfd_create("victim", MFD_ALLOW_SEALING);
	struct klo_wait_args args = wait_on(device.words);
	pid_t victim;

	child_pin(0);
	victim = child_fork();
	if (!victim) {
		if (mmap(NULL, 1, PROT_WRITE, MAP_SHARED, file, 0) == MAP_FAILED)
			_exit(1);
		be_victim(&variant->ending);
	}
	ASSERT_TRUE(eventually(device_task_is(&device, VICTIM, KLO_TASK_LIVE)));
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	store_release(&device.words[GO], 1);
	args.owner = VICTIM;
	EXPECT_EQ(-EOWNERDEAD, device_ioctl(device.fd, KLO_IOC_WAIT, &args));
	EXPECT_TRUE(fcntl(file, F_ADD_SEALS, F_SEAL_WRITE) && errno == EBUSY);
	child_kill(victim);
	EXPECT_EQ(0, fcntl(file, F_ADD_SEALS, F_SEAL_WRITE));
}

TEST(the_hooks_reach_every_slot_of_a_thread)
{
	struct device runs[2];
	pid_t child;

	device_create(&runs[0]);
	device_create(&runs[1]);
	child = child_fork();
	if (!child) {
		struct klo_task_id dropped = device_register(&runs[0], 1);

		device_register(&runs[0], 100);
		device_ioctl(runs[0].fd, KLO_IOC_UNREGISTER, &dropped);
		device_register(&runs[1], 100);
		_exit(raise(SIGSTOP));
	}
	ASSERT_EQ(child, waitpid(child, NULL, WUNTRACED));
	for (int i = 0; i < 2; i++)
		EXPECT_TRUE(eventually(load_relaxed(&runs[i].status->tasks[100].off_cpu)));
	child_kill(child);
	for (int i = 0; i < 2; i++) {
		EXPECT_TRUE(
			device_task_is(&runs[i], (struct klo_task_id){ 100, 1 }, KLO_TASK_GONE));
		EXPECT_EQ(1, device_count(&runs[i], "deaths"));
	}
}

TEST(a_failed_exec_and_a_stop_are_not_deaths)
{
	pid_t victim;

	device_create(&device);
	victim = fork_victim();
	if (!victim) {
		execl("/absent", "absent", NULL);
		_exit(raise(SIGSTOP));
	}
	ASSERT_EQ(victim, waitpid(victim, NULL, WUNTRACED));
	EXPECT_TRUE(device_task_is(&device, VICTIM, KLO_TASK_LIVE));
	child_kill(victim);
}

TEST(a_dead_tasks_ring_wait_takes_no_wake_up)
{
	struct klo_wait_args args;
	struct io_uring ring;
	pid_t victim;

	device_create(&device);
	args = wait_on(device.words);
	args.self = VICTIM;
	ring_open(&ring, 0);
	victim = fork_victim();
	if (!victim) {
		ring_prepare(&ring, device.fd, KLO_IOC_WAIT, &args);
		_exit(io_uring_submit(&ring) != 1);
	}
	EXPECT_EQ(0, child_status(victim));
	EXPECT_TRUE(eventually(device_count(&device, "canceled") == 1));
	EXPECT_EQ(0, device_wake(&device, device.words, 1));
}

static bool victim_off_cpu(void)
{
	return load_relaxed(&device.status->tasks[VICTIM.slot].off_cpu);
}

static bool victim_was_preempted(void)
{
	return load_relaxed(&device.status->tasks[VICTIM.slot].preempted);
}

static void spin_for_ever(void)
{
	for (;;)
		cpu_relax();
}

TEST(the_on_cpu_state_follows_the_scheduler)
{
	struct klo_task_id own;
	pid_t victim;

	device_create(&device);
	ASSERT_TRUE(device.status->features & KLO_FEATURE_ON_CPU);
	own = device_register(&device, 0);
	child_pin(0);
	victim = fork_victim();
	if (!victim) {
		await_go();
		child_pin(1);
		spin_for_ever();
	}
	EXPECT_TRUE(victim_off_cpu());
	EXPECT_EQ(0, device.status->tasks[own.slot].off_cpu);
	store_release(&device.words[GO], 1);
	EXPECT_TRUE(eventually(!victim_off_cpu()));
	kill(victim, SIGSTOP);
	ASSERT_EQ(victim, waitpid(victim, NULL, WUNTRACED));
	EXPECT_TRUE(eventually(victim_off_cpu() && !victim_was_preempted()));
	EXPECT_EQ(0, device_ioctl(device.fd, KLO_IOC_YIELD, &VICTIM));
	child_kill(victim);
}

TEST(a_yield_goes_to_a_preempted_task)
{
	struct klo_wait_args args;
	pid_t victim;

	device_create(&device);
	child_pin(0);
	victim = fork_victim();
	if (!victim)
		spin_for_ever();
	EXPECT_TRUE(eventually(device_ioctl(device.fd, KLO_IOC_YIELD, &VICTIM) == 1));
	EXPECT_TRUE(eventually(victim_was_preempted()));
	args = wait_on(device.words);
	args.owner = VICTIM;
	args.flags = KLO_WAIT_YIELD;
	args.timeout_ns = 0;
	EXPECT_TRUE(eventually(device_ioctl(device.fd, KLO_IOC_WAIT, &args) == -ETIMEDOUT &&
			       device_count(&device, "yields") > 1));
	child_kill(victim);
	EXPECT_EQ(-ESRCH, device_ioctl(device.fd, KLO_IOC_YIELD, &VICTIM));
}

/* The "Function call interrupts" of all CPUs. */
static long call_interrupts(void)
{
	FILE *file = fopen("/proc/interrupts", "re");
	char line[4096];
	long total = 0;

	while (fgets(line, sizeof(line), file)) {
		char *at = strchr(line, ':'), *end;

		if (!strstr(line, "Function call interrupts"))
			continue;
		for (at++; total += strtol(at, &end, 10), end != at; at = end)
			;
	}
	fclose(file);
	return total;
}

/* A barrier rightly skips a victim that has lost its CPU, so each waits until that is seen to run. */
static long interrupts_of_barriers(int count)
{
	long before = call_interrupts();

	while (count--) {
		for (store_relaxed(&device.words[RUNS], 0); !load_relaxed(&device.words[RUNS]);)
			cpu_relax();
		if (device_ioctl(device.fd, KLO_IOC_BARRIER, NULL))
			return -1;
	}
	return call_interrupts() - before;
}

TEST(the_barrier_interrupts_running_members_and_nobody_else)
{
	pid_t victim;

	device_create(&device);
	child_pin(0);
	victim = child_fork();
	if (!victim) {
		child_pin(1);
		while (!load_acquire(&device.words[GO]))
			store_relaxed(&device.words[RUNS], 1);
		device_register(&device, VICTIM.slot);
		for (;;)
			store_relaxed(&device.words[RUNS], 1);
	}
	EXPECT_LT(interrupts_of_barriers(500), 250);
	store_release(&device.words[GO], 1);
	ASSERT_TRUE(eventually(device_task_is(&device, VICTIM, KLO_TASK_LIVE)));
	EXPECT_GE(interrupts_of_barriers(500), 250);
	EXPECT_EQ(0, ring_command(device.fd, KLO_IOC_BARRIER, NULL));
	EXPECT_EQ(1001, device_count(&device, "barriers"));
	child_kill(victim);
}

/* The "Function call interrupts" of the second CPU. */
static long second_cpus_calls(void)
{
	FILE *file = fopen("/proc/interrupts", "re");
	char line[256], *after;
	long calls = -1;

	while (file && fgets(line, sizeof(line), file)) {
		if (strstr(line, "Function call interrupts")) {
			strtol(strchr(line, ':') + 1, &after, 10);
			calls = strtol(after, NULL, 10);
		}
	}
	if (file)
		fclose(file);
	return calls;
}

static long calls_for_barriers(int count)
{
	const long before = second_cpus_calls();

	while (count--)
		device_ioctl(device.fd, KLO_IOC_BARRIER, NULL);
	return second_cpus_calls() - before;
}

TEST(a_barrier_spares_a_cpu_on_which_a_member_is_only_queued)
{
	pid_t member, stranger;

	device_create(&device);
	child_pin(1);
	member = fork_victim();
	if (!member) {
		for (;;)
			cpu_relax();
	}
	child_pin(0);
	EXPECT_TRUE(eventually(calls_for_barriers(50) >= 50));
	stranger = child_fork();
	if (!stranger) {
		child_pin(1);
		child_set_priority(1);
		for (store_release(&device.words[GO], 1);;)
			cpu_relax();
	}
	await_go();
	EXPECT_TRUE(eventually(!calls_for_barriers(50)));
	child_kill(stranger);
	child_kill(member);
}

TEST_HARNESS_MAIN
