// SPDX-License-Identifier: MIT
/*
 * Random IR must do as machine code what it does in the evaluator. KLOSURE_TEST_SEED=N runs that
 * one program, and lists its IR and its code.
 */
#include "kselftest_harness.h"

#include <math.h>

#include "jit/program.h"
#include "jit/target.h"
#include "run/run.h"

#define SAMPLE_PROGRAMS 1500
#define FULL_PROGRAMS 100000
#define RUNS 3

static struct {
	struct jit *jit;
	struct jit_unit *units[2];
	u32 split; /* the functions from this one on are in the second unit */
	bool verbose;
} compiled;

static const void *address_of(void *data, s64 symbol)
{
	bool second = symbol >= compiled.split;

	(void)data;
	return jit_unit_address(compiled.units[second], symbol - second * compiled.split);
}

static const void *compile_hook(struct klo_task *task, struct closure *closure,
				enum closure_call call)
{
	u64 history = world.history;

	(void)task;
	world_blend(0, 0, 0); /* for what it does to the registers */
	world.history = history;
	jit_set_code(compiled.jit, call, closure->code, address_of(NULL, closure->code));
	return jit_get_code(compiled.jit, call, closure->code);
}

static void trace_hook(struct klo_task *task, const struct ir_site *sites, u32 site,
		       bool is_omitted)
{
	(void)task, (void)is_omitted;
	world_note(sites[site].position);
}

static int compile_unit(struct klo_task *task, const struct program *program, u32 from, u32 to,
			struct jit_unit **unit)
{
	struct jit_batch *batch = jit_batch_new(compiled.jit, program->functions[0]->arena);
	int err;

	for (u32 i = from; i < to; i++) {
		jit_batch_add(batch, program->functions[i], i);
		for (u32 call = 0; call < CLOSURE_CALLS; call++)
			jit_set_code(compiled.jit, call, i, NULL);
		if (compiled.verbose)
			ir_print(program->functions[i], stdout);
	}
	err = jit_publish(task, batch, &(struct jit_unit_spec){ .resolve = address_of }, unit);
	if (!err && compiled.verbose)
		err = jit_disassemble(task, batch, *unit, NULL, stdout);
	fflush(stdout);
	return err;
}

/* Which NaN an operation gives is not defined. */
static void forget_nans(void)
{
	for (u32 i = 0; i < WORLD_WORDS; i++) {
		world.doubles[i] = isnan(world.doubles[i]) ? NAN : world.doubles[i];
		world.floats[i] = isnan(world.floats[i]) ? NAN : world.floats[i];
	}
}

static void run_thrice(struct klo_task *task, const struct program *program, u64 seed)
{
	world_reset();
	for (u32 run = 0; run < RUNS; run++) {
		const u64 args[3] = { run, world.history, seed * 0x2545f4914f6cdd1d >> 20 * run };

		world_note(program ? program_evaluate(program, task, args) :
				     jit_enter(compiled.jit, task,
					       address_of(NULL, PROGRAM_FUNCTIONS - 1), args[0],
					       args[1], args[2]));
		world_recover(task);
	}
	forget_nans();
}

/* Returns what went wrong, or NULL. */
static const char *try_program(struct klo_task *task, struct arena *arena, u64 seed)
{
	u8 expected[sizeof(world)];
	struct program program;

	program_generate(&program, arena, seed);
	for (u32 i = 0; i < PROGRAM_FUNCTIONS; i++) {
		const char *problem = ir_verify(program.functions[i]);

		if (problem)
			return problem;
	}
	run_thrice(task, &program, seed);
	memcpy(expected, &world, sizeof(world));

	compiled.split = 1 + seed % (PROGRAM_FUNCTIONS - 1);
	if (compile_unit(task, &program, 0, compiled.split, &compiled.units[0]) ||
	    compile_unit(task, &program, compiled.split, PROGRAM_FUNCTIONS, &compiled.units[1]))
		return task->error.message;
	run_thrice(task, NULL, seed);
	jit_unit_free(compiled.jit, compiled.units[0]);
	jit_unit_free(compiled.jit, compiled.units[1]);
	for (size_t i = 0; i < sizeof(world); i++)
		if (expected[i] != ((u8 *)&world)[i])
			return arena_printf(arena, "the world differs at byte %zu", i);
	return NULL;
}

static char crash_message[64];

static void report_crash(int signal)
{
	_exit(write(STDOUT_FILENO, crash_message, strlen(crash_message)) < 0 ? signal : KSFT_FAIL);
}

static void try_programs(struct __test_metadata *_metadata, const struct target *target, u64 first)
{
	const char *only = getenv("KLOSURE_TEST_SEED");
	u64 count = only ? 1 : getenv("KLOSURE_TEST_FULL") ? FULL_PROGRAMS : SAMPLE_PROGRAMS;
	struct klo_task *task;

	ASSERT_EQ(0, run_open(&(struct run_options){}, &task));
	ASSERT_EQ(0, jit_open(task, target, &(struct jit_hooks){ compile_hook, trace_hook },
			      &compiled.jit));
	compiled.verbose = only;
	signal(SIGSEGV, report_crash);
	signal(SIGILL, report_crash);
	for (u64 seed = only ? strtoull(only, NULL, 0) : first; count--; seed++) {
		struct arena arena = {};
		const char *problem;

		snprintf(crash_message, sizeof(crash_message), "# seed %llu crashed\n",
			 (unsigned long long)seed);
		problem = try_program(task, &arena, seed);
		EXPECT_EQ(NULL, problem)
		TH_LOG("seed %llu: %s", (unsigned long long)seed, problem);
		arena_free(&arena);
		if (problem)
			break;
	}
	jit_close(compiled.jit);
	task_detach(task);
}

#define TEST_SLOWLY(name) TEST_F_TIMEOUT(programs, name, 3600)

FIXTURE(programs){};

FIXTURE_SETUP(programs)
{
}

FIXTURE_TEARDOWN(programs)
{
}

TEST_SLOWLY(agree_on_this_cpu)
{
	try_programs(_metadata, jit_host(), 0);
}

/* A target's variants are in order of their features, so the one with none is first. */
TEST_SLOWLY(agree_with_no_optional_features)
{
	try_programs(_metadata, jit_host() - jit_host()->features, FULL_PROGRAMS);
}

TEST_HARNESS_MAIN
