// SPDX-License-Identifier: MIT
/* What random programs do not reach: failures around the code, its memory, great sizes, its shape. */
#include "kselftest_harness.h"

#include <pthread.h>

#include "heap/safepoint.h"
#include "ir/build.h"
#include "jit/program.h"
#include "jit/target.h"
#include "run/run.h"

static struct klo_task *task;
static struct jit *jit;
static __thread struct arena arena;

static const void *refuse_to_compile(struct klo_task *caller, struct closure *closure,
				     enum closure_call call)
{
	(void)call;
	task_fail(caller, ERROR_LIMIT, "no code %u", closure->code);
	return NULL;
}

static void note_trace(struct klo_task *caller, const struct ir_site *sites, u32 site,
		       bool is_omitted)
{
	(void)caller, (void)is_omitted;
	world_note(sites[site].position);
}

static const struct jit_hooks hooks = { refuse_to_compile, note_trace };

FIXTURE(back_end){};

FIXTURE_SETUP(back_end)
{
	ASSERT_EQ(0, run_open(&(struct run_options){}, &task));
	ASSERT_EQ(0, jit_open(task, jit_host(), &hooks, &jit));
	world_reset();
}

FIXTURE_TEARDOWN(back_end)
{
	jit_close(jit);
	task_detach(task);
	arena_free(&arena);
}

static struct ir_builder new_function(bool is_entry)
{
	struct ir_function *fn = ir_function_new(&arena, "f");

	fn->is_entry = is_entry;
	return (struct ir_builder){ .fn = fn, .block = ir_block_new(fn) };
}

static struct ir_function *returning(struct ir_builder *b, struct ir_ins *value)
{
	ir_emit_args(b, IR_RETURN, IR_VOID, !!value, &value);
	return b->fn;
}

static struct ir_ins *owning(struct ir_builder *b, struct ir_ins *ins, u32 object)
{
	struct ir_roots *roots = arena_alloc(&arena, sizeof(*roots) + sizeof(void *));

	roots->values[roots->count++] = ir_address(b, &world.objects[object].closure);
	ins->roots = roots;
	return ins;
}

static struct ir_ins *call_c(struct ir_builder *b, const void *function, struct ir_ins *argument)
{
	struct ir_ins *call = ir_emit(b, IR_CALL_C, IR_VOID, b->fn->task, argument);

	call->imm = (intptr_t)function;
	return call;
}

/* Its function 1 is an entry, which passes its argument to @fn and returns whether that failed. */
static struct jit_unit *publish_with_entry(struct ir_function *fn, void *module)
{
	struct jit_batch *batch = jit_batch_new(jit, &arena);
	struct ir_builder b = new_function(true);
	struct ir_ins *param = ir_param(&b, IR_INT);
	struct ir_ins *call = ir_emit(&b, IR_CALL, IR_VOID, param, ir_int(&b, 0));
	struct jit_unit *unit = NULL;

	call->flags = IR_CATCHES;
	jit_batch_add(batch, fn, 0);
	jit_batch_add(batch, returning(&b, ir_take_result(&b, call, 0, IR_INT)), -1);
	jit_publish(task, batch, &(struct jit_unit_spec){ .module = module }, &unit);
	return unit;
}

static bool fails(const struct jit_unit *unit, u64 argument)
{
	return jit_enter(jit, task, jit_unit_address(unit, 1), argument, 0, 0);
}

static s32 releases_of(u32 object)
{
	return INT32_MAX - world.objects[object].header.count;
}

TEST_F(back_end, failure_to_compile_a_closure_unwinds_its_caller)
{
	struct ir_builder b = new_function(false);

	owning(&b, ir_emit(&b, IR_CALL_CLOSURE, IR_VOID, ir_address(&b, &world.objects[3].closure)),
	       1);
	EXPECT_TRUE(fails(publish_with_entry(returning(&b, NULL), NULL), 0));
	EXPECT_STREQ("no code 3", task->error.message);
	EXPECT_EQ(1, releases_of(1));
	EXPECT_EQ(0, releases_of(3));
}

static struct jit_unit *recursive_unit;
static u32 objects_published, modules_published;

static void reenter(struct klo_task *caller, u64 depth)
{
	if (depth)
		fails(recursive_unit, depth - 1);
	if (depth != 2)
		return;
	task_publish_roots(caller);
	for (void **root = caller->published.inline_roots; root < caller->published.at.next;
	     root++) {
		objects_published += *root == &world.objects[1].closure;
		modules_published += *root == &world.objects[2].closure;
	}
}

/* The roots are taken after two inner activations have come and gone, with four still there. */
TEST_F(back_end, nested_activations_publish_their_roots_and_modules)
{
	struct ir_builder b = new_function(false);

	owning(&b, call_c(&b, reenter, ir_param(&b, IR_INT)), 1);
	recursive_unit = publish_with_entry(returning(&b, NULL), &world.objects[2].closure);
	EXPECT_FALSE(fails(recursive_unit, 5));
	EXPECT_EQ(4, objects_published);
	EXPECT_EQ(4, modules_published);
}

TEST_F(back_end, frame_larger_than_the_stack_is_an_error)
{
	struct ir_builder b = new_function(false);

	ir_store(&b, IR_W64, ir_frame(b.fn, 64 << 20), 0, ir_int(&b, 1));
	task_set_stack_limit(task, (uintptr_t)__builtin_frame_address(0) - (1 << 20));
	EXPECT_TRUE(fails(publish_with_entry(returning(&b, NULL), NULL), 0));
	EXPECT_EQ(ERROR_STACK_OVERFLOW, task->error.code);
}

#define LONG_VALUES 6000
#define LONG_STEPS 40000

static u64 long_step(u64 sum, u32 i)
{
	return sum & BIT(i % 64) ? sum * 0x123456789abcdef1 + i : sum ^ (u64)(sum % 16 * 0.3);
}

static struct ir_ins *emit_long_step(struct ir_builder *b, struct ir_ins *sum, u32 i)
{
	struct ir_block *then = ir_side_block(b, false), *otherwise = ir_side_block(b, i % 5 == 0);
	struct ir_ins *value, *factor = ir_const(b->fn, IR_F64, 0x3fd3333333333333);
	struct ir_join join = {};

	ir_branch(b, IR_NE, ir_binary_imm(b, IR_AND, sum, BIT(i % 64)), ir_int(b, 0), then,
		  otherwise);
	b->block = then;
	value = ir_binary_imm(b, IR_MUL, sum, 0x123456789abcdef1);
	ir_join_from(b, &join, ir_single(ir_binary_imm(b, IR_ADD, value, i)));
	b->block = otherwise;
	value = ir_binary_imm(b, IR_AND, sum, 15);
	value = ir_emit(b, IR_SINT_TO_FLOAT, IR_F64, value);
	value = ir_binary(b, IR_MUL, value, factor);
	value = ir_emit(b, IR_FLOAT_TO_SINT, IR_INT, value);
	return ir_join_last(b, &join, ir_single(ir_binary(b, IR_XOR, sum, value))).parts[0];
}

/* Its code and its frame are beyond the reach of AArch64's short forms, and its values live long. */
TEST_F_TIMEOUT(back_end, huge_function, 300)
{
	static struct ir_ins *values[LONG_VALUES];
	struct ir_builder b = new_function(false);
	struct ir_ins *seed = ir_param(&b, IR_INT), *sum = seed;
	struct jit_unit *unit;
	u64 expected = 12345;

	owning(&b, ir_check(&b, IR_ULT, seed, ir_int(&b, 20000), IR_FAIL_INDEX), 1);
	for (u32 i = 0; i < LONG_VALUES; i++)
		values[i] = ir_binary_imm(&b, IR_ADD, seed, i);
	for (u32 i = 0; i < LONG_STEPS; i++) {
		sum = ir_binary(&b, IR_ADD, emit_long_step(&b, sum, i), values[i % LONG_VALUES]);
		expected = long_step(expected, i) + 12345 + i % LONG_VALUES;
	}
	ir_store(&b, IR_W64, ir_address(&b, world.words), 0, sum);
	unit = publish_with_entry(returning(&b, NULL), NULL);
	EXPECT_GT(jit_unit_size(unit), 3 << 19);
	EXPECT_FALSE(fails(unit, 12345));
	EXPECT_EQ(expected, world.words[0]);
	EXPECT_TRUE(fails(unit, 20001));
	EXPECT_NE(NULL, strstr(task->error.message, "20001"));
	EXPECT_EQ(1, releases_of(1));
}

static struct jit_unit *publish_constant(s64 constant)
{
	struct jit_batch *batch = jit_batch_new(jit, &arena);
	struct ir_builder b = new_function(true);
	struct jit_unit *unit = NULL;

	jit_batch_add(batch, returning(&b, ir_int(&b, constant)), -1);
	jit_publish(task, batch, &(struct jit_unit_spec){}, &unit);
	arena_free(&arena);
	return unit;
}

static s64 run_leaf(const struct jit_unit *unit)
{
	return ((s64(*)(void *))jit_unit_address(unit, 0))(NULL);
}

#define THREADS 3

/* Each runs and frees what another published, in pages that had other code a moment before. */
static void *churn(void *first)
{
	static struct published {
		struct jit_unit *unit;
		s64 constant;
	} * latest;
	uintptr_t wrong = 0;

	for (s64 constant = (intptr_t)first; constant < 3000; constant += THREADS) {
		struct published *mine = malloc(sizeof(*mine)), *theirs;

		*mine = (struct published){ publish_constant(constant), constant };
		theirs = exchange(&latest, mine, ACQ_REL);
		if (!theirs)
			continue;
		wrong += run_leaf(theirs->unit) != theirs->constant;
		jit_unit_free(jit, theirs->unit);
		free(theirs);
	}
	return (void *)wrong;
}

TEST_F_TIMEOUT(back_end, threads_publish_run_and_free_at_once, 300)
{
	const u8 *first = jit_unit_address(publish_constant(0), 0);
	pthread_t threads[THREADS];
	void *wrong;

	for (intptr_t i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, churn, (void *)i));
	for (u32 i = 0; i < THREADS; i++) {
		pthread_join(threads[i], &wrong);
		EXPECT_EQ(NULL, wrong);
	}
	EXPECT_LT((const u8 *)jit_unit_address(publish_constant(0), 0) - first, 4 * getpagesize());
}

static const char *permissions_at(const void *address)
{
	static char permissions[5];
	FILE *maps = fopen("/proc/self/maps", "r");
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, maps) > 0) {
		char *rest;
		uintptr_t from = strtoul(line, &rest, 16), to = strtoul(rest + 1, &rest, 16);

		if (from <= (uintptr_t)address && (uintptr_t)address < to)
			memcpy(permissions, rest + 1, 4);
	}
	free(line);
	fclose(maps);
	return permissions;
}

TEST_F(back_end, code_is_private_and_not_writable_and_goes_when_freed)
{
	struct jit_unit *unit = publish_constant(7);
	const void *code = jit_unit_address(unit, 0);

	EXPECT_STREQ("r-xp", permissions_at(code));
	jit_unit_free(jit, unit);
	EXPECT_STREQ("---p", permissions_at(code));
}

TEST_F(back_end, full_code_memory_is_an_error_until_a_unit_is_freed)
{
	struct target small = *jit_host();
	struct jit_unit *last = NULL, *unit;

	jit_close(jit);
	small.code_span = 1 << 20;
	ASSERT_EQ(0, jit_open(task, &small, &hooks, &jit));
	while ((unit = publish_constant(1)))
		last = unit;
	EXPECT_STREQ("a process has at most 1 MB of machine code", task->error.message);
	jit_unit_free(jit, last);
	EXPECT_EQ(2, run_leaf(publish_constant(2)));
}

/* Adds up an array, with a poll, a checked sum, and a call on a cold path. */
static struct ir_function *summing_loop(void)
{
	struct ir_builder b = new_function(false);
	struct ir_ins *array = ir_param(&b, IR_INT), *length = ir_param(&b, IR_INT);
	struct ir_block *header = ir_side_block(&b, false), *rare = ir_side_block(&b, true);
	struct ir_block *latch = ir_side_block(&b, false), *done = ir_side_block(&b, false);
	struct ir_ins *i, *sum, *item;

	ir_jump(&b, header);
	b.block = header;
	i = ir_emit(&b, IR_PHI, IR_INT, ir_int(&b, 0));
	sum = ir_emit(&b, IR_PHI, IR_INT, ir_int(&b, 0));
	ir_emit_args(&b, IR_POLL, IR_VOID, 0, NULL);
	ir_require(&b, IR_LT, i, length, done);
	item = ir_emit(&b, IR_LOAD, IR_INT, array, i);
	item->scale = 3;
	item->imm = 16;
	ir_branch(&b, IR_EQ, item, ir_int(&b, 0), rare, latch);
	b.block = rare;
	call_c(&b, world_interrupt, sum);
	ir_jump(&b, latch);
	b.block = latch;
	ir_add_arg(b.fn, sum, ir_binary(&b, IR_SADD_CHECKED, sum, item));
	ir_add_arg(b.fn, i, ir_binary_imm(&b, IR_ADD, i, 1));
	ir_jump(&b, header);
	b.block = done;
	return returning(&b, sum);
}

/* The mnemonics up to the first return, without padding. */
static const char *hot_path(const struct target *target, struct ir_function *fn)
{
	const char *path = "";
	struct jit_batch *batch;
	struct jit_unit *unit;
	char *text, mnemonic[16];
	size_t size;
	FILE *out = open_memstream(&text, &size);

	jit_close(jit);
	jit_open(task, target, &hooks, &jit);
	batch = jit_batch_new(jit, &arena);
	jit_batch_add(batch, fn, 0);
	if (!jit_publish(task, batch, &(struct jit_unit_spec){}, &unit))
		jit_disassemble(task, batch, unit, NULL, out);
	fclose(out);
	for (char *line = strtok(text, "\n"); line && !strstr(line, "ret");
	     line = strtok(NULL, "\n")) {
		if (sscanf(line, "%*s %15s", mnemonic) != 1 || !strcmp(mnemonic, "nop"))
			continue;
		/* Capstone 4 shows a movz as that, and later versions by its alias. */
		path = arena_printf(&arena, "%s %s", path,
				    strcmp(mnemonic, "movz") ? mnemonic : "mov");
	}
	free(text);
	return path;
}

TEST_F(back_end, loop_has_no_frame_and_no_moves_and_pays_nothing_for_a_cold_call)
{
	const char *x64 = hot_path(x64_targets, summing_loop());
	const char *a64 = hot_path(a64_targets, summing_loop());

	EXPECT_STREQ(" xor xor jmp mov test je add jo add cmp jb cmp jl mov", x64);
	EXPECT_STREQ(" add mov mov b ldr cbz adds b.vs add ldr tbnz cmp b.lt mov", a64);
}

static struct ir_function *lock_attempt(void)
{
	struct ir_builder b = new_function(false);
	struct ir_block *won = ir_side_block(&b, false), *lost = ir_side_block(&b, true);
	struct ir_ins *cell = ir_param(&b, IR_INT);

	ir_fork(&b, IR_TRY_LOCK, IR_ARGS(cell), won, lost);
	b.block = lost;
	returning(&b, NULL);
	b.block = won;
	ir_store(&b, IR_U8, cell, 0, ir_int(&b, 0))->flags = IR_ORDERED;
	return returning(&b, NULL);
}

/* Emulation would not show a missing acquire or release. */
TEST_F(back_end, lock_acquires_and_unlock_releases)
{
	const char *lse = hot_path(&a64_targets[A64_LSE | A64_BTI], lock_attempt());
	const char *exclusives = hot_path(a64_targets, lock_attempt());
	const char *x64 = hot_path(x64_targets, lock_attempt());

	EXPECT_STREQ(" bti mov mov casalb cbnz stlrb", lse);
	EXPECT_STREQ(" mov ldaxrb cbnz stlxrb cbnz stlrb", exclusives);
	EXPECT_STREQ(" mov xor lock jne mov", x64);
}

TEST_HARNESS_MAIN
