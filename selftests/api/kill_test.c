// SPDX-License-Identifier: MIT
/* A writer is killed after each instruction of a change. The others see it whole or not at all. */
#include "api/host.h"
#include "lib/stepper.h"

#include "kselftest_harness.h"

HOST_FIXTURE(killed)

/* Each makes a cell, changes it, and says what it may hold afterwards. */
struct change {
	struct klo_value (*make)(void);
	void (*apply)(struct klo_value *cell);
	struct klo_value cell;
	char before[1000];
	char after[1000];
};

static void describe(struct klo_value cell, char text[1000])
{
	struct klo_value content;

	must(klo_cell_get(task, cell, &content));
	snprintf(text, 1000, "%s", shown(content));
	must(klo_release(task, content));
}

static void prepare(void *argument)
{
	struct change *change = argument;

	must(klo_release(task, change->cell));
	change->cell = published("cell", change->make());
}

static void victim(void *argument)
{
	const struct change *change = argument;
	struct klo_value cell;

	must(klo_rejoin(klo_run_of(task), &task));
	cell = found("cell");
	/* So that the steps are the change's, and not those of a first allocation. */
	change->apply((struct klo_value[]){ change->make() });
	step_begin();
	change->apply(&cell);
	step_end();
}

static const char *check(void *argument, bool finished)
{
	const struct change *change = argument;
	static char now[1000];

	describe(change->cell, now);
	if (strcmp(now, change->after) != 0 && (finished || strcmp(now, change->before) != 0))
		return now;
	return klo_collect(task) || klo_verify(task) ? klo_error_message(task) : NULL;
}

static bool survives(struct klo_value (*make)(void), void (*apply)(struct klo_value *cell))
{
	struct change change = { .make = make, .apply = apply, .cell = make() };
	const struct step_test test = {
		.prepare = prepare, .victim = victim, .check = check, .arg = &change
	};

	describe(change.cell, change.before);
	apply(&change.cell);
	describe(change.cell, change.after);
	return strcmp(change.before, change.after) != 0 && step_kill_everywhere(&test) > 0;
}

/* Full, so that another key makes it grow. */
static struct klo_value full_map(void)
{
	struct klo_value map = new_map("cell<map<str, str>>");

	for (const char *key = "abcde"; *key; key++)
		must(klo_set(task, &map, klo_text(key, 1), klo_str(key)));
	return map;
}

static struct klo_value full_array(void)
{
	struct klo_value array, cell;

	must(klo_array_new(task, type("[str]"), klo_str("a"), 4, &array));
	cell = new_cell("cell<[str]>", array);
	must(klo_release(task, array));
	return cell;
}

static struct klo_value counter(void)
{
	return new_cell("cell<int>", klo_int(1));
}

static void grow_map(struct klo_value *cell)
{
	must(klo_set(task, cell, klo_str("f"), klo_str("new")));
}

static void swap_keys(struct klo_value *cell)
{
	must(klo_begin(task, cell, 1, KLO_FOREVER));
	must(klo_delete(task, cell, klo_str("b"), NULL));
	must(klo_set(task, cell, klo_str("a"), klo_str("replaced")));
	must(klo_commit(task));
}

static void grow_array(struct klo_value *cell)
{
	must(klo_push(task, cell, klo_str("b")));
}

static void add_in_line(struct klo_value *cell)
{
	must(klo_cell_add(task, *cell, 1, NULL));
}

static struct klo_value roomy_array(void)
{
	struct klo_value array, cell;

	must(klo_array_new(task, type("[int]"), klo_int(1), 4, &array));
	must(klo_pop(task, &array, NULL));
	cell = new_cell("cell<[int]>", array);
	must(klo_release(task, array));
	return cell;
}

static void push_in_place(struct klo_value *cell)
{
	must(klo_push(task, cell, klo_int(2)));
}

static void pop_in_place(struct klo_value *cell)
{
	must(klo_pop(task, cell, NULL));
}

#define KILL_TEST(make, apply)                        \
	TEST_F_TIMEOUT(killed, apply, 3600)           \
	{                                             \
		if (!step_supported())                \
			SKIP(return, "needs ptrace"); \
		EXPECT_TRUE(survives(make, apply));   \
	}

KILL_TEST(full_map, grow_map)
KILL_TEST(full_map, swap_keys)
KILL_TEST(full_array, grow_array)
KILL_TEST(counter, add_in_line)
KILL_TEST(roomy_array, push_in_place)
KILL_TEST(roomy_array, pop_in_place)

TEST_HARNESS_MAIN
