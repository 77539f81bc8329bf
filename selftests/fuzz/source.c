// SPDX-License-Identifier: MIT
/* Compiles a program as far as machine code, and does not run it. */
#include <string.h>

#include "front/front.h"
#include "fuzz/fuzz.h"
#include "heap/safepoint.h"
#include "interp/interp.h"
#include "ir/lower/module.h"
#include "jit/engine.h"
#include "run/run.h"
#include "value/string.h"

/* A run keeps every type that it has met, so it is replaced from time to time. */
#define MODULES_PER_RUN 200

static struct klo_task *compiling_task(void)
{
	static struct klo_task *task;
	static unsigned int uses;

	if (uses++ % MODULES_PER_RUN)
		return task;
	if (task)
		task_detach(task);
	REQUIRE(!run_open(&(struct run_options){ 0 }, &task));
	REQUIRE(!jit_engine_open(task));
	run_set_engine(task_run(task), BODY_LINEAR, &jit_engine);
	return task;
}

static void make_machine_code(const struct tree *tree)
{
	struct klo_task *task = compiling_task();
	struct module *module = NULL;
	ROOT_GUARD(task, module);
	int err = interp_install(task, tree, ir_lower_module, &module) ?:
			  jit_compile_ahead(task, module);

	if (err)
		fprintf(stderr, "%s\n", task->error.message);
	REQUIRE(!err || task->error.code == ERROR_LIMIT);
}

static void require_safe_message(const char *text, const char *label)
{
	REQUIRE(strstr(text, label) && strstr(text, "= help: "));
	REQUIRE(utf8_valid_prefix(text, strlen(text)) == strlen(text));
	for (; *text; text++)
		REQUIRE((u8)*text >= ' ' || *text == '\n');
}

static void require_safe_warnings(const char *source, size_t size)
{
	char *warnings;
	const int count = front_check("fuzz.klo", source, size, &warnings);

	REQUIRE(count >= 0);
	if (count)
		require_safe_message(warnings, ": warning: ");
	free(warnings);
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room, unsigned int seed)
{
	return seed % 2 ? mutate_program((char *)data, size, room, seed) :
			  LLVMFuzzerMutate(data, size, room);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char *diagnostics;
	struct tree *tree;
	int err;

	/* An import would open whatever path the fuzzer has made up. */
	if (memmem(data, size, "import", strlen("import")))
		return 0;
	err = front_compile("fuzz.klo", (const char *)data, size, &tree, &diagnostics);
	if (err) {
		REQUIRE(err == -EINVAL && !tree);
		require_safe_message(diagnostics, ": error: ");
	} else {
		require_sound_tree(tree);
		make_machine_code(tree);
		require_safe_warnings((const char *)data, size);
	}
	free(diagnostics);
	free(tree);
	return 0;
}
