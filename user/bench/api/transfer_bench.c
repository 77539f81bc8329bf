// SPDX-License-Identifier: MIT
/* One process moves an amount between two shared counters. Only Klosure could undo half of it. */
#include <err.h>

#include "bench/api/session.h"

#define TRANSFERS 4000000
#define ROUNDS 5

static const char script[] =
	"fn make_mover() -> fn(int) -> int {\n"
	"    var from = 0;\n"
	"    var to = 0;\n"
	"    |times| { for i in 0..times { lock from, to { from -= 1; to += 1; } } to }\n"
	"}\n";

static struct account {
	pthread_mutex_t mutex;
	s64 balance;
} __cacheline_aligned *accounts;
static struct klo_value mover, cells[2];

/* Each gives the second counter. */
static s64 move_from_script(void)
{
	struct klo_value times = klo_int(TRANSFERS), total;

	must(klo_call(task, mover, &times, 1, &total));
	return klo_as_int(total);
}

static s64 move_from_c(void)
{
	s64 total = 0;

	for (int i = 0; i < TRANSFERS; i++) {
		must(klo_begin(task, cells, 2, KLO_FOREVER));
		must(klo_cell_add(task, cells[0], -1, NULL));
		must(klo_cell_add(task, cells[1], 1, &total));
		must(klo_commit(task));
	}
	return total;
}

static s64 move_under_mutexes(void)
{
	for (int i = 0; i < TRANSFERS; i++) {
		pthread_mutex_lock(&accounts[0].mutex);
		pthread_mutex_lock(&accounts[1].mutex);
		accounts[0].balance--;
		accounts[1].balance++;
		pthread_mutex_unlock(&accounts[1].mutex);
		pthread_mutex_unlock(&accounts[0].mutex);
	}
	return accounts[1].balance;
}

static void measure(const char *who, s64 (*move)(void))
{
	double samples[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		u64 start = measure_now_ns();

		if (move() != (round + 1) * TRANSFERS)
			errx(1, "%s: wrong total", who);
		samples[round] = (double)(measure_now_ns() - start) / TRANSFERS;
	}
	measure_sort(samples, ROUNDS);
	measure_report("logged transfer between two cells", who, samples[ROUNDS / 2], "ns");
}

int main(void)
{
	session_open();
	session_publish_function(script, "make_mover");
	must(klo_call(task, session_lookup("make_mover"), NULL, 0, &mover));
	/* Cells that never left their task would need no atomic instruction. */
	must(klo_publish(task, "mover", mover));
	accounts = measure_shared(2 * sizeof(*accounts));
	for (int i = 0; i < 2; i++) {
		must(klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0), &cells[i]));
		session_mutex_init(&accounts[i].mutex, true);
	}
	measure("klosure (script)", move_from_script);
	measure("klosure (C)", move_from_c);
	measure("two robust mutexes", move_under_mutexes);
	klo_detach(task);
	return 0;
}
