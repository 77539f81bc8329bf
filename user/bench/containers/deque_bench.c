// SPDX-License-Identifier: MIT
/* Processes push at one end of a shared deque and pop at the other. The figure is for one call. */
#include <err.h>
#include <stdio.h>

#include "bench/containers/interprocess.h"
#include "bench/containers/rounds.h"

#define STEPS 1000000
#define BOOST_BYTES (64 << 20)

static const char script[] = "fn make_queue(length: int) -> fn(int, int, int) -> int {\n"
			     "    var queue: deque<int> = deque();\n"
			     "    for n in 0..length { queue.push(n); }\n"
			     "    |index, first, end| {\n"
			     "        var sum = 0;\n"
			     "        for step in first..end {\n"
			     "            queue.push(step);\n"
			     "            sum += queue.pop_front()!;\n"
			     "        }\n"
			     "        sum\n"
			     "    }\n"
			     "}\n";

static void prepare_script(s64 length)
{
	const struct klo_value argument = klo_int(length);

	rounds_make_work("make_queue", &argument, 1);
}

static void prepare_c(s64 length)
{
	struct klo_value queue;

	must(klo_container_new(task, klo_type_from(task, "cell<deque<int>>"), 0, &queue));
	must(klo_publish(task, "work", queue));
	for (s64 n = 0; n < length; n++)
		must(klo_push(task, &queue, klo_int(n)));
	klo_release(task, queue);
}

static void work_from_c(unsigned int index)
{
	struct klo_value queue = session_lookup("work"), value;
	s64 sum = 0;

	(void)index;
	session_start();
	for (s64 step = this_round.first; step < this_round.end; step++) {
		must(klo_push(task, &queue, klo_int(step)));
		must(klo_pop_front(task, &queue, &value));
		sum += klo_as_int(value);
	}
	rounds_add(sum);
}

static void prepare_boost(s64 length)
{
	pthread_mutex_t *mutex = measure_shared(sizeof(*mutex));

	session_mutex_init(mutex, true);
	boost_reset(measure_shared(BOOST_BYTES), BOOST_BYTES, mutex);
	for (s64 n = 0; n < length; n++)
		boost_deque_push(n);
}

static void work_in_boost(unsigned int index)
{
	s64 sum = 0;

	(void)index;
	session_start();
	for (s64 step = this_round.first; step < this_round.end; step++) {
		boost_deque_push(step);
		sum += boost_deque_pop_front();
	}
	rounds_add(sum);
}

static const struct contender {
	const char *who;
	void (*prepare)(s64 length);
	void (*work)(unsigned int index);
} contenders[] = {
	{ "klosure (script)", prepare_script, rounds_work_in_script },
	{ "klosure (C)", prepare_c, work_from_c },
	{ "Boost.Interprocess deque", prepare_boost, work_in_boost },
};

static void measure_row(char **argv, const char *size, s64 length, unsigned int processes)
{
	char row[128];
	s64 agreed = 0;

	snprintf(row, sizeof(row), "deque push or pop, %s elements, %s", size,
		 processes == 1 ? "1 process" : "2 processes");
	for (const struct contender *c = contenders; c < contenders + ARRAY_SIZE(contenders); c++) {
		s64 sum;

		if (!rounds_wanted(argv, row, c->who))
			continue;
		c->prepare(length);
		sum = rounds_measure(row, c->who, processes, STEPS, 2, c->work);
		if (processes == 1 && agreed && sum != agreed)
			errx(1, "%s popped other values", c->who);
		agreed = sum;
	}
}

int main(int argc, char **argv)
{
	(void)argc;
	session_open();
	session_publish_function(script, "make_queue");
	for (unsigned int processes = 1; processes <= 2; processes++) {
		measure_row(argv, "1,000", 1000, processes);
		measure_row(argv, "1,000,000", 1000000, processes);
	}
	klo_detach(task);
	return 0;
}
