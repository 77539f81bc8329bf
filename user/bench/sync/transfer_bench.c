// SPDX-License-Identifier: MIT
/* Moving an amount between two cells: in a logged block, and under two mutexes with no undo. */
#include <err.h>

#include "bench/sync/members.h"
#include "run/run.h"

#define MOVES 5000000
#define ROUNDS 5

static __always_inline int add(struct klo_task *task, struct klo_cell *cell, u64 amount)
{
	const int err = undo_word(task, cell, &cell->value);

	if (likely(!err))
		cell->value += amount;
	return err;
}

static noinline void move_in_blocks(struct klo_task *task, struct klo_cell *from,
				    struct klo_cell *to)
{
	for (int i = 0; i < MOVES; i++) {
		if (unlikely(block_begin_two(task, from, to) || add(task, from, -1) ||
			     add(task, to, 1)))
			errx(1, "%s", task->error.message);
		block_commit(task);
	}
}

static noinline void move_under_mutexes(struct guarded *from, struct guarded *to)
{
	for (int i = 0; i < MOVES; i++) {
		pthread_mutex_lock(&from->mutex);
		pthread_mutex_lock(&to->mutex);
		from->value--;
		to->value++;
		pthread_mutex_unlock(&to->mutex);
		pthread_mutex_unlock(&from->mutex);
	}
}

static void report(const char *who, double *ns)
{
	measure_sort(ns, ROUNDS);
	measure_report("transfer between two cells", who,
		       measure_percentile(ns, ROUNDS, 0.5) / MOVES, "ns");
}

int main(void)
{
	struct klo_task *task = members_open();
	struct klo_cell *from = members_cell(task), *to = members_cell(task);
	struct guarded *peer_from = guarded_new(), *peer_to = guarded_new();
	double ours[ROUNDS], theirs[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		u64 start = measure_now_ns();

		move_in_blocks(task, from, to);
		ours[round] = (double)(measure_now_ns() - start);
		start = measure_now_ns();
		move_under_mutexes(peer_from, peer_to);
		theirs[round] = (double)(measure_now_ns() - start);
	}
	if (to->value != peer_to->value || from->value != peer_from->value)
		errx(1, "the two disagree");
	report("klosure", ours);
	report("two robust mutexes", theirs);
	task_detach(task);
}
