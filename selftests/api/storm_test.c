// SPDX-License-Identifier: MIT
/*
 * Writers in C move amounts between a cell and a map while a collector runs and they are killed.
 * They log their stores while parked, so pauses read their logs as they change.
 */
#include "api/host.h"
#include "lib/stepper.h"

#include "kselftest_harness.h"

#define KEYS 300

HOST_FIXTURE(storm)

static void move_amounts(unsigned int seed)
{
	struct klo_value cells[] = { found("bank"), found("accounts") }, balance;

	for (;;) {
		int choice = rand_r(&seed);
		char key[16];

		snprintf(key, sizeof(key), "%d", choice % KEYS);
		must(klo_begin(task, cells, 2, KLO_FOREVER));
		must(klo_cell_add(task, cells[0], 1, NULL));
		must(klo_add(task, &cells[1], klo_str(key), -1, NULL));
		if (choice / KEYS % 4 == 0) {
			must(klo_delete(task, &cells[1], klo_str(key), &balance));
			must(klo_cell_add(task, cells[0], klo_as_int(balance), NULL));
		}
		must(choice / KEYS % 7 ? klo_commit(task) : klo_rollback(task));
	}
}

static pid_t start_writer(unsigned int seed)
{
	pid_t writer = fork_member();

	if (!writer)
		move_amounts(seed);
	return writer;
}

static int64_t audit(const struct klo_value cells[2])
{
	struct klo_value keys, key;
	int64_t total;

	must(klo_begin(task, cells, 2, KLO_FOREVER));
	total = int_in(cells[0]);
	must(klo_keys(task, cells[1], &keys));
	while (!klo_pop(task, &keys, &key)) {
		total += int_at(cells[1], key);
		must(klo_release(task, key));
	}
	must(klo_commit(task));
	must(klo_release(task, keys));
	return total;
}

TEST_F_TIMEOUT(storm, the_total_holds, 3600)
{
	const struct klo_value cells[] = {
		published("bank", new_cell("cell<int>", klo_int(0))),
		published("accounts", new_map("cell<map<str, int>>")),
	};
	pid_t writers[] = { start_writer(0), start_writer(1) };

	for (unsigned int round = 0; round < (test_is_full() ? 20000 : 100); round++) {
		int64_t before = int_in(cells[0]);

		ASSERT_TRUE(eventually(int_in(cells[0]) != before));
		/* A writer that is off its CPU for long may make it give up, which is no fault. */
		klo_collect(task);
		kill(writers[round % 2], SIGKILL);
		ASSERT_EQ(128 + SIGKILL, child_status(writers[round % 2]));
		writers[round % 2] = start_writer(test_seed() + round);
		ASSERT_EQ(0, audit(cells));
	}
	child_kill(writers[0]);
	child_kill(writers[1]);
}

TEST_HARNESS_MAIN
