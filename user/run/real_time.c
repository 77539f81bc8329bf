// SPDX-License-Identifier: MIT
/* Making a task real-time: all that it would otherwise meet on its path is done now. */
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heap/attendant.h"
#include "run/layout.h"
#include "sync/block.h"

/* A program's own zeroed data may be huge, and is left to its mlockall(). */
#define WRITABLE_MAX (1UL << 20)

static int map_segments(struct dl_phdr_info *object, size_t size, void *page_size)
{
	(void)size;
	for (const ElfW(Phdr) *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
		const u64 start = object->dlpi_addr + segment->p_vaddr;
		const u64 slack = start % (u64)page_size;

		if (segment->p_type == PT_LOAD &&
		    (!(segment->p_flags & PF_W) || segment->p_memsz <= WRITABLE_MAX))
			madvise((void *)(start - slack), segment->p_memsz + slack,
				MADV_POPULATE_READ);
	}
	return 0;
}

/* Its attendant may go before it has forgotten what the last pause freed. */
void task_end_real_time(struct klo_task *task)
{
	attendant_dismiss(task);
	code_forget_freed(task);
}

int task_set_real_time(struct klo_task *task, bool is_real_time)
{
	int err;

	if (!is_real_time) {
		task_end_real_time(task);
		return 0;
	}
	if (task_is_real_time(task))
		return 0;
	err = block_forbid(task, "become a real-time task") ?: stack_prefault(task);
	if (err)
		return err;
	dl_iterate_phdr(map_segments, (void *)sysconf(_SC_PAGESIZE));
	return attendant_hire(task);
}
