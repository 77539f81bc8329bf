// SPDX-License-Identifier: MIT
/*
 * Signs of life on the futex backend.
 *
 * A registered thread holds its slot's robust mutex @life, whose word the kernel marks when the
 * thread exits or calls exec. A thread has one robust list, which glibc owns: locking real mutexes
 * is the only way onto it that leaves the host's own robust mutexes working. A forked child starts
 * with an empty list. Nobody waits for these mutexes; others only read and watch their words.
 *
 * The kernel marks a word only if it holds the thread's id, and a thread that calls exec has by
 * then taken its process's id. So any thread but the first also holds @exec_life, with the
 * process's id put in its word.
 *
 *   alive = the generation matches, @life is held, and @exec_life is not marked
 *
 * After it marks @exec_life, the kernel goes on through @life to the thread's other mutexes. So the
 * slot stays out of use until the exec has closed the heap file, which it does later. A record lock,
 * which no child inherits, shows that.
 *
 * While glibc locks or unlocks a mutex it names it to the kernel as pending, though another thread
 * may own it by then. If the thread dies there, the kernel marks the word if it holds that thread's
 * id, and a thread in another PID namespace may have the same id. So a thread shows with a record
 * lock that it is at work on a slot's mutexes, and no other process takes the slot meanwhile. The
 * kernel drops that lock only after it has walked the dead thread's list.
 * selftests/model/life.pml is a model of this.
 */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/futex.h"

static u32 *word_of(pthread_mutex_t *mutex)
{
	return (u32 *)&mutex->__data.__lock;
}

/* User-mode QEMU has no robust lists, and glibc does not say so. */
bool life_words_work(void)
{
	void *head = NULL;
	size_t length;

	/* Container profiles may deny the question, but do allow the lists. */
	return syscall(SYS_get_robust_list, 0, &head, &length) ? errno != ENOSYS : head != NULL;
}

static void init_robust(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &attr);
	pthread_mutexattr_destroy(&attr);
}

/* One thread at a time sets a slot up, and may be killed or stopped while it does. */
static bool try_claim(struct backend_slot *slot)
{
	pthread_mutex_t model;
	int err;

	/* A new mutex is zeros but for its kind, so racing threads can all initialise it. */
	init_robust(&model);
	store_relaxed(&slot->claim.__data.__kind, model.__data.__kind);
	err = pthread_mutex_trylock(&slot->claim);
	if (err == EOWNERDEAD)
		err = pthread_mutex_consistent(&slot->claim);
	return !err;
}

/* Pairs with the kernel's marking and with life_end(), which follow the task's last store. */
static bool words_show_life(struct backend_slot *slot)
{
	return (load_acquire(word_of(&slot->life)) & FUTEX_TID_MASK) &&
	       !(load_acquire(word_of(&slot->exec_life)) & FUTEX_OWNER_DIED);
}

/* Makes every earlier task of the slot dead for good, before its signs of life are reused. */
u32 life_next_generation(struct backend_slot *slot)
{
	u32 generation = max(load_relaxed(&slot->generation) + 1, 1U);

	store_relaxed(&slot->interrupted, 0);
	/* The store pairs with the load in life_over(); the fence with the acquires before that. */
	store_release(&slot->generation, generation);
	fence(RELEASE);
	return generation;
}

/* Names the process's byte after its first task that needs one. Without the lock, reuse is early. */
static u64 lock_until_exec(struct backend *backend, struct klo_task_id id)
{
	u64 first = 0, byte = EXEC_BYTES + (u64)id.generation * KLO_MAX_TASKS + id.slot;

	if (!try_cmpxchg(&backend->exec_byte, &first, byte, RELAXED))
		byte = first;
	byte_set_lock(backend->config.heap_fd, F_SETLK, F_RDLCK, (off_t)byte);
	return byte;
}

static bool exec_is_under_way(const struct backend *backend, struct backend_slot *slot)
{
	return (load_acquire(word_of(&slot->exec_life)) & FUTEX_OWNER_DIED) &&
	       bytes_are_locked(backend->config.heap_fd, F_OFD_GETLK, (off_t)slot->exec_byte, 1);
}

static void hold_words(struct backend *backend, struct klo_task_id id)
{
	struct backend_slot *slot = backend_slot(backend, id.slot);
	pid_t process = getpid();

	init_robust(&slot->life);
	init_robust(&slot->exec_life);
	/* The kernel walks from the latest lock back, so it is done with the slot once @life falls. */
	pthread_mutex_lock(&slot->life);
	if (gettid() != process) {
		slot->exec_byte = lock_until_exec(backend, id);
		pthread_mutex_lock(&slot->exec_life);
		store_relaxed(word_of(&slot->exec_life), process);
	}
}

static off_t work_bytes(u32 index)
{
	return WORK_BYTES + index * WORK_BYTES_PER_SLOT;
}

/* A process's record locks do not nest, so each of its threads has a byte of its own. */
static int show_work(const struct backend *backend, u32 index, bool is_working)
{
	return byte_set_lock(backend->config.heap_fd, F_SETLK, is_working ? F_RDLCK : F_UNLCK,
			     work_bytes(index) + gettid());
}

static bool another_process_is_at_work(const struct backend *backend, u32 index)
{
	return bytes_are_locked(backend->config.heap_fd, F_GETLK, work_bytes(index),
				WORK_BYTES_PER_SLOT);
}

static int take_slot(struct backend *backend, u32 index, struct klo_task_id *id)
{
	struct backend_slot *slot = backend_slot(backend, index);
	bool taken;

	if (another_process_is_at_work(backend, index) || !try_claim(slot))
		return -EBUSY;
	/* The slot's last task may have begun to leave since the first look. */
	taken = words_show_life(slot) || exec_is_under_way(backend, slot) ||
		another_process_is_at_work(backend, index);
	if (!taken) {
		*id = (struct klo_task_id){ index, life_next_generation(slot) };
		life_wake_watchers(backend, index);
		hold_words(backend, *id);
	}
	pthread_mutex_unlock(&slot->claim);
	return taken ? -EBUSY : 0;
}

int life_begin(struct backend *backend, u32 index, struct klo_task_id *id)
{
	int err;

	if (backend->life_locks)
		return life_lock_take(backend, index, id);
	err = show_work(backend, index, true);
	if (err)
		return err;
	err = take_slot(backend, index, id);
	show_work(backend, index, false);
	return err;
}

void life_end(struct backend *backend, struct klo_task_id id)
{
	struct backend_slot *slot = backend_slot(backend, id.slot);

	if (backend->life_locks) {
		life_lock_drop(backend, id.slot);
		return;
	}
	show_work(backend, id.slot, true);
	if (load_relaxed(word_of(&slot->exec_life))) {
		store_relaxed(word_of(&slot->exec_life), gettid());
		pthread_mutex_unlock(&slot->exec_life);
	}
	/* As a death does, this wakes one watcher. */
	pthread_mutex_unlock(&slot->life);
	show_work(backend, id.slot, false);
}

bool life_over(const struct backend *backend, struct klo_task_id id)
{
	struct backend_slot *slot = backend_slot(backend, id.slot);
	bool alive = backend->life_locks ? life_lock_held(backend, id.slot) : words_show_life(slot);

	/* Read last: if the signs were a later task's, so is the generation. */
	return !alive || load_acquire(&slot->generation) != id.generation;
}

/* The kernel wakes nobody unless the word says that it has waiters. */
static bool watch_word(u32 *word, struct futex_waitv *entry)
{
	u32 value = load_relaxed(word);

	while ((value & FUTEX_TID_MASK) && !(value & FUTEX_WAITERS) &&
	       !try_cmpxchg(word, &value, value | FUTEX_WAITERS, RELAXED))
		;
	*entry = futex_entry(word, value | FUTEX_WAITERS);
	return value & FUTEX_TID_MASK;
}

int life_watch(struct backend *backend, struct klo_task_id id, struct futex_waitv *entries)
{
	struct backend_slot *slot = backend_slot(backend, id.slot);
	int count = 0;

	if (backend->life_locks)
		return 0;
	count += watch_word(word_of(&slot->life), &entries[count]);
	count += watch_word(word_of(&slot->exec_life), &entries[count]);
	return life_over(backend, id) ? -EOWNERDEAD : count;
}

void life_wake_watchers(struct backend *backend, u32 index)
{
	struct backend_slot *slot = backend_slot(backend, index);

	/* Every watcher sleeps on @life, and the slot's first task has no predecessor to watch. */
	if (load_relaxed(&slot->life.__data.__kind))
		futex_wake(word_of(&slot->life), BACKEND_WAKE_ALL);
}
