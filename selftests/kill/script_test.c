// SPDX-License-Identifier: MIT
/* A kill after every instruction of a script's machine code, and of the runtime that it calls. */
#include <klosure.h>
#include <string.h>

#include "jit/engine.h"
#include "kill/survivor.h"
#include "kselftest_harness.h"

/*
 * Each closure takes a step, which check() then counts: it must find the state of the last step
 * that it saw, or of one more.
 */
static const char source[] =
	"struct Book { position: int, cash: int }\n"
	"var count = 0;\n"
	"var from = 0;\n"
	"var to = 0;\n"
	"var joined = 0;\n"
	"var book = Book { position: 0, cash: 0 };\n"
	"var stock: map<int, [int]> = map();\n"
	"var names: [str] = [];\n"
	"var table: map<int, str> = map();\n"
	"var doublings = 0;\n"
	"var checked = 0;\n"
	"let queue: chan<fn() -> int> = chan(4);\n"
	"let add = || { joined += 1; };\n"
	"publish(\"update\", || { count += 1; });\n"
	"publish(\"transfer\", || { lock from, to { from -= 7; to += 7; add(); } });\n"
	"publish(\"trade\", || { lock book { book.position += 1; book.cash -= 5; } });\n"
	"publish(\"grow\", || {\n"
	"    lock stock, names {\n"
	"        let key = stock.len();\n"
	"        stock[key] = [key; 3];\n"
	"        stock[key][1] += 1;\n"
	"        names.push(f\"item {key}\");\n"
	"    }\n"
	"});\n"
	"publish(\"rehash\", || {\n"
	"    lock table, doublings {\n"
	"        for key in table.len()..2 * table.len() { table[key] = to_str(key); }\n"
	"        doublings += 1;\n"
	"    }\n"
	"});\n"
	"let shrink = || { checked = doublings; table = map(); for key in 0..4 { table[key] = to_str(key); } };\n"
	"shrink();\n"
	"publish(\"fail\", || {\n"
	"    try { lock book, to { book.cash += 1; to += 1; fail(\"no\"); } } catch e { }\n"
	"    count += 1;\n"
	"});\n"
	"fn book_one(inout book: Book, inout levels: sorted_map<int, deque<int>>) {\n"
	"    book.position += 1; book.cash -= 5; levels.entry(book.position % 3, deque()).push(1);\n"
	"}\n"
	"var lent = Book { position: 0, cash: 0 };\n"
	"var levels: sorted_map<int, deque<int>> = sorted_map();\n"
	"let bookers = [book_one; 2];\n"
	"publish(\"lend\", || { lock lent, levels { bookers[lent.position % 2](&lent, &levels); } });\n"
	"publish(\"send\", || { let n = pid(); queue.send(|| n - n + 1); count += queue.recv()!(); });\n"
	"let inbox: chan<[int]> = chan(2);\n"
	"let outbox: chan<[int]> = chan(2);\n"
	"var relayed = 0;\n"
	"var arrived = 0;\n"
	"var base = 0;\n"
	"inbox.send([0]); inbox.send([1]);\n"
	"publish(\"relay\", || lock { let m = inbox.recv()!; relayed += 1; outbox.send(m); });\n"
	"publish(\"check\", || -> int {\n"
	"    while let f = queue.try_recv() { assert(f() == 1); }\n"
	"    let left = inbox.try_recv();\n"
	"    let done = relayed;\n"
	"    while let m = outbox.try_recv() { assert(m == [arrived]); arrived += 1; }\n"
	"    assert(arrived == done && if left == null { done == base + 2 } else { left! == [done] });\n"
	"    base = done;\n"
	"    while inbox.try_recv() != null { }\n"
	"    inbox.send([done]); inbox.send([done + 1]);\n"
	"    assert(from + to == 0 && to == 7 * joined && book.cash == -5 * book.position);\n"
	"    assert(names.len() == stock.len());\n"
	"    for key, row in stock {\n"
	"        assert(row == [key, key + 1, key] && names[key] == f\"item {key}\");\n"
	"    }\n"
	"    assert(table.len() == 4 << (doublings - checked));\n"
	"    for key, text in table { assert(text == to_str(key)); }\n"
	"    assert(levels.values().fold(0, |n, level| n + level.len()) == lent.position);\n"
	"    assert(lent.cash == -5 * lent.position);\n"
	"    shrink();\n"
	"    count + joined + book.position + lent.position + stock.len() + doublings + relayed\n"
	"});\n";

struct scene {
	struct klo_task *task;
	struct klo_run *run;
	const char *path;
	s64 steps;
};

static struct klo_value look_up(struct klo_task *task, const char *name)
{
	struct klo_value closure;

	must(task, klo_lookup(task, name, KLO_ANY_TYPE, &closure));
	return closure;
}

/* The first call compiles the path, and counts as a step too. */
static void call_twice(void *arg)
{
	const struct scene *scene = arg;
	struct klo_value closure, result;
	struct klo_closure_info info;
	struct klo_task *task;

	must(NULL, klo_rejoin(scene->run, &task));
	closure = look_up(task, scene->path);
	must(task, klo_closure_inspect(task, closure, &info));
	must(task, klo_call(task, closure, NULL, 0, &result));
	must_hold(info.body == KLO_BODY_LINEAR &&
		  run_engine(task_run(task), BODY_LINEAR) == &jit_engine);
	step_begin();
	must(task, klo_call(task, closure, NULL, 0, &result));
	step_end();
}

static const char *before_or_after(void *arg, bool finished)
{
	struct scene *scene = arg;
	const struct klo_value check = look_up(scene->task, "check");
	struct klo_value result;
	s64 taken;

	if (klo_call(scene->task, check, NULL, 0, &result))
		return klo_error_report(scene->task);
	klo_release(scene->task, check);
	taken = klo_as_int(result) - scene->steps;
	scene->steps += taken;
	if (taken != 2 && (finished || taken != 1))
		return "a step was lost or doubled";
	if (klo_verify(scene->task) || klo_collect(scene->task) || klo_verify(scene->task))
		return klo_error_message(scene->task);
	return NULL;
}

FIXTURE(script)
{
	struct scene scene;
};

FIXTURE_VARIANT(script)
{
	const char *path;
};

#define PATH(name)                        \
	FIXTURE_VARIANT_ADD(script, name) \
	{                                 \
#name                     \
	}

PATH(update);
PATH(transfer);
PATH(trade);
PATH(grow);
PATH(rehash);
PATH(fail);
PATH(lend);
PATH(send);
PATH(relay);

FIXTURE_SETUP(script)
{
	struct klo_script *script;
	struct klo_module *module;
	struct klo_task *task;

	must(NULL, klo_open(NULL, &task));
	heap_expect_members(task->heap);
	must(NULL, klo_compile("kill.klo", source, strlen(source), &script));
	must(task, klo_load(task, script, &module));
	must(task, klo_main(task, module));
	klo_script_free(script);
	self->scene = (struct scene){ task, klo_run_of(task), variant->path, 0 };
}

FIXTURE_TEARDOWN(script)
{
	klo_detach(self->scene.task);
}

KILL_TEST(script, is_all_or_nothing)
{
	const struct step_test test = { .victim = call_twice,
					.check = before_or_after,
					.arg = &self->scene };

	EXPECT_LT(0, step_kill_everywhere(&test));
}

TEST_HARNESS_MAIN
