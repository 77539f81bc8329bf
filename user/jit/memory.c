// SPDX-License-Identifier: MIT
/*
 * Code memory: one private reservation, so that calls between units are direct. A unit has whole
 * pages to itself. They are writable until it is sealed and executable afterwards, so a page that a
 * thread may be running is never touched.
 */
#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jit/unit.h"
#include "run/code.h"

static_assert(CODE_TABLE_BYTES == CODE_TABLE_SIZE * sizeof(u32), "an entry for each code");

#define CACHE_LINE 64
#define RESERVATION (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

#if defined(__aarch64__)
#define PROT_GUARDED PROT_BTI

static void clean_caches(const struct jit_unit *unit)
{
	__builtin___clear_cache((char *)unit->code, (char *)unit->code + unit->size);
}

/* Another core may have fetched ahead from these addresses, even after the caches are cleaned. */
static int prepare_other_cores(void)
{
	return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
}

static int serialize_other_cores(void)
{
	return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
}
#else
#define PROT_GUARDED 0

static void clean_caches(const struct jit_unit *unit)
{
	(void)unit;
}

/*
 * No core can have fetched from a page while it was not executable, and the unmapping of a freed
 * unit interrupts every core that ran it.
 */
static int prepare_other_cores(void)
{
	return 0;
}

static int serialize_other_cores(void)
{
	return 0;
}
#endif

static int fail_errno(struct klo_task *task, const char *what)
{
	enum error_code code = errno == ENOMEM ? ERROR_OUT_OF_MEMORY : ERROR_UNSUPPORTED;

	return task_fail(task, code, "%s: %s", what, strerror(errno));
}

static size_t tables_size(const struct jit *jit)
{
	return ALIGN_UP(jit->page_count * sizeof(*jit->page_units), jit->page_size) +
	       (size_t)CLOSURE_CALLS * CODE_TABLE_BYTES;
}

static size_t code_size(const struct jit *jit)
{
	return (size_t)jit->page_count * jit->page_size;
}

/* Under a limit on address space, most of it is left for the heap and the stacks. */
static size_t affordable_span(const struct target *target)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_AS, &limit))
		return target->code_span;
	return min(target->code_span, (size_t)limit.rlim_cur / 16);
}

int code_memory_open(struct klo_task *task, struct jit *jit)
{
	u8 *memory;

	if (prepare_other_cores())
		return fail_errno(task, "machine code needs a core-serialising membarrier");
	jit->page_size = sysconf(_SC_PAGESIZE);
	jit->page_count = affordable_span(jit->target) / jit->page_size;
	memory = mmap(NULL, tables_size(jit) + code_size(jit), PROT_NONE, RESERVATION, -1, 0);
	if (memory == MAP_FAILED)
		return fail_errno(task, "cannot reserve addresses for machine code");
	jit->page_units = (struct jit_unit **)memory;
	jit->code = memory + tables_size(jit);
	for (size_t call = 0; call < CLOSURE_CALLS; call++)
		jit->code_tables[call] = (u32 *)(jit->code - (call + 1) * CODE_TABLE_BYTES);
	if (mprotect(memory, tables_size(jit), PROT_READ | PROT_WRITE)) {
		int err = fail_errno(task, "cannot map the code table");

		code_memory_close(jit);
		return err;
	}
	/* A few entries are touched, and each must not cost a huge page. */
	madvise(memory, tables_size(jit), MADV_NOHUGEPAGE);
	/* A forked child is no member of the run, and makes its own code if it joins. */
	madvise(memory, tables_size(jit) + code_size(jit), MADV_DONTFORK);
	return 0;
}

void code_memory_close(struct jit *jit)
{
	munmap(jit->page_units, tables_size(jit) + code_size(jit));
}

static void set_pages(struct jit *jit, const struct jit_unit *unit, struct jit_unit *owner)
{
	for (u32 i = 0; i < unit->page_count; i++)
		jit->page_units[unit->first_page + i] = owner;
}

static bool claim_pages(struct jit *jit, struct jit_unit *unit)
{
	u32 run = 0, page;

	pthread_mutex_lock(&jit->lock);
	while (jit->first_free < jit->page_count && jit->page_units[jit->first_free])
		jit->first_free++;
	for (page = jit->first_free; page < jit->page_count && run < unit->page_count; page++)
		run = jit->page_units[page] ? 0 : run + 1;
	if (run == unit->page_count) {
		unit->first_page = page - run;
		jit->page_limit = max(jit->page_limit, page);
		set_pages(jit, unit, unit);
	}
	pthread_mutex_unlock(&jit->lock);
	return run == unit->page_count;
}

static u8 *first_byte(const struct jit *jit, const struct jit_unit *unit)
{
	return jit->code + (size_t)unit->first_page * jit->page_size;
}

static size_t mapped_size(const struct jit *jit, const struct jit_unit *unit)
{
	return (size_t)unit->page_count * jit->page_size;
}

int code_memory_take(struct klo_task *task, struct jit *jit, struct jit_unit *unit)
{
	u32 spare_lines;

	unit->page_count = DIV_ROUND_UP(max(unit->size, 1U), jit->page_size);
	if (!claim_pages(jit, unit))
		return task_fail(task, ERROR_LIMIT, "a process has at most %zu MB of machine code",
				 code_size(jit) >> 20);
	if (mprotect(first_byte(jit, unit), mapped_size(jit, unit), PROT_READ | PROT_WRITE)) {
		int err = fail_errno(task, "cannot map memory for machine code");

		code_memory_give_back(jit, unit);
		return err;
	}
	/* Were all small units to start their pages, they would all compete for the same cache sets. */
	spare_lines = (mapped_size(jit, unit) - unit->size) / CACHE_LINE;
	unit->code = first_byte(jit, unit) + unit->first_page * 11 % (spare_lines + 1) * CACHE_LINE;
	return 0;
}

int code_memory_seal(struct klo_task *task, const struct jit *jit, const struct jit_unit *unit)
{
	bool guarded = jit->target->guards_branches && jit->target == jit_host();

	clean_caches(unit);
	if (mprotect(first_byte(jit, unit), mapped_size(jit, unit),
		     PROT_READ | PROT_EXEC | (guarded ? PROT_GUARDED : 0)))
		return fail_errno(task, "executable memory is denied");
	if (serialize_other_cores())
		return fail_errno(task, "machine code needs a core-serialising membarrier");
	return 0;
}

void code_memory_give_back(struct jit *jit, const struct jit_unit *unit)
{
	/* At the kernel's limit on mappings the second call fails, and the pages stay as zeros. */
	madvise(first_byte(jit, unit), mapped_size(jit, unit), MADV_DONTNEED);
	mprotect(first_byte(jit, unit), mapped_size(jit, unit), PROT_NONE);
	pthread_mutex_lock(&jit->lock);
	set_pages(jit, unit, NULL);
	jit->first_free = min(jit->first_free, unit->first_page);
	pthread_mutex_unlock(&jit->lock);
}
