// SPDX-License-Identifier: MIT
#include "heap/stall.h"

#include "base/clock.h"
#include "heap/layout.h"

const char *stall_cause_name(u32 cause)
{
	static const char *const names[STALL_CAUSES] = {
		[STALL_NONE] = "none",
		[STALL_PAUSE] = "pause",
		[STALL_COLLECTING] = "collecting",
		[STALL_THROTTLE] = "outrunning the collector",
		[STALL_FULL_HEAP] = "full heap",
		[STALL_FREEING] = "freeing",
		[STALL_BACKING] = "backing memory",
		[STALL_RETURNING] = "returning memory",
		[STALL_RECOVERY] = "recovery",
		[STALL_COMPILING] = "compiling",
		[STALL_THREAD] = "starting a thread",
	};

	return names[cause < STALL_CAUSES ? cause : STALL_NONE];
}

struct stall stall_begin(struct klo_task *task, enum stall_cause cause)
{
	if (task->stalls.are_ignored)
		return (struct stall){ 0 };
	if (!task->stalls.depth++)
		task->stalls.blamed_ns = 0;
	return (struct stall){ task, monotonic_ns(), cause };
}

/* These are only statistics, so nothing is ordered. */
static void record(struct klo_task *task, enum stall_cause cause, u64 ns)
{
	struct stall_totals *totals = &task->heap->header->stalls[cause];
	u64 longest = load_relaxed(&totals->longest);

	fetch_add(&totals->count, 1, RELAXED);
	fetch_add(&totals->ns, ns, RELAXED);
	while (longest < ns && !try_cmpxchg(&totals->longest, &longest, ns, RELAXED))
		;
	if (ns > task->stalls.longest) {
		store_relaxed(&task->stalls.longest, ns);
		store_relaxed(&task->stalls.longest_cause, cause);
	}
}

void stall_end(const struct stall *stall)
{
	struct task_stalls *stalls;
	u64 ns;

	if (!stall->task)
		return;
	stalls = &stall->task->stalls;
	ns = monotonic_ns() - stall->start;
	if (ns >= 2 * stalls->blamed_ns) {
		stalls->blame = stall->cause;
		stalls->blamed_ns = ns;
	}
	if (!--stalls->depth)
		record(stall->task, stalls->blame, ns);
}
