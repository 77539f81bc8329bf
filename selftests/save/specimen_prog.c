// SPDX-License-Identifier: MIT
/*
 * The values of the specimen run that only C can make.
 *
 *	specimen_prog make|check|check-2 RUN
 */
#include <klosure.h>
#include <stdlib.h>
#include <string.h>

#define LATIN_1_NAME "caf\xe9"

static struct klo_task *task;

#define must(call)                                                                   \
	do {                                                                         \
		if ((call) < 0) {                                                    \
			fprintf(stderr, "%s: %s\n", #call, klo_error_message(task)); \
			exit(1);                                                     \
		}                                                                    \
	} while (0)

static int scale(struct klo_task *caller, struct klo_frame *frame)
{
	int64_t calls = 0;
	const int err = klo_cell_add(caller, frame->captures[1], 1, &calls);

	frame->result = klo_int(klo_as_int(frame->captures[0]) * klo_as_int(frame->args[0]));
	return err;
}

static void make_broadcast(const char *name, enum klo_overflow overflow, bool closed)
{
	struct klo_value broadcast;

	must(klo_broadcast_new(task, klo_type_from(task, "broadcast<int>"), 2, overflow,
			       &broadcast));
	if (closed)
		must(klo_close(task, broadcast));
	must(klo_publish(task, name, broadcast));
}

static void make_buffer(const char *name, const char *type, size_t alignment)
{
	struct klo_value buffer;
	void *data;

	must(klo_buffer_new_aligned(task, klo_type_from(task, type), 3, alignment, &buffer, &data));
	memcpy(data, (const int32_t[]){ 1, -2, 3 }, 3 * sizeof(int32_t));
	must(klo_publish(task, name, buffer));
}

static void make(const struct klo_function *function)
{
	struct klo_value captures[2] = { klo_int(10) }, closure, cells;

	must(klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(7), &captures[1]));
	must(klo_closure_new(task, function, captures, 2, &closure));
	must(klo_publish(task, "native", closure));
	must(klo_map_new(task, klo_type_from(task, "cell<map<str, cell<int>>>"), &cells));
	must(klo_set(task, &cells, klo_str("calls"), captures[1]));
	must(klo_publish(task, LATIN_1_NAME, cells));
	make_broadcast("waits", KLO_SENDER_WAITS, false);
	make_broadcast("misses", KLO_READER_MISSES, false);
	make_broadcast("ended", KLO_READER_MISSES, true);
	make_buffer("page", "[i32]", 4096);
	make_buffer("line", "struct Word { bits: i32 } [Word]", 256);
}

/* Prints how many of three messages it takes while a subscriber reads none. */
static void check_broadcast(const char *name)
{
	struct klo_value broadcast, subscription;
	int sent = 0;

	must(klo_lookup(task, name, KLO_ANY_TYPE, &broadcast));
	must(klo_subscribe(task, broadcast, &subscription));
	while (sent < 3 && !klo_send(task, broadcast, klo_int(sent), 0))
		sent++;
	printf(" %s %d", name, sent);
}

static void check(void)
{
	struct klo_value closure, cells, cell, result, calls, argument = klo_int(4);

	must(klo_lookup(task, "native", klo_type_from(task, "fn(int) -> int"), &closure));
	must(klo_call(task, closure, &argument, 1, &result));
	must(klo_lookup(task, LATIN_1_NAME, KLO_ANY_TYPE, &cells));
	must(klo_get(task, cells, klo_str("calls"), &cell));
	must(klo_cell_get(task, cell, &calls));
	printf("%ld %ld", klo_as_int(result), klo_as_int(calls));
	check_broadcast("waits");
	check_broadcast("misses");
	check_broadcast("ended");
	putchar('\n');
}

/* Prints the last element, and how far the first is past a multiple of @alignment. */
static void check_buffer(const char *name, size_t alignment)
{
	struct klo_value buffer;
	const void *data;

	must(klo_lookup(task, name, KLO_ANY_TYPE, &buffer));
	must(klo_view(task, buffer, &data));
	printf("%s %d %zu\n", name, ((const int32_t *)data)[2], (uintptr_t)data % alignment);
}

static void check_format_2(void)
{
	check_buffer("page", 4096);
	check_buffer("line", 256);
}

int main(int argc, char **argv)
{
	const struct klo_native native = { "scale", "fn(int) -> int", "|by: int, calls: cell<int>|",
					   scale, NULL };
	const struct klo_function *function;

	if (argc != 3)
		return 2;
	must(klo_open(&(struct klo_options){ .name = argv[2], .mode = KLO_JOIN }, &task));
	must(klo_register(task, &native, &function));
	if (strcmp(argv[1], "make") == 0)
		make(function);
	else if (strcmp(argv[1], "check") == 0)
		check();
	else
		check_format_2();
	klo_detach(task);
	return 0;
}
