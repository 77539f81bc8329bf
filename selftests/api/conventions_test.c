// SPDX-License-Identifier: MIT
/*
 * The compiler chooses how a closure is called, and whether a cell needs its test, from all that it
 * sees of a module. These go in and out of modules by the ways that it cannot see.
 */
#include "api/host.h"
#include "base/base.h"

#include "kselftest_harness.h"

HOST_FIXTURE(conventions)

/* Were it the module's alone, its result would come in registers and its argument be handed over. */
#define STEPPER                                                                                         \
	"enum Step { Done(int), More([int]) }"                                                          \
	"fn stepper(by: int) -> fn([int]) -> Step {"                                                    \
	"    |xs| { var ys = xs; ys.push(by);"                                                          \
	"           if ys.len() > 3 { Step::Done(ys.fold(0, |a, y| a + y)) }"                           \
	"           else { Step::More(ys) } }"                                                          \
	"}"                                                                                             \
	"fn drive(step: fn([int]) -> Step) -> int {"                                                    \
	"    var xs = [1];"                                                                             \
	"    loop { match step(xs) { Step::Done(n) => { return n; } Step::More(ys) => { xs = ys; } } }" \
	"}"

static struct klo_value called_with(struct klo_value closure, struct klo_value argument)
{
	struct klo_value result;

	must(klo_call(task, closure, &argument, 1, &result));
	return result;
}

static struct klo_value called(struct klo_value closure)
{
	struct klo_value result;

	must(klo_call(task, closure, NULL, 0, &result));
	return result;
}

static struct klo_module *loaded(const char *source, bool drops_exports)
{
	struct klo_script *script;
	struct klo_module *module;

	must(klo_compile("test", source, strlen(source), &script));
	if (drops_exports)
		klo_script_drop_exports(script);
	must(klo_load(task, script, &module));
	klo_script_free(script);
	return module;
}

static struct klo_value exported(struct klo_module *module, const char *name)
{
	struct klo_value closure;

	must(klo_export(task, module, name, &closure));
	return closure;
}

static const struct klo_function *registered(const char *name, const char *signature,
					     const char *captures,
					     int (*body)(struct klo_task *, struct klo_frame *))
{
	const struct klo_function *function;

	must(klo_register(task, &(struct klo_native){ name, signature, captures, body, NULL },
			  &function));
	return function;
}

TEST_F(conventions, a_closure_leaves_and_comes_back_here_or_to_another_module)
{
	struct klo_module *one = loaded(STEPPER, false), *other = loaded(STEPPER, false);
	struct klo_value step = called_with(exported(one, "stepper"), klo_int(5));

	EXPECT_EQ(16, klo_as_int(called_with(exported(one, "drive"), step)));
	EXPECT_EQ(16, klo_as_int(called_with(exported(other, "drive"), step)));
}

/* The direct call makes registers worth its while, but the other call may be of any closure. */
TEST_F(conventions, an_export_that_is_called_directly_too_still_gives_a_record)
{
	static const char source[] =
		"enum Step { Done(int), More([int]) }"
		"fn finish(xs: [int]) -> Step { Step::Done(xs.len()) }"
		"fn direct() -> int { match finish([]) { Step::Done(n) => n, _ => -1 } }"
		"fn finisher() -> fn([int]) -> Step { finish }";
	struct klo_module *one = loaded(source, false), *other = loaded(STEPPER, false);

	EXPECT_EQ(1, klo_as_int(called_with(exported(other, "drive"),
					    called(exported(one, "finisher")))));
}

static int forward(struct klo_task *own, struct klo_frame *frame)
{
	return klo_call(own, frame->captures[0], frame->args, 1, &frame->result);
}

static const struct klo_function *forwarder;

static int wrap(struct klo_task *own, struct klo_frame *frame)
{
	return klo_closure_new(own, forwarder, frame->args, 1, &frame->result);
}

TEST_F(conventions, an_extern_gives_a_native_closure_to_a_module_with_no_exports)
{
#define STEP "enum Step { Done(int), More([int]) } "
	forwarder = registered("forward", STEP "fn([int]) -> Step",
			       STEP "|inner: fn([int]) -> Step|", forward);
	registered("wrap", STEP "fn(fn([int]) -> Step) -> fn([int]) -> Step", NULL, wrap);
	EXPECT_EQ(0, klo_main(task, loaded(STEPPER
					   "extern fn wrap(fn([int]) -> Step) -> fn([int]) -> Step;"
					   "assert(drive(stepper(2)) == 7);"
					   "assert(drive(wrap(stepper(3))) == 10);"
					   /* Its last call, after which nothing has it. */
					   "assert(wrap(stepper(4))([]) == Step::More([4]));",
					   true)));
}

/* No task but the caller's ever has these cells, and the script has no `lock`. */
#define LEDGER                                                                               \
	"struct Tools { add: [fn(int)] }"                                                    \
	"fn ledger() -> fn(int) -> str {"                                                    \
	"    var sum = 0; var large = 0; var seen: [int] = [];"                              \
	"    let tools = Tools { add: [|n| { sum += n; }, |n| { if n > 5 { large += 1; } }," \
	"                              |n| { seen.push(n); }] };"                            \
	"    |n| { for add in tools.add { add(n); } f\"{sum} {large} {seen}\" }"             \
	"}"

static int call_and_roll_back(struct klo_task *own, struct klo_value closure)
{
	struct klo_value cell = new_cell("cell<int>", klo_int(0));

	return klo_begin(own, &cell, 1, KLO_FOREVER)					   ?:
		       klo_call(own, closure, (struct klo_value[]){ klo_int(9) }, 1, NULL) ?:
		       klo_rollback(own);
}

TEST_F(conventions, a_block_in_c_undoes_what_the_callees_of_its_callee_did)
{
	struct klo_value ledger = called(exported(loaded(LEDGER, false), "ledger"));

	called_with(ledger, klo_int(1));
	must(call_and_roll_back(task, ledger));
	EXPECT_STREQ("3 0 [1, 2]", shown(called_with(ledger, klo_int(2))));
}

/* That block logs the changes under `lock`, so those after it must be logged as well. */
TEST_F(conventions, a_cell_that_lives_and_dies_in_a_block_in_c_is_undone_soundly)
{
	struct klo_module *module =
		loaded("fn work(n: int) {"
		       "    var rows = [[to_str(n)]];"
		       "    let reset = [|| { rows = [[\"x\"]]; }; n][n - 1];"
		       "    let grow = [|| { rows[0].push(\"y\"); rows.pop(); }; n][n - 1];"
		       "    lock rows { rows[0][0] = to_str(n + 1); }"
		       "    grow(); reset();"
		       "}",
		       false);

	must(call_and_roll_back(task, exported(module, "work")));
}

static int rehearse(struct klo_task *own, struct klo_frame *frame)
{
	return call_and_roll_back(own, frame->args[0]);
}

TEST_F(conventions, so_does_a_block_in_an_extern)
{
	registered("rehearse", "fn(fn(int) -> str)", NULL, rehearse);
	EXPECT_EQ(0, klo_main(task, loaded(LEDGER "extern fn rehearse(fn(int) -> str);"
						  "let book = ledger(); book(1);"
						  "rehearse(|n| book(n));"
						  "assert(book(2) == \"3 0 [1, 2]\");",
					   true)));
}

static int make_elsewhere(struct klo_task *own, struct klo_frame *frame)
{
	struct klo_module *module = loaded(
		"fn make(n: int) -> fn() -> str { || { let m = n + 1; gc(); gc(); f\"{m} done\" } }",
		false);
	struct klo_value make = exported(module, "make");

	klo_module_release(own, module);
	return klo_call(own, make, frame->args, 1, &frame->result) ?: klo_release(own, make);
}

/* That call frees the closure as it starts, and then nothing but its frame leads to the module. */
TEST_F(conventions, a_module_outlives_the_last_call_of_its_last_closure)
{
	registered("make_elsewhere", "fn(int) -> fn() -> str", NULL, make_elsewhere);
	EXPECT_EQ(
		0,
		klo_main(
			task,
			loaded("extern fn make_elsewhere(int) -> fn() -> str;"
			       "fn fresh(n: int) -> fn() -> str {"
			       "    for _ in 100..n { print(fresh(0)(), fresh(1)(), fresh(2)(), fresh(3)(),"
			       "                            fresh(4)(), fresh(5)(), fresh(6)(), fresh(7)()); }"
			       "    make_elsewhere(n)"
			       "}"
			       "assert(fresh(args().len() + 41)() == \"42 done\");",
			       true)));
}

static bool listing_has(struct klo_module *module, const char *text)
{
	char *listing;
	size_t size;
	FILE *out = open_memstream(&listing, &size);
	bool has;

	must(klo_dump(task, module, KLO_DUMP_ASM, out));
	fclose(out);
	has = strstr(listing, text);
	free(listing);
	return has;
}

TEST_F(conventions, a_giant_function_calls_and_is_called_as_any_other)
{
	struct klo_module *module;
	char *source;
	size_t size;
	FILE *out = open_memstream(&source, &size);

	fputs(STEPPER LEDGER "fn giant(xs: [int]) -> Step { let v0 = xs.len();", out);
	for (int i = 0; i < 5000; i++)
		fprintf(out, "let v%d = v%d + 1;", i + 1, i);
	fputs("    let book = ledger(); var n = 0;"
	      "    try { lock n { book(7); fail(\"no\"); } } catch e { }"
	      "    assert(book(1) == \"1 0 [1]\");"
	      "    stepper(v5000)(xs)"
	      "}"
	      "assert(drive(giant) == 15007 && drive(stepper(1)) == 4);",
	      out);
	fclose(out);
	module = loaded(source, true);
	free(source);
	EXPECT_TRUE(listing_has(module, "interpret"));
	EXPECT_EQ(0, klo_main(task, module));
}

TEST_F(conventions, a_script_that_drops_its_exports_has_none_and_still_runs)
{
	struct klo_module *module = loaded(STEPPER "exit(drive(stepper(2)));", true);
	struct klo_value closure;

	EXPECT_ERROR(ENOENT, "drive", klo_export(task, module, "drive", &closure));
	EXPECT_EQ(7, klo_main(task, module));
	klo_script_drop_exports(NULL);
}

#define WRITER "fn writer() -> fn(int) { var m: map<int, int> = map(); |k| { m[k] = k; } }"

/* Only code that expects a shared map tries to store in it without a block. */
TEST_F(conventions, what_is_made_only_for_a_host_is_compiled_for_shared_cells)
{
	EXPECT_TRUE(listing_has(loaded(WRITER, false), "store_entry"));
	EXPECT_FALSE(listing_has(loaded(WRITER "writer()(1);", false), "store_entry"));
}

TEST_HARNESS_MAIN
