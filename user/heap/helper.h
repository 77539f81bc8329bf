/* SPDX-License-Identifier: MIT */
/*
 * The helper: a thread in each process that needs one, for the work that grows with the heap. It
 * collects, frees large shared values, backs memory ahead of a growing heap and gives idle memory
 * back. It is a task only while it works, and ends when it has long had nothing to do.
 *
 * A call tells it only to look. What is to be done is always read from the heap, so a helper that
 * is killed or stopped leaves its work to the next one that is called, in any process.
 */
#ifndef KLO_HEAP_HELPER_H
#define KLO_HEAP_HELPER_H

#include "heap/heap.h"

/* Never waits or collects. Returns false if there can be no helper, or if @task is one. */
bool helper_call(struct klo_task *task);

/* For a task that may have little else to do: calls it if a death has left something to collect. */
void helper_call_after_death(struct klo_task *task);

/*
 * The thread attaches, calls helper_work(), detaches, and repeats that for as long as helper_wait()
 * says so. The first gives the second the time after which it must look again uncalled, or 0.
 */
u64 helper_work(struct klo_task *task);
bool helper_wait(struct heap *heap, u64 again_ns);

/* The process is leaving. Its helper ends after the work that it has begun. */
void helper_stop(struct heap *heap);

#endif
