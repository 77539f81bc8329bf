// SPDX-License-Identifier: MIT
/*
 * A seeded stream of commands, sound and not, from several processes that are killed as they go.
 * The test checks results and the final books; the guest's kernel checks the rest.
 */
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "kmod/device.h"
#include "lib/stepper.h"

#include "kselftest_harness.h"

#define PROCESSES 4
#define DOMAINS 2
#define IN_FLIGHT 32
#define MORE_WORDS 3
#define LONGEST_FACTOR 20

union arguments {
	struct klo_attach_args attach;
	struct klo_task_id id;
	struct klo_wait_args wait;
	struct {
		struct klo_waitv_args waitv;
		struct klo_wait_word more[MORE_WORDS];
	};
	struct klo_wake_args wake;
	struct klo_gc_args gc;
	u64 tag;
	u8 bytes[sizeof(struct klo_waitv_args)];
};

static const unsigned int numbers[] = {
	KLO_IOC_REGISTER, KLO_IOC_REGISTER, KLO_IOC_UNREGISTER, KLO_IOC_WAIT,	   KLO_IOC_WAIT,
	KLO_IOC_WAIT,	  KLO_IOC_WAKE,	    KLO_IOC_CANCEL,	KLO_IOC_INTERRUPT, KLO_IOC_YIELD,
	KLO_IOC_BARRIER,  KLO_IOC_GC_WAIT,  KLO_IOC_GC(0),	KLO_IOC_GC(0),	   KLO_IOC_ATTACH,
	KLO_IOC_WAITV,	  KLO_IOC_WAITV,    KLO_IOC_WAITV,
};

static struct device domains[DOMAINS];
static struct klo_task_id own_tasks[DOMAINS];
static unsigned int seed;
static long *commands_made;
static int event;

static u32 below(u32 limit)
{
	return rand_r(&seed) % limit;
}

static struct klo_task_id some_task(const struct device *device)
{
	u32 slot = below(8);

	return (struct klo_task_id){ slot, load_relaxed(&device->status->tasks[slot].life) >> 32 };
}

static void fill_wait(const struct device *device, unsigned int number, struct klo_wait_args *wait)
{
	*wait = wait_on(&device->words[below(4)]);
	wait->size = below(2) ? 1 : 4;
	wait->timeout_ns = below(NS_PER_MS / 2);
	wait->tag = below(4);
	if (number == KLO_IOC_GC_WAIT) {
		wait->addr = 0;
		wait->size = 8;
		wait->value = load_relaxed(&device->status->gc);
	}
	if (below(2))
		wait->owner = some_task(device);
	if (below(2))
		wait->self = below(4) ? own_tasks[device - domains] : some_task(device);
	wait->flags = below(2 * KLO_WAIT_ABORT);
	if (wait->flags & KLO_WAIT_EVENTFD) {
		wait->eventfd = event;
		wait->timeout_ns = below(2) ? KLO_FOREVER : below(20 * NS_PER_MS);
	}
}

static void fill_waitv(const struct device *device, union arguments *args)
{
	struct klo_waitv_args *waitv = &args->waitv;

	for (int i = 0; i < MORE_WORDS; i++)
		args->more[i] = (struct klo_wait_word){ (uintptr_t)&device->words[below(4)], 0 };
	waitv->more_count = below(MORE_WORDS + 1);
	waitv->more = waitv->more_count ? (uintptr_t)args->more : 0;
	waitv->wake_count = below(3);
	waitv->wake_addr = waitv->wake_count ? (uintptr_t)&device->words[below(4)] : 0;
	if (!below(4))
		store_relaxed(&device->posts->wakes[below(8)], waitv->wake_addr + below(3));
}

/* Returns the command's number, and leaves its argument in *@arg. */
static unsigned int invent(const struct device *device, union arguments *args, void **arg)
{
	unsigned int number = below(300) ? numbers[below(ARRAY_SIZE(numbers))] : KLO_IOC_DETACH;
	bool waits = number == KLO_IOC_WAIT || number == KLO_IOC_WAITV || number == KLO_IOC_GC_WAIT;

	*arg = _IOC_SIZE(number) ? args : NULL;
	args->id = some_task(device);
	if (waits) {
		fill_wait(device, number, &args->wait);
		if (number == KLO_IOC_WAITV)
			fill_waitv(device, args);
	} else if (number == KLO_IOC_WAKE) {
		args->wake =
			(struct klo_wake_args){ (uintptr_t)&device->words[below(4)], below(3), 0 };
	} else if (number == KLO_IOC_CANCEL) {
		args->tag = below(4);
	} else if (number == KLO_IOC_ATTACH) {
		args->attach = (struct klo_attach_args){ KLO_ABI_VERSION, (int)below(16), 0 };
	} else if (number == KLO_IOC_GC(0)) {
		number = KLO_IOC_GC(below(KLO_GC_OP_COUNT + 1));
		args->gc = (struct klo_gc_args){ KLO_GC_ANY, below(100) };
	}

	if (!below(8))
		args->bytes[below(_IOC_SIZE(number) ?: 1)] ^= 1 << below(8);
	/* Only a wait that does not block may be long. */
	if (waits && !(args->wait.flags & KLO_WAIT_EVENTFD))
		args->wait.timeout_ns %= NS_PER_MS;
	if (!below(50))
		*arg = below(2) ? (void *)device->status : (void *)8;
	return number;
}

/* Every result that docs/abi.md lists. */
static void check_result(unsigned int number, int result)
{
	static const int errors[] = { EAGAIN,	  EBADF,    EBUSY,  ECANCELED, ECONNABORTED,
				      EDQUOT,	  EFAULT,   EINTR,  EINVAL,    EISCONN,
				      ENOENT,	  ENOTCONN, ENOTTY, EPERM,     EOPNOTSUPP,
				      EOWNERDEAD, EPROTO,   ESRCH,  ETIMEDOUT };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (result >= 0 || result == -errors[i])
			return;
	fprintf(stderr, "command %#x gave %d\n", number, result);
	_exit(1);
}

/* Only a task that waits as itself lends or is covered. The slot may be taken. */
static void join(struct device *device)
{
	struct klo_task_id *own = &own_tasks[device - domains];

	device_rejoin(device);
	device_map_posts(device);
	*own = some_task(device);
	device_ioctl(device->fd, KLO_IOC_REGISTER, own);
}

static void reopen(struct device *device)
{
	munmap((void *)device->status, sizeof(*device->status));
	munmap(device->posts, sizeof(*device->posts));
	close(device->fd);
	join(device);
	child_set_priority(below(2) ? 0 : 1 + (int)below(3));
}

static void drain(struct io_uring *ring, int count)
{
	while (count--)
		check_result(0, ring_result(ring, 20 * NS_PER_SECOND));
}

static void issue_commands(void)
{
	static union arguments on_ring[IN_FLIGHT];
	union arguments direct;
	struct io_uring ring;
	int in_flight = 0;

	event = eventfd(0, EFD_NONBLOCK);
	ring_open(&ring, 0);
	for (int i = 0; i < DOMAINS; i++)
		join(&domains[i]);
	for (;; fetch_add(commands_made, 1, RELAXED)) {
		struct device *device = &domains[below(DOMAINS)];
		bool by_ring = below(2);
		void *arg;
		unsigned int number = invent(device, by_ring ? &on_ring[in_flight] : &direct, &arg);

		if (by_ring) {
			ring_prepare(&ring, device->fd, number, arg)->flags =
				below(8) ? 0 : IOSQE_ASYNC;
			io_uring_submit(&ring);
			in_flight++;
		} else {
			check_result(number, device_ioctl(device->fd, number, arg));
		}
		if (in_flight == IN_FLIGHT) {
			drain(&ring, in_flight);
			in_flight = 0;
		}
		/* A worker thread looks its descriptor up late, and must find it open. */
		if (!in_flight && !below(2))
			reopen(device);
	}
}

static pid_t fork_issuer(void)
{
	unsigned int own_seed = rand_r(&seed);
	pid_t pid = child_fork();

	if (!pid) {
		seed = own_seed;
		child_set_priority(0);
		issue_commands();
	}
	return pid;
}

/* The first of the events that the stream is meant to reach which some domain has not had, or NULL. */
static const char *unreached(void)
{
	static const char *const events[] = { "woken", "transitions", "hand-offs", "late-posts",
					      "loans" };

	for (struct device *device = domains; device < domains + DOMAINS; device++)
		for (size_t i = 0; i < ARRAY_SIZE(events); i++)
			if (device_count(device, events[i]) <= 0)
				return events[i];
	return NULL;
}

/* A loan needs so many things to coincide that the usual length holds only a few, and may hold none. */
static bool goes_on(long usual_length)
{
	const long made = load_relaxed(commands_made);

	return made < usual_length || (made < LONGEST_FACTOR * usual_length && unreached());
}

FIXTURE(random){};

FIXTURE_SETUP(random)
{
	seed = test_seed();
	commands_made = child_shared(sizeof(*commands_made));
	for (int i = 0; i < DOMAINS; i++)
		device_create(&domains[i]);
}

FIXTURE_TEARDOWN(random)
{
}

TEST_F_TIMEOUT(random, commands_leave_the_books_balanced, 3000)
{
	long commands = test_is_full() ? 200000 : 20000;
	pid_t issuers[PROCESSES];

	ASSERT_TRUE(child_set_priority(10));
	for (int i = 0; i < PROCESSES; i++)
		issuers[i] = fork_issuer();
	for (int left = PROCESSES; left;) {
		int i = (int)below(PROCESSES);

		if (!issuers[i])
			continue;
		usleep(below(60000));
		kill(issuers[i], SIGKILL);
		ASSERT_EQ(128 + SIGKILL, child_status(issuers[i]));
		issuers[i] = goes_on(commands) ? fork_issuer() : 0;
		left -= !issuers[i];
	}

	EXPECT_STREQ("", unreached() ?: "");
	for (struct device *device = domains; device < domains + DOMAINS; device++) {
		EXPECT_TRUE(eventually(!device_count(device, "waiters")));
		EXPECT_EQ(0, device_count(device, "tasks"));
		EXPECT_EQ(0, device->status->real_time_sleepers);
		EXPECT_EQ(device_count(device, "sleeps"),
			  device_count(device, "woken") + device_count(device, "timed-out") +
				  device_count(device, "canceled") +
				  device_count(device, "owner-died"));
		EXPECT_LE(KLO_GC_TAG(device->status->gc), KLO_GC_DISABLED);
	}
}

TEST_HARNESS_MAIN
