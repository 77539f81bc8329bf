// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "api/module.h"
#include "base/cancellation.h"
#include "front/front.h"
#include "run/message.h"

int klo_compile(const char *path, const char *source, size_t length, struct klo_script **script)
{
	char *diagnostics = NULL;
	struct tree *tree;
	int err;
	NO_CANCELLATION();

	if (!script)
		return run_fail(-EINVAL, "the place for the script is NULL");
	if (!path)
		return run_fail(-EINVAL, "a script needs a path, which names its module");
	err = front_compile(path, source, length, &tree, &diagnostics);
	if (!err) {
		*script = (struct klo_script *)tree;
		return 0;
	}
	if (!diagnostics)
		return run_fail_system(err, "cannot compile the program");
	for (size_t end = strlen(diagnostics); end && diagnostics[end - 1] == '\n';)
		diagnostics[--end] = '\0';
	run_fail(err, "%s", diagnostics);
	free(diagnostics);
	return err;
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
