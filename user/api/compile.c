// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "api/module.h"
#include "base/cancellation.h"
#include "front/front.h"
#include "run/message.h"

/* Makes @diagnostics, which it frees, the thread's message. Returns @status. */
static int report(int status, char *diagnostics)
{
	if (!diagnostics)
		return run_fail_system(status, "cannot compile the program");
	for (size_t end = strlen(diagnostics); end && diagnostics[end - 1] == '\n';)
		diagnostics[--end] = '\0';
	run_fail(min(status, 0) ?: -EINVAL, "%s", diagnostics);
	free(diagnostics);
	return status;
}

static int need_path(const char *path)
{
	return path ? 0 : run_fail(-EINVAL, "a script needs a path, which names its module");
}

int klo_compile(const char *path, const char *source, size_t length, struct klo_script **script)
{
	char *diagnostics = NULL;
	struct tree *tree;
	int err = script ? need_path(path) : run_fail(-EINVAL, "the place for the script is NULL");
	NO_CANCELLATION();

	if (err)
		return err;
	err = front_compile(path, source, length, &tree, &diagnostics);
	if (err)
		return report(err, diagnostics);
	*script = (struct klo_script *)tree;
	return 0;
}

int klo_check(const char *path, const char *source, size_t length)
{
	char *diagnostics = NULL;
	int status = need_path(path);
	NO_CANCELLATION();

	if (status)
		return status;
	status = front_check(path, source, length, &diagnostics);
	return report(status, diagnostics);
}

const char *klo_script_test(const struct klo_script *script, size_t index)
{
	const struct tree *tree = script_tree(script);
	const struct tree_symbol *test = tree ? tree_test(tree, index) : NULL;

	return test ? tree_string(tree, test->name) + strlen(TREE_TEST_PREFIX) : NULL;
}

void klo_script_drop_exports(struct klo_script *script)
{
	/* klo_main() knows such a program by its exports, and refuses it. */
	if (script && !tree_never_calls_main((struct tree *)script))
		((struct tree *)script)->exports.count = 0;
}

void klo_script_free(struct klo_script *script)
{
	free(script);
}
