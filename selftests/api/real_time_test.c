// SPDX-License-Identifier: MIT
/*
 * A real-time task does no housekeeping. Each test's member forbids its own thread the system calls
 * that such work would make, so that one of them ends it.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "heap/heap.h"
#include "host.h"
#include "kselftest_harness.h"

#define MB (1UL << 20)

#ifdef __SANITIZE_ADDRESS__
#define HAS_SHADOW_MEMORY true
#else
#define HAS_SHADOW_MEMORY false
#endif

#define ALLOW(number)                                      \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void report_call(int signal __attribute__((__unused__)), siginfo_t *info,
			void *context __attribute__((__unused__)))
{
	fprintf(stderr, "# the real-time task made system call %d\n", info->si_syscall);
	_exit(1);
}

/* With @may_sleep it may wait for its attendant, for a long pause or for a held cell. */
static void become_real_time(bool may_sleep)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ALLOW(SYS_exit_group),
		ALLOW(SYS_getrusage),
		ALLOW(SYS_clock_gettime),
		ALLOW(SYS_write),
		ALLOW(HAS_SHADOW_MEMORY ? SYS_mmap : SYS_write),
		ALLOW(HAS_SHADOW_MEMORY ? SYS_sigaltstack : SYS_write),
		ALLOW(may_sleep ? SYS_futex : SYS_write),
		ALLOW(may_sleep ? SYS_futex_waitv : SYS_write),
		ALLOW(may_sleep ? SYS_ioctl : SYS_write),
		ALLOW(may_sleep ? SYS_sched_yield : SYS_write),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
	};

	must(klo_set_real_time(task, true));
	sigaction(SIGSYS,
		  &(struct sigaction){ .sa_sigaction = report_call, .sa_flags = SA_SIGINFO }, NULL);
	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		   &(struct sock_fprog){ ARRAY_SIZE(filter), filter }));
}

static long page_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

static void open_heap(size_t size, bool prefault)
{
	must(klo_open(&(struct klo_options){ .heap_size = size, .prefault = prefault }, &task));
}

static const char text[1000];
static struct klo_value held[40000];

static void hold_all(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		must(klo_hold(task, klo_text(text, sizeof(text)), &held[i]));
}

static void release_all(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		must(klo_release(task, held[i]));
}

/* Of the real-time task, or NULL. It lasts until the next call. */
static const struct klo_task_stats *real_time_stats(void)
{
	static struct klo_stats *stats;

	klo_stats_free(stats);
	must(klo_stat(task, &stats));
	for (size_t i = 0; i < stats->task_count; i++) {
		if (stats->tasks[i].is_real_time)
			return &stats->tasks[i];
	}
	return NULL;
}

static bool is_receiving(void)
{
	const struct klo_task_stats *stats = real_time_stats();

	return stats && !strcmp(stats->state, "receiving");
}

static size_t task_count(void)
{
	struct klo_stats *stats;
	size_t count;

	must(klo_stat(task, &stats));
	count = stats->task_count;
	klo_stats_free(stats);
	return count;
}

/* A writer looks through every task's slot for readers. */
TEST(the_slots_of_members_that_join_later_are_mapped)
{
	pid_t members[8];
	long faults;

	open_heap(16 * MB, true);
	must(klo_set_real_time(task, true));
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		members[i] = fork_member();
		if (!members[i])
			pause();
	}
	ASSERT_TRUE(eventually(heap_slot_limit(task->heap) >= 2 + ARRAY_SIZE(members)));
	page_faults();
	faults = page_faults();
	for (u32 slot = 0; slot < heap_slot_limit(task->heap); slot++)
		(void)load_relaxed(&heap_task(task->heap, slot)->peeking);
	EXPECT_TRUE(HAS_SHADOW_MEMORY || page_faults() == faults);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		kill(members[i], SIGKILL);
		child_status(members[i]);
	}
}

TEST(a_prefaulted_heap_costs_no_fault_and_no_system_call)
{
	struct klo_value array;
	long faults;
	pid_t child;

	open_heap(128 * MB, true);
	child = fork_member();
	if (!child) {
		const struct klo_type *strings = type("[str]");

		memset(held, 0, sizeof(held));
		must(klo_array_new(task, strings, klo_null(), 0, &array));
		must(klo_release(task, array));
		become_real_time(false);
		faults = page_faults();
		hold_all();
		must(klo_array_new(task, strings, klo_null(), 0, &array));
		for (size_t i = 0; i < ARRAY_SIZE(held); i++)
			must(klo_push(task, &array, held[i]));
		release_all();
		must(klo_release(task, array));
		/* The host's own stack is not the library's to map. */
		_exit(!HAS_SHADOW_MEMORY && page_faults() - faults > 2);
	}
	EXPECT_EQ(0, child_status(child));
}

TEST(another_thread_backs_a_growing_heap)
{
	struct klo_value large;
	void *data;
	pid_t child;

	open_heap(128 * MB, false);
	child = fork_member();
	if (!child) {
		const struct klo_type *bytes = type("[u8]");

		become_real_time(true);
		hold_all();
		must(klo_buffer_new(task, bytes, 40 * MB, &large, &data));
		release_all();
		_exit(0);
	}
	EXPECT_EQ(0, child_status(child));
	EXPECT_EQ(0, klo_collect(task));
	EXPECT_EQ(0, klo_verify(task));
}

/* Only collections keep this within its heap, and the last step fills that with live data. */
TEST(another_thread_collects_and_a_full_heap_still_refuses)
{
	static const char source[] = "fn work() -> int {\n"
				     "    for i in 0..20000 {\n"
				     "        let load = [i; 500];\n"
				     "        var me: fn() -> int = || 0;\n"
				     "        me = || me() + load.len();\n"
				     "    }\n"
				     "    var all: [[int]] = [];\n"
				     "    try { loop { all.push([0; 500]); } } catch e { }\n"
				     "    all.len()\n"
				     "}";
	struct klo_value work, count;
	pid_t child;

	open_heap(24 * MB, false);
	child = fork_member();
	if (!child) {
		work = scripted(source, "work");
		must(klo_compile_ahead(task, work));
		become_real_time(true);
		must(klo_call(task, work, NULL, 0, &count));
		_exit(klo_as_int(count) < 3000);
	}
	EXPECT_EQ(0, child_status(child));
}

TEST(it_spins_for_a_message_and_keeps_its_deadline)
{
	struct klo_value channel, message;
	pid_t child;

	open_heap(16 * MB, true);
	published("in", channel = new_channel("chan<int>", 4));
	child = fork_member();
	if (!child) {
		channel = found("in");
		become_real_time(false);
		if (klo_recv(task, channel, &message, 5 * MS) != -ETIMEDOUT)
			_exit(1);
		must(klo_publish(task, "timed out", klo_int(1)));
		must(klo_recv(task, channel, &message, KLO_FOREVER));
		_exit((int)klo_as_int(message));
	}
	ASSERT_TRUE(eventually(!klo_lookup(task, "timed out", KLO_ANY_TYPE, &message)));
	ASSERT_TRUE(eventually(is_receiving()));
	must(klo_send(task, channel, klo_int(42), KLO_FOREVER));
	EXPECT_EQ(42, child_status(child));
}

static void replace_rule(int version)
{
	char source[256];

	snprintf(source, sizeof(source),
		 "struct Order { price: int, venue: str }\n"
		 "let base = [%d];\n"
		 "publish(\"rule\", |order: Order| -> int? { base[0] + order.price });",
		 version);
	scripted(source, NULL);
}

/* Half of the rules are first met by machine code, and half by a call from C. */
TEST(replaced_scripts_run_at_once_and_are_compiled_elsewhere)
{
	static const char source[] = "struct Order { price: int, venue: str }\n"
				     "fn apply() -> int {\n"
				     "    let rule: fn(Order) -> int? = lookup(\"rule\");\n"
				     "    rule(Order { price: 1000, venue: f\"{7}\" })! - 1000\n"
				     "}\n"
				     "fn order() -> Order { Order { price: 0, venue: \"\" } }";
	const int versions = 40;
	volatile int *seen = child_shared(sizeof(*seen));
	pid_t child;

	open_heap(32 * MB, true);
	replace_rule(0);
	child = fork_member();
	if (!child) {
		struct klo_value apply = scripted(source, "apply"), order, rule, result;

		must(klo_call(task, scripted(source, "order"), NULL, 0, &order));
		must(klo_compile_ahead(task, apply));
		become_real_time(true);
		while (*seen < versions) {
			rule = found("rule");
			must(klo_call(task, *seen % 2 ? apply : rule, &order, *seen % 2 ? 0 : 1,
				      &result));
			must(klo_release(task, rule));
			*seen = (int)klo_as_int(result);
		}
		_exit(0);
	}
	for (int version = 1; version <= versions; version++) {
		replace_rule(version);
		ASSERT_TRUE(eventually(*seen == version));
		if (version % 4 == 0)
			must(klo_collect(task));
	}
	EXPECT_EQ(0, child_status(child));
}

static size_t executable_bytes(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	size_t bytes = 0;
	char line[512], *rest;

	while (fgets(line, sizeof(line), maps)) {
		const size_t start = strtoul(line, &rest, 16);

		if (strstr(line, " r-xp "))
			bytes += strtoul(rest + 1, NULL, 16) - start;
	}
	fclose(maps);
	return bytes;
}

TEST(what_it_interprets_gets_machine_code)
{
	struct klo_value twice, result;
	size_t before;

	open_heap(32 * MB, false);
	scripted("", NULL);
	must(klo_set_real_time(task, true));
	twice = scripted("fn twice(n: int) -> int { 2 * n }", "twice");
	before = executable_bytes();
	EXPECT_TRUE(
		eventually(!klo_call(task, twice, (struct klo_value[]){ klo_int(4) }, 1, &result) &&
			   klo_as_int(result) == 8 && executable_bytes() > before));
	EXPECT_STRNE("compiling", real_time_stats()->stall_cause);
	klo_detach(task);
}

static void *die_marked(void *run)
{
	struct klo_task *other;

	must(klo_attach(run, &other));
	must(klo_set_real_time(other, true));
	return NULL;
}

TEST(the_attendant_goes_with_the_mark_the_job_or_the_thread)
{
	struct klo_value cell;
	pthread_t thread;

	open_heap(32 * MB, false);
	must(klo_set_real_time(task, true));
	must(klo_set_real_time(task, true));
	EXPECT_EQ(2U, task_count());
	must(klo_set_real_time(task, false));
	EXPECT_TRUE(eventually(task_count() == 1));

	cell = new_cell("cell<int>", klo_int(0));
	must(klo_begin(task, &cell, 1, KLO_FOREVER));
	EXPECT_GT(0, klo_set_real_time(task, true));
	must(klo_commit(task));

	must(-pthread_create(&thread, NULL, die_marked, klo_run_of(task)));
	pthread_join(thread, NULL);
	EXPECT_TRUE(eventually(!klo_collect(task) && task_count() == 1));

	scripted("let c: chan<int> = chan(1);\n"
		 "let job = spawn(|| { real_time(); c.recv()! });\n"
		 "c.send(1); assert(await job == 1);",
		 NULL);
	EXPECT_TRUE(eventually(!real_time_stats()));
	klo_detach(task);
}

TEST_HARNESS_MAIN
