// SPDX-License-Identifier: MIT
/* Reading one shared int that nobody changes. The figure counts all processes together. */
#include <err.h>

#include "base/atomic.h"
#include "bench/containers/rounds.h"

#define STEPS 20000000

static const char script[] = "fn reader() -> fn(int, int, int) -> int {\n"
			     "    shared var level = 1;\n"
			     "    |process, first, end| {\n"
			     "        var sum = 0;\n"
			     "        for _ in first..end { sum += level; }\n"
			     "        sum\n"
			     "    }\n"
			     "}\n";

static struct seqlock {
	u64 sequence;
	s64 value;
} * seqlock;

static void read_in_c(unsigned int index __attribute__((__unused__)))
{
	const struct klo_value cell = session_lookup("level");
	struct klo_task *own = task;
	s64 sum = 0;

	session_start();
	for (s64 left = this_round.end - this_round.first; left; left--) {
		struct klo_value value;

		must(klo_cell_get(own, cell, &value));
		sum += klo_as_int(value);
	}
	rounds_add(sum);
}

static void read_seqlock(unsigned int index __attribute__((__unused__)))
{
	const struct seqlock *lock = seqlock;
	s64 sum = 0;

	session_start();
	for (s64 left = this_round.end - this_round.first; left; left--) {
		u64 sequence;
		s64 value;

		do {
			sequence = load_acquire(&lock->sequence);
			value = load_relaxed(&lock->value);
			fence(ACQUIRE);
		} while (sequence % 2 || sequence != load_relaxed(&lock->sequence));
		sum += value;
	}
	rounds_add(sum);
}

int main(void)
{
	session_open();
	session_publish_function(script, "reader");
	rounds_make_work("reader", NULL, 0);
	seqlock = measure_shared(sizeof(*seqlock));
	seqlock->value = 1;
	for (unsigned int count = 1; count <= 2; count++) {
		const char *row =
			count == 1 ? "read a scalar, 1 process" : "read a scalar, 2 processes";
		const s64 sum = rounds_measure(row, "klosure (script)", count, STEPS, 1,
					       rounds_work_in_script);

		if (rounds_measure(row, "klosure (C)", count, STEPS, 1, read_in_c) != sum ||
		    rounds_measure(row, "seqlock", count, STEPS, 1, read_seqlock) != sum)
			errx(1, "%s: the sums differ", row);
	}
	klo_detach(task);
	return 0;
}
