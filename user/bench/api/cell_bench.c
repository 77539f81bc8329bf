// SPDX-License-Identifier: MIT
/* Processes add to one shared counter. The figure is the time for one update, over all of them. */
#include <err.h>

#include "bench/api/session.h"

#define UPDATES 8000000
#define ROUNDS 5

static const char script[] = "fn make_counter() -> fn(int) -> int {\n"
			     "    var n = 0;\n"
			     "    |times| { for i in 0..times { n += 1; } n }\n"
			     "}\n";

static struct counter {
	pthread_mutex_t mutex;
	s64 value;
} * robust, *plain, *bare;
static s64 share;

static void add_from_script(unsigned int index __attribute__((unused)))
{
	struct klo_value add = session_lookup("add"), none = klo_int(0), times = klo_int(share);

	must(klo_call(task, add, &none, 1, NULL));
	session_start();
	must(klo_call(task, add, &times, 1, NULL));
}

static void add_from_c(unsigned int index __attribute__((unused)))
{
	struct klo_value cell = session_lookup("cell");
	struct klo_task *own = task;

	session_start();
	for (s64 left = share; left; left--)
		must(klo_cell_add(own, cell, 1, NULL));
}

static void add_under_mutex(struct counter *counter)
{
	session_start();
	for (s64 left = share; left; left--) {
		pthread_mutex_lock(&counter->mutex);
		counter->value++;
		pthread_mutex_unlock(&counter->mutex);
	}
}

static void add_under_robust_mutex(unsigned int index __attribute__((unused)))
{
	add_under_mutex(robust);
}

static void add_under_plain_mutex(unsigned int index __attribute__((unused)))
{
	add_under_mutex(plain);
}

static void add_atomically(unsigned int index __attribute__((unused)))
{
	session_start();
	for (s64 left = share; left; left--)
		__atomic_fetch_add(&bare->value, 1, __ATOMIC_RELAXED);
}

static const struct contender {
	const char *who;
	void (*work)(unsigned int index);
} contenders[] = {
	{ "klosure (script)", add_from_script },    { "klosure (C)", add_from_c },
	{ "robust mutex", add_under_robust_mutex }, { "plain mutex", add_under_plain_mutex },
	{ "bare atomic", add_atomically },
};

/* The contenders take turns in each round, so that a slow spell hits them alike. */
static void measure(unsigned int writers)
{
	double samples[ARRAY_SIZE(contenders)][ROUNDS];
	char row[64];

	share = UPDATES / writers;
	for (int round = 0; round < ROUNDS; round++)
		for (size_t i = 0; i < ARRAY_SIZE(contenders); i++)
			samples[i][round] = session_race(writers, contenders[i].work) / UPDATES;
	snprintf(row, sizeof(row), "update a cell, %u writer%s", writers, writers > 1 ? "s" : "");
	for (size_t i = 0; i < ARRAY_SIZE(contenders); i++) {
		measure_sort(samples[i], ROUNDS);
		measure_report(row, contenders[i].who, samples[i][ROUNDS / 2], "ns");
	}
}

int main(void)
{
	struct klo_value add, cell, none = klo_int(0), from_script, from_c;

	session_open();
	session_publish_function(script, "make_counter");
	must(klo_call(task, session_lookup("make_counter"), NULL, 0, &add));
	must(klo_publish(task, "add", add));
	must(klo_cell_new(task, klo_type_from(task, "cell<int>"), none, &cell));
	must(klo_publish(task, "cell", cell));
	robust = measure_shared(sizeof(*robust));
	plain = measure_shared(sizeof(*plain));
	bare = measure_shared(sizeof(*bare));
	session_mutex_init(&robust->mutex, true);
	session_mutex_init(&plain->mutex, false);

	measure(1);
	measure(2);
	measure(8);

	must(klo_call(task, add, &none, 1, &from_script));
	must(klo_cell_get(task, cell, &from_c));
	if (klo_as_int(from_script) != bare->value || klo_as_int(from_c) != bare->value)
		errx(1, "updates were lost");
	klo_detach(task);
	return 0;
}
