// SPDX-License-Identifier: MIT
/* What backend.h promises, on each backend. "auto" is kmod wherever the module is loaded. */
#include <errno.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "backend/backend.h"
#include "lib/child.h"
#include "lib/gc_table.h"
#include "lib/stepper.h"

#include "kselftest_harness.h"

#define SLOTS 8

struct heap {
	struct backend_shared shared;
	struct backend_slot slots[SLOTS];
	struct klo_task_id ids[SLOTS];
	u32 word;
	u8 bytes[4];
	u32 others[BACKEND_MAX_WORDS - 1];
	u32 go;
	pid_t victim;
	pthread_mutex_t host_mutex;
};

static struct heap *heap;
static struct backend backend;
static struct backend_config config;

FIXTURE(backend)
{
	struct klo_task_id id;
};

FIXTURE_VARIANT(backend)
{
	enum backend_kind kind;
	bool bare; /* as under user-mode emulation */
};

FIXTURE_VARIANT_ADD(backend, futex){ BACKEND_FUTEX, false };
FIXTURE_VARIANT_ADD(backend, bare_futex){ BACKEND_FUTEX, true };
FIXTURE_VARIANT_ADD(backend, auto){ BACKEND_AUTO, false };

static int create(enum backend_kind kind)
{
	int fd = memfd_create("heap", MFD_CLOEXEC);

	if (ftruncate(fd, sizeof(*heap)))
		return -errno;
	heap = mmap(NULL, sizeof(*heap), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	config = (struct backend_config){ fd,	&heap->shared, heap->slots, sizeof(heap->slots[0]),
					  kind, true };
	return backend_open(&backend, &config);
}

static int rejoin(void)
{
	backend_after_fork(&backend);
	config.create = false;
	return backend_open(&backend, &config);
}

FIXTURE_SETUP(backend)
{
	if (variant->bare) {
		child_deny(SYS_get_robust_list, ENOSYS);
		child_deny(SYS_futex_waitv, ENOSYS);
	}
	ASSERT_EQ(0, create(variant->kind));
	if (variant->kind == BACKEND_AUTO && !access(KLO_DEVICE_PATH, W_OK))
		ASSERT_EQ(BACKEND_KMOD, backend.kind);
	ASSERT_EQ(0, backend_register(&backend, 0, &self->id));
}

FIXTURE_TEARDOWN(backend)
{
}

static void take_slot(u32 slot)
{
	struct klo_task_id id;

	if (backend_register(&backend, slot, &id))
		_exit(101);
	heap->ids[slot].slot = slot;
	store_release(&heap->ids[slot].generation, id.generation);
}

/* Returns 0 in a child that has joined the run, and its pid in the parent once it has @slot. */
static pid_t fork_member(u32 slot)
{
	pid_t pid;

	heap->ids[slot] = BACKEND_NO_TASK;
	pid = child_fork();
	if (pid)
		return eventually(load_acquire(&heap->ids[slot].generation)) ? pid : -1;
	if (rejoin())
		_exit(100);
	take_slot(slot);
	return 0;
}

static struct backend_wait on_word(u64 timeout_ns)
{
	return (struct backend_wait){ .addr = &heap->word, .size = 4, .timeout_ns = timeout_ns };
}

/* The child's status is the negated result of its wait. */
static pid_t fork_sleeper(u32 slot, struct backend_wait wait)
{
	pid_t pid = fork_member(slot);
	int err;

	if (pid)
		return eventually(child_asleep(pid)) ? pid : -1;
	wait.self = heap->ids[slot];
	do
		err = backend_wait(&backend, &wait);
	while (!err && !load_acquire(&heap->word));
	_exit(-err);
}

static void await_go(void)
{
	if (!eventually(load_acquire(&heap->go)))
		_exit(102);
}

TEST_F(backend, a_wait_ends_at_once_or_in_time)
{
	struct backend_wait wait = on_word(KLO_FOREVER);
	u64 start = monotonic_ns();

	wait.value = 1;
	EXPECT_EQ(0, backend_wait(&backend, &wait));
	wait = on_word(25 * NS_PER_MS);
	wait.self = wait.owner = self->id;
	EXPECT_EQ(-ETIMEDOUT, backend_wait(&backend, &wait));
	EXPECT_GE(monotonic_ns() - start, 25 * NS_PER_MS);
	wait.timeout_ns = 0;
	EXPECT_EQ(-ETIMEDOUT, backend_wait(&backend, &wait));
	wait.size = 2;
	EXPECT_EQ(-EINVAL, backend_wait(&backend, &wait));
}

TEST_F(backend, a_byte_wait_ignores_its_neighbours)
{
	struct backend_wait wait = {
		.addr = &heap->bytes[2], .size = 1, .value = 200, .timeout_ns = NS_PER_MS
	};

	memcpy(heap->bytes, "\1\2\310\4", 4);
	EXPECT_EQ(-ETIMEDOUT, backend_wait(&backend, &wait));
	wait.value = 1;
	EXPECT_EQ(0, backend_wait(&backend, &wait));
}

TEST_F(backend, a_wake_reaches_other_processes)
{
	pid_t first = fork_sleeper(1, on_word(KLO_FOREVER));
	pid_t second = fork_sleeper(2, on_word(KLO_FOREVER - 1));

	EXPECT_EQ(0, backend_wake(&backend, &heap->go, BACKEND_WAKE_ALL));
	store_release(&heap->word, 1);
	backend_wake(&backend, &heap->word, BACKEND_WAKE_ALL);
	EXPECT_EQ(0, child_status(first));
	EXPECT_EQ(0, child_status(second));
}

TEST_F(backend, any_of_several_words_ends_a_wait)
{
	struct backend_word more[ARRAY_SIZE(heap->others)];
	struct backend_wait wait = on_word(NS_PER_MS);

	wait.more = more;
	wait.more_count = backend_word_limit(&backend) - 1;
	for (u32 i = 0; i < wait.more_count; i++)
		more[i] = (struct backend_word){ &heap->others[i], 0 };
	EXPECT_EQ(-ETIMEDOUT, backend_wait(&backend, &wait));
	wait.timeout_ns = KLO_FOREVER;
	for (u32 i = 0; i < wait.more_count; i += wait.more_count / 2 ?: 1) {
		pid_t sleeper = fork_member(1);

		if (!sleeper) {
			while (!load_acquire(&heap->others[i]))
				backend_wait(&backend, &wait);
			_exit(0);
		}
		ASSERT_TRUE(eventually(child_asleep(sleeper)));
		store_release(&heap->others[i], 1);
		backend_wake(&backend, &heap->others[i], BACKEND_WAKE_ALL);
		EXPECT_EQ(0, child_status(sleeper));
		EXPECT_EQ(0, backend_wait(&backend, &wait));
		heap->others[i] = 0;
	}
}

TEST_F(backend, an_interrupt_ends_one_wait_now_or_later)
{
	struct backend_wait wait = on_word(NS_PER_MS);
	pid_t sleeper = fork_sleeper(1, on_word(KLO_FOREVER));

	backend_interrupt(&backend, heap->ids[1]);
	EXPECT_EQ(EINTR, child_status(sleeper));

	wait.self = self->id;
	backend_interrupt(&backend, self->id);
	EXPECT_EQ(-EINTR, backend_wait(&backend, &wait));
	EXPECT_EQ(-ETIMEDOUT, backend_wait(&backend, &wait));
}

TEST_F(backend, a_slot_has_one_task_at_a_time)
{
	struct klo_task_id next;

	EXPECT_FALSE(backend_task_dead(&backend, self->id));
	EXPECT_EQ(-EBUSY, backend_register(&backend, 0, &next));
	backend_unregister(&backend, self->id);
	EXPECT_TRUE(backend_task_dead(&backend, self->id));
	ASSERT_EQ(0, backend_register(&backend, 0, &next));
	EXPECT_EQ(self->id.generation + 1, next.generation);
	EXPECT_TRUE(backend_task_dead(&backend, self->id));
	EXPECT_FALSE(backend_task_dead(&backend, next));
}

TEST_F(backend, generations_outlive_every_member)
{
	struct klo_task_id next;

	backend_unregister(&backend, self->id);
	backend_close(&backend);
	config.create = false;
	ASSERT_EQ(0, backend_open(&backend, &config));
	ASSERT_EQ(0, backend_register(&backend, 0, &next));
	EXPECT_GT(next.generation, self->id.generation);
	EXPECT_TRUE(backend_task_dead(&backend, self->id));
}

/* Three sleepers name the task in slot 1, which ends when heap->go is set or @victim is killed. */
static void expect_death(struct __test_metadata *_metadata, pid_t victim, bool kill_it)
{
	struct backend_wait wait = on_word(KLO_FOREVER);
	struct klo_task_id next;
	pid_t sleepers[3];

	wait.owner = heap->ids[1];
	for (int i = 0; i < 3; i++)
		sleepers[i] = fork_sleeper(3 + i, wait);
	EXPECT_FALSE(backend_task_dead(&backend, wait.owner));
	if (kill_it)
		kill(victim, SIGKILL);
	store_release(&heap->go, 1);
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(EOWNERDEAD, child_status(sleepers[i]));
	EXPECT_TRUE(backend_task_dead(&backend, wait.owner));
	EXPECT_EQ(-EOWNERDEAD, backend_wait(&backend, &wait));
	EXPECT_EQ(0, backend_register(&backend, 1, &next));
	EXPECT_TRUE(backend_task_dead(&backend, wait.owner));
	EXPECT_FALSE(backend_task_dead(&backend, next));
	child_kill(victim);
}

TEST_F(backend, a_kill_is_noticed_while_a_forked_child_lives)
{
	pid_t victim = fork_member(1);

	if (!victim) {
		if (!fork()) {
			backend_after_fork(&backend);
			_exit(!eventually(load_acquire(&heap->word)));
		}
		pause();
	}
	expect_death(_metadata, victim, true);
	store_release(&heap->word, 1);
}

TEST_F(backend, exec_is_a_death)
{
	pid_t victim = fork_member(1);

	if (!victim) {
		await_go();
		child_exec_sleep();
	}
	expect_death(_metadata, victim, false);
}

static void *live_until_go(void *then_exec)
{
	take_slot(1);
	await_go();
	if (then_exec)
		child_exec_sleep();
	return NULL;
}

static pid_t fork_second_thread(bool then_exec)
{
	pid_t pid = fork_member(2);
	pthread_t thread;

	if (pid)
		return eventually(load_acquire(&heap->ids[1].generation)) ? pid : -1;
	pthread_create(&thread, NULL, live_until_go, then_exec ? heap : NULL);
	for (;;)
		pause();
}

TEST_F(backend, a_thread_dies_alone)
{
	pid_t victim = fork_second_thread(false);

	store_release(&heap->go, 1);
	EXPECT_TRUE(eventually(backend_task_dead(&backend, heap->ids[1])));
	EXPECT_FALSE(backend_task_dead(&backend, heap->ids[2]));
	child_kill(victim);
}

TEST_F(backend, a_thread_that_exits_wakes_its_watchers)
{
	expect_death(_metadata, fork_second_thread(false), false);
}

TEST_F(backend, exec_from_a_second_thread_is_a_death)
{
	expect_death(_metadata, fork_second_thread(true), false);
	EXPECT_TRUE(backend_task_dead(&backend, heap->ids[2]));
}

/* Two slots, as of two runs. The kernel's walk of the thread's robust list comes to 1 first. */
static void *take_two_and_exec(void *unused)
{
	take_slot(3);
	take_slot(1);
	await_go();
	child_exec_sleep();
	return unused;
}

/* The test takes the walk's first step itself, which stands for a kernel that is preempted there. */
TEST(a_slot_is_not_reused_while_an_exec_may_still_read_it)
{
	struct klo_task_id id;
	pthread_t thread;
	pid_t victim;

	ASSERT_EQ(0, create(BACKEND_FUTEX));
	victim = fork_member(2);
	if (!victim) {
		pthread_create(&thread, NULL, take_two_and_exec, NULL);
		pthread_join(thread, NULL);
	}
	ASSERT_TRUE(eventually(load_acquire(&heap->ids[1].generation)));
	store_release(&heap->slots[1].exec_life.__data.__lock, FUTEX_OWNER_DIED);
	EXPECT_EQ(-EBUSY, backend_register(&backend, 1, &id));
	store_release(&heap->go, 1);
	ASSERT_TRUE(eventually(backend_task_dead(&backend, heap->ids[3])));
	EXPECT_TRUE(eventually(!backend_register(&backend, 1, &id)));
	child_kill(victim);
}

TEST_F(backend, a_stopped_task_is_alive)
{
	struct backend_wait wait = on_word(30 * NS_PER_MS);
	pid_t victim = fork_member(1);

	if (!victim)
		_exit(raise(SIGSTOP));
	ASSERT_EQ(victim, waitpid(victim, NULL, WUNTRACED));
	wait.owner = heap->ids[1];
	EXPECT_EQ(-ETIMEDOUT, backend_wait(&backend, &wait));
	EXPECT_FALSE(backend_task_dead(&backend, wait.owner));
	child_kill(victim);
}

TEST_F(backend, the_hosts_robust_mutexes_still_work)
{
	pthread_mutexattr_t attr;
	pid_t victim;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&heap->host_mutex, &attr);
	victim = fork_member(1);
	if (!victim) {
		pthread_mutex_lock(&heap->host_mutex);
		take_slot(2);
		backend_unregister(&backend, heap->ids[1]);
		raise(SIGKILL);
	}
	EXPECT_EQ(128 + SIGKILL, child_status(victim));
	EXPECT_EQ(EOWNERDEAD, pthread_mutex_trylock(&heap->host_mutex));
	EXPECT_TRUE(backend_task_dead(&backend, heap->ids[2]));
}

static void register_and_leave(void *unused)
{
	(void)unused;
	if (rejoin())
		_exit(100);
	heap->victim = getpid();
	step_begin();
	take_slot(1);
	backend_unregister(&backend, heap->ids[1]);
	step_end();
}

static const char *slot_is_free(void *unused, bool finished)
{
	struct klo_task_id id;

	(void)unused;
	(void)finished;
	if (heap->ids[1].generation && !backend_task_dead(&backend, heap->ids[1]))
		return "a killed task looks alive";
	if (backend_register(&backend, 1, &id))
		return "the slot is lost";
	backend_unregister(&backend, id);
	return id.generation > heap->ids[1].generation ? NULL : "a generation came twice";
}

TEST_F_TIMEOUT(backend, a_kill_anywhere_in_registering_frees_the_slot, 3000)
{
	struct step_test test = { .victim = register_and_leave, .check = slot_is_free };

	EXPECT_GT(step_kill_everywhere(&test), 0);
}

/* Takes the slot if it can, and then passes for a thread of the victim's id in another namespace. */
static const char *follow_as_twin(void *twin)
{
	if (backend_register(&backend, 1, twin))
		*(struct klo_task_id *)twin = BACKEND_NO_TASK;
	else
		store_relaxed(&heap->slots[1].life.__data.__lock, heap->victim);
	return NULL;
}

static const char *twin_is_alive(void *twin, bool finished)
{
	const struct klo_task_id id = *(struct klo_task_id *)twin;

	if (!id.generation)
		return slot_is_free(NULL, finished);
	if (backend_task_dead(&backend, id))
		return "a live task counts as dead";
	store_relaxed(&heap->slots[1].life.__data.__lock, gettid());
	backend_unregister(&backend, id);
	return NULL;
}

static void only_leave(void *unused)
{
	(void)unused;
	if (rejoin())
		_exit(100);
	heap->victim = getpid();
	take_slot(1);
	step_begin();
	backend_unregister(&backend, heap->ids[1]);
	step_end();
}

TEST_F_TIMEOUT(backend, a_death_spares_a_task_of_the_same_thread_id, 3000)
{
	struct klo_task_id twin = BACKEND_NO_TASK;
	struct step_test test = { .victim = only_leave,
				  .stopped = follow_as_twin,
				  .check = twin_is_alive,
				  .arg = &twin,
				  .sample = 400 };

	EXPECT_GT(step_kill_everywhere(&test), 0);
	test.victim = register_and_leave;
	test.sample = 0;
	EXPECT_GT(step_kill_everywhere(&test), 0);
}

static int transition(void *arg, enum klo_gc_op op, u64 payload, u64 *status)
{
	return backend_gc_transition(arg, op, payload, status);
}

static u64 read_status(void *arg)
{
	return backend_gc_status(arg);
}

TEST_F(backend, every_gc_transition_is_as_specified)
{
	EXPECT_EQ(0, gc_check_every_pair(&(struct gc_word){ transition, read_status, &backend }));
}

TEST_F(backend, one_racer_wins_a_gc_transition)
{
	EXPECT_EQ(0, gc_check_racers(&(struct gc_word){ transition, read_status, &backend }));
}

TEST_F(backend, a_gc_wait_ends_with_a_transition)
{
	struct backend_wait wait = { .timeout_ns = NS_PER_MS };
	u64 status = KLO_GC_ANY;
	pid_t sleeper;

	EXPECT_EQ(-ETIMEDOUT, backend_gc_wait(&backend, KLO_GC_UNINITIALIZED, &wait));
	wait.timeout_ns = KLO_FOREVER;
	EXPECT_EQ(0, backend_gc_wait(&backend, KLO_GC_NOT_IN_GC, &wait));
	sleeper = fork_member(1);
	if (!sleeper) {
		while (!backend_gc_status(&backend))
			backend_gc_wait(&backend, KLO_GC_UNINITIALIZED, &wait);
		_exit(0);
	}
	ASSERT_TRUE(eventually(child_asleep(sleeper)));
	EXPECT_EQ(0, backend_gc_transition(&backend, KLO_GC_SET_INITIALIZED, 0, &status));
	EXPECT_EQ(0, child_status(sleeper));
}

static bool readable(struct backend_poller *poller, int timeout_ms)
{
	return poll(&(struct pollfd){ backend_poller_fd(poller), POLLIN, 0 }, 1, timeout_ms) == 1;
}

TEST_F(backend, a_poller_is_readable_once_its_wait_ends)
{
	struct backend_wait wait = on_word(KLO_FOREVER);
	struct backend_poller *poller;
	pid_t waker;

	ASSERT_EQ(0, backend_poller_open(&backend, &poller));
	ASSERT_EQ(0, backend_poller_arm(poller, &wait));
	EXPECT_FALSE(readable(poller, 30));
	EXPECT_FALSE(backend_poller_disarm(poller));
	EXPECT_EQ(0, backend_wake(&backend, &heap->word, 1));

	ASSERT_EQ(0, backend_poller_arm(poller, &wait));
	waker = fork_member(1);
	if (!waker) {
		backend_poller_close(poller);
		store_release(&heap->word, 1);
		_exit(backend_wake(&backend, &heap->word, 1) < 0);
	}
	EXPECT_TRUE(readable(poller, 20000));
	EXPECT_TRUE(backend_poller_disarm(poller));
	EXPECT_FALSE(readable(poller, 0));
	EXPECT_EQ(0, child_status(waker));

	/* The word differs by now. */
	ASSERT_EQ(0, backend_poller_arm(poller, &wait));
	EXPECT_TRUE(readable(poller, 20000));
	wait.value = 1;
	wait.timeout_ns = 0;
	ASSERT_EQ(0, backend_poller_arm(poller, &wait));
	EXPECT_TRUE(readable(poller, 20000));
	wait.timeout_ns = NS_PER_MS;
	ASSERT_EQ(0, backend_poller_arm(poller, &wait));
	EXPECT_TRUE(readable(poller, 20000));
	backend_poller_close(poller);
}

TEST_F(backend, the_barrier_needs_no_fence)
{
	EXPECT_FALSE(backend.needs_fence);
	EXPECT_EQ(0, backend_barrier(&backend));
}

/* Every later command is an expedited one, which may skip a CPU. */
TEST(the_barrier_does_not_rest_on_a_registration)
{
	child_deny_above(SYS_membarrier, 0, MEMBARRIER_CMD_GLOBAL, EINVAL);
	ASSERT_EQ(0, create(BACKEND_FUTEX));
	EXPECT_EQ(!(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0) & MEMBARRIER_CMD_GLOBAL),
		  backend.needs_fence);
	EXPECT_EQ(0, backend_barrier(&backend));
}

TEST(a_creator_without_membarrier_makes_a_run_of_fences)
{
	child_deny(SYS_membarrier, EPERM);
	ASSERT_EQ(0, create(BACKEND_FUTEX));
	EXPECT_TRUE(backend.needs_fence);
	EXPECT_EQ(0, backend_barrier(&backend));
	ASSERT_EQ(0, rejoin());
	EXPECT_TRUE(backend.needs_fence);
}

TEST(a_joiner_without_membarrier_is_told_so)
{
	ASSERT_EQ(0, create(BACKEND_FUTEX));
	child_deny(SYS_membarrier, EPERM);
	EXPECT_EQ(-EPERM, rejoin());
	EXPECT_NE(NULL, strstr(backend.reason, "membarrier"));
}

TEST(a_run_keeps_its_backend)
{
	ASSERT_EQ(0, create(BACKEND_FUTEX));
	config.kind = BACKEND_KMOD;
	EXPECT_EQ(-EINVAL, rejoin());
	EXPECT_NE(NULL, strstr(backend.reason, "futex"));
}

TEST(a_kmod_run_without_the_device_is_a_clear_error)
{
	const char *why;

	child_deny(SYS_openat, EACCES);
	EXPECT_EQ(-EACCES, backend_check_kmod(&why));
	EXPECT_EQ(-EACCES, create(BACKEND_KMOD));
	EXPECT_NE(NULL, strstr(backend.reason, KLO_DEVICE_PATH));
	ASSERT_EQ(0, create(BACKEND_AUTO));
	EXPECT_EQ(BACKEND_FUTEX, backend.kind);
}

TEST_HARNESS_MAIN
