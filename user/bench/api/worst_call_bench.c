// SPDX-License-Identifier: MIT
/*
 * The longest single call under loads that make the runtime work. Each load runs three times, in a
 * new run. Its calls are divided into stretches, and a stretch counts with the least of its three
 * worst times. That removes the host's noise, which strikes anywhere, and keeps our stalls, which
 * come back at the same place. The figure is the worst stretch.
 *
 * Arguments: the megabytes of each load, and a word that a load's name must contain.
 */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/api/session.h"

#define RUNS 3
#define STRETCH_CALLS 100
#define STRETCHES_MAX 400000
#define VALUE_BYTES 1000
#define MB (1UL << 20)

static u64 worst[RUNS][STRETCHES_MAX], *stretches;
static size_t calls;
static size_t load_bytes = 1024 * MB;
static const char text[VALUE_BYTES];

#define TIMED(call)                                                                 \
	do {                                                                        \
		u64 *stretch = &stretches[calls++ / STRETCH_CALLS % STRETCHES_MAX]; \
		u64 start = measure_now_ns();                                       \
		call;                                                               \
		*stretch = max(*stretch, measure_now_ns() - start);                 \
	} while (0)

static size_t value_count(void)
{
	return load_bytes / (VALUE_BYTES + 100);
}

static const struct klo_type *type(const char *spelling)
{
	return klo_type_from(task, spelling);
}

static struct klo_value many_values(void)
{
	struct klo_value array;

	must(klo_array_new(task, type("[str]"), klo_null(), 0, &array));
	for (size_t i = 0; i < value_count(); i++)
		must(klo_push(task, &array, klo_text(text, VALUE_BYTES)));
	return array;
}

/* A small call that allocates and frees, and so meets whatever the heap has left to do. */
static void hold_and_release(void)
{
	struct klo_value value;

	must(klo_hold(task, klo_text(text, 100), &value));
	must(klo_release(task, value));
}

static void drop_everything(void)
{
	struct klo_value array = many_values();

	TIMED(must(klo_release(task, array)));
	for (int i = 0; i < 1000000; i++)
		TIMED(hold_and_release());
}

static void drop_in_a_script(void)
{
	static const char source[] = "struct Row { cells: [int] }\n"
				     "fn make(n: int) -> fn() -> int {\n"
				     "    var rows: [Row] = [];\n"
				     "    for _ in 0..n { rows.push(Row { cells: [0; 125] }); }\n"
				     "    || { rows = []; [0; 10].len() }\n"
				     "}";
	struct klo_value count = klo_int((int64_t)value_count()), drop;

	session_publish_function(source, "make");
	/* The first closure has the code compiled, which is not what this measures. */
	must(klo_call(task, session_lookup("make"), (struct klo_value[]){ klo_int(1) }, 1, &drop));
	must(klo_call(task, drop, NULL, 0, NULL));
	must(klo_call(task, session_lookup("make"), &count, 1, &drop));
	for (int i = 0; i < 1000000; i++)
		TIMED(must(klo_call(task, drop, NULL, 0, NULL)));
}

static void *private_array(size_t item_size)
{
	void *array = malloc(value_count() * item_size);

	if (!array)
		err(1, "malloc");
	return memset(array, 1, value_count() * item_size);
}

static void grow_and_shrink(void)
{
	struct klo_value *values = private_array(sizeof(*values));

	for (size_t i = 0; i < value_count(); i++)
		TIMED(must(klo_hold(task, klo_text(text, VALUE_BYTES), &values[i])));
	for (size_t i = 0; i < value_count(); i++)
		TIMED(must(klo_release(task, values[i])));
	free(values);
}

static void grow_and_shrink_with_malloc(void)
{
	void **blocks = private_array(sizeof(*blocks));

	for (size_t i = 0; i < value_count(); i++)
		TIMED(blocks[i] = memcpy(malloc(VALUE_BYTES), text, VALUE_BYTES));
	for (size_t i = 0; i < value_count(); i++)
		TIMED(free(blocks[i]));
	free(blocks);
}

static void lose_a_member(void)
{
	struct klo_run *run = klo_run_of(task);
	pid_t pid = fork();

	if (!pid) {
		must(klo_rejoin(run, &task));
		(void)raise(SIGKILL);
	}
	if (pid < 0 || waitpid(pid, NULL, 0) < 0)
		err(1, "fork");
}

/* The heap grows slowly, which notices the death and has the live data marked meanwhile. */
static void collect_after_a_death(void)
{
	struct klo_value kept;
	struct klo_stats *stats;

	many_values();
	lose_a_member();
	for (int i = 0; i < 10000000; i++) {
		if (i % 200)
			TIMED(hold_and_release());
		else
			TIMED(must(klo_hold(task, klo_text(text, VALUE_BYTES), &kept)));
	}
	must(klo_stat(task, &stats));
	if (!stats->collections)
		errx(1, "no collection ended during the load");
	klo_stats_free(stats);
}

static void refuse_in_a_full_heap(void)
{
	struct klo_value value;

	/* The first refusal opens the reserve. */
	for (int round = 0; round < 2; round++) {
		while (klo_hold(task, klo_text(text, VALUE_BYTES), &value) != -ENOMEM)
			;
	}
	for (int i = 0; i < 10000; i++)
		TIMED(klo_hold(task, klo_text(text, VALUE_BYTES), &value));
}

static const struct load {
	const char *name;
	const char *who;
	void (*run)(void);
	bool fills_heap;
	bool prefault;
} loads[] = {
	{ "drop the last reference to it all", "klosure", drop_everything },
	{ "drop the last reference to it all", "klosure, script", drop_in_a_script },
	{ "allocate 1 KB values, and free them", "klosure", grow_and_shrink },
	{ "allocate 1 KB values, and free them", "klosure, prefaulted", grow_and_shrink,
	  .prefault = true },
	{ "allocate 1 KB values, and free them", "glibc", grow_and_shrink_with_malloc },
	{ "calls during the collection after a death", "klosure", collect_after_a_death },
	{ "refusals in a full heap, after the first", "klosure", refuse_in_a_full_heap,
	  .fills_heap = true },
};

static double worst_call_us(const struct load *load)
{
	const struct klo_options options = { .heap_size =
						     load_bytes * (load->fills_heap ? 2 : 3) / 2,
					     .prefault = load->prefault };
	u64 result = 0;

	memset(worst, 0, sizeof(worst));
	for (int run = 0; run < RUNS; run++) {
		stretches = worst[run];
		calls = 0;
		must(klo_open(&options, &task));
		load->run();
		klo_detach(task);
	}
	for (size_t i = 0; i < STRETCHES_MAX; i++) {
		u64 least = UINT64_MAX;

		for (int run = 0; run < RUNS; run++)
			least = min(least, worst[run][i]);
		result = max(result, least);
	}
	return (double)result / 1000;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		load_bytes = strtoul(argv[1], NULL, 10) * MB;
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		if (argc < 3 || strstr(loads[i].name, argv[2]))
			measure_report(loads[i].name, loads[i].who, worst_call_us(&loads[i]), "µs");
	}
	return 0;
}
