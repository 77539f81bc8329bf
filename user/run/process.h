/* SPDX-License-Identifier: MIT */
/*
 * The runs that this process has mapped or has inherited. Private to user/run.
 *
 * A run is mapped and listed in one step under the list's lock, and unlisted and unmapped in
 * another. So a thread never finds the range of a run taken by a mapping that it cannot see, and no
 * forked child inherits a part of a run unawares.
 */
#ifndef KLO_RUN_PROCESS_H
#define KLO_RUN_PROCESS_H

#include "run/layout.h"

void runs_lock(void);
void runs_unlock(void);

/* These four need the lock. */

void runs_add(struct klo_run *run);
void runs_remove(struct klo_run *run);

/*
 * The process's own membership of the run in the file @id, or NULL. If another thread is opening or
 * closing it, this waits for that. The run is counted in its threads until thread_end().
 */
struct klo_run *runs_share(struct file_id id);

/* The parent's membership of the run in the file @id, if its mapping is still there; or NULL. */
struct klo_run *runs_find_inherited(struct file_id id);

/* The run's first task has attached, so that runs_share() may give it out. */
void runs_offer(struct klo_run *run);

bool task_is_inherited(const struct klo_task *task);

#endif
