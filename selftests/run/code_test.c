// SPDX-License-Identifier: MIT
/* The code table and the name table. */
#include <signal.h>

#include "heap/helper.h"
#include "heap/layout.h"
#include "kselftest_harness.h"
#include "run/fixture.h"
#include "run/names.h"
#include "value/string.h"

#define FUNCTIONS 3

static u64 forgotten, last_forgotten;

static int give_module_id(struct klo_task *task __attribute__((__unused__)),
			  const struct function *function,
			  struct closure *closure __attribute__((__unused__)),
			  const u64 *args __attribute__((__unused__)), u64 *result)
{
	*result = function->module->id;
	return 0;
}

static void forget(struct klo_task *task __attribute__((__unused__)), u64 module_id)
{
	fetch_add(&forgotten, 1, RELAXED);
	store_relaxed(&last_forgotten, module_id);
}

static const struct engine_ops engine = { .call = give_module_id, .forget = forget };

static int try_module(struct klo_task *task, struct module **module)
{
	const struct klo_type *signature = job_signature(task);
	struct constant_spec text = { .kind = KLO_KIND_STRING, .text = "text", .length = 4 };
	struct function_spec functions[FUNCTIONS];

	for (int i = 0; i < FUNCTIONS; i++)
		functions[i] = (struct function_spec){ .name = "f", .captures = NO_CAPTURES };
	return module_new(task,
			  &(struct module_spec){ .name = "m",
						 .body = BODY_TREE,
						 .types = &signature,
						 .type_count = 1,
						 .constants = &text,
						 .constant_count = 1,
						 .functions = functions,
						 .function_count = FUNCTIONS },
			  module);
}

static struct module *new_module(struct klo_task *task)
{
	struct module *module;

	must(task, try_module(task, &module) ?: module_watch(task, module, BODY_TREE));
	return module;
}

static int call_by_id(struct klo_task *task, u64 id)
{
	struct klo_context *context = &task->context;

	context->stack[0] = id;
	context->stack_kinds[0] = KLO_KIND_UINT64;
	context->stack[1] = 0;
	context->stack_kinds[1] = KLO_KIND_UINT64;
	context->sp = 2;
	return context_call(task);
}

FIXTURE(code)
{
	struct klo_task *task;
};

FIXTURE_SETUP(code)
{
	self->task = open_anonymous();
	run_set_engine(task_run(self->task), BODY_TREE, &engine);
}

FIXTURE_TEARDOWN(code)
{
	const char *fault =
		heap_check_leaks(self->task) ? self->task->error.message : check_heap(self->task);

	EXPECT_STREQ("", fault ?: "");
	task_detach(self->task);
}

TEST_F(code, a_closure_keeps_its_module_and_an_id_does_not)
{
	struct klo_task *task = self->task;
	struct module *module = new_module(task);
	struct function last = module->functions[FUNCTIONS - 1];
	struct root *root = root_new(task, KLO_KIND_CLOSURE, (u64)module->functions[1].closure);
	u64 module_id = module->id;

	ASSERT_EQ(0, gc_collect(task));
	ASSERT_EQ(0, call_by_id(task, last.id));
	EXPECT_EQ(module_id, task->context.stack[0]);
	EXPECT_STREQ("text", ((struct string *)module->constants[0])->bytes);
	EXPECT_EQ(0U, forgotten);

	drop(task, root);
	ASSERT_EQ(0, gc_collect(task));
	EXPECT_EQ(1U, forgotten);
	EXPECT_EQ(module_id, last_forgotten);
	EXPECT_NE(last.code, new_module(task)->functions[FUNCTIONS - 1].code);
	ASSERT_EQ(0, gc_collect(task));
	EXPECT_EQ(last.code, new_module(task)->functions[FUNCTIONS - 1].code);
	EXPECT_EQ(-ENOENT, call_by_id(task, last.id));
	EXPECT_EQ(0U, task->context.sp);
}

TEST_F(code, a_parked_process_forgets_before_it_runs_again)
{
	struct klo_task *task = self->task;
	u32 code = new_module(task)->functions[0].code;
	struct klo_run *run = task_run(task);
	pid_t child;

	task_park(task);
	child = child_fork();
	if (!child) {
		task = rejoin(run);
		_exit((gc_collect(task) ?: gc_collect(task)) ||
		      new_module(task)->functions[0].code != code);
	}
	EXPECT_EQ(0, child_status(child));
	EXPECT_EQ(0U, forgotten);
	task_unpark(task);
	EXPECT_EQ(1U, forgotten);
}

static void stop_and_prune(struct klo_task *task, const struct marks *marks)
{
	static bool stopped;

	if (!exchange(&stopped, true, RELAXED))
		raise(SIGSTOP);
	code_prune(task, marks);
}

/* The second module takes an unmarked block in the first one's page. */
TEST_F(code, a_collector_that_was_stopped_spares_a_later_module)
{
	struct klo_task *task = self->task;
	struct module *first = new_module(task), *second = NULL;
	ROOT_GUARD(task, first);
	ROOT_GUARD(task, second);
	struct klo_run *run = task_run(task);
	struct heap_ops ops = run_heap_ops;
	pid_t child;

	ops.prune = stop_and_prune;
	task_park(task);
	child = child_fork();
	if (!child) {
		task = rejoin(run);
		task->heap->ops = &ops;
		_exit(gc_collect(task));
	}
	waitpid(child, NULL, WUNTRACED);
	task_unpark(task);
	second = new_module(task);
	task_park(task);
	kill(child, SIGCONT);
	EXPECT_EQ(0, child_status(child));
	task_unpark(task);
	EXPECT_EQ(0, call_by_id(task, second->functions[0].id));
}

/* A module that only its id leads to, and what the survivor made of it while the collector stood. */
struct revival {
	struct klo_task *task;
	struct function function;
	u64 module_id;
	struct root *revived;
	struct root *later;
};

static void make_garbage_module(void *arg)
{
	struct revival *revival = arg;
	struct module *module = new_module(revival->task);

	revival->function = module->functions[FUNCTIONS - 1];
	revival->module_id = module->id;
	revival->revived = NULL;
	task_park(revival->task);
}

static void step_and_prune(struct klo_task *task, const struct marks *marks)
{
	static bool began;

	if (!exchange(&began, true, RELAXED))
		step_begin();
	code_prune(task, marks);
}

static void collect_in_steps(void *arg)
{
	struct revival *revival = arg;
	struct klo_task *task = rejoin(task_run(revival->task));
	struct heap_ops ops = run_heap_ops;

	ops.prune = step_and_prune;
	task->heap->ops = &ops;
	must(task, gc_collect(task));
	step_end();
}

static const char *revive_by_id(void *arg)
{
	struct revival *revival = arg;
	struct klo_task *task = revival->task;
	const struct function *function;
	bool is_confused;

	store_relaxed(&task->heap->header->gc.heartbeat, 0); /* it has stood for long */
	task_unpark(task);
	function = code_function_by_id(task, revival->function.id);
	if (function)
		revival->revived = root_new(task, KLO_KIND_CLOSURE, (u64)function->closure);
	function = &new_module(task)->functions[0];
	revival->later = root_new(task, KLO_KIND_CLOSURE, (u64)function->closure);
	is_confused =
		function->code <= revival->function.code && last_forgotten != revival->module_id;
	task_park(task);
	return is_confused ? "an entry was reused before its module was forgotten" : NULL;
}

static bool call_and_drop(struct klo_task *task, struct root *root)
{
	struct closure *closure = (struct closure *)root->slot;
	const struct function *function = code_function(task, closure->code);
	bool works = function && function->closure == closure && !call_by_id(task, function->id);

	task->context.sp = 0;
	drop(task, root);
	return works;
}

static const char *check_revival(void *arg, bool finished __attribute__((__unused__)))
{
	struct revival *revival = arg;
	struct klo_task *task = revival->task;

	task_unpark(task);
	if (revival->revived && !call_and_drop(task, revival->revived))
		return "a module in use was dropped";
	if (!call_and_drop(task, revival->later))
		return "a later module was dropped";
	return check_heap(task) ?: forgotten == revival->module_id + 1 ? NULL : "a module stays";
}

static void expect_sound_pruning(struct __test_metadata *_metadata, struct klo_task *task,
				 bool survives)
{
	struct revival revival = { .task = task };

	if (!step_supported())
		SKIP(return, "no ptrace");
	task_run(task)->has_monitor = true;
	helper_stop(&task_run(task)->heap);
	EXPECT_LT(0, step_kill_everywhere(&(struct step_test){ .prepare = make_garbage_module,
							       .victim = collect_in_steps,
							       .stopped = revive_by_id,
							       .check = check_revival,
							       .arg = &revival,
							       .survives = survives,
							       .sample = 300 }));
}

TEST_F_TIMEOUT(code, a_collector_stands_still_anywhere_from_its_prune_on, 3600)
{
	expect_sound_pruning(_metadata, self->task, true);
}

TEST_F_TIMEOUT(code, a_collector_is_killed_anywhere_from_its_prune_on, 3600)
{
	expect_sound_pruning(_metadata, self->task, false);
}

TEST_F_TIMEOUT(code, replacing_modules_takes_flat_memory, 600)
{
	struct klo_task *task = self->task;
	u32 rounds = test_is_full() ? 1000000 : 100000;
	struct heap_stats stats;

	/* A helper that has no CPU lets the task run 16 MB ahead, which is more than these bounds. */
	helper_stop(task->heap);
	for (u32 i = 0; i < rounds; i++) {
		struct module *module = new_module(task);
		ROOT_GUARD(task, module);

		ASSERT_EQ(0, name_publish(task, "rule", 4, job_signature(task),
					  (u64)module->functions[0].closure));
	}
	ASSERT_EQ(0, gc_collect(task));
	heap_read_stats(task->heap, &stats);
	EXPECT_EQ(rounds - 1, forgotten);
	EXPECT_GT(1U << 20, stats.live);
	EXPECT_GT(24U << 20, stats.backed);
	EXPECT_GT(150000U, run_of(task)->shared->code_limit);
}

TEST_F(code, each_allocation_may_fail)
{
	struct module *module;
	int failures = 0, err;

	do {
		heap_fail_allocation(self->task, ++failures);
		err = try_module(self->task, &module) ?:
			      name_publish(self->task, "n", 1, int_type(self->task), 7);
	} while (err == -ENOMEM);
	heap_fail_allocation(self->task, 0);
	EXPECT_EQ(0, err);
	EXPECT_LT(FUNCTIONS + 3, failures);
}

TEST_F(code, names_are_found_replaced_and_removed)
{
	const struct klo_type *number = int_type(self->task), *type;
	struct klo_task *task = self->task;
	const u64 count = 20000;
	u64 value;

	for (u64 i = 0; i < 2 * count; i++) {
		u64 key = i % count;

		ASSERT_EQ(0, name_publish(task, (char *)&key, sizeof(key), number, i));
	}
	for (u64 key = 0; key < count; key += 2)
		ASSERT_EQ(1, name_unpublish(task, (char *)&key, sizeof(key)));
	for (u64 key = 0; key < count; key++) {
		type = NULL;
		ASSERT_EQ(key % 2 ? 0 : -ENOENT,
			  name_lookup(task, (char *)&key, sizeof(key), &type, &value));
		ASSERT_TRUE(!type || (type == number && value == key + count));
	}
	EXPECT_EQ(0, name_unpublish(task, "", 0));
	EXPECT_EQ(0, name_publish_once(task, "", 0, number, 1, &value));
	EXPECT_EQ(0, name_publish_once(task, "", 0, number, 2, &value));
	EXPECT_EQ(0, name_lookup(task, "", 0, &number, &value));
	EXPECT_EQ(1U, value);
	type = type_primitive(task, KLO_KIND_STRING);
	EXPECT_EQ(-EPROTOTYPE, name_lookup(task, "", 0, &type, &value));
	EXPECT_STREQ("\"\" is published as int, not as str", task->error.message);
}

TEST_F(code, names_that_come_and_go_leave_nothing)
{
	struct klo_task *task = self->task;
	static const char long_name[NAME_LENGTH_MAX + 1];
	struct heap_stats stats;

	for (u64 key = 0; key < 100000; key++) {
		ASSERT_EQ(0, name_publish(task, (char *)&key, sizeof(key), int_type(task), 0));
		ASSERT_EQ(1, name_unpublish(task, (char *)&key, sizeof(key)));
	}
	heap_read_stats(task->heap, &stats);
	EXPECT_GT(1U << 20, stats.used);
	EXPECT_EQ(0, name_publish(task, long_name, NAME_LENGTH_MAX, int_type(task), 0));
	EXPECT_EQ(-E2BIG, name_publish(task, long_name, sizeof(long_name), int_type(task), 0));
}

TEST_HARNESS_MAIN
