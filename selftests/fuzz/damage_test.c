// SPDX-License-Identifier: MIT
/* Each kind of damage that has crashed a reader of a run file, in every place that it can land. */
#include <klosure.h>
#include <string.h>

#include "fuzz/specimen.h"
#include "heap/layout.h"
#include "kselftest_harness.h"
#include "lib/command.h"
#include "run/layout.h"

#define RUNS_TEMPLATE "/dev/shm/klosure-test-XXXXXX"
#define WILD 0x7f7f7f7f7f7f7f78
#define WORDS_PER_PART 300

FIXTURE(damage)
{
	char runs[sizeof(RUNS_TEMPLATE)];
	struct specimen run;
};

FIXTURE_SETUP(damage)
{
	ASSERT_NE(NULL, mkdtemp(strcpy(self->runs, RUNS_TEMPLATE)));
	ASSERT_EQ(0, setenv("KLOSURE_DIR", self->runs, 1));
	specimen_make(&self->run, "r", true);
}

FIXTURE_TEARDOWN(damage)
{
	EXPECT_EQ(0, klo_remove("r"));
	EXPECT_EQ(0, rmdir(self->runs));
}

/* Returns why stat refuses the run while the word at @offset is @value, or "". */
static const char *stat_with(const struct specimen *run, u32 offset, u64 value)
{
	u64 *word = (u64 *)(run->bytes + offset), good = *word;
	struct klo_stats *stats = NULL;
	int error;

	*word = value;
	error = klo_stat_named(run->name, &stats);
	*word = good;
	klo_stats_free(stats);
	return error ? klo_error_message(NULL) : "";
}

TEST_F_TIMEOUT(damage, a_wild_word_anywhere_is_refused_or_harmless_to_stat, 600)
{
	u32 types_refused = 0;

	for (const struct part *part = self->run.parts; part->count; part++) {
		for (u32 i = 0; i < min(part->count, WORDS_PER_PART + 0U); i++) {
			const char *why = stat_with(&self->run, part->offsets[i], WILD);

			EXPECT_TRUE(!*why || strstr(why, "'r'"));
			EXPECT_TRUE(!*why || part->kind != PART_OBJECTS);
			types_refused += strstr(why, "types are damaged") != NULL;
		}
	}
	/* Nearly half of the type space is padding, since each small type fills a granule. */
	EXPECT_GT(types_refused, WORDS_PER_PART * 3U / 4);
}

TEST_F(damage, verify_names_damage_to_what_it_has_to_trust)
{
	const char *argv[] = { command_klosure(), "verify", "r", NULL };
	struct command_result result;
	struct arena arena = { 0 };
	struct klo_run *run;

	ASSERT_EQ(0, run_observe("r", &run));
	run_slot(run, 0)->job = (struct job *)WILD;
	run_close(run);
	result = command_run(&arena, &(struct command){ .argv = argv, .timeout_s = 20 });
	EXPECT_EQ(1, result.status);
	EXPECT_NE(NULL, strstr(result.err, "bookkeeping is damaged"));
	arena_free(&arena);
}

TEST_HARNESS_MAIN
