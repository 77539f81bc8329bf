// SPDX-License-Identifier: MIT
/* A short pass of both fuzz targets that is the same each time. scripts/fuzz is the long one. */
#include <glob.h>
#include <signal.h>
#include <string.h>

#include "fuzz/targets.h"
#include "kselftest_harness.h"

#define LARGEST_SEED 8192
#define LONGEST_SPLICE 24
#define MUTANTS_PER_SEED (getenv("KLOSURE_TEST_FULL") ? 6000 : 60)
#define RUN_FILES 150
#define RUNS_TEMPLATE "/tmp/klosure-fuzz-XXXXXX"

static u8 mutant[LARGEST_SEED + LONGEST_SPLICE];
static size_t mutant_size;

static void show_mutant(int number)
{
	signal(number, SIG_DFL);
	if (write(STDERR_FILENO, mutant, mutant_size) >= 0)
		raise(number);
}

static size_t read_seed(const char *path, u8 *text)
{
	FILE *file = fopen(path, "re");
	size_t size;

	REQUIRE(file);
	size = fread(text, 1, LARGEST_SEED, file);
	fclose(file);
	return size;
}

static size_t pick(size_t bound)
{
	return bound ? (size_t)lrand48() % bound : 0;
}

static size_t pick_word(const u8 *text, size_t size, size_t *length)
{
	size_t start = pick(size), end;

	while (start && !strchr(" \n(.", text[start - 1]))
		start--;
	for (end = start;
	     end < size && end - start < LONGEST_SPLICE && !strchr(" \n(),;", text[end]);)
		end++;
	*length = end - start;
	return start;
}

/* Puts one word of @seed in the place of another, which often parses, or changes a byte. */
static void mutate(const u8 *seed, size_t size)
{
	size_t removed, added, at = pick_word(seed, size, &removed),
			       from = pick_word(seed, size, &added);

	memcpy(mutant, seed, at);
	memcpy(mutant + at, seed + from, added);
	memcpy(mutant + at + added, seed + at + removed, size - at - removed);
	mutant_size = size + added - removed;
	if (!pick(4))
		mutant[pick(mutant_size)] = pick(256);
}

FIXTURE(seeded)
{
	char runs[sizeof(RUNS_TEMPLATE)];
};

FIXTURE_SETUP(seeded)
{
	srand48(1);
	ASSERT_NE(NULL, mkdtemp(strcpy(self->runs, RUNS_TEMPLATE)));
	ASSERT_EQ(0, setenv("KLOSURE_DIR", self->runs, 1));
}

FIXTURE_TEARDOWN(seeded)
{
	EXPECT_EQ(0, rmdir(self->runs));
}

TEST_F_TIMEOUT(seeded, mutated_programs_compile_or_say_why_not, 7200)
{
	u8 seed[LARGEST_SEED];
	size_t accepted = 0;
	glob_t seeds;

	signal(SIGABRT, show_mutant);
	signal(SIGSEGV, show_mutant);
	ASSERT_EQ(0, glob("../lang/*/*.klo", 0, NULL, &seeds));
	ASSERT_EQ(0, glob("../front/*/*.klo", GLOB_APPEND, NULL, &seeds));
	ASSERT_EQ(0, glob("../errors/*/*.klo", GLOB_APPEND, NULL, &seeds));
	for (size_t i = 0; i < seeds.gl_pathc; i++) {
		size_t size = read_seed(seeds.gl_pathv[i], seed);

		for (int j = 0; j < MUTANTS_PER_SEED; j++) {
			mutate(seed, size);
			accepted += fuzz_source(mutant, mutant_size);
		}
	}
	EXPECT_GT(accepted, seeds.gl_pathc);
	globfree(&seeds);
}

TEST_F_TIMEOUT(seeded, damaged_runs_are_refused_untouched, 7200)
{
	int accepted = 0;

	for (int i = 0; i < RUN_FILES; i++) {
		u8 input[128] = { i };

		input[1 + pick(sizeof(input) - 1)] = pick(256);
		input[1 + pick(4)] = i % 2 ? pick(256) : 0;
		accepted += fuzz_run_file(input, sizeof(input));
	}
	EXPECT_GT(accepted, 0);
	EXPECT_LT(accepted, RUN_FILES / 2);
}

TEST_HARNESS_MAIN
