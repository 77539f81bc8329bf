// SPDX-License-Identifier: MIT
/* Calls a tree of closures very often from C, for specialise_test.sh. With "ahead", it asks first. */
#include <err.h>
#include <klosure.h>
#include <string.h>

#define DEPTH 15 /* more than one pattern holds */
#define CALLS 20000

static const char source[] = "fn chain(depth: int) -> fn(int) -> int {"
			     "    if depth == 0 { return |x| x; }"
			     "    let inner = chain(depth - 1);"
			     "    |x| inner(x) + 1"
			     "}";

static struct klo_task *task;

static void must(int status)
{
	if (status)
		errx(1, "%s", klo_error_message(task));
}

int main(int argc, char **argv)
{
	struct klo_value chain, tree, result, depth = klo_int(DEPTH);
	struct klo_script *script;
	struct klo_module *module;

	must(klo_open(NULL, &task));
	must(klo_compile("chain.klo", source, strlen(source), &script));
	must(klo_load(task, script, &module));
	klo_script_free(script);
	must(klo_export(task, module, "chain", &chain));
	must(klo_call(task, chain, &depth, 1, &tree));
	if (argc > 1 && !strcmp(argv[1], "ahead"))
		must(klo_compile_ahead(task, tree));
	for (int i = 0; i < CALLS; i++) {
		struct klo_value x = klo_int(i);

		must(klo_call(task, tree, &x, 1, &result));
		if ((int)result.bits != i + DEPTH)
			errx(1, "call %d gave a wrong result", i);
	}
	klo_detach(task);
	return 0;
}
