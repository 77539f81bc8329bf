// SPDX-License-Identifier: MIT
/* C and script together, on both engines. */
#include <pthread.h>

#include "api/host.h"
#include "lib/stepper.h"

#include "kselftest_harness.h"

ENGINES_FIXTURE(scripts)

static struct klo_value called(struct klo_value closure, const struct klo_value *args, size_t count)
{
	struct klo_value result;

	must(klo_call(task, closure, args, count, &result));
	return result;
}

TEST_F(scripts, types_match_by_name_and_structure)
{
#define DECLARATIONS                                                                             \
	"enum Side { Buy, Sell } enum Tree { Leaf, Node([Tree], Side?, Tree?) } struct None { }" \
	"struct All { a: map<u8, Tree>, b: (fn(f32))?, c: async fn() -> int, d: chan<None>, e: int?? }"
	struct klo_value identity =
		scripted(DECLARATIONS "fn identity(all: All?) -> All? { all }", "identity");

	EXPECT_EQ(type(DECLARATIONS "fn(All?) -> All?"), klo_type_of(task, identity));
}

TEST_F(scripts, c_finds_or_creates_a_shared_var)
{
	static const char *const totals =
		"struct Totals { n: u8, text: str, fee: decimal, xs: [int], by: map<str, int>, o: int? }";
	struct klo_value made, again, content;

	must(klo_shared(task, "n", "int", klo_int(5), &made));
	scripted("shared var n = 0; shared var m = 7; n += 1;", NULL);
	must(klo_shared(task, "n", "int", klo_int(9), &again));
	EXPECT_EQ(1, klo_equal(task, made, again));
	EXPECT_EQ(6, int_in(again));
	must(klo_shared(task, "m", "int", klo_null(), &again));
	EXPECT_EQ(7, int_in(again));

	must(klo_shared(task, "totals", totals, klo_null(), &made));
	must(klo_cell_get(task, made, &content));
	EXPECT_STREQ("Totals { n: 0, text: \"\", fee: 0, xs: [], by: {}, o: null }",
		     shown(content));
	EXPECT_EQ(-EPROTOTYPE,
		  klo_shared(task, "totals", "struct Totals { n: int }", klo_null(), &made));
	EXPECT_EQ(-EPROTOTYPE, klo_shared(task, "new", "str", klo_int(1), &made));
	EXPECT_EQ(-EINVAL, klo_shared(task, "new", "map<", klo_null(), &made));
	EXPECT_EQ(-EINVAL,
		  klo_shared(task, "new", "struct S { s: str, f: fn() }", klo_null(), &made));
	EXPECT_TRUE(said("has no zero value"));
	EXPECT_EQ(-ENOENT, klo_lookup(task, "new", KLO_ANY_TYPE, &made));
}

TEST_F(scripts, tuples_and_instances_match_those_of_scripts)
{
#define GENERICS \
	"struct Pair<A, B> { a: A, b: B } enum List<T> { End, More(T, List<T>) } struct Key { n: u8 }"
#define INSTANCE \
	"Pair<List<(i64, Key?)>, map<(int, str), [(async fn(chan<f32>, ()) -> task<int>)?]>>"
	struct klo_value identity = scripted(
		GENERICS "type It = " INSTANCE "; fn identity(x: It) -> It { x }", "identity");

	EXPECT_EQ(type(GENERICS "fn(" INSTANCE ") -> " INSTANCE), klo_type_of(task, identity));
	EXPECT_STREQ("(1, \"a\")",
		     shown(called(scripted("fn f() -> (int, str) { (1, \"a\") }", "f"), NULL, 0)));
}

TEST_F(scripts, files_and_the_environment_need_the_hosts_leave)
{
	struct klo_value tries = scripted(
		"fn attempt(f: fn()) -> str { try { f(); \"yes\" } catch e { e.code } }"
		"fn tries() -> [str] { [attempt(|| { read_file(\"/dev/null\"); }),"
		"attempt(|| write_file(\"/dev/null\", \"\")), attempt(|| { env(\"A\"); })] }",
		"tries");

	EXPECT_STREQ("[\"io\", \"io\", \"io\"]", shown(called(tries, NULL, 0)));
	must(klo_allow(task, KLO_ALLOW_FILES));
	EXPECT_STREQ("[\"yes\", \"yes\", \"io\"]", shown(called(tries, NULL, 0)));
	must(klo_allow(task, KLO_ALLOW_ENVIRONMENT));
	EXPECT_EQ(-EINVAL, klo_allow(task, 4 | KLO_ALLOW_FILES));
	EXPECT_STREQ("[\"io\", \"io\", \"yes\"]", shown(called(tries, NULL, 0)));
}

TEST_F(scripts, a_host_checks_and_tests)
{
	static const char source[] =
		"let idle = 1; test \"a\" { } fn f() { } test \"b\" { exit(4); }";
	struct klo_script *script;
	struct klo_module *module;

	EXPECT_EQ(1, klo_check("t.klo", source, strlen(source)));
	EXPECT_TRUE(strstr(klo_error_message(NULL), "t.klo:1:5: warning: `idle`"));
	EXPECT_EQ(0, klo_check("t.klo", "", 0));
	EXPECT_EQ(-EINVAL, klo_check("t.klo", "(", 1));
	EXPECT_EQ(-EINVAL, klo_check(NULL, "", 0));
	must(klo_compile("t.klo", source, strlen(source), &script));
	EXPECT_STREQ("b", klo_script_test(script, 1));
	EXPECT_TRUE(!klo_script_test(script, 2) && !klo_script_test(NULL, 0));
	must(klo_load(task, script, &module));
	klo_script_free(script);
	EXPECT_EQ(4, klo_run_test(task, module, 1));
	EXPECT_EQ(0, klo_run_test(task, module, 0));
	EXPECT_EQ(-ENOENT, klo_run_test(task, module, 2));
	EXPECT_EQ(-EINVAL, klo_run_test(task, NULL, 0));
	klo_module_release(task, module);
}

TEST_F(scripts, a_shared_var_is_a_named_cell)
{
	struct klo_value hits = published("hits", new_cell("cell<int>", klo_int(40))), made;

	scripted("shared var hits: int = 0; shared var made: int = 6; hits += 2; made += 1;", NULL);
	EXPECT_EQ(42, int_in(hits));
	ASSERT_EQ(0, klo_lookup(task, "made", type("cell<int>"), &made));
	EXPECT_EQ(7, int_in(made));
}

TEST_F(scripts, values_pass_both_ways)
{
	struct klo_value describe = scripted(
		"struct P { x: i8, tags: [str] }"
		"fn describe(name: str, n: i8, maybe: float?) -> P { P { x: -n, tags: [name, f\"{maybe}\"] } }",
		"describe");
	struct klo_value args[] = { klo_str("é"), klo_scalar(KLO_KIND_INT8, -5), klo_float(0) };

	EXPECT_STREQ("P { x: 5, tags: [\"é\", \"0.0\"] }", shown(called(describe, args, 3)));
	args[1] = klo_scalar(KLO_KIND_INT8, 5);
	args[2] = klo_null();
	EXPECT_EQ(-5, int_at(called(describe, args, 3), klo_str("x")));
	args[1] = klo_scalar(KLO_KIND_INT8, -128);
	EXPECT_EQ(-EOVERFLOW, klo_call(task, describe, args, 3, NULL));
	EXPECT_STREQ("overflow", klo_error_code(task));
}

TEST_F(scripts, a_captured_var_is_a_cell_that_c_can_lock)
{
	struct klo_value make = scripted(
		"fn make(step: int) -> fn() -> int { var n = 0; || { n += step; n } }", "make");
	struct klo_value counter = called(make, (struct klo_value[]){ klo_int(2) }, 1), cell,
			 result;
	struct klo_closure_info info;
	struct klo_callable *callable;
	const char *name = "";

	must(klo_closure_inspect(task, counter, &info));
	EXPECT_STREQ("test", info.module);
	ASSERT_EQ(2U, info.capture_count);
	for (unsigned int i = 0; strcmp(name, "n") != 0; i++)
		must(klo_capture(task, counter, i, &name, &cell));
	must(klo_bind(task, counter, type("fn() -> int"), &callable));
	must(klo_cell_add(task, cell, 100, NULL));
	must(klo_begin(task, &cell, 1, KLO_FOREVER));
	must(klo_invoke(task, callable, NULL, &result));
	EXPECT_EQ(102, klo_as_int(result));
	must(klo_rollback(task));
	EXPECT_EQ(100, int_in(cell));
	must(klo_unbind(task, callable));
}

/* A timed call always runs the general code, so it is the reference for both short cuts. */
static bool invoke_agrees_with_call(struct klo_value closure, const struct klo_callable *callable,
				    uint8_t kind, uint64_t a, uint64_t b)
{
	struct klo_value args[] = { klo_scalar(kind, a), klo_scalar(kind, b) };
	struct klo_value expected = klo_null(), checked = klo_null(), bound = klo_null();
	const int err = klo_call_timed(task, closure, args, 2, &expected, KLO_FOREVER);

	return klo_call(task, closure, args, 2, &checked) == err &&
	       klo_invoke(task, callable, (uint64_t[]){ a, b }, &bound) == err &&
	       !memcmp(&expected, &checked, sizeof(checked)) &&
	       !memcmp(&expected, &bound, sizeof(bound));
}

/* A closure that only computes is bound to code of its own, which has its own tests for errors. */
TEST_F(scripts, a_bound_call_gives_what_a_checked_one_does)
{
	static const char *const bodies[] = {
		"a + b",
		"a - b",
		"a * b",
		"a / b + a % 7",
		"(a << b) > b",
		"table[a as int] * b",
		"(a as u8 + b as u8) as f32",
		"if a < b { Side::Buy } else { Side::Sell }",
		"(a as i8)",
		"{ if a == b { fail(\"same\"); } }",
		"{ calls += 1; a * b }",
	};
	static const uint64_t edges[] = { 0, 1, 2, 63, 200, BIT(32), INT64_MAX, BIT(63), -2, -1 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(bodies); i++) {
		const char *name = i % 2 ? "u64" : "int";
		struct klo_callable *callable;
		struct klo_value closure;
		char source[400];

		snprintf(source, sizeof(source),
			 "enum Side { Buy, Sell } let table: [%s] = [3, 5]; var calls = 0;"
			 "publish(\"f\", |a: %s, b: %s| %s);",
			 name, name, name, bodies[i / 2]);
		scripted(source, NULL);
		closure = found("f");
		must(klo_bind(task, closure, klo_type_of(task, closure), &callable));
		if (i < 16 && variant->engine == KLO_ENGINE_AUTO)
			EXPECT_TRUE(callable->pure != NULL);
		for (size_t pair = 0; pair < ARRAY_SIZE(edges) * ARRAY_SIZE(edges); pair++) {
			ASSERT_TRUE(invoke_agrees_with_call(
				closure, callable, i % 2 ? KLO_KIND_UINT64 : KLO_KIND_INT64,
				edges[pair / ARRAY_SIZE(edges)], edges[pair % ARRAY_SIZE(edges)]))
			TH_LOG("%s, pair %zu", source, pair);
		}
		must(klo_unbind(task, callable));
	}
}

TEST_F(scripts, an_async_closure_gives_a_job)
{
	struct klo_value twice = scripted("async fn twice(n: int) -> int { 2 * n }", "twice"),
			 result;
	struct klo_value job = called(twice, (struct klo_value[]){ klo_int(21) }, 1);

	EXPECT_EQ(type("task<int>"), klo_type_of(task, job));
	must(klo_await(task, job, &result, KLO_FOREVER));
	EXPECT_EQ(42, klo_as_int(result));
}

static void count_close(void *pointer)
{
	(*(int *)pointer)++;
}

static const struct klo_handle_class file_class = { "a file", count_close };

static int open_file(struct klo_task *own, struct klo_frame *frame)
{
	if (!klo_length(own, frame->args[0]))
		return klo_fail(own, "the path is empty");
	return klo_handle_new(own, &file_class, frame->data, &frame->result);
}

static int apply(struct klo_task *own, struct klo_frame *frame)
{
	return klo_collect(own) ?:
				  klo_call(own, frame->args[0], frame->args + 1, 1, &frame->result);
}

TEST_F(scripts, externs_make_handles_fail_and_call_back)
{
	int closed = 0;
	struct klo_value run;

	must(klo_register(
		task, &(struct klo_native){ "open", "fn(str) -> handle", NULL, open_file, &closed },
		NULL));
	must(klo_register(task,
			  &(struct klo_native){ "apply", "fn(fn(str) -> str, str) -> str", NULL,
						apply, NULL },
			  NULL));
	run = scripted("extern fn open(str) -> handle;"
		       "extern fn apply(fn(str) -> str, str) -> str;"
		       "extern fn absent();"
		       "fn run() -> [str] {"
		       "    let file = open(\"a\");"
		       "    let kept = [f\"{pid() * 0}\"];"
		       "    [try { open(\"\"); \"\" } catch e { e.message },"
		       "     try { spawn(|| { let f = file; }); \"\" } catch e { e.code },"
		       "     try { absent(); \"\" } catch e { e.code },"
		       "     apply(|s| s + kept[0], kept[0] + \"!\")]"
		       "}",
		       "run");
	EXPECT_STREQ("[\"the path is empty\", \"not_transferable\", \"not_found\", \"0!0\"]",
		     shown(called(run, NULL, 0)));
	EXPECT_EQ(1, closed);
}

static int call_again(struct klo_task *own, struct klo_frame *frame)
{
	return klo_call(own, *(struct klo_value *)frame->data, frame->args, 1, &frame->result);
}

TEST_F(scripts, recursion_through_c_is_deep_and_then_overflows)
{
	struct klo_value down;

	must(klo_register(
		task, &(struct klo_native){ "again", "fn(int) -> int", NULL, call_again, &down },
		NULL));
	down = scripted("extern fn again(int) -> int;"
			"fn down(n: int) -> int { if n == 0 { 0 } else { again(n - 1) + 1 } }",
			"down");
	EXPECT_EQ(5000, klo_as_int(called(down, (struct klo_value[]){ klo_int(5000) }, 1)));
	EXPECT_EQ(-ELOOP, klo_call(task, down, (struct klo_value[]){ klo_int(-1) }, 1, NULL));
}

static void publish_rule(long version)
{
	char source[200];

	snprintf(
		source, sizeof(source),
		"let text = \"%ld\"; publish(\"rule\", || if parse_int(text)! == %ld { %ld } else { -1 });",
		version, version, version);
	scripted(source, NULL);
}

/* Versions never go back, and each call runs one version whole. */
static void call_rules_until(long last)
{
	for (long seen = 0; seen < last;) {
		struct klo_value rule = found("rule");
		long version = klo_as_int(called(rule, NULL, 0));

		if (version < seen)
			_exit(1);
		seen = version;
		must(klo_release(task, rule));
	}
	_exit(0);
}

TEST_F_TIMEOUT(scripts, a_rule_is_replaced_under_load_in_flat_memory, 3600)
{
	const long versions = test_is_full() ? 100000 : 2000;
	uint64_t early = 0;
	pid_t caller;

	publish_rule(0);
	caller = fork_member();
	if (!caller)
		call_rules_until(versions);
	for (long version = 1; version <= versions; version++) {
		publish_rule(version);
		if (version == versions / 10)
			early = heap_in_use();
	}
	EXPECT_EQ(0, child_status(caller));
	EXPECT_LE(heap_in_use(), early + (1 << 20));
}

static int use_file(struct klo_task *own, struct klo_frame *frame)
{
	void *pointer;

	return klo_handle_get(own, frame->args[0], &file_class, &pointer);
}

TEST_F(scripts, what_an_undo_lets_out_is_of_no_use_to_another_task)
{
	static int closed;
	struct klo_value run;

	must(klo_register(
		task, &(struct klo_native){ "open", "fn(str) -> handle", NULL, open_file, &closed },
		NULL));
	must(klo_register(task, &(struct klo_native){ "touch", "fn(handle)", NULL, use_file, NULL },
			  NULL));
	run = scripted("extern fn open(str) -> handle;"
		       "extern fn touch(handle);"
		       "fn run() -> [str] {"
		       "    var files = [open(\"a\")];"
		       "    var jobs = [spawn(|| 7)];"
		       "    let f = || [try { touch(files[0]); \"ok\" } catch e { e.code },"
		       "                try { await jobs[0]; \"ok\" } catch e { e.code },"
		       "                try { jobs[0].cancel(); \"ok\" } catch e { e.code }];"
		       "    var shared = || [\"\"];"
		       "    await spawn(|| { shared(); });"
		       "    try {"
		       "        lock shared, files, jobs {"
		       "            files = []; jobs = []; shared = f; fail(\"undo\");"
		       "        }"
		       "    } catch e {}"
		       "    let other: chan<[str]> = chan(1);"
		       "    spawn(|| { other.send(f()); });"
		       "    other.recv() ?? []"
		       "}",
		       "run");
	EXPECT_STREQ("[\"not_transferable\", \"not_transferable\", \"not_transferable\"]",
		     shown(called(run, NULL, 0)));
}

#define DESCENT_DEPTH 8000

/* At the bottom it collects, and with an argument of 1 then ends its thread. */
static int visit_level(struct klo_task *own, struct klo_frame *frame)
{
	int err = klo_as_int(frame->args[0]) ? 0 : klo_collect(own);

	if (!klo_as_int(frame->args[0]) && klo_as_int(frame->args[1]))
		pthread_exit(NULL);
	return err;
}

static void *descend_and_exit(void *run)
{
	struct klo_value args[] = { klo_int(DESCENT_DEPTH), klo_int(1) }, descend;
	struct klo_task *own;

	must(klo_attach(run, &own));
	must(klo_lookup(own, "descend", KLO_ANY_TYPE, &descend));
	klo_call(own, descend, args, 2, NULL);
	return run;
}

TEST_F_TIMEOUT(scripts, c_is_called_at_every_level_of_a_deep_recursion, 300)
{
	struct klo_value args[] = { klo_int(DESCENT_DEPTH), klo_int(0) }, descend;
	pthread_t thread;
	void *returned;

	must(klo_register(task,
			  &(struct klo_native){ "visit", "fn(int, int)", NULL, visit_level, NULL },
			  NULL));
	descend = published(
		"descend",
		scripted(
			"extern fn visit(level: int, exits: int);"
			"fn descend(n: int, exits: int) -> int {"
			"    let label = to_str(n);"
			"    visit(n, exits);"
			"    if n == 0 { 0 } else { descend(n - 1, exits) + parse_int(label)! - n + 1 }"
			"}",
			"descend"));
	EXPECT_EQ(DESCENT_DEPTH, klo_as_int(called(descend, args, 2)));
	ASSERT_EQ(0, pthread_create(&thread, NULL, descend_and_exit, klo_run_of(task)));
	pthread_join(thread, &returned);
	EXPECT_EQ(NULL, returned);
	must(klo_collect(task));
}

TEST_HARNESS_MAIN
