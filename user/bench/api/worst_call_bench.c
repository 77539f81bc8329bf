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
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/api/session.h"

#define RUNS 3
#define STRETCH_CALLS 100
#define STRETCHES_MAX 400000
#define VALUE_BYTES 1000
#define MB (1UL << 20)

/* Each run is a process of its own, and leaves this for the parent. */
struct outcome {
	u64 worst[STRETCHES_MAX];
	u64 faults;
	u64 system_calls;
};

static struct outcome *outcome;
static const struct load *load;
static const volatile u64 *system_calls;
static size_t calls;
static size_t load_bytes = 1024 * MB;
static const char text[VALUE_BYTES];

#define TIMED(call)                                                                      \
	do {                                                                             \
		u64 *stretch = &outcome->worst[calls++ / STRETCH_CALLS % STRETCHES_MAX]; \
		u64 began = measure_now_ns();                                            \
		call;                                                                    \
		*stretch = max(*stretch, measure_now_ns() - began);                      \
	} while (0)

struct load {
	const char *name;
	const char *who;
	void (*run)(void);
	bool fills_heap;
	bool is_real_time; /* and prefaulted */
};

static size_t value_count(void)
{
	return load_bytes / (VALUE_BYTES + 100);
}

/* Ten million for a gigabyte. */
static int64_t key_count(void)
{
	return (int64_t)(load_bytes / MB * 10000000 / 1024);
}

static u64 page_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return (u64)(usage.ru_minflt + usage.ru_majflt);
}

/* Each load calls this when it has made its preparations. */
static void start(void)
{
	if (!load->is_real_time)
		return;
	must(klo_set_real_time(task, true));
	system_calls = measure_system_calls();
	outcome->faults = page_faults();
	outcome->system_calls = *system_calls;
}

static void finish(void)
{
	if (!load->is_real_time)
		return;
	outcome->system_calls = *system_calls - outcome->system_calls;
	outcome->faults = page_faults() - outcome->faults;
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

	start();
	TIMED(must(klo_release(task, array)));
	for (int i = 0; i < 1000000; i++)
		TIMED(hold_and_release());
	finish();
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
	start();
	for (int i = 0; i < 1000000; i++)
		TIMED(must(klo_call(task, drop, NULL, 0, NULL)));
	finish();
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

	start();
	for (size_t i = 0; i < value_count(); i++)
		TIMED(must(klo_hold(task, klo_text(text, VALUE_BYTES), &values[i])));
	for (size_t i = 0; i < value_count(); i++)
		TIMED(must(klo_release(task, values[i])));
	finish();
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
	start();
	for (int i = 0; i < 10000000; i++) {
		if (i % 200)
			TIMED(hold_and_release());
		else
			TIMED(must(klo_hold(task, klo_text(text, VALUE_BYTES), &kept)));
	}
	finish();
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
	start();
	for (int i = 0; i < 10000; i++)
		TIMED(klo_hold(task, klo_text(text, VALUE_BYTES), &value));
	finish();
}

static const char map_source[] = "shared var table: map<int, int> = map();\n"
				 "publish(\"set\", |key: int| { table[key] = key; });\n"
				 "publish(\"remove\", |key: int| { table.remove(key); });";
static struct klo_value table, set_in_script, remove_in_script;

static void set_from_c(struct klo_value key)
{
	must(klo_set(task, &table, key, key));
}

static void remove_from_c(struct klo_value key)
{
	must(klo_delete(task, &table, key, NULL));
}

static void set_from_script(struct klo_value key)
{
	must(klo_call(task, set_in_script, &key, 1, NULL));
}

static void remove_from_script(struct klo_value key)
{
	must(klo_call(task, remove_in_script, &key, 1, NULL));
}

static struct klo_value nth_key(int64_t n)
{
	return klo_int((int64_t)((u64)n * 0x9e3779b97f4a7c15));
}

static void open_table(void)
{
	session_run(map_source);
	table = session_lookup("table");
	set_in_script = session_lookup("set");
	remove_in_script = session_lookup("remove");
	must(klo_compile_ahead(task, set_in_script));
	set_from_script(nth_key(0));
}

static void exercise_map(void (*set)(struct klo_value), void (*remove)(struct klo_value))
{
	const int64_t count = key_count();

	open_table();
	start();
	for (int64_t n = 0; n < count; n++)
		TIMED(set(nth_key(n)));
	for (int64_t n = 0; n < count / 2; n++) {
		TIMED(remove(nth_key(n)));
		TIMED(set(nth_key(count + n)));
	}
	for (int64_t n = count / 2; n < count + count / 2; n++)
		TIMED(remove(nth_key(n)));
	finish();
}

static void exercise_map_from_c(void)
{
	exercise_map(set_from_c, remove_from_c);
}

static void exercise_map_from_script(void)
{
	exercise_map(set_from_script, remove_from_script);
}

static void write_beside_a_walker(void (*set)(struct klo_value))
{
	struct klo_run *run = klo_run_of(task);
	const int64_t count = key_count();
	struct klo_value walking, message;
	pid_t walker;

	open_table();
	session_run("shared let walking: chan<bool> = chan(1);");
	walking = session_lookup("walking");
	for (int64_t n = 0; n < count; n++)
		set(nth_key(n));
	walker = fork();
	if (!walker) {
		must(klo_rejoin(run, &task));
		session_run("shared var table: map<int, int> = map();\n"
			    "shared let walking: chan<bool> = chan(1);\n"
			    "walking.send(true);\n"
			    "loop { var sum = 0; for _, v in table { sum ^= v; } }");
	}
	if (walker < 0)
		err(1, "fork");
	/* Until then the two may share a CPU, where the new process has the first turn. */
	must(klo_recv(task, walking, &message, KLO_FOREVER));
	start();
	for (int64_t n = 0; n < count; n++)
		TIMED(set(nth_key(n)));
	finish();
	if (kill(walker, SIGKILL) || waitpid(walker, NULL, 0) < 0)
		err(1, "the walker");
}

static void write_beside_a_walker_from_c(void)
{
	write_beside_a_walker(set_from_c);
}

static void write_beside_a_walker_from_script(void)
{
	write_beside_a_walker(set_from_script);
}

static void push_from_c(struct klo_value key)
{
	must(klo_push(task, &table, key));
}

static void pop_from_c(struct klo_value key __attribute__((__unused__)))
{
	must(klo_pop_front(task, &table, NULL));
}

/* A cache may have evicted the key. */
static void forget_from_c(struct klo_value key)
{
	const int err = klo_delete(task, &table, key, NULL);

	must(err == -ENOENT ? 0 : err);
}

/* Now and then a snapshot is taken, so that the changes after it copy their paths. */
static void exercise_container(const char *spelling, size_t max_bytes,
			       void (*add)(struct klo_value), void (*remove)(struct klo_value))
{
	const int64_t count = key_count();
	struct klo_value snapshot = klo_null();

	must(klo_container_new(task, type(spelling), max_bytes, &table));
	for (int64_t n = 0; n < 2 * count + count / 2; n++) {
		if (n % 100000 == 0) {
			TIMED(must(klo_release(task, snapshot)));
			TIMED(must(klo_cell_get(task, table, &snapshot)));
		}
		if (n < count + count / 2)
			TIMED(add(nth_key(n)));
		if (n >= count)
			TIMED(remove(nth_key(n - count)));
	}
}

static void exercise_sorted_map(void)
{
	exercise_container("cell<sorted_map<int, int>>", 0, set_from_c, remove_from_c);
}

static void exercise_deque(void)
{
	exercise_container("cell<deque<int>>", 0, push_from_c, pop_from_c);
}

static void exercise_cache(void)
{
	exercise_container("cell<cache<int, int>>", load_bytes, set_from_c, forget_from_c);
}

#define MAP "grow a map, churn it, empty it"
#define WALK "write while another process walks the map"
#define DROP "drop the last reference to it all"
#define ALLOCATE "allocate 1 KB values, and free them"
#define COLLECT "calls during the collection after a death"
#define REFUSE "refusals in a full heap, after the first"
#define REAL_TIME "klosure, real-time"

static const struct load loads[] = {
	{ MAP, "klosure", exercise_map_from_c },
	{ MAP, "klosure, script", exercise_map_from_script },
	{ MAP, REAL_TIME, exercise_map_from_script, .is_real_time = true },
	{ "the same for a sorted_map, with snapshots", "klosure", exercise_sorted_map },
	{ "the same for a deque, with snapshots", "klosure", exercise_deque },
	{ "the same for a cache, with snapshots", "klosure", exercise_cache },
	{ WALK, "klosure", write_beside_a_walker_from_c },
	{ WALK, "klosure, script", write_beside_a_walker_from_script },
	{ WALK, REAL_TIME, write_beside_a_walker_from_c, .is_real_time = true },
	{ DROP, "klosure", drop_everything },
	{ DROP, "klosure, script", drop_in_a_script },
	{ DROP, REAL_TIME, drop_in_a_script, .is_real_time = true },
	{ ALLOCATE, "klosure", grow_and_shrink },
	{ ALLOCATE, REAL_TIME, grow_and_shrink, .is_real_time = true },
	{ ALLOCATE, "glibc", grow_and_shrink_with_malloc },
	{ COLLECT, "klosure", collect_after_a_death },
	{ COLLECT, REAL_TIME, collect_after_a_death, .is_real_time = true },
	{ REFUSE, "klosure", refuse_in_a_full_heap, .fills_heap = true },
	{ REFUSE, REAL_TIME, refuse_in_a_full_heap, .fills_heap = true, .is_real_time = true },
};

static void run_once(void)
{
	const struct klo_options options = { .heap_size =
						     load_bytes * (load->fills_heap ? 2 : 3) / 2,
					     .prefault = load->is_real_time };
	pid_t pid = fork();
	int status;

	if (!pid) {
		memset(outcome, 0, sizeof(*outcome));
		must(klo_open(&options, &task));
		load->run();
		_exit(0);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0 || status)
		errx(1, "'%s' failed", load->name);
}

static void report_count(const char *what, u64 count)
{
	char row[100];

	snprintf(row, sizeof(row), "%s: %s", load->name, what);
	measure_report(row, load->who, (double)count, "");
}

static void measure(struct outcome outcomes[RUNS])
{
	u64 worst = 0, faults = 0, made = 0;

	for (outcome = outcomes; outcome < outcomes + RUNS; outcome++) {
		run_once();
		faults = max(faults, outcome->faults);
		made = max(made, outcome->system_calls);
	}
	for (size_t i = 0; i < STRETCHES_MAX; i++) {
		u64 least = UINT64_MAX;

		for (int run = 0; run < RUNS; run++)
			least = min(least, outcomes[run].worst[i]);
		worst = max(worst, least);
	}
	measure_report(load->name, load->who, (double)worst / 1000, "µs");
	if (load->is_real_time) {
		report_count("page faults", faults);
		report_count("system calls", made);
	}
}

int main(int argc, char **argv)
{
	struct outcome *outcomes = measure_shared(RUNS * sizeof(*outcomes));

	if (argc > 1)
		load_bytes = strtoul(argv[1], NULL, 10) * MB;
	for (load = loads; load < loads + ARRAY_SIZE(loads); load++) {
		if (argc < 3 || strstr(load->name, argv[2]))
			measure(outcomes);
	}
	return 0;
}
