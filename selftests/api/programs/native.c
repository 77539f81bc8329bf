// SPDX-License-Identifier: MIT
/*
 * A user's program, which linking_test.sh builds in several ways. It is both C and C++.
 *
 *	native publish|call|call-unregistered
 */
#include <klosure.h>
#include <string.h>

static int scale(struct klo_task *task, struct klo_frame *frame)
{
	int64_t calls = 0;
	int err = klo_cell_add(task, frame->captures[1], 1, &calls);

	frame->result =
		klo_int(klo_as_int(frame->captures[0]) * klo_as_int(frame->args[0]) + calls);
	return err;
}

static int publish(struct klo_task *task, const struct klo_function *function)
{
	struct klo_value captures[2] = { klo_int(10), klo_null() }, closure;

	return klo_cell_new(task, klo_type_from(task, "cell<int>"), klo_int(0), &captures[1]) ||
	       klo_closure_new(task, function, captures, 2, &closure) ||
	       klo_publish(task, "times ten", closure);
}

static int call(struct klo_task *task)
{
	struct klo_value closure, result, argument = klo_int(4);

	return klo_lookup(task, "times ten", KLO_ANY_TYPE, &closure) ||
	       klo_call(task, closure, &argument, 1, &result) ||
	       printf("%d\n", (int)klo_as_int(result)) < 0;
}

int main(int argc, char **argv)
{
	const struct klo_options options = {
		"natives", KLO_JOIN_OR_CREATE, KLO_BACKEND_AUTO, 0, NULL, false, false
	};
	const struct klo_native native = { "scale", "fn(int) -> int", "|by: int, calls: cell<int>|",
					   scale, NULL };
	const struct klo_function *function = NULL;
	struct klo_task *task = NULL;
	int failed = argc != 2 || klo_open(&options, &task);

	if (!failed && strcmp(argv[1], "call-unregistered") != 0)
		failed = klo_register(task, &native, &function);
	if (!failed)
		failed = strcmp(argv[1], "publish") ? call(task) : publish(task, function);
	if (failed)
		puts(klo_error_message(task));
	klo_detach(task);
	return failed != 0;
}
