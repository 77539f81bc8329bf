// SPDX-License-Identifier: MIT
/*
 * A reader is stopped after each instruction of a read. A writer goes on meanwhile, and the reader
 * then gives a value that was committed.
 */
#include <sys/stat.h>

#include "api/api.h"
#include "api/mirror.h"
#include "heap/alloc.h"
#include "heap/helper.h"
#include "lib/stepper.h"
#include "sync/cell.h"

#include "kselftest_harness.h"

HOST_FIXTURE(stopped)

/* Every part of the state holds its generation, and what is undone or freed is followed by -7. */
static const char source[] =
	"struct Row { name: str, marks: [i32], best: int? }\n"
	"shared var count = 0;\n"
	"shared var row = Row { name: \"0\", marks: [0], best: 0 };\n"
	"shared var large: [int] = [];\n"
	"shared var ints: map<int, int> = map();\n"
	"shared var mirrored: map<int, int> = map();\n"
	"shared var words: map<str, int> = map();\n"
	"shared var texts: map<(int, str), str> = map();\n"
	"shared var levels: sorted_map<str, int> = sorted_map();\n"
	"shared var prices: sorted_map<decimal, int> = sorted_map();\n"
	"shared var queue: deque<int> = deque();\n"
	"shared var pages: cache<str, int> = cache(1 << 20);\n"
	"let store = |n: int| {\n"
	"    count = n;\n"
	"    row.name = to_str(n); row.marks[0] = n as i32; row.best = n;\n"
	"    large[99_999] = n;\n"
	"    for i in 0..300 { ints[i] = n; mirrored[i] = n; }\n"
	"    for i in 0..40 {\n"
	"        let key = f\"a long key {i}\";\n"
	"        words[key] = n; levels[key] = n; pages[key] = n; texts[(i, key)] = to_str(n);\n"
	"    }\n"
	"    prices.clear();\n"
	"    for i in 0..40 { prices[(n + i) as decimal] = n; }\n"
	"    while queue.len() < 100 { queue.push(n); }\n"
	"    queue[70] = n;\n"
	"};\n"
	"let replace = |n: int| {\n"
	"    row = Row { name: to_str(n), marks: [0], best: n };\n"
	"    large = [0; 100_000];\n"
	"    ints = map(); words = map(); texts = map(); levels = sorted_map(); queue = deque();\n"
	"    pages = cache(1 << 20); mirrored = map();\n"
	"    store(n);\n"
	"};\n"
	"publish(\"store\", |n: int| { lock count { store(n); } });\n"
	"publish(\"replace\", |n: int| { lock count { replace(n); } });\n"
	"let number = |text: str| parse_int(text)!;\n"
	"publish(\"a_scalar\", || count);\n"
	"publish(\"a_field\", || row.best!);\n"
	"publish(\"an_element\", || row.marks[0] as int);\n"
	"publish(\"a_string\", || number(row.name));\n"
	"publish(\"an_int_key\", || ints[17]);\n"
	"publish(\"a_mirror\", || mirrored[17]);\n"
	"publish(\"a_string_key\", || words.get(\"a long key 17\")!);\n"
	"publish(\"a_tuple_key\", || number(texts[(17, \"a long key 17\")]));\n"
	"publish(\"a_sorted_key\", || levels[\"a long key 17\"]);\n"
	"publish(\"a_first_key\", || prices.first_key()! as int);\n"
	"publish(\"a_deque\", || queue[70]);\n"
	"publish(\"a_cache\", || pages.get(\"a long key 17\")!);\n"
	"publish(\"a_snapshot\", || { let all = queue; all[70] });\n"
	"replace(0);\n";

#define POISON (-7)

enum meanwhile {
	WRITER_COMMITS, /* in place, and then with all that the reader may have seen freed */
	WRITER_UNDOES,	/* its block is still open when the reader goes on */
	READER_DIES,
};

struct scene {
	s64 (*read)(struct klo_value source);
	const char *name; /* of what it reads, or calls */
	enum meanwhile meanwhile;
	s64 generation;
	s64 first;		 /* the generation at the start of the round */
	struct klo_value string; /* a share of the row's name, then */
	blkcnt_t backed;
	pid_t undoer;
	struct {
		s64 value;
		bool is_done;
		bool is_poisoned;
	} * seen;
};

static void call_with(const char *name, s64 n)
{
	const struct klo_value closure = found(name);

	must(klo_call(task, closure, (struct klo_value[]){ klo_int(n) }, 1, NULL));
	must(klo_release(task, closure));
}

static void prepare(void *argument)
{
	struct scene *scene = argument;
	const struct klo_value row = found("row"), mirrored = found("mirrored");

	memset(scene->seen, 0, sizeof(*scene->seen));
	call_with("replace", ++scene->generation);
	must(klo_publish(task, "latest", klo_int(scene->generation)));
	scene->first = scene->generation;
	scene->backed = scene->undoer = 0;
	must(klo_get(task, row, klo_str("name"), &scene->string));
	must(klo_release(task, row));
	open_mirror(mirrored, klo_int(17));
	must(klo_release(task, mirrored));
}

static void reader(void *argument)
{
	const struct scene *scene = argument;
	struct klo_value from;

	must(klo_rejoin(klo_run_of(task), &task));
	from = found(scene->name);
	scene->read(from);
	step_begin();
	scene->seen->value = scene->read(from);
	store_release(&scene->seen->is_done, true);
	step_end();
}

static bool reader_waits(const struct klo_value *cells, size_t count)
{
	while (count--) {
		if (load_relaxed(&klo__cell_of(cells[count])->waiters) & CELL_READER)
			return true;
	}
	return false;
}

static void undo_when_the_reader_waits(const struct scene *scene)
{
	const struct klo_value cells[] = { found("count"),  found("row"),     found("large"),
					   found("ints"),   found("words"),   found("texts"),
					   found("levels"), found("prices"),  found("queue"),
					   found("pages"),  found("mirrored") };

	must(klo_begin(task, cells, ARRAY_SIZE(cells), KLO_FOREVER));
	call_with("store", POISON);
	store_release(&scene->seen->is_poisoned, true);
	must(eventually(load_acquire(&scene->seen->is_done) ||
			reader_waits(cells, ARRAY_SIZE(cells))) -
	     1);
	must(klo_rollback(task));
	klo_detach(task);
	_exit(0);
}

static blkcnt_t backed_blocks(void)
{
	struct stat status;

	must(fstat(task->heap->fd, &status));
	return status.st_blocks;
}

static const char *go_on_writing(void *argument)
{
	struct scene *scene = argument;
	const struct klo_value count = found("count");

	if (scene->meanwhile == WRITER_UNDOES) {
		must(klo_release(task, count));
		scene->undoer = fork_member();
		if (!scene->undoer)
			undo_when_the_reader_waits(scene);
		return eventually(load_acquire(&scene->seen->is_poisoned)) ? NULL :
									     "the writer waits";
	}
	call_with("store", ++scene->generation);
	call_with("replace", ++scene->generation);
	must(klo_publish(task, "latest", klo_int(scene->generation)));
	must(klo_begin(task, &count, 1, KLO_FOREVER));
	call_with("replace", POISON);
	must(klo_rollback(task));
	must(klo_release(task, count));
	must(api_enter(task));
	heap_trim(task);
	api_leave(task, 0);
	scene->backed = backed_blocks();
	return NULL;
}

static const char *check(void *argument, bool finished)
{
	struct scene *scene = argument;
	const s64 value = scene->seen->value;
	const s32 count = object_count((void *)scene->string.bits);

	must(klo_release(task, scene->string));
	if (scene->undoer && child_status(scene->undoer))
		return "the writer failed";
	if (finished && (value < scene->first || value > scene->generation))
		return "the reader gave a value that was never committed, or an old one";
	if (finished && scene->backed && backed_blocks() > scene->backed)
		return "the reader touched memory that had been given back";
	if (finished && count != (scene->generation == scene->first ? -2 : -1))
		return "a share was lost or doubled";
	return klo_collect(task) || klo_verify(task) ? klo_error_message(task) : NULL;
}

static bool reads_well(s64 (*read)(struct klo_value source), const char *name,
		       enum meanwhile meanwhile)
{
	struct scene scene = { read, name, meanwhile, .seen = child_shared(sizeof(*scene.seen)) };
	const struct step_test test = { .prepare = prepare,
					.victim = reader,
					.stopped = go_on_writing,
					.check = check,
					.arg = &scene,
					.survives = meanwhile != READER_DIES,
					.sample = 12 };

	return step_kill_everywhere(&test) > 0;
}

#define READER_TEST(title, read, name, can_die)                               \
	TEST_F(stopped, title)                                                \
	{                                                                     \
		if (!step_supported())                                        \
			SKIP(return, "needs ptrace");                         \
		helper_stop(task->heap);                                      \
		scripted(source, NULL);                                       \
		must(child_status(fork_member() ?: leave()));                 \
		EXPECT_TRUE(reads_well(read, name, WRITER_COMMITS));          \
		EXPECT_TRUE(reads_well(read, name, WRITER_UNDOES));           \
		EXPECT_TRUE(!can_die || reads_well(read, name, READER_DIES)); \
	}

/* The audit allows for what other processes held only once the test has forked a member. */
static pid_t leave(void)
{
	klo_detach(task);
	_exit(0);
}

static s64 call(struct klo_value closure)
{
	struct klo_value result;

	must(klo_call(task, closure, NULL, 0, &result));
	return klo_as_int(result);
}

#define SCRIPT_TEST(name, can_die) READER_TEST(in_a_script_##name, call, #name, can_die)

SCRIPT_TEST(a_scalar, false)
SCRIPT_TEST(a_field, false)
SCRIPT_TEST(an_element, false)
SCRIPT_TEST(a_string, true)
SCRIPT_TEST(an_int_key, false)
SCRIPT_TEST(a_mirror, false)
SCRIPT_TEST(a_string_key, false)
SCRIPT_TEST(a_tuple_key, false)
SCRIPT_TEST(a_sorted_key, false)
SCRIPT_TEST(a_first_key, false)
SCRIPT_TEST(a_deque, false)
SCRIPT_TEST(a_cache, false)
SCRIPT_TEST(a_snapshot, true)

static s64 last_element(struct klo_value array)
{
	return int_at(array, klo_int(99999));
}

static s64 by_int(struct klo_value map)
{
	return int_at(map, klo_int(17));
}

static s64 by_text(struct klo_value map)
{
	return int_at(map, klo_str("a long key 17"));
}

static s64 by_name(struct klo_value unused)
{
	(void)unused;
	return klo_as_int(found("latest"));
}

READER_TEST(in_c_a_scalar, int_in, "count", false)
READER_TEST(in_c_an_element, last_element, "large", false)
READER_TEST(in_c_an_int_key, by_int, "ints", false)
READER_TEST(in_c_a_mirror, by_int, "mirrored", false)
READER_TEST(in_c_a_string_key, by_text, "words", false)
READER_TEST(in_c_a_name, by_name, "count", true)

TEST_HARNESS_MAIN
