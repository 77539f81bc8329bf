// SPDX-License-Identifier: MIT
/* Laying the heap file out, checking it and mapping it. */
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/cancellation.h"
#include "base/fd.h"
#include "heap/alloc/poison.h"
#include "heap/collect/collector.h"
#include "heap/types/seal.h"

#define DEFAULT_CAP_MAX (16ULL << 30)
/* The one older layout for which there is a `klosure save`. */
#define SAVEABLE_LAYOUT_VERSION 2

/* More tasks than are likely to attach between two of an attendant's looks. */
#define SLOTS_MAPPED_AHEAD 16
#define SLACK_MAX (4ULL << 30)
#define UPPER_SIZE_MAX (1ULL << 30)

/* Offsets in the file. */
struct file_plan {
	u64 members;
	u64 upper;
	u64 reserve;
	u64 tasks;
	u64 types;
	u64 type_space;
	u64 scratch;
	u64 zones;
	u64 units;
	u64 size;
	u32 unit_count;
	u32 scratch_chunks;
};

static __printf(3, 4) int refuse(char *message, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(message, HEAP_MESSAGE_SIZE, format, args);
	va_end(args);
	return error;
}

static u64 task_stride(u64 task_size)
{
	return ALIGN_UP(task_size, CACHE_LINE_MAX);
}

/* There are more units than the cap allows in use, so that gaps between objects cost nothing. */
static struct file_plan plan_file(const struct heap_identity *identity)
{
	u64 cap = identity->cap;
	struct file_plan plan = {
		.unit_count = ALIGN_UP((cap + min(2 * cap, SLACK_MAX)) >> UNIT_SHIFT, 64),
		.scratch_chunks = min(max(cap / 4 / UNIT_SIZE, 256UL), SCRATCH_CHUNKS_MAX + 0UL),
	};
	u64 zone_bytes = DIV_ROUND_UP(plan.unit_count, ZONE_UNITS) * sizeof(struct zone);

	plan.members = sizeof(struct heap_header);
	plan.upper = plan.members + KLO_MAX_TASKS * sizeof(struct heap_member);
	plan.reserve = ALIGN_UP(plan.upper + identity->header_size, UNIT_SIZE);
	plan.tasks = ALIGN_UP(plan.reserve + identity->reserve_size, UNIT_SIZE);
	plan.types = plan.tasks + KLO_MAX_TASKS * task_stride(identity->task_size);
	plan.type_space = plan.types + TYPE_ID_LIMIT * sizeof(struct klo_type *);
	plan.scratch = plan.type_space + TYPE_SPACE_SIZE;
	plan.zones = plan.scratch + plan.scratch_chunks * UNIT_SIZE;
	plan.units = ALIGN_UP(plan.zones + zone_bytes, HUGE_PAGE_SIZE);
	plan.size = plan.units + ((u64)plan.unit_count << UNIT_SHIFT);
	return plan;
}

static u64 resource_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? UINT64_MAX : limit.rlim_cur;
}

/* Within a container, the root of the hierarchy is the container's own group. */
static u64 memory_size(void)
{
	int fd = fd_open("/sys/fs/cgroup/memory.max", O_RDONLY);
	u64 size = UINT64_MAX;
	struct sysinfo machine;
	char text[32] = "";

	if (fd >= 0) {
		if (read(fd, text, sizeof(text) - 1) > 0 && isdigit((u8)text[0]))
			size = strtoull(text, NULL, 10);
		close(fd);
	}
	return sysinfo(&machine) ? size : min(size, (u64)machine.totalram * machine.mem_unit);
}

static void choose_cap(struct heap_identity *identity)
{
	u64 room = min(resource_limit(RLIMIT_AS) / 2, resource_limit(RLIMIT_FSIZE));

	identity->cap = min(max(memory_size() / 4 * 3, HEAP_MIN_SIZE), DEFAULT_CAP_MAX);
	while (identity->cap > 8 * HEAP_MIN_SIZE && plan_file(identity).size > room)
		identity->cap -= identity->cap / 8;
	identity->cap &= ~(HEAP_MIN_SIZE - 1);
}

static void adopt_mapping(struct heap *heap, const struct heap_config *config, char *base,
			  const struct file_plan *plan)
{
	*heap = (struct heap){
		.range = { (u64)base, plan->size },
		.upper = base + plan->upper,
		.reserve = base + plan->reserve,
		.tasks = base + plan->tasks,
		.task_stride = task_stride(config->task_size),
		.task_size = config->task_size,
		.slot_limit = &((struct heap_header *)base)->slot_limit,
		.ops = config->ops,
		.header = (struct heap_header *)base,
		.members = (struct heap_member *)(base + plan->members),
		.types = (const struct klo_type **)(base + plan->types),
		.type_space = base + plan->type_space,
		.scratch = base + plan->scratch,
		.zones = (struct zone *)(base + plan->zones),
		.units = base + plan->units,
		.unit_count = plan->unit_count,
		.file_size_limit = resource_limit(RLIMIT_FSIZE),
		.fd = config->fd,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
}

/*
 * At any signal, Linux 6.1 gives back all that the call has reserved. So each interruption halves
 * the pieces that are asked for, until one fits between two signals.
 */
int heap_back(const struct heap *heap, const void *start, size_t size)
{
	off_t offset = (off_t)((u64)start - heap->range.base);
	size_t piece = size;
	NO_CANCELLATION();

	while (size) {
		piece = min(piece, size);
		if (!fallocate(heap->fd, 0, offset, (off_t)piece)) {
			offset += (off_t)piece;
			size -= piece;
		} else if (errno == EINTR) {
			piece = max(piece / 2, (size_t)getpagesize());
		} else {
			return -errno;
		}
	}
	return 0;
}

u64 heap_cap(const struct heap *heap)
{
	return heap->header->identity.cap;
}

u64 heap_extent(const struct heap *heap)
{
	return (u64)unit_start(heap, heap_frontier(heap)) - heap->range.base;
}

static const char *mapping_advice(void)
{
	return errno == EAGAIN ? "; after mlockall(), `ulimit -l` must allow that much" : "";
}

static int fill_header(struct heap *heap, struct heap_identity *identity,
		       const struct file_plan *plan)
{
	struct heap_header *header = heap->header;
	int err = heap_back(heap, header, plan->upper + identity->header_size);

	if (!err)
		err = types_create(heap);
	if (err)
		return refuse(heap->message, err, "cannot reserve memory for a new heap: %s",
			      strerror(-err));
	header->cap_units = identity->cap >> UNIT_SHIFT;
	header->scratch_chunks = plan->scratch_chunks;
	gc_set_trigger(heap, false);
	identity->range = heap->range;
	identity->checksum = identity_checksum(identity);
	header->identity = *identity;
	return 0;
}

int heap_create(struct heap *heap, const struct heap_config *config)
{
	struct heap_identity identity = {
		.magic = HEAP_MAGIC,
		.abi_version = KLO_ABI_VERSION,
		.layout_version = HEAP_LAYOUT_VERSION,
		.cap = ALIGN_UP(config->cap, UNIT_SIZE),
		.header_size = config->header_size,
		.reserve_size = config->reserve_size,
		.task_size = config->task_size,
		.page_size = (u64)getpagesize(),
	};
	struct file_plan plan;
	void *base;
	int err;

	if (!config->cap)
		choose_cap(&identity);
	else if (config->cap < HEAP_MIN_SIZE || config->cap > HEAP_MAX_SIZE)
		return refuse(heap->message, -EINVAL, "a heap's size must be from %lluM to %lluG",
			      HEAP_MIN_SIZE >> 20, HEAP_MAX_SIZE >> 30);
	if (hash_seed_draw(&identity.seed))
		return refuse(heap->message, -errno, "cannot get random bytes for a new heap: %m");
	plan = plan_file(&identity);
	if (plan.size > resource_limit(RLIMIT_FSIZE))
		return refuse(heap->message, -EFBIG,
			      "the heap is a sparse file of %lu MB, which `ulimit -f` forbids",
			      plan.size >> 20);
	if (ftruncate(config->fd, (off_t)plan.units))
		return refuse(heap->message, -errno, "cannot size the heap file: %m");
	base = address_map_new(config, plan.size);
	if (base == MAP_FAILED)
		return refuse(heap->message, -errno,
			      "cannot map the %lu MB of addresses that the heap needs: %m%s",
			      plan.size >> 20, mapping_advice());
	adopt_mapping(heap, config, base, &plan);
	heap->created = true;
	heap->poisons = HAS_ASAN && config->is_anonymous;
	err = fill_header(heap, &identity, &plan);
	if (err)
		heap_close(heap);
	return err;
}

static bool identity_is_sound(const struct heap_identity *identity)
{
	return identity->checksum == identity_checksum(identity) &&
	       identity->cap >= HEAP_MIN_SIZE && identity->cap <= HEAP_MAX_SIZE &&
	       (identity->header_size | identity->reserve_size | identity->task_size) <
		       UPPER_SIZE_MAX &&
	       identity->range.base && !(identity->range.base % UNIT_SIZE) &&
	       identity->range.size == plan_file(identity).size;
}

static int read_identity(int fd, struct heap_identity *identity, char *message)
{
	ssize_t got = pread(fd, identity, sizeof(*identity), 0);
	struct file_plan plan;
	struct stat status;
	u32 frontier = 0;
	u64 size;

	/* The file grows before the frontier does, so its size is read last. */
	if (got < 0 ||
	    pread(fd, &frontier, sizeof(frontier), offsetof(struct heap_header, frontier)) < 0 ||
	    fstat(fd, &status))
		return refuse(message, -errno, "cannot read the file: %m");
	if (got < (ssize_t)sizeof(identity->magic) ||
	    memcmp(identity->magic, HEAP_MAGIC, sizeof(identity->magic)) != 0)
		return refuse(message, -EPROTO, "the file is not a Klosure run");
	if (got < (ssize_t)sizeof(*identity))
		return refuse(message, -EPROTO, "the file is truncated");
	if (identity->layout_version == SAVEABLE_LAYOUT_VERSION)
		return refuse(
			message, -EPROTO,
			"the run is of an older version: run `klosure save` of the version that "
			"CHANGELOG.md names, and then `klosure restore` of this one");
	if (identity->abi_version != KLO_ABI_VERSION ||
	    identity->layout_version != HEAP_LAYOUT_VERSION)
		return refuse(message, -EPROTO, "the run is of version %u.%u, and this is %u.%u",
			      identity->abi_version, identity->layout_version, KLO_ABI_VERSION,
			      HEAP_LAYOUT_VERSION);
	if (!identity_is_sound(identity))
		return refuse(message, -EPROTO, "the file's header is damaged");
	plan = plan_file(identity);
	size = plan.units + ((u64)min(frontier, plan.unit_count) << UNIT_SHIFT);
	if ((u64)status.st_size < size)
		return refuse(message, -EPROTO, "the file is truncated: it has %lu of %lu bytes",
			      (u64)status.st_size, size);
	return 0;
}

int heap_probe(int fd, struct heap_range *range, char *message)
{
	struct heap_identity identity;
	int err = read_identity(fd, &identity, message);

	if (!err)
		*range = identity.range;
	return err;
}

/* These bound every walk over the file. */
static bool limits_are_sound(const struct heap *heap, const struct file_plan *plan)
{
	const struct heap_header *header = heap->header;

	return heap_slot_limit(heap) <= KLO_MAX_TASKS &&
	       load_relaxed(&header->member_limit) <= KLO_MAX_TASKS &&
	       heap_frontier(heap) <= plan->unit_count &&
	       header->cap_units == header->identity.cap >> UNIT_SHIFT &&
	       header->scratch_chunks == plan->scratch_chunks &&
	       load_relaxed(&header->type_count) <= TYPE_ID_LIMIT &&
	       load_relaxed(&header->type_space_used) <= TYPE_SPACE_SIZE;
}

int heap_open(struct heap *heap, const struct heap_config *config)
{
	struct heap_identity identity;
	struct file_plan plan;
	void *base;
	int err = read_identity(config->fd, &identity, heap->message);

	if (err)
		return err;
	if (identity.header_size != config->header_size ||
	    identity.reserve_size != config->reserve_size ||
	    identity.task_size != config->task_size || identity.page_size != (u64)getpagesize())
		return refuse(heap->message, -EPROTO,
			      "the run is of another version: its structures differ in size");
	plan = plan_file(&identity);
	base = address_map_at(config->fd, identity.range.base, plan.size);
	if (base == MAP_FAILED && errno == EEXIST)
		return refuse(
			heap->message, -EADDRINUSE,
			"the run's address range, %#lx to %#lx, is taken in this process: by another run, or by this one through a second copy of the library, if some part links it statically",
			identity.range.base, identity.range.base + plan.size);
	if (base == MAP_FAILED)
		return refuse(heap->message, -errno, "cannot map the run's %lu MB at %#lx: %m%s",
			      plan.size >> 20, identity.range.base, mapping_advice());
	adopt_mapping(heap, config, base, &plan);
	if (!limits_are_sound(heap, &plan))
		err = refuse(heap->message, -EPROTO, "the file's header is damaged");
	else if (!types_are_intact(heap))
		err = refuse(heap->message, -EPROTO, "the file's types are damaged");
	if (err)
		heap_close(heap);
	return err;
}

/* A collection or a disable depth that the file still records is a dead task's, and ends as such. */
int heap_start(struct heap *heap, enum backend_kind kind)
{
	const struct backend_config config = {
		.heap_fd = heap->fd,
		.shared = &heap->header->backend,
		.slots = &heap_task(heap, 0)->backend_slot,
		.slot_stride = heap->task_stride,
		.kind = kind,
		.create = heap->created,
	};
	u64 status = KLO_GC_ANY;
	int err = backend_open(&heap->backend, &config);

	if (err)
		return refuse(heap->message, err, "%s", heap->backend.reason);
	backend_gc_transition(&heap->backend, KLO_GC_SET_INITIALIZED, 0, &status);
	return 0;
}

void heap_expect_members(struct heap *heap)
{
	pthread_mutex_lock(&heap->lock);
	poison_end(heap);
	pthread_mutex_unlock(&heap->lock);
}

void heap_close(struct heap *heap)
{
	poison_end(heap);
	munmap((void *)heap->range.base, heap->range.size);
}

static void map_range(const struct heap *heap, const void *start, size_t size)
{
	const size_t slack = (u64)start % heap->header->identity.page_size;

	madvise((char *)start - slack, size + slack, MADV_POPULATE_WRITE);
}

void heap_map_tables(const struct klo_task *task)
{
	const struct heap *heap = task->heap;
	const struct heap_header *header = heap->header;

	map_range(heap, header,
		  (size_t)((char *)heap->upper - (char *)header) + header->identity.header_size);
	map_range(heap, heap->tasks,
		  min(heap_slot_limit(heap) + SLOTS_MAPPED_AHEAD, (u32)KLO_MAX_TASKS) *
			  heap->task_stride);
	/* Both loads pair with raise_to(). */
	map_range(heap, heap->types, load_acquire(&header->type_count) * sizeof(*heap->types));
	map_range(heap, heap->type_space, load_acquire(&header->type_space_used));
}
