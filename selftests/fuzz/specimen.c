// SPDX-License-Identifier: MIT
#include <klosure.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz/specimen.h"
#include "fuzz/fuzz.h"
#include "heap/layout.h"
#include "run/layout.h"

#define LINE 64

static const char program[] =
	"struct Order { id: int, note: str, price: decimal, next: Order? }\n"
	"enum Tree { Leaf, Node(Tree, [float], Tree) }\n"
	"var count = 0;\n"
	"var book: map<str, [Order]> = map();\n"
	"let orders: chan<Order> = chan(4);\n"
	"let idle: chan<int> = chan(0);\n"
	"let order = Order { id: 1, note: to_str(pid() * 0), price: 1.5d, next: null };\n"
	"book[order.note] = [order, Order { next: order, ..order }];\n"
	"orders.send(order);\n"
	"publish(\"orders\", orders);\n"
	"publish(\"tree\", Tree::Node(Tree::Leaf, [1.0], Tree::Leaf));\n"
	"publish(\"large\", [0; 10000]);\n"
	"publish(\"number\", 7);\n"
	"publish(\"next\", || { count += book.len(); count });\n"
	"if args().len() > 0 {\n"
	"    let holding: chan<int> = chan(1);\n"
	"    spawn(|| { idle.recv(); });\n"
	"    spawn(|| { holding.recv(); sleep_ms(20); loop { count += 0; } });\n"
	"    submit(|| count);\n"
	"    holding.send(0);\n"
	"    lock count { count += 1; book.remove(\"0\"); sleep_ms(1000000); }\n"
	"}\n";

static void run_program(const char *name, bool stays)
{
	struct klo_options options = { .name = name,
				       .heap_size = 8 << 20,
				       .backend = KLO_BACKEND_FUTEX };
	struct klo_module *module;
	struct klo_script *script;
	struct klo_task *task;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	REQUIRE(!klo_compile("specimen.klo", program, strlen(program), &script));
	REQUIRE(!klo_open(&options, &task));
	klo_set_args(task, stays, (char *[]){ "stay" });
	REQUIRE(!klo_load(task, script, &module) && !klo_main(task, module));
	klo_module_release(task, module);
	klo_detach(task);
	_exit(0);
}

static bool has_lock_waiter(const char *name)
{
	struct klo_stats *stats;
	bool found;

	if (klo_stat_named(name, &stats))
		return false;
	found = stats->lock_count && stats->locks[0].waiter_count;
	klo_stats_free(stats);
	return found;
}

static void make_run(const char *name, bool crashed)
{
	pid_t child = fork();
	int status;

	REQUIRE(child >= 0);
	if (!child)
		run_program(name, crashed);
	while (crashed && !has_lock_waiter(name)) {
		REQUIRE(!waitpid(child, &status, WNOHANG));
		usleep(1000);
	}
	REQUIRE(!crashed || !kill(child, SIGKILL));
	REQUIRE(waitpid(child, &status, 0) == child && (crashed || !status));
}

#define for_each_extent(extent, specimen)                           \
	for (const struct heap_range *extent = (specimen)->extents; \
	     extent < (specimen)->extents + (specimen)->extent_count; extent++)

static void find_extents(struct specimen *specimen)
{
	for (off_t start, end = 0; (start = lseek(specimen->fd, end, SEEK_DATA)) >= 0;) {
		end = lseek(specimen->fd, start, SEEK_HOLE);
		specimen->extents = reallocarray(specimen->extents, specimen->extent_count + 1,
						 sizeof(*specimen->extents));
		REQUIRE(specimen->extents);
		specimen->extents[specimen->extent_count++] =
			(struct heap_range){ start, end - start };
	}
}

/* A line of zeros is taken to be unused. */
static bool is_in_use(const struct specimen *specimen, u64 offset)
{
	static const char zeros[LINE];

	return memcmp(specimen->good + offset / LINE * LINE, zeros, LINE) != 0;
}

static void add_part(struct specimen *specimen, const struct heap *heap, enum part_kind kind,
		     const void *start, const void *end)
{
	u64 from = (u64)start - heap->range.base, to = (u64)end - heap->range.base;
	struct part part = { .kind = kind };

	for_each_extent(extent, specimen)
	{
		for (u64 at = max(from, extent->base); at < min(to, extent->base + extent->size);
		     at += sizeof(u64)) {
			if (!is_in_use(specimen, at))
				continue;
			part.offsets = reallocarray(part.offsets, part.count + 1, sizeof(u32));
			REQUIRE(part.offsets);
			part.offsets[part.count++] = at;
		}
	}
	REQUIRE(specimen->part_count + 1 < SPECIMEN_PARTS_MAX);
	if (part.count)
		specimen->parts[specimen->part_count++] = part;
}

/* Each unit is a part, so that small objects are hit as often as large ones. */
static void find_parts(struct specimen *specimen, const struct heap *heap)
{
	const struct heap_header *header = heap->header;

	add_part(specimen, heap, PART_IDENTITY, header, &header->backend);
	add_part(specimen, heap, PART_BOOKKEEPING, &header->backend, header->type_buckets);
	add_part(specimen, heap, PART_BOOKKEEPING, header->type_buckets, heap->upper);
	add_part(specimen, heap, PART_BOOKKEEPING, heap->upper, heap->reserve);
	add_part(specimen, heap, PART_BOOKKEEPING, heap->reserve, heap->tasks);
	for (u32 slot = 0; slot < heap_slot_limit(heap); slot++)
		add_part(specimen, heap, PART_BOOKKEEPING, heap_task(heap, slot),
			 heap_task(heap, slot + 1));
	add_part(specimen, heap, PART_TYPES, heap->types, heap->type_space);
	add_part(specimen, heap, PART_TYPES, heap->type_space, heap->scratch);
	add_part(specimen, heap, PART_OBJECTS, heap->zones, heap->units);
	for (u32 unit = 0; unit < heap_frontier(heap); unit++)
		add_part(specimen, heap, PART_OBJECTS, unit_start(heap, unit),
			 unit_start(heap, unit + 1));
}

char *specimen_buffer(const struct specimen *specimen)
{
	char *buffer = mmap(NULL, specimen->size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	REQUIRE(buffer != MAP_FAILED);
	return buffer;
}

void specimen_make(struct specimen *specimen, const char *name, bool crashed)
{
	struct klo_run *run;

	make_run(name, crashed);
	REQUIRE(!run_observe(name, &run));
	*specimen = (struct specimen){ .name = name,
				       .fd = dup(run->fd),
				       .size = heap_extent(&run->heap) };
	specimen->bytes =
		mmap(NULL, specimen->size, PROT_READ | PROT_WRITE, MAP_SHARED, specimen->fd, 0);
	REQUIRE(specimen->bytes != MAP_FAILED);
	specimen->good = specimen_buffer(specimen);
	find_extents(specimen);
	specimen_save(specimen, specimen->good);
	find_parts(specimen, &run->heap);
	run_close(run);
}

static void copy_extents(const struct specimen *specimen, char *to, const char *from)
{
	for_each_extent(extent, specimen)
		memcpy(to + extent->base, from + extent->base, extent->size);
}

void specimen_restore(const struct specimen *specimen)
{
	REQUIRE(!ftruncate(specimen->fd, (off_t)specimen->size));
	copy_extents(specimen, specimen->bytes, specimen->good);
}

void specimen_save(const struct specimen *specimen, char *copy)
{
	copy_extents(specimen, copy, specimen->bytes);
}

bool specimen_equals(const struct specimen *specimen, const char *copy)
{
	for_each_extent(extent, specimen)
	{
		if (memcmp(copy + extent->base, specimen->bytes + extent->base, extent->size) != 0)
			return false;
	}
	return true;
}
