// SPDX-License-Identifier: MIT
/*
 * What the checker runs: the library's own cell, reads, channel, counts and pause, on a heap that is
 * a few static variables and a backend that only yields. None of the stand-ins orders more than the
 * real thing promises to.
 */
#include <string.h>

#include "backend/ops.h"
#include "heap/collect/collector.h"
#include "heap/share.h"
#include "heap/collect/trace.h"
#include "model/orderings/checker.h"
#include "sync/block.h"
#include "sync/channel.h"
#include "sync/read.h"
#include "sync/recover.h"

#define DEAD_SLOT CHECKER_THREADS
#define SLOTS (CHECKER_THREADS + 1)
#define MESSAGE_TYPE 1
#define CHANNEL_TYPE 2

static const struct klo_type bytes_type = { .id = MESSAGE_TYPE, .layout = LAYOUT_BYTES };
static const struct klo_type int_type = { .kind = KLO_KIND_INT64 };
static const struct type_member int_member = { .type = &int_type };
static const struct type_variant int_variant = { .members = &int_member, .member_count = 1 };
static const struct klo_type channel_type = { .id = CHANNEL_TYPE, .variants = &int_variant };
static const struct klo_type *const types[] = { NULL, &bytes_type, &channel_type };
static const u32 slot_limit = SLOTS;

static struct {
	struct sync_task tasks[SLOTS];
	struct heap heap;
	struct heap_header header;
	struct sync_shared shared;
	struct sync_process process;
	u64 gc_status;
	const void *sleeping_on[SLOTS];
	struct {
		struct object_header header;
		union {
			struct klo_cell cell;
			struct mirrored_cell whole;
		};
	} object;
	struct {
		struct object_header header;
		u64 words[2];
	} content;
	u64 block[128];
	struct channel *channel;
} world;

static struct klo_task *task_at(unsigned int slot)
{
	return &world.tasks[slot].base;
}

static bool task_dead(const struct backend *backend, struct klo_task_id id)
{
	(void)backend;
	return id.slot == DEAD_SLOT;
}

/* A nap times out, and a sound sleep never does: a lost wake-up is a livelock. */
static int wait_on(struct backend *backend, const struct backend_wait *wait)
{
	const void **sleeping_on = &world.sleeping_on[wait->self.slot];

	(void)backend;
	if (wait->timeout_ns < EVENT_TICK_NS) {
		checker_yield();
		return -ETIMEDOUT;
	}
	*sleeping_on = wait->addr;
	fence(SEQ_CST);
	if (load_relaxed((const u32 *)wait->addr) != wait->value)
		*sleeping_on = NULL;
	while (*sleeping_on)
		checker_yield();
	return 0;
}

static int wake(struct backend *backend, const void *addr, int count)
{
	int woken = 0;

	(void)backend;
	fence(SEQ_CST);
	for (int slot = 0; slot < SLOTS && woken < count; slot++) {
		if (world.sleeping_on[slot] == addr) {
			world.sleeping_on[slot] = NULL;
			woken++;
		}
	}
	return woken;
}

static int heavy_barrier(struct backend *backend)
{
	(void)backend;
	checker_barrier();
	return 0;
}

static int gc_transition(struct backend *backend, enum klo_gc_op op, u64 payload, u64 *status)
{
	(void)backend;
	return try_cmpxchg(&world.gc_status, status, klo_gc_next(*status, op, payload), SEQ_CST) ?
		       0 :
		       -EBUSY;
}

static int gc_wait(struct backend *backend, u64 seen, const struct backend_wait *wait)
{
	(void)backend;
	(void)seen;
	(void)wait;
	checker_yield();
	return 0;
}

static void recover_nobody(struct klo_task *task)
{
	(void)task;
}

void *take_block(struct klo_task *task, size_t bytes, u64 header) __asm__("__wrap_heap_alloc");
void overwrite(struct klo_task *task, void *object) __asm__("__wrap_heap_free");

void *take_block(struct klo_task *task, size_t bytes, u64 header)
{
	(void)task;
	checker_assert(bytes < sizeof(world.block));
	world.block[0] = header;
	return &world.block[1];
}

void overwrite(struct klo_task *task, void *object)
{
	(void)task;
	(void)object;
	checker_assert(!checker_read(0));
	checker_write(0, 1);
}

static void prepare(void)
{
	static const struct backend_ops backend_ops = {
		.task_dead = task_dead,
		.wait = wait_on,
		.wake = wake,
		.heavy_barrier = heavy_barrier,
		.gc_transition = gc_transition,
		.gc_wait = gc_wait,
	};
	static const struct heap_ops heap_ops;

	memset(&world, 0, sizeof(world));
	world.gc_status = KLO_GC_NOT_IN_GC;
	world.heap = (struct heap){
		.backend = { .ops = &backend_ops, .gc_status = &world.gc_status },
		.tasks = (char *)world.tasks,
		.task_stride = sizeof(struct sync_task),
		.slot_limit = &slot_limit,
		.ops = &heap_ops,
		.header = &world.header,
	};
	world.process = (struct sync_process){ &world.shared, recover_nobody };
	world.object.header = (struct object_header){ -CHECKER_THREADS, MESSAGE_TYPE, 0 };
	for (u32 slot = 0; slot < SLOTS; slot++) {
		struct klo_task *task = task_at(slot);

		task->heap = &world.heap;
		task->types = types;
		task->id = (struct klo_task_id){ slot, 1 };
		task->state = TASK_PARKED;
		sync_task_init(task, &world.process);
		root_buffer_reset(task);
	}
}

static void update(unsigned int thread)
{
	struct klo_task *task = task_at(thread);

	checker_assert(!(thread == 1 ? block_begin_one : cell_lock)(task, &world.object.cell));
	checker_write(0, checker_read(0) + 1);
	if (thread == 1)
		block_commit(task);
	else
		cell_unlock(task, &world.object.cell);
}

static void prepare_dead_loser(void)
{
	prepare();
	world.tasks[DEAD_SLOT].announced = &world.object.cell;
}

/* The dead task never had the lock, so any unlock takes it from a live one. */
static void recover_or_update(unsigned int thread)
{
	if (thread) {
		update(thread);
		return;
	}
	sync_task_recover(task_at(thread), task_at(DEAD_SLOT));
	checker_assert(!world.shared.cells_unlocked);
}

/* The cell has the only share of its content. */
static void prepare_content(void)
{
	prepare();
	world.content.header = (struct object_header){ -1, MESSAGE_TYPE, 0 };
	world.object.cell.value = (u64)world.content.words;
	for (u32 slot = 0; slot < CHECKER_THREADS; slot++)
		task_at(slot)->state = TASK_RUNNING;
}

static void change_or_peek(unsigned int thread)
{
	struct klo_cell *cell = &world.object.cell;
	struct klo_task *task = task_at(thread);
	u64 *words = world.content.words, first, second;
	struct read read;

	for (u64 round = 1; round <= 2; round++) {
		if (!thread) {
			checker_assert(!cell_lock(task, cell));
			cell_will_change(cell);
			store_relaxed(&words[0], round);
			store_relaxed(&words[1], round);
			cell_unlock(task, cell);
		} else if (read_begin(task, cell, &read)) {
			first = peek_load(&words[0]);
			second = peek_load(&words[1]);
			checker_assert(!read_holds(&read) || first == second);
		}
	}
}

static void prepare_mirror(void)
{
	prepare_content();
	world.object.cell.kind = KLO_KIND_MAP;
	world.object.cell.version = MIRROR_PERIOD - 1;
	world.object.whole.mirror.state = KLO_CELL_LOCKED;
	world.object.whole.is_wanted = true;
}

/* A sole store opens the mirror, and then a change stores a 2 that it takes back. */
static void open_or_look_up(unsigned int thread)
{
	struct klo_cell *cell = &world.object.cell;
	struct klo_task *task = task_at(thread);
	u64 *word = world.content.words, found;
	struct read read;

	if (!thread) {
		checker_assert(!cell_lock(task, cell));
		cell_store_in_map(cell, word, 1);
		cell_unlock(task, cell);
		checker_assert(!cell_lock(task, cell));
		cell_will_change(cell);
		store_relaxed(word, 2);
		store_relaxed(word, 1);
		cell_unlock(task, cell);
	} else if (read_begin(task, cell_or_mirror(cell), &read)) {
		checker_assert(load_relaxed(&read.cell->value) == (u64)word);
		found = peek_load(word);
		checker_assert(!read_holds(&read) || found == 1 || (!found && read.cell == cell));
	}
}

/* The datum 1 stands for the content's bytes, and freeing it writes the datum 0. */
static void change_and_drop(struct klo_task *task, struct klo_cell *cell)
{
	checker_assert(!cell_lock(task, cell));
	if (shared_is_unique(world.content.words)) {
		cell_will_change(cell);
		checker_write(1, 1);
	}
	cell_unlock(task, cell);
	checker_assert(!cell_lock(task, cell));
	cell_settle_readers(task, cell);
	store_release(&cell->value, 0);
	cell_unlock(task, cell);
	object_release(task, world.content.words);
}

static void drop_or_take(unsigned int thread)
{
	struct klo_cell *cell = &world.object.cell;
	struct klo_task *task = task_at(thread);
	struct read read;
	void *content;

	if (!thread) {
		change_and_drop(task, cell);
		return;
	}
	if (!read_begin(task, cell, &read))
		return;
	content = (void *)peek_load(&cell->value);
	if (content && read_take(&read, content)) {
		checker_assert(!checker_read(0) && checker_read(1) <= 1);
		object_release(task, content);
	}
}

/* Its events say that their wakers share the CPU, so that waiters go straight to sleep. */
static void prepare_channel(void)
{
	prepare();
	world.channel = channel_new(task_at(0), &channel_type, 1);
	((struct event *)world.channel)[0].waker_cpu = 1;
	((struct event *)world.channel)[1].waker_cpu = 1;
}

static void send_or_receive(unsigned int thread)
{
	u64 first, second;

	if (thread) {
		checker_write(thread, thread);
		checker_assert(
			!channel_send(task_at(thread), world.channel, thread, DEADLINE_NEVER));
		return;
	}
	checker_assert(!channel_receive(task_at(0), world.channel, &first, DEADLINE_NEVER));
	checker_assert(first && checker_read(first) == first);
	checker_assert(!channel_receive(task_at(0), world.channel, &second, DEADLINE_NEVER));
	checker_assert(first + second == 3 && checker_read(second) == second);
}

static void read_and_release(unsigned int thread)
{
	object_retain(&world.object.cell);
	checker_assert(!checker_read(0));
	object_release(task_at(thread), &world.object.cell);
	checker_assert(!checker_read(0));
	object_release(task_at(thread), &world.object.cell);
}

static void change_in_a_pause(struct klo_task *task)
{
	struct pause pause;

	if (pause_begin(&pause, task)) {
		pause_abandon(&pause);
		return;
	}
	for (unsigned int thread = 1; thread < CHECKER_THREADS; thread++)
		checker_write(thread, 0);
	checker_assert(!pause_advance(&pause, STAGE_IDLE) &&
		       !pause_resume(&pause, KLO_GC_SET_NOT_IN_GC));
}

static void pause_or_run(unsigned int thread)
{
	struct klo_task *task = task_at(thread);

	if (!thread) {
		change_in_a_pause(task);
		return;
	}
	for (int round = 0; round < 2; round++) {
		task_unpark(task);
		checker_write(thread, 1);
		checker_assert(!task_check(task));
		checker_write(thread, 2);
		task_park(task);
	}
}

const struct scenario scenarios[] = {
	{ "cell", prepare, update },
	{ "recovery", prepare_dead_loser, recover_or_update },
	{ "read", prepare_content, change_or_peek },
	{ "mirror", prepare_mirror, open_or_look_up },
	{ "claim", prepare_content, drop_or_take },
	{ "channel", prepare_channel, send_or_receive },
	{ "counts", prepare, read_and_release },
	{ "poll", prepare, pause_or_run },
	{ NULL, NULL, NULL },
};
