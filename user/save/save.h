/* SPDX-License-Identifier: MIT */
/* Saved runs: all that a run's names reach, as a file that outlives the heap's layout. */
#ifndef KLO_SAVE_SAVE_H
#define KLO_SAVE_SAVE_H

#include <klosure.h>

#include "run/run.h"

/* By a running task that holds no lock. An earlier file at @path is replaced only on success. */
int save_run(struct klo_task *task, const char *path, const struct klo_save_options *options);

/* Creates a run from the file, as run_open() would an empty one. See run_message(). */
int restore_run(const char *path, const struct run_options *options,
		const struct klo_restore_options *how, struct klo_task **task);

#endif
