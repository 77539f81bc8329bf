// SPDX-License-Identifier: MIT
/* A map's mirror: when it opens, that every other change closes it, and kills in between. */
#include <signal.h>

#include "api/host.h"
#include "api/mirror.h"
#include "heap/helper.h"
#include "lib/stepper.h"

#include "kselftest_harness.h"

HOST_FIXTURE(mirror)

#define KEY 17

static const char source[] =
	"shared var table: map<int, int> = map();\n"
	"shared var words: map<str, int> = map();\n"
	"words[\"a long key\"] = 6;\n"
	"publish(\"read a word\", || words[\"a long key\"]);\n"
	"fn put(inout into: map<int, int>, n: int) { into[17] = n; }\n"
	"publish(\"read\", || table.get(17) ?? -1);\n"
	"publish(\"read in a block\", || lock table { table[17] += 1; table[17] });\n"
	"publish(\"store\", |n: int| { table[17] = n; });\n"
	"publish(\"store in a block\", |n: int| { lock table { table[17] = n; table[0] = n; } });\n"
	"publish(\"insert\", |n: int| { table[1000 + n] = n; table[17] = n; });\n"
	"publish(\"remove\", |n: int| { lock table { table.remove(17); table[17] = n; } });\n"
	"publish(\"lend\", |n: int| { lock table { put(&table, n); } });\n"
	"publish(\"replace\", |n: int| { var own = table; own[17] = n; table = own; });\n"
	"publish(\"copy\", |n: int| { let old = table; table[17] = n; assert(old[17] != n); });\n"
	"for i in 0..1000 { table[i] = 0; }\n";

static s64 call(const char *name, size_t count, s64 n)
{
	const struct klo_value closure = found(name);
	struct klo_value result;

	must(klo_call(task, closure, (struct klo_value[]){ klo_int(n) }, count, &result));
	must(klo_release(task, closure));
	return klo_as_int(result);
}

static struct klo_value make_table(void)
{
	scripted(source, NULL);
	return found("table");
}

static bool reads(struct klo_value table, s64 n)
{
	return int_at(table, klo_int(KEY)) == n && call("read", 0, 0) == n;
}

TEST_F(mirror, stays_shut_where_no_reader_is_disturbed)
{
	const struct klo_value table = make_table();

	for (int n = 0; n < 4 * MIRROR_PERIOD; n++) {
		call("store", 1, n);
		ASSERT_TRUE(reads(table, n));
	}
	EXPECT_FALSE(mirror_is_open(table));
}

TEST_F(mirror, opens_for_a_reader_that_has_met_a_writer)
{
	const struct klo_value table = make_table();
	pid_t reader;

	must(klo_begin(task, &table, 1, KLO_FOREVER));
	reader = fork_member();
	if (!reader)
		_exit(call("read", 0, 0) != 0);
	ASSERT_TRUE(eventually(load_relaxed(&mirrored(klo__cell_of(table))->is_wanted)));
	must(klo_commit(task));
	ASSERT_EQ(0, child_status(reader));
	for (int n = 0; n < MIRROR_PERIOD; n++)
		call("store", 1, n);
	EXPECT_TRUE(mirror_is_open(table));
}

/* With the cell locked behind the library's back, only a read of the mirror can end. */
static bool passes_the_lock(const char *name, struct klo_value key, const char *reader, s64 n)
{
	const struct klo_value map = found(name);
	bool passes;

	open_mirror(map, key);
	must(klo_set_lock_timeout(task, 0));
	klo__cell_of(map)->state = KLO_CELL_LOCKED;
	passes = int_at(map, key) == n && call(reader, 0, 0) == n;
	klo__cell_of(map)->state = KLO_CELL_UNLOCKED;
	return passes;
}

TEST_F(mirror, lets_lookups_pass_a_sole_store)
{
	const struct klo_value table = make_table();

	open_mirror(table, klo_int(KEY));
	call("store", 1, 5);
	EXPECT_TRUE(mirror_is_open(table));
	EXPECT_TRUE(passes_the_lock("table", klo_int(KEY), "read", 5));
	EXPECT_TRUE(passes_the_lock("words", klo_str("a long key"), "read a word", 6));
}

/* The watch begins between a sole store's new version and the store itself. */
TEST_F(mirror, hides_no_change_from_a_watch)
{
	const struct klo_value table = make_table();
	struct klo_cell *cell = klo__cell_of(table);
	struct klo_watch *watch;

	open_mirror(table, klo_int(KEY));
	must(klo_watch_new(task, &watch));
	cell->state = KLO_CELL_LOCKED;
	cell->version++;
	must(klo_watch_add(task, watch, table, KLO_CHANGED));
	cell->state = KLO_CELL_UNLOCKED;
	EXPECT_EQ(0, klo_watch_wait(task, watch, NULL, 0));
	EXPECT_EQ(-EAGAIN, klo_watch_wait(task, watch, NULL, 0));
	must(klo_watch_close(task, watch));
}

ENGINES_FIXTURE(engine)

TEST_F(engine, every_other_change_of_a_script_closes_the_mirror)
{
	static const char *const changes[] = { "store in a block", "insert", "remove", "lend",
					       "replace",	   "copy" };
	const struct klo_value table = make_table();

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		open_mirror(table, klo_int(KEY));
		call(changes[i], 1, 100 + (s64)i);
		EXPECT_FALSE(mirror_is_open(table)) TH_LOG("%s", changes[i]);
		EXPECT_TRUE(reads(table, 100 + (s64)i)) TH_LOG("%s", changes[i]);
	}
	open_mirror(table, klo_int(KEY));
	call("store", 1, 1);
	EXPECT_EQ(2, call("read in a block", 0, 0));
}

TEST_F(mirror, is_closed_by_every_other_change_from_c)
{
	struct klo_value table = make_table(), own = new_map("map<int, int>");

	open_mirror(table, klo_int(KEY));
	must(klo_set(task, &table, klo_int(-1), klo_int(1)));
	EXPECT_FALSE(mirror_is_open(table));
	open_mirror(table, klo_int(KEY));
	must(klo_delete(task, &table, klo_int(-1), NULL));
	EXPECT_FALSE(mirror_is_open(table));
	open_mirror(table, klo_int(KEY));
	must(klo_begin(task, &table, 1, KLO_FOREVER));
	must(klo_set(task, &table, klo_int(KEY), klo_int(1)));
	EXPECT_FALSE(mirror_is_open(table));
	must(klo_rollback(task));
	open_mirror(table, klo_int(KEY));
	must(klo_set(task, &own, klo_int(KEY), klo_int(9)));
	must(klo_cell_set(task, table, own));
	EXPECT_FALSE(mirror_is_open(table));
	EXPECT_TRUE(reads(table, 9));
}

/* The next sole store opens it. */
static void prepare(void *table)
{
	call("store in a block", 1, 0);
	mirror_want(klo__cell_of(*(struct klo_value *)table));
	while ((klo__cell_of(*(struct klo_value *)table)->version + 1) % MIRROR_PERIOD)
		call("store", 1, 0);
}

static void open_and_close(void *unused __attribute__((__unused__)))
{
	struct klo_value table;

	must(klo_rejoin(klo_run_of(task), &task));
	table = found("table");
	/* A new member's first use of a share takes the general path. */
	int_at(table, klo_int(KEY));
	step_begin();
	must(klo_set(task, &table, klo_int(KEY), klo_int(1)));
	must(mirror_is_open(table) - 1);
	must(klo_begin(task, &table, 1, KLO_FOREVER));
	must(klo_set(task, &table, klo_int(KEY), klo_int(-7)));
	step_end();
}

static const char *check(void *argument, bool finished)
{
	const struct klo_value table = *(struct klo_value *)argument;
	const s64 left = int_at(table, klo_int(KEY));

	if ((left != 1 && (left || finished)) || !reads(table, left))
		return "a read gave what was not committed";
	call("replace", 1, 2);
	if (mirrored(klo__cell_of(table))->mirror.state != KLO_CELL_LOCKED)
		return "a reader that came late would find the old map in the mirror";
	open_mirror(table, klo_int(KEY));
	return reads(table, 2) ? NULL : "the mirror opened on an old map";
}

TEST_F(mirror, survives_a_kill_after_each_instruction_that_opens_or_closes_it)
{
	struct klo_value table = make_table();
	const struct step_test test = {
		.prepare = prepare, .victim = open_and_close, .check = check, .arg = &table
	};

	if (!step_supported())
		SKIP(return, "needs ptrace");
	helper_stop(task->heap);
	EXPECT_LT(0, step_kill_everywhere(&test));
}

TEST_HARNESS_MAIN
