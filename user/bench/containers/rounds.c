// SPDX-License-Identifier: MIT
#include "bench/containers/rounds.h"

#include <stdio.h>
#include <string.h>

struct round this_round;

void rounds_run(struct tally *tally, unsigned int processes, s64 steps,
		void (*work)(unsigned int index))
{
	const s64 each = steps / processes, first = tally->rounds * each;

	this_round = (struct round){ processes, first, first + each,
				     this_round.sum ?: measure_shared(sizeof(s64)) };
	*this_round.sum = 0;
	tally->step_ns[tally->rounds++] = session_race(processes, work) / (double)steps;
	tally->sum += *this_round.sum;
}

void rounds_report(const char *row, const char *who, struct tally *tally, unsigned int calls_a_step)
{
	measure_sort(tally->step_ns, ROUNDS);
	measure_report(row, who, tally->step_ns[ROUNDS / 2] / calls_a_step, "ns");
	fflush(stdout);
}

s64 rounds_measure(const char *row, const char *who, unsigned int processes, s64 steps,
		   unsigned int calls_a_step, void (*work)(unsigned int index))
{
	struct tally tally = { 0 };

	while (tally.rounds < ROUNDS)
		rounds_run(&tally, processes, steps, work);
	rounds_report(row, who, &tally, calls_a_step);
	return tally.sum;
}

void rounds_work_in_script(unsigned int index)
{
	struct klo_value args[] = { klo_int(index), klo_int(this_round.first),
				    klo_int(this_round.first) };
	struct klo_value work = session_lookup("work"), sum;

	/* The first call compiles. */
	must(klo_call(task, work, args, ARRAY_SIZE(args), NULL));
	args[2] = klo_int(this_round.end);
	session_start();
	must(klo_call(task, work, args, ARRAY_SIZE(args), &sum));
	rounds_add(klo_as_int(sum));
}

void rounds_make_work(const char *maker, const struct klo_value *args, size_t count)
{
	struct klo_value function = session_lookup(maker), work;

	must(klo_call(task, function, args, count, &work));
	must(klo_publish(task, "work", work));
	klo_release(task, work);
	klo_release(task, function);
}

bool rounds_wanted(char **argv, const char *row, const char *who)
{
	for (argv++; *argv; argv++)
		if (!strstr(row, *argv) && !strstr(who, *argv))
			return false;
	return true;
}
